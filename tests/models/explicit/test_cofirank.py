import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import LinearConstraint, minimize

from lreap import CofiRank
from lreap.models.explicit.cofirank import DualSolver, split_lists
from lreap.training.threads import Threads
from tests.models.small import random_matrix
from tests.reference.cofirank import maxima


def optimum(loss, lists, design, base, penalties):
    """Minimise the lists' loss at scores `base + design @ x`, plus x's penalty, as a QP."""
    terms = [
        (levels + gradients @ base[first:last], gradients @ design[first:last])
        for first, last in zip(lists.indptr, lists.indptr[1:], strict=False)
        for levels, gradients in maxima(loss, lists.values[first:last].astype(float))
    ]
    size, slacks = len(penalties), np.eye(len(terms))
    rows = [
        np.hstack([-g, np.tile(s, (len(g), 1))]) for (_, g), s in zip(terms, slacks, strict=True)
    ]
    result = minimize(
        lambda x: x[size:].sum() + penalties @ x[:size] ** 2 / 2,
        np.append(np.zeros(size), np.full(len(terms), 20.0)),
        jac=lambda x: np.append(penalties * x[:size], np.ones(len(terms))),
        constraints=LinearConstraint(np.vstack(rows), np.concatenate([c for c, _ in terms])),
        method="SLSQP",
        tol=1e-10,
    )
    assert result.success
    return result.x[:size]


@pytest.mark.parametrize("loss", ["ordinal", "ndcg"])
@pytest.mark.parametrize("phase", ["users", "items"])
def test_each_phase_reaches_its_convex_optimum(loss, phase):
    matrix, random = random_matrix(4, 9, 7), np.random.default_rng(1)
    algorithm = CofiRank(loss=loss, rank=2, penalty=1.5, offset_penalty=3, list_size=4)
    users, items = (random.standard_normal((n + 1, 3), np.float32) for n in matrix.shape)
    users[:, -1] = 0
    solver = DualSolver(algorithm, matrix, Threads())
    move = solver.move_users if phase == "users" else solver.move_items
    # A round against another side first, so that the solver starts warm, as it does in training.
    move(users * 2, items * 2, 5)
    move(users, items, 5000)

    lists, rows = split_lists(matrix, 4)[1], matrix.rows()
    if phase == "users":
        found, penalties = users[:-1, :-1], np.full(8, 1.5)
        owners, features, base = (
            np.eye(4)[rows],
            items[lists.indices, :-1],
            items[lists.indices, -1],
        )
    else:
        found, penalties = items[:-1], np.tile([1.5, 1.5, 3], 9)
        owners, features, base = np.eye(9)[lists.indices], users[rows] + [0, 0, 1], 0 * rows
    design = np.einsum("ro,rk->rok", owners, features).reshape(len(matrix), -1)
    best = optimum(loss, lists, design, base, penalties)
    assert np.abs(best).max() > 0.05
    assert_allclose(found.ravel(), best, atol=3e-3)


def test_a_long_history_is_dealt_into_short_lists_that_lose_nothing():
    matrix = random_matrix(3, 80, 53)
    counts, lists = split_lists(matrix, 25)
    assert counts.tolist() == [3, 3, 3]
    assert lists.row_counts.tolist() == [18, 18, 17] * 3
    for first, last in zip(lists.indptr, lists.indptr[1:], strict=False):
        assert (np.diff(lists.values[first:last]) <= 0).all()
        assert np.ptp(lists.values[first:last]) == 4
    assert (lists.csr().toarray().reshape(3, 3, 80).sum(axis=1) == matrix.csr().toarray()).all()
