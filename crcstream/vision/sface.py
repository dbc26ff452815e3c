"""The SFace embedder in 8-bit arithmetic: matrix products in onnxruntime, everything between them in numba.

onnxruntime spends two thirds of this network's time in PReLU and has no quantised form of it. Here each
position's activations get their own scale, so no calibration data is needed and nothing is clipped.
"""

from pathlib import Path

import numpy as np
from numba import njit

from crcstream.vision.align import CROP_SIZE
from crcstream.vision.models import SFACE
from crcstream.vision.runtime import Arrays, open_session, prepared

_kernel = njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
f32, u64 = np.float32, np.uint64  # unsigned indices spare the wrap-around test that stops vectorisation


@_kernel
def _patches(crop: np.ndarray) -> np.ndarray:
    """BGR crop (n, n, 3) -> each position's 3x3 RGB neighbourhood (n * n, 27), padded with mid grey."""
    n = crop.shape[0]
    padded = np.full((n + 2, (n + 2) * 3), 128, np.uint8)
    for y in range(n):
        for x in range(n):
            for c in range(3):
                padded[y + 1, u64(3 * x + 3 + c)] = crop[y, x, 2 - c]
    out = np.empty((n * n, 27), np.uint8)
    for y in range(n):
        for x in range(n):
            for i in range(3):
                for j in range(9):
                    out[u64(y * n + x), u64(9 * i + j)] = padded[u64(y + i), u64(3 * x + j)]
    return out


@njit(inline="always")
def _activate(sums: np.ndarray, p: int, scale: float, terms: np.ndarray, out: np.ndarray, q: int) -> None:
    for c in range(sums.shape[1]):
        v = f32(sums[u64(p), c]) * scale * terms[0, c] + terms[1, c]
        out[u64(q), c] = v if v > 0 else v * terms[2, c]


@njit(inline="always")
def _quantise(values: np.ndarray, bits: np.ndarray, out: np.ndarray, p: int) -> np.float32:
    """Write `values` to out[p] as 128 + value / scale, and return the scale. `bits` views them as int32."""
    peak = np.int32(0)
    for c in range(len(values)):
        # Magnitudes of floats order as their bit patterns do, and an integer maximum vectorises.
        peak = max(peak, np.int32(bits[c] & 0x7FFFFFFF))
    scale = max(np.int32(peak).view(f32), f32(1e-6)) / f32(127)
    inverse = f32(1) / scale
    for c in range(len(values)):
        out[u64(p), c] = np.int32(values[c] * inverse + f32(128.5))
    return scale


@_kernel
def _filter(sums: np.ndarray, scales: np.ndarray, t: np.ndarray, n: int, stride: int) -> tuple:
    """Activate a product's sums (n * n, channels), filter them depthwise, activate and quantise."""
    channels, m = sums.shape[1], n // stride
    rows = np.zeros((3, n + 2, channels), f32)
    out, out_scales = np.empty((m * m, channels), np.uint8), np.empty(m * m, f32)
    values = np.empty(channels, f32)
    bits = values.view(np.int32)
    for y in range(n + 1):
        a, b, d = rows[(y + 1) % 3], rows[(y + 2) % 3], rows[y % 3]
        if y < n:
            for x in range(n):
                _activate(sums, y * n + x, scales[y * n + x], t, d, x + 1)
        else:
            d[:] = 0
        if y == 0 or (y - 1) % stride:
            continue
        for x in range(m):
            i, j, k = u64(x * stride), u64(x * stride + 1), u64(x * stride + 2)
            for c in range(channels):
                v = t[3, c] + a[i, c] * t[5, c] + a[j, c] * t[6, c] + a[k, c] * t[7, c]
                v += b[i, c] * t[8, c] + b[j, c] * t[9, c] + b[k, c] * t[10, c]
                v += d[i, c] * t[11, c] + d[j, c] * t[12, c] + d[k, c] * t[13, c]
                values[c] = v if v > 0 else v * t[4, c]
            p = (y - 1) // stride * m + x
            out_scales[p] = _quantise(values, bits, out, p)
    return out, out_scales


@_kernel
def _flatten(sums: np.ndarray, scales: np.ndarray, terms: np.ndarray) -> tuple:
    """Activate the last map and quantise it as one row."""
    active = np.empty(sums.shape, f32)
    for p in range(len(sums)):
        _activate(sums, p, scales[p], terms, active, p)
    values, out = active.reshape(active.size), np.empty((1, active.size), np.uint8)
    return out, _quantise(values, values.view(np.int32), out, 0)


def _prepare(path: Path) -> Arrays:
    from crcstream.vision.graphs import integer_product, sface_stages

    arrays = {"probe": integer_product(np.full((64, 64), 127, np.int8), signed=True)}
    signed = _signed_is_exact(arrays)
    return arrays | {"signed": np.array(signed)} | sface_stages(path, signed)


def _signed_is_exact(arrays: Arrays) -> bool:
    """Without VNNI, x86 saturates the faster unsigned-by-signed product. Otherwise both forms agree."""
    sums = open_session(arrays["probe"]).run(None, {"x": np.full((8, 64), 255, np.uint8)})[0]
    return bool((sums == 64 * 127 * 127).all())


class SFace:
    def __init__(self, models: Path) -> None:
        arrays = prepared(SFACE, models, _prepare)
        if arrays["signed"] != _signed_is_exact(arrays):  # the cache came from another processor
            arrays = _prepare(models / SFACE.file)
        self._strides = arrays["strides"].tolist()
        stages = range(len(self._strides) + 2)
        self._products = [open_session(arrays[f"graph{stage}"]) for stage in stages]
        self._terms = [arrays[f"terms{stage}"] for stage in stages]

    def __call__(self, crop: np.ndarray) -> np.ndarray:
        """Aligned BGR crop -> embedding (128,), not yet of unit length."""
        # A fresh copy has the one layout the kernel is compiled for, also when the crop is mapped read-only.
        x, scales, side = _patches(np.array(crop, order="C")), np.ones(CROP_SIZE**2, f32), CROP_SIZE
        for stage, stride in enumerate(self._strides):
            x, scales = _filter(self._multiply(stage, x), scales, self._terms[stage], side, stride)
            side //= stride
        x, scale = _flatten(self._multiply(-2, x), scales, self._terms[-2])
        gain, bias = self._terms[-1]
        return self._multiply(-1, x)[0] * (gain * scale) + bias

    def _multiply(self, stage: int, x: np.ndarray) -> np.ndarray:
        return self._products[stage].run(["y"], {"x": x})[0]
