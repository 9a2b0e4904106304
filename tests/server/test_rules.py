"""Rules, carts and attributes over HTTP give what Python gives."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.regions import region_model, region_of
from tests.server.test_live import items, put, update
from tests.stalls import shop_model


def listed(response):
    assert response.status_code == 200, response.text
    return [(entry["item"], entry["score"]) for entry in response.json()["items"]]


def pairs(table):
    return list(zip(table.item, table.score, strict=True))


@pytest.fixture
def shop(model_file):
    shop_model("ranker").save(model_file)
    return shop_model("ranker")


def test_rules_and_carts_are_pythons_in_any_batch(shop, start):
    client = start()
    rules = {"where": ["aisle!=a1|a2"], "boost": ["price>=6:3"], "pin": ["i7@2"], "cap": ["tags=3"]}
    requests = [{"user": "u1"}, {"user": "u2", "cart": ["i8"]}, {"cart": ["i20", "gone"]}] * 3
    with ThreadPoolExecutor(9) as pool:
        replies = [*pool.map(lambda one: client.post("/recommend", json=one | rules), requests)]
    for asked, reply in zip(requests, replies, strict=True):
        expected = pairs(shop.recommend(asked.get("user"), cart=asked.get("cart"), **rules))
        assert listed(reply) == expected
    assert listed(client.get("/recommend", params=requests[1] | rules)) == listed(replies[1])
    assert replies[2].json()["skipped"] == 1
    first = client.get("/recommend?cart=i20&reasons=true").json()["items"][0]
    assert (first["item"], first["reason"]) == ("i21", "Goes with Item 20")


def test_a_query_may_give_a_rule_twice(shop, start):
    assert items(start(), user="u1", pin=["i300", "i301"])[:2] == ["i300", "i301"]


def test_a_bad_rule_is_refused(shop, start):
    client = start()
    for rule, status, message in (
        ("pin=nothing", 404, "no item 'nothing'"),
        ("boost=aisle", 422, "RULE:FACTOR"),
        ("cap=isle=2", 422, "no column 'isle'"),
        ("attributes=a=b", 422, "no attributes of users"),
    ):
        reply = client.get(f"/recommend?user=u1&{rule}")
        assert reply.status_code == status
        assert message in reply.json()["detail"]


def test_a_pin_never_beats_hidden(shop, start, tmp_path):
    client = start(str(tmp_path / "live.db"))
    assert items(client, user="u1", pin="i300")[0] == "i300"
    put(client, {"item": "i300", "hidden": True})
    assert items(client, user="u1", pin="i300") == items(client, user="u1")


def test_attributes_place_people(start, model_file):
    region_model().save(model_file)
    client, expected = start(), pairs(region_model().recommend("quiet-east"))
    for reply in (
        client.get("/recommend?user=quiet-east"),
        client.get("/recommend?attributes=region=east"),
        client.post("/recommend", json={"attributes": {"region": "east", "age": 30}}),
    ):
        assert listed(reply) == expected
        assert "fallback" not in reply.json()


def test_a_user_who_is_forgotten_loses_their_attributes(start, model_file, tmp_path):
    region_model().save(model_file)
    store = str(tmp_path / "live.db")
    client = start(store)
    for user in ("u1", "quiet-east"):
        assert client.delete("/users", params={"user": user}).is_success
        assert client.get(f"/recommend?user={user}&unknown=fallback").json()["fallback"]
    model = update(model_file, store)
    assert model.recommend(["u1", "quiet-east"], unknown="fallback").fallback.all()
    assert set(map(region_of, model.recommend("quiet-west").item)) == {"west"}
