"""The lasso, the group lasso and LGSR, from query to code, with each side's worst excess objective."""

import time
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path

import numpy as np

from benchmarks.solvers.race import BATCH, ROUNDS, cells, eigenfaces, race, seconds
from crcstream.classify import LGSR, SRC
from tests.reference import papers

ACCURACY = 1e-4
"""How far above the optimum, relatively, an objective may be."""

SIGMA = 0.5
# λ₁, λ₂, and the ρ at which the NumPy peer needs the fewest iterations, found by search.
GROUPED = {
    "Group lasso, λ 0.01": (0.01, 0.0, 0.3),
    "Group lasso, λ 0.001": (0.001, 0.0, 0.018),
    "LGSR, λ₁ = λ₂ = 0.1": (0.1, 0.1, 7.0),
}


def _excess(objectives: np.ndarray, optimum: np.ndarray) -> float:
    return max(float((objectives / optimum - 1).max()), 0.0)


def lasso(data: Path) -> Iterator[list[str]]:
    import spams

    problem = eigenfaces(data)
    samples, queries = problem.samples.astype(float), problem.queries[:BATCH]
    gram = samples @ samples.T

    def lars(rows: np.ndarray, alpha: float, atoms: np.ndarray, gram: np.ndarray) -> object:
        correlations = (rows @ atoms.T).T
        return spams.lasso(rows.T, Q=gram, q=correlations, lambda1=alpha / 2, numThreads=1)

    def objective(codes: np.ndarray, alpha: float) -> np.ndarray:
        return ((queries - codes @ samples) ** 2).sum(axis=1) + alpha * np.abs(codes).sum(axis=1, dtype=float)

    for alpha in (0.01, 0.001):
        ours = SRC(alpha).fit(problem.samples, problem.labels).encode
        optimum = objective(lars(queries.astype(float), alpha, samples, gram.T).toarray().T, alpha)
        # SPAMS gets float32, its faster mode, unless that makes it miss the optimum.
        for dtype in (np.float32, np.float64):
            peer = partial(
                lars, alpha=alpha, atoms=samples.astype(dtype), gram=np.asfortranarray(gram, dtype)
            )
            theirs = _excess(objective(peer(queries.astype(dtype)).toarray().T, alpha), optimum)
            if theirs <= ACCURACY:
                break
        excess = _excess(objective(ours(queries), alpha), optimum)
        name = f"SPAMS, {dtype.__name__} Gram stored"
        yield [
            f"Lasso, λ {alpha}",
            name,
            *race(ours, peer, queries, dtype),
            f"+{excess:.0e}",
            f"+{theirs:.0e}",
        ]


@cache
def _grouped(data: Path, name: str) -> tuple[LGSR, papers.Lgsr, np.ndarray, np.ndarray]:
    """Our estimator with its default tolerance, the NumPy peer, the queries and their optimal objectives."""
    problem, (group, locality, rho) = eigenfaces(data), GROUPED[name]
    peer = papers.Lgsr(problem.samples, problem.offsets, group, locality, SIGMA, rho)
    queries = problem.queries[:BATCH]
    optimum = peer.objective(queries.astype(float), peer.encode(queries.astype(float), 1e-7))
    return LGSR(group, locality, SIGMA).fit(problem.samples, problem.labels), peer, queries, optimum


def lgsr(data: Path) -> Iterator[list[str]]:
    for name in GROUPED:
        ours, peer, queries, optimum = _grouped(data, name)
        wide = queries.astype(float)
        # The peer may stop as early as still meets the accuracy.
        for tolerance in 1e-3 / 2 ** np.arange(0, 8, 0.5):
            if (theirs := _excess(peer.objective(wide, peer.encode(wide, tolerance)), optimum)) <= ACCURACY:
                break
        times = race(ours.encode, partial(peer.encode, tolerance=tolerance), queries)
        excess = _excess(peer.objective(wide, ours.encode(queries)), optimum)
        yield [name, "NumPy ADMM, factor stored", *times, f"+{excess:.0e}", f"+{theirs:.0e}"]


def skglm(data: Path) -> Iterator[list[str]]:
    """It takes one query at a time, and so long over each that it is given only the first few."""
    count = 3
    for name in GROUPED:
        ours, reference, queries, optimum = _grouped(data, name)
        wide, optimum = queries[:count].astype(float), optimum[:count]
        _block_descent(reference, wide[0], 1.0)  # compiles it
        took, worst = 0.0, 0.0
        for query, best in zip(wide, optimum, strict=True):
            for tolerance in reference.group / 3.0 ** np.arange(4, 16):
                start = time.process_time()
                code = _block_descent(reference, query, tolerance)
                elapsed = time.process_time() - start
                if (excess := _excess(reference.objective(query[None], code[None]), best)) <= ACCURACY:
                    break
            took, worst = took + elapsed / count, max(worst, excess)
        mine = min(seconds(ours.encode, queries[:count], 1) for _ in range(ROUNDS))
        excess = _excess(reference.objective(wide, ours.encode(queries[:count])), optimum)
        yield [name, "skglm", *cells(np.array([mine]), np.array([took])), f"+{excess:.0e}", f"+{worst:.0e}"]


def _block_descent(problem: papers.Lgsr, query: np.ndarray, tolerance: float) -> np.ndarray:
    from skglm.datafits import QuadraticGroup
    from skglm.penalties import WeightedGroupL2
    from skglm.solvers import GroupBCD

    design, count = problem.samples.T, len(problem.samples)
    if problem.locality:  # locality is least squares on extra rows
        design = np.asfortranarray(np.vstack([design, np.diag(np.sqrt(problem.weights(query[None])[0]))]))
        query = np.pad(query, (0, count))
    groups = np.append(problem.starts, count).astype(np.int32), np.arange(count, dtype=np.int32)
    scale = 2 * len(design)  # skglm divides the squared error by this
    penalty = WeightedGroupL2(problem.group / scale, np.ones(len(problem.starts)), *groups)
    solver = GroupBCD(tol=tolerance / scale, fit_intercept=False)
    return solver.solve(design, query, QuadraticGroup(*groups), penalty)[0]
