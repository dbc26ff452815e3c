"""Ranks a probe against a gallery."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from crcstream.matching.dictionary import Arrays, Shard
from crcstream.records import FeatureKind, Method

_STRANGERS = {"sface": (0.1, 0.1), "onnx": (0.1, 0.1), "lbp": (0.84, 0.022)}


class Ranking(NamedTuple):
    person: int
    """Index across the shards."""
    score: float
    risk: float
    """The chance that a stranger matches anybody in this gallery this well."""
    ambiguous: bool


class Matcher:
    def __init__(
        self,
        features: FeatureKind,
        shards: Sequence[Shard],
        summaries: Sequence[Arrays],
        projection: Arrays,
        method: Method,
        site: dict[str, float] | None,
    ) -> None:
        self._means = [summary["means"] for summary in summaries]
        self._centre, self._spread = _STRANGERS.get(features, (0.88, 0.025))

    def _scores(self, probe: np.ndarray) -> np.ndarray:
        return np.concatenate([means @ probe for means in self._means])

    def shortlist(self, probe: np.ndarray, n: int) -> list[int]:
        """The `n` people closest to a unit probe (d,), closest first."""
        return np.argsort(-self._scores(probe), kind="stable")[:n].tolist()

    def rank(self, probe: np.ndarray) -> Ranking:
        scores = self._scores(probe)
        person = int(scores.argmax())
        score = float(scores[person])
        tail = math.erfc((score - self._centre) / self._spread / math.sqrt(2)) / 2
        ambiguous = int((scores > score - self._spread / 2).sum()) > 1
        return Ranking(person, score, -math.expm1(-len(scores) * tail), ambiguous)


def warm_up(features: FeatureKind, method: Method) -> None:
    """Compile or load every kernel that a query needs."""
