"""Classifying each block of a face separately, so that an occlusion spoils only the blocks that it covers."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from crcstream.classify.arrays import Doubles
from crcstream.classify.estimators.base import ResidualClassifier, decisions
from crcstream.classify.estimators.collaborative import CRCRLS


class PartitionedVote(ClassifierMixin, BaseEstimator):
    """Each block of `grid` (rows, columns) votes, through its own copy of `estimator` (default: `CRCRLS()`).

    Samples are flattened images of `shape` (height, width). With no shape, they are cut into equal runs.
    A tie goes to the class whose residuals come nearest to the least, and a block of zeros abstains.
    """

    def __init__(
        self,
        estimator: ResidualClassifier | None = None,
        shape: tuple[int, int] | None = None,
        grid: tuple[int, int] = (4, 2),
    ) -> None:
        self.estimator = estimator
        self.shape = shape
        self.grid = grid

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn flattened images (n, height · width) and their labels (n,)."""
        rows, labels = validate_data(self, X, y)
        estimator = CRCRLS() if self.estimator is None else self.estimator
        if not isinstance(estimator, ResidualClassifier):
            raise ValueError(f"PartitionedVote needs an estimator from crcstream.classify, not {estimator!r}")
        self.blocks_ = self._blocks(rows.shape[1])
        self.estimators_ = [clone(estimator).fit(rows[:, block], labels) for block in self.blocks_]
        self.classes_ = self.estimators_[0].classes_
        return self

    def votes(self, X: ArrayLike) -> Doubles:
        """Each class's votes, (q, classes), plus less than one vote that breaks ties."""
        check_is_fitted(self)
        rows = validate_data(self, X, reset=False)
        votes = np.zeros((len(rows), len(self.classes_)))
        for block, estimator in zip(self.blocks_, self.estimators_, strict=True):
            voting = np.flatnonzero(rows[:, block].any(axis=1))
            residuals = estimator.residuals(rows[:, block])[voting].astype(np.float64) + 1e-6
            votes[voting, residuals.argmin(axis=1)] += 1
            votes[voting] += residuals.min(axis=1, keepdims=True) / residuals / (len(self.blocks_) + 1)
        return votes

    def decision_function(self, X: ArrayLike) -> Doubles:
        """The votes, (q, classes). For two classes, the second's lead over the first, (q,)."""
        return decisions(self.votes(X))

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The label of each query: (q, height · width) -> (q,)."""
        best = self.votes(X).argmax(axis=1)
        return self.classes_[best]

    def _blocks(self, features: int) -> list[np.ndarray]:
        down, across = self.grid
        if min(down, across) < 1:
            raise ValueError(f"PartitionedVote: grid must be two whole numbers above 0, not {self.grid!r}")
        if self.shape is None:
            blocks = np.array_split(np.arange(features), down * across)
        elif self.shape[0] * self.shape[1] == features:
            bands = np.array_split(np.arange(features).reshape(self.shape), down)
            blocks = [block.ravel() for band in bands for block in np.array_split(band, across, axis=1)]
        else:
            raise ValueError(f"PartitionedVote: images of shape {self.shape} do not have {features} pixels")
        return [block for block in blocks if len(block)]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True
        return tags
