"""From an aligned crop to the unit vector that the gallery compares."""

from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

from crcstream.classify.arrays import unit_rows
from crcstream.errors import ModelError
from crcstream.records import Recipe
from crcstream.vision.lbp import lbp
from crcstream.vision.recipes import Models, check_available

Describe = Callable[[np.ndarray], np.ndarray]
"""Aligned BGR crop -> float32 unit vector. Safe to call from several threads."""

GRID = (7, 6)
"""The classic features list this many rows and columns of patches, one whole patch after another."""

GAUGE = 0.1
"""Their last value is always this, so that a mean scaled to unit length still shows how much cancelled."""

_INNER_FACE = np.s_[24:108, 20:92]
"""Brows to chin: hair and background would tell the classic features more about the room than the person."""


def open_features(recipe: Recipe, models: Models) -> Describe:
    check_available(recipe, models)
    if recipe.features == "lbp":
        return _texture
    if recipe.features == "sface":
        from crcstream.vision.sface import SFace

        embed: Describe = SFace(models.folder)
    elif recipe.features == "onnx" and models.embedder:
        embed = _OnnxEmbedder(models.embedder, models)
    else:
        # Eigenfaces and Fisherfaces are pixels too; their basis belongs to the gallery and changes with it.
        return _pixels
    return lambda crop: unit_rows(embed(crop))


def _detail(crop: np.ndarray) -> np.ndarray:
    """The band of detail between sensor noise and lighting, so that cameras of any quality score alike."""
    grey = cv2.cvtColor(crop, cv2.COLOR_BGR2GRAY).astype(np.float32)
    return cv2.GaussianBlur(grey, (0, 0), 1) - cv2.GaussianBlur(grey, (0, 0), 3)


def _texture(crop: np.ndarray) -> np.ndarray:
    detail = _detail(crop)[_INNER_FACE]
    levels = 128 + detail * (19 / (np.abs(detail).mean() + 1e-3))
    return _gauged(lbp(np.clip(levels, 0, 255).astype(np.uint8), radius=3, grid=GRID))


def _pixels(crop: np.ndarray) -> np.ndarray:
    detail = _detail(crop)
    # Measured against the local contrast, a face's shadowed side counts as much as its lit one.
    even = np.tanh(detail / (cv2.GaussianBlur(np.abs(detail), (0, 0), 8) + 0.3))[_INNER_FACE][::2, ::2]
    rows, columns = GRID
    return _gauged(even.reshape(rows, len(even) // rows, columns, -1).swapaxes(1, 2).ravel())


def _gauged(values: np.ndarray) -> np.ndarray:
    return unit_rows(np.append(unit_rows(values) * (1 - GAUGE**2) ** 0.5, GAUGE))


class _OnnxEmbedder:
    """A user's own model: one float32 input (1, 3, height, width), and the embedding as its first output."""

    def __init__(self, path: Path, models: Models) -> None:
        from crcstream.vision.runtime import open_session

        self._models = models
        try:
            self._session = open_session(path)
            picture = self._session.get_inputs()[0]
            self._input = picture.name
            self._size = [side if isinstance(side, int) else 112 for side in picture.shape[:1:-1]]
            self(np.zeros((112, 112, 3), np.uint8))
        except Exception as error:  # noqa: BLE001 the runtime's errors share no base class
            cause = " ".join(str(error).split())
            raise ModelError(
                f"{path} is not an ONNX embedder for (1, 3, height, width) pictures: {cause}"
            ) from None

    def __call__(self, crop: np.ndarray) -> np.ndarray:
        models = self._models
        blob = cv2.dnn.blobFromImage(crop, 1 / models.std, self._size, (models.mean,) * 3, swapRB=models.rgb)
        return self._session.run(None, {self._input: blob})[0].ravel()
