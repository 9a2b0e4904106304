import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lreap
from lreap.errors import LreapError
from lreap.recommender.items import with_items
from lreap.recommender.recommender import Recommender, parts_of
from tests.ranking.logs import demo_shop_model

SMALL = lreap.LREAP(anchors=4, hidden=4, steps=60, validation=False)


@pytest.fixture(scope="module")
def catalogue(films):
    titles = pd.Series(films[1])
    parts = titles.str.extract(r"(?P<title>.*) \((?P<genre>.*)\)")
    return parts.assign(price=np.arange(len(parts)) % 30).rename_axis("item").reset_index()


@pytest.fixture(scope="module")
def new(catalogue):
    return list(catalogue["item"][::6])


@pytest.fixture(scope="module")
def known(films, new):
    return films[0][~films[0]["item"].isin(new)]


@pytest.fixture(scope="module")
def model(known, catalogue):
    return SMALL.fit(known, items=catalogue, threads=1)


def genres(catalogue, items):
    return catalogue.set_index("item")["genre"][list(items)].to_numpy()


def hit_rate(model, frame, new):
    lists = model.recommend(model.users.names, 5, allow=new)
    return len(lists.merge(frame[frame["rating"] >= 4], on=["user", "item"])) / len(lists)


def test_new_items_go_to_the_users_who_will_like_them(model, films, new):
    frame = films[0]
    chance = (frame["item"].isin(new) & (frame["rating"] >= 4)).sum() / len(new) / len(model.users)
    assert hit_rate(model, frame, new) > 3 * chance


def test_stars_are_predicted_for_new_items(model, films, new):
    held = films[0][films[0]["item"].isin(new)]
    stars = model.predict(held["user"], held["item"], stars=True)
    assert np.corrcoef(stars, held["rating"])[0, 1] > 0.6
    assert stars.mean() == pytest.approx(held["rating"].mean(), abs=0.4)
    user = held["user"].iloc[0]
    assert model.predict_matrix(user)[0] == pytest.approx(
        model.predict(user, model.items), abs=1e-4
    )


def test_a_stranger_who_rated_only_new_items_gets_their_like(model, catalogue, new):
    horror = [item for item in new if genres(catalogue, [item])[0] == "horror"]
    listed = model.recommend_for(dict.fromkeys(horror[:3], 5), 3, allow=new)
    assert set(genres(catalogue, listed["item"])) == {"horror"}
    assert model.rank(dict.fromkeys(horror[:3], 5), new)["item"][0] in horror


def test_a_list_is_the_same_alone_in_a_batch_and_for_a_stranger(model, known):
    batch = model.recommend(model.users.names, explore=0.3)
    user = model.users.names[7]
    assert model.recommend(user, explore=0.3).equals(
        batch[batch.user == user].reset_index(drop=True)
    )
    assert model.recommend_for(known, explore=0.3).equals(batch)


def test_similar_finds_new_items_and_starts_from_them(model, catalogue, new):
    assert set(genres(catalogue, model.similar(new[0], 5)["item"])) == {*genres(catalogue, new[:1])}
    rated = catalogue["item"][1]
    first_new = next(item for item in model.similar(rated, 400)["item"] if item in new)
    assert genres(catalogue, [first_new]) == genres(catalogue, [rated])


def test_a_narrow_rule_still_fills_the_list(model, catalogue):
    rules = ["genre=western", "price<=9"]
    passing = catalogue.query("genre == 'western' and price <= 9")["item"]
    users = model.users.names[:20]
    assert model.recommend(users, where=rules).equals(model.recommend(users, allow=passing))
    assert len(alike := model.similar("2", where=rules)) == 10
    assert set(alike["item"]) <= set(passing)
    assert model.recommend(users, where="price>=1000").empty
    with pytest.raises(LreapError, match="Its columns are: 'title', 'genre', 'price'"):
        model.similar("2", where="colour=red")


@given(n=st.integers(1, 30), share=st.floats(0.01, 1), diversity=st.sampled_from([0, 0.3]))
def test_explore_gives_new_items_their_share(model, known, n, share, diversity):
    # Besides those that were held out, some items happen to have no rating.
    new = sorted(set(model.items) - set(known["item"].unique()))
    user, controls = model.users.names[0], {"n": n, "diversity": diversity}
    listed = model.recommend(user, explore=share, **controls)
    assert len(listed) == listed["item"].nunique() == n
    assert list(listed["explored"]) == [item in new for item in listed["item"]]
    assert abs(listed["explored"].sum() - max(share * n, 1)) <= 0.5
    for explored, only in ((True, {"allow": new}), (False, {"block": new})):
        part = list(listed["item"][listed["explored"] == explored])
        assert part == list(model.recommend(user, **only, **controls)["item"][: len(part)])


def test_an_item_that_nobody_has_taken_is_not_called_popular(model, new):
    listed = model.recommend("nobody", allow=new, reasons=True, unknown="fallback")
    assert set(listed["reason"]) == {"New in the catalogue"}


def test_either_kind_of_item_fills_in_for_the_other(model, lreap_model, new):
    user = model.users.names[0]
    assert model.recommend(user, explore=0.2, allow=new)["explored"].sum() == 10
    plain = lreap_model.recommend(user, explore=0.5)
    assert plain.drop(columns="explored").equals(lreap_model.recommend(user))


def test_an_update_of_items_alone_changes_only_them(model, catalogue, new):
    twin = catalogue[catalogue["item"] == new[3]].assign(item="twin")
    user = model.users.names[0]
    wider = model.update(items=twin).update(items=pd.DataFrame({"item": [new[0]], "price": [99]}))
    assert list(wider.items) == [*model.items, "twin"]
    assert wider.titles["twin"] == model.titles[new[3]]
    assert wider.rank(user, "twin")["score"][0] == model.rank(user, new[3])["score"][0]
    assert wider.recommend(user, min_ratings=1).equals(model.recommend(user, min_ratings=1))
    rules = ["price=99", f"genre={genres(catalogue, new[:1])[0]}"]
    assert list(wider.recommend(user, where=rules)["item"]) == new[:1]


def test_a_first_catalogue_can_come_by_an_update(known, films, catalogue, new, model):
    later = SMALL.fit(known, threads=1).update(items=catalogue)
    assert hit_rate(later, films[0], new) > 0.9 * hit_rate(model, films[0], new)


@pytest.mark.parametrize("name", ["model", "lreap_model"])
def test_ids_with_no_row_can_be_added(name, request, tmp_path):
    model = request.getfixturevalue(name)
    model.similar("2")
    wider = Recommender(with_items(parts_of(model), ids=["x", "2", "y"]))
    wider.save(tmp_path / "model")
    for each in (wider, lreap.load(tmp_path / "model")):
        assert list(each.items)[len(model.items) :] == ["x", "y"]
        assert list(each.recommend_for({"x": 5, "2": 4}, allow=["x", "y"])["item"]) == ["y"]
        assert len(each.similar("x")) == 10


def test_ratings_move_an_item_on_from_its_features(model, known, new):
    fans = list(model.users)[:10]
    tables = (pd.DataFrame({"user": fans, "item": new[0], "rating": stars}) for stars in (5, 1))
    moved, panned = (model.update(table, threads=1) for table in tables)
    others = list(model.users)[10:]
    assert moved.predict(others, new[0]).mean() > panned.predict(others, new[0]).mean()
    assert set(new) <= set(moved.update(forget=fans[0], threads=1).items)


def test_a_first_rating_neither_sinks_a_new_item_nor_makes_it_a_hit():
    model = demo_shop_model()
    item = model.items.names[parts_of(model).model.is_new.argmax()]
    updated = model.update([("amber-otter", item, 5)], threads=1)

    def places(model):
        ranked = (model.rank(user, model.items) for user in model.users.names[5::10])
        return np.array([table["rank"][table["item"] == item].item() for table in ranked])

    before, after = places(model), places(updated)
    # For the users whom it suits.
    assert np.quantile(after, 0.1) < 2 * np.quantile(before, 0.1)
    assert (after <= 10).mean() < 0.2


def test_a_further_column_leaves_the_lists_much_as_they_were(model, new):
    updated = model.update(items=pd.DataFrame({"item": new[:2], "stock": "yes"}))
    old, now = (parts_of(each).model.ranker.sources["content"] for each in (model, updated))
    assert len(now.penalties) == len(old.penalties) + 1
    before, after = (each.recommend(model.users, allow=new) for each in (model, updated))
    assert len(before.merge(after, on=["user", "item"])) > 0.9 * len(before)


def test_the_file_and_a_pickle_keep_the_lists(model, tmp_path):
    model.save(tmp_path / "model")
    users, controls = model.users.names[:30], {"explore": 0.3, "where": "price<=20"}
    lists = model.recommend(users, **controls)
    for copy in (lreap.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert copy.recommend(users, **controls).equals(lists)


def test_the_thread_count_changes_no_bit(model, known, catalogue):
    one, three = (
        parts_of(each).model.arrays()
        for each in (model, SMALL.fit(known, items=catalogue, threads=3))
    )
    assert all(one[name].tobytes() == three[name].tobytes() for name in one)


@pytest.fixture(scope="module")
def blind(known, catalogue):
    """A model whose catalogue says nothing."""
    return lreap.Bias().fit(known, items=catalogue[["item"]].assign(about=1), threads=1)


@pytest.mark.parametrize("kind", ["number", "date", "vector", "tags", "words", "year"])
def test_each_kind_of_column_carries_its_signal(known, films, catalogue, new, blind, kind):
    codes, random = pd.factorize(catalogue["genre"])[0], np.random.default_rng(0)
    column = {
        "number": 10.0**codes + random.random(len(codes)),
        "date": pd.to_datetime(codes * 400 + 9000, unit="D"),
        "vector": list(np.eye(8)[codes] + random.normal(0, 0.1, (len(codes), 8))),
        "tags": [f"g{code}|n{at % 7}" for at, code in enumerate(codes)],
        "words": [f"A fine piece of kind{code}, number {at}" for at, code in enumerate(codes)],
        "year": [f"Film number{at} ({1950 + 10 * code})" for at, code in enumerate(codes)],
    }[kind]
    items = pd.DataFrame({"item": catalogue["item"], "about": column})
    items.loc[::17, "about"] = None
    model = lreap.Bias().fit(known, items=items, threads=1)
    assert hit_rate(model, films[0], new) > 2 * hit_rate(blind, films[0], new)
