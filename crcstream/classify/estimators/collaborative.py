"""The four cases of Zhang, Yang, Feng, Ma and Zhang's model: l1 or l2 residual, with l1 or l2 penalty."""

import numpy as np
from numpy.typing import ArrayLike

from crcstream.classify.arrays import Floats, frozen
from crcstream.classify.estimators.base import CollaborativeClassifier
from crcstream.classify.lasso import LassoCoder
from crcstream.classify.products import multiply
from crcstream.classify.robust import robust_lasso, robust_ridge
from crcstream.classify.spectrum import Spectrum


class CRCRLS(CollaborativeClassifier):
    """CRC-RLS: min ‖y − Xα‖² + λ‖α‖², then the least ‖y − Xᵢαᵢ‖ / ‖αᵢ‖.

    `alpha` is λ. The default is the paper's 0.001·n/700 for n samples; `alpha_` holds the value used.
    """

    _relative = True

    def __init__(self, alpha: float | None = None) -> None:
        self.alpha = alpha

    def _prepare(self) -> None:
        default = 0.001 * len(self.samples_) / 700
        self.alpha_ = default if self.alpha is None else self._number("alpha", least=0)
        spectrum = Spectrum.from_samples(self.samples_)
        gains = 1 / (spectrum.energies.astype(np.float64) + self.alpha_)
        # The paper's P, which turns a query into its code in one product.
        self._projector = frozen((spectrum.scores(self.samples_) * gains) @ spectrum.basis.T)

    def _encode(self, queries: Floats) -> tuple[Floats, Floats]:
        return multiply(self._projector, queries), queries


class SRC(CollaborativeClassifier):
    """S-SRC: min ‖y − Xα‖² + λ‖α‖₁, solved exactly, then the least ‖y − Xᵢαᵢ‖. `alpha` is λ."""

    def __init__(self, alpha: float = 0.001) -> None:
        self.alpha = alpha

    def _prepare(self) -> None:
        self._coder = LassoCoder(self.samples_, self._number("alpha", least=0))

    def _encode(self, queries: Floats) -> tuple[Floats, Floats]:
        return self._coder.encode(queries), queries


class _Robust(CollaborativeClassifier):
    """An l1 residual. The solver's penalty μ grows by `growth` in each of `iterations` steps."""

    def outliers(self, X: ArrayLike) -> Floats:
        """ê, (q, d): what was set aside from each query, on the scale of the query at unit length."""
        return self._chunked(lambda queries: queries - self._encode(queries)[1], X)

    def _prepare(self) -> None:
        self._settings = self._number("alpha"), self._count("iterations"), self._number("growth", least=1)
        self._spectrum = Spectrum.from_samples(self.samples_).aligned()
        self._scores = self._spectrum.scores(self.samples_)


class RobustCRC(_Robust):
    """R-CRC: min ‖e‖₁ + λ‖α‖² with y = Xα + e, then the least ‖y − ê − Xᵢαᵢ‖ / ‖αᵢ‖. `alpha` is λ."""

    _relative = True

    def __init__(self, alpha: float = 1.0, iterations: int = 40, growth: float = 1.15) -> None:
        self.alpha = alpha
        self.iterations = iterations
        self.growth = growth

    def _encode(self, queries: Floats) -> tuple[Floats, Floats]:
        coordinates, outliers = robust_ridge(self._spectrum, queries, *self._settings)
        return multiply(self._scores, coordinates), queries - outliers


class RobustSRC(_Robust):
    """R-SRC: min ‖e‖₁ + λ‖α‖₁ with y = Xα + e, then the least ‖y − ê − Xᵢαᵢ‖. `alpha` is λ."""

    def __init__(self, alpha: float = 1.0, iterations: int = 100, growth: float = 1.03) -> None:
        self.alpha = alpha
        self.iterations = iterations
        self.growth = growth

    def _encode(self, queries: Floats) -> tuple[Floats, Floats]:
        codes, outliers = robust_lasso(self._spectrum, self._scores, queries, *self._settings)
        return codes, queries - outliers
