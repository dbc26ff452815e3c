"""Eigenfaces and Fisherfaces, as plain arrays that `np.save` can store."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from crcstream.classify.arrays import Floats, frozen, unit_rows
from crcstream.classify.spectrum import Spectrum


class Subspace(NamedTuple):
    """Pixels are scaled to unit length, moved by `centre` and projected on `basis`."""

    basis: Floats  # (pixels, dimensions), the most telling direction first
    centre: Floats  # (pixels,)


def project(subspace: Subspace, pixels: ArrayLike) -> Floats:
    """Flattened images, (pixels,) or (n, pixels) on any scale -> unit feature vectors."""
    return unit_rows((unit_rows(pixels) - subspace.centre) @ subspace.basis)


def fit_eigenfaces(pixels: ArrayLike, dimensions: int) -> Subspace:
    """The leading principal axes of flattened images (n, pixels); fewer if the images span fewer.

    The centre is zero: lighting acts linearly on pixels, and subtracting a mean face would break that.
    """
    if dimensions < 1:
        raise ValueError(f"Eigenfaces need at least one dimension, not {dimensions}")
    rows = np.asarray(pixels, np.float64)
    axes = _principal_axes(rows - rows.mean(axis=0), "Eigenfaces").basis
    return Subspace(frozen(axes[:, :dimensions]), np.zeros(rows.shape[1], np.float32))


def fit_fisherfaces(
    pixels: ArrayLike, labels: ArrayLike, dimensions: int | None = None, *, shrinkage: float = 0.01
) -> Subspace:
    """Linear discriminants of flattened images (n, pixels): at most one fewer than there are people.

    The within-class scatter is singular when pixels outnumber images, so `shrinkage` times its mean
    eigenvalue is added to its diagonal.
    """
    rows = unit_rows(pixels).astype(np.float64)
    _, person, counts = np.unique(np.asarray(labels), return_inverse=True, return_counts=True)
    if len(counts) < 2:
        raise ValueError("Fisherfaces need at least two people")
    centre = rows.mean(axis=0)
    axes, energies = _principal_axes(rows - centre, "Fisherfaces")
    scores = (rows - centre) @ axes
    means = np.zeros((len(counts), scores.shape[1]))
    np.add.at(means, person, scores / counts[person, None])
    deviations = scores - means[person]
    within = deviations.T @ deviations
    # With one image per person there is no within-class scatter, and the floor turns this into PCA.
    within[np.diag_indices_from(within)] += max(
        shrinkage * np.trace(within) / len(within), 1e-9 * energies[0]
    )
    lower = np.linalg.cholesky(within)
    between = np.linalg.solve(lower, (means * np.sqrt(counts)[:, None]).T)
    directions = np.linalg.svd(between, full_matrices=False)[0][:, : len(counts) - 1][:, :dimensions]
    return Subspace(frozen(axes @ np.linalg.solve(lower.T, directions)), frozen(centre))


def _principal_axes(centred: np.ndarray, name: str) -> Spectrum:
    spectrum = Spectrum.from_samples(centred)
    if not len(spectrum.energies):
        raise ValueError(f"{name} need at least two different images")
    return spectrum
