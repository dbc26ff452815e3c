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
    growth: float
    """0 for a person with one sample, and more with more."""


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

    def lead(self, probe: np.ndarray, among: list[int] | None = None) -> Lead:
        candidates = np.array(among or self.shortlist(probe, self.scorer.shortlisted))
        people, scores = self.scorer.contest(probe, candidates, self._method)
        growths = [self.scorer.growth(len(self._roll.rows(person))) for person in people.tolist()]
        first, *rest = (scores - self._lift * np.array(growths)).tolist()
        return Lead(int(people[0]), first, max(rest, default=-1.0), growths[0])

    def trial(self, probes: np.ndarray) -> tuple[list[float], list[float]]:
        """What `fit_tail` takes for strangers (n, d): best scores, and scores against each person in turn."""
        typical = [self.lead(probe, [i % self.people]).score for i, probe in enumerate(probes)]
        return [self.lead(probe).score for probe in probes], typical
