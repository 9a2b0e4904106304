import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lreap.arrays import UNKNOWN
from lreap.data.matrix import RatingMatrix
from lreap.kernels import interest

SEEDS = st.integers(0, 10**6)


def drawn(seed):
    """Stars for 6 users, of whom the first has none, and 9 items: dense, and sparse."""
    random = np.random.default_rng(seed)
    stars = random.integers(1, 6, (6, 9)) * (random.random((6, 9)) < 0.6)
    stars[0] = 0
    return random, stars, RatingMatrix.from_entries(*stars.nonzero(), stars[stars > 0], stars.shape)


def arrays(matrix):
    return matrix.indptr, matrix.indices, matrix.values


@given(SEEDS, st.sampled_from([16, 80]), st.floats(2, 10))
def test_refined_rows_solve_the_normal_equations(seed, width, confidence):
    random, stars, matrix = drawn(seed)
    others = random.standard_normal((9, width), np.float32) / 3
    spectrum = random.random(width, np.float32) + 3
    vectors = random.standard_normal((6, width), np.float32)
    interest.refine_rows(0, 6, *arrays(matrix), confidence, others, spectrum, 15, vectors)
    for row, vector in zip(stars, vectors, strict=True):
        rated, weights = others[row > 0], confidence * row[row > 0] / 5
        system = np.diag(spectrum) + rated.T * (weights - 1) @ rated
        assert vector == pytest.approx(np.linalg.solve(system, weights @ rated), abs=1e-4)


@given(SEEDS)
def test_upper_gram(seed):
    _, stars, matrix = drawn(seed)
    gram = np.zeros((9, 9), np.float32)
    interest.upper_gram(0, 9, *arrays(matrix.transposed()), *arrays(matrix), gram)
    assert (gram == np.triu(stars.T @ stars)).all()


@given(SEEDS, st.sampled_from([6, 64, 150]))
def test_links(seed, size):
    random = np.random.default_rng(seed)
    stars = random.integers(-1, 6, (5, 200)) * (random.random((5, 200)) < random.random((5, 1)))
    matrix = RatingMatrix.from_entries(*stars.nonzero(), stars[stars != 0], stars.shape)
    head, slots = random.permutation(200)[:size], np.full(200, UNKNOWN, np.int32)
    slots[head] = range(size)
    units = random.random(size, np.float32) / 999
    table = random.integers(-127, 128, (size, size), np.int8)
    linked = interest.follow_links(*arrays(matrix), slots, units, table)
    assert linked == pytest.approx(stars[:, head] * units @ table, abs=1e-4)


@given(SEEDS)
def test_the_sum_of_parts(seed):
    random, stars, matrix = drawn(seed)
    head, slots = random.permutation(9)[:6].astype(np.int32), np.full(9, UNKNOWN, np.int32)
    slots[head] = range(6)
    users, items = random.random((6, 16), np.float32), random.random((9, 16), np.float32)
    (gains, baseline), linked = random.random((2, 9), np.float32), random.random((6, 6), np.float32)
    weights = random.random((9, 9)) * (random.random((9, 9)) < 0.4)
    tail = RatingMatrix.from_entries(*weights.nonzero(), weights[weights > 0], weights.shape)
    products = users @ items.T
    expected = gains * products + baseline
    expected[:, head] += linked

    rows, some = np.array([4, 0, 2], np.int32), np.array([7, 2, 4], np.int32)
    rest = gains, baseline, head, linked, rows, arrays(matrix), arrays(tail)
    whole, spread = products[rows], np.empty((3, 9), np.float32)
    interest.add_parts(whole, some[:0], *rest, whole)
    assert whole == pytest.approx((expected + stars @ weights)[rows], abs=1e-4)
    interest.add_parts((gains * products)[np.ix_(rows, some)], some, *rest, spread)
    unscanned = gains * products[rows] * ~np.isin(range(9), some)
    assert spread == pytest.approx(whole - unscanned, abs=1e-4)

    rows, columns = np.mgrid[:6, UNKNOWN:9].reshape(2, -1).astype(np.int32)
    pairs = interest.interest_of_pairs(rows, columns, users, items, gains, baseline, slots, linked)
    assert pairs.reshape(6, 10) == pytest.approx(np.pad(expected, ((0, 0), (1, 0))), abs=1e-4)
