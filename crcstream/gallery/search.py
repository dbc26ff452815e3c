"""Matches feature vectors against one generation: the one path for photos, video and the workers."""

import bisect
import itertools

import numpy as np

from crcstream.gallery.snapshot import Snapshot
from crcstream.matching.dictionary import Shard
from crcstream.matching.matcher import Matcher
from crcstream.records import Finding, Method


class Search:
    def __init__(self, snapshot: Snapshot, method: Method) -> None:
        self.snapshot = snapshot
        manifest = snapshot.manifest
        self._chunks = [snapshot.arrays(chunk.arrays) for chunk in manifest.chunks]
        self._starts = [0, *itertools.accumulate(chunk.people for chunk in manifest.chunks)]
        self.matcher = None
        if self._chunks:
            self.matcher = Matcher(
                manifest.recipe.features,
                [Shard(chunk["rows"], chunk["offsets"]) for chunk in self._chunks],
                [snapshot.arrays(chunk.summary) for chunk in manifest.chunks],
                snapshot.arrays(manifest.projection),
                method,
                manifest.calibration,
            )

    def find(self, probe: np.ndarray) -> Finding:
        """`probe` is a float32 unit vector."""
        if self.matcher is None:
            return Finding()
        ranking = self.matcher.rank(probe)
        chunk, i = self._locate(ranking.person)
        risk = ranking.risk
        excluded = chunk["excluded"][slice(*chunk["excluded_offsets"][i : i + 2])]
        if len(excluded):
            own = chunk["rows"][slice(*chunk["offsets"][i : i + 2]), 0]
            if (excluded @ probe).max() >= (own @ probe).max():
                risk = 1.0
        return Finding(chunk["ids"][i].decode(), float(ranking.score), float(risk), bool(ranking.ambiguous))

    def shortlist(self, probe: np.ndarray, count: int) -> list[str]:
        """The ids of the closest people."""
        located = map(self._locate, self.matcher.shortlist(probe, count) if self.matcher else [])
        return [chunk["ids"][i].decode() for chunk, i in located]

    def _locate(self, person: int) -> tuple[dict[str, np.ndarray], int]:
        position = bisect.bisect_right(self._starts, person) - 1
        return self._chunks[position], person - self._starts[position]
