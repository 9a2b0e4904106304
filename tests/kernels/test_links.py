import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from lreap.data.matrix import RatingMatrix
from lreap.kernels.features import add_projection, dense_product
from lreap.models.content.ridge import FeatureScores, Gram
from lreap.models.implicit import sparse_ridge as module
from lreap.models.implicit.sparse_ridge import Neighbours, sparse_ridge, triple
from lreap.training.partitioned import PartitionedMatrix
from lreap.training.threads import Threads, thread_pool

SEEDS = st.integers(0, 10**6)


def scattered(random, *shape, density=0.3):
    dense = random.uniform(0.5, 2, shape) * (random.random(shape) < density)
    return RatingMatrix.from_scipy(sparse.csr_array(dense)), dense.astype(np.float32)


def plain_ridge(sources, penalties, neighbours):
    """The exact ridge regression of each target on its nearest sources."""
    gram, weights = sources.T @ sources + np.diag(penalties), np.zeros((sources.shape[1],) * 2)
    for item, products in enumerate(sources.T @ sources):
        products[item] = 0
        near = np.argsort(-products / np.sqrt(gram.diagonal()))[:neighbours]
        near = near[products[near] > 0]
        weights[near, item] = np.linalg.solve(gram[np.ix_(near, near)], products[near])
    return weights


@given(SEEDS, st.integers(1, 15))
def test_sparse_ridge_tends_to_the_exact_regression_on_the_nearest_items(seed, neighbours):
    random = np.random.default_rng(seed)
    sources = scattered(random, 20, 12)
    penalties = random.uniform(5, 9, 12)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(module, "SWEEPS", 40)
        found = sparse_ridge(PartitionedMatrix.of(sources[0]), penalties, neighbours, Threads())
    assert found.is_sound()
    exact = plain_ridge(sources[1], penalties, neighbours)
    assert found.csr().toarray() == pytest.approx(exact, abs=1e-4)


def test_sparse_ridge_has_the_same_bits_on_any_number_of_threads():
    matrix = scattered(np.random.default_rng(0), 3000, 400, density=0.05)[0]
    with thread_pool(3) as pool:
        one, three = (
            sparse_ridge(PartitionedMatrix.of(matrix), 9.0, 20, each) for each in (Threads(), pool)
        )
    assert all(a.tobytes() == b.tobytes() for a, b in zip(triple(one), triple(three), strict=True))


@given(SEEDS)
def test_neighbours_score_as_a_matrix_product_by_rows_and_by_pairs(seed):
    random = np.random.default_rng(seed)
    (histories, left), (weights, right) = scattered(random, 5, 9), scattered(random, 9, 9)
    scores = Neighbours(weights).scores(histories)
    assert scores == pytest.approx(left @ right, rel=1e-5)
    rows, items = random.integers(5, size=30, dtype="i4"), random.integers(-1, 9, 30, dtype="i4")
    pairs = Neighbours(weights).pair_scores(histories, rows, items)
    assert (pairs == scores[rows, items] * (items >= 0)).all()


@given(SEEDS)
def test_the_products_with_features_match_numpys(seed):
    random = np.random.default_rng(seed)
    (features, dense), scores = scattered(random, 9, 70), scattered(random, 4, 9)[1]
    sums = np.zeros((4, 70), np.float32)
    add_projection(scores, triple(features), sums)
    assert sums == pytest.approx(scores @ dense, rel=1e-5)
    table = random.random((70, 70), np.float32)
    assert dense_product(sums, table) == pytest.approx(sums @ table, rel=1e-4)
    assert (dense_product(sums[2:3], table) == dense_product(sums, table)[2]).all()

    gains, rows = scattered(random, 1, 9, density=0.7)[1][0], np.array([3, 0], np.int32)
    featured, found = FeatureScores(sums, features, gains), np.ones((2, 9), np.float32)
    featured.add_to(found, rows)
    assert found == pytest.approx(1 + gains * (sums @ dense.T)[rows], rel=1e-4)
    pairs = featured.of_pairs(rows, np.array([4, -1], np.int32))
    assert pairs == pytest.approx([found[0, 4] - 1, 0], abs=1e-4)


def test_the_ridge_on_features_solves_the_normal_equations():
    random = np.random.default_rng(0)
    (features, dense), sums = scattered(random, 40, 12), random.random((3, 12), np.float32)
    exact = np.linalg.solve(dense.T @ dense + 2 * np.eye(12), sums.T).T
    assert Gram.of(features).ridge(np.full(12, 2.0)).solve(sums) == pytest.approx(exact, abs=1e-3)
