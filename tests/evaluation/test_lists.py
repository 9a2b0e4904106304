"""Lists, scored as they will be used."""

import numpy as np
import pandas as pd
import pytest

import lreap
from lreap.evaluation import assessment, time_splits


def plain_ndcg(lists, wanted, k=10):
    """Each user's binary NDCG, from frames of `user` and `item`."""
    discounts, found = 1 / np.log2(np.arange(k) + 2), {}
    for user, items in wanted.groupby("user")["item"]:
        hits = lists[lists.user == user].item[:k].isin(items).to_numpy()
        found[user] = discounts[: len(hits)][hits].sum() / discounts[: len(items)].sum()
    return pd.Series(found)


@pytest.fixture(scope="module")
def growing(ratings):
    """Twenty users and five items arrive in the last fifth of the time."""
    table = ratings.to_frame()
    late = (table.user.astype(int) >= 60) | (table.item.astype(int) >= 55)
    return table.assign(time=np.where(late, 1.09e9 + (table.time - 1e9) / 10, table.time))


def test_users_with_no_history_and_new_items_have_their_own_figures(growing, caplog):
    train, test = growing[growing.time < 1.09e9], growing[growing.time >= 1.09e9]
    lists = lreap.EASE().fit(train).recommend(test.user.unique(), 20, unknown="fallback")
    liked = test[test.rating >= 4]
    known, each = liked.user.isin(train.user), plain_ndcg(lists, liked)
    found = lreap.evaluate(growing, "ease", from_date=1_090_000_000, lists=True, k=[10, 20])
    groups, headline = found.groups.set_index("group"), found.results.iloc[0]
    assert headline.list_ndcg == pytest.approx(plain_ndcg(lists, liked[known]).mean())
    assert headline["list_ndcg@20"] == pytest.approx(plain_ndcg(lists, liked[known], 20).mean())
    assert groups.list_ndcg["no_history"] == pytest.approx(plain_ndcg(lists, liked[~known]).mean())
    assert groups.list_ndcg["new_items"] == 0
    assert groups.users["no_history"] == 20
    per_user = found.per_user.set_index("user").list_ndcg.dropna()
    assert per_user.to_dict() == pytest.approx(each.to_dict())
    assert "Users with no history, 20 users scored" in repr(found)
    assert f"List NDCG@10 rests on only {liked[known].user.nunique()} users" in caplog.text


def test_a_part_of_the_test_leaves_out_users_with_nothing_to_order(ratings):
    table = ratings.to_frame()
    new = pd.DataFrame({"user": ["1", "2", "2"], "item": ["x", "x", "y"], "rating": [5, 1, 5]})
    found = lreap.evaluate(table, "bias", test=new).groups.set_index("group")
    assert found.users["new_items"] == 1
    assert found.ndcg["new_items"] < 0.9


def test_the_last_item_is_one_to_find_whatever_its_rating(ratings):
    split = time_splits.leave_last(ratings, 0)
    lists = lreap.EASE().fit(split.train).recommend(split.train.users)
    results = lreap.evaluate(ratings, "ease", leave_last=True).results
    assert results.list_ndcg[0] == pytest.approx(plain_ndcg(lists, split.test_frame).mean())
    assert "ndcg" not in results


class OwnBias:
    def fit(self, frame):
        self.predict = lreap.Bias().fit(frame, interest=False).predict


class OwnLists(OwnBias):
    def recommend(self, users, n):
        assert max(map(int, users)) < 60, "only users whom it was fitted on"
        return pd.DataFrame({"user": users, "item": 54})


def test_an_own_model_meets_its_built_in_twin_on_equal_terms(growing):
    found = lreap.evaluate(growing, ["bias", OwnBias(), OwnLists()], by_time=0.4, lists=True)
    results = found.results.set_index("model")
    assert results.lists_from.tolist() == [
        "scores + the ranker",
        "scores alone",
        "its own recommend",
    ]
    assert results.unaided_ndcg["bias"] == results.unaided_ndcg["OwnBias"]
    assert results.unaided_ndcg["OwnBias"] == results.list_ndcg["OwnBias"]
    assert "No model leads on Unaided list NDCG@10" in repr(found)


def test_a_fitted_model_gets_the_figures_of_a_fresh_fit(ratings):
    (split,) = time_splits.latest(ratings, 0.2)
    fresh = lreap.evaluate(split.train, "bias", test=split.test, lists=True).results
    ready = lreap.evaluate(fitted={"bias": lreap.Bias().fit(split.train)}, test=split.test).results
    pd.testing.assert_frame_equal(ready, fresh.drop(columns="fit_seconds"))


def test_fitted_models_are_scored_on_the_same_users(growing):
    old, new = (lreap.Popularity().fit(growing[growing.time < end]) for end in (1.09e9, 1.095e9))
    found = lreap.evaluate(fitted=[old, new], test=growing[growing.time >= 1.095e9])
    scored = found.per_user.pivot(index="user", columns="model", values="list_ndcg")
    assert scored.mean().tolist() == pytest.approx(found.results.list_ndcg.tolist())
    assert scored.count().nunique() == 1


@pytest.mark.parametrize(
    ("options", "horizon"),
    [({"by_time": 0.2}, "soon"), ({"leave_last": True}, "next"), ({"holdout": 0.2}, "ever")],
)
def test_lists_are_tuned_on_a_split_of_the_same_kind(ratings, options, horizon, monkeypatch):
    horizons, search = [], assessment.search

    def recording(algorithm, data, *arguments):
        horizons.append(arguments[-1].validation(algorithm, data, 0)[0].horizon)
        return search(algorithm, data, *arguments)

    monkeypatch.setattr(assessment, "search", recording)
    lreap.evaluate(ratings, "ease", trials=2, **options)
    assert horizons == [horizon]


@pytest.mark.parametrize("options", [{}, {"horizon": "ever"}])
def test_lists_are_those_of_the_horizon(growing, options):
    (split,) = time_splits.latest(lreap.read_ratings(growing), 0.4)
    model, horizon = lreap.Bias().fit(split.train), options.get("horizon", "soon")
    liked = split.test_frame[split.relevant & split.groups["history"]]
    expected = plain_ndcg(model.recommend(model.users, horizon=horizon), liked).mean()
    found = lreap.evaluate(growing, "bias", by_time=0.4, lists=True, **options)
    assert found.results.list_ndcg[0] == pytest.approx(expected)
    assert horizon in found.definitions["horizon"]


def test_a_catalogue_reaches_each_fit(tmp_path):
    """Users take the items of one colour, and the test holds only items that are new."""
    random = np.random.default_rng(0)
    rows = [(u, 4 * i + u % 4) for u in range(120) for i in random.choice(20, 12, replace=False)]
    table = pd.DataFrame(rows, columns=["user", "item"])
    table["rating"] = random.integers(4, 6, len(table))
    items = pd.DataFrame({"item": range(80), "colour": ["red", "green", "blue", "grey"] * 20})
    train, test = table[table.item < 64], table[table.item >= 64]

    def new_items(**options):
        found = lreap.evaluate(train, "bias", test=test, lists=True, **options)
        return found.groups.set_index("group").recall["new_items"]

    assert new_items() == 0
    assert new_items(items=items) > 0.5
    for each in (items, items[::-1].assign(item=range(80)), items):
        lreap.tune(train, "bias", items=each, trials=1, folder=tmp_path)
    assert len([*tmp_path.iterdir()]) == 2


def test_only_a_random_split_says_that_it_ignores_time(ratings):
    def words(**options):
        return lreap.evaluate(ratings, "popularity", **options).definitions["split"]

    assert "ignores time" in words(holdout=0.2)
    assert "ignores time" not in words(by_time=0.2)


def test_popularity_on_movielens_windows_is_what_an_independent_script_finds(real_data):
    found = lreap.evaluate("ml-100k", "popularity", by_time=0.1, folds=3, lists=True)
    assert found.results.list_ndcg[0] == pytest.approx(0.111, abs=0.001)
