import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import lreap
from lreap.arrays import UNKNOWN
from lreap.data.matrix import RatingMatrix
from lreap.kernels.neighbours import nearest_items
from lreap.models.implicit.sparse_ridge import triple
from lreap.ranking import item_similarity
from lreap.ranking.item_similarity import DAMPING, HALF_BELIEF, damped_neighbours
from lreap.training.partitioned import PartitionedMatrix
from lreap.training.threads import Threads


def matrix_of(table):
    return RatingMatrix.from_entries(*table.nonzero(), table[table > 0], table.shape)


def spread_out(items, cosines):
    table = np.zeros((len(items), len(items) + 1))
    np.put_along_axis(table, items, cosines, axis=1)
    return table[:, :-1]


@pytest.mark.parametrize("density", [0.03, 0.1, 0.6])
def test_the_kernel_finds_what_dense_algebra_does(density):
    random = np.random.default_rng(0)
    table = (random.random((30, 40)) < density) * random.uniform(1, 5, (30, 40))
    excess = random.normal(size=(40, 3)).astype(np.float32)
    scales = random.random(40, np.float32)
    items, cosines = np.full((40, 5), UNKNOWN, np.int32), np.zeros((40, 5), np.float32)
    matrix = matrix_of(table)
    rows = triple(matrix.transposed()), triple(matrix)
    nearest_items(0, 40, *rows, excess, np.linalg.norm(excess, axis=1), scales, items, cosines)
    shared = table.T @ table * (1 - np.eye(40))
    wanted = np.maximum((shared - excess @ excess.T) * np.outer(scales, scales), 0) * (shared > 0)
    best = -np.sort(-wanted)[:, :5]
    assert_allclose(cosines, best, atol=1e-4)
    assert_allclose(spread_out(items, cosines), wanted * (wanted >= best[:, -1:]), atol=1e-4)


def test_neighbours_are_by_the_cosine_with_leading_values_damped():
    random = np.random.default_rng(0)
    # Two strong patterns, which is as many as a matrix of this size has damped.
    table = np.kron([[5, 0], [0, 2]], np.ones((6, 4))) + (random.random((12, 8)) < 0.3) / 2
    _, sizes, vectors = np.linalg.svd(table, full_matrices=False)
    sizes[0] *= (sizes[1] / sizes[0]) ** DAMPING
    columns, counts = sizes[:, None] * vectors, (table > 0).sum(axis=0)
    columns *= np.sqrt(counts / (counts + HALF_BELIEF)) / np.linalg.norm(columns, axis=0)
    wanted = np.maximum(columns.T @ columns, 0) * (table.T @ table > 0) * (1 - np.eye(8))
    assert_allclose(
        spread_out(*damped_neighbours(PartitionedMatrix.of(matrix_of(table)), Threads())),
        wanted,
        atol=1e-3,
    )


def test_only_the_longest_rows_are_thinned_to_bound_the_work(monkeypatch):
    monkeypatch.setattr(item_similarity, "MOST_PAIRS", 0)
    lengths = np.array([[2000], *[[10]] * 50])
    counts = item_similarity._thinned(matrix_of(1.0 * (np.arange(2000) < lengths))).row_counts
    assert 250 < counts[0] < 450
    assert set(counts[1:]) == {10}


@pytest.fixture(scope="module")
def grocer():
    """Two aisles of 30 items that sell, and in each 100 that never have."""
    random = np.random.default_rng(0)
    users = random.integers(300, size=4000)
    events = pd.DataFrame({"user": users, "item": users % 2 + 2 * random.integers(30, size=4000)})
    items = pd.DataFrame({"item": range(260), "aisle": ["dairy", "fruit"] * 130})
    return lreap.ALS().fit(events, implicit=True, items=items, threads=1)


def test_proven_items_lead_and_unsold_ones_follow(grocer):
    found = grocer.similar("0", 60)["item"].astype(int)
    assert (found[:20] < 60).all()
    assert (found >= 60).any()
    assert (found[found >= 60] % 2 == 0).all()


def test_an_item_added_after_the_fit_is_like_those_of_its_kind_that_sell(grocer, tmp_path):
    grocer.update(items=pd.DataFrame({"item": [999], "aisle": ["fruit"]})).save(tmp_path / "m")
    found = lreap.load(tmp_path / "m").similar("999", 40)["item"].astype(int)
    assert (found % 2 == 1).all()
    assert (found[:30] < 60).all()
