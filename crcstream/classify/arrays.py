"""The array conventions that every kernel shares: float32 rows, sorted by class, with offsets."""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Indices = NDArray[np.int64]

LINE = 16  # float32 values in a cache line


INDEX = numba.int64
REAL = numba.float32
MATRIX = numba.types.Array(numba.float32, 2, "C", readonly=True)
VECTOR = numba.types.Array(numba.float32, 1, "C", readonly=True)
OUTPUT = numba.float32[::1]

Function = Callable[..., Any]


def kernel(function: Function, signature: Any = None) -> Function:
    """Compile on first call and cache on disk. Sums may be reordered, but NaN keeps its meaning."""
    fastmath = {"reassoc", "contract", "nsz", "arcp"}
    options: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": fastmath}
    try:
        return numba.njit(signature, cache=True, **options)(function)
    except RuntimeError:
        # No folder is writable. Compiling at every start is slow, but better than not starting.
        return numba.njit(signature, **options)(function)


def routine(*arguments: Any) -> Callable[[Function], Function]:
    """A kernel that many others call. With its types fixed it is compiled once, not once per caller."""
    return lambda function: kernel(function, arguments)


def frozen(array: ArrayLike, dtype: DTypeLike = np.float32) -> NDArray[Any]:
    """A contiguous read-only view, copied only if it has to be.

    numba compiles once for writable arrays and again for read-only ones, such as memory maps; passing
    every input through here keeps that to one.
    """
    view = np.ascontiguousarray(array, dtype)
    if view.flags.writeable:
        view = view.view()
        view.setflags(write=False)
    return view


def vector(array: ArrayLike, length: int, name: str) -> Floats:
    """`frozen`, with the length checked, because kernels do not check bounds."""
    view = frozen(array)
    if view.shape != (length,):
        raise ValueError(f"{name} has shape {view.shape}; expected ({length},)")
    return view


def class_offsets(offsets: ArrayLike, samples: int) -> Indices:
    """`frozen` offsets (c + 1,), checked to divide that many samples among the classes."""
    view = frozen(offsets, np.int64)
    if view.ndim != 1 or not len(view) or view[0] != 0 or view[-1] != samples or (view[1:] < view[:-1]).any():
        raise ValueError("offsets must rise from 0 to the number of samples")
    return view


def unit_rows(rows: ArrayLike) -> Floats:
    """Each row (or a single vector) scaled to unit length. An all-zero row stays zero."""
    wide = np.asarray(rows, np.float64)
    lengths = np.sqrt(np.einsum("...i,...i->...", wide, wide))[..., None]
    return np.ascontiguousarray(wide / np.where(lengths > 0, lengths, 1), np.float32)


@kernel
def scratch(length: int) -> Floats:
    """Zeros that start on a cache line. A load that straddles two lines costs as much as two."""
    room = np.empty(length + LINE, np.float32)
    for i in range(len(room)):
        room[i] = 0
    skip = -np.int64(room.ctypes.data // 4) % LINE
    return room[skip : skip + length]


def aligned(matrix: ArrayLike) -> Floats:
    """A read-only copy with columns of zeros added, so that every row starts on a cache line."""
    matrix = np.asarray(matrix)
    rows, columns = matrix.shape
    width = -(-columns // LINE) * LINE
    copy = scratch(rows * width).reshape(rows, width)
    copy[:, :columns] = matrix
    return frozen(copy)
