import numpy as np
import pytest

from lreap import LREAP, LreapError
from lreap.recommender.estimators import MODELS
from lreap.recommender.recommender import parts_of

QUICK = LREAP(anchors=4, hidden=4, steps=60, validation=False)


def test_pairs_match_the_matrix_and_one_id_stands_beside_many(lreap_model, bias_model):
    for model in (lreap_model, bias_model):
        users = [model.users.names[3], "nobody"]
        grid = model.predict_matrix(users)
        assert model.predict(users[0], model.items) == pytest.approx(grid[0], abs=1e-4)
        assert model.predict(users, model.items.names[5]) == pytest.approx(grid[:, 5], abs=1e-4)
        assert model.predict([], [], stars=True).shape == (0,)
    with pytest.raises(LreapError, match="2 users and 3 items"):
        lreap_model.predict(users, [1, 2, 3])


@pytest.mark.parametrize("person", [0, None])
def test_stars_keep_a_users_order_and_the_scale(lreap_model, person):
    user = "nobody" if person is None else lreap_model.users.names[person]
    scores = lreap_model.predict(user, lreap_model.items)
    stars = lreap_model.predict(user, lreap_model.items, stars=True)[np.argsort(scores)]
    assert (np.diff(stars) >= 0).all()
    assert 1 <= stars[0] < stars[-1] <= 5


def test_stars_beat_bias_on_the_users_own_scale(films):
    frame = films[0].assign(rating=films[0]["rating"] * 20 - 60)
    test = frame.sample(frac=0.2, random_state=0)

    def error(algorithm):
        model = algorithm.fit(frame.drop(test.index), interest=False, threads=1)
        return np.mean(
            (model.predict(test["user"], test["item"], stars=True) - test["rating"]) ** 2
        )

    assert error(QUICK) < error(MODELS["bias"]) < test["rating"].var()


def test_taste_counts_for_little_when_ratings_are_noise(lreap_model, films):
    shuffled = np.random.default_rng(0).permutation(films[0]["rating"])
    noise = QUICK.fit(films[0].assign(rating=shuffled), interest=False, threads=1)
    assert parts_of(noise).model.rating_model.calibration.love < 0.08
    assert parts_of(lreap_model).model.rating_model.calibration.love > 0.2
