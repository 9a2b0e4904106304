import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lreap import ItemKNN
from lreap.training.threads import Threads
from lreap.training.trainer import Run
from tests.models.small import random_matrix


@given(seed=st.integers(0, 99), neighbours=st.integers(1, 15))
def test_item_knn_keeps_each_items_highest_shrunk_cosines(seed, neighbours):
    matrix = random_matrix(15, 12, 7, seed)
    model = ItemKNN(neighbours=neighbours, shrinkage=2).learn(matrix, Run(0, Threads()))
    dense = matrix.csr().toarray() / 5
    norms = np.linalg.norm(dense, axis=0)
    cosines = dense.T @ dense / (np.outer(norms, norms) + 2) * (1 - np.eye(12))
    kept = 5 * model.weights.csr().toarray()
    assert kept[kept > 0] == pytest.approx(cosines[kept > 0], rel=1e-4)
    best = np.sort(cosines)[:, -neighbours:].sum(axis=1)
    assert kept.sum(axis=1) == pytest.approx(best, rel=1e-4)
    assert model.scores(matrix) == pytest.approx(dense @ kept, rel=1e-4)
