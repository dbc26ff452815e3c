"""The peer to beat: a hand-written OpenCV loop, on the same weights in float32, on one thread."""

import time
from pathlib import Path

import cv2
import numpy as np

from crcstream.vision.graphs import float_graph
from crcstream.vision.models import SFACE, YUNET
from crcstream.vision.yunet import HEADS
from tests.support.models import FOLDER


class Loop:
    def __init__(self, scratch: Path, known: int = 500) -> None:
        cv2.setNumThreads(1)
        for model, outputs in ((YUNET, HEADS), (SFACE, ["fc1"])):
            float_graph(FOLDER / model.file, outputs).tofile(scratch / model.file)
        self._detector = cv2.FaceDetectorYN.create(str(scratch / YUNET.file), "", (320, 320), 0.9)
        self._recogniser = cv2.FaceRecognizerSF.create(str(scratch / SFACE.file), "")
        self._known = np.random.default_rng(0).normal(size=(known, 128)).astype(np.float32)

    def look(self, picture: np.ndarray) -> list[np.ndarray]:
        """Detect, describe and match every face; returns their boxes."""
        self._detector.setInputSize(picture.shape[1::-1])
        faces = self._detector.detect(picture)[1]
        for face in [] if faces is None else faces:
            features = self._recogniser.feature(self._recogniser.alignCrop(picture, face)).ravel()
            np.argmax(self._known @ (features / np.linalg.norm(features)))
        return [] if faces is None else list(faces[:, :4])

    def play(self, video: Path) -> tuple[float, list[list[np.ndarray]]]:
        """CPU seconds, and the boxes of every frame."""
        capture = cv2.VideoCapture(str(video), cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
        boxes, start = [], time.process_time()
        while (frame := capture.read()[1]) is not None:
            boxes.append(self.look(frame))
        return time.process_time() - start, boxes
