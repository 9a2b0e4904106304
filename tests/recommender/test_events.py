"""Models of events without stars, and of clicks beside stars."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal

import lreap
from lreap import LREAP, LreapError
from lreap.recommender.recommender import parts_of

QUICK = LREAP(anchors=4, hidden=2, steps=10, validation=False)


@pytest.fixture(scope="module")
def clicks(films):
    return films[0][["user", "item"]]


@pytest.fixture(scope="module")
def model(clicks):
    return QUICK.fit(clicks, implicit=True, threads=1)


def test_clicks_give_lists_that_survive_a_save(model, clicks, tmp_path):
    lists = model.recommend(model.users)
    assert len(lists) == 10 * len(model.users)
    assert lists.merge(clicks).empty
    assert lists.item.nunique() > 50
    assert model.predict(lists.user, lists.item) == pytest.approx(lists.score)
    assert_frame_equal(model.recommend_for(clicks), lists)
    model.save(tmp_path / "model")
    assert_frame_equal(lreap.load(tmp_path / "model").recommend(model.users), lists)


def test_what_needs_stars_says_so(model, clicks):
    user, item = clicks.iloc[0]
    with pytest.raises(LreapError, match="no expected rating"):
        model.predict(user, item, stars=True)
    with pytest.raises(LreapError, match="needs ratings"):
        model.neighbourhood_weights(user)
    with pytest.raises(LreapError, match="no ratings among these events"):
        lreap.PMF().fit(clicks, implicit=True)


def test_an_update_appends_ids_and_counts_repeats(model, clicks):
    user, item = clicks.iloc[0]
    updated = model.update([(user, item), (user, item), ("0", "0"), ("0", item)], threads=1)
    assert list(updated.users) == [*model.users, "0"]
    assert list(updated.items) == [*model.items, "0"]
    assert parts_of(updated).log.to_frame()["count"].max() == 3
    assert len(updated.recommend("0")) == 10


def test_the_first_stars_in_an_update_bring_expected_ratings(model, films):
    updated = model.update(films[0][::2], threads=1)
    stars = updated.predict(films[0].user, films[0].item, stars=True)
    assert np.corrcoef(stars, films[0].rating)[0, 1] > 0.3


def test_clicks_beside_stars_leave_the_expected_ratings_alone(films):
    frame = films[0]
    starred = np.random.default_rng(0).random(len(frame)) < 0.1
    mixed = QUICK.fit(frame.assign(rating=frame.rating.where(starred)), implicit=True, threads=1)
    alone = QUICK.fit(frame[starred], threads=1)
    assert len(mixed.items) > len(alone.items)
    pairs = frame.user, frame.item
    assert_array_equal(mixed.predict(*pairs, stars=True), alone.predict(*pairs, stars=True))
    assert mixed.recommend(mixed.users).merge(frame).empty
