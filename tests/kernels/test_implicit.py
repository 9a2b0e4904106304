import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lreap.arrays import UNKNOWN
from lreap.data.matrix import RatingMatrix
from lreap.kernels import implicit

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
    # In a fit it holds every item's vector, so a weight below 1 cannot make the system singular.
    spectrum = random.random(width, np.float32) + np.linalg.norm(others, 2) ** 2
    vectors = random.standard_normal((6, width), np.float32)
    implicit.refine_rows(0, 6, *arrays(matrix), confidence, others, spectrum, 15, vectors)
    for row, vector in zip(stars, vectors, strict=True):
        rated, weights = others[row > 0], confidence * row[row > 0] / 5
        system = np.diag(spectrum) + rated.T * (weights - 1) @ rated
        assert vector == pytest.approx(np.linalg.solve(system, weights @ rated), abs=1e-3)


@given(SEEDS, st.sampled_from([16, 80]), st.floats(2, 10), st.sampled_from([0.0, 1.0]))
def test_applied_rows(seed, width, confidence, pull):
    random, stars, matrix = drawn(seed)
    others = random.standard_normal((9, width), np.float32) / 3
    vectors = random.standard_normal((6, width), np.float32)
    images = np.empty_like(vectors)
    implicit.apply_rows(0, 6, *arrays(matrix), confidence, others, pull, vectors, images)
    weights = confidence * stars / 5
    terms = ((weights - 1) * (vectors @ others.T) - pull * weights) * (stars > 0)
    assert images == pytest.approx(terms @ others, abs=1e-3)


@given(SEEDS)
def test_upper_gram(seed):
    _, stars, matrix = drawn(seed)
    gram = np.zeros((9, 9), np.float32)
    implicit.upper_gram(0, 9, *arrays(matrix.transposed()), *arrays(matrix), gram)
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
    linked = implicit.follow_links(*arrays(matrix), slots, units, table)
    assert linked == pytest.approx(stars[:, head] * units @ table, abs=1e-4)
