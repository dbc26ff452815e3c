"""Chao, Yeh, Chen, Lee and Wang's LGSR, and the two methods that it combines."""

import warnings
from abc import abstractmethod

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from crcstream.classify.arrays import Floats
from crcstream.classify.estimators.base import CollaborativeClassifier
from crcstream.classify.group_admm import GroupCoder
from crcstream.classify.spectrum import Spectrum


class _Grouped(CollaborativeClassifier):
    """The solver stops when a step is shorter than `tol` times its state, or after `iterations`."""

    sigma: float | None

    @abstractmethod
    def _penalties(self) -> tuple[float, float, float]:
        """λ₁, λ₂ and σ."""

    def _prepare(self) -> None:
        limits = self._number("tol", least=0), self._count("iterations")
        self._coder = GroupCoder(self.samples_, self.offsets_, *self._penalties(), *limits)

    def _sigma(self) -> float:
        """Sets `sigma_`. The paper's default is the samples' standard deviation along their dominant axis."""
        if self.sigma is None:
            energies = Spectrum.from_samples(self.samples_ - self.samples_.mean(axis=0)).energies
            # Identical samples have no spread, and then every σ weights them alike.
            spread = float(np.sqrt(energies.max(initial=0) / len(self.samples_)))
            self.sigma_ = spread if spread > 1e-6 else 1.0
        else:
            self.sigma_ = self._number("sigma")
        return self.sigma_

    def _encode(self, queries: Floats) -> tuple[Floats, Floats]:
        codes, converged = self._coder.encode(queries)
        if not converged:
            message = f"{type(self).__name__} did not converge on every query; raise iterations or tol"
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return codes, queries


class LGSR(_Grouped):
    """LGSR: min ‖y − Xα‖² + λ₁Σ‖αᵢ‖ + λ₂‖d ⊙ α‖² with dⱼ = exp(‖y − xⱼ‖ / σ), then the least ‖y − Xᵢαᵢ‖.

    `alpha_group` is λ₁ and `alpha_locality` is λ₂; their defaults are the only pair that the paper states.
    """

    def __init__(
        self,
        alpha_group: float = 0.1,
        alpha_locality: float = 0.5,
        sigma: float | None = None,
        tol: float = 5e-5,
        iterations: int = 2000,
    ) -> None:
        self.alpha_group = alpha_group
        self.alpha_locality = alpha_locality
        self.sigma = sigma
        self.tol = tol
        self.iterations = iterations

    def _penalties(self) -> tuple[float, float, float]:
        return self._number("alpha_group", least=0), self._number("alpha_locality", least=0), self._sigma()


class GroupSRC(_Grouped):
    """Group-lasso SRC: LGSR without locality. `alpha` is λ₁."""

    def __init__(self, alpha: float = 0.1, tol: float = 5e-5, iterations: int = 2000) -> None:
        self.alpha = alpha
        self.tol = tol
        self.iterations = iterations

    def _penalties(self) -> tuple[float, float, float]:
        return self._number("alpha", least=0), 0.0, 1.0


class LLC(_Grouped):
    """Locality-constrained linear coding: LGSR without groups. `alpha` is λ₂."""

    def __init__(
        self, alpha: float = 0.5, sigma: float | None = None, tol: float = 5e-5, iterations: int = 2000
    ) -> None:
        self.alpha = alpha
        self.sigma = sigma
        self.tol = tol
        self.iterations = iterations

    def _penalties(self) -> tuple[float, float, float]:
        return 0.0, self._number("alpha", least=0), self._sigma()
