"""What the estimators share: checking input, sorting samples by class, and deciding by residual."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from numbers import Integral, Real
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from crcstream.classify import class_fit
from crcstream.classify.arrays import Doubles, Floats, Indices, frozen, kernel

# Queries coded at a time, which bounds the memory that their codes take.
_CHUNK = 128


class ResidualClassifier(ClassifierMixin, BaseEstimator, ABC):
    """Names the class with the least residual. Samples and queries are scaled to unit length first.

    After `fit`, `samples_` holds the scaled samples sorted by class: class i is `classes_[i]` and owns rows
    `offsets_[i]:offsets_[i + 1]`.
    """

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn samples (n, d) and their labels (n,)."""
        rows, labels = validate_data(self, X, y, dtype=[np.float64, np.float32])
        check_classification_targets(labels)
        self.classes_, index, counts = np.unique(labels, return_inverse=True, return_counts=True)
        order = np.argsort(index, kind="stable")
        self._position = np.argsort(order)
        self.offsets_ = frozen(np.concatenate([[0], np.cumsum(counts)]), np.int64)
        self.samples_ = frozen(_scaled(rows[order])[0])
        self._prepare()
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The label of each query: (q, d) -> (q,)."""
        best = self._chunked(self._best, X)
        return self.classes_[best]

    def residuals(self, X: ArrayLike) -> Floats:
        """What the method minimises over classes: (q, d) -> (q, classes)."""
        return self._chunked(self._residuals, X)

    def decision_function(self, X: ArrayLike) -> Floats:
        """Minus the residuals, (q, classes). For two classes, the second's lead over the first, (q,)."""
        return decisions(-self.residuals(X))

    @abstractmethod
    def _prepare(self) -> None:
        """Check the parameters, and compute from `samples_` whatever does not depend on the query."""

    @abstractmethod
    def _residuals(self, queries: Floats) -> Floats: ...

    def _best(self, queries: Floats) -> Indices:
        return self._residuals(queries).argmin(axis=1)

    def _chunked(self, compute: Callable[[Floats], np.ndarray], X: ArrayLike) -> np.ndarray:
        queries = self._queries(X)
        if len(queries) <= _CHUNK:
            return compute(queries)
        return np.concatenate([compute(queries[i : i + _CHUNK]) for i in range(0, len(queries), _CHUNK)])

    def _queries(self, X: ArrayLike) -> Floats:
        # scikit-learn's validation takes longer than CRC-RLS, so an array that is plainly right skips it.
        if (
            type(X) is np.ndarray
            and X.dtype.kind == "f"
            and X.shape[1:] == (getattr(self, "n_features_in_", None),)
            and len(X)
            and not hasattr(self, "feature_names_in_")
        ):
            queries, finite = _scaled(X)
            if finite:
                return queries
        check_is_fitted(self)
        return _scaled(validate_data(self, X, dtype=[np.float64, np.float32], reset=False))[0]

    def _number(self, name: str, *, least: float | None = None) -> float:
        """The parameter `name`, checked to be finite and positive, or else at least `least`."""
        value = getattr(self, name)
        number = float(value) if isinstance(value, Real) else math.nan
        if not (math.isfinite(number) and (number > 0 if least is None else number >= least)):
            wanted = "above 0" if least is None else f"of at least {least:g}"
            raise ValueError(f"{type(self).__name__}: {name} must be a number {wanted}, not {value!r}")
        return number

    def _count(self, name: str) -> int:
        value = getattr(self, name)
        if not isinstance(value, Integral) or int(value) < 1:
            raise ValueError(f"{type(self).__name__}: {name} must be a whole number above 0, not {value!r}")
        return int(value)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        # Scaled to unit length, the two-dimensional blobs of scikit-learn's checks overlap.
        tags.classifier_tags.poor_score = True
        return tags


class CollaborativeClassifier(ResidualClassifier):
    """Codes a query over all classes at once, then asks which class's share explains it best."""

    # Whether each residual is divided by the length of the class's code.
    _relative: ClassVar[bool] = False

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn samples (n, d) and their labels (n,)."""
        super().fit(X, y)
        if self._relative:
            self._gains = class_fit.class_gains(self.samples_, self.offsets_)
        return self

    def encode(self, X: ArrayLike) -> Floats:
        """The code α of each query, (q, n), with columns in the order that `fit` was given the samples."""
        return self._chunked(lambda queries: self._encode(queries)[0][:, self._position], X)

    def sci(self, X: ArrayLike) -> Floats:
        """The sparsity concentration index of each query, (q,): near 0 for a stranger, at most 1."""
        return self._chunked(
            lambda queries: class_fit.concentration(self.offsets_, self._encode(queries)[0]), X
        )

    @abstractmethod
    def _encode(self, queries: Floats) -> tuple[Floats, Floats]:
        """The codes (q, n) and the targets (q, d) that they reconstruct: y, or y − ê."""

    def _residuals(self, queries: Floats) -> Floats:
        codes, targets = self._encode(queries)
        return class_fit.residuals(self.samples_, self.offsets_, targets, codes, self._relative)

    def _best(self, queries: Floats) -> Indices:
        if not self._relative:
            return super()._best(queries)
        codes, targets = self._encode(queries)
        return class_fit.residuals(self.samples_, self.offsets_, targets, codes, True, self._gains).argmin(
            axis=1
        )


def decisions(scores: np.ndarray) -> np.ndarray:
    """Scores (q, classes) in scikit-learn's layout, which is a single difference for two classes."""
    return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores


def _scaled(rows: np.ndarray) -> tuple[Floats, bool]:
    """`unit_rows`, compiled, and whether every value was finite."""
    out = np.empty(rows.shape, np.float32)
    finite = _scale(frozen(rows, np.float32 if rows.dtype == np.float32 else np.float64), out)
    out.setflags(write=False)
    return out, finite


@kernel
def _scale(rows: Floats | Doubles, out: Floats) -> bool:
    finite = True
    for i in range(len(rows)):
        squared = 0.0
        for k in range(rows.shape[1]):
            squared += np.float64(rows[i, k]) * rows[i, k]
        finite &= squared < np.inf
        factor = 1 / np.sqrt(squared) if squared > 0 else 0.0
        for k in range(rows.shape[1]):
            out[i, k] = rows[i, k] * factor
    return finite
