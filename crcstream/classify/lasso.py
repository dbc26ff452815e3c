"""The lasso, min ‖y − Xα‖² + λ‖α‖₁, by an active-set method on the Gram matrix.

Faces are so alike that coordinate descent crawls. This is Goldfarb and Idnani's dual method instead: the
sample most correlated with the residual enters, and any whose coefficient reaches zero on the way leaves. It
ends at the exact optimum, and a duplicate or dependent sample is only a step without curvature.
"""

import numpy as np

from crcstream.classify.arrays import Doubles, Floats, Indices, aligned, frozen, kernel
from crcstream.classify.products import multiply

# Below this λ, rounding the Gram matrix to float32 would move the optimum.
_FLOAT32_FROM = 5e-4


class LassoCoder:
    """Codes queries over samples (n, d) of at most unit length. It keeps their n x n Gram matrix."""

    def __init__(self, samples: Floats, alpha: float) -> None:
        wide = np.asarray(samples, np.float64)
        self._level, self._narrow = float(alpha) / 2, alpha >= _FLOAT32_FROM
        self._samples: np.ndarray = frozen(samples) if self._narrow else wide
        self._gram = aligned(wide @ wide.T) if self._narrow else wide @ wide.T
        self._rounding = 1e-7 if self._narrow else 1e-13

    def encode(self, queries: Floats) -> Floats:
        """Queries (q, d) -> codes (q, n)."""
        correlations = multiply(self._samples, queries) if self._narrow else queries @ self._samples.T
        codes = np.zeros(correlations.shape, np.float32)
        _solve_each(self._gram, correlations, self._level, self._rounding, min(self._samples.shape), codes)
        return codes


@kernel
def _solve_each(
    G: Floats, correlations: Floats, level: float, rounding: float, rank: int, codes: Floats
) -> None:
    """At the optimum no sample's correlation with the residual exceeds `level`; the active ones equal it."""
    n = len(G)
    # The active samples in order of entry, with the upper Cholesky factor of their Gram matrix.
    active, signs, values = np.zeros(rank + 4, np.int64), np.empty(rank + 1), np.empty(rank + 1)
    R, column, direction = np.empty((rank + 1, rank + 1)), np.empty(rank + 1), np.empty(rank + 1)
    excess, weights, barred = np.empty(n, G.dtype), np.empty(rank + 4, G.dtype), np.empty(n, np.bool_)
    for q in range(len(codes)):
        k = 0
        for j in range(n):
            barred[j] = False
        # Exact arithmetic cannot cycle; the limit is for rounding.
        for _ in range(100 * rank):
            for i in range(k + 3):
                weights[i] = values[i] if i < k else 0
            _correlate(G, correlations[q], active, weights, k, excess)
            j = _largest(excess, barred)
            if barred[j] or not abs(excess[j]) > level * (1 + 1e-5) + 3 * rounding:
                break
            barred[j] = True
            state = active, signs, values, R, column, direction, barred
            k = _enter(G, correlations[q, j], level, 10 * rounding, j, k, *state)
        for i in range(k):
            codes[q, active[i]] = values[i]


@kernel
def _correlate(G: Floats, initial: Floats, active: Indices, weights: Floats, k: int, out: Floats) -> None:
    """out = Xᵀ(y − Xα), from the active samples' rows of G, four at a time."""
    for j in range(len(out)):
        out[j] = initial[j]
    for i in range(0, k, 4):
        g0, g1, g2, g3 = G[active[i]], G[active[i + 1]], G[active[i + 2]], G[active[i + 3]]
        w0, w1, w2, w3 = weights[i], weights[i + 1], weights[i + 2], weights[i + 3]
        for j in range(len(out)):
            out[j] -= w0 * g0[j] + w1 * g1[j] + w2 * g2[j] + w3 * g3[j]


@kernel
def _largest(values: Floats, barred: np.ndarray) -> int:
    """The position of the largest magnitude that is not barred."""
    # Magnitudes order as their bits do, so magnitude and position pack into one integer maximum.
    best = np.int64(0)
    for j in range(len(values)):
        packed = np.int64(np.float32(abs(values[j])).view(np.int32)) << 32 | j
        best = max(best, np.int64(0) if barred[j] else packed)
    return int(best & 0xFFFFFFFF)


@kernel
def _enter(
    G: Floats,
    initial: float,
    level: float,
    flat: float,
    j: int,
    k: int,
    active: Indices,
    signs: Doubles,
    values: Doubles,
    R: Doubles,
    column: Doubles,
    direction: Doubles,
    barred: np.ndarray,
) -> int:
    """Grow sample j's coefficient until its correlation falls to `level`. Returns the new active count.

    A sample whose squared distance from the active ones' span is below `flat` depends on them.
    """
    correlation = np.float64(initial)
    for i in range(k):
        column[i] = G[j, active[i]]
        correlation -= column[i] * values[i]
    sign, violation, grown = np.sign(correlation), abs(correlation) - level, 0.0
    if violation <= 0:
        return k
    for i in range(k):
        solved = column[i] = column[i] / R[i, i]
        for m in range(np.uint64(i + 1), np.uint64(k)):
            column[m] -= solved * R[i, m]
    while True:
        # Moving the active coefficients by −direction per unit of j's keeps their correlations at the level.
        curvature = np.float64(G[j, j])
        for i in range(k - 1, -1, -1):
            rest = sign * column[i]
            for m in range(np.uint64(i + 1), np.uint64(k)):
                rest -= R[i, m] * direction[m]
            direction[i] = rest / R[i, i]
            curvature -= column[i] * column[i]
        if grown > 0:
            curvature = np.float64(max(curvature, flat))
        independent = k < len(R) - 1 and curvature >= flat
        step, leaving = violation / curvature if independent else np.inf, -1
        for i in range(k):
            if signs[i] * values[i] < step * signs[i] * direction[i] and signs[i] * direction[i] > 1e-9:
                step, leaving = max(values[i] / direction[i], 0.0), i
        if step == np.inf:
            return k
        for i in range(k):
            values[i] -= step * direction[i]
        grown += step
        if leaving < 0:
            break
        violation -= step * max(curvature, 0.0)
        barred[active[leaving]] = False
        k -= 1
        for i in range(leaving, k):
            active[i], signs[i], values[i] = active[i + 1], signs[i + 1], values[i + 1]
        _remove_column(R, leaving, k, column)
    active[k], signs[k], values[k] = j, sign, sign * grown
    for i in range(k):
        R[i, k] = column[i]
    R[k, k] = np.sqrt(curvature)
    return k + 1


@kernel
def _remove_column(R: Doubles, gone: int, k: int, column: Doubles) -> None:
    """Leave k columns, and make R triangular again with Givens rotations, which `column` undergoes too."""
    one = np.uint64(1)
    for i in range(gone + 1):
        for m in range(np.uint64(gone), np.uint64(k)):
            R[i, m] = R[i, m + one]
    for i in range(gone, k):
        # Row i has already moved one place left, and row i + 1 moves as it is rotated.
        upper, lower = R[i], R[i + 1]
        length = np.sqrt(upper[i] ** 2 + lower[i + 1] ** 2)
        cos, sin = upper[i] / length, lower[i + 1] / length
        for m in range(np.uint64(i), np.uint64(k)):
            upper[m], lower[m] = cos * upper[m] + sin * lower[m + one], cos * lower[m + one] - sin * upper[m]
        column[i], column[i + 1] = (
            cos * column[i] + sin * column[i + 1],
            cos * column[i + 1] - sin * column[i],
        )
