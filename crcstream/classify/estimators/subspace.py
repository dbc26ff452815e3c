"""Nearest-subspace classifiers, which code a query over one class at a time."""

import numpy as np

from crcstream.classify.arrays import Floats, frozen
from crcstream.classify.estimators.base import ResidualClassifier
from crcstream.classify.lasso import LassoCoder
from crcstream.classify.products import multiply
from crcstream.classify.spectrum import Spectrum


class _NearestSubspace(ResidualClassifier):
    def _members(self) -> list[Floats]:
        return np.split(self.samples_, self.offsets_[1:-1])

    def _prepare_ridge(self, alpha: float) -> None:
        """The least ‖y − Xα‖² + λ‖α‖² is ‖y‖² − Σ s²/(s² + λ)·(uᵀy)², so scaled axes serve each class."""
        axes = []
        for members in self._members():
            basis, energies = Spectrum.from_samples(members)
            # A zero row, so that a class of all-zero samples still owns one.
            axes.append(np.pad((basis * np.sqrt(energies / (energies + alpha))).T, ((0, 1), (0, 0))))
        self._axes = frozen(np.concatenate(axes))
        self._starts = np.cumsum([0, *map(len, axes[:-1])])

    def _residuals(self, queries: Floats) -> Floats:
        explained = np.add.reduceat(multiply(self._axes, queries) ** 2, self._starts, axis=1)
        residuals = (queries**2).sum(axis=1, keepdims=True) - explained
        # Classes that each span the query should tie, not be ranked by rounding.
        return np.where(residuals > 2e-6, residuals, np.float32(0))


class LRC(_NearestSubspace):
    """Linear regression classification: the class whose span has the least squared distance to the query."""

    def _prepare(self) -> None:
        self._prepare_ridge(0.0)


class RNS(_NearestSubspace):
    """Regularised nearest subspace: the class with the least min ‖y − Xᵢα‖² + λ·penalty(α).

    `alpha` is λ, and `penalty` is "l2" for ‖α‖² or "l1" for ‖α‖₁.
    """

    def __init__(self, alpha: float = 0.08, penalty: str = "l2") -> None:
        self.alpha = alpha
        self.penalty = penalty

    def _prepare(self) -> None:
        if self.penalty not in ("l1", "l2"):
            raise ValueError(f"RNS: penalty must be 'l1' or 'l2', not {self.penalty!r}")
        self._alpha = self._number("alpha", least=0)
        self._coders = [LassoCoder(rows, self._alpha) for rows in self._members() if self.penalty == "l1"]
        if not self._coders:
            self._prepare_ridge(self._alpha)

    def _residuals(self, queries: Floats) -> Floats:
        if not self._coders:
            return super()._residuals(queries)
        objectives = []
        for members, coder in zip(self._members(), self._coders, strict=True):
            codes = coder.encode(queries)
            misfit = queries - codes @ members
            objectives.append((misfit**2).sum(axis=1) + self._alpha * np.abs(codes).sum(axis=1))
        return np.column_stack(objectives)
