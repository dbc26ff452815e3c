"""R-CRC: min ‖e‖₁ + λ‖α‖² subject to y = Xα + e, by the augmented Lagrangian method."""

import numpy as np
from numpy.typing import ArrayLike

from crcstream.classify.arrays import Floats, frozen, kernel, vector
from crcstream.classify.spectrum import Spectrum


def robust_dual(
    spectrum: Spectrum, query: ArrayLike, alpha: float = 1.0, iterations: int = 15, growth: float = 1.4
) -> tuple[Floats, Floats]:
    """R-CRC for one unit-length query (d,). Returns w (d,), with α = Xᵀw, and the outliers ê (d,).

    The penalty μ starts at 1 / mean|y| and is multiplied by `growth` after each iteration.
    """
    basis = frozen(spectrum.basis)
    energies = vector(spectrum.energies, basis.shape[1], "energies")
    query = vector(query, len(basis), "query")
    dual, error = np.zeros(len(basis), np.float32), np.zeros(len(basis), np.float32)
    if query.any():
        _robust_dual(basis, energies, query, float(alpha), int(iterations), float(growth), dual, error)
    return dual, error


@kernel
def _robust_dual(
    U: Floats, s2: Floats, y: Floats, lam: float, iterations: int, growth: float, w: Floats, e: Floats
) -> None:
    d, r = U.shape
    z = np.zeros(d, np.float32)
    t = np.zeros(r, np.float32)
    c = np.zeros(r, np.float32)
    g = np.zeros(r, np.float32)
    total = 0.0
    for i in range(d):
        total += abs(y[i])
        for k in range(r):
            t[k] += U[i, k] * y[i]
    mu = d / total
    for _ in range(iterations):
        for k in range(r):
            g[k] = t[k] / (s2[k] + 2 * lam / mu)
            c[k] = g[k] * s2[k]
            t[k] = 0
        for i in range(d):
            fitted = np.float32(0)
            for k in range(r):
                fitted += U[i, k] * c[k]
            pull = z[i] + mu * (y[i] - fitted)
            z[i] = min(max(pull, -1.0), 1.0)
            e[i] = (pull - min(max(pull, -1.0), 1.0)) / mu
            v = np.float32(y[i] - e[i] + z[i] / (mu * growth))
            for k in range(r):
                t[k] += U[i, k] * v
        mu *= growth
    for i in range(d):
        fitted = np.float32(0)
        for k in range(r):
            fitted += U[i, k] * g[k]
        w[i] = fitted
