import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from crcstream.classify.arrays import aligned, frozen, scratch, unit_rows
from crcstream.classify.products import add_rows, dot_rows, multiply


@given(st.integers(1, 110), st.integers(1, 70), st.integers(1, 70))
def test_multiply_agrees_with_numpy_at_every_size(rows, columns, queries):
    rng = np.random.default_rng([rows, columns, queries])
    matrix, vectors = rng.normal(size=(rows, columns)), rng.normal(size=(queries, columns))
    assert_allclose(multiply(matrix, vectors), vectors @ matrix.T, atol=3e-5)


@given(st.integers(0, 9), st.integers(0, 9), st.integers(1, 70))
def test_a_range_of_rows_neither_reads_nor_writes_beyond_itself(start, count, columns):
    rng, stop = np.random.default_rng([start, count, columns]), start + count
    matrix, weights = np.full((20, columns), np.nan, np.float32), np.full(20, np.nan, np.float32)
    matrix[start:stop], room = rng.normal(size=(count, columns)), np.ones(columns + 40, np.float32)

    dot_rows(matrix, start, stop, room[:columns], weights)
    assert_allclose(weights, matrix.sum(axis=1), atol=1e-5)
    add_rows(matrix, start, stop, weights, room[:columns])
    assert_allclose(room[:columns], 1 + weights[start:stop] @ matrix[start:stop], atol=1e-4)
    assert (room[columns:] == 1).all()


def test_mismatched_shapes_never_reach_a_kernel():
    with pytest.raises(ValueError, match="cannot multiply"):
        multiply(np.ones((3, 4)), np.ones((2, 5)))


def test_aligned_rows_start_on_cache_lines():
    copy = aligned(np.ones((3, 17)))
    assert copy.ctypes.data % 64 == copy.strides[0] % 64 == scratch(5).ctypes.data % 64 == 0
    assert copy[:, :17].all() and not copy[:, 17:].any()


def test_frozen_leaves_the_callers_array_writable():
    array = np.ones(3, np.float32)
    assert np.shares_memory(frozen(array), array) and array.flags.writeable


def test_unit_rows_keeps_zeros_and_survives_extreme_scales():
    rows = np.array([[0, 0], [3e30, 4e30], [3e-30, 4e-30]], np.float32)
    assert_array_equal(unit_rows(rows).round(5), np.float32([[0, 0], [0.6, 0.8], [0.6, 0.8]]))
