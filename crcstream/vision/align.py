"""Cuts a face out of a picture so that its eyes, nose and mouth fall on fixed places."""

import cv2
import numpy as np

from crcstream.vision.picture import Picture

CROP_SIZE = 112
CROP_SHAPE = (CROP_SIZE, CROP_SIZE, 3)

TEMPLATE = np.array(
    [[38.2946, 51.6963], [73.5318, 51.5014], [56.0252, 71.7366], [41.5493, 92.3655], [70.7299, 92.2041]]
)
"""Eyes, nose tip and mouth corners, left to right in the picture: the layout SFace was trained on."""

_TEMPLATE = TEMPLATE @ (1, 1j)
_CENTRE = complex(_TEMPLATE.mean())
_CORNERS = np.array([0, 1, 1j, 1 + 1j]) * CROP_SIZE


def similarity(landmarks: np.ndarray) -> tuple[complex, complex]:
    """Least-squares (a, b) with crop point = a * picture point + b, points being complex numbers."""
    points = landmarks @ (1, 1j)
    centre = points.mean()
    points -= centre
    a = complex(np.vdot(points, _TEMPLATE - _CENTRE) / max(np.vdot(points, points).real, 1e-6))
    return a, _CENTRE - a * centre


def align(picture: Picture, landmarks: np.ndarray) -> np.ndarray:
    """Landmarks (5, 2) -> BGR uint8 crop (112, 112, 3)."""
    a, b = similarity(landmarks)
    corners = (_CORNERS - b) / a
    left, top = int(corners.real.min()) - 2, int(corners.imag.min()) - 2
    # A small face is taken pixel for pixel, so that it is interpolated only once.
    zoom = min(1.0, 1.3 * abs(a))
    side = int((np.ptp(corners.real) + 5) * zoom) + 1
    patch = picture.view((left, top, side / zoom, side / zoom), side, side)
    origin = complex(left, top) + (1 + 1j) * (1 / zoom - 1) / 2
    a, b = a / zoom, a * origin + b
    matrix = np.array([[a.real, -a.imag, b.real], [a.imag, a.real, b.imag]])
    return cv2.warpAffine(patch, matrix, (CROP_SIZE, CROP_SIZE))
