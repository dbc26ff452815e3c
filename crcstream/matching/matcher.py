"""Ranks a probe against a gallery, and says how likely a stranger is to do as well."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from crcstream.classify.arrays import unit_rows
from crcstream.matching.coding import encode
from crcstream.matching.odds import Odds, shipped
from crcstream.matching.ranker import Ranker
from crcstream.matching.shard import Arrays, Shard
from crcstream.records import FeatureKind, Method

_RIVAL_RISK = 0.02
_RIVAL_SPREADS = 1.5
"""A second person makes a match ambiguous if they are this close behind, and too good a fit for chance."""


class Ranking(NamedTuple):
    person: int
    """Index across the shards."""
    score: float
    risk: float
    """The chance that a stranger matches anybody in this gallery this well."""
    ambiguous: bool


class Matcher(Ranker):
    """Reads the arrays in place and keeps no state, so threads may share it."""

    def __init__(
        self,
        features: FeatureKind,
        shards: Sequence[Shard],
        summaries: Sequence[Arrays],
        projection: Arrays,
        method: Method,
        site: dict[str, float] | None,
    ) -> None:
        super().__init__(features, shards, summaries, projection, method, shipped(features).lift)
        self.odds = Odds(features, self.people, projection.get("own_tail"), site)

    def rank(self, probe: np.ndarray) -> Ranking:
        """`probe` is a float32 unit vector (d,)."""
        if not np.isfinite(probe).all() or not probe.any():
            return Ranking(0, 0.0, 1.0, False)
        person, score, runner_up, growth = self.lead(probe)
        risk, rival_risk = self.odds.risk(score, growth), self.odds.risk(runner_up, 0)
        close = score - runner_up < _RIVAL_SPREADS * self.odds.spread
        return Ranking(person, score, risk, close and rival_risk < _RIVAL_RISK)


def warm_up(features: FeatureKind, method: Method) -> None:
    """Compile or load every kernel that a query needs."""
    atoms = unit_rows(np.eye(4, 8) + 1)
    needed: set[Method] = {method, "crc-rls"}  # every score rests on CRC-RLS
    for each in needed:
        encode(each, [atoms[:2], atoms[2:]], atoms[0])
    shipped(features)
