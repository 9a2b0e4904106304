import html
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import lreap
from lreap.evaluation.splits import given_n
from lreap.recommender.estimators import MODELS
from tests.means import rated_item_metrics


class ItemMean:
    predicts_ratings = True

    def fit(self, frame):
        assert not hasattr(self, "means"), "each split needs a fresh copy"
        self.means = frame.groupby("item")["rating"].mean()

    def predict(self, users, items):
        return self.means.reindex(items).fillna(3)


class Wrapped:
    """A built-in model, passed as if it were the user's own."""

    def fit(self, frame):
        return lreap.PMF().fit(frame, threads=1)


def figures(evaluation):
    return evaluation.results.drop(columns="fit_seconds").set_index("model")


def frame(*rows):
    return pd.DataFrame(rows, columns=["user", "item", "rating"])


def test_figures_are_those_of_fit_and_predict(ratings):
    split = given_n(ratings, 4, 3)
    test = split.test.to_frame()
    scores = lreap.PMF().fit(split.train, seed=3, interest=False).predict(test.user, test.item)
    expected = rated_item_metrics(test.user, test.rating, scores, (1, 5))
    expected["rmse"] = np.sqrt(np.mean((np.clip(scores, 1, 5) - test.rating) ** 2))
    found = figures(lreap.evaluate(ratings, "pmf", given=4, seed=3)).loc["pmf"]
    assert found[list(expected)].to_dict() == pytest.approx(expected)


def test_repeats_average_the_seeds(ratings):
    def ndcg(**options):
        return lreap.evaluate(ratings, "bias", holdout=0.1, **options).results.ndcg[0]

    assert ndcg(repeats=2, seed=4) == pytest.approx((ndcg(seed=4) + ndcg(seed=5)) / 2)


def test_a_better_model_is_found_and_an_equal_one_is_not(ratings):
    models = {"counts": "popularity", "one": "bias", "two": lreap.Bias()}
    found = lreap.evaluate(ratings, models, holdout=0.3)
    tests = found.comparisons.query("metric == 'ndcg'").set_index(["model", "against"])
    assert tests.significant.to_dict() == {
        ("one", "two"): False,
        ("one", "counts"): True,
        ("two", "counts"): True,
    }
    assert "one has the highest NDCG@10, but not significantly above two." in repr(found)
    assert figures(found).rmse.isna().tolist() == [True, False, False]


def test_own_models_meet_the_same_splits_and_lists(ratings):
    found = figures(lreap.evaluate(ratings, ["pmf", Wrapped(), ItemMean()], given=8, lists=True))
    assert found.loc["Wrapped"].drop("rmse").equals(found.loc["pmf"].drop("rmse"))
    assert 0.8 < found.rmse["ItemMean"] < 1.2
    # Liked items are a third of the catalogue, so lists that ignored quality would score less.
    assert found.list_ndcg["ItemMean"] > 0.25
    assert found.disliked["ItemMean"] < 0.1


def test_an_own_model_is_copied_for_each_repeat(ratings):
    model = ItemMean()
    assert len(lreap.evaluate(ratings, model, by_time=0.2, repeats=2).counts) == 2
    assert not hasattr(model, "means")


class Pickling(ThreadPoolExecutor):
    """Sends each job through pickle, as a process pool or a cluster does."""

    def submit(self, *call):
        return super().submit(*pickle.loads(pickle.dumps(call)))


def test_the_executor_and_row_order_change_nothing(ratings):
    options = {"models": ["pmf", "bias"], "holdout": 0.2, "repeats": 2, "trials": 5}
    here = lreap.evaluate(ratings, threads=2, **options)
    with Pickling(3) as executor:
        there = lreap.evaluate(ratings.to_frame()[::-1], executor=executor, **options)
    assert figures(here).equals(figures(there))
    assert here.settings == there.settings


def test_tuning_never_sees_the_test_ratings(ratings):
    split = given_n(ratings, 10, 0)
    test = split.test.to_frame()
    first, second = (
        lreap.evaluate(split.train, "bias", test=part, trials=6)
        for part in (test, test.assign(rating=6 - test.rating))
    )
    assert first.settings == second.settings
    assert first.settings["bias"] == [lreap.tune(split.train, "bias", trials=6).training_settings()]


@pytest.mark.parametrize("name", MODELS)
def test_unknown_ids_in_a_test_set(name, caplog):
    train, test = frame(("a", "x", 5), ("a", "y", 2)), frame(("a", "new", 5), ("c", "x", 1))
    found = lreap.evaluate(train, name, test=test, threads=1)
    assert found.results[["ndcg", "ap"]].to_numpy().tolist() == [[1, 1]]
    assert found.counts.to_dict("records") == [
        {
            "training_ratings": 2,
            "test_ratings": 2,
            "users": 2,
            "users_with_nothing_to_order": 2,
            "users_with_no_liked_item": 1,
            "ratings_by_unknown_users": 1,
            "ratings_of_unknown_items": 1,
        }
    ]
    assert "no preferences to test" in caplog.text


def test_the_scale_changes_only_rmse(ratings):
    table = ratings.to_frame()
    plain, shifted = (
        figures(lreap.evaluate(each, "bias", holdout=0.2))
        for each in (table, table.assign(rating=10 * (table.rating - 3)))
    )
    pd.testing.assert_frame_equal(shifted, plain.assign(rmse=10 * plain.rmse))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "exactly one"),
        ({"given": 5, "holdout": 0.2}, "exactly one"),
        ({"holdout": 20}, "between 0 and 1"),
        ({"holdout": float("nan")}, "between 0 and 1"),
        ({"given": 2.5}, "whole number"),
        ({"given": 5, "repeats": 10**9}, "repeats"),
        ({"given": 5, "models": []}, "no models"),
        ({"given": 5, "models": ["bias", lreap.Bias()]}, "Two models"),
        ({"given": 5, "models": lreap.Bias}, "unfitted object"),
    ],
)
def test_mistakes_are_named(ratings, options, cause):
    with pytest.raises(lreap.LreapError, match=cause):
        lreap.evaluate(ratings, **options)


def test_a_model_that_scores_nan_is_named(ratings):
    class Broken(ItemMean):
        def predict(self, users, items):
            return np.full(len(users), np.nan)

    with pytest.raises(lreap.LreapError, match="Broken: Some scores are NaN"):
        lreap.evaluate(ratings, Broken(), given=5)


def test_the_report_is_one_file_in_which_names_stay_text(ratings, tmp_path):
    name = r"<script>alert(1)</script> $\bad{$ 模型"
    found = lreap.evaluate(ratings, {name: "bias", "_other": "popularity"}, given=5)
    found.save_report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "<script" not in page
    assert "http" not in page.replace("http-equiv", "")
    assert name in html.unescape(page)
    assert f"{found.results.ndcg[0]:.4f}" in page
    assert page.count("<img") == 2


def test_bias_is_level_with_surprise_on_movielens(real_data):
    found = lreap.evaluate("ml-100k", "bias", given=20, repeats=3)
    assert found.counts.users.tolist() == [744] * 3
    assert found.results.ndcg[0] == pytest.approx(0.712, abs=0.006)
