"""How well each class's share of a code reconstructs the query: what every decision rule starts from."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from crcstream.classify.arrays import Floats, Indices, frozen, kernel, vector


class ClassFit(NamedTuple):
    """One value per class. The squared residual is ‖target‖² − 2·agreement + energy."""

    agreement: Floats  # targetᵀXᵢαᵢ
    energy: Floats  # ‖Xᵢαᵢ‖²
    code_energy: Floats  # ‖αᵢ‖²


def fit_from_dual(
    samples: ArrayLike,
    offsets: ArrayLike,
    target: ArrayLike,
    dual: ArrayLike,
    classes: ArrayLike | None = None,
) -> ClassFit:
    """The fit of αᵢ = Xᵢᵀw, in one pass over the samples.

    `samples` is (n, d), class i being rows offsets[i]:offsets[i + 1]; `target` (y, or y − ê) and `dual`
    are (d,). With `classes`, only those classes are read, and the result is in their order.
    """
    return _fit(frozen(samples), offsets, target, dual, True, classes)


def fit_from_code(samples: ArrayLike, offsets: ArrayLike, target: ArrayLike, code: ArrayLike) -> ClassFit:
    """The same for an explicit code α, (n,)."""
    return _fit(frozen(samples), offsets, target, code, False, None)


def _fit(
    samples: Floats,
    offsets: ArrayLike,
    target: ArrayLike,
    weights: ArrayLike,
    is_dual: bool,
    classes: ArrayLike | None,
) -> ClassFit:
    n, d = samples.shape
    bounds = frozen(offsets, np.int64)
    starts, stops = bounds[:-1], bounds[1:]
    if classes is not None:
        chosen = np.asarray(classes, np.int64)
        starts, stops = frozen(starts[chosen], np.int64), frozen(stops[chosen], np.int64)
    weights = vector(weights, d, "dual") if is_dual else vector(weights, n, "code")
    out = np.empty((3, len(starts)), np.float32)
    _class_fit(samples, starts, stops, vector(target, d, "target"), weights, is_dual, out)
    return ClassFit(out[0], out[1], out[2])


@kernel
def _class_fit(
    X: Floats, starts: Indices, stops: Indices, y: Floats, weights: Floats, is_dual: bool, out: Floats
) -> None:
    n, d = X.shape
    share = np.zeros(d, np.float32)
    for c in range(len(starts)):
        if not 0 <= starts[c] <= stops[c] <= n:
            raise ValueError("offsets must rise from 0 to the number of samples")
        code_energy = np.float32(0)
        for i in range(starts[c], stops[c]):
            a = np.float32(0)
            if is_dual:
                for k in range(d):
                    a += X[i, k] * weights[k]
            else:
                a = weights[i]
            code_energy += a * a
            for k in range(d):
                share[k] += a * X[i, k]
        agreement = energy = np.float32(0)
        for k in range(d):
            agreement += share[k] * y[k]
            energy += share[k] * share[k]
            share[k] = 0
        out[0, c], out[1, c], out[2, c] = agreement, energy, code_energy
