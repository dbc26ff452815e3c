"""The YuNet face detector."""

from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np

from crcstream.vision.models import YUNET
from crcstream.vision.runtime import Arrays, open_session, prepared

_STRIDES = (8, 16, 32)
HEADS = [f"{head}_{stride}" for head in ("cls", "obj", "bbox", "kps") for stride in _STRIDES]
_LIKELY = 0.5


def _prepare(path: Path) -> Arrays:
    from crcstream.vision.graphs import float_graph

    return {"graph": float_graph(path, HEADS)}


@lru_cache(maxsize=16)
def _anchors(width: int, height: int) -> np.ndarray:
    """x, y and stride of the cell behind each row of the network's outputs."""
    levels = [np.mgrid[0:height:step, 0:width:step, step : step + 1] for step in _STRIDES]
    return np.concatenate([level.reshape(3, -1).T[:, (1, 0, 2)] for level in levels]).astype(np.float32)


class YuNet:
    smallest = 12.8
    largest = 320.0
    close_up = 160
    sure = 0.7
    stride = 32

    def __init__(self, models: Path) -> None:
        self._session = open_session(prepared(YUNET, models, _prepare)["graph"])

    def __call__(self, pixels: np.ndarray, close: bool) -> np.ndarray:
        blob = pixels.transpose(2, 0, 1).astype(np.float32, order="C")[None]
        outputs = self._session.run(None, {"input": blob})
        kind, presence, boxes, points = (np.concatenate(outputs[i : i + 3], axis=1)[0] for i in (0, 3, 6, 9))
        squared = (kind * presence)[:, 0]
        cells = np.flatnonzero(squared > _LIKELY**2)
        rows = np.empty((len(cells), 15), np.float32)
        if not len(cells):
            return rows
        anchors = _anchors(pixels.shape[1], pixels.shape[0])[cells]
        origin, step, boxes = anchors[:, :2], anchors[:, 2:], boxes[cells]
        rows[:, 2:4] = np.exp(boxes[:, 2:]) * step
        rows[:, :2] = origin + boxes[:, :2] * step - rows[:, 2:4] / 2
        rows[:, 4:14] = np.tile(origin, 5) + points[cells] * step
        rows[:, 14] = np.sqrt(squared[cells])
        return rows[cv2.dnn.NMSBoxes(rows[:, :4].tolist(), rows[:, 14].tolist(), 0, 0.3)]
