import numpy as np
import pytest

from lreap.data.log import from_columns
from lreap.evaluation.splits import given_n, validation
from lreap.evaluation.validation import AGREEMENT, NDCG, measure_for, validation_scores, winner


def agreement(table, split):
    """The score of a model whose users-by-items scores are `table`, with a last row and column."""
    return validation_scores(lambda users, items: table[users, items], split, AGREEMENT).mean()


def test_ndcg_is_kept_for_long_lists(ratings):
    users, items = np.divmod(np.arange(600), 60)
    assert measure_for(validation(from_columns(users, items, items % 5), 0)) == NDCG
    assert measure_for(validation(given_n(ratings, 5, 0).train, 0)) == AGREEMENT


def test_agreement_follows_its_definition(ratings):
    split = validation(ratings, 0)
    table = np.linspace(0, 3, 61) + np.random.default_rng(0).normal(size=(81, 61))
    users, items = split.test_pairs
    known_users, known = split.train.rows, split.train.values
    right = []
    for user, item, rating in zip(users, items, split.test.values, strict=True):
        above = (1 + np.sign(table[user, item] - table[user, items]).mean()) / 2
        others = known[(known_users == user) & (known != rating)]
        right += [above if rating > other else 1 - above for other in others]
    assert np.mean(right) > 0.6
    assert agreement(table, split) == pytest.approx(np.mean(right), abs=0.01)


def test_learning_the_training_ratings_by_heart_earns_nothing(ratings):
    split = validation(given_n(ratings, 5, 0).train, 0)
    table = np.full((81, 61), 3.0)
    table[split.train.rows, split.train.columns] = split.train.values
    assert agreement(table, split) == pytest.approx(0.5, abs=0.01)


def test_only_a_clear_gain_unseats_the_first_trial():
    first, noise = np.random.default_rng(0).normal(size=(2, 100))
    noise -= noise.mean()
    lucky, sure = first + 0.1 + noise, first + 0.05 + noise / 10
    assert winner([first, lucky, None]) == 0
    assert winner([first, lucky, sure]) == 2
    assert winner([None, lucky, sure]) == 1
    assert winner([first[:1], lucky[:1]]) == 0
