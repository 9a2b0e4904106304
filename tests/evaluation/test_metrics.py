from itertools import combinations, permutations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score, ndcg_score

from lreap import LreapError
from lreap.data.scale import Scale
from lreap.evaluation.metrics import Ranking, liked
from tests.means import list_metrics, rated_item_metrics

STARS = Scale(1, 5)
ROWS = st.lists(
    st.tuples(st.integers(0, 2), st.integers(1, 5), st.integers(0, 2)), min_size=1, max_size=6
)


def one_user(ratings, scores, scale=STARS, k=10):
    return rated_item_metrics(["a"] * len(ratings), ratings, scores, scale, k)


def plain_metrics(ratings, k):
    """The definitions, for ratings in ranked order."""

    def dcg(order):
        return sum((2**rating - 1) / np.log2(place + 2) for place, rating in enumerate(order[:k]))

    hits = [place for place, rating in enumerate(ratings) if rating >= 4]
    pairs = [first > second for first, second in combinations(ratings, 2) if first != second]
    return (
        dcg(ratings) / dcg(sorted(ratings, reverse=True)),
        np.mean([(found + 1) / (place + 1) for found, place in enumerate(hits)] or np.nan),
        np.mean(pairs or np.nan),
    )


@given(ROWS, st.integers(1, 4))
def test_ties_get_the_mean_over_their_orders(rows, k):
    ranking = Ranking(*zip(*rows, strict=True))
    found = np.array(list(ranking.metrics(STARS, k).values()))
    for column, user in enumerate(ranking.users):
        own = [row for row in rows if row[0] == user]
        orders = [sorted(order, key=lambda row: -row[2]) for order in permutations(own)]
        expected = np.mean([plain_metrics([row[1] for row in o], k) for o in orders], axis=0)
        np.testing.assert_allclose(found[:, column], expected)


def test_agrees_with_scikit_learn():
    random = np.random.default_rng(0)
    users, ratings = random.integers(20, size=800), random.integers(1, 6, size=800)
    scores = ratings + random.normal(0, 2, 800)
    own = [users == user for user in range(20)]
    for marks in (scores, scores.round()):
        ndcg = [ndcg_score([2.0 ** ratings[rows] - 1], [marks[rows]], k=10) for rows in own]
        assert Ranking(users, ratings, marks).ndcg(STARS, 10) == pytest.approx(ndcg)
    ap = [average_precision_score(ratings[rows] >= 4, scores[rows]) for rows in own]
    assert Ranking(users, ratings, scores).average_precision(STARS) == pytest.approx(ap)


def test_pairwise_accuracy_takes_continuous_ratings():
    ratings, scores = np.random.default_rng(0).random((2, 70))
    agree = np.subtract.outer(ratings, ratings) * np.subtract.outer(scores, scores) > 0
    found = one_user(ratings, scores, Scale(0, 1))["pairwise"]
    assert found == pytest.approx(agree.sum() / (70 * 69))


@pytest.mark.parametrize("ratings", list(permutations([5, 3, 1])))
def test_tied_scores_in_any_row_order(ratings):
    assert one_user(ratings, [0, 0, 0])["ndcg"] == pytest.approx(0.7713, abs=5e-5)


def test_cut_off():
    assert one_user([5, 4, 2, 1], [3, 4, 2, 1], k=2)["ndcg"] == pytest.approx(0.8541, abs=5e-5)


def test_half_stars():
    assert one_user([3.5, 3.0], [0, 1], Scale(0.5, 5))["ndcg"] == pytest.approx(0.9170, abs=5e-5)


@pytest.mark.parametrize(("low", "high"), [(-2, 2), (1, 2000), (0, 10)])
def test_other_scales_are_mapped_onto_one_to_five(low, high):
    stars, scores = np.array([1, 5, 4, 2]), [4, 1, 2, 3]
    scale = Scale(low, high)
    assert one_user(scale.from_stars(stars), scores, scale) == pytest.approx(
        one_user(stars, scores)
    )


def test_the_liked_threshold_survives_rounding():
    assert liked(np.array([0.6, 0.8]), Scale(0.2, 1.0)).tolist() == [False, True]
    assert liked(np.array([0.3, 0.4]), Scale(0.1, 0.5)).tolist() == [False, True]


def test_a_user_with_only_zeros_has_nothing_to_get_wrong():
    found = one_user([0, 0], [1, 2], Scale(0, 5))
    assert found == pytest.approx({"ndcg": 1, "ap": np.nan, "pairwise": np.nan}, nan_ok=True)


@pytest.mark.parametrize(("scores", "cause"), [([1, np.nan], "NaN"), ([1], "1 scores")])
def test_bad_scores_are_refused(scores, cause):
    with pytest.raises(LreapError, match=cause):
        one_user([1, 2], scores)


def test_list_metrics_on_a_worked_example():
    test = pd.DataFrame(
        [("a", "x", 5), ("a", "y", 1), ("a", "z", 4), ("b", "x", 4), ("c", "x", 2)],
        columns=["user", "item", "rating"],
    )
    # b has no list, c likes nothing, and z falls past the cut-off.
    lists = pd.DataFrame({"user": [*"aaaac"], "item": [*"ywxzx"]})
    assert list_metrics(lists, test, STARS, catalogue=6, k=3) == pytest.approx(
        {
            "list_ndcg": 0.5 / (1 + 1 / np.log2(3)) / 2,
            "recall": 0.25,
            "disliked": 0.5,
            "coverage": 0.5,
        }
    )
    with pytest.raises(LreapError, match="twice"):
        list_metrics(pd.concat([lists, lists]), test, STARS, catalogue=6)
