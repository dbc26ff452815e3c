"""A picture of how R-CRC rebuilds a face from the enrolled ones, and of what it could not rebuild.

It works on the crops' pixels whatever features the gallery compares, because an embedding has no pixels to
show. So it illustrates a match; it is not the evidence on which the match was made.
"""

import io
import warnings
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from crcstream.classify.arrays import unit_rows
from crcstream.classify.robust import robust_dual
from crcstream.classify.spectrum import Spectrum
from crcstream.errors import InputError
from crcstream.vision.align import CROP_SIZE

HEAVIEST = 5
"""Gallery samples shown."""
MOST_FACES = 24

# Hair and background change from photo to photo, and would be most of what is set aside.
_FACE = np.s_[20:110, 18:94]
# A pixel counts as set aside when its error is this share of the reconstruction's mean brightness.
_OUTLIER = 0.25
_GREEN, _GREY, _RED = "#1a7f37", "#555555", (230, 40, 40)


class Case(NamedTuple):
    """A face and the gallery samples to rebuild it from. Crops are aligned, uint8, and BGR or grey."""

    probe: np.ndarray
    crops: Sequence[np.ndarray]
    names: Sequence[str]  # one per crop
    matched: str | None  # None if the face was given no name


class Analysis(NamedTuple):
    """Grey images of the inner face, in grey levels."""

    probe: np.ndarray
    reconstruction: np.ndarray  # Xα
    set_aside: np.ndarray  # bool
    samples: np.ndarray  # (n, height, width)
    code: np.ndarray  # α, (n,)


def explain(
    probe: np.ndarray, crops: Sequence[np.ndarray], names: Sequence[str], matched: str | None
) -> bytes:
    """A PNG of the probe, its reconstruction, the pixels set aside and the heaviest samples; see `Case`."""
    return explain_all([Case(probe, crops, names, matched)])


def explain_all(cases: Sequence[Case]) -> bytes:
    """The same with a row for each face, up to MOST_FACES."""
    if not cases:
        raise InputError("there is no face to explain")
    cases, columns = cases[:MOST_FACES], 3 + HEAVIEST
    figure = Figure(figsize=(1.6 * columns, 2.3 * len(cases)))
    grid = figure.subplots(len(cases), columns, squeeze=False)
    figure.subplots_adjust(0.01, 0.02 / len(cases), 0.99, 1 - 0.2 / len(cases), wspace=0.08, hspace=0.28)
    for case, row in zip(cases, grid, strict=True):
        _draw(case, row)
    png = io.BytesIO()
    with warnings.catch_warnings():
        # A name in a script that the font lacks is drawn as boxes, which says as much.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure.savefig(png, format="png", dpi=100)
    return png.getvalue()


def analyse(probe: np.ndarray, crops: Sequence[np.ndarray]) -> Analysis:
    if not len(crops):
        raise InputError("there are no enrolled samples to explain the face with")
    face, samples = _inner_face(probe), np.stack([_inner_face(crop) for crop in crops])
    atoms, length = unit_rows(samples.reshape(len(samples), -1)), np.linalg.norm(face)
    dual, outliers = robust_dual(Spectrum.from_samples(atoms), unit_rows(face.ravel()))
    code = atoms @ dual
    reconstruction = (length * code @ atoms).reshape(face.shape)
    set_aside = np.abs(length * outliers).reshape(face.shape) > _OUTLIER * abs(reconstruction.mean())
    return Analysis(face, reconstruction, set_aside, samples, code)


def _inner_face(crop: np.ndarray) -> np.ndarray:
    if crop.dtype != np.uint8 or crop.shape not in ((CROP_SIZE, CROP_SIZE), (CROP_SIZE, CROP_SIZE, 3)):
        raise InputError(f"a crop must be uint8, {CROP_SIZE} pixels square, not {crop.dtype} {crop.shape}")
    return (crop if crop.ndim == 2 else cv2.cvtColor(crop, cv2.COLOR_BGR2GRAY))[_FACE].astype(np.float32)


def _draw(case: Case, row: Sequence[Axes]) -> None:
    if len(case.names) != len(case.crops):
        raise InputError(f"{len(case.crops)} crops came with {len(case.names)} names")
    analysis = analyse(case.probe, case.crops)
    marked = np.repeat(analysis.probe[..., None], 3, axis=2)
    marked[analysis.set_aside] = 0.3 * marked[analysis.set_aside] + 0.7 * np.array(_RED)
    panels = [
        (analysis.probe, f"Probe\n{_short(case.matched) if case.matched else 'not named'}", "black"),
        (analysis.reconstruction, "Reconstruction\nfrom pixels", "black"),
        (marked.astype(np.uint8), f"Set aside\n{analysis.set_aside.mean():.0%} of pixels", "black"),
    ]
    for i in np.argsort(-analysis.code, kind="stable")[:HEAVIEST]:
        colour = _GREEN if case.names[i] == case.matched else _GREY
        panels.append(
            (analysis.samples[i], f"{_short(case.names[i])}\nweight {analysis.code[i]:.2f}", colour)
        )
    for axes in row:
        axes.set_axis_off()
    for axes, (image, title, colour) in zip(row, panels, strict=False):
        axes.imshow(image, cmap="gray", vmin=0, vmax=255)
        axes.set_title(title, color=colour, fontsize=9, parse_math=False)


def _short(name: str) -> str:
    return name if len(name) <= 20 else name[:19] + "…"
