"""Audiences, rows of the catalogue and whole histories, over HTTP."""

import pytest

from lreap.server.live.database import StoreError
from lreap.server.live.store import Store
from tests.films import USER
from tests.server.page.models import grocer

ITEM = "basics-cat-food"


@pytest.fixture
def model_file(tmp_path):
    grocer().save(tmp_path / "grocer.lreap")
    return tmp_path / "grocer.lreap"


@pytest.fixture
def live(start, tmp_path):
    return start(str(tmp_path / "live.db"))


def audience(client, item=ITEM, **query):
    answer = client.get("/audience", params={"item": item, "n": 1000, **query}).raise_for_status()
    return {entry["user"]: entry["score"] for entry in answer.json()["users"]}


def buy(client, user, *items):
    events = [{"user": user, "item": item} for item in items]
    client.post("/feedback", json={"events": events}).raise_for_status()


def test_it_is_the_librarys_audience_and_needs_the_main_key(start, live):
    wanted = grocer().audience(ITEM, 7, repeats="never").to_dict("records")
    asked = f"/audience?item={ITEM}&n=7&repeats=never"
    keyed = start(key="secret", list_key="lists")
    assert keyed.get(asked, headers={"X-API-Key": "secret"}).json() == {"users": wanted}
    assert keyed.get(asked, headers={"X-API-Key": "lists"}).status_code == 403
    assert live.get(asked).json() == {"users": wanted}
    assert live.get("/audience?item=unicorn").status_code == 404


def test_it_follows_the_store_also_after_a_restart(live, start, tmp_path):
    before = audience(live)
    gone, merged, returned, *_ = audience(live, repeats="only")
    convert = list(audience(live, repeats="never"))[-1]
    live.delete("/users", params={"user": gone})
    live.post("/users/merge", json={"from": merged, "into": "account"})
    live.delete("/feedback", params={"user": returned, "item": ITEM})
    buy(live, convert, ITEM)
    buy(live, "newcomer", ITEM, "basics-cat-litter")
    for client in live, start(str(tmp_path / "live.db")):
        after = audience(client)
        assert after.keys() == before.keys() - {gone, merged} | {"account", "newcomer"}
        assert after["account"] == pytest.approx(before[merged], abs=1e-4)
        assert after[convert] > before[convert]
        assert list(after.values()) == sorted(after.values(), reverse=True)
        assert {convert, "newcomer"} <= audience(client, repeats="only").keys()
        assert returned in audience(client, repeats="never")


def test_a_forgotten_user_is_gone_when_nothing_else_has_changed(live):
    first, *others = audience(live)
    live.delete("/users", params={"user": first})
    assert list(audience(live)) == others


def test_an_item_that_was_just_added_has_an_audience_and_a_row(live):
    row = {"item": "treats", "department": "pets", "category": "cat food", "price": 2.5}
    live.put("/items", json={"items": [row]}).raise_for_status()
    pets = [f"{brand}-cat-food" for brand in ("basics", "hilltop", "meadow")]
    owners = set(grocer().audience(pets, 1000, repeats="only")["user"])
    assert len(audience(live, "treats", n=10).keys() & owners) >= 9
    buy(live, "h1", "treats")
    assert list(audience(live, "treats", repeats="only")) == ["h1"]
    (found,) = live.post("/catalogue", json={"items": ["unicorn", "treats"]}).json()["items"]
    assert {"item": found["item"], **found["cells"]} == row


def test_without_its_store_it_names_nobody(live, monkeypatch):
    def fail(*_):
        raise StoreError("The store /secret/place is gone.")

    buy(live, "h1", ITEM)
    monkeypatch.setattr(Store, "taken_between", fail)
    answer = live.get("/audience", params={"item": ITEM})
    assert answer.status_code == 503
    assert "secret" not in answer.text


@pytest.mark.parametrize("user", ["h1", USER])
def test_a_whole_history_replaces_the_last_however_often_it_is_sent(live, user):
    def put(*events):
        return live.put("/users", json={"user": user, "events": events})

    for items in ["basics-tea", "basics-jam"], ["basics-tea"], ["basics-tea"]:
        assert put(*({"item": item} for item in items)).json() == {"stored": len(items)}
    assert put({"item": "basics-jam", "time": 5}).status_code == 422
    assert put({"item": "basics-jam", "rating": 99}).status_code == 422
    (entry,) = live.get("/ratings", params={"user": user}).json()["items"]
    assert (entry["item"], entry["count"]) == ("basics-tea", 1)


def test_with_a_key_the_examples_name_no_item_and_harm_nothing(start, tmp_path):
    client = start(str(tmp_path / "live.db"), key="secret")
    described = client.get("/openapi.json")
    assert not any(item in described.text for item in grocer().items)
    schemas, paths = described.json()["components"]["schemas"], described.json()["paths"]
    client.headers["X-API-Key"] = "secret"
    columns = client.get("/model").json()["columns"]
    for method, path in (
        ("put", "/items"),
        ("post", "/recommend"),
        ("post", "/rank"),
        ("post", "/feedback"),
        ("put", "/users"),
    ):
        name = paths[path][method]["requestBody"]["content"]["application/json"]["schema"]["$ref"]
        (example,) = schemas[name.rpartition("/")[2]]["examples"]
        assert client.request(method, path, json=example).is_success, path
    assert client.get("/model").json()["columns"] == columns
    assert paths["/similar"]["get"]["summary"] == "The items most like a given one"
