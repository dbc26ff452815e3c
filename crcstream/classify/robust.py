"""Coding with an l1 residual, which sets outlying pixels aside: R-CRC and R-SRC.

Both solve y = Xα + e by the augmented Lagrangian method, and differ only in their step for α. Written in the
spectrum's basis that step is diagonal, so no matrix depends on the penalty μ, and the steps for e and the
multiplier z are per pixel: an iteration reads U once.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from crcstream.classify.arrays import (
    INDEX,
    OUTPUT,
    REAL,
    VECTOR,
    Floats,
    frozen,
    kernel,
    routine,
    scratch,
    vector,
)
from crcstream.classify.products import (
    STRIP,
    TILE,
    add_rows,
    clear,
    dot_rows,
    multiply,
    multiply_panel,
    wants_panel,
)
from crcstream.classify.simd import LANES
from crcstream.classify.spectrum import Spectrum

# R-SRC's penalty on its copy of α, as a multiple of λμ. Any value converges; this one soonest on faces.
_CODE_PENALTY = 0.15
# Few enough rows of U to stay in the second-level cache between their two uses.
_PANEL_STRIP = 16 * TILE
# Beyond this μ, float32 cannot resolve the residual that it multiplies.
_LARGEST_MU = 1e6


def robust_dual(
    spectrum: Spectrum, query: ArrayLike, alpha: float = 1.0, iterations: int = 15, growth: float = 1.4
) -> tuple[Floats, Floats]:
    """R-CRC for one unit-length query (d,). Returns w (d,), with α = Xᵀw, and the outliers ê (d,).

    The penalty μ starts at 1 / mean|y| and is multiplied by `growth` after each iteration.
    """
    queries = vector(query, len(spectrum.basis), "query")[None]
    coordinates, outliers = robust_ridge(spectrum, queries, alpha, iterations, growth)
    return multiply(spectrum.basis, coordinates)[0], outliers[0]


def robust_ridge(
    spectrum: Spectrum, queries: Floats, alpha: float, iterations: int, growth: float
) -> tuple[Floats, Floats]:
    """R-CRC, min ‖e‖₁ + λ‖α‖², for queries (q, d). Returns Uᵀw (q, r) and ê (q, d)."""
    energies = spectrum.energies[:, None]
    coordinates = np.empty((len(queries), len(energies)), np.float32)
    outliers = np.empty(queries.shape, np.float32)
    for rows, pixels in _groups(spectrum, queries):
        dual = np.zeros_like(pixels.pull)
        for mu, next_mu in _schedule(iterations, growth):
            dual = pixels.pull / (energies + pixels.unit * (2 * alpha / mu))
            pixels.step(energies * dual, mu, next_mu)
        coordinates[rows], outliers[rows] = pixels.unscaled(dual), pixels.unscaled(pixels.outliers)
    return coordinates, outliers


def robust_lasso(
    spectrum: Spectrum, scores: Floats, queries: Floats, alpha: float, iterations: int, growth: float
) -> tuple[Floats, Floats]:
    """R-SRC, min ‖e‖₁ + λ‖α‖₁, for queries (q, d), given scores XᵀU (n, r). Returns α (q, n) and ê (q, d).

    A copy of α takes the shrinkage, under a penalty of its own that is a fixed multiple of μ.
    """
    energies, ratio = spectrum.energies[:, None], _CODE_PENALTY * float(alpha)
    transposed = frozen(scores.T)
    codes = np.empty((len(queries), len(scores)), np.float32)
    outliers = np.empty(queries.shape, np.float32)
    for rows, pixels in _groups(spectrum, queries):
        sparse = multiplier = np.zeros((len(pixels.unit), len(scores)), np.float32)
        for mu, next_mu in _schedule(iterations, growth):
            anchor = sparse - multiplier / (ratio * mu)
            fitted = multiply(transposed, anchor).T
            dual = (pixels.pull - fitted) / (energies + ratio)
            pixels.step(fitted + energies * dual, mu, next_mu)
            pull = multiplier + (ratio * mu) * (anchor + multiply(scores, dual.T))
            multiplier = np.clip(pull, -alpha, alpha)
            sparse = (pull - multiplier) / (ratio * mu)
        codes[rows], outliers[rows] = pixels.unscaled(sparse.T), pixels.unscaled(pixels.outliers)
    return codes, outliers


def _schedule(iterations: int, growth: float) -> Iterator[tuple[float, float]]:
    """Each iteration's μ, and the next one's."""
    mu = 1.0
    for _ in range(iterations):
        yield mu, (mu := min(mu * float(growth), _LARGEST_MU))


class _Pixels:
    """The per-pixel half of the iteration, for one query or a panel of them. Arrays hold a query per column.

    Each query is measured in units of its mean|y|, which lets all of them share one μ, starting at 1.
    """

    def __init__(self, basis: Floats, queries: Floats) -> None:
        self._basis, self._count = basis, len(queries)
        (d, r), width = basis.shape, 1 if len(queries) == 1 else LANES
        self._sweep = _sweep_one if width == 1 else _sweep_panel
        self._query, self._multiplier, self._outliers = (scratch(d * width) for _ in range(3))
        self._fitted, self._pull = scratch(r * width), scratch(r * width)
        self.outliers = self._outliers.reshape(d, width)  # e
        self.pull = self._pull.reshape(r, width)  # Uᵀ(y − e + z/μ), what the next α should fit
        self.unit = np.ones(width, np.float32)
        means = np.abs(queries).mean(axis=1)
        self.unit[: len(queries)] = np.where(means > 0, means, 1)
        self._query.reshape(d, width)[:, : len(queries)] = (queries / self.unit[: len(queries), None]).T
        (_project_one if width == 1 else _project_panel)(basis, self._query, self._pull)

    def step(self, fitted: Floats, mu: float, next_mu: float) -> None:
        """Given UᵀXα, update e and z, and then `pull`."""
        self._fitted.reshape(fitted.shape)[:] = fitted
        state = self._query, self._multiplier, self._outliers
        self._sweep(self._basis, self._fitted, *state, float(mu), float(next_mu), self._pull)

    def unscaled(self, columns: Floats) -> Floats:
        """A column per lane -> a row per query, in the queries' own units."""
        return (columns * self.unit).T[: self._count]


def _groups(spectrum: Spectrum, queries: Floats) -> Iterator[tuple[slice, _Pixels]]:
    basis = frozen(spectrum.basis)
    start = 0
    while start < len(queries):
        rows = slice(start, start + (LANES if wants_panel(basis, len(queries) - start) else 1))
        yield rows, _Pixels(basis, queries[rows])
        start = rows.stop


@routine(INDEX, INDEX, VECTOR, OUTPUT, OUTPUT, REAL, REAL, OUTPUT)
def _shrink(
    start: int, stop: int, y: Floats, z: Floats, e: Floats, mu: float, next_mu: float, v: Floats
) -> None:
    """Update e and z over start:stop. `v` comes in as Xα and leaves as y − e + z/μ."""
    one = np.float32(1)
    # Unsigned positions spare numba its test for negative ones, which would stop the loop vectorising.
    for i in range(np.uint64(start), np.uint64(stop)):
        pull = z[i] + mu * (y[i] - v[i])
        z[i] = min(max(pull, -one), one)
        e[i] = (pull - z[i]) / mu
        v[i] = y[i] - e[i] + z[i] / next_mu


@kernel
def _project_one(U: Floats, y: Floats, t: Floats) -> None:
    add_rows(U, 0, len(U), y, t)


@kernel
def _sweep_one(
    U: Floats, c: Floats, y: Floats, z: Floats, e: Floats, mu: float, next_mu: float, t: Floats
) -> None:
    v = scratch(len(y))
    clear(t)
    for start in range(0, len(U), STRIP):
        stop = min(start + STRIP, len(U))
        dot_rows(U, start, stop, c, v)
        _shrink(start, stop, y, z, e, mu, next_mu, v)
        add_rows(U, start, stop, v, t)


@kernel
def _project_panel(U: Floats, y: Floats, t: Floats) -> None:
    for top in range(0, len(U), _PANEL_STRIP):
        multiply_panel(U, top * U.shape[1], 1, U.shape[1], y[top * LANES : (top + _PANEL_STRIP) * LANES], t)


@kernel
def _sweep_panel(
    U: Floats, c: Floats, y: Floats, z: Floats, e: Floats, mu: float, next_mu: float, t: Floats
) -> None:
    d, r = U.shape
    room = scratch(_PANEL_STRIP * LANES)
    clear(t)
    for top in range(0, d, _PANEL_STRIP):
        start, v = top * LANES, room[: min(_PANEL_STRIP, d - top) * LANES]
        clear(v)
        multiply_panel(U, top * r, r, 1, c, v)
        _shrink(0, len(v), y[start:], z[start:], e[start:], mu, next_mu, v)
        multiply_panel(U, top * r, 1, r, v, t)
