"""On a made-up log, in which two camps watch series in order, and hits come and go."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import lreap
from lreap import LreapError
from lreap.data.matrix import RatingMatrix
from lreap.recommender.recommender import Recommender, parts_of
from tests.ranking.logs import HORIZONS, items, pairs

CAMPS, SERIES, EPISODES, DAYS, DAY = "ab", 6, 8, 100, 86_400


def planted_log(n_users=400, seed=0):
    """A hit comes out every five days, and is taken for ten."""
    random, rows = np.random.default_rng(seed), []
    for user in range(n_users):
        days = np.sort(random.uniform(0, DAYS, 3))
        for series, day in zip(random.permutation(SERIES), days, strict=False):
            first, hit = random.integers(EPISODES - 2), int(day // 5) - random.integers(2)
            episodes = range(first, min(first + random.integers(2, 6), EPISODES))
            items = [f"hit{hit}", *(f"{CAMPS[user % 2]}{series}-{each}" for each in episodes)]
            rows += [
                (f"u{user}", item, random.integers(3, 6), 1.6e9 + day * DAY + place)
                for place, item in enumerate(items)
            ]
    log = pd.DataFrame(rows, columns=["user", "item", "rating", "time"])
    return log.drop_duplicates(["user", "item"])


def fit(log, **options):
    return lreap.Bias().fit(log, **{"threads": 1, **options})


@pytest.fixture(scope="module")
def log():
    return planted_log()


@pytest.fixture(scope="module")
def model(log):
    return fit(log)


@pytest.fixture(scope="module")
def with_dislikes(log):
    return fit(log.assign(rating=log["rating"].where(np.arange(len(log)) % 50 > 0, 1)))


def test_the_next_item_follows_the_order_given(model):
    history = dict.fromkeys(["a0-1", "a0-2", "a3-4", "a3-5"], 4)
    assert items(model.recommend_for(history, 1, horizon="next")) == ["a3-6"]
    backwards = dict.fromkeys(["a3-4", "a3-5", "a0-1", "a0-2"], 4)
    assert items(model.recommend_for(backwards, 1, horizon="next")) == ["a0-3"]
    table = pd.DataFrame({"user": "x", "item": [*history], "rating": 4})
    assert items(model.recommend_for(table, 1, horizon="next")) == ["a3-6"]
    timed = table.assign(time=1.7e9 + np.array([3, 4, 1, 2]))
    assert items(model.recommend_for(timed, 1, horizon="next")) == ["a0-3"]


def test_soon_is_the_default_and_finds_more_of_the_coming_days(log):
    past = log["time"] < log["time"].quantile(0.93)
    model, coming = fit(log[past]), log[~past]
    users = [user for user in coming["user"].unique() if user in model.users]
    lists = {each: model.recommend(users, 3, horizon=each) for each in HORIZONS}
    assert model.recommend(users, 3).equals(lists["soon"])
    hits = {each: len(table.merge(coming, on=["user", "item"])) for each, table in lists.items()}
    assert hits["soon"] > 2 * hits["ever"] > 0


def test_the_default_list_is_what_is_trending(log, model):
    trending = lreap.Trending().fit(log, threads=1)
    for each in model, trending:
        table = each.recommend("nobody", 2, unknown="fallback", reasons=True)
        assert set(table["item"]) == {"hit18", "hit19"}
        assert set(table["reason"]) == {"Trending now"}
        assert table["because"].isna().all()
    assert "hit19" not in items(model.recommend("nobody", unknown="fallback", horizon="ever"))


def test_an_update_moves_the_trend_on(log, model):
    burst = pd.DataFrame({"user": range(60), "item": "hit3", "rating": 5})
    for new in burst, burst.assign(time=log["time"].max() + 60):
        assert items(model.update(new, threads=1).recommend_for({}, 1)) == ["hit3"]


def test_live_events_move_the_trend_of_a_copy(log, model):
    fitted, before = parts_of(model), model.recommend_for({}, 5)

    def after(count, time):
        positions = model.items.positions(["hit3"] * count)
        entries = np.arange(count), positions, np.full(count, 5), (count, len(model.items))
        later = RatingMatrix.from_entries(*entries, times=np.full(count, time))
        moved = Recommender(replace(fitted, model=fitted.model.with_events(later)))
        return items(moved.recommend_for({}, 2))

    assert after(80, log["time"].max() + 1)[0] == "hit3"
    assert after(1, 4e9) == after(80, log["time"].min()) == items(before)[:2]
    assert model.recommend_for({}, 5).equals(before)


def test_useless_times_lose_nothing(log):
    shuffled = log.drop(columns="time").sample(frac=1, random_state=0, ignore_index=True)
    hidden = pairs(shuffled[:900])
    known = shuffled[900:].reset_index(drop=True)
    useless = {
        "equal": 0,
        "random": known.sample(frac=1, random_state=1).index,
        "by user": known["user"].rank(method="first"),
        "by item": known["item"].rank(method="first"),
        "places": known.groupby("user").cumcount(),
    }

    def hits(table):
        model = fit(table)
        return len(pairs(model.recommend(model.users)) & hidden)

    timeless = hits(known)
    for name, times in useless.items():
        assert hits(known.assign(time=times)) >= 0.98 * timeless > 300, name


def test_events_after_an_import_bring_the_trend_in(log):
    late = log["time"] > log["time"].median()
    imported = fit(log[~late].assign(time=1.5e9 + np.random.default_rng(0).random((~late).sum())))
    updated = imported.update(log[late], threads=1)
    assert set(items(updated.recommend_for({}, 2))) == {"hit18", "hit19"}
    listed = updated.recommend(imported.users, 20)["item"]
    assert listed[listed.str.startswith("hit")].value_counts().idxmax() in ("hit18", "hit19")


def test_a_few_users_get_full_lists(log):
    model = fit(log[log["user"].isin([f"u{user}" for user in range(8)])])
    assert [len(model.recommend("u0", horizon=each)) for each in HORIZONS] == [10] * 3


@pytest.mark.parametrize("size", [2, 3, 7])
def test_a_tiny_log_of_counters_still_gives_lists(size):
    rows = [(f"u{at % 2}", f"i{at}", 1 + at % 5, at) for at in range(size)]
    model = fit(pd.DataFrame(rows, columns=["user", "item", "rating", "time"]))
    for horizon in HORIZONS:
        table = model.recommend(["u0", "u1"], horizon=horizon, reasons=True)
        assert len(table) == size
        assert np.isfinite(table["score"]).all()


def test_events_without_stars_have_horizons_too(log):
    model = lreap.LREAP().fit(log.drop(columns="rating"), implicit=True, threads=1)
    history = {"b2-3": None, "b2-4": None}
    assert items(model.recommend_for(history, 1, horizon="next")) == ["b2-5"]
    reasons = model.recommend_for(history, 1, horizon="ever", reasons=True)["reason"]
    assert reasons[0].startswith("Because you tried b2-")


def test_a_model_that_ignores_time_has_one_list_for_every_horizon(log):
    for model in fit(log, interest=False), lreap.EASE().fit(log, threads=1):
        lists = [model.recommend("u0", horizon=each, reasons=True) for each in HORIZONS]
        assert lists[0].equals(lists[1])
        assert lists[0].equals(lists[2])
    assert set(lists[0]["because"]) <= set(model.ratings_of("u0")["item"])
    with pytest.raises(LreapError, match="horizon must be 'next' or 'soon' or 'ever'"):
        model.recommend("u0", horizon="later")


@pytest.mark.parametrize("horizon", HORIZONS)
def test_dislikes_push_away_and_are_never_a_reason(with_dislikes, horizon):
    model = with_dislikes
    series = [f"a1-{episode}" for episode in range(1, 6)]

    def listed(history):
        return model.recommend_for(history, 5, horizon=horizon, reasons=True)

    assert listed(dict.fromkeys(series, 5))["item"].str.startswith("a1").any()
    for history in {}, {"a2-3": 5}:
        table = listed(dict.fromkeys(series, 1) | history)
        assert not table["item"].str.startswith("a1").any()
        assert set(table["because"].dropna()) == set(history)


def test_low_values_are_no_dislikes_where_most_are_low(log):
    plays = log.assign(rating=np.random.default_rng(0).zipf(2, len(log)).clip(max=50))
    table = fit(plays).recommend_for({"a1-3": 1, "a1-4": 1}, 2, horizon="ever")
    assert table["item"].str.startswith("a1").all()


def test_reasons_name_the_item_behind_the_score(log):
    model = fit(log, titles={"b4-4": "The {0} Finale"})
    history = {"a0-3": 5, "hit19": 5, "b4-4": 5}
    table = model.recommend_for(history, horizon="next", reasons=True)
    assert table.drop(columns=["reason", "because"]).equals(
        model.recommend_for(history, horizon="next")
    )
    first = table.iloc[0]
    assert (first["item"], first["because"]) == ("b4-5", "b4-4")
    assert first["reason"] == "Often follows The {0} Finale"
    table = model.recommend_for(history, 4, horizon="ever", reasons=True)
    assert table["reason"].str.startswith("Because you liked").all()
    episodes = table[~table["item"].str.startswith("hit")]
    assert len(episodes) >= 3
    assert (episodes["because"].str[:2] == episodes["item"].str[:2]).all()
    assert set(model.recommend("u0", love=1, reasons=True)["reason"]) == {"Suits your taste"}


def test_horror_films_and_sequels_on_real_ratings(real_data):
    folder = real_data / "ml-latest-small"
    model, films = fit(folder / "ratings.csv"), pd.read_csv(folder / "movies.csv", dtype=str)
    horror = films["movieId"][films["genres"].str.contains("Horror")]
    for horizon in HORIZONS:
        loved, loathed = (
            model.recommend_for(
                dict.fromkeys([1982, 1347, 2459, 4105, 103688], stars), horizon=horizon
            )
            for stars in (5, 0.5)
        )
        assert loved["item"].isin(horror).sum() >= 5
        assert loathed["item"].isin(horror).sum() <= 2
    assert items(model.similar(1, 1)) == ["3114"]
