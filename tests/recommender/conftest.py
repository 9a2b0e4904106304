from pathlib import Path

import pytest

from lreap import LREAP
from lreap.data.synthetic import demo_ratings
from lreap.recommender.estimators import MODELS


@pytest.fixture(scope="session")
def films():
    """A frame of 150 users' ratings, and the titles."""
    ratings, titles = demo_ratings()
    frame = ratings.to_frame().drop(columns="time")
    return frame[frame.user.isin(ratings.users.names[::4])].reset_index(drop=True), titles


@pytest.fixture(scope="session")
def lreap_model(films):
    frame, titles = films
    return LREAP(anchors=4, hidden=4, steps=60, validation=False).fit(
        frame, titles=titles, threads=1
    )


@pytest.fixture(scope="session")
def bias_model(films):
    return MODELS["bias"].fit(films[0], threads=1)


@pytest.fixture
def saved(lreap_model, tmp_path) -> Path:
    lreap_model.save(tmp_path / "films.lreap")
    return tmp_path / "films.lreap"
