"""LGSR by over-relaxed ADMM, for many queries on the same samples.

In the Douglas-Rachford form the state is q, the code b is its shrinkage, and the ridge step starts from
v = 2b − q. With B = XᵀU that step is α = v + B·(Uᵀy − Bᵀv) / (s² + ρ/2), so one spectrum serves any ρ.
"""

import numpy as np

from crcstream.classify.arrays import Floats, Indices, class_offsets, frozen, kernel, scratch
from crcstream.classify.group import locality_weights, shrink
from crcstream.classify.products import add_rows, clear, dot_rows, multiply, squared_length, wants_panel
from crcstream.classify.spectrum import Spectrum

_RELAXATION = 1.8


class GroupCoder:
    """A query is done when a step is shorter than `tolerance` times its state, or after `iterations`."""

    def __init__(
        self,
        samples: Floats,
        offsets: Indices,
        alpha_group: float,
        alpha_locality: float,
        sigma: float,
        tolerance: float,
        iterations: int,
    ) -> None:
        self._samples, self._offsets = frozen(samples), class_offsets(offsets, len(samples))
        self._group, self._locality, self._sigma = float(alpha_group), float(alpha_locality), float(sigma)
        self._tolerance, self._iterations = float(tolerance), int(iterations)
        spectrum = Spectrum.from_samples(samples).aligned()
        self._energies, self._axes = spectrum.energies, frozen(spectrum.basis.T)
        self._scores = spectrum.scores(samples)
        self._scores_transposed = frozen(self._scores.T)

    def encode(self, queries: Floats) -> tuple[Floats, bool]:
        """Queries (q, d) -> codes (q, n), and whether all of them converged."""
        queries = frozen(queries)
        projected = multiply(self._axes, queries)
        weights = np.array([locality_weights(self._samples, y, self._locality, self._sigma) for y in queries])
        rho = _penalty(self._group, weights)
        damping = self._energies + rho[:, None] / 2
        states = np.zeros((3, *weights.shape), np.float32)
        problem = self._offsets, self._group, self._tolerance

        # While enough queries are unfinished they share two matrix products; the last few go on alone.
        live, left = np.arange(len(queries)), self._iterations
        while left and wants_panel(self._scores, len(live) * 2 // 3):
            duals = (projected[live] - multiply(self._scores_transposed, states[1, live])) / damping[live]
            live = live[: _advance_all(*problem, weights, rho, states, multiply(self._scores, duals), live)]
            left -= 1
        finished = [
            _finish(self._scores, projected[i], damping[i], *problem, weights[i], rho[i], *states[:, i], left)
            for i in live
        ]
        return states[2], all(finished)


def _penalty(group: float, weights: Floats) -> Floats:
    """ρ for each query. ADMM converges for any; these factors make it soonest on ORL and Yale B features."""
    # The best ρ lies between the least curvature and a typical one, which unit samples keep to about 1.
    least, typical = weights.min(axis=1), np.minimum(np.median(weights, axis=1), 1)
    return np.maximum(30 * group + np.maximum(4 * least, 6 * np.sqrt(least * typical)), 1e-6)


@kernel
def _advance(
    start: int, stop: int, lam: float, W: Floats, rho: float, q: Floats, v: Floats, b: Floats, step: Floats
) -> None:
    """One class's update. `step` comes in as α − v and leaves as α − b."""
    for j in range(np.uint64(start), np.uint64(stop)):
        step[j] += v[j] - b[j]
        q[j] += np.float32(_RELAXATION) * step[j]
    shrink(q, W, start, stop, lam, rho, b)
    for j in range(np.uint64(start), np.uint64(stop)):
        v[j] = b[j] + b[j] - q[j]


@kernel
def _settled(step: Floats, q: Floats, tolerance: float) -> bool:
    return squared_length(step, 0, len(q)) <= tolerance**2 * squared_length(q, 0, len(q))


@kernel
def _advance_all(
    offsets: Indices,
    lam: float,
    tolerance: float,
    W: Floats,
    rho: Floats,
    states: Floats,
    steps: Floats,
    live: Indices,
) -> int:
    """Update each live query. Those still unfinished move to the front of `live`; returns their number."""
    unfinished = 0
    for place in range(len(live)):
        i = live[place]
        q, v, b, step, weights = states[0, i], states[1, i], states[2, i], steps[place], W[i]
        for c in range(len(offsets) - 1):
            _advance(offsets[c], offsets[c + 1], lam, weights, rho[i], q, v, b, step)
        if not _settled(step, q, tolerance):
            live[unfinished] = i
            unfinished += 1
    return unfinished


@kernel
def _finish(
    B: Floats,
    projected: Floats,
    damping: Floats,
    offsets: Indices,
    lam: float,
    tolerance: float,
    W: Floats,
    rho: float,
    q: Floats,
    v: Floats,
    b: Floats,
    iterations: int,
) -> bool:
    """Iterate on one query, reading B once each time. Returns whether it converged."""
    n, r = B.shape
    step, fitted, dual = scratch(n), scratch(r), scratch(r)
    add_rows(B, 0, n, v, fitted)
    for iteration in range(iterations):
        for k in range(r):
            dual[k] = (projected[k] - fitted[k]) / damping[k]
        clear(fitted)
        for turn in range(len(offsets) - 1):
            # Going back the way it came, a pass starts on the rows that are still in the cache.
            c = len(offsets) - 2 - turn if iteration % 2 else turn
            dot_rows(B, offsets[c], offsets[c + 1], dual, step)
            _advance(offsets[c], offsets[c + 1], lam, W, rho, q, v, b, step)
            add_rows(B, offsets[c], offsets[c + 1], v, fitted)
        if _settled(step, q, tolerance):
            return True
    return False
