"""Uniform local binary patterns (Ojala, Pietikäinen and Mäenpää 2002), histogrammed patch by patch."""

import numpy as np
from numpy.typing import NDArray

from crcstream.classify.arrays import Floats, unit_rows

NEIGHBOURS = 8
BINS = 59


def _uniform_bins() -> NDArray[np.intp]:
    """Pattern -> bin: one each for the 58 patterns with at most two 0/1 changes, and one for the rest."""
    patterns = np.arange(256, dtype=np.uint8)
    uniform = np.bitwise_count(patterns ^ (patterns << 1 | patterns >> 7)) <= 2
    return np.where(uniform, np.cumsum(uniform) - 1, BINS - 1)


_BIN_OF = _uniform_bins()


def lbp(grey: NDArray[np.uint8], radius: int = 2, grid: tuple[int, int] = (10, 8)) -> Floats:
    """A grey image (height, width) -> a unit vector of rows x columns x 59 values, for `grid` patches.

    The values are square roots of counts, so that a dot product is the histograms' Hellinger affinity.
    """
    rows, columns = grid
    if grey.ndim != 2:
        raise ValueError(f"LBP needs a grey image, not one of shape {grey.shape}")
    if min(radius, rows, columns) < 1:
        raise ValueError(f"LBP needs a positive radius and grid, not {radius} and {grid}")
    height, width = grey.shape[0] - 2 * radius, grey.shape[1] - 2 * radius
    if height < rows or width < columns:
        raise ValueError(f"an image of shape {grey.shape} is too small for {rows} x {columns} LBP patches")
    patch = (np.arange(height) * rows // height)[:, None] * columns + np.arange(width) * columns // width
    bins = patch * BINS + _BIN_OF[_patterns(grey, radius)]
    return unit_rows(np.sqrt(np.bincount(bins.ravel(), minlength=rows * columns * BINS)))


def _patterns(grey: NDArray[np.uint8], radius: int) -> NDArray[np.uint8]:
    """Bit k says whether the k-th point on the circle is at least as bright as the centre."""
    # Whole-number bilinear weights keep ties exact, so a flat patch gives the same bits on any machine.
    steps = 256
    image = grey.astype(np.int32)
    height, width = image.shape[0] - 2 * radius, image.shape[1] - 2 * radius

    def shifted(down: int, right: int) -> NDArray[np.int32]:
        return image[radius + down : radius + down + height, radius + right : radius + right + width]

    centre = shifted(0, 0) * steps**2
    patterns = np.zeros((height, width), np.uint8)
    for bit in range(NEIGHBOURS):
        angle = 2 * np.pi * bit / NEIGHBOURS
        top, below = divmod(round(-radius * np.sin(angle) * steps), steps)
        left, beside = divmod(round(radius * np.cos(angle) * steps), steps)
        point = sum(
            row_weight * column_weight * shifted(top + down, left + right)
            for down, row_weight in enumerate((steps - below, below))
            for right, column_weight in enumerate((steps - beside, beside))
            if row_weight and column_weight
        )
        patterns |= (point >= centre).view(np.uint8) << bit
    return patterns
