"""CRC-RLS and R-CRC, from the query to the name."""

import tracemalloc
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.papers.common import lighting_split, load
from benchmarks.solvers.race import BATCH, Problem, eigenfaces, race
from crcstream.classify import CRCRLS, RobustCRC
from crcstream.classify.arrays import aligned, unit_rows
from crcstream.classify.class_fit import fit_from_dual
from crcstream.classify.spectrum import Spectrum, ridge_dual
from crcstream.evaluation.damage import Damage
from tests.reference import papers


def crc_rls(data: Path) -> Iterator[list[str]]:
    problem = eigenfaces(data)
    ours = CRCRLS().fit(problem.samples, problem.labels)
    peer = papers.CrcRls(problem.samples, problem.offsets, ours.alpha_)
    yield ["CRC-RLS, 300 x 1216", "NumPy, P stored", *_name_race(ours, peer, problem)]


def r_crc(data: Path) -> Iterator[list[str]]:
    yale = load(data, "yaleb")
    enrolled, probes, _ = lighting_split(yale)
    probes = np.random.default_rng(0).permutation(probes)
    samples = unit_rows(yale.crops[enrolled].reshape(len(enrolled), -1))
    queries = unit_rows(Damage("corruption", 0.7).apply(yale.crops[probes], 0).reshape(len(probes), -1))
    problem = Problem(samples, yale.labels[enrolled], queries, yale.labels[probes])

    RobustCRC().fit(samples[:40], problem.labels[:40]).predict(queries[:1])  # loads the kernels
    tracemalloc.start()
    ours = RobustCRC(iterations=15, growth=1.4).fit(samples, problem.labels)
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    peer = papers.RobustCrc(
        samples, problem.offsets, 1, 1 / np.abs(queries).mean(), ours.iterations, ours.growth
    )
    theirs = peer.samples.nbytes + sum(matrix.nbytes for matrix in peer.projectors)
    *times, our_rate, peer_rate = _name_race(ours, peer, problem)
    results = f"{our_rate}, {held / 1e6:.1f} MB", f"{peer_rate}, {theirs / 1e6:.0f} MB"
    yield ["R-CRC, 8064 x 719, 15 iterations", "NumPy, every Pₖ stored", *times, *results]


def _name_race(
    ours: CRCRLS | RobustCRC, peer: papers.CrcRls | papers.RobustCrc, problem: Problem
) -> list[str]:
    def name(queries: np.ndarray) -> np.ndarray:
        return peer.residuals(queries[0] if len(queries) == 1 else queries).argmin(axis=-1)

    rates = [f"{np.mean(predict(problem.queries) == problem.truth):.1%}" for predict in (ours.predict, name)]
    return [*race(ours.predict, name, problem.queries), *rates]


def scan(data: Path) -> Iterator[list[str]]:
    """Every class's CRC-RLS residual in a large gallery, against finding the one nearest sample."""
    import faiss

    people, each, dimensions = 10_000, 10, 128
    rng = np.random.default_rng(0)
    centres = rng.normal(size=(people, dimensions))
    samples = aligned(
        unit_rows(np.repeat(centres, each, axis=0) + rng.normal(size=(people * each, dimensions)))
    )
    truth = rng.integers(people, size=4 * BATCH)
    queries = unit_rows(centres[truth] + rng.normal(size=(len(truth), dimensions)))
    spectrum, offsets = Spectrum.from_samples(samples), np.arange(people + 1) * each

    def ours(rows: np.ndarray) -> list[int]:
        fits = (fit_from_dual(samples, offsets, row, ridge_dual(spectrum, row, 1.0)) for row in rows)
        return [((1 - 2 * fit.agreement + fit.energy) / fit.code_energy).argmin() for fit in fits]

    faiss.omp_set_num_threads(1)
    index = faiss.IndexFlatIP(dimensions)
    index.add(samples)

    def peer(rows: np.ndarray) -> np.ndarray:
        # Its BLAS path is the faster one for a batch, and the slower one for a single query.
        faiss.cvar.distance_compute_blas_threshold = 1 if len(rows) > 1 else 1 << 30
        return index.search(rows, 1)[1][:, 0] // each

    rates = [f"{np.mean(solve(queries) == truth):.1%}" for solve in (ours, peer)]
    yield [
        "CRC-RLS, 128 x 100,000, synthetic",
        "faiss `IndexFlatIP`",
        *race(ours, peer, queries, np.float32),
        *rates,
    ]
