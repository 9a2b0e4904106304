import numpy as np
import pytest

from lreap import Bias, LreapError, UnknownIdError, load
from tests.recommender.test_lists import history


def test_an_update_takes_in_users_items_and_changed_ratings(lreap_model):
    fans = lreap_model.users.names[:30]
    item = next(iter(history(lreap_model, fans[0])))
    before = lreap_model.recommend(fans)
    rows = [(fans[0], item, 1), ("newcomer", item, 4)]
    rows += [(fan, new, stars) for fan in fans for new, stars in (("hit", 5), ("flop", 1))]
    updated = lreap_model.update(rows, threads=1)
    assert history(updated, fans[0])[item] == 1
    assert len(updated.recommend("newcomer")) == 10
    others = lreap_model.users.names[30:]
    assert updated.predict(others, "hit").mean() > updated.predict(others, "flop").mean()
    assert "hit" in set(updated.recommend(others, 30)["item"])
    assert lreap_model.recommend(fans).equals(before)


def test_a_forgotten_user_is_gone_from_the_file_and_the_rest_stay(lreap_model, tmp_path):
    path, item = tmp_path / "model.lreap", lreap_model.items.names[0]
    rows = [("a-private-name", item, 3.14159), ("a-private-name", "rated-by-them-alone", 2)]
    traces = [b"a-private-name", b"rated-by-them-alone", np.float64(3.14159).tobytes()]
    lreap_model.update(rows, threads=1).save(path)
    assert all(trace in path.read_bytes() for trace in traces)
    load(path).update(forget="a-private-name", threads=1).save(path)
    assert not any(trace in path.read_bytes() for trace in traces)
    kept = load(path)
    assert list(kept.users) == list(lreap_model.users)
    scores = [model.predict_matrix(kept.users).ravel() for model in (kept, lreap_model)]
    assert np.corrcoef(scores)[0, 1] > 0.9


def test_mistakes_are_refused(lreap_model):
    with pytest.raises(UnknownIdError, match="'zed'"):
        lreap_model.update(forget=["zed"])
    with pytest.raises(LreapError, match="every user"):
        lreap_model.update(forget=lreap_model.users)
    with pytest.raises(LreapError, match="nothing to update"):
        lreap_model.update()
    with pytest.raises(LreapError, match="outside the model's scale"):
        lreap_model.update([("a", "x", 10), ("a", "y", 2)])


def test_a_model_with_no_warm_start_is_fitted_again(bias_model, films):
    gone = bias_model.users.names[0]
    updated = bias_model.update(forget=gone, threads=1)
    refitted = bias_model.algorithm.fit(films[0][films[0].user != gone], threads=1)
    assert (updated.predict_matrix(updated.users) == refitted.predict_matrix(updated.users)).all()


def test_an_unknown_user_does_not_stop_the_others_being_forgotten(bias_model, caplog):
    gone = bias_model.users.names[0]
    assert gone not in bias_model.update(forget=["zed", gone], threads=1).users
    assert "1 of the 2 users" in caplog.text


def test_of_two_ratings_the_later_counts_whichever_came_first():
    model = Bias().fit([("a", "x", 5, 1e9), ("a", "y", 1, 1e9), ("b", "x", 3, 1e9)], threads=1)
    updated = model.update([("a", "x", 2, 5e8), ("a", "y", 4, 1.5e9)], threads=1)
    assert history(updated, "a") == {"x": 5, "y": 4}
