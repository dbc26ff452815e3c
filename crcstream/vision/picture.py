"""A still picture or a video frame, read a region at a time so that unused pixels cost nothing."""

import math
from typing import Protocol

import cv2
import numpy as np

Region = tuple[float, float, float, float]
"""x, y, width, height. It may reach past the edges, which are black."""


class Picture(Protocol):
    @property
    def width(self) -> int: ...
    @property
    def height(self) -> int: ...

    def view(self, region: Region, width: int, height: int) -> np.ndarray:
        """`region` resampled to BGR uint8 (height, width, 3)."""
        ...


def resample(plane: np.ndarray, region: Region, width: int, height: int, fill: int = 0) -> np.ndarray:
    """`region` of a plane (rows, columns[, channels]) at the given size, without aliasing."""
    x, y, w, h = region
    step_x, step_y = w / width, h / height
    halvings = max(0, math.ceil(math.log2(min(step_x, step_y) / 1.5)))
    if halvings:
        unit = 1 << halvings
        left, top = max(0, int(x)), max(0, int(y))
        columns = min(plane.shape[1] - left, math.ceil(x + w) - left + unit) // unit
        rows = min(plane.shape[0] - top, math.ceil(y + h) - top + unit) // unit
        if columns > 0 and rows > 0:
            plane = plane[top : top + rows * unit, left : left + columns * unit]
            for _ in range(halvings):  # OpenCV's only fast area filter is the one that halves
                plane = cv2.resize(plane, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
            x, y, step_x, step_y = (x - left) / unit, (y - top) / unit, step_x / unit, step_y / unit
    to_source = np.array([[step_x, 0, x + (step_x - 1) / 2], [0, step_y, y + (step_y - 1) / 2]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(plane, to_source, (width, height), flags=flags, borderValue=(fill,) * 3)


class Photo:
    """BGR pixels that stand for a picture of `size` (width, height), which may be larger than they are."""

    def __init__(self, pixels: np.ndarray, size: tuple[int, int] | None = None) -> None:
        self.pixels = pixels
        self.width: int = size[0] if size else pixels.shape[1]
        self.height: int = size[1] if size else pixels.shape[0]

    def view(self, region: Region, width: int, height: int) -> np.ndarray:
        across, down = self.pixels.shape[1] / self.width, self.pixels.shape[0] / self.height
        x, y, w, h = region
        return resample(self.pixels, (x * across, y * down, w * across, h * down), width, height)
