import numpy as np
import pytest
from numpy.testing import assert_allclose

from lreap import BPMF, NMF, PMF, Bias, CofiRank, Popularity
from lreap.models.explicit.bpmf import draw_prior
from tests.models.small import random_matrix, trained

MATRIX = random_matrix(12, 9, 6)


def errors_of(scorer):
    return MATRIX.csr(scorer.score_pairs(MATRIX.rows(), MATRIX.indices) - MATRIX.values)


@pytest.mark.parametrize(
    "algorithm",
    [
        PMF(rank=3, penalty=1, offset_penalty=2, steps=300),
        CofiRank(loss="regression", rank=3, penalty=1, offset_penalty=2, steps=300),
        Bias(user_penalty=2, item_penalty=2, steps=100),
    ],
    ids=lambda algorithm: algorithm.name,
)
def test_squared_error_models_end_where_the_gradient_vanishes(algorithm):
    scorer = trained(algorithm, MATRIX)
    users, items, errors = scorer.users[:-1], scorer.items[:-1], errors_of(scorer)
    assert_allclose(errors @ items[:, :-1], -users[:, :-1], atol=1e-3)
    assert_allclose(errors.T @ users[:, :-1], -items[:, :-1], atol=1e-3)
    assert_allclose(errors.sum(axis=1), -2 * users[:, -1], atol=1e-3)
    assert_allclose(errors.sum(axis=0), -2 * (items[:, -1] - MATRIX.values.mean()), atol=1e-3)


@pytest.mark.parametrize("loss", ["regression", "ordinal", "ndcg"])
def test_cofirank_can_do_without_offsets(loss):
    scorer = trained(CofiRank(loss=loss, offsets=False, penalty=0.5), MATRIX)
    assert np.abs(scorer.items[:, :-1]).max() > 0.01
    assert_allclose(scorer.items[:, -1], 0, atol=1e-20)


def test_nmf_stays_positive_and_ends_at_a_constrained_optimum():
    scorer = trained(NMF(rank=3, penalty=0.5, steps=500), MATRIX)
    users, items = scorer.users[:-1, :-1], scorer.items[:-1, :-1]
    assert min(users.min(), items.min()) > 0
    gradients = errors_of(scorer).T @ users + 0.5 * (items - np.sqrt(MATRIX.values.mean() / 3))
    assert_allclose(np.minimum(gradients, items), 0, atol=0.02)


def test_popularity_counts_ratings():
    scores = trained(Popularity(), MATRIX).score_users(np.array([0, -1], np.int32))
    assert scores.tolist() == [MATRIX.column_counts.tolist()] * 2


def test_bpmfs_priors_have_the_normal_wishart_posteriors_moments():
    random = np.random.default_rng(0)
    rows = (random.standard_normal((10, 2)) @ [[1, 0.8], [0, 0.5]] + 1).astype(np.float32)
    centre, average = np.array([0.0, 3.0]), rows.mean(axis=0)
    means, precisions = zip(
        *(draw_prior(rows, centre, 0.5, random) for _ in range(2000)), strict=True
    )
    scatter = 0.5 * np.eye(2) + 10 * np.cov(rows.T, bias=True)
    scatter += 2 * 10 / 12 * np.outer(average - centre, average - centre)
    assert_allclose(np.mean(precisions, axis=0), 12 * np.linalg.inv(scatter), rtol=0.05, atol=0.03)
    assert_allclose(np.mean(means, axis=0), (2 * centre + 10 * average) / 12, atol=0.02)
    assert_allclose(np.cov(np.transpose(means)), scatter / (12 * 9), rtol=0.1, atol=0.01)


def test_bpmf_does_not_take_noise_for_taste():
    matrix = random_matrix(200, 60, 15)
    assert trained(BPMF(), matrix).score_users(np.arange(200, dtype=np.int32)).std() < 0.25
