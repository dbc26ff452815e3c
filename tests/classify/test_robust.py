import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import linprog

from crcstream.classify import CRCRLS, PartitionedVote, RobustCRC, RobustSRC
from crcstream.classify.robust import robust_dual
from crcstream.classify.spectrum import Spectrum
from tests.reference import papers
from tests.reference.problems import SHAPES, problem


@pytest.mark.parametrize("shape", SHAPES)
def test_r_crc_takes_the_same_steps_as_the_papers_algorithm(shape):
    samples, offsets, labels, queries, _ = problem(*shape)
    query = queries[0]
    paper = papers.RobustCrc(samples, offsets, 1.0, 1 / np.abs(query).mean(), 15, 1.4)
    code, outliers = paper.encode(query.astype(float))
    dual, ours = robust_dual(Spectrum.from_samples(samples), query)
    assert_allclose(samples @ dual, code, atol=1e-4)
    assert_allclose(ours, outliers, atol=1e-4)
    assert_allclose(
        RobustCRC(1.0, 15, 1.4).fit(samples, labels).residuals(queries[:1])[0],
        paper.residuals(query),
        rtol=5e-3,
    )


def test_r_crc_closes_its_duality_gap():
    samples, _, _, (query, *_), _ = problem(4, 131)
    dual, _ = robust_dual(Spectrum.from_samples(samples), query, 1.0, 1500, 1.003)
    code = samples.astype(float) @ dual
    misfit = query - code @ samples
    # The multiplier is the misfit's sign where there is one, and elsewhere whatever makes 2λα = Xᵀz.
    multiplier, fitted = np.sign(misfit), np.abs(misfit) < 1e-5
    rest = 2 * code - samples[:, ~fitted] @ multiplier[~fitted]
    multiplier[fitted] = np.linalg.lstsq(samples[:, fitted].astype(float), rest)[0].clip(-1, 1)
    lower = multiplier @ query - ((samples @ multiplier) ** 2).sum() / 4
    assert np.abs(misfit).sum() + code @ code == pytest.approx(lower, rel=1e-4)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("alpha", [0.3, 1.0])
def test_r_src_reaches_the_linear_programmes_optimum(shape, alpha):
    samples, _, labels, (query, *_), _ = problem(*shape)
    atoms = np.hstack([samples.T, np.eye(len(query))])
    costs = np.r_[np.full(len(samples), alpha), np.ones(len(query))]
    optimum = linprog(np.tile(costs, 2), A_eq=np.hstack([atoms, -atoms]), b_eq=query).fun
    for settings, tolerance in (({}, 3e-2), ({"iterations": 1500, "growth": 1.004}, 2e-4)):
        code = RobustSRC(alpha, **settings).fit(samples, labels).encode(query[None])[0]
        objective = np.abs(query - code @ samples).sum() + alpha * np.abs(code).sum()
        assert objective == pytest.approx(optimum, rel=tolerance)


@pytest.mark.parametrize("method", [RobustCRC, RobustSRC])
def test_a_panel_of_queries_agrees_with_each_alone(method):
    samples, _, labels, queries, _ = problem(14, 211, queries=45)
    queries[7] = 0
    model = method().fit(samples, labels)
    for compute in (model.encode, model.outliers):
        assert_allclose(compute(queries), [compute(query[None])[0] for query in queries], atol=1e-4)


@pytest.mark.parametrize("robust", [RobustCRC(), RobustSRC(), PartitionedVote(shape=(24, 16))])
def test_an_occlusion_that_defeats_crc_rls_is_survived(robust):
    samples, _, labels, queries, truth = problem(9, 24 * 16, queries=40)
    queries[:, : 6 * 16] = 8 * samples[0, : 6 * 16]
    assert CRCRLS().fit(samples, labels).score(queries, truth) < 0.5
    assert robust.fit(samples, labels).score(queries, truth) > 0.9


def test_the_outliers_are_the_spoilt_pixels():
    samples, _, labels, queries, _ = problem(4, 300, noise=0.05)
    queries[0, 40:70] += 0.5
    outliers = RobustCRC().fit(samples, labels).outliers(queries)[0]
    assert sorted(np.argsort(-outliers)[:30]) == list(range(40, 70))


def test_a_long_schedule_does_not_overflow():
    samples, _, labels, queries, truth = problem(4, 131)
    assert RobustCRC(iterations=400, growth=2).fit(samples, labels).score(queries, truth) == 1
