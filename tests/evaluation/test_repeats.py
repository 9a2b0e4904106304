"""Logs in which people come back to items."""

import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import lreap
from lreap.cli.main import main
from lreap.evaluation import splits, time_splits
from lreap.evaluation.comparison import default_models
from lreap.evaluation.plan import Plan
from tests.evaluation.test_lists import plain_ndcg


def log_of(rows, *more):
    frame = pd.DataFrame(rows, columns=["user", "item", "time", *more])
    return lreap.read_ratings(frame, implicit=True)


def pairs(log):
    return sorted(log.to_events()[["user", "item"]].itertuples(index=False, name=None))


@pytest.fixture(scope="module")
def groceries():
    """Each of 60 households fills 12 baskets, mostly from its own eight staples."""
    random = np.random.default_rng(0)
    rows = []
    for user in range(60):
        staples = random.choice(50, 8, replace=False)
        for time in 10**9 + random.choice(10**7, 12, replace=False):
            basket = {*random.choice(staples, 3), random.integers(50)}
            rows += [(f"u{user}", f"i{item}", time) for item in basket]
    return pd.DataFrame(rows, columns=["user", "item", "time"])


def next_baskets(table):
    cut = time_splits.next_basket(lreap.read_ratings(table, implicit=True)).train.times.max()
    assert (table.time <= cut).mean() == pytest.approx(0.9, abs=0.002)
    later = table[table.time > cut]
    return table[table.time <= cut], later[
        later.time == later.groupby("user").time.transform("min")
    ]


def test_events_are_cut_before_they_are_merged():
    milk = log_of([("ann", "milk", day) for day in ("2024-01-01", "2024-01-08", "2024-03-01")])
    (split,) = time_splits.from_date(milk, "2024-02-01")
    assert (len(split.train), len(split.test)) == (2, 1)
    assert split.counts()["repeat_share"] == 1


def test_only_what_was_taken_is_to_find():
    events = [("milk", "purchase"), ("tea", "impression"), ("tea", "purchase")]
    events += [("ad", "impression"), ("jam", "view"), ("jam", "dislike")]
    events += [("hat", "purchase"), ("hat", "return")]
    log = log_of(
        [("ann", item, 10**9 + at, kind) for at, (item, kind) in enumerate(events)], "event"
    )
    (split,) = time_splits.from_date(log, 10**9 + 2)
    assert pairs(split.test) == [("ann", "tea")]
    assert split.relevant.all()
    assert not split.is_repeat.any()
    last = time_splits.leave_last(log, 0)
    assert pairs(last.test) == [("ann", "tea")]
    assert len(last.train) == 2


def test_a_named_basket_is_found_whole_and_never_in_part():
    rows = [("ann", f"old{at}", at, f"s{at}") for at in range(35)]
    rows += [("ann", "a", 50, "begun"), ("ann", "b", 51, "begun")]
    rows += [("ann", "old1", 60, "next"), ("ann", "c", 62, "next"), ("ann", "d", 61, "other")]
    split = time_splits.next_basket(
        log_of([(u, i, 10**9 + t, s) for u, i, t, s in rows], "session")
    )
    assert pairs(split.test) == [("ann", "c"), ("ann", "old1")]


@pytest.mark.parametrize("repeats", ["auto", "never", "only"])
def test_repeats_and_new_items_have_their_own_figures(groceries, repeats):
    train, test = next_baskets(groceries)
    model = lreap.PersonalPopularity().fit(train, implicit=True)
    lists = model.recommend(model.users, repeats=repeats)
    again = (test.user + test.item).isin(train.user + train.item)
    found = lreap.evaluate(
        groceries, "personal-popularity", implicit=True, next_basket=True, repeats=repeats
    )
    groups = found.groups.set_index("group").list_ndcg
    assert found.results.list_ndcg[0] == pytest.approx(plain_ndcg(lists, test).mean())
    assert groups["repeats"] == pytest.approx(plain_ndcg(lists, test[again]).mean())
    assert groups["new_to_user"] == pytest.approx(plain_ndcg(lists, test[~again]).mean())
    assert (groups["repeats"] == 0) == (repeats == "never")
    assert found.counts.repeat_share[0] == pytest.approx(again.mean())


def test_the_command_takes_both_meanings_of_repeats(groceries, tmp_path):
    groceries.to_csv(tmp_path / "log.csv", index=False)
    flags = "--implicit --next-basket --models covisit --repeats only --repeats 2 --json"
    result = CliRunner().invoke(main, ["evaluate", str(tmp_path / "log.csv"), *flags.split()])
    found = json.loads(result.stdout)
    assert len(found["counts"]) == 2
    assert {row["group"]: row["list_ndcg"] for row in found["groups"]}["new_to_user"] == 0
    assert "of the items to find are repeats" in result.stderr
    assert "Repeats, " in result.stderr


def test_the_default_rivals_follow_the_log(groceries):
    def rivals(table):
        models = default_models(lreap.read_ratings(table, implicit=True), Plan(by_time=0.1))
        return {"personal-popularity", "covisit"} & set(models)

    assert rivals(groceries) == {"personal-popularity", "covisit"}
    assert rivals(groceries.drop_duplicates(["user", "time"])) == {"personal-popularity"}
    assert rivals(groceries.drop_duplicates(["user", "item"])) == set()


def test_an_own_model_may_list_repeats(groceries):
    class Own:
        def fit(self, frame):
            self.counts = frame.set_index(["user", "item"])["count"]

        def predict(self, users, items):
            return self.counts.reindex(list(zip(users, items, strict=True))).fillna(0)

    found = lreap.evaluate(groceries, Own(), implicit=True, next_basket=True)
    assert found.groups.set_index("group").list_ndcg["repeats"] > 0.5


def test_a_fitted_model_is_tested_only_on_what_came_since(groceries):
    train, _ = next_baskets(groceries)
    since = groceries[groceries.time > train.time.max()]
    model = lreap.PersonalPopularity().fit(train, implicit=True)
    whole, rest = (lreap.evaluate(fitted=model, test=test) for test in (groceries, since))
    pd.testing.assert_frame_equal(whole.results, rest.results)
    assert whole.counts.repeat_share[0] > 0.5


@pytest.mark.parametrize("timed", [True, False])
def test_a_random_split_of_visits_has_repeats_to_find(groceries, timed):
    table = groceries if timed else groceries.drop(columns="time")
    forward, backward = (
        splits.random_share(lreap.read_ratings(rows, implicit=True), 0.2, 0)
        for rows in (table, table[::-1])
    )
    assert forward.counts()["repeat_share"] > 0.5
    assert forward.digest == backward.digest
