import numpy as np
import pytest

import lreap
from lreap.evaluation.jobs import Runner
from lreap.evaluation.splits import random_share
from lreap.evaluation.tuning import search


@pytest.fixture
def clicks(ratings):
    return ratings.to_frame().drop(columns="rating")


def test_every_test_event_is_one_to_find(clicks):
    split = random_share(lreap.read_ratings(clicks, implicit=True), 0.2, 0)
    test = split.test.to_frame()
    lists = lreap.EASE().fit(split.train).recommend(test.user.unique())
    found = lists.merge(test, on=["user", "item"]).user.value_counts()
    recall = (found / test.user.value_counts()).fillna(0).mean()
    results = lreap.evaluate(clicks, implicit=True, holdout=0.2, threads=1).results
    assert {"lreap", "ease", "als", "item-knn"} <= set(results.model)
    assert results.set_index("model").recall["ease"] == pytest.approx(recall)
    assert "ndcg" not in results


def test_clicks_beside_stars_leave_the_ranking_metrics_to_the_stars(ratings):
    table = ratings.to_frame()
    clicked, held = np.arange(len(table)) % 3 == 0, np.arange(len(table)) % 4 == 0
    mixed = table.assign(rating=table.rating.mask(clicked))
    both = lreap.evaluate(mixed[~held], "bias", test=mixed[held], implicit=True).results
    stars = lreap.evaluate(table[~held & ~clicked], "bias", test=table[held & ~clicked]).results
    names = ["ndcg", "ap", "pairwise", "rmse"]
    np.testing.assert_allclose(both[names], stars[names], rtol=1e-6)
    assert both.list_ndcg[0] > 0


def test_a_test_log_may_return_to_a_training_pair(clicks, caplog):
    found = lreap.evaluate(clicks[::2], "popularity", test=clicks[:100], implicit=True)
    assert found.counts.test_ratings[0] == 50
    assert "Left out 50 test events" in caplog.text


@pytest.mark.parametrize("algorithm", [lreap.ALS(), lreap.EASE(), lreap.ItemKNN()])
def test_list_models_are_tuned_on_lists(algorithm, ratings):
    found = search(algorithm, ratings, 3, 0, Runner(threads=1))
    assert found.measure == "list NDCG@10"
    assert len({trial["score"] for trial in found.trials}) > 1


def test_on_events_of_one_kind_only_the_rankers_settings_are_searched(clicks):
    found = search(
        lreap.LREAP(), lreap.read_ratings(clicks, implicit=True), 2, 0, Runner(threads=1)
    )
    assert set() < set(found.searched) <= lreap.LREAP.list_settings
    assert len({trial["score"] for trial in found.trials}) == 2
    with pytest.raises(lreap.LreapError, match="no ratings among these events"):
        lreap.tune(clicks, "pmf", implicit=True, trials=1)


def test_stored_trials_are_known_by_their_times_and_kinds(clicks):
    tables = [clicks, clicks.assign(time=clicks.time + 1)]
    tables += [clicks.assign(event=kind) for kind in ("view", "cart")]
    tables += [clicks.assign(count=2), clicks[::-1]]
    digests = [random_share(lreap.read_ratings(t, implicit=True), 0.2, 0).digest for t in tables]
    assert len(set(digests)) == 5
    assert digests[0] == digests[-1]


def test_notes_on_the_data_are_not_repeated_by_each_fit(clicks, caplog):
    few = clicks.groupby("user").head(2).assign(event=["view", "purchase"] * 80)
    with caplog.at_level("INFO", "lreap"):
        lreap.evaluate(few, ["popularity", "ease"], implicit=True, holdout=0.2)
        assert caplog.text.count("only one or two") == 1
        assert "events are repeats" not in caplog.text
        lreap.Popularity().fit(few, implicit=True)
    assert "events are repeats" in caplog.text
