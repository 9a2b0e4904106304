import pytest

from lreap import LREAP, LreapError, UnknownIdError, load
from tests.ranking.logs import fit, shop_log
from tests.recommender.test_lists import history


def genre(title):
    return title.rpartition("(")[2]


@pytest.mark.parametrize("place", range(0, 150, 30))
def test_removing_the_top_reason_lowers_the_score_by_its_effect(lreap_model, place):
    user = lreap_model.users.names[place]
    item, ratings = lreap_model.recommend(user, 1)["item"][0], history(lreap_model, user)
    reasons = lreap_model.explain(user, item, 3)
    assert reasons.equals(lreap_model.explain(ratings, item, 3))
    assert reasons["effect"].is_monotonic_decreasing
    assert ratings.pop(reasons["item"][0]) == reasons["rating"][0]
    fall = lreap_model.predict(user, item)[0] - lreap_model.rank(ratings, item, love=1)["score"][0]
    assert fall > 0
    assert fall == pytest.approx(reasons["effect"][0], abs=1e-4)


def test_no_ratings_give_no_reasons(lreap_model):
    assert lreap_model.explain({}, lreap_model.items.names[0]).empty


def test_neighbourhoods_list_items_and_weigh_users(lreap_model):
    table = lreap_model.neighbourhoods(3)
    assert table.groupby(["neighbourhood", "kind"])["item"].nunique().tolist() == [3] * 8
    user = lreap_model.users.names[0]
    weights = lreap_model.neighbourhood_weights(user)
    assert weights["weight"].sum() == pytest.approx(1)
    assert weights.equals(lreap_model.neighbourhood_weights(history(lreap_model, user)))


def test_similar_items_share_the_planted_genre(lreap_model, bias_model, films):
    frame, titles = films
    for model in (lreap_model, bias_model):
        same = []
        for item in frame["item"].value_counts().index[:30]:
            others = model.similar(item, 5)["item"].tolist()
            assert item not in others
            same += [genre(titles[other]) == genre(titles[item]) for other in others]
        assert len(same) == 150
        assert sum(same) > 2 * len(same) / len(set(map(genre, titles.values())))


def test_unknown_ids_are_named(lreap_model):
    with pytest.raises(UnknownIdError, match="no item 'zed'"):
        lreap_model.similar("zed")
    with pytest.raises(UnknownIdError, match="no user 'zed'"):
        lreap_model.explain("zed", lreap_model.items.names[0])


def test_other_models_say_that_they_have_no_neighbourhoods(bias_model):
    with pytest.raises(LreapError, match="needs an LREAP model, and this one is bias"):
        bias_model.neighbourhoods()


@pytest.mark.parametrize(
    ("column", "verb"), [("order_id", "bought"), ("quantity", "bought"), ("plays", "tried")]
)
def test_an_order_log_needs_no_kinds_to_say_bought(tmp_path, column, verb):
    log = shop_log()[["user", "item"]].drop_duplicates()
    log[column] = log["user"] if column == "order_id" else 1
    model = fit(log, LREAP(ranker_lists=0, steps=2))
    model.update([("newcomer", "a1")]).save(tmp_path / "m.lreap")
    reasons = load(tmp_path / "m.lreap").recommend("u1", reasons=True)["reason"]
    assert {each.split()[2] for each in reasons if each.startswith("Because")} == {verb}
