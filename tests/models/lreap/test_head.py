"""The Bayesian head, and the encoders' start."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose

from lreap.data.matrix import RatingMatrix
from lreap.models.lreap.gibbs import Prior, _chisquare
from lreap.models.lreap.head import RANK, grades, normal_scores
from lreap.recommender.estimators import LREAP
from lreap.training.loop import train
from lreap.training.shards import LocalShards
from lreap.training.threads import Threads
from lreap.training.trainer import Run

random = np.random.default_rng(0)
TASTES = random.standard_normal((200, 2)) @ random.standard_normal((2, 300))
STARS = np.clip(np.round(3 + 0.7 * TASTES + 0.4 * random.standard_normal(TASTES.shape)), 1, 5)
RATED = random.random(TASTES.shape) < 0.15
RATED[0] = True
MATRIX = RatingMatrix.from_entries(*np.nonzero(RATED), STARS[RATED], RATED.shape)
USERS = np.arange(len(RATED), dtype=np.int32)


def fitted(shards=1, **settings):
    run = Run(0, Threads(), partial(LocalShards, count=shards))
    return train(LREAP(boldness=1, **settings).resolved(MATRIX, run), MATRIX, run)


def agreement(scores):
    """With the planted tastes, on the pairs that training has not seen."""
    return np.corrcoef(scores[~RATED], TASTES[~RATED])[0, 1]


@pytest.fixture(scope="module")
def scorer():
    return fitted(steps=40)


def test_the_head_alone_finds_planted_tastes(scorer):
    assert agreement(scorer.user_factors[:-1] @ scorer.head_table[:-1].T) > 0.9


def test_a_score_is_the_autoencoders_averaged_with_a_ridge_regression(scorer):
    head, alone = scorer.network.head, fitted(steps=40, head_share=0).score_users(USERS)
    features = scorer.network.context.user_features(MATRIX)
    x, offsets = head.table[:-1, :-1].astype(float), -head.table[:-1, -1]
    for user in (0, 7):
        rated = RATED[user]
        y = head.normal_scores[grades(STARS[user, rated])] - offsets[rated]
        prior = head.precisions * (features[user] @ head.prior_weights[:, :-1])
        row = np.linalg.solve(
            x[rated].T @ x[rated] + np.diag(head.precisions), y @ x[rated] + prior
        )
        stars = MATRIX.values.std() * (x[:, :RANK] @ row[:RANK] + offsets)
        assert_allclose(scorer.score_users(USERS)[user], 0.6 * alone[user] + 0.4 * stars, atol=1e-4)


def test_shards_draw_what_one_machine_does():
    one, three = (fitted(shards, steps=10).score_users(USERS) for shards in (1, 3))
    assert_allclose(one, three, atol=1e-3)


def test_pretrained_encoders_know_the_tastes_after_a_few_steps():
    plain, pretrained = (
        agreement(fitted(steps=3, head_share=0, pretraining=size).score_users(USERS))
        for size in (0, 1)
    )
    assert pretrained > plain + 0.2


def test_normal_scores_follow_only_the_ratings_order():
    squeezed = replace(
        MATRIX, values=np.float32([0, 1, 4, 4.25, 4.5, 5])[MATRIX.values.astype(int)]
    )
    even, uneven = (normal_scores(each)[grades(each.values)] for each in (MATRIX, squeezed))
    assert_allclose(even, uneven, atol=1e-3)
    assert even.mean() == pytest.approx(0, abs=1e-3)
    assert (np.diff(normal_scores(MATRIX)) >= 0).all()


def test_the_prior_learns_the_weights_and_variances_of_its_rows():
    random = np.random.default_rng(1)
    features = np.column_stack([np.ones(4000), random.standard_normal((4000, 3))])
    weights, deviations = random.standard_normal((4, RANK + 1)), np.linspace(0.2, 1, RANK + 1)
    rows = features @ weights + deviations * random.standard_normal((4000, RANK + 1))
    both, prior = np.hstack([features, rows]), Prior.initial(4)
    for _ in range(3):
        prior.redraw(both.T @ both, random)
    assert_allclose(prior.weights, weights, atol=0.1)
    assert_allclose(prior.precisions**-0.5, deviations, rtol=0.06)


def test_the_cube_of_a_normal_has_a_chi_squares_moments():
    draws = _chisquare(np.full(100_000, 11), np.random.default_rng(0).standard_normal(100_000))
    assert_allclose([draws.mean(), draws.var()], [11, 22], rtol=0.02)
