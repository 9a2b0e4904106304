"""What clicks say of taste."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import lreap
from lreap.recommender.recommender import parts_of


@pytest.fixture(scope="module")
def events():
    """Two camps, which mostly click on their own kind of item, and rate only that kind highly."""
    random = np.random.default_rng(0)
    own = np.equal.outer(np.arange(600) % 2, np.arange(200) % 2)
    users, items = np.nonzero(random.random(own.shape) < np.where(own, 0.2, 0.08))
    stars = np.where(random.random(len(users)) < 0.1, np.where(own[users, items], 5, 2), np.nan)
    return pd.DataFrame({"user": users, "item": items, "rating": stars})


@pytest.fixture(scope="module")
def model(events):
    return lreap.LREAP(steps=10, validation=False).fit(events, implicit=True)


def test_clicks_alone_tell_which_items_someone_would_rate_highly(model):
    fitted, rows = parts_of(model), np.arange(600, dtype=np.int32)
    affinities = fitted.ranker.affinity.of(fitted.matrix)
    stars, own = affinities.of_rows(rows), np.equal.outer(rows % 2, np.arange(200) % 2)
    assert stars[own].mean() - stars[~own].mean() > 1.5
    items = rows % 201 - 1
    expected = np.pad(stars, [(0, 0), (0, 1)])[rows, items]
    assert affinities.of_pairs(rows, items) == pytest.approx(expected, abs=1e-5)


def test_lists_are_the_same_for_strangers_after_a_save_and_with_more_items(model, events, tmp_path):
    lists = model.recommend(model.users)
    assert_frame_equal(model.recommend_for(events), lists)
    model.save(tmp_path / "model")
    assert_frame_equal(lreap.load(tmp_path / "model").recommend(model.users), lists)
    wider = model.update(items=pd.DataFrame({"item": ["0", "new"], "title": ["Old", "New"]}))
    assert wider.recommend("0", allow=["new"]).item.tolist() == ["new"]
    assert parts_of(model.update([("0", "new", 5)])).ranker.affinity
