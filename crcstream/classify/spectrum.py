"""The eigenvectors of XXᵀ, and CRC-RLS on them.

X holds one sample per column, as in the papers; the arrays here hold one per row.
"""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from crcstream.classify.arrays import Floats, aligned, frozen, kernel, scratch, vector
from crcstream.classify.products import add_rows, dot_rows

# Eigenvalues this far below the largest are float64 rounding, not directions that samples span.
_RANK_TOLERANCE = 1e-12


class Spectrum(NamedTuple):
    """XXᵀ = U diag(s²) Uᵀ over the r directions that the samples span. One spectrum serves every λ."""

    basis: Floats  # U, (d, r)
    energies: Floats  # s², (r,)

    @classmethod
    def from_scatter(cls, scatter: ArrayLike) -> Self:
        """From XXᵀ, (d, d) float64."""
        energies, basis = _principal_axes(np.asarray(scatter, np.float64))
        return cls(frozen(basis), frozen(energies))

    @classmethod
    def from_samples(cls, samples: ArrayLike) -> Self:
        """From samples (n, d), by way of the smaller of XXᵀ and XᵀX."""
        rows = np.asarray(samples, np.float64)
        if rows.shape[1] <= rows.shape[0]:
            return cls.from_scatter(rows.T @ rows)
        # The thin SVD by way of XᵀX: several times faster, and float64 leaves ample digits for float32.
        energies, right = _principal_axes(rows @ rows.T)
        return cls(frozen(rows.T @ (right / np.sqrt(energies))), frozen(energies))

    def scores(self, samples: ArrayLike) -> Floats:
        """XᵀU, (n, r): the samples in the spectrum's basis."""
        return frozen(aligned(np.asarray(samples, np.float64) @ self.basis)[:, : len(self.energies)])

    def aligned(self) -> Self:
        """An equivalent copy, padded with empty directions, on which R-CRC runs up to twice as fast."""
        return type(self)(aligned(self.basis), aligned(self.energies[None])[0])


def _principal_axes(symmetric: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    values, vectors = np.linalg.eigh(symmetric)
    kept = np.flatnonzero(values > _RANK_TOLERANCE * values.max(initial=0))[::-1]
    return values[kept], vectors[:, kept]


def ridge_dual(spectrum: Spectrum, query: ArrayLike, alpha: float) -> Floats:
    """CRC-RLS for one query (d,): w = (XXᵀ + λI)⁻¹y, so that any class's code is αᵢ = Xᵢᵀw.

    The part of w outside the samples' span is left out. It adds nothing to α but rounding error.
    """
    basis = frozen(spectrum.basis)
    energies = vector(spectrum.energies, basis.shape[1], "energies")
    dual = np.empty(len(basis), np.float32)
    _ridge_dual(basis, energies, vector(query, len(basis), "query"), float(alpha), dual)
    return dual


@kernel
def _ridge_dual(U: Floats, s2: Floats, y: Floats, lam: float, w: Floats) -> None:
    t = scratch(len(s2))
    add_rows(U, 0, len(U), y, t)
    for k in range(len(s2)):
        t[k] /= s2[k] + lam
    dot_rows(U, 0, len(U), t, w)
