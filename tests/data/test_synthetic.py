import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lreap import LreapError
from lreap.data.synthetic import demo_ratings
from lreap.data.synthetic_grocer import demo_grocer
from tests.long_tailed import long_tailed


def test_the_demo_follows_its_seed():
    first, again, other = (demo_ratings(seed)[0].to_frame() for seed in (0, 0, 1))
    assert first.equals(again)
    assert not first.equals(other)
    assert list(first) == ["user", "item", "rating", "time"]


def test_every_demo_film_has_its_own_title():
    ratings, titles = demo_ratings()
    assert set(titles) == set(ratings.items)
    assert len(set(titles.values())) == len(titles)


def test_demo_users_love_one_genre_far_more_than_another():
    ratings, titles = demo_ratings()
    frame = ratings.to_frame()
    genre = frame.item.map(titles).str.extract(r"\((.*)\)")[0]
    by_genre = frame.groupby(["user", genre]).rating.mean().unstack()
    assert (by_genre.max(axis=1) - by_genre.min(axis=1)).median() > 2
    assert by_genre.idxmax(axis=1).value_counts().min() > 80


@given(st.integers(1, 40), st.integers(1, 40), st.floats(0, 1), st.integers(0, 9))
def test_long_tailed_has_exactly_the_size_asked_for(users, items, fullness, seed):
    least = max(users, items)
    count = least + int(fullness * (users * items - least))
    ratings = long_tailed(count, users, items, seed)
    assert len(ratings) == count
    assert (np.diff(ratings.rows.astype(int) * items + ratings.columns) > 0).all()
    assert set(ratings.rows) == set(range(users))
    assert set(ratings.columns) == set(range(items))
    assert set(ratings.values) <= {1, 2, 3, 4, 5}


def test_long_tailed_is_skewed_and_sorted_across_blocks():
    ratings = long_tailed(600_000)
    assert (np.diff(ratings.rows.astype(int) * len(ratings.items) + ratings.columns) > 0).all()
    for side in (ratings.rows, ratings.columns):
        counts = np.sort(np.bincount(side))
        assert counts[-len(counts) // 10 :].sum() > 0.3 * len(ratings)


def test_long_tailed_plants_taste_beyond_biases():
    grid = long_tailed(40_000, 200, 200).values.reshape(200, 200)
    residue = grid - grid.mean(0) - grid.mean(1, keepdims=True) + grid.mean()
    strengths = np.linalg.svd(residue, compute_uv=False)
    assert strengths[0] > 2 * strengths[10]


def test_more_ratings_than_pairs_are_refused():
    with pytest.raises(LreapError, match="from 3 to 6 ratings"):
        long_tailed(7, 2, 3)


def test_the_grocer_has_repeats_errands_and_attributes_that_matter():
    orders, products, households = demo_grocer()
    assert orders.equals(demo_grocer()[0])
    assert orders.duplicated(["user", "item"]).mean() > 0.3
    assert set(orders["item"]) < set(products["item"])
    assert set(orders["user"]) < set(households["user"])
    lines = orders.merge(products).merge(households)
    baskets = pd.crosstab(lines["order_id"], lines["category"]) > 0
    assert baskets["tomato sauce"][baskets["pasta"]].mean() > 3 * baskets["tomato sauce"].mean()
    assert (lines["cat"][lines["department"] == "pets"] == "yes").mean() > 0.9
