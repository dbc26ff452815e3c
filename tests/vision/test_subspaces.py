import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import subspace_angles
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from crcstream.vision.subspaces import fit_eigenfaces, fit_fisherfaces, project
from tests.reference.problems import problem


@pytest.mark.parametrize("pixels", [12, 200])
def test_eigenfaces_are_the_principal_axes(pixels):
    images = problem(9, pixels).samples
    subspace = fit_eigenfaces(images, 5)
    assert_allclose(
        np.abs(PCA(5, svd_solver="full").fit(images).components_ @ subspace.basis), np.eye(5), atol=1e-3
    )
    assert_allclose(project(subspace, 255 * images[0]), project(subspace, images)[0], atol=1e-6)
    assert_allclose(np.linalg.norm(project(subspace, images), axis=1), 1, rtol=1e-6)


def test_fisherfaces_span_the_linear_discriminants():
    images, _, labels, _, _ = problem(9, 12)
    expected = LinearDiscriminantAnalysis().fit(images.astype(float), labels).scalings_[:, :3]
    assert subspace_angles(fit_fisherfaces(images, labels, 3, shrinkage=0).basis, expected).max() < 1e-3


@pytest.mark.parametrize("one_each", [False, True])
def test_fisherfaces_separate_people_with_more_pixels_than_images(one_each):
    images, offsets, labels, queries, truth = problem(9, 200, queries=20)
    if one_each:
        images, labels = images[offsets[:-1]], labels[offsets[:-1]]
    subspace = fit_fisherfaces(images, labels)
    assert subspace.basis.shape == (200, 8)
    assert (labels[(project(subspace, queries) @ project(subspace, images).T).argmax(axis=1)] == truth).all()


def test_too_little_to_learn_from_is_refused():
    assert fit_eigenfaces(np.eye(3, 50), 300).basis.shape == (50, 2)
    with pytest.raises(ValueError, match="two different images"):
        fit_eigenfaces(np.ones((4, 9)), 2)
    with pytest.raises(ValueError, match="two people"):
        fit_fisherfaces(np.eye(4), [0] * 4)
