"""The small kernels against NumPy. The autoencoder's are checked whole, in test_equations."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba import njit
from scipy import sparse
from scipy.special import expit

from lreap.kernels import simd
from lreap.kernels.sampling import entry_hashes, new_sample
from lreap.kernels.sparse import (
    mixture_scores,
    narrow_product,
    pair_dots,
    sampled_product,
    shrunk_means,
)
from tests.reference.sampling import is_sampled


@njit
def lanewise(values, out):
    for at in range(0, len(values), simd.LANES):
        x = simd.load(values, at)
        simd.store(out, at, simd.exp(x))
        simd.store(out, len(values) + at, simd.log(simd.exp(x)))
        simd.store(out, 2 * len(values) + at, simd.sigmoid(x))


def test_vector_exp_log_and_sigmoid():
    x = np.linspace(-85, 85, 1600, dtype=np.float32)
    out = np.empty((3, len(x)), np.float32)
    lanewise(x, out)
    np.testing.assert_allclose(out[0], np.exp(x.astype(float)), rtol=1e-5)
    np.testing.assert_allclose(out[1], x, rtol=1e-6, atol=1e-6)
    np.testing.assert_allclose(out[2], expit(x.astype(float)), rtol=1e-5, atol=1e-12)


def test_aligned_arrays_start_on_a_cache_line():
    assert {simd.aligned_zeros(size, 3).ctypes.data % 64 for size in range(1, 50)} == {0}


@given(st.sampled_from([16, 48, 64, 144]), st.floats(0, 1), st.booleans(), st.integers(0, 99))
def test_sampled_product(width, share, accumulate, seed):
    random = np.random.default_rng(seed)
    matrix = sparse.csr_array(random.random((7, 40), np.float32) * (random.random((7, 40)) < 0.5))
    table = random.standard_normal((40, width), np.float32)
    hashes, sample = entry_hashes(seed, matrix.nnz), new_sample(random, share)
    out = np.full((7, width), 2 if accumulate else np.nan, np.float32)
    indptr = matrix.indptr.astype(np.int64)
    sampled_product(
        0, 7, indptr, accumulate, matrix.indices, hashes, sample, matrix.data, table, out
    )
    matrix.data *= is_sampled(hashes, sample)
    np.testing.assert_allclose(out, matrix.toarray() @ table + 2 * accumulate, atol=1e-5)


def test_narrow_product():
    random = np.random.default_rng(0)
    matrix = sparse.csr_array(random.random((9, 6), np.float32) * (random.random((9, 6)) < 0.3))
    table = random.standard_normal((6, 5))
    found = narrow_product(matrix.indptr.astype(np.int64), matrix.indices, matrix.data, table)
    np.testing.assert_allclose(found, matrix.toarray() @ table)


@pytest.mark.parametrize("weight", [0, 3])
def test_shrunk_means(weight):
    rows = [[1, 2, 6], [], [4]]
    values = np.array([1, 2, 6, 4], np.float32)
    expected = [np.mean(row + [2.5] * weight or 2.5) for row in rows]
    assert shrunk_means(np.array([0, 3, 3, 4]), values, 2.5, weight) == pytest.approx(expected)


@pytest.mark.parametrize("with_factors", [False, True])
def test_mixture_scores(with_factors):
    random = np.random.default_rng(0)
    users, items = random.integers(-1, 5, (2, 40), np.int32)
    left, right = ([random.random((5, w), np.float32) for w in (48, 16, 16)] for _ in range(2))
    offsets = random.random(5, np.float32)
    match, near, factors = ((a @ b.T)[users, items] for a, b in zip(left, right, strict=True))
    right[2] = right[2][: 5 * with_factors]
    expected = match / near + offsets[items] + factors * with_factors
    assert mixture_scores(users, *left, items, *right, offsets) == pytest.approx(expected, 1e-5)


def test_pair_dots():
    random = np.random.default_rng(0)
    left, right = (random.standard_normal((rows, 48), np.float32) for rows in (5, 8))
    rows, columns = random.integers(-1, 5, (2, 60), np.int32)
    expected = (left[rows] * right[columns]).sum(axis=1)
    np.testing.assert_allclose(pair_dots(left, rows, right, columns), expected, atol=1e-5)


def test_draws_take_their_share_independently_of_each_other_and_of_position():
    random, hashes = np.random.default_rng(0), entry_hashes(0, 20_000)
    first, second = (is_sampled(hashes, new_sample(random, 0.3)) for _ in range(2))
    assert first.mean() == pytest.approx(0.3, abs=0.01)
    assert (first & second).mean() == pytest.approx(0.09, abs=0.01)
    assert (first[1:] & first[:-1]).mean() == pytest.approx(0.09, abs=0.01)


def test_a_shards_tickets_are_those_of_its_positions():
    assert (entry_hashes(30, 20) == entry_hashes(0, 50)[30:]).all()
