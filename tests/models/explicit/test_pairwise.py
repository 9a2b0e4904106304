import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime, minimize

from lreap import LCR, RSVD
from lreap.models.explicit.pairwise import Mixture, PairwiseObjective
from lreap.training.threads import Threads
from tests.models.small import random_matrix, trained

MATRIX = random_matrix(4, 9, 7)
SETTINGS = RSVD(penalty=0.3, offset_penalty=0.2, user_weight=0.5)


def plain_scores(users, items, mixture):
    """Σ_t w_t <U_t, V_t> + b_i, for every user and item."""
    count = mixture.users.shape[1]
    weights = mixture.users[:, None] * mixture.items
    weights = weights / weights.sum(axis=2, keepdims=True)
    left, right = (side[:, :-1].reshape(len(side), -1, count) for side in (users, items))
    return np.einsum("uit,ukt,ikt->ui", weights, left, right) + items[:, -1]


def plain_loss(users, items, mixture):
    loss = 0.0
    for scores, row in zip(
        plain_scores(users, items, mixture), MATRIX.csr().toarray(), strict=False
    ):
        ratings, scores = row[row > 0], scores[:-1][row > 0]
        gaps = np.maximum(ratings[:, None] - ratings, 0)
        pairs = gaps * np.logaddexp(0, scores - scores[:, None])
        loss += (len(ratings) / 10) ** 0.5 * pairs.sum() / np.count_nonzero(gaps)
    return loss


def problem(count):
    random = np.random.default_rng(0)
    mixture = Mixture(*(random.random((n + 1, count), np.float32) + 0.1 for n in MATRIX.shape))
    users, items = (
        random.standard_normal((n + 1, 2 * count + 1), np.float32) for n in MATRIX.shape
    )
    return users, items, mixture


@pytest.mark.parametrize("count", [1, 3])
def test_the_loss_and_its_gradient(count):
    users, items, mixture = problem(count)
    objective = PairwiseObjective(SETTINGS, MATRIX, mixture, users, items, Threads())
    users, items = users.astype(float), items.astype(float)
    loss = objective.differentiate(measure=True)
    assert loss == pytest.approx(plain_loss(users, items, mixture), rel=1e-5)

    by_user = approx_fprime(
        users.ravel(), lambda x: plain_loss(x.reshape(users.shape), items, mixture)
    )
    by_item = approx_fprime(
        items.ravel(), lambda x: plain_loss(users, x.reshape(items.shape), mixture)
    )
    by_user, by_item = by_user.reshape(users.shape), by_item.reshape(items.shape)
    found = {name: each.gradient for name, each in objective.parameters.items()}
    assert_allclose(found["users"][:, : 2 * count], by_user[:, :-1], atol=1e-5)
    assert_allclose(found["items"][:, : 2 * count], by_item[:, :-1], atol=1e-5)
    assert_allclose(found["offsets"], by_item[:, -1], atol=1e-5)


@pytest.mark.parametrize("count", [1, 3])
def test_folding_in_comes_close_to_the_convex_optimum(count):
    users, items, mixture = problem(count)

    def loss(flat):
        rows = flat.reshape(users.shape)
        return plain_loss(rows, items, mixture) + 0.3 / count * np.sum(rows**2)

    best, start = minimize(loss, np.zeros(users.size)).fun, loss(np.zeros(users.size))
    found = loss(SETTINGS.descend_users(MATRIX, mixture, items, Threads()).ravel())
    assert found - best < 0.02 * (start - best)


def test_lcr_scores_by_its_neighbourhood_weights():
    scorer = trained(LCR(anchors=3, penalty=0.01), MATRIX)
    mixture = scorer.algorithm.mixture(scorer.user_closeness, scorer.anchors)
    plain = plain_scores(scorer.users, scorer.items, mixture)
    users, items = np.indices(plain.shape, np.int32).reshape(2, -1) - np.int32(1)
    assert_allclose(scorer.score_pairs(users, items), plain[users, items], atol=1e-5)
