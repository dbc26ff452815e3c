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


def _grey(crop: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(crop[_INNER_FACE], cv2.COLOR_BGR2GRAY)


def _texture(crop: np.ndarray) -> np.ndarray:
    return lbp(_grey(crop), grid=(7, 6))


def _pixels(crop: np.ndarray) -> np.ndarray:
    small = cv2.resize(_grey(crop), None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return unit_rows(cv2.equalizeHist(small).ravel())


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
