"""Finds faces in a picture with either detector: a cheap scan, then a close look at each face."""

import cmath
import math
from dataclasses import dataclass
from typing import Protocol

import cv2
import numpy as np

from crcstream.records import Box
from crcstream.vision.picture import Picture, Region

MAX_FACES = 64
"""Faces taken from one picture; past that, the largest."""

PHOTO_SCAN_SIDE = 1280

_UPRIGHT = math.radians(4)
_TURNS = 3
_OVERSHOOT = 2.0


@dataclass(frozen=True, slots=True, eq=False)
class Face:
    region: Region
    landmarks: np.ndarray
    """(5, 2), in the order of align.TEMPLATE."""
    confidence: float

    @property
    def width(self) -> float:
        return self.region[2]

    @property
    def centre(self) -> complex:
        x, y, w, h = self.region
        return complex(x + w / 2, y + h / 2)

    @property
    def roll(self) -> float:
        """The tilt of the eyes and the mouth, in radians clockwise."""
        return cmath.phase(complex(*np.dot((-1, 1, 0, -1, 1), self.landmarks)))

    def box(self, picture: Picture) -> Box:
        """The region in whole pixels, cut to the picture."""
        x, y, w, h = self.region
        left, top = min(max(0, round(x)), picture.width - 1), min(max(0, round(y)), picture.height - 1)
        right, bottom = min(picture.width, round(x + w)), min(picture.height, round(y + h))
        return left, top, max(1, right - left), max(1, bottom - top)


class Detector(Protocol):
    smallest: float
    """The narrowest face, in pixels, that it finds reliably."""
    largest: float
    """The tallest."""
    close_up: int
    """The side of the picture for a close look, half of which the face fills."""
    sure: float
    """The confidence, after a close look, at which something counts as a face."""
    stride: int
    """Picture sides must be multiples of this."""

    def __call__(self, pixels: np.ndarray, close: bool) -> np.ndarray:
        """BGR pixels -> a row per face: x, y, width, height, five landmarks as x, y, and confidence."""
        ...


def overlap(a: Region, b: Region) -> float:
    """The share of the smaller region that the other covers."""
    width = min(a[0] + a[2], b[0] + b[2]) - max(a[0], b[0])
    height = min(a[1] + a[3], b[1] + b[3]) - max(a[1], b[1])
    return max(width, 0) * max(height, 0) / max(min(a[2] * a[3], b[2] * b[3]), 1e-6)


def distinct(faces: list[Face]) -> list[Face]:
    """One entry per face, largest first."""
    kept: list[Face] = []
    for face in sorted(faces, key=lambda face: -face.confidence)[: 4 * MAX_FACES]:
        if all(overlap(face.region, other.region) < 0.6 for other in kept):
            kept.append(face)
    return sorted(kept, key=lambda face: -face.width)[:MAX_FACES]


def _detect(
    detector: Detector, picture: Picture, region: Region, zoom: float, close: bool, roll: float = 0.0
) -> list[Face]:
    """`roll` (radians) is turned out of the picture before the detector sees it."""
    x, y = region[:2]
    width, height = (
        max(1, math.ceil(side * zoom / detector.stride - 1e-6)) * detector.stride for side in region[2:]
    )
    pixels = picture.view((x, y, width / zoom, height / zoom), width, height)
    if roll:
        turn = cv2.getRotationMatrix2D((width / 2, height / 2), math.degrees(roll), 1)
        pixels = cv2.warpAffine(pixels, turn, (width, height))
    rows = detector(pixels, close)
    landmarks = rows[:, 4:14].reshape(-1, 5, 2)
    if roll:
        back = cv2.invertAffineTransform(turn)
        landmarks = landmarks @ back[:, :2].T + back[:, 2]
        rows[:, :2] = (rows[:, :2] + rows[:, 2:4] / 2) @ back[:, :2].T + back[:, 2] - rows[:, 2:4] / 2
    landmarks = (landmarks + 0.5) / zoom + (x - 0.5, y - 0.5)
    return [
        Face((x + row[0] / zoom, y + row[1] / zoom, row[2] / zoom, row[3] / zoom), points, row[14])
        for row, points in zip(rows.tolist(), landmarks, strict=True)
    ]


def scan(detector: Detector, picture: Picture, region: Region, zoom: float) -> list[Face]:
    """Likely faces in `region` seen at `zoom`, and further out for those too large to be seen there."""
    faces = _detect(detector, picture, region, zoom, close=False)
    while min(region[2:]) * zoom > detector.largest:
        zoom /= 4
        faces += _detect(detector, picture, region, zoom, close=False)
    return distinct(faces)


def examine(detector: Detector, picture: Picture, face: Face) -> Face | None:
    """The face at about that place with exact landmarks, or None if a close look finds none."""
    side = 2 * max(face.region[2:])
    region = (face.centre.real - side / 2, face.centre.imag - side / 2, side, side)

    def look(roll: float) -> Face | None:
        found = _detect(detector, picture, region, detector.close_up / side, True, roll)
        nearest = min(found, key=lambda other: abs(other.centre - face.centre), default=None)
        return nearest if nearest and overlap(nearest.region, face.region) > 0.4 else None

    # The detector sees only part of a tilt, which costs much of the likeness; each turn shows it more.
    # Covered eyes fake a tilt, so a turn counts only if the detector is surer for it.
    best, roll = look(0.0), 0.0
    rest = max(face.roll, best.roll if best else 0.0, key=abs)
    for _ in range(_TURNS):
        turned = look(roll := roll + _OVERSHOOT * rest) if abs(rest) > _UPRIGHT else None
        if not turned or (best and turned.confidence <= best.confidence):
            break
        best, rest = turned, turned.roll - roll
    return best if best and best.confidence >= detector.sure else None


def find_faces(detector: Detector, picture: Picture) -> list[Face]:
    """Every face in a photo, from a group shot to a crop that the face fills; largest first."""
    width, height = picture.width, picture.height
    longest = max(width, height)
    whole = ((0, 0, width, height), min(1.0, PHOTO_SCAN_SIDE / longest))
    framed = ((-width / 2, -height / 2, 2 * width, 2 * height), detector.close_up / 2 / longest)
    for region, zoom in (whole, framed):
        examined = [examine(detector, picture, face) for face in scan(detector, picture, region, zoom)]
        if faces := distinct([face for face in examined if face]):
            return faces
    return []
