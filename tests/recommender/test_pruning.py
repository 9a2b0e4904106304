from dataclasses import replace

import pandas as pd
import pytest

import lreap
from lreap.recommender.recommender import Recommender, parts_of
from tests.long_tailed import long_tailed


@pytest.fixture(scope="module")
def model():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("lreap.ranking.pruning.LARGE_CATALOGUE", 1_000)
        return lreap.LREAP(steps=5, validation=False).fit(long_tailed(40_000, 2_000, 4_000))


def changed(model, **parts):
    fitted = parts_of(model)
    return Recommender(replace(fitted, ranker=replace(fitted.ranker, **parts)))


def test_pruned_lists_hold_the_exact_items_with_their_exact_scores(model, tmp_path):
    assert 0 < parts_of(model).ranker.scanned <= len(model.items) / 2
    pruned, exact = (pd.concat(each.recommend_all()) for each in (model, changed(model, scanned=0)))
    assert len(pruned.merge(exact, on=["user", "item", "score"])) >= 0.99 * len(exact)
    model.save(tmp_path / "model")
    loaded = lreap.load(tmp_path / "model")
    assert parts_of(loaded).ranker.scanned == parts_of(model).ranker.scanned
    assert loaded.recommend("1").equals(pruned[:10])


@pytest.mark.parametrize("deep", ["long", "filtered", "by taste"])
def test_a_list_that_reaches_into_the_tail_is_exact(model, deep):
    rare = model.items.names[parts_of(model).matrix.column_counts < 4]
    controls = {"long": {"n": 50}, "filtered": {"allow": rare}, "by taste": {"love": 0.8}}[deep]
    interest = parts_of(model).model.ranker
    factors = replace(interest, links=interest.links.scaled(0), baseline=0 * interest.baseline)
    spoilt, exact = (changed(model, scanned=count, interest=factors) for count in (1, 0))
    users = model.users.names[:50]
    assert not spoilt.recommend(users).equals(exact.recommend(users))
    assert spoilt.recommend(users, **controls).equals(exact.recommend(users, **controls))
