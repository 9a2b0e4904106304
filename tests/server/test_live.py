"""Feedback, items and forgetting over HTTP, with updates, swaps and outages."""

import sqlite3
import time
from contextlib import closing

import pytest
from click.testing import CliRunner

import lreap
from lreap.cli.main import main
from lreap.server import feed
from lreap.server.live.store import Store
from tests.films import OTHER_USER, USER, film_model, plain_model
from tests.postgres import PASSWORD
from tests.processes import wait_for
from tests.server.conftest import events_model

RATING = {"user": "new", "item": "9", "rating": 5}
WRITES = [
    ("POST", "/feedback", {"events": [RATING]}),
    ("DELETE", "/feedback?user=a&item=b", None),
    ("DELETE", "/users?user=a", None),
    ("PUT", "/items", {"items": [{"item": "9", "hidden": True}]}),
]
pytestmark = pytest.mark.usefixtures("look_often")


def post(client, *events):
    return client.post("/feedback", json={"events": events}).raise_for_status().json()


def put(client, *items):
    return client.put("/items", json={"items": items})


def items(client, path="/recommend", **query):
    return [entry["item"] for entry in client.get(path, params=query).json()["items"]]


def history(client, user):
    rows = client.get("/ratings", params={"user": user}).raise_for_status().json()["items"]
    return {row["item"]: row for row in rows}


def update(model_file, store):
    result = CliRunner().invoke(main, ["update", str(model_file), "--store", store, "--threads", 1])
    assert result.exit_code == 0, result.output
    return lreap.load(model_file)


def swapped(client, change):
    before = client.get("/model").json()["sha256"]
    result = change()
    wait_for(lambda: client.get("/model").json()["sha256"] != before)
    return result


def test_a_write_counts_in_the_next_list_of_another_worker(start, database, monkeypatch):
    monkeypatch.setattr(feed, "TICK_SECONDS", 60)
    one, other = start(database), start(database)
    given = {"9": 5, "60": 4.5, "200": 1}
    post(one, *({"user": "new", "item": item, "rating": stars} for item, stars in given.items()))
    expected = film_model().recommend_for(given, horizon="ever")
    assert items(other, user="new", horizon="ever") == list(expected["item"])
    assert other.get("/users?search=new").json()["users"][0] == {"user": "new", "ratings": 3}
    assert other.get("/explain?user=new&item=100").json()["reasons"][0]["item"] in given

    first = items(other, user=USER)[0]
    post(one, {"user": USER, "item": first, "rating": 1})
    assert first not in items(other, user=USER)
    one.delete("/feedback", params={"user": USER, "item": first}).raise_for_status()
    assert items(other, user=USER) == list(film_model().recommend(USER)["item"])


def test_changes_last_through_updates_restarts_and_a_fresh_model(start, model_file, database):
    client = start(database)
    hidden, trained = items(client, user=USER)[0], next(iter(history(client, USER)))
    post(client, RATING, {"user": OTHER_USER, "item": "9", "rating": 2})
    put(client, {"item": hidden, "hidden": True}, {"item": "sequel", "title": "The Sequel"})
    client.delete("/users", params={"user": OTHER_USER})
    client.delete("/feedback", params={"user": USER, "item": trained})

    def check(client):
        assert hidden not in items(client, user=USER, n=1000)
        assert hidden not in items(client, "/similar", item="9", n=1000)
        assert client.post("/rank", json={"user": USER, "items": [hidden]}).json()["items"] == []
        assert client.get("/recommend", params={"user": OTHER_USER}).status_code == 404
        assert client.get("/users", params={"search": OTHER_USER}).json()["users"] == []
        assert trained not in history(client, USER)
        assert history(client, "new")["9"]["rating"] == 5
        assert items(client, "/items", search="the sequel")[0] == "sequel"
        assert items(client, user=USER, allow="sequel") == ["sequel"]

    check(client)
    model = swapped(client, lambda: update(model_file, database))
    assert ("new" in model.users, OTHER_USER in model.users) == (True, False)
    assert trained not in set(model.ratings_of(USER)["item"])
    check(client)
    check(start(database))
    swapped(client, lambda: plain_model().save(model_file))
    check(client)
    put(client, {"item": hidden, "hidden": False})
    assert hidden in items(client, user=USER, n=1000)


def test_an_event_counts_once_before_and_after_it_is_folded(start, model_file, sqlite, monkeypatch):
    events_model().save(model_file)
    client = start(sqlite)
    timed = {"user": "new", "item": "9", "event": "View", "time": "2024-06-01T12:00:00+02:00"}
    assert post(client, timed, {"user": "new", "item": "9"}) == {"stored": 2, "repeated": 0}
    swapped(client, lambda: update(model_file, sqlite))
    assert post(client, timed | {"time": 1717236000}) == {"stored": 0, "repeated": 1}
    assert (history(client, "new")["9"]["count"], history(client, "new")["9"]["event"]) == (
        2,
        "view",
    )
    before = model_file.read_bytes()
    update(model_file, sqlite)
    assert model_file.read_bytes() == before

    read, after = [], Store.after
    monkeypatch.setattr(Store, "after", lambda *given: read.extend(after(*given)) or after(*given))
    assert history(start(sqlite), "new")["9"]["count"] == 2
    assert read == []


def test_a_model_of_events_takes_its_first_stars(start, model_file, sqlite):
    events_model().save(model_file)
    client = start(sqlite)
    post(client, RATING)
    assert len(items(client, user="new")) == 10
    swapped(client, lambda: update(model_file, sqlite))
    post(client, RATING | {"item": "10", "rating": 2})
    assert [row["rating"] for row in history(client, "new").values()] == [5, 2]
    assert len(items(client, user="new")) == 10


def test_a_new_item_can_trend_with_no_refit(start, model_file, sqlite):
    events_model().save(model_file)
    client = start(sqlite)
    post(client, *({"user": f"fan-{at}", "item": "hit"} for at in range(300)))
    assert client.get("/similar?item=hit").is_success
    wait_for(lambda: "hit" in items(client, user="nobody", unknown="fallback"), 20)


def test_catalogue_rows_change_at_once_and_keep_their_other_cells(start, model_file, sqlite):
    events_model().save(model_file)
    client, rules = start(sqlite), ["shelf=top", "price<=0.1"]
    put(client, {"item": "unsold", "shelf": "top"}, {"item": "novel", "shelf": "top", "price": 0})
    assert items(client, user=USER, where=rules) == ["novel"]
    put(client, {"item": "unsold", "price": 0.1})
    assert set(items(client, user=USER, where=rules)) == {"novel", "unsold"}
    for fault in ({"price": "low"}, {"shelf": {"a": 1}}, {"Hidden": True}, {"": 1}):
        assert put(client, {"item": "9", "hidden": True}, {"item": "x", **fault}).status_code == 422
    assert "9" in items(client, user=USER, allow="9", include_seen=True)
    assert set(update(model_file, sqlite).recommend(USER, where=rules)["item"]) == {
        "novel",
        "unsold",
    }


def test_a_time_ahead_is_taken_for_now(start, sqlite):
    client, late = start(sqlite), RATING | {"time": 9e9}
    assert [post(client, late)["stored"], post(client, late)["stored"]] == [1, 0]
    assert client.get("/model").json()["newest_event"] == history(client, "new")["9"]["time"] < 9e9
    post(client, RATING | {"time": time.time() + 8 * 3600})
    post(client, RATING | {"rating": 1})
    assert history(client, "new")["9"]["rating"] == 1


def test_a_bad_event_is_a_422_and_its_batch_is_not_stored(start, sqlite):
    client = start(sqlite)
    faults = [
        *({"rating": rating} for rating in (6, None, "5", True)),
        *({"user": user} for user in (" ", "a\0b", "x" * 1001, 7)),
        *({"time": time} for time in (1.7e12, -1, "yesterday", True)),
        *({"count": 0}, {"count": 10**20}, {"id": ""}, {"session": "a\0"}, {"stars": 5}),
    ]
    for fault in faults:
        response = client.post("/feedback", json={"events": [RATING, RATING | fault]})
        assert response.status_code == 422, fault
        assert " --" not in response.text
    assert Store(sqlite).all_after(0) == (0, [])


def test_there_is_a_limit_to_the_kinds_of_event(start, model_file, sqlite):
    events_model().save(model_file)
    client = start(sqlite)
    post(client, *({"user": "new", "item": "9", "event": f"kind {at}"} for at in range(31)))
    assert (
        client.post("/feedback", json={"events": [RATING | {"event": "more"}]}).status_code == 422
    )
    assert history(client, "new") == {}
    swapped(client, lambda: update(model_file, sqlite))
    assert len(history(client, "new")["9"]["event"].split("|")) == 31


@pytest.mark.parametrize(("method", "path", "body"), WRITES)
def test_without_a_store_a_write_names_the_flag(client, method, path, body):
    response = client.request(method, path, json=body)
    assert response.status_code == 409
    assert "--store" in response.json()["detail"]


def test_another_site_cannot_write_through_a_browser(start, sqlite):
    client = start(sqlite, anonymous=True)
    rebound = {"Host": "shop.example", "Origin": "http://shop.example"}
    for headers in (
        {"Origin": "http://shop.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:81"},
        {"Sec-Fetch-Site": "same-site"},
        {"Content-Type": "text/plain"},
        rebound | {"Sec-Fetch-Site": "same-origin"},
    ):
        for method, path, body in WRITES:
            assert client.request(method, path, json=body, headers=headers).status_code == 403
    assert Store(sqlite).all_after(0) == (0, [])
    for headers in ({"Origin": "http://127.0.0.1"}, {"Host": "shop.example"}):
        assert client.post("/feedback", json={"events": [RATING]}, headers=headers).is_success
    keyed = rebound | {"X-API-Key": "secret"}
    assert start(sqlite, key="secret").delete("/users?user=a", headers=keyed).is_success


def test_lists_go_on_while_the_database_is_down(start, postgres, caplog):
    client = start(postgres.new_database())
    post(client, RATING)
    # Stopping it forks, which would hang OpenBLAS in the middle of the warm-up.
    wait_for(lambda: client.get("/health/ready").is_success)
    postgres.stop()
    try:
        assert "9" not in items(client, user="new", n=1000)
        for method, path, body in WRITES:
            refusal = client.request(method, path, json=body)
            assert refusal.status_code == 503
        assert client.get("/health/ready").json() == {"status": "ready", "store": "down"}
        assert "lreap_store_up 0.0" in client.get("/metrics").text
    finally:
        postgres.start()
    wait_for(lambda: client.get("/health/ready").json()["store"] == "up", 30)
    post(client, RATING | {"item": "10"})
    assert set(history(client, "new")) == {"9", "10"}
    assert "Lists go on" in caplog.text
    assert PASSWORD not in caplog.text + refusal.text + client.get("/model").text


def test_a_locked_file_refuses_writes_until_it_is_free(start, sqlite):
    client = start(f"sqlite:///{sqlite}?timeout=0.1")
    with closing(sqlite3.connect(sqlite)) as other:
        other.execute("BEGIN EXCLUSIVE")
        assert client.post("/feedback", json={"events": [RATING]}).status_code == 503
        assert len(items(client, user=USER)) == 10
        assert client.get("/health/ready").json()["store"] == "down"
    wait_for(lambda: client.get("/health/ready").json()["store"] == "up", 30)
    assert client.get("/ratings?user=new").status_code == 404


@pytest.mark.parametrize("command", ["serve", "update"])
def test_a_store_that_cannot_be_used_is_one_message(model_file, postgres, command, monkeypatch):
    monkeypatch.setattr("signal.signal", lambda *_: None)
    port = ["--port", "0"] if command == "serve" else []
    arguments = [command, str(model_file), "--store", postgres.url("absent"), *port]
    result = CliRunner().invoke(main, arguments)
    assert result.exit_code == 1
    assert "does not exist" in result.stderr
    assert PASSWORD not in result.output
