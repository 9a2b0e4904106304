"""Events that are no interest: impressions, dislikes, returns, and kinds that a fit never met."""

import numpy as np
import pandas as pd
import pytest

import lreap
from lreap.ranking.impressions import fatigue_in
from tests.ranking.logs import DAY, HORIZONS, START, events, fit, items, model_of, shop_log

VIEWS = [("a1", "view"), ("a2", "view")]


@pytest.fixture(scope="module")
def model():
    return model_of("shop")


def scores(model, rows, **controls):
    table = model.recommend_for(events(*rows), len(model.items), **controls)
    return dict(zip(table["item"], table["score"], strict=True))


@pytest.mark.parametrize("horizon", HORIZONS)
@pytest.mark.parametrize("kind", ["impression", "veiw"])
def test_an_impression_or_an_unknown_kind_is_neither_interest_nor_seen(model, horizon, kind):
    plain = scores(model, VIEWS, horizon=horizon)
    assert scores(model, [*VIEWS, ("a3", kind), ("b1", kind)], horizon=horizon) == plain
    assert {"a3", "b1"} <= plain.keys()


def test_an_impression_is_nothing_to_an_implicit_model():
    model = fit(shop_log(), lreap.EASE())
    assert scores(model, [*VIEWS, ("b1", "impression")]) == scores(model, VIEWS)


def test_someone_who_was_only_shown_items_gets_the_default_list(model):
    listed = model.recommend("shown", block=["a1"], reasons=True)
    assert items(listed) == items(model.recommend_for({}, block=["a1"]))
    assert listed["because"].isna().all()


@pytest.mark.parametrize("horizon", HORIZONS)
def test_an_item_that_is_shown_often_and_never_taken_sinks(model, horizon):
    plain = scores(model, VIEWS, horizon=horizon)
    best = next(iter(plain))
    some, many = (
        scores(model, [*VIEWS, *[(best, "impression")] * count], horizon=horizon)
        for count in (6, 40)
    )
    assert many[best] < some[best] < plain[best]
    assert list(many).index(best) > 5
    assert many | {best: plain[best]} == plain


def test_an_item_that_was_taken_in_the_end_does_not_sink(model):
    shown = events(*[("a1", "impression")] * 20, *VIEWS)
    tables = (model.recommend_for(each, repeats="only") for each in (shown, shown[20:]))
    pd.testing.assert_frame_equal(*tables, check_exact=True)


@pytest.mark.parametrize("horizon", HORIZONS)
@pytest.mark.parametrize("kind", ["dislike", "not_interested"])
def test_a_negative_kind_pushes_away_and_is_no_reason(model, horizon, kind):
    dislikes = [("b1", kind), ("b2", kind)]
    for others in [], VIEWS:
        history = events(*others, *dislikes)
        table = model.recommend_for(history, horizon=horizon, reasons=True)
        assert not table["item"].str.startswith("b").any()
        assert not table["because"].isin(["b1", "b2"]).any()
        assert not {"b1", "b2"} & scores(model, others + dislikes, horizon=horizon).keys()


@pytest.mark.parametrize("kinds", [("purchase", "return"), ("remove_from_cart",)])
def test_what_is_taken_back_counts_for_nothing(model, kinds):
    assert scores(model, VIEWS + [("b1", kind) for kind in kinds]) == scores(model, VIEWS)


def test_a_label_of_0_is_shown_and_not_taken():
    rows = [(f"u{user}", "ignored", 0) for user in range(3)]
    rows += [(f"u{user}", "taken", 1) for user in range(3, 5)]
    log = pd.DataFrame(rows, columns=["user", "item", "label"])
    assert items(fit(log).recommend_for({}, 1)) == ["taken"]


def test_fatigue_follows_how_fast_the_chance_of_a_click_falls():
    def fatigue(power):
        random, rows = np.random.default_rng(0), []
        for user in range(1500):
            for shown in range(1, 13):
                rows.append((user, "x", START + shown * DAY, "impression"))
                if random.random() < 0.15 * max(shown - 2, 1) ** -power:
                    rows.append((user, "x", START + shown * DAY + 5, "click"))
                    break
        table = pd.DataFrame(rows, columns=["user", "item", "time", "event"])
        return fatigue_in(lreap.read_ratings(table, implicit=True))

    assert fatigue(0.5) == pytest.approx(0.5, abs=0.25)
    assert fatigue(1.6) == pytest.approx(1.6, abs=0.35)
