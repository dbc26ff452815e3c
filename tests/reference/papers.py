"""The papers' algorithms in plain float64 NumPy: what the kernels are tested and timed against.

Samples are rows sorted by class. A query is one vector (d,) or several rows (q, d).
"""

from itertools import pairwise

import numpy as np


def class_residuals(samples, offsets, targets, codes, relative):
    columns = []
    for start, stop in pairwise(offsets):
        code = codes[..., start:stop]
        residual = np.linalg.norm(targets - code @ samples[start:stop], axis=-1)
        columns.append(residual / np.linalg.norm(code, axis=-1) if relative else residual)
    return np.array(columns).T


def projector(samples, alpha):
    """P = (XᵀX + λI)⁻¹Xᵀ."""
    return np.linalg.solve(samples @ samples.T + alpha * np.eye(len(samples)), samples)


class CrcRls:
    """Table 2 of the CRC paper."""

    def __init__(self, samples, offsets, alpha):
        self.samples, self.offsets = samples.astype(float), offsets.tolist()
        self.projector = projector(self.samples, alpha)

    def residuals(self, queries):
        return class_residuals(self.samples, self.offsets, queries, queries @ self.projector.T, True)


class RobustCrc:
    """Table 3, with every Pₖ precomputed. That fixes μ₀, so it matches queries whose 1 / mean|y| is `mu`."""

    def __init__(self, samples, offsets, alpha, mu, iterations, growth):
        self.samples, self.offsets = samples.astype(float), offsets.tolist()
        self.mus = mu * growth ** np.arange(iterations)
        self.projectors = [projector(self.samples, 2 * alpha / mu) for mu in self.mus]

    def encode(self, queries):
        outliers = multiplier = np.zeros(queries.shape)
        for mu, matrix in zip(self.mus, self.projectors, strict=True):
            shifted = queries + multiplier / mu
            codes = (shifted - outliers) @ matrix.T
            pull = shifted - codes @ self.samples
            outliers = pull - np.clip(pull, -1 / mu, 1 / mu)
            multiplier = mu * (pull - outliers)
        return codes, outliers

    def residuals(self, queries):
        codes, outliers = self.encode(queries)
        return class_residuals(self.samples, self.offsets, queries - outliers, codes, True)


class Lgsr:
    """Equation 4 of the LGSR paper, by over-relaxed ADMM on a factor cached for one ρ."""

    def __init__(self, samples, offsets, alpha_group, alpha_locality, sigma, rho):
        self.samples, self.starts, self.sizes = samples.astype(float), offsets[:-1], np.diff(offsets)
        self.group, self.locality, self.sigma, self.rho = alpha_group, alpha_locality, sigma, rho
        self.projector = projector(self.samples, rho / 2)

    def weights(self, queries):
        """λ₂d²."""
        squared = (
            (queries**2).sum(axis=1)[:, None] + (self.samples**2).sum(axis=1) - 2 * queries @ self.samples.T
        )
        return self.locality * np.exp(2 * np.sqrt(np.maximum(squared, 0)) / self.sigma)

    def objective(self, queries, codes):
        codes = codes.astype(float)
        misfit = ((queries - codes @ self.samples) ** 2).sum(axis=1)
        groups = np.sqrt(self._by_class(codes**2)).sum(axis=1)
        return misfit + self.group * groups + (self.weights(queries) * codes**2).sum(axis=1)

    def encode(self, queries, tolerance):
        """Queries (q, d) -> codes. A query leaves the batch when it has converged."""
        codes, live = np.zeros((len(queries), len(self.samples))), np.arange(len(queries))
        sparse, dual = codes.copy(), codes.copy()
        stiffness = 1 + 2 * self.weights(queries) / self.rho if self.locality else None
        for _ in range(20_000):
            anchor = sparse - dual
            step = anchor + (queries - anchor @ self.samples) @ self.projector.T - sparse
            state = sparse + dual + 1.8 * step
            sparse = self._shrink(state, stiffness)
            dual = state - sparse
            done = np.einsum("ij,ij->i", step, step) <= tolerance**2 * np.einsum("ij,ij->i", state, state)
            if done.any():
                codes[live[done]] = sparse[done]
                if done.all():
                    return codes
                live, queries, sparse, dual = live[~done], queries[~done], sparse[~done], dual[~done]
                stiffness = None if stiffness is None else stiffness[~done]
        raise RuntimeError("ADMM did not converge")

    def _by_class(self, values):
        return np.add.reduceat(values, self.starts, axis=1)

    def _shrink(self, state, stiffness):
        threshold = self.group / self.rho
        if not threshold:
            return state / stiffness
        length = np.maximum(np.sqrt(self._by_class(state**2)) - threshold, 0)
        if stiffness is None:
            return state * np.repeat(length / (length + threshold), self.sizes, axis=1)
        length /= np.maximum.reduceat(stiffness, self.starts, axis=1)
        size = np.inf
        while np.max(size) > 1 + 1e-4:  # Newton's method for each class's length
            inverse = 1 / (stiffness * np.repeat(length, self.sizes, axis=1) + threshold)
            parts = (state * inverse) ** 2
            size = self._by_class(parts)
            length += (
                size
                * np.maximum(np.sqrt(size) - 1, 0)
                / (self._by_class(parts * stiffness * inverse) + 1e-300)
            )
        spread = np.repeat(length, self.sizes, axis=1)
        return state * spread / (stiffness * spread + threshold)
