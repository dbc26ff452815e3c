import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.exceptions import ConvergenceWarning

from crcstream.classify import LGSR, LLC, GroupSRC
from crcstream.classify.group import lgsr_code
from tests.reference import papers
from tests.reference.problems import SHAPES, problem

PENALTIES = [(0.1, 0.1), (0.02, 0.0), (0.0, 0.02), (0.3, 0.001)]


def assert_optimal(samples, offsets, query, code, group, weights):
    """Zero lies in the subdifferential."""
    slopes = 2 * samples @ (query - code.astype(float) @ samples) - 2 * weights * code
    for slope, part in zip(np.split(slopes, offsets[1:-1]), np.split(code, offsets[1:-1]), strict=True):
        if part.any():
            assert_allclose(slope, group * part / np.linalg.norm(part), atol=3e-4)
        else:
            assert np.linalg.norm(slope) <= group + 3e-4


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("group", "locality"), PENALTIES)
def test_both_solvers_meet_the_optimality_conditions(shape, group, locality):
    samples, offsets, labels, (query, *_), _ = problem(*shape)
    weights = locality * np.exp(np.linalg.norm(samples - query, axis=1) / 0.5) ** 2
    shortlisted = lgsr_code(samples, offsets, query, group, locality, 0.5, tolerance=1e-6, iterations=20_000)
    fitted = LGSR(group, locality, 0.5, tol=2e-6).fit(samples, labels).encode(query[None])[0]
    for code in (shortlisted, fitted):
        assert_optimal(samples, offsets, query, code, group, weights)


@pytest.mark.parametrize(("group", "locality"), PENALTIES)
def test_a_batch_reaches_the_reference_objective_at_the_default_tolerance(group, locality):
    samples, offsets, labels, queries, _ = problem(14, 45, queries=40)
    reference, wide = papers.Lgsr(samples, offsets, group, locality, 0.5, rho=1.0), queries.astype(float)
    codes = LGSR(group, locality, 0.5).fit(samples, labels).encode(queries)
    assert_allclose(
        reference.objective(wide, codes), reference.objective(wide, reference.encode(wide, 1e-8)), 1e-4
    )


def test_llc_has_its_closed_form_and_the_papers_sigma():
    samples, _, labels, (query, *_), _ = problem(9, 32)
    model = LLC(0.1).fit(samples, labels)
    assert model.sigma_ == pytest.approx(
        np.linalg.eigvalsh(np.cov(samples.T, bias=True))[-1] ** 0.5, rel=1e-4
    )
    weights = 0.1 * np.exp(np.linalg.norm(samples - query, axis=1) / model.sigma_) ** 2
    expected = np.linalg.solve(samples @ samples.T + np.diag(weights), samples @ query)
    assert_allclose(model.encode(query[None])[0], expected, atol=1e-4)


def test_group_src_drops_whole_classes():
    samples, offsets, labels, queries, _ = problem(14, 45)
    used = [
        part != 0 for part in np.split(GroupSRC(0.3).fit(samples, labels).encode(queries)[0], offsets[1:-1])
    ]
    assert all(part.all() or not part.any() for part in used)
    assert 0 < sum(part.any() for part in used) < 7


def test_a_tiny_sigma_does_not_overflow():
    samples, offsets, labels, queries, _ = problem(9, 32)
    assert np.isfinite(lgsr_code(samples, offsets, queries[0], sigma=1e-4)).all()
    assert LGSR(sigma=1e-4).fit(samples, labels).predict(samples[:1]) == labels[0]


def test_running_out_of_iterations_is_reported():
    samples, _, labels, queries, _ = problem(14, 45, queries=20)
    with pytest.warns(ConvergenceWarning, match="GroupSRC did not converge"):
        GroupSRC(iterations=2).fit(samples, labels).predict(queries)


def test_the_shortlist_solver_checks_its_offsets_and_codes_nothing_from_zeros():
    assert not lgsr_code(np.zeros((3, 4)), [0, 1, 3], np.ones(4)).any()
    assert not lgsr_code(np.eye(3, 4), [0, 1, 3], np.zeros(4)).any()
    with pytest.raises(ValueError, match="offsets"):
        lgsr_code(np.eye(3, 4), [0, 1, 9], np.ones(4))
