"""When a list holds items that its user has had."""

from functools import cache

import pandas as pd
import pytest

from lreap import Bias, LreapError
from lreap.data.synthetic_shop import demo_shop
from lreap.recommender.estimators import MODELS
from tests.ranking.logs import (
    HORIZONS,
    LOGS,
    demo_shop_model,
    fit,
    grocer_log,
    items,
    model_of,
    pairs,
)

GROCERS = ["grocer", "timeless grocer"]


@cache
def model_for(kind, name):
    return model_of(name) if kind == "ranker" else fit(LOGS[name](), MODELS[kind])


@pytest.mark.parametrize("name", GROCERS)
@pytest.mark.parametrize("kind", ["ranker", "als", "personal-popularity"])
def test_a_grocers_lists_hold_milk_again(name, kind):
    model = model_for(kind, name)
    assert "basics-milk" in items(model.recommend("h1", 30))
    listed = pairs(model.recommend(model.users))
    assert len(listed & pairs(grocer_log())) > len(listed) / (5 if kind == "als" else 2)


@pytest.mark.parametrize("horizon", ["next", "soon"])
def test_milk_that_is_due_leads_the_list(horizon):
    assert "basics-milk" in items(model_of("grocer").recommend("h1", 3, horizon=horizon))


def test_lists_find_more_of_the_next_baskets_with_repeats_than_without():
    log = grocer_log()
    past = log["time"] < log["time"].quantile(0.85)
    model, coming = fit(log[past]), pairs(log[~past])
    auto, never = (model.recommend(model.users, repeats=each) for each in ("auto", "never"))
    assert len(pairs(auto) & coming) > 2 * len(pairs(never) & coming)


@pytest.mark.parametrize("horizon", HORIZONS)
@pytest.mark.parametrize("kind", ["ranker", "ease"])
def test_a_film_sites_lists_hold_no_film_twice(horizon, kind):
    model = model_for(kind, "films")
    assert not pairs(model.recommend(model.users, 30, horizon=horizon)) & pairs(LOGS["films"]())


def test_watching_a_film_and_then_rating_it_is_no_repeat():
    ratings = LOGS["films"]()
    views = ratings.assign(rating=None, time=ratings["time"] - 7200)
    log = pd.concat([ratings, views]).astype({"rating": float})
    model = fit(log, Bias(ranker_lists=0), implicit=True)
    assert not pairs(model.recommend(model.users)) & pairs(ratings)


def test_the_demo_shop_offers_no_rated_film_that_was_only_looked_at_again():
    log = demo_shop()[0]
    model = demo_shop_model()
    rated, bought = (
        pairs(log[log["event"] == kind].astype({"item": str})) for kind in ("rating", "purchase")
    )
    assert not pairs(model.recommend(model.users)) & (rated - bought)


@pytest.mark.parametrize("name", [*GROCERS, "films"])
@pytest.mark.parametrize("kind", ["ranker", "als", "ease", "item-knn", "popularity"])
def test_never_only_and_include_seen(name, kind):
    model, log = model_for(kind, name), LOGS[name]()
    users, size = model.users.names[::5], len(model.items)
    log = log[log["user"].isin(users)]
    had = pairs(log)
    for horizon in HORIZONS:
        never = model.recommend(users, repeats="never", horizon=horizon)
        assert len(never) == 10 * len(users)
        assert not pairs(never) & had
        only = model.recommend(users, size, repeats="only", horizon=horizon)
        liked = pairs(log.query("rating >= 3")) if "rating" in log else had
        assert liked <= pairs(only) <= had
        everything = model.recommend(users, size, include_seen=True, horizon=horizon)
        assert len(pairs(everything)) == len(everything) == size * len(users)
    assert model.recommend_for({}, repeats="only").empty


def test_ever_is_about_what_is_not_yet_tried():
    model = model_of("grocer")
    assert not pairs(model.recommend(model.users, horizon="ever")) & pairs(grocer_log())


def test_a_choice_of_repeats_that_makes_no_sense_is_refused():
    with pytest.raises(LreapError, match="repeats must be"):
        model_of("grocer").recommend("h1", repeats="often")
    with pytest.raises(LreapError, match="include_seen lists any item"):
        model_of("grocer").recommend("h1", repeats="never", include_seen=True)
