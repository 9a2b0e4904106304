from functools import cache

import numpy as np
import pandas as pd
import pytest

import lreap
from lreap import LREAP, LreapError
from lreap.data.matrix import RatingMatrix
from lreap.ranking.attributes import _Ridge
from lreap.recommender.recommender import parts_of
from tests.regions import REGIONS, people, region_model, region_of, views

plain_model = cache(lambda: LREAP().fit(views(), implicit=True, threads=1))


def test_the_ridge_is_its_plain_twin():
    random = np.random.default_rng(0)
    table = random.normal(size=(30, 4)).astype(np.float32)
    taken = random.random((30, 6)) * (random.random((30, 6)) < 0.5)
    rows, columns = taken.nonzero()
    ridge = _Ridge.of(table, RatingMatrix.from_entries(rows, columns, taken[taken > 0], (30, 6)))
    shares = taken.sum(axis=1) / taken.sum()
    for item, weights in enumerate(ridge.weights(2) @ ridge.axes.T):
        expected = taken[:, item].sum() * shares
        gram = table.T @ (table * expected[:, None]) + 2 * np.eye(4)
        plain = np.linalg.solve(gram, table.T @ (taken[:, item] - expected))
        assert weights == pytest.approx(plain, abs=1e-4)


@pytest.mark.parametrize("region", REGIONS)
def test_people_with_no_history_get_their_regions_items(region):
    model = region_model()
    known = model.recommend(f"quiet-{region}", reasons=True, unknown="fallback")
    assert set(map(region_of, known.item)) == {region}
    assert set(known.reason) == {"Popular with people like you"}
    assert not known.fallback.any()
    for attributes in ({"region": region}, f"Region={region.upper()}"):
        new = model.recommend(attributes=attributes)
        assert new[["item", "score"]].equals(known[["item", "score"]])
        assert "fallback" not in new


def test_attributes_fade_as_events_come():
    model, shifts = region_model(), []
    for count in (0, 1, 5, 20):
        history = dict.fromkeys(f"south-{at}" for at in range(count))
        scores = [
            model.recommend_for(history, allow="north-0", attributes=attributes).score[0]
            for attributes in ("region=north", None)
        ]
        shifts.append(scores[0] / scores[1])
    assert shifts[0] > shifts[1] > shifts[2] > shifts[3] == 1


def test_attributes_of_noise_cost_nothing():
    model = plain_model().update(users=people().drop(columns="region"))
    assert parts_of(model).model.lifts is None
    users = ["u1", "quiet-north"]
    assert model.recommend(users).equals(
        plain_model().recommend(users, unknown="fallback").drop(columns="fallback")
    )
    assert model.recommend(attributes={"age": 30}).equals(plain_model().recommend_for({}))


def test_a_list_is_the_same_in_any_batch_and_after_saving(tmp_path):
    model = region_model()
    model.save(tmp_path / "model.lreap")
    table = pd.concat(lreap.load(tmp_path / "model.lreap").recommend_all())
    for user in ("u0", "u1", "u299", "quiet-east"):
        assert table[table.user == user].reset_index(drop=True).equals(model.recommend(user))


def test_an_update_adds_and_changes_rows():
    rows = pd.DataFrame({"user": ["quiet-east", "late"], "region": ["west", "north"]})
    table = region_model().update(users=rows).recommend(["quiet-east", "late"])
    assert [*map(region_of, table.item)] == ["west"] * 10 + ["north"] * 10
    more = pd.DataFrame({"user": ["u1"], "item": ["east-1"]})
    assert set(map(region_of, region_model().update(more).recommend("quiet-east").item)) == {"east"}


@pytest.mark.parametrize("user", ["u299", "quiet-east"])
def test_forgetting_a_user_erases_their_attributes(user, tmp_path):
    marked = pd.DataFrame({"user": [user], "note": ["a secret"]})
    before = region_model().update(users=marked)
    for model, is_there in (before, True), (before.update(forget=[user]), False):
        model.save(tmp_path / "model.lreap")
        stored = (tmp_path / "model.lreap").read_bytes()
        assert (b"a secret" in stored) == (f'"{user}"'.encode() in stored) == is_there
    assert set(map(region_of, model.recommend("quiet-west").item)) == {"west"}


def test_evaluate_gives_the_attributes_to_each_fit():
    test = views().assign(user=lambda log: "test-" + log.user)[::7]
    users = pd.concat([people(), people().assign(user=lambda table: "test-" + table.user)])
    asked = {"implicit": True, "test": test, "threads": 1}
    told, untold = (lreap.evaluate(views(), "lreap", users=one, **asked) for one in (users, None))
    gains = [one.groups.set_index("group").list_ndcg["no_history"] for one in (told, untold)]
    assert gains[0] > 1.5 * gains[1]


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ("region", "Write COLUMN=VALUE"),
        ("county=x", "no attribute 'county'. They have: 'region'"),
        (["region=north", "region=east"], "given twice"),
        ("age=old", "'old'"),
    ],
)
def test_a_bad_attribute_is_refused(attributes, message):
    with pytest.raises(LreapError, match=message):
        region_model().recommend(attributes=attributes)


def test_a_bad_table_is_refused():
    with pytest.raises(LreapError, match="has no attributes of users"):
        plain_model().recommend(attributes="region=north")
    with pytest.raises(LreapError, match="'u0' has 2 rows"):
        plain_model().update(users=pd.concat([people(), people()[:1]]))
    with pytest.raises(LreapError, match="matches the users of the events"):
        plain_model().update(users=people().assign(user=lambda table: "x" + table.user))
