"""Fits of odd logs, what a fit says, and what an update keeps."""

import logging
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings

import lreap
from lreap import LreapError
from lreap.data.views import to_matrix
from lreap.ranking.features import FEATURES
from lreap.recommender.items import with_items
from lreap.recommender.recommender import Recommender, parts_of
from tests.data.logs import log_of, logs
from tests.ranking.logs import DAY, HORIZONS, LOGS, START, fit, items, model_of, shop_log


def table(users, items, **columns):
    return pd.DataFrame({"user": list(users), "item": list(items), **columns})


DAYS = START + DAY * np.arange(6)
ODD_LOGS = {
    "one event": table("a", "x"),
    "one rating": table("a", "x", rating=4, time=START),
    "one user": table("aaaaaa", "uvwxyz", time=DAYS),
    "one user who comes back": table("aaaaaa", "xyxyxy", time=DAYS),
    "one item": table("abcdef", "xxxxxx", time=DAYS),
    "one pair": table("aaaaaa", "xxxxxx", time=DAYS),
    "one time": table("aabbcc", "xyyzzx", time=START),
    "two times": table("aabbcc", "xyyzzx", time=[START, START + 1] * 3),
    "one event each": table("abcdef", "xyzxyz", time=DAYS),
    "one basket each": table("aabbcc", "xyyzzx", time=DAYS[::2].repeat(2)),
    "sessions without times": table("aaaabb", "xyxzzx", session=list("ppqqrr")),
    "the lowest rating alone": table("aabbcc", "xyyzzx", rating=1, time=DAYS),
    "a user who only dislikes": table(
        "aabbcc", "xyyzzx", time=DAYS, event=["dislike"] * 2 + ["view"] * 4
    ),
    "interest only at the end": table(
        "aabbcc", "xyyzzx", time=DAYS, event=["impression"] * 4 + ["view"] * 2
    ),
    "interest only at the start": table(
        "aabbcc", "xyyzzx", time=DAYS, event=["view"] * 2 + ["impression"] * 4
    ),
}


def assert_gives_lists(model):
    for horizon in HORIZONS:
        users = [*model.users, "nobody"]
        controls = {"horizon": horizon, "reasons": True, "unknown": "fallback"}
        assert np.isfinite(model.recommend(users, **controls)["score"]).all()
        listed = model.recommend(users, include_seen=True, **controls)
        assert len(listed) == len(users) * len(model.items)
        assert np.isfinite(listed["score"]).all()
    assert np.isfinite(model.explain(users[0], model.items.names[0])["effect"]).all()


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("name", ODD_LOGS)
@pytest.mark.parametrize("catalogue", [False, True])
def test_a_tiny_or_odd_log_gives_lists_and_a_file(name, catalogue, tmp_path):
    rows = pd.DataFrame({"item": list("xyzn"), "genre": list("gghh")}) if catalogue else None
    model = fit(ODD_LOGS[name], items=rows)
    assert_gives_lists(model)
    model.save(tmp_path / "model")
    assert lreap.load(tmp_path / "model").recommend_for({}).equals(model.recommend_for({}))
    assert_gives_lists(model.update(ODD_LOGS[name].assign(user="later"), threads=1))


@pytest.mark.filterwarnings("error::RuntimeWarning")
@settings(max_examples=25)
@given(logs())
def test_any_small_log_that_shows_interest_gives_lists(events):
    log = log_of(events)
    if (to_matrix(log).values > 0).any():
        assert_gives_lists(lreap.LREAP(anchors=2, steps=2).fit(log, implicit=True, threads=1))


@pytest.mark.parametrize("kind", ["dislike", "impression"])
def test_a_log_with_no_interest_is_refused(kind):
    with pytest.raises(LreapError, match="None of these events counts for an item"):
        fit(table("aabb", "xyyz", event=kind))


def test_sessions_need_no_users():
    random = np.random.default_rng(0)
    rows = [
        (f"s{session}", f"i{(first + step) % 40}", START + session * 3600 + step)
        for session, first in enumerate(random.integers(40, size=300))
        for step in range(4)
    ]
    model = fit(pd.DataFrame(rows, columns=["session", "item", "time"]))
    assert items(model.recommend_for({"i7": None, "i8": None}, 1, horizon="next")) == ["i9"]


def test_a_fit_says_the_share_of_repeats_and_the_features_that_matter(caplog):
    log = LOGS["grocer"]()
    with caplog.at_level(logging.INFO, "lreap"):
        fit(log)
    share = log.duplicated(["user", "item"]).mean()
    assert f"{share:.0%} of the events are repeats, so lists may hold items" in caplog.text
    named = re.findall(r"(\w+) \d+%", caplog.text.partition("matter most")[2])
    assert named
    assert set(named) <= set(FEATURES)


def test_one_kind_of_purchase_weighs_1():
    assert model_of("grocer").event_weights == {"purchase": 1}


def test_a_negative_kind_is_never_the_goal_and_a_guess_is_said_aloud(caplog):
    kinds = ["view"] * 6 + ["save"] * 2 + ["not_interested"]
    weights = fit(table("aaabbbccc", "xyzxyzxyz", event=kinds)).event_weights
    assert weights["not_interested"] < 0 < weights["view"] < weights["save"] == 1
    assert "'save', is taken to be the goal" in caplog.text


def networks(model):
    found = parts_of(model).model.ranker.networks
    return {task: network.first.tobytes() for task, network in found.items()}


def test_an_update_keeps_the_networks_until_the_log_has_doubled():
    log = LOGS["grocer"]().sort_values("time")
    third = len(log) // 3
    first = fit(log[:third])
    grown = first.update(log[third : third + 300], threads=1)
    assert networks(grown) == networks(first) != {}
    assert not grown.recommend("h1").equals(first.recommend("h1"))
    tripled = grown.update(log[third + 300 :], threads=1)
    assert networks(tripled).keys() >= networks(first).keys()
    assert not networks(tripled).items() & networks(first).items()


def test_an_update_that_brings_repeats_learns_them():
    log = LOGS["grocer"]().sort_values("time")
    again = log.duplicated(["user", "item"])
    model = fit(log[~again])
    assert "basics-milk" not in items(model.recommend("h1"))
    assert "basics-milk" in items(model.update(log[again], threads=1).recommend("h1"))


@pytest.mark.parametrize("name", LOGS)
def test_items_that_are_added_later_change_no_other_score(name, tmp_path):
    model = model_of(name)
    Recommender(with_items(parts_of(model), ids=["new", "newer"])).save(tmp_path / "model")
    wider, users = lreap.load(tmp_path / "model"), model.users.names[:20]
    stranger = {"new": 5, model.items.names[0]: 5}
    for horizon in HORIZONS:
        before, after = (each.recommend(users, horizon=horizon) for each in (model, wider))
        assert after.equals(before)
        listed = wider.recommend_for(stranger, allow=["newer"], horizon=horizon, reasons=True)
        assert items(listed) == ["newer"]
        assert np.isfinite(listed["score"]).all()


def test_an_item_that_is_added_later_goes_to_those_who_take_its_kind():
    names = shop_log()["item"].unique()
    model = fit(shop_log(), items=pd.DataFrame({"item": names, "genre": [n[0] for n in names]}))
    wider = model.update(items=pd.DataFrame({"item": ["a99", "b99"], "genre": ["a", "b"]}))
    for user, item in ("u0", "a99"), ("u1", "b99"):
        listed = wider.recommend(user, explore=0.1, reasons=True)
        explored = listed[listed["explored"]]
        assert items(explored) == [item]
        assert explored["because"].item()[0] == item[0]
        assert listed["item"][0] != item
