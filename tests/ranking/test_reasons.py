import numpy as np
import pandas as pd
import pytest

from lreap.data.synthetic import demo_ratings
from lreap.recommender.estimators import MODELS
from tests.ranking.logs import HORIZONS, LOGS, events, film_log, fit, items, model_of

GENERAL = {"Trending now", "Popular with others"}


def of_genre(genre):
    """The most rated first."""
    titles = demo_ratings()[1]
    ranked = film_log()["item"].value_counts().index
    return [item for item in ranked if titles[item].endswith(f"({genre})")]


def scores(model, history, wanted, **controls):
    table = model.recommend_for(history, len(wanted), allow=wanted, include_seen=True, **controls)
    return table.set_index("item")["score"]


def assert_true_reasons(model, history, **controls):
    """Returns how many of them name an item."""
    listed = model.recommend_for(history, reasons=True, **controls).dropna(subset="because")
    for cause, named in listed.groupby("because"):
        rest = history[history["item"] != cause]
        without = scores(model, rest if len(rest) else {}, items(named), **controls)
        assert (without[items(named)].to_numpy() < named["score"].to_numpy()).all()
    return len(listed)


@pytest.mark.parametrize("horizon", HORIZONS)
@pytest.mark.parametrize("name", LOGS)
def test_without_what_a_reason_names_the_items_score_falls(name, horizon):
    model, log = model_of(name), LOGS[name]()
    histories = [log[log["user"] == user] for user in model.users.names[1::50]]
    named = [assert_true_reasons(model, each, horizon=horizon) for each in histories]
    assert np.mean(named) > 3


@pytest.mark.parametrize("kind", ["als", "ease", "item-knn", "covisit", "personal-popularity"])
def test_an_implicit_models_reasons_are_true(kind):
    log = LOGS["grocer"]()
    model = fit(log, MODELS[kind])
    assert assert_true_reasons(model, log[log["user"] == "h2"]) > 5
    first = model.recommend_for({"basics-pasta": None}, 1, reasons=True)
    assert first["because"].tolist() == ["basics-pasta"]


@pytest.mark.parametrize("horizon", HORIZONS)
def test_a_single_liked_film_is_the_reason_for_its_kind(horizon):
    model, horror = model_of("films"), of_genre("horror")
    history = pd.DataFrame({"user": "x", "item": horror[:1], "rating": 5})
    assert_true_reasons(model, history, horizon=horizon)
    listed = model.recommend_for(history, horizon=horizon, reasons=True)
    drawn = listed[listed["item"].isin(horror)]
    assert len(drawn) >= 3
    assert (drawn["because"] == horror[0]).mean() > 0.7


@pytest.mark.parametrize("horizon", HORIZONS)
@pytest.mark.parametrize("stars", [1, 2, 2.5])
def test_a_low_rating_draws_in_no_more_of_its_kind(horizon, stars):
    model, horror, romance = model_of("films"), of_genre("horror"), of_genre("romance")
    for liked in {}, {romance[0]: 5}:
        usual = model.recommend_for(liked, horizon=horizon)
        listed = model.recommend_for({horror[0]: stars} | liked, horizon=horizon, reasons=True)
        assert listed["item"].isin(horror).sum() <= usual["item"].isin(horror).sum() + 1
        assert horror[0] not in set(listed["because"])


@pytest.mark.parametrize("horizon", HORIZONS)
def test_each_reason_names_its_own_cause_and_says_viewed_or_bought(horizon):
    history = events(("a1", "view"), ("a2", "view"), ("b1", "purchase"))
    listed = model_of("shop").recommend_for(history, 25, horizon=horizon, reasons=True)
    for genre, verb in ("a", "viewed"), ("b", "bought"):
        own = listed[listed["item"].str.startswith(genre)].dropna(subset="because")
        assert len(own) >= 5
        assert own["because"].str.startswith(genre).all()
        assert own["reason"].str.contains(f"you {verb}").all()


def test_a_habit_is_given_with_its_rhythm():
    for name, reason in [
        ("grocer", "You buy this about every 9 days"),
        ("timeless grocer", "You bought this before"),
    ]:
        listed = model_of(name).recommend("h1", 30, reasons=True).set_index("item")
        assert listed.loc["basics-milk", ["reason", "because"]].tolist() == [reason, "basics-milk"]


def test_what_middling_ratings_draw_in_is_not_called_popular():
    plays = film_log().assign(rating=np.random.default_rng(0).zipf(2, len(film_log())).clip(1, 50))
    horror = of_genre("horror")
    listed = fit(plays).recommend_for(dict.fromkeys(horror[:3], 1), horizon="ever", reasons=True)
    drawn = listed[listed["item"].isin(horror)]
    assert drawn["reason"].eq("Suits your taste").mean() > 0.7
    assert listed["because"].isna().all()


@pytest.mark.parametrize("name", LOGS)
def test_a_list_for_nobody_names_nothing(name):
    listed = model_of(name).recommend_for({}, reasons=True)
    assert set(listed["reason"]) <= GENERAL
    assert model_of(name).recommend_for({}, allow=[], reasons=True).empty


@pytest.mark.parametrize("name", LOGS)
def test_explain_gives_the_fall_in_a_lists_score(name):
    model, log = model_of(name), LOGS[name]()
    user = model.users.names[1]
    item, score = model.recommend(user, 1, horizon="soon").loc[0, ["item", "score"]]
    table = model.explain(user, item, 3, horizon="soon")
    assert table["effect"][0] > 0
    for cause, effect in zip(table["item"], table["effect"], strict=True):
        rest = log[(log["user"] == user) & (log["item"] != cause)]
        assert score - scores(model, rest, [item], horizon="soon")[item] == pytest.approx(effect)


@pytest.mark.parametrize("kind", MODELS)
def test_explain_and_reasons_work_on_every_model(kind):
    log = film_log()[:700]
    model = fit(log, None if kind == "lreap" else MODELS[kind], interest=False)
    for user in log["user"].value_counts().index[[0, -1]]:
        listed = model.recommend(user, 3, reasons=True)
        assert listed["reason"].str.len().min() > 0
        table = model.explain(user, listed["item"][0])
        assert 0 < len(table) <= 5
        assert set(table["item"]) <= set(model.ratings_of(user)["item"])
        assert np.isfinite(table["effect"]).all()
    assert model.explain({}, listed["item"][0]).empty
