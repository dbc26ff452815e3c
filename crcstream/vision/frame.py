"""A decoded video frame. Only the regions that someone looks at are converted to colour."""

import time
from functools import cache, cached_property

import av
import cv2
import numpy as np

from crcstream.vision.picture import Region, resample

_PLANAR = {f"yuv{full}{sampling}p" for full in ("", "j") for sampling in (420, 422, 444)}
_BT709, _FULL_RANGE = 1, 2


@cache
def _to_bgr(bt709: bool, full_range: bool) -> np.ndarray:
    """The affine map (3, 4) from Y, Cb, Cr to B, G, R."""
    kr, kb = (0.2126, 0.0722) if bt709 else (0.299, 0.114)
    blue, red, kg = 2 * (1 - kb), 2 * (1 - kr), 1 - kr - kb
    matrix = np.array([[1, blue, 0], [1, -blue * kb / kg, -red * kr / kg], [1, 0, red]])
    if not full_range:
        matrix *= (255 / 219, 255 / 224, 255 / 224)
    return np.column_stack([matrix, -matrix @ (0 if full_range else 16, 128, 128)])


class Frame:
    """`index` counts from 0 in its source. `time` is in seconds: media time for a file, arrival when live."""

    def __init__(self, decoded: av.VideoFrame, index: int, time_s: float) -> None:
        self._decoded = decoded
        self.index, self.time = index, time_s
        self.decoded_at = time.monotonic()

    @cached_property
    def _planes(self) -> list[np.ndarray]:
        """Y, Cb and Cr, upright."""
        turns = round(self._decoded.rotation / 90) % 4
        if self._decoded.format.name not in _PLANAR:
            self._decoded = self._decoded.reformat(format="yuvj420p", dst_color_range=_FULL_RANGE)
        planes = [
            np.ndarray((plane.height, plane.width), np.uint8, plane, strides=(plane.line_size, 1))  # type: ignore[arg-type]
            for plane in self._decoded.planes
        ]
        return [np.ascontiguousarray(np.rot90(plane, turns)) for plane in planes] if turns else planes

    @property
    def luma(self) -> np.ndarray:
        return self._planes[0]

    @property
    def width(self) -> int:
        return self.luma.shape[1]

    @property
    def height(self) -> int:
        return self.luma.shape[0]

    def view(self, region: Region, width: int, height: int) -> np.ndarray:
        luma, *chroma = self._planes
        across, down = (
            round(full / part) for full, part in zip(luma.shape[::-1], chroma[0].shape[::-1], strict=True)
        )
        coarse = (region[0] / across, region[1] / down, region[2] / across, region[3] / down)
        planes = [resample(luma, region, width, height)]
        planes += [resample(plane, coarse, width, height, fill=128) for plane in chroma]
        full_range = self._decoded.color_range == _FULL_RANGE or self._decoded.format.name.startswith("yuvj")
        matrix = _to_bgr(self._decoded.colorspace == _BT709, full_range)
        return cv2.transform(cv2.merge(planes), matrix)
