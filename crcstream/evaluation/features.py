"""The papers' features, and the daemon's embeddings, behind one interface."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np

from crcstream.classify.arrays import Floats
from crcstream.errors import InputError
from crcstream.evaluation.faces import Size, grey, resize
from crcstream.vision.lbp import lbp
from crcstream.vision.subspaces import fit_eigenfaces, fit_fisherfaces, project

CLASSIC = ("pixels", "eigenfaces", "fisherfaces", "lbp")
EMBEDDINGS = ("sface", "onnx")


@dataclass(frozen=True)
class Features:
    """A kind from CLASSIC, on grey crops resized to `size` and equalised if asked, or one from EMBEDDINGS.

    Eigenfaces and Fisherfaces are tried at each of `dimensions`. `embed`, which an embedding needs,
    is the daemon's way from an aligned crop to that kind of features, and replaces all of the above.
    """

    kind: str
    dimensions: tuple[int, ...] = (300,)
    size: Size | None = None
    equalise: bool = False
    embed: Callable[[np.ndarray], np.ndarray] | None = None

    def describe(self, crops: np.ndarray) -> Floats:
        """Crops (n, height, width[, 3]) -> (n, d), before any projection."""
        try:
            return np.array([self._describe(crop) for crop in crops], np.float32)
        except ValueError as error:
            raise InputError(str(error)) from None

    def _describe(self, crop: np.ndarray) -> np.ndarray:
        if self.embed:
            return self.embed(crop)
        image: np.ndarray = grey(crop) if self.size is None else resize(grey(crop), self.size)
        if self.equalise:
            image = np.asarray(cv2.equalizeHist(image), np.uint8)
        return lbp(image) if self.kind == "lbp" else image.ravel()

    def projections(self, enrolled: Floats, labels: np.ndarray) -> list[Callable[[Floats], Floats]]:
        """A function for each number of dimensions, learnt from the enrolled samples alone."""
        if self.embed or self.kind not in ("eigenfaces", "fisherfaces"):
            return [np.asarray]
        try:
            if self.kind == "eigenfaces":
                subspace = fit_eigenfaces(enrolled, max(self.dimensions))
            else:
                subspace = fit_fisherfaces(enrolled, labels, max(self.dimensions))
        except ValueError as error:
            raise InputError(str(error)) from None
        counts = sorted({min(count, subspace.basis.shape[1]) for count in self.dimensions})
        return [partial(project, subspace._replace(basis=subspace.basis[:, :count])) for count in counts]
