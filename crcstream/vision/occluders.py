"""Paints on aligned crops what people wear, so that a gallery knows its faces in disguise."""

import cv2
import numpy as np

from crcstream.vision.align import TEMPLATE

_EYES = [(round(x), round(y)) for x, y in TEMPLATE[:2]]


def sunglasses(crop: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A copy of a BGR crop (112, 112, 3) with dark oval lenses."""
    painted = np.array(crop, order="C")
    colour = (int(rng.integers(5, 35)),) * 3
    axes = int(rng.integers(14, 18)), int(rng.integers(9, 14))
    for eye in _EYES:
        cv2.ellipse(painted, eye, axes, 0, 0, 360, colour, -1, cv2.LINE_AA)
    cv2.line(painted, (16, 49), (96, 49), colour, 2, cv2.LINE_AA)
    return painted


def mask(crop: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A copy with the nose, mouth and chin covered."""
    painted = np.array(crop, order="C")
    shade = int(rng.integers(40, 240))
    cv2.ellipse(painted, (56, 90), (39, 27), 0, 0, 360, (shade, shade * 0.92, shade * 0.85), -1, cv2.LINE_AA)
    return painted
