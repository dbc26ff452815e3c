"""Finds the part of a frame that has changed since it was last searched."""

import cv2
import numpy as np

from crcstream.vision.picture import Region

LEAST_CHANGE = 5
"""Grey levels by which a cell's mean must move. More is asked of a noisy camera."""


class Motion:
    """Compares coarse cells with how each looked when last searched, so slow changes add up too."""

    def __init__(self, cell: int) -> None:
        self._cell = cell
        self._seen: np.ndarray | None = None
        self._now: np.ndarray = np.zeros((0, 0), np.uint8)

    def changed(self, luma: np.ndarray) -> Region | None:
        """The rectangle around everything that changed, or None."""
        height, width = luma.shape
        columns, rows = max(1, width // self._cell), max(1, height // self._cell)
        # Sixteen pixels stand for a cell: enough to average noise out, at a fraction of a full read.
        sampled = cv2.resize(luma, (2 * columns, 2 * rows), interpolation=cv2.INTER_LINEAR)
        self._now = cv2.resize(sampled, (columns, rows), interpolation=cv2.INTER_AREA)
        if self._seen is None or self._seen.shape != self._now.shape:
            self._seen = self._now.copy()
            return 0, 0, width, height
        change = cv2.absdiff(self._now, self._seen)
        noise = cv2.mean(np.minimum(change, 8))[0]
        moved = (change > min(max(LEAST_CHANGE, 5 * noise), 24)).view(np.uint8)
        # A lone cell is noise; a face covers several.
        x, y, w, h = cv2.boundingRect((cv2.boxFilter(moved, -1, (3, 3), normalize=False) > 2).view(np.uint8))
        if not w:
            return None
        across, down = width / columns, height / rows
        return x * across, y * down, w * across, h * down

    def searched(self, region: Region, luma: np.ndarray) -> None:
        """Take the frame last given to `changed` as the new reference within `region`."""
        assert self._seen is not None
        down, across = np.divide(self._now.shape, luma.shape)
        x, y, w, h = region
        cells = np.s_[
            max(0, int(y * down)) : round((y + h) * down), max(0, int(x * across)) : round((x + w) * across)
        ]
        self._seen[cells] = self._now[cells]
