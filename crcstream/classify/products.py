"""The matrix products inside every kernel.

They work on a range of rows, so that a solver can use a strip of its matrix twice (A·v, then Aᵀ·w) while it
is in the nearest cache. Two BLAS calls would fetch the whole matrix twice, and fetching is most of the cost.
The kernels do not check bounds.
"""

import numpy as np

from crcstream.classify.arrays import INDEX, MATRIX, OUTPUT, VECTOR, Floats, frozen, kernel, routine, scratch
from crcstream.classify.simd import LANES, fma, lane, load, peek, prefetch, splat, store, total

STRIP = 4  # rows that dot_rows and add_rows take at a time
TILE = 6  # rows that multiply_panel takes at a time: twelve sums fit the registers of AVX2
_BAND = 96  # rows of a panel product turned round at a time: whole tiles, and whole vectors
AHEAD = 2048  # how many values ahead to prefetch, which is about the latency of main memory


def wants_panel(A: Floats, queries: int) -> bool:
    """Whether to take that many queries a panel at a time. A panel rounds differently from single queries.

    With few queries its idle lanes cost more than it saves, and with a tiny matrix there is little to save.
    """
    return queries >= LANES // 4 and A.size >= 1024


def multiply(A: Floats, vectors: Floats) -> Floats:
    """A·v for each row v of `vectors`: (m, k) and (q, k) -> (q, m)."""
    A, vectors = frozen(A), frozen(vectors)
    if vectors.shape[1:] != A.shape[1:]:
        raise ValueError(f"cannot multiply a matrix of shape {A.shape} by vectors of shape {vectors.shape}")
    out = np.empty((len(vectors), len(A)), np.float32)
    (_multiply_panels if wants_panel(A, len(vectors)) else _multiply_each)(A, vectors, out)
    return out


@kernel
def _multiply_each(A: Floats, vectors: Floats, out: Floats) -> None:
    for q in range(len(vectors)):
        dot_rows(A, 0, len(A), vectors[q], out[q])


@kernel
def _multiply_panels(A: Floats, vectors: Floats, out: Floats) -> None:
    m, d = A.shape
    panel = scratch(d * LANES)
    strip = scratch(_BAND * LANES)
    for first in range(0, len(vectors), LANES):
        count = min(LANES, len(vectors) - first)
        for q in range(count):
            for k in range(d):
                panel[k * LANES + q] = vectors[first + q, k]
        for top in range(0, m, _BAND):
            rows = min(_BAND, m - top)
            clear(strip)
            multiply_panel(A, top * d, d, 1, panel, strip[: rows * LANES])
            for q in range(count):
                for i in range(0, rows, LANES):
                    store(out, (first + q) * m + top + i, rows - i, lane(strip, i * LANES + q))


@kernel
def clear(v: Floats) -> None:
    """v = 0. It compiles many times faster than assigning to a slice."""
    for k in range(len(v)):
        v[k] = 0


@routine(VECTOR, INDEX, INDEX)
def squared_length(v: Floats, start: int, stop: int) -> float:
    """‖v[start:stop]‖²."""
    sums = splat(0.0)
    for k in range(start, stop, LANES):
        x = load(v, k, stop - k)
        sums = fma(x, x, sums)
    return total(sums)


@routine(MATRIX, INDEX, INDEX, VECTOR, OUTPUT)
def dot_rows(A: Floats, start: int, stop: int, v: Floats, out: Floats) -> None:
    """out[i] = A[i] · v for each row i in start:stop. A row's result does not depend on the range."""
    d, last = A.shape[1], stop - 1
    for i in range(start, stop, STRIP):
        # A short strip repeats its last row, which costs less than a second loop would.
        i1, i2, i3 = min(i + 1, last), min(i + 2, last), min(i + 3, last)
        s0 = s1 = s2 = s3 = splat(0.0)
        for k in range(0, d, LANES):
            x = load(v, k, d - k)
            s0 = fma(load(A, i * d + k, d - k), x, s0)
            s1 = fma(load(A, i1 * d + k, d - k), x, s1)
            s2 = fma(load(A, i2 * d + k, d - k), x, s2)
            s3 = fma(load(A, i3 * d + k, d - k), x, s3)
            # Half of each prefetched stretch is asked for here and half in add_rows, to keep memory busy.
            prefetch(A, (i + STRIP) * d + AHEAD + STRIP * k)
            prefetch(A, (i + STRIP) * d + AHEAD + STRIP * k + LANES)
        out[i], out[i1], out[i2], out[i3] = total(s0), total(s1), total(s2), total(s3)


@routine(MATRIX, INDEX, INDEX, VECTOR, OUTPUT)
def add_rows(A: Floats, start: int, stop: int, weights: Floats, v: Floats) -> None:
    """v += weights[i] · A[i] for each row i in start:stop."""
    d, last = A.shape[1], stop - 1
    for i in range(start, stop, STRIP):
        i1, i2, i3 = min(i + 1, last), min(i + 2, last), min(i + 3, last)
        w0 = splat(weights[i])
        w1 = splat(weights[i1] if i + 1 < stop else 0.0)
        w2 = splat(weights[i2] if i + 2 < stop else 0.0)
        w3 = splat(weights[i3] if i + 3 < stop else 0.0)
        for k in range(0, d, LANES):
            x = fma(load(A, i * d + k, d - k), w0, load(v, k, d - k))
            x = fma(load(A, i1 * d + k, d - k), w1, x)
            x = fma(load(A, i2 * d + k, d - k), w2, x)
            store(v, k, d - k, fma(load(A, i3 * d + k, d - k), w3, x))
            prefetch(A, (i + STRIP) * d + AHEAD + STRIP * k + 2 * LANES)
            prefetch(A, (i + STRIP) * d + AHEAD + STRIP * k + 3 * LANES)


@routine(MATRIX, INDEX, INDEX, INDEX, VECTOR, OUTPUT)
def multiply_panel(A: Floats, origin: int, row_step: int, column_step: int, B: Floats, out: Floats) -> None:
    """out += M B for a panel of queries, one to a lane: B is columns x LANES and out rows x LANES, flat.

    M[i, k] is at flat position origin + i·row_step + k·column_step of A, so M can be any block of A or of Aᵀ.
    """
    last = len(out) // LANES - 1
    for i in range(0, last + 1, TILE):
        i1, i2, i3 = min(i + 1, last), min(i + 2, last), min(i + 3, last)
        i4, i5 = min(i + 4, last), min(i + 5, last)
        s0, s1, s2 = load(out, i * LANES, LANES), load(out, i1 * LANES, LANES), load(out, i2 * LANES, LANES)
        s3, s4, s5 = load(out, i3 * LANES, LANES), load(out, i4 * LANES, LANES), load(out, i5 * LANES, LANES)
        for k in range(len(B) // LANES):
            x, at = load(B, k * LANES, LANES), origin + k * column_step
            s0 = fma(peek(A, at + i * row_step), x, s0)
            s1 = fma(peek(A, at + i1 * row_step), x, s1)
            s2 = fma(peek(A, at + i2 * row_step), x, s2)
            s3 = fma(peek(A, at + i3 * row_step), x, s3)
            s4 = fma(peek(A, at + i4 * row_step), x, s4)
            s5 = fma(peek(A, at + i5 * row_step), x, s5)
        store(out, i * LANES, LANES, s0)
        store(out, i1 * LANES, LANES, s1)
        store(out, i2 * LANES, LANES, s2)
        store(out, i3 * LANES, LANES, s3)
        store(out, i4 * LANES, LANES, s4)
        store(out, i5 * LANES, LANES, s5)
