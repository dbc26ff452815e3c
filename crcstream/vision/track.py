"""Follows faces from look to look, and decides when a track is worth another crop."""

import math
from dataclasses import dataclass, field

import cv2
import numpy as np

from crcstream.records import Box
from crcstream.vision.detect import Face
from crcstream.vision.picture import resample

LOST_S = 1.6
"""How long a hidden face keeps its track."""
OPENING_S = (0.03, 0.2)
"""The gaps before a track's second and third crops: quick for a name, then time for a different view."""
CONFIRM_S = 0.1
CHANGING_S = 0.4
"""Two crops settle that someone else has taken the place, and that has to take under a second."""
STILL_S = 0.9

_STILL, _JUMP = 0.95, 0.6
"""Correlations between a face's thumbnail now and at its last crop."""


@dataclass(eq=False)
class Track:
    number: int
    face: Face
    seen_at: float
    frame: int
    box: Box
    velocity: complex = 0j
    """Pixels per second."""
    hidden: bool = False
    cropped_at: float = -math.inf
    _gaps: list[float] = field(default_factory=lambda: [0.0, *OPENING_S])
    _thumbnail: np.ndarray | None = None
    _cropped_width: float = 0.0
    _changed: bool = False

    def expected(self, time: float) -> Face:
        """Where the face should be by now."""
        shift = self.velocity * min(time - self.seen_at, 0.3)
        x, y, w, h = self.face.region
        return Face((x + shift.real, y + shift.imag, w, h), self.face.landmarks, self.face.confidence)

    def move(self, face: Face, time: float) -> None:
        if time > self.seen_at:
            self.velocity = (self.velocity + (face.centre - self.face.centre) / (time - self.seen_at)) / 2
        if self.hidden and time - self.seen_at > 0.25 and not self._gaps:
            self._gaps = [0.0, CONFIRM_S]  # it may be someone else who came out
        self.face, self.seen_at, self.hidden = face, time, False

    def owed(self, time: float) -> bool:
        """Whether the next crop of a burst is due, which doesn't wait for a look."""
        return bool(self._gaps) and not self.hidden and time - self.cropped_at >= self._gaps[0]

    def wants_crop(self, luma: np.ndarray, time: float) -> bool:
        waited = time - self.cropped_at + 0.01
        if self._gaps:
            return self.owed(time)
        if waited < 2 * CONFIRM_S:
            return False
        likeness = self._likeness(_thumbnail(luma, self.face))
        if likeness < _JUMP:
            self._gaps = [0.0, CONFIRM_S]
        improved = self.face.width > 1.25 * self._cropped_width
        return (
            bool(self._gaps)
            or improved
            or waited >= (CHANGING_S if self._changed or likeness < _STILL else STILL_S)
        )

    def cropped(self, luma: np.ndarray, time: float) -> None:
        thumbnail = _thumbnail(luma, self.face)
        self._changed = self._likeness(thumbnail) < _STILL
        self._thumbnail, self.cropped_at, self._gaps = thumbnail, time, self._gaps[1:]
        self._cropped_width = max(self._cropped_width, self.face.width)

    def _likeness(self, thumbnail: np.ndarray) -> float:
        if self._thumbnail is None:
            return 1.0
        # The best of small shifts, because the box itself jitters.
        return float(cv2.matchTemplate(thumbnail, self._thumbnail[2:-2, 2:-2], cv2.TM_CCOEFF_NORMED).max())


def _thumbnail(luma: np.ndarray, face: Face) -> np.ndarray:
    return resample(luma, face.region, 20, 24)


def pair(tracks: list[Track], faces: list[Face], time: float) -> dict[Track, Face]:
    """Give each track the nearest free face of about its size, closest pairs first."""
    costs = []
    for track in tracks:
        expected = track.expected(time)
        reach = expected.width * (0.9 + min(time - track.seen_at, 0.6))
        for face in faces:
            distance = abs(face.centre - expected.centre) / reach
            growth = abs(math.log(face.width / expected.width))
            if distance < 1 and growth < 0.55:
                costs.append((distance + growth + 0.3 * track.hidden, track, face))
    pairs: dict[Track, Face] = {}
    for _, track, face in sorted(costs, key=lambda entry: entry[0]):
        if track not in pairs and face not in pairs.values():
            pairs[track] = face
    return pairs
