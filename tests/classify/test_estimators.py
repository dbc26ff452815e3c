"""What every estimator promises, whatever its solver."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.utils.estimator_checks import check_estimator

from crcstream import classify
from crcstream.classify import CRCRLS, LGSR, RNS, SRC, PartitionedVote, RobustCRC
from tests.reference.problems import problem

ESTIMATORS = [*(getattr(classify, name)() for name in classify.__all__), RNS(penalty="l1")]
SAMPLES, _, LABELS, QUERIES, TRUTH = problem(6, 96, queries=12, noise=0.15)

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.fixture(params=ESTIMATORS, ids=repr)
def estimator(request):
    return clone(request.param)


def test_scikit_learns_checks(estimator):
    results = check_estimator(estimator, on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 40


def test_names_come_back_whatever_the_order_and_scale(estimator):
    rng = np.random.default_rng(0)
    order, names = rng.permutation(len(SAMPLES)), np.array(list("fedcba"))
    estimator.fit(SAMPLES[order] * rng.uniform(1, 255, (len(SAMPLES), 1)), names[LABELS[order]])
    assert_array_equal(estimator.predict(1e-3 * QUERIES), names[TRUTH])


def test_duplicate_samples_even_under_two_names(estimator):
    estimator.fit(np.vstack([SAMPLES, SAMPLES, SAMPLES[:1]]), [*LABELS, *LABELS, 6])
    others = LABELS[0] != TRUTH
    assert_array_equal(estimator.predict(QUERIES)[others], TRUTH[others])
    assert np.isfinite(estimator.decision_function(SAMPLES)).all()


@pytest.mark.parametrize("samples", [1, 4])
def test_one_class(estimator, samples):
    estimator.fit(SAMPLES[:samples], ["only"] * samples)
    assert set(estimator.predict(QUERIES)) == {"only"}
    assert np.isfinite(estimator.decision_function(QUERIES)).all()


def test_zeros_give_finite_scores(estimator):
    estimator.fit(np.vstack([SAMPLES, np.zeros((2, 96))]), [*LABELS, 0, 6])
    assert_array_equal(estimator.predict(QUERIES), TRUTH)
    assert np.isfinite(estimator.decision_function(np.zeros((1, 96)))).all()
    assert np.isfinite(estimator.fit(np.zeros((3, 96)), [0, 1, 2]).decision_function(QUERIES)).all()


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_nan_and_infinity_are_refused(estimator, bad):
    spoilt = QUERIES.copy()
    spoilt[5, 7] = bad
    with pytest.raises(ValueError, match=r"NaN|infinity"):
        estimator.fit(spoilt, TRUTH)
    with pytest.raises(ValueError, match=r"NaN|infinity"):
        estimator.fit(SAMPLES, LABELS).predict(spoilt)


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (CRCRLS(alpha=-1), "alpha must be a number of at least 0, not -1"),
        (RobustCRC(alpha=0), "alpha must be a number above 0"),
        (RobustCRC(iterations=2.5), "iterations must be a whole number"),
        (LGSR(sigma=float("nan")), "sigma must be a number above 0"),
        (RNS(penalty="l0"), "penalty must be 'l1' or 'l2'"),
        (PartitionedVote(shape=(10, 10)), "do not have 96 pixels"),
    ],
)
def test_a_bad_parameter_is_named(estimator, message):
    with pytest.raises(ValueError, match=message):
        estimator.fit(SAMPLES, LABELS)


def test_codes_follow_the_order_in_which_samples_were_given():
    order = np.random.default_rng(0).permutation(len(SAMPLES))
    shuffled = CRCRLS().fit(SAMPLES[order], LABELS[order]).encode(QUERIES)
    assert_allclose(shuffled, CRCRLS().fit(SAMPLES, LABELS).encode(QUERIES)[:, order], atol=1e-4)


@pytest.mark.parametrize("method", [CRCRLS(0.1), SRC(0.01)])
def test_sci_is_lower_for_strangers(method):
    known = LABELS < 5
    model = method.fit(SAMPLES[known], LABELS[known])
    assert model.sci(SAMPLES[~known]).max() < model.sci(QUERIES[TRUTH < 5]).min()


def test_the_vote_has_eight_blocks_that_tile_the_image():
    blocks = PartitionedVote(shape=(12, 8)).fit(SAMPLES, LABELS).blocks_
    assert len(blocks) == 8 and sorted(np.concatenate(blocks)) == list(range(96))
    assert_array_equal(blocks[1], np.arange(96).reshape(12, 8)[:3, 4:].ravel())
