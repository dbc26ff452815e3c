"""The array conventions that every kernel shares: float32 rows, sorted by class, with offsets."""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

Floats = NDArray[np.float32]
Indices = NDArray[np.int64]


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile on first call and cache on disk. Sums may be reordered, but NaN keeps its meaning."""
    return numba.njit(
        cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract", "nsz", "arcp"}
    )(function)


def frozen(array: ArrayLike, dtype: DTypeLike = np.float32) -> NDArray[Any]:
    """A contiguous read-only view, copied only if it has to be.

    numba compiles once for writable arrays and again for read-only ones, such as memory maps; passing
    every input through here keeps that to one.
    """
    view = np.ascontiguousarray(array, dtype).view()
    view.setflags(write=False)
    return view


def vector(array: ArrayLike, length: int, name: str) -> Floats:
    """`frozen`, with the length checked, because kernels do not check bounds."""
    view = frozen(array)
    if view.shape != (length,):
        raise ValueError(f"{name} has shape {view.shape}; expected ({length},)")
    return view


def unit_rows(rows: ArrayLike) -> Floats:
    """Each row (or a single vector) scaled to unit length. An all-zero row stays zero."""
    wide = np.asarray(rows, np.float64)
    lengths = np.sqrt(np.einsum("...i,...i->...", wide, wide))[..., None]
    return np.ascontiguousarray(wide / np.where(lengths > 0, lengths, 1), np.float32)
