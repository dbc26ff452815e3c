"""Spoils photos before the detector sees them, in two unrelated styles: one to tune on, one to report on.

Neither shares a shape or a colour with the copies that enrolment paints.
"""

import cv2
import numpy as np

from crcstream.vision.align import similarity
from crcstream.vision.detect import Face

CONDITIONS = ("clean", "sunglasses", "mask", "block", "32px", "night")
_ZOOM = 2  # overlays are drawn in the aligned crop's coordinates, at this scale


def spoil(pixels: np.ndarray, face: Face, condition: str, part: str, rng: np.random.Generator) -> np.ndarray:
    """A BGR photo under `condition`, in the style of `part` ("fit" or "report")."""
    if condition == "clean":
        return pixels
    if condition == "32px":
        return _shrink(pixels, 32 / face.width, part)
    if condition == "night":
        return _night(pixels, part, rng)
    overlay = np.zeros((112 * _ZOOM, 112 * _ZOOM, 4), np.uint8)
    {"sunglasses": _sunglasses, "mask": _mask, "block": _block}[condition](overlay, part, rng)
    a, b = similarity(face.landmarks)
    a, b = a * _ZOOM, b * _ZOOM
    matrix = np.array([[a.real, -a.imag, b.real], [a.imag, a.real, b.imag]])
    laid = cv2.warpAffine(overlay, matrix, pixels.shape[1::-1], flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
    opacity = laid[..., 3:] / 255
    return (pixels * (1 - opacity) + laid[..., :3] * opacity).astype(np.uint8)


def _polygon(overlay: np.ndarray, points: np.ndarray | list, colour: tuple) -> None:
    cv2.fillPoly(overlay, [np.round(np.array(points) * _ZOOM).astype(np.int32)], [int(c) for c in colour])


def _sunglasses(overlay: np.ndarray, part: str, rng: np.random.Generator) -> None:
    width, height, y = rng.uniform(13, 17), rng.uniform(8, 13), 52 + rng.uniform(-1, 2)
    colour = (*rng.integers(0, 45, 3), rng.integers(235, 256))
    _polygon(overlay, [(12, y - 5), (100, y - 5), (100, y - 3), (12, y - 3)], (*colour[:3], 255))
    for x, outward in ((37.5, -1), (74.5, 1)):
        if part == "fit":  # square frames
            shape = np.array([(-1, -1), (1, -1), (1, 0.6), (0.7, 1), (-0.7, 1), (-1, 0.6)])
        else:  # drop-shaped lenses
            turn = np.linspace(0, 2 * np.pi, 24)
            shape = np.column_stack([np.cos(turn), np.sin(turn) * (1 + 0.2 * np.sin(turn))])
            shape[:, 0] += 0.2 * outward * np.maximum(shape[:, 1], 0)
        _polygon(overlay, shape * (width, height) + (x, y), colour)
        if part == "report" and rng.random() < 0.5:
            glint = np.array([(-7, -5), (-3, -6), (-6, 1), (-9, 1)]) + np.array([x, y])
            _polygon(overlay, glint, (120, 120, 120, 255))


def _mask(overlay: np.ndarray, part: str, rng: np.random.Generator) -> None:
    top = rng.uniform(62, 69)
    if part == "fit":
        colour = rng.integers(20, 240, 3)
        _polygon(
            overlay,
            [(18, top + 2), (94, top + 2), (88, 104), (70, 112), (42, 112), (24, 104)],
            (*colour, 255),
        )
        return
    colour = np.array([(225, 195, 140), (235, 235, 235), (30, 30, 30)][rng.integers(3)])
    outline = [(16, top + 5), (44, top + 1), (56, top - 3), (68, top + 1), (96, top + 5), (90, 98), (72, 112)]
    _polygon(overlay, [*outline, (40, 112), (22, 98)], (*colour, 255))
    for y in (80, 89, 98):
        _polygon(overlay, [(28, y), (84, y), (84, y + 1), (28, y + 1)], (*colour * 0.8, 255))


def _block(overlay: np.ndarray, part: str, rng: np.random.Generator) -> None:
    side = round(len(overlay) * 0.3**0.5)
    x, y = rng.integers(0, len(overlay) - side, 2)
    grain = 3 if part == "fit" else 12
    picture = cv2.resize(rng.integers(0, 256, (grain, grain, 3), np.uint8), (side, side))
    overlay[y : y + side, x : x + side] = np.dstack([picture, np.full((side, side), 255)])


def _shrink(pixels: np.ndarray, scale: float, part: str) -> np.ndarray:
    small = cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    if part == "fit":
        return small
    return cv2.imdecode(cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, 75])[1], cv2.IMREAD_COLOR)


def _night(pixels: np.ndarray, part: str, rng: np.random.Generator) -> np.ndarray:
    if part == "fit":
        grey = cv2.GaussianBlur(cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY), (0, 0), 0.8) * 0.5
    else:  # an infrared camera sees mostly the red end, with flat contrast
        grey = 15 + 150 * cv2.GaussianBlur(pixels @ (0.1, 0.2, 0.7) / 255, (0, 0), 1.0) ** 1.2
    noisy = np.clip(grey + rng.normal(0, 5, grey.shape), 0, 255).astype(np.uint8)
    return cv2.cvtColor(noisy, cv2.COLOR_GRAY2BGR)
