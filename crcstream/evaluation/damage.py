"""The CRC paper's two ways of spoiling a probe."""

from dataclasses import dataclass, field
from typing import Literal

import cv2
import numpy as np

from crcstream.evaluation.faces import grey, resize


def texture() -> np.ndarray:
    """The default occluder, in BGR: grey noise whose amplitude falls with frequency, like a photo's."""
    side, mean, deviation = 128, 128, 42
    frequency = np.hypot(*np.meshgrid(np.fft.fftfreq(side), np.fft.fftfreq(side)))
    frequency[0, 0] = np.inf
    noise = np.fft.ifft2(np.fft.fft2(np.random.default_rng(0).normal(size=(side, side))) / frequency).real
    return cv2.cvtColor(
        np.clip(mean + deviation * noise / noise.std(), 0, 255).astype(np.uint8), cv2.COLOR_GRAY2BGR
    )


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
        picture = texture() if self.picture is None else self.picture
        block = resize(grey(picture) if crops.ndim == 3 else picture, (columns, rows))
        for crop in spoilt:
            top, left = rng.integers(height - rows + 1), rng.integers(width - columns + 1)
            crop[top : top + rows, left : left + columns] = block
        return spoilt
