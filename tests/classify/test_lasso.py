import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.linear_model import LassoLars, Ridge

from crcstream.classify import LRC, RNS, SRC
from crcstream.classify.lasso import LassoCoder
from tests.reference.problems import SHAPES, problem


def lars(samples, query, alpha):
    model = LassoLars(alpha / (2 * len(query)), fit_intercept=False, max_iter=5000)
    return model.fit(samples.T.astype(float), query.astype(float)).coef_


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("alpha", [0.1, 1e-3])
def test_src_finds_the_code_that_lars_does(shape, alpha):
    samples, _, labels, queries, _ = problem(*shape)
    expected = [lars(samples, query, alpha) for query in queries]
    assert_allclose(SRC(alpha).fit(samples, labels).encode(queries), expected, atol=1e-3)


@given(st.integers(1, 20), st.integers(1, 40), st.sampled_from([3, 0.1, 5e-4, 1e-4, 1e-6]), st.integers(0, 3))
def test_the_optimality_conditions_hold_with_duplicate_and_zero_samples(classes, features, alpha, copies):
    samples, _, _, queries, _ = problem(classes, features)
    samples = np.vstack([samples, *[samples[::2]] * copies, -samples[:copies], 0 * samples[:copies]])
    queries[0] = samples[0]
    codes = LassoCoder(samples, alpha).encode(queries).astype(float)
    slopes = 2 * (queries - codes @ samples) @ samples.T
    slack = 1e-4 * alpha + (3e-6 if alpha > 1e-4 else 3e-7) * np.abs(codes).sum(axis=1).max(initial=1)
    assert np.abs(slopes).max() <= alpha + slack
    assert_allclose(slopes[codes != 0], alpha * np.sign(codes[codes != 0]), atol=slack)


def test_the_subspace_methods_minimise_their_objectives_class_by_class():
    samples, offsets, labels, (query, *_), _ = problem(9, 32)
    classes = np.split(samples.astype(float), offsets[1:-1])

    def objectives(solve, penalty):
        return [
            ((query - (code := solve(rows)) @ rows) ** 2).sum() + 0.08 * penalty(code) for rows in classes
        ]

    expected = {
        LRC(): objectives(lambda rows: np.linalg.lstsq(rows.T, query)[0], lambda code: 0),
        RNS(): objectives(
            lambda rows: Ridge(0.08, fit_intercept=False).fit(rows.T, query).coef_, lambda c: c @ c
        ),
        RNS(penalty="l1"): objectives(lambda rows: lars(rows, query, 0.08), lambda code: np.abs(code).sum()),
    }
    for model, values in expected.items():
        assert_allclose(model.fit(samples, labels).residuals(query[None])[0], values, atol=1e-5)
