"""Timing two solvers on the same queries, and the Yale B problem that most of them solve."""

import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.papers.common import YALE_SIZE, load, random_splits
from crcstream.evaluation.features import Features

BATCH = 32
ROUNDS = 5
_LEAST_S = 0.05

Solve = Callable[[np.ndarray], object]


class Problem(NamedTuple):
    samples: np.ndarray
    labels: np.ndarray
    queries: np.ndarray
    truth: np.ndarray

    @property
    def offsets(self) -> np.ndarray:
        return np.concatenate([[0], np.cumsum(np.bincount(self.labels))])


@cache
def eigenfaces(data: Path) -> Problem:
    """Yale B, 300 x 1216, with the other images shuffled as queries."""
    yale, features = load(data, "yaleb"), Features("eigenfaces", (300,), YALE_SIZE)
    enrolled, probes, _ = random_splits(yale, 32, [0])[0]
    probes = np.random.default_rng(0).permutation(probes)
    pixels = features.describe(yale.crops)
    (project,) = features.projections(pixels[enrolled], yale.labels[enrolled])
    return Problem(
        project(pixels[enrolled]), yale.labels[enrolled], project(pixels[probes]), yale.labels[probes]
    )


def race(ours: Solve, peer: Solve, queries: np.ndarray, peer_dtype: type = np.float64) -> list[str]:
    """Cells for our times, the peer's and their ratio. Each solver gets rows (1, d), then rows (32, d)."""
    theirs = queries.astype(peer_dtype)
    best = np.full((2, 2), np.inf)
    # Taking turns spreads the machine's other load over both.
    for _ in range(ROUNDS):
        for column, size in enumerate((1, BATCH)):
            times = seconds(ours, queries[:BATCH], size), seconds(peer, theirs[:BATCH], size)
            best[:, column] = np.minimum(best[:, column], times)
    return cells(*best)


def seconds(solve: Solve, queries: np.ndarray, size: int) -> float:
    """CPU time per query, `size` at a time."""
    batches = [queries[start : start + size] for start in range(0, len(queries), size)]
    start, done = time.process_time(), 0
    while (elapsed := time.process_time() - start) < _LEAST_S:
        for batch in batches:
            solve(batch)
        done += len(queries)
    return elapsed / done


def cells(ours: np.ndarray, peer: np.ndarray) -> list[str]:
    times = [" / ".join(f"{float(f'{1000 * value:.3g}'):g}" for value in side) for side in (ours, peer)]
    return [*times, " / ".join(f"{ratio:.{int(ratio < 100)}f}x" for ratio in peer / ours)]
