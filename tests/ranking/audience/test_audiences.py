"""The users most likely to take an item."""

import io
from functools import cache

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

import lreap
from lreap.cli.main import main
from lreap.data.synthetic import demo_ratings
from lreap.data.synthetic_grocer import demo_grocer
from lreap.ranking.audience.crowd import Crowd
from lreap.ranking.audience.features import Prospects
from lreap.ranking.audience.profiles import Profiler
from lreap.ranking.audience.scoring import user_scores
from lreap.recommender.recommender import parts_of

ORDERS, PRODUCTS, HOUSEHOLDS = demo_grocer()
CUT = ORDERS["time"].quantile(0.85)
PAST, COMING = ORDERS[ORDERS["time"] <= CUT], ORDERS[ORDERS["time"] > CUT]
ITEM = "basics-pasta"
BUYERS = set(PAST["user"][PAST["item"] == ITEM])
EVERYONE = 1000


@cache
def grocer():
    return lreap.LREAP().fit(PAST, implicit=True, items=PRODUCTS, threads=1)


def hits(audiences):
    return len(audiences.merge(COMING[["user", "item"]].drop_duplicates()))


def test_it_finds_as_many_buyers_as_the_items_own_best_customers_hold():
    counts = PAST.groupby(["item", "user"]).size().sort_values(ascending=False, kind="stable")
    own = counts.groupby("item").head(30).reset_index()[["item", "user"]]
    assert parts_of(grocer()).model.audience
    assert hits(grocer().audience(PAST["item"].unique(), 30)) > 0.98 * hits(own)


def test_repeats_part_new_buyers_from_returning_ones_in_the_same_order():
    everyone = grocer().audience(ITEM, EVERYONE)
    assert list(everyone) == ["item", "rank", "user", "score"]
    assert sorted(everyone["user"]) == sorted(PAST["user"].unique())
    assert everyone["score"].is_monotonic_decreasing
    returning = everyone["user"].isin(BUYERS)
    for repeats, wanted in ("only", returning), ("never", ~returning):
        found = grocer().audience(ITEM, EVERYONE, repeats=repeats)
        assert list(found["user"]) == list(everyone["user"][wanted])
        assert list(found["rank"]) == list(range(1, wanted.sum() + 1))


def test_a_new_item_goes_to_those_who_buy_its_like():
    owners = set(HOUSEHOLDS["user"][HOUSEHOLDS["cat"] == "yes"])
    row = {"item": ["tuna-treats"], "department": ["pets"], "category": ["cat food"]}
    later = grocer().update(items=pd.DataFrame(row))
    for item in "evergreen-cat-food", "tuna-treats":
        assert later.audience(item, 20)["user"].isin(owners).mean() >= 0.9
        assert later.audience(item, repeats="only").empty


@pytest.mark.parametrize("timed", [True, False])
@pytest.mark.parametrize(
    "estimator", [lreap.LREAP(anchors=4, steps=25), lreap.EASE()], ids=["ranker", "none"]
)
def test_a_film_goes_to_fans_of_its_genre_who_have_not_rated_it(estimator, timed):
    ratings, titles = demo_ratings()
    frame = ratings.to_frame()
    model = estimator.fit(frame if timed else frame.drop(columns="time"), threads=1)
    genres = frame["item"].map(titles).str.extract(r"\((.*)\)")[0]
    loved = frame.groupby(["user", genres])["rating"].mean().unstack().idxmax(axis=1)
    found = model.audience(list(titles)[::20], 10)
    assert found.merge(frame, on=["user", "item"]).empty
    genre = found["item"].map(titles).str.extract(r"\((.*)\)")[0]
    assert (found["user"].map(loved) == genre).mean() > 0.7
    fans = model.audience("1", EVERYONE, repeats="only")
    assert set(fans["user"]) == set(frame.query("item == '1' and rating >= 3")["user"])


def test_whoever_disliked_the_item_or_sent_it_back_is_no_returning_buyer():
    events = [(user, "tea", "purchase", time) for user in ("ann", "bob", "cy") for time in (1, 2)]
    events += [("bob", "tea", "dislike", 3), ("di", "jam", "purchase", 1)]
    events += [("di", "tea", "purchase", 2), ("di", "tea", "refund", 3)]
    frame = pd.DataFrame(events, columns=["user", "item", "event", "time"])
    model = lreap.EASE().fit(frame, implicit=True, threads=1)
    assert set(model.audience("tea")["user"]) == {"ann", "cy", "di"}
    assert set(model.audience("tea", repeats="only")["user"]) == {"ann", "cy"}


def test_a_score_follows_from_the_history_whoever_else_is_scored():
    fitted = parts_of(grocer())
    crowd = fitted.crowd
    profile = Profiler(crowd, fitted.model.features).of(7)
    some = np.array([250, 3, 41])
    few = Crowd(crowd.histories.take_rows(some), crowd.now, crowd.span)
    scores = [user_scores(fitted.model.audience, Prospects(each, profile)) for each in (crowd, few)]
    np.testing.assert_allclose(scores[0][some], scores[1], atol=1e-5)


def test_it_survives_saving_and_updating(tmp_path):
    grocer().save(tmp_path / "grocer.lreap")
    found = grocer().audience(ITEM)
    assert lreap.load(tmp_path / "grocer.lreap").audience(ITEM).equals(found)
    updated = grocer().update(COMING, forget=found["user"][0], threads=1)
    assert parts_of(updated).model.audience is parts_of(grocer()).model.audience
    assert found["user"][0] not in set(updated.audience(ITEM, EVERYONE)["user"])


@settings(max_examples=15)
@given(st.lists(st.tuples(*[st.integers(0, 5)] * 3), min_size=2, max_size=30), st.booleans())
def test_any_small_log_gives_each_user_at_most_once(rows, timed):
    frame = pd.DataFrame(rows, columns=["user", "item", "time"])
    model = lreap.LREAP().fit(frame.iloc[:, : 2 + timed], implicit=True, threads=1)
    found = model.audience(model.items)
    assert np.isfinite(found["score"]).all()
    assert not found.duplicated(["item", "user"]).any()
    new = model.audience(model.items, repeats="never")
    pairs = len(frame.drop_duplicates(["user", "item"]))
    assert len(new) == len(model.users) * len(model.items) - pairs


@pytest.mark.parametrize(
    ("asked", "cause"),
    [
        ({"items": [ITEM, "unicorn"]}, "no item 'unicorn'"),
        ({"items": ITEM, "n": 0}, "n must be"),
        ({"items": ITEM, "repeats": "always"}, "repeats must be"),
    ],
)
def test_a_bad_question_is_refused(asked, cause):
    with pytest.raises(lreap.LreapError, match=cause):
        grocer().audience(**asked)


def test_no_items_give_an_empty_table():
    assert grocer().audience([]).shape == (0, 4)


def test_the_command_gives_the_same_table_and_replaces_only_its_own(tmp_path, monkeypatch):
    def run(*words):
        return CliRunner().invoke(main, ["audience", "grocer.lreap", *words])

    monkeypatch.chdir(tmp_path)
    grocer().save("grocer.lreap")
    PAST.to_csv("orders.csv", index=False)
    asked = "--item", ITEM, "meadow-tea", "-n", "5", "--repeats", "never"
    pd.testing.assert_frame_equal(
        pd.read_csv(io.StringIO(run(*asked).stdout)),
        grocer().audience([ITEM, "meadow-tea"], 5, repeats="never"),
    )
    assert [run(*asked, "-o", "out.csv").exit_code for _ in range(2)] == [0, 0]
    assert "its own kind" in run(*asked, "-o", "orders.csv").stderr
    assert "--item" in run().stderr
    assert run("--item", ITEM, "unicorn").stdout == ""


def test_a_new_items_first_buyer_does_not_drown_the_catalogue():
    owners = set(HOUSEHOLDS["user"][HOUSEHOLDS["cat"] == "yes"])
    first = PAST[PAST["item"] == "basics-cat-food"].tail(1).assign(item="evergreen-cat-food")
    found = grocer().update(first, threads=1).audience("evergreen-cat-food", 20)
    assert found["user"].isin(owners).mean() >= 0.6
