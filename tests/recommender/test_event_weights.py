"""Kinds of event, their counts, and robots."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lreap
from lreap import LREAP, LreapError
from lreap.data.matrix import RatingMatrix
from lreap.data.synthetic import demo_ratings
from lreap.data.tails import modelled_items, without_robots
from lreap.data.views import to_matrix
from lreap.recommender.recommender import parts_of
from tests.data.logs import Event, log_of

QUICK = LREAP(anchors=4, hidden=4, steps=60, validation=False)


@pytest.fixture(scope="module")
def log():
    """Kinds whose names say nothing: `a` is idle, `b` a middling rating and `c` a high one."""
    frame = demo_ratings()[0].to_frame()
    real = frame[["user", "item"]].assign(event=np.where(frame["rating"] == 5, "c", "b"))
    real = real[frame["rating"] >= 3]
    idle = real.assign(item=np.random.default_rng(0).permutation(real["item"]), event="a")
    return pd.concat([real, idle], ignore_index=True)


@pytest.fixture(scope="module")
def model(log):
    return QUICK.fit(log, implicit=True, threads=1)


def test_the_commonest_kind_weighs_least(model):
    weights = model.event_weights
    assert weights["a"] < 0.4 <= weights["b"] < weights["c"] == 1


def test_graded_kinds_teach_a_taste_but_no_stars(model, log):
    scores = pd.Series(model.predict(log["user"], log["item"])).groupby(log["event"]).mean()
    assert scores["a"] < scores["b"] < scores["c"]
    assert parts_of(model).model.default_love > 0
    with pytest.raises(LreapError, match="no expected rating"):
        model.predict("amber-otter", "1", stars=True)


def test_an_explanation_shows_no_rating_that_was_not_given(model):
    reasons = model.explain("amber-otter", "1")
    assert len(reasons) == 5
    assert reasons["rating"].isna().all()


def test_the_weights_hold_for_strangers_in_the_file_and_after_an_update(model, log, tmp_path):
    model.save(tmp_path / "model")
    loaded = lreap.load(tmp_path / "model")
    assert loaded.recommend_for(log).equals(model.recommend(model.users))
    updated = loaded.update(log[:5].assign(user="new", event="d"), forget="amber-otter", threads=1)
    weights = dict(updated.event_weights)
    assert 0 < weights.pop("d") < 1
    assert weights == model.event_weights
    assert parts_of(updated).model.rating_model.training.graded


def test_given_weights_are_kept_and_scaled_to_at_most_1(log):
    small = log[::8]
    given = lreap.EASE().fit(small, implicit=True, event_weights={"A": 10, "b": "1", "c": 0})
    assert given.event_weights == {"a": 1, "b": 0.1, "c": 0.01}
    for weights, message in [
        ({"a": "much"}, "must be a number"),
        (["a"], "maps kinds to numbers"),
    ]:
        with pytest.raises(LreapError, match=message):
            lreap.EASE().fit(small, implicit=True, event_weights=weights)


def test_names_say_what_is_the_goal_and_what_a_refusal():
    kinds = ["Purchase"] * 6 + ["view"] * 20 + ["wishlist"] * 3 + ["remove_from_cart"]
    log = pd.DataFrame({"user": np.arange(30) % 4, "item": np.arange(30) % 9, "event": kinds})
    weights = lreap.EASE().fit(log, implicit=True).event_weights
    assert sorted(weights, key=weights.get) == ["remove_from_cart", "view", "wishlist", "purchase"]


@given(st.floats(0, 1), st.floats(0, 1))
def test_repeats_add_strength_but_never_pass_a_top_rating(weight, repeats):
    log = log_of([Event("a", f"x{count}", 0, "view", count) for count in (1, 10, 100, 10**6)])
    kinds = replace(log.kinds, weights={"view": weight}, repeats=repeats)
    strengths = to_matrix(replace(log, kinds=kinds)).values
    assert (np.diff(strengths) >= 0).all()
    assert 0 < strengths[0] <= strengths[-1] <= 5


def test_a_robot_with_a_million_clicks_barely_changes_the_lists(films):
    clicks, random = films[0][["user", "item"]], np.random.default_rng(0)
    targets = np.r_[np.full(500_000, 7), random.integers(1, 5_000, 500_000)].astype(str)
    flooded = pd.concat([clicks, pd.DataFrame({"user": "robot", "item": targets})])
    clean, attacked = (
        QUICK.fit(log, implicit=True, threads=1).recommend(clicks["user"].unique())
        for log in (clicks, flooded)
    )
    assert len(clean.merge(attacked, on=["user", "item"])) > 0.8 * len(clean)


def matrix_of(lengths):
    rows = np.arange(len(lengths)).repeat(lengths)
    columns = np.concatenate([np.arange(length) for length in lengths])
    return RatingMatrix.from_entries(
        rows, columns, np.ones(len(rows)), (len(lengths), max(lengths))
    )


def test_only_a_row_that_is_too_long_for_a_person_is_thinned():
    assert list(without_robots(matrix_of([40] * 30 + [700, 9000])).row_counts[-3:]) == [
        40,
        700,
        800,
    ]


def test_items_rated_once_cost_little(tmp_path, monkeypatch):
    monkeypatch.setattr("lreap.data.tails.LARGE_CATALOGUE", 100)
    assert modelled_items(matrix_of([150] * 10 + [20_000])).sum() == 150
    table = pd.DataFrame({"user": np.arange(20_000) % 200, "item": np.arange(20_000)})
    model = QUICK.fit(table.assign(rating=1 + np.arange(20_000) // 200 % 5), threads=1)
    model.save(tmp_path / "model")
    # Most of it is the dense links among the head.
    assert (tmp_path / "model").stat().st_size < 120 * len(table)
    assert lreap.load(tmp_path / "model").recommend("3").equals(model.recommend("3"))


def test_links_reach_items_far_outside_the_head():
    """Each of 1,500 groups of four items is bought by three users of its own."""
    users = np.arange(4_500).repeat(4)
    log = pd.DataFrame({"user": users, "item": users // 3 * 4 + np.arange(len(users)) % 4})
    model = QUICK.fit(log, implicit=True, threads=1)
    assert set(model.recommend_for({5_996: None}, 3)["item"]) == {"5997", "5998", "5999"}
