"""How well each class's share of a code reconstructs the query: what every decision rule starts from."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from crcstream.classify.arrays import Floats, Indices, frozen, kernel, scratch, vector
from crcstream.classify.products import STRIP, add_rows, dot_rows, squared_length
from crcstream.classify.simd import LANES, fma, load, splat, store, total

# Keeps the relative residual of a class with no share in the code finite.
_SHORTEST_CODE = 1e-18
_NO_GAINS = frozen([])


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
    samples, bounds = frozen(samples), frozen(offsets, np.int64)
    starts, stops = bounds[:-1], bounds[1:]
    if classes is not None:
        chosen = np.asarray(classes, np.int64)
        starts, stops = frozen(starts[chosen], np.int64), frozen(stops[chosen], np.int64)
    out, d = np.empty((3, len(starts)), np.float32), samples.shape[1]
    _fit_classes(samples, starts, stops, vector(target, d, "target"), vector(dual, d, "dual"), out)
    return ClassFit(out[0], out[1], out[2])


@kernel
def _fit_classes(X: Floats, starts: Indices, stops: Indices, y: Floats, w: Floats, out: Floats) -> None:
    _check_ranges(starts, stops, len(X))
    share, code = scratch(X.shape[1]), np.empty(len(X), np.float32)
    for c in range(len(starts)):
        start, stop = starts[c], stops[c]
        for i in range(start, stop, STRIP):
            dot_rows(X, i, min(i + STRIP, stop), w, code)
            add_rows(X, i, min(i + STRIP, stop), code, share)
        out[2, c] = squared_length(code, start, stop)
        out[0, c], out[1, c] = _drain(share, y)


@kernel
def _check_ranges(starts: Indices, stops: Indices, samples: int) -> None:
    for c in range(len(starts)):
        if not 0 <= starts[c] <= stops[c] <= samples:
            raise ValueError("offsets must rise from 0 to the number of samples")


@kernel
def _drain(share: Floats, y: Floats) -> tuple[float, float]:
    """yᵀshare and ‖share‖². `share` is left zero, ready for the next class."""
    d = len(y)
    agreement = energy = splat(0.0)
    for k in range(0, d, LANES):
        x = load(share, k, d - k)
        agreement, energy = fma(x, load(y, k, d - k), agreement), fma(x, x, energy)
        store(share, k, d - k, splat(0.0))
    return total(agreement), total(energy)


def residuals(
    samples: Floats,
    offsets: Indices,
    targets: Floats,
    codes: Floats,
    relative: bool,
    gains: Floats = _NO_GAINS,
) -> Floats:
    """‖target − Xᵢαᵢ‖, over ‖αᵢ‖ if `relative`, for targets (q, d) and codes (q, n) -> (q, c).

    Given `class_gains`, a class whose relative residual cannot be the least is not read, and gets infinity.
    """
    if targets.shape != (len(codes), samples.shape[1]) or codes.shape[1] != len(samples):
        raise ValueError(
            f"targets {targets.shape} and codes {codes.shape} do not fit samples {samples.shape}"
        )
    out = np.empty((len(codes), len(offsets) - 1), np.float32)
    problem = frozen(samples), frozen(offsets, np.int64), frozen(targets), frozen(codes)
    _residuals(*problem, relative, frozen(gains), out)
    return out


def class_gains(samples: Floats, offsets: Indices) -> Floats:
    """Each class's largest ‖Xᵢα‖ / ‖α‖."""
    grams = (
        rows @ rows.T if len(rows) < rows.shape[1] else rows.T @ rows
        for rows in np.split(samples, offsets[1:-1])
    )
    return frozen(np.sqrt([abs(np.linalg.eigvalsh(gram)[-1]) for gram in grams]))


@kernel
def _residuals(
    X: Floats, offsets: Indices, Y: Floats, codes: Floats, relative: bool, gains: Floats, out: Floats
) -> None:
    classes = len(offsets) - 1
    _check_ranges(offsets[:-1], offsets[1:], len(X))
    prune = relative and len(gains) == classes
    misfit, lengths = scratch(X.shape[1]), scratch(classes)
    for q in range(len(Y)):
        y, code = Y[q], codes[q]
        for c in range(classes):
            lengths[c] = squared_length(code, offsets[c], offsets[c + 1])
        heaviest, longest = 0, np.float32(0)
        for c in range(classes):
            lengths[c] = length = max(np.sqrt(lengths[c]), np.float32(_SHORTEST_CODE))
            if length > longest:
                heaviest, longest = c, length
        y_length, best = np.sqrt(squared_length(y, 0, len(y))), np.inf
        # The class with the longest code nearly always wins, so trying it first rules out the most.
        for turn in range(classes):
            c = heaviest if turn == 0 else turn - (turn <= heaviest)
            # ‖y − Xᵢαᵢ‖ ≥ ‖y‖ − gainᵢ·‖αᵢ‖; the margin covers rounding.
            if prune and y_length > lengths[c] * (best + gains[c]) * 1.001:
                out[q, c] = np.inf
                continue
            for k in range(len(y)):
                misfit[k] = -y[k]
            add_rows(X, offsets[c], offsets[c + 1], code, misfit)
            out[q, c] = np.sqrt(squared_length(misfit, 0, len(y))) / (lengths[c] if relative else 1)
            best = min(best, out[q, c])


def concentration(offsets: Indices, codes: Floats) -> Floats:
    """The sparsity concentration index of codes (q, n): 0 if spread evenly over classes, 1 if all in one.

    With a single class, or a code of zeros, there is no evidence, and it is 0.
    """
    mass = np.add.reduceat(np.abs(codes), offsets[:-1], axis=1)
    classes, whole = mass.shape[1], mass.sum(axis=1)
    largest = mass.max(axis=1) / np.where(whole > 0, whole, 1)
    return np.clip((classes * largest - 1) / max(classes - 1, 1), 0, 1)
