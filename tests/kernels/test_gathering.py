"""Finding a sample's entries, and the passes over a table's rows, against NumPy."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numba import njit
from numpy.testing import assert_allclose

from lreap.kernels.gathering import dots, row_starts, weighted_sum
from lreap.kernels.sampling import append_sampled, entry_hashes, new_sample
from lreap.kernels.simd import LANES
from tests.reference.sampling import is_sampled


@njit
def passes(table, indices, weights, accumulate, out, products):
    starts, width = row_starts(indices, 1, len(indices), table.shape[1]), table.shape[1]
    scratch = np.zeros((LANES, LANES), np.float32)
    dots(out, width, table, starts, 2, len(weights) - 2, scratch, products)
    weighted_sum(table, starts, weights, 2, len(weights) - 2, accumulate, out, width)


@njit
def sampled(start, end, hashes, sample):
    picked = np.full(end - start + 2, -1, np.int64)
    count = append_sampled(start, end, hashes, sample, picked, 1)
    return picked[:count], picked[-1]


@given(st.integers(1, 18), st.integers(0, 40), st.booleans())
def test_sums_and_dots_at_every_width(vectors, count, accumulate):
    random = np.random.default_rng(count)
    table, before = random.standard_normal((2, 3, vectors * LANES), np.float32)
    indices, weights = (
        random.integers(0, 3, count + 3, np.int32),
        random.random(count + 2, np.float32),
    )
    out, products = before.copy(), np.empty(count + LANES, np.float32)
    passes(table, indices, weights, accumulate, out, products)
    assert_allclose(products[:count], table[indices[3:]] @ before[1], atol=1e-4)
    assert_allclose(out[1], weights[2:] @ table[indices[3:]] + accumulate * before[1], atol=1e-4)
    assert (out[::2] == before[::2]).all()


@given(st.lists(st.integers(0, 300), min_size=3, max_size=3), st.sampled_from([0, 0.03, 0.6, 1]))
def test_any_range_of_entries_gives_those_of_the_sample(bounds, share):
    start, end, size = sorted(bounds)
    hashes, sample = entry_hashes(7, size), new_sample(np.random.default_rng(size), share)
    picked, beyond = sampled(start, end, hashes, sample)
    expected = start + np.flatnonzero(is_sampled(hashes[start:end], sample))
    assert [*picked, beyond] == [-1, *expected, -1]
