"""CRC-RLS: the spectrum, the dual vector and the per-class fit."""

import subprocess
import sys
from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from crcstream.classify import CRCRLS
from crcstream.classify.class_fit import concentration, fit_from_dual
from crcstream.classify.spectrum import Spectrum, ridge_dual
from tests.reference import papers
from tests.reference.problems import SHAPES, problem


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("alpha", [1e-3, 1.0])
def test_the_dual_gives_the_papers_code_from_either_spectrum(shape, alpha):
    samples, _, _, queries, _ = problem(*shape)
    wide = samples.astype(float)
    expected = papers.projector(wide, alpha) @ queries[0]
    whole = Spectrum.from_samples(samples)
    for spectrum in (whole, whole.aligned(), Spectrum.from_scatter(wide.T @ wide)):
        assert_allclose(samples @ ridge_dual(spectrum, queries[0], alpha), expected, atol=2e-5)


@pytest.mark.parametrize("shape", SHAPES)
def test_class_fit_matches_its_definition_for_any_subset(shape):
    samples, offsets, _, (target, dual, _), _ = problem(*shape)
    codes = [samples[start:stop] @ dual for start, stop in pairwise(offsets)]
    shares = np.array(
        [code @ samples[start : start + len(code)] for start, code in zip(offsets, codes, strict=False)]
    )
    fit = fit_from_dual(samples, offsets, target, dual)
    assert_allclose(
        fit, [shares @ target, (shares**2).sum(axis=1), [code @ code for code in codes]], rtol=1e-4
    )
    assert_array_equal(fit_from_dual(samples, offsets, target, dual, [3, 0]), np.array(fit)[:, [3, 0]])


def test_kernels_read_a_memory_map(tmp_path):
    samples, offsets, _, (target, dual, _), _ = problem(9, 32)
    np.save(tmp_path / "samples.npy", samples)
    mapped = np.load(tmp_path / "samples.npy", mmap_mode="r")
    assert_array_equal(
        fit_from_dual(mapped, offsets, target, dual), fit_from_dual(samples, offsets, target, dual)
    )


@pytest.mark.parametrize("offsets", [[0, 5, 99], [0, 5, 3], [-1, 5]])
def test_offsets_outside_the_samples_are_refused(offsets):
    with pytest.raises(ValueError, match="offsets"):
        fit_from_dual(np.ones((8, 4)), offsets, np.ones(4), np.ones(4))


def test_a_query_of_the_wrong_length_is_refused():
    with pytest.raises(ValueError, match=r"query has shape \(3,\); expected \(4,\)"):
        ridge_dual(Spectrum.from_samples(np.eye(4)), np.ones(3), 0.1)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("queries", [1, 150])
def test_the_estimator_follows_the_papers_table(shape, queries):
    samples, offsets, labels, probes, _ = problem(*shape, queries, noise=1.0)
    model = CRCRLS().fit(samples, labels)
    expected = papers.CrcRls(samples, offsets, 0.001 * len(samples) / 700).residuals(probes)
    assert_allclose(model.residuals(probes), expected, rtol=5e-3)
    # predict skips the classes that cannot win, which must never change the winner.
    assert_array_equal(model.predict(probes), model.residuals(probes).argmin(axis=1))


def test_sci_runs_from_an_even_spread_to_a_single_class():
    codes = np.float32([[1, -1, 2, -2], [0, 0, -3, 0], [0, 0, 0, 0], [1, 1, 1, 1]])
    assert_allclose(concentration(np.array([0, 2, 3, 4]), codes), [0, 1, 0, 0.25], atol=1e-6)
    assert not concentration(np.array([0, 4]), codes).any()


def test_the_solvers_do_not_load_scikit_learn():
    modules = "crcstream.classify.class_fit, crcstream.classify.group, crcstream.classify.robust"
    script = f"import sys, {modules}, crcstream.vision.subspaces; sys.exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
