"""OpenCV's frontal-face cascade: no download, but no landmarks either, so the box alone aligns the face."""

import math
import threading
from pathlib import Path

import cv2
import numpy as np

from crcstream.errors import ModelError
from crcstream.vision.align import TEMPLATE

_BOX_IN_CROP = np.array([4.1, 11.6, 103.1])
"""x, y and side of the cascade's square in an aligned crop: the median over ORL faces aligned by YuNet."""


class Cascade:
    smallest = 24.0
    largest = math.inf
    close_up = 112
    sure = 0.7
    stride = 4

    def __init__(self) -> None:
        if not hasattr(cv2, "CascadeClassifier"):
            raise ModelError(
                "this OpenCV has no face cascade: uninstall every opencv-* package, "
                "then install opencv-contrib-python-headless"
            )
        self._local = threading.local()

    def __call__(self, pixels: np.ndarray, close: bool) -> np.ndarray:
        if not hasattr(self._local, "cascade"):  # a classifier keeps state while it runs
            file = Path(cv2.__file__).parent / "data" / "haarcascade_frontalface_alt2.xml"
            self._local.cascade = cv2.CascadeClassifier(str(file))
        grey = cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY)
        # Fine steps average many windows into one box, which is what keeps the crop steady.
        step, least = (1.05, len(grey) // 3) if close else (1.2, 0)
        boxes, votes = self._local.cascade.detectMultiScale2(grey, step, 2, minSize=(least, least))
        boxes = np.array(boxes, np.float32).reshape(-1, 4)
        unit = (TEMPLATE - _BOX_IN_CROP[:2]) / _BOX_IN_CROP[2]
        landmarks = boxes[:, None, :2] + unit * boxes[:, None, 2:]
        confidence = np.array(votes) / (np.array(votes) + 2)
        return np.column_stack([boxes, landmarks.reshape(-1, 10), confidence])
