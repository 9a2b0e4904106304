"""What every model must learn with its default settings."""

import numpy as np

from tests.contract.planted import camp_of, obscure_items, two_camps


def scores_of(model, shape):
    users, items = np.indices(shape).reshape(2, -1)
    scores = model.predict([f"u{u}" for u in users], [f"i{i}" for i in items])
    assert np.isfinite(scores).all()
    return scores.reshape(shape)


def share_ordered_rightly(scores, taste):
    """Of each user's unrated pairs whose true tastes differ by a star. A tie is wrong."""
    better = taste[:, :, None] - taste[:, None, :] > 1
    return (scores[:, :, None] > scores[:, None, :])[better].mean()


def test_personalised_models_recover_planted_tastes(model, planted):
    taste = planted[1]
    assert share_ordered_rightly(scores_of(model, taste.shape), taste) > 0.85


def test_one_order_for_all_cannot_recover_planted_tastes(planted):
    taste = planted[1]
    best_single_order = np.broadcast_to(np.nanmean(taste, axis=0), taste.shape)
    assert share_ordered_rightly(best_single_order, taste) < 0.7


def test_personalised_models_give_each_camp_its_own_list(algorithm):
    ratings, hidden = two_camps()
    model = algorithm.fit(ratings, threads=1)
    firsts = model.recommend(list(hidden), n=1)
    assert dict(zip(firsts.user, firsts.item, strict=True)) == {
        user: liked for user, (liked, _) in hidden.items()
    }
    for camp in (0, 1):
        newcomer = {f"i{item}": 5 if item % 2 == camp else 1 for item in range(12)}
        assert [camp_of(item) for item in model.recommend_for(newcomer, n=4).item] == [camp] * 4


def test_implicit_models_keep_each_camp_to_its_own_items(algorithm):
    random = np.random.default_rng(0)
    events = [
        (f"u{user}", f"i{2 * item + user % 2}")
        for user in range(200)
        for item in random.choice(30, 12, replace=False)
    ]
    model = algorithm.fit(events, implicit=True, threads=1)
    lists = model.recommend(model.users, n=5)
    assert lists.user.map(camp_of).tolist() == lists.item.map(camp_of).tolist()
    newcomer = model.recommend_for({"i1": None, "i3": None}, n=5)
    assert newcomer.item.map(camp_of).tolist() == [1] * 5


def test_one_rave_does_not_beat_fifty_good_ratings(algorithm):
    model = algorithm.fit(obscure_items(), threads=1)
    assert model.recommend("ann", allow=["rare", "solid"]).item.tolist() == ["solid", "rare"]
    solid, rare = model.predict(["ann", "ann"], ["solid", "rare"])
    assert solid > rare


def test_unknown_ids_score_sensibly(algorithm):
    ratings = obscure_items()
    ratings.loc[ratings.item == "i0", "rating"] = 1.0
    model = algorithm.fit(ratings, threads=1, interest=False)
    for user in ("u1", "stranger"):
        solid, new, panned = model.predict([user] * 3, ["solid", "new", "i0"])
        assert solid > new
        # In these, being rated at all raises a score, whatever the ratings say.
        assert new > panned or algorithm.implicit or algorithm.name in ("lreap-paper", "reap")


def test_rating_models_beat_the_mean(model, planted):
    ratings = planted[0]
    errors = model.predict(ratings.user, ratings.item) - ratings.rating
    assert np.sqrt(np.mean(errors**2)) < ratings.rating.std(ddof=0)
