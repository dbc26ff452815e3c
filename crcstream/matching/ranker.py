"""Who fits a probe best, and how well, before any question of odds."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from crcstream.matching.looks import Looks
from crcstream.matching.patches import Patches
from crcstream.matching.shard import EMBEDDINGS, Arrays, Roll, Shard, largest
from crcstream.records import FeatureKind, Method


class Lead(NamedTuple):
    person: int
    score: float
    runner_up: float
    """The best score of anybody else; -1 if there is nobody."""


class Ranker:
    def __init__(
        self,
        features: FeatureKind,
        shards: Sequence[Shard],
        summaries: Sequence[Arrays],
        projection: Arrays,
        method: Method,
        lift: float,
    ) -> None:
        """`lift` is what strangers gain per unit of a person's `growth`; it is taken off every score."""
        self._roll, self._method, self._lift = Roll(shards), method, lift
        self.people = len(self._roll)
        self.scorer = (
            Looks(self._roll, summaries, projection)
            if features in EMBEDDINGS
            else Patches(self._roll, shards, projection)
        )

    def shortlist(self, probe: np.ndarray, n: int) -> list[int]:
        """The `n` people closest to a unit probe (d,), closest first."""
        return largest(self.scorer.closeness(probe), n).tolist()

    def lead(self, probe: np.ndarray) -> Lead:
        people, scores = self.scorer.contest(probe, self._method)
        first, *rest = (
            score - self._lift * self.scorer.growth(len(self._roll.rows(person)))
            for person, score in zip(people.tolist(), scores.tolist(), strict=True)
        )
        return Lead(int(people[0]), first, max(rest, default=-1.0))
