"""LGSR: min ‖y − Xα‖² + λ₁Σ‖αᵢ‖ + λ₂‖d ⊙ α‖², where dⱼ = exp(‖y − xⱼ‖ / σ).

Group-lasso SRC is the case λ₂ = 0 and LLC the case λ₁ = 0. Both penalties go into one shrinkage step, so
nothing that depends on the query is ever factored.
"""

import numpy as np
from numpy.typing import ArrayLike

from crcstream.classify.arrays import (
    INDEX,
    OUTPUT,
    REAL,
    VECTOR,
    Floats,
    Indices,
    class_offsets,
    frozen,
    kernel,
    routine,
    scratch,
    vector,
)
from crcstream.classify.products import add_rows, dot_rows, squared_length
from crcstream.classify.simd import LANES, fma, load, splat, total

# A sample weighted e^40 is as good as excluded, and float32 still has room to multiply by it.
_LARGEST_EXPONENT = 40.0


def lgsr_code(
    samples: ArrayLike,
    offsets: ArrayLike,
    query: ArrayLike,
    alpha_group: float = 0.1,
    alpha_locality: float = 0.1,
    sigma: float = 0.5,
    tolerance: float = 1e-5,
    iterations: int = 2000,
) -> Floats:
    """LGSR's α (n,) for one query (d,) over samples (n, d), with nothing prepared: for a shortlist.

    It is an accelerated proximal gradient. For many queries on the same samples, `group_admm` is faster.
    """
    samples = frozen(samples)
    query = vector(query, samples.shape[1], "query")
    weights = locality_weights(samples, query, alpha_locality, sigma)
    code = np.zeros(len(samples), np.float32)
    # ‖X‖² in the Frobenius norm bounds the curvature, and costs no eigenvalue.
    if curvature := 2 * float(np.vdot(samples, samples)):
        problem = samples, class_offsets(offsets, len(samples)), query, float(alpha_group), weights
        _descend(*problem, curvature, float(tolerance), int(iterations), code)
    return code


def locality_weights(samples: Floats, query: Floats, alpha: float, sigma: float) -> Floats:
    """λ₂d², (n,)."""
    distances = np.zeros(len(samples), np.float32)
    if alpha:
        _distances(samples, query, distances)
    return float(alpha) * np.exp(np.minimum(distances * float(2 / sigma), _LARGEST_EXPONENT))


@kernel
def _distances(X: Floats, y: Floats, out: Floats) -> None:
    """‖y − xⱼ‖ from the differences, because 2 − 2yᵀxⱼ loses its digits on the nearest samples."""
    d, minus = len(y), splat(-1.0)
    for j in range(len(X)):
        sums = splat(0.0)
        for k in range(0, d, LANES):
            gap = fma(load(X, j * d + k, d - k), minus, load(y, k, d - k))
            sums = fma(gap, gap, sums)
        out[j] = np.sqrt(total(sums))


@routine(VECTOR, VECTOR, INDEX, INDEX, REAL, REAL, OUTPUT)
def shrink(q: Floats, W: Floats, start: int, stop: int, lam: float, rho: float, b: Floats) -> None:
    """b = argmin ρ/2·‖b − q‖² + λ‖b‖ + ΣWⱼbⱼ², over one class's start:stop."""
    zero, one, two = np.float32(0), np.float32(1), np.float32(2)
    span = range(np.uint64(start), np.uint64(stop))
    threshold = lam / rho
    excess = np.sqrt(squared_length(q, start, stop)) - threshold
    if not excess > 0:
        for j in span:
            b[j] = 0
        return
    # bⱼ = qⱼ·r / (hⱼ·r + λ/ρ), with hⱼ = 1 + 2Wⱼ/ρ and r = ‖b‖. Newton's method rises to r from below.
    stiffest = zero
    for j in span:
        stiffest = max(stiffest, W[j])
    r = excess / (one + two * stiffest / rho)
    for _ in range(60 if stiffest > 0 and lam > 0 else 0):
        size = slope = zero
        for j in span:
            h = one + two * W[j] / rho
            inverse = one / (h * r + threshold)
            part = q[j] * inverse * q[j] * inverse
            size += part
            slope += part * (h * inverse)
        r += size * (np.sqrt(size) - one) / slope
        if size < 1.0001:
            break
    for j in span:
        b[j] = q[j] / (one + two * W[j] / rho + threshold / r)


@kernel
def _descend(
    X: Floats,
    offsets: Indices,
    y: Floats,
    lam: float,
    W: Floats,
    curvature: float,
    tolerance: float,
    iterations: int,
    b: Floats,
) -> None:
    """FISTA, restarted whenever its momentum points uphill."""
    n, d = X.shape
    point, previous, q, misfit = scratch(n), scratch(n), scratch(n), scratch(d)
    run, first = 0, 0.0
    for _ in range(iterations):
        for k in range(d):
            misfit[k] = -y[k]
        add_rows(X, 0, n, point, misfit)
        dot_rows(X, 0, n, misfit, q)
        for j in range(n):
            q[j] = point[j] - np.float32(2 / curvature) * q[j]
        for c in range(len(offsets) - 1):
            shrink(q, W, offsets[c], offsets[c + 1], lam, curvature, b)
        moved = uphill = 0.0
        for j in range(n):
            moved += (point[j] - b[j]) ** 2
            uphill += (point[j] - b[j]) * (b[j] - previous[j])
        first = max(first, moved)
        if moved <= tolerance**2 * first:
            return
        run = 0 if uphill > 0 else run + 1
        for j in range(n):
            point[j] = b[j] + np.float32(run / (run + 3)) * (b[j] - previous[j])
            previous[j] = b[j]
