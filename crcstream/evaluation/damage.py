"""The CRC paper's two ways of spoiling a probe."""

from dataclasses import dataclass, field
from typing import Literal

import cv2
import numpy as np

from crcstream.evaluation.faces import grey, resize


def sample_picture(name: str = "china.jpg") -> np.ndarray:
    """The middle square, in BGR, of one of the two photographs that scikit-learn installs."""
    from sklearn.datasets import load_sample_image

    picture = cv2.cvtColor(load_sample_image(name), cv2.COLOR_RGB2BGR)
    margin = (picture.shape[1] - len(picture)) // 2
    return picture[:, margin : margin + len(picture)]


@dataclass(frozen=True)
class Damage:
    """`share` of each crop's area is hidden by a square of `picture`, or replaced by noise pixel by pixel."""

    kind: Literal["none", "occlusion", "corruption"] = "none"
    share: float = 0.0
    picture: np.ndarray | None = field(default=None, compare=False, repr=False)

    def apply(self, crops: np.ndarray, seed: int) -> np.ndarray:
        """Crops (n, height, width[, 3]) -> spoilt copies, each in a different place."""
        if self.kind == "none" or not self.share:
            return crops
        spoilt, rng = crops.copy(), np.random.default_rng(seed)
        height, width = crops.shape[1:3]
        area = round(self.share * height * width)
        if self.kind == "corruption":
            for pixels in spoilt.reshape(len(crops), height * width, crops[0].size // (height * width)):
                pixels[rng.permutation(len(pixels))[:area]] = rng.integers(256, size=(area, pixels.shape[1]))
            return spoilt
        # Where a square of that area would not fit, the block is stretched along the crop's longer side.
        short = max(1, min(round(area**0.5), height, width))
        long = max(1, min(round(area / short), max(height, width)))
        rows, columns = (long, short) if height >= width else (short, long)
        picture = sample_picture() if self.picture is None else self.picture
        block = resize(grey(picture) if crops.ndim == 3 else picture, (columns, rows))
        for crop in spoilt:
            top, left = rng.integers(height - rows + 1), rng.integers(width - columns + 1)
            crop[top : top + rows, left : left + columns] = block
        return spoilt
