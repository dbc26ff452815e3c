"""How much a crop's features can be trusted, judged from size, pose, sharpness and exposure."""

from typing import NamedTuple

import cv2
import numpy as np

from crcstream.vision.align import TEMPLATE, similarity
from crcstream.vision.detect import Face
from crcstream.vision.picture import Picture

USABLE = 0.1
"""Below this weight a face is neither named nor enrolled."""

_INNER = np.s_[32:104, 24:88]
_FAULTS = ("too small", "turned too far away", "too blurred", "too dark or washed out", "cut off by the edge")


class Quality(NamedTuple):
    """Each factor runs from 0 (hopeless) to 1 (no loss)."""

    size: float
    pose: float
    sharpness: float
    exposure: float
    whole: float

    @property
    def weight(self) -> float:
        """The worst factor decides; the others only temper it, so mild faults don't multiply to nothing."""
        worst, second = sorted(self)[:2]
        return worst * (0.5 + 0.5 * second)

    @property
    def usable(self) -> bool:
        return self.weight >= USABLE

    @property
    def fault(self) -> str:
        return _FAULTS[self.index(min(self))]


def _ramp(value: float, hopeless: float, good: float) -> float:
    return min(1.0, max(0.0, (value - hopeless) / (good - hopeless)))


def assess(picture: Picture, face: Face, crop: np.ndarray) -> Quality:
    a, b = similarity(face.landmarks)
    # As the head turns or nods, the nose leaves its place between the eyes and the mouth.
    nose = a * complex(*face.landmarks[2]) + b - complex(*TEMPLATE[2])
    grey = cv2.cvtColor(crop[_INNER], cv2.COLOR_BGR2GRAY)
    contrast = cv2.meanStdDev(grey)[1].item()
    # Detail at half size is what the features use, and is above most sensor noise.
    half = cv2.resize(grey, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    detail = cv2.meanStdDev(cv2.Laplacian(half, cv2.CV_16S))[1].item() / max(contrast, 1.0)
    margin = min(face.landmarks.min(), ((picture.width, picture.height) - face.landmarks).min())
    return Quality(
        size=_ramp(face.width, 14, 64),
        pose=_ramp(abs(complex(nose.real, 0.7 * nose.imag)), 24, 7),
        sharpness=_ramp(detail, 0.07, 0.35),
        exposure=_ramp(contrast, 2, 16),
        whole=_ramp(float(margin) / face.width, -0.04, 0.08),
    )
