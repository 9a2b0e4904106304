"""Ratings that are few, flat or on an odd scale, and settings that are extreme."""

import logging

import numpy as np
import pytest

import lreap
from tests.contract.planted import table, two_camps

TINY = {
    "one rating": [("a", "x", 5)],
    "one user": [("a", "x", 5), ("a", "y", 2)],
    "one item": [("a", "x", 5), ("b", "x", 2)],
    "no overlap": [("a", "x", 5), ("b", "y", 1), ("c", "z", 3)],
}


def assert_usable(model):
    users, items = [*model.users, "stranger"], [*model.items, "new"]
    scores = model.predict(np.repeat(users, len(items)), np.tile(items, len(users)))
    assert np.isfinite(scores).all()
    lists = model.recommend(list(model.users), include_seen=True)
    assert set(lists.user) == set(model.users)
    assert np.isfinite(lists.score).all()
    for history in ({}, {items[0]: model.ratings_of(users[0]).rating.iloc[0]}):
        newcomer = model.recommend_for(history, include_seen=True)
        assert len(newcomer) > 0
        assert np.isfinite(newcomer.score).all()


@pytest.mark.parametrize("rows", TINY.values(), ids=TINY)
def test_tiny_tables(algorithm, rows):
    assert_usable(algorithm.fit(table(rows), threads=1))


def test_a_file_of_only_fours_gives_lists_and_says_so(algorithm, caplog):
    with caplog.at_level(logging.WARNING):
        model = algorithm.fit(two_camps(8, 6, liked=4.0, disliked=4.0)[0], threads=1)
    assert "no preferences" in caplog.text
    assert_usable(model)


def test_a_user_who_gives_only_fours_gets_a_list(algorithm):
    ratings, _ = two_camps(8, 6)
    ratings.loc[ratings.user == "u0", "rating"] = 4.0
    lists = algorithm.fit(ratings, threads=1).recommend("u0")
    assert len(lists) == 2
    assert np.isfinite(lists.score).all()


def test_zero_is_a_rating(algorithm):
    model = algorithm.fit(table([("a", "x", 0), ("a", "y", 0), ("b", "x", 2)]), threads=1)
    assert model.recommend(["a", "b"])[["user", "item"]].to_numpy().tolist() == [["b", "y"]]


def test_a_negative_or_huge_scale_gives_the_same_order(algorithm):
    def order(low, high):
        model = algorithm.fit(two_camps(8, 6, high, low)[0], threads=1, interest=False)
        assert_usable(model)
        return model.recommend(list(model.users), include_seen=True).item.tolist()

    assert order(-2, 2) == order(1, 5) == order(1, 2000)


def test_extreme_settings_give_a_finite_model_or_an_error(algorithm):
    declared = algorithm.declared()
    extremes = [
        {name: min(declared[name].bounds[1], 1000)} for name in ("rate",) if name in declared
    ]
    extremes.append({name: each.bounds[0] for name, each in declared.items() if each.kind is float})
    for settings in extremes:
        try:
            model = algorithm.with_settings(settings).fit(two_camps(8, 6)[0], threads=1)
        except lreap.LreapError as error:
            assert "rate" in str(error)  # noqa: PT017
        else:
            assert_usable(model)


def test_defaults_lie_within_the_search_ranges(model):
    declared, chosen = model.algorithm.declared(), model.algorithm.training_settings()
    assert None not in chosen.values()
    for name, each in declared.items():
        if name in chosen and each.search and each.kind in (int, float):
            assert each.search[0] <= chosen[name] <= each.search[1], name
