import json

import pandas as pd
import pytest

from lreap.limits import MAX_BODY_BYTES, MAX_IDS_IN_REQUEST, MAX_LIST_LENGTH
from lreap.recommender.estimators import algorithm_named
from tests.films import MARKUP, USER, film_model, plain_model
from tests.server.conftest import events_model

RATINGS = {"9": 5, "60": 4.5, "200": 1}


def entries(table, *columns):
    return table[list(columns or ("item", "score", "title"))].to_dict("records")


def listed(response):
    """A list's reply, without its labels."""
    reply = response.json()
    assert all(reply.pop(name) for name in ("request", "variant", "model"))
    return reply


@pytest.mark.parametrize(
    "controls",
    [
        {},
        {"n": 3, "love": 1},
        {"n": MAX_LIST_LENGTH, "love": 0},
        {"allow": ["5", "6", "7"], "block": ["6"]},
        {"include_seen": True, "min_ratings": 150},
        {"diversity": 0.7},
        {"repeats": "only"},
        {"horizon": "next"},
        {"horizon": "ever", "love": 0.5},
    ],
)
def test_lists_are_the_librarys(client, controls):
    expected = {"items": entries(film_model().recommend(USER, **controls))}
    assert listed(client.get("/recommend", params={"user": USER, **controls})) == expected
    assert listed(client.post("/recommend", json={"user": USER, **controls})) == expected
    expected = {"items": entries(film_model().recommend_for(RATINGS, **controls))}
    assert listed(client.post("/recommend", json={"ratings": RATINGS, **controls})) == expected


def test_the_default_list_and_skipped_ratings_are_marked(client):
    default = listed(client.post("/recommend", json={"ratings": {}}))
    assert (len(default["items"]), default["fallback"]) == (10, True)
    assert listed(client.get("/recommend?user=zed&unknown=fallback")) == default
    assert listed(client.post("/recommend", json={"ratings": {"x": 5}})) == {
        **default,
        "skipped": 1,
    }


def test_rank_similar_and_explain_are_the_librarys(client):
    model, items = film_model(), ["9", "100", "300"]
    ranked = client.post("/rank", json={"ratings": RATINGS, "items": items, "love": 0.8})
    assert listed(ranked) == {"items": entries(model.rank(RATINGS, items, love=0.8))}
    assert listed(client.get("/similar?item=9&n=3")) == {"items": entries(model.similar(9, 3))}
    columns = "item", "title", "rating", "effect"
    reasons = client.get(f"/explain?user={USER}&item=100").json()["reasons"]
    assert reasons == entries(model.explain(USER, 100), *columns)
    reasons = client.post("/explain", json={"ratings": RATINGS, "item": "100"}).json()["reasons"]
    assert reasons == entries(model.explain(RATINGS, 100), *columns)


def test_rank_takes_unknown_ids_on_request(client):
    asked = {"user": "zed", "items": ["9", "new"], "unknown": "fallback"}
    ranked = client.post("/rank", json=asked).json()
    assert {entry["item"] for entry in ranked["items"]} == {"9", "new"}
    assert ranked["fallback"]


def test_neighbourhoods_come_nearest_first(client):
    places = client.post("/neighbourhoods", json={"user": USER}).json()["neighbourhoods"]
    expected = film_model().neighbourhood_weights(USER)["weight"]
    assert [place["weight"] for place in places] == sorted(expected, reverse=True)
    assert all(place["typical"] and place["favourite"] for place in places)


@pytest.mark.parametrize("words", ["amelies", "RETURN  amélie", "<b>", "Amélie’s", "1"])
def test_search_ignores_case_accents_and_order_and_knows_ids(client, words):
    first = client.get("/items", params={"search": words}).json()["items"][0]
    assert (first["item"], first["title"]) == ("1", MARKUP)


def test_search_is_plain_text_with_the_most_rated_first(client):
    assert client.get("/items", params={"search": ".*"}).json() == {"items": []}
    counts = [entry["ratings"] for entry in client.get("/items?n=500").json()["items"]]
    assert counts == sorted(counts, reverse=True)
    assert sum(counts) == client.get("/model").json()["ratings"]


def test_a_user_can_be_found_with_their_ratings(client):
    rated = film_model().ratings_of(USER)
    found = client.get("/users?search=otter amber").json()
    assert found == {"users": [{"user": USER, "ratings": len(rated)}]}
    shown = pd.DataFrame(client.get("/ratings", params={"user": USER}).json()["items"])
    assert entries(shown, "item", "title", "rating") == entries(rated, "item", "title", "rating")


def test_ids_stay_text(start, model_file, tmp_path):
    (tmp_path / "odd.csv").write_text("a&b/é,0042,5\na&b/é,42,1\nb,1e3,2\nb,NA,3\n", "utf-8")
    algorithm_named("bias").fit(tmp_path / "odd.csv").save(model_file)
    found = start().get("/recommend", params={"user": "a&b/é", "include_seen": True}).json()
    assert {entry["item"] for entry in found["items"]} == {"0042", "42", "1e3", "NA"}


def test_another_model_gives_lists_but_no_neighbourhoods(start, model_file):
    plain_model().save(model_file)
    client = start()
    described = client.get("/model").json()
    assert (described["model"], described["love"], described["reasons"]) == ("bias", None, False)
    assert client.get(f"/recommend?user={USER}").json()["items"][0]["title"] is None
    assert client.get(f"/explain?user={USER}&item=9").is_success
    assert client.post("/neighbourhoods", json={"user": USER}).status_code == 422


def send(client, path, body):
    if body is None:
        return client.get(path)
    return client.post(path, content=body if isinstance(body, bytes) else json.dumps(body))


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/recommend?user=zed", None),
        ("/recommend", {"user": "zed"}),
        ("/rank", {"user": "zed", "items": ["9"]}),
        ("/rank", {"user": USER, "items": ["9", "zed"]}),
        ("/similar?item=zed", None),
        ("/explain?user=zed&item=9", None),
        ("/explain", {"ratings": RATINGS, "item": "zed"}),
        ("/neighbourhoods", {"user": "zed"}),
        ("/ratings?user=zed", None),
    ],
)
def test_an_unknown_id_is_a_404_that_names_it(client, path, body):
    response = send(client, path, body)
    assert response.status_code == 404
    assert "'zed'" in response.json()["detail"]
    assert " --" not in response.json()["detail"]


@pytest.mark.parametrize(
    ("path", "body", "cause"),
    [
        ("/recommend", None, "give a user, a cart or attributes"),
        (f"/recommend?user={USER}&n=0", None, "n: "),
        (f"/recommend?user={USER}&n={MAX_LIST_LENGTH + 1}", None, str(MAX_LIST_LENGTH)),
        (f"/recommend?user={USER}&love=nan", None, "love: "),
        (f"/recommend?user={USER}&lvoe=1", None, "lvoe: "),
        (f"/recommend?user={USER}&user=zed", None, "user is given 2 times"),
        ("/recommend?n=3", {"user": USER}, "JSON body"),
        ("/recommend", {}, "either user or ratings"),
        ("/recommend", {"user": USER, "ratings": {}}, "either user or ratings"),
        ("/recommend", {"user": 7}, "string"),
        ("/recommend", {"ratings": {"9": None}}, "must be a number"),
        ("/recommend", {"events": [{"item": "9"}]}, "Give each event a rating"),
        ("/recommend", {"events": [{"item": "9", "rating": 5, "time": "today"}]}, "Unix seconds"),
        ("/recommend", {"ratings": {"x" * 1001: 5}}, "1000 characters"),
        ("/recommend", {"events": [{"item": "x" * 1001, "rating": 5}]}, "1000 characters"),
        ("/recommend", {"user": USER, "block": ["x" * 1001]}, "1000 characters"),
        (f"/recommend?user={USER}&where=colour%3Dred", None, "catalogue"),
        ("/recommend", {"ratings": {"9": 50}}, "1 to 5"),
        ("/recommend", {"ratings": {"9": True}}, "ratings.9: "),
        ("/recommend", {"ratings": {"9": float("nan")}}, "ratings.9: "),
        ("/recommend", {"user": "\ud800"}, "Invalid JSON"),
        ("/recommend", b"\xff\xfe", "Invalid JSON"),
        pytest.param("/recommend", b"[" * 100_000, "Invalid JSON", id="deep"),
        ("/rank", {"user": USER, "items": ["9"] * (MAX_IDS_IN_REQUEST + 1)}, "at most"),
    ],
)
def test_a_bad_request_is_a_422_that_names_the_cause(client, path, body, cause):
    response = send(client, path, body)
    assert response.status_code == 422
    assert cause in response.json()["detail"]
    assert " --" not in response.json()["detail"]


def test_a_long_body_is_refused_whether_or_not_it_declares_its_length(client):
    body = b'{"ratings": {}}'.ljust(MAX_BODY_BYTES)
    assert client.post("/recommend", content=body).status_code == 200
    assert client.post("/recommend", content=body + b" ").status_code == 413
    assert client.post("/recommend", content=iter([body, b" "])).status_code == 413


def test_a_wrong_method_is_told_the_right_one(client):
    response = client.get("/rank")
    assert (response.status_code, response.headers["Allow"]) == (405, "POST")


def test_a_model_of_events_has_no_stars(start, model_file):
    events_model().save(model_file)
    client, clicks = start(), {"9": None, "60": None}
    assert client.get("/model").json()["scale"] is None
    found = client.post("/recommend", json={"ratings": clicks}).json()["items"]
    assert [entry["item"] for entry in found] == list(events_model().recommend_for(clicks)["item"])
    history = client.get(f"/ratings?user={USER}").json()["items"]
    assert history
    assert not any("rating" in entry for entry in history)
    assert client.get(f"/explain?user={USER}&item=9").is_success


def test_a_history_with_times_is_the_librarys_in_any_order(client):
    newest = client.get("/model").json()["newest_event"]
    events = [
        {"item": item, "rating": rating, "time": newest - 1e6 * at}
        for at, (item, rating) in enumerate(RATINGS.items())
    ]
    table = film_model().recommend_for(pd.DataFrame(events).assign(user="a"), horizon="next")
    for given in (events, events[::-1]):
        answer = client.post("/recommend", json={"events": given, "horizon": "next"})
        assert listed(answer) == {"items": entries(table)}


def test_events_without_times_are_in_the_order_given(client):
    events = [{"item": item, "rating": rating} for item, rating in RATINGS.items()]
    answer = client.post("/recommend", json={"events": events, "horizon": "next"})
    assert listed(answer) == {"items": entries(film_model().recommend_for(RATINGS, horizon="next"))}


def test_reasons_rules_and_exploration_are_the_librarys(start, model_file):
    (model := events_model()).save(model_file)
    client = start()
    rules = ["price>=20", f"shelf={['red', 'green', 'blue'][(len(model.items) - 1) % 3]}"]
    controls = {"where": rules, "explore": 0.2, "reasons": True}
    columns = "item", "score", "reason", "because", "explored"
    found = client.get("/recommend", params={"user": USER, **controls}).json()["items"]
    expected = entries(model.recommend(USER, **controls), *columns)
    assert entries(pd.DataFrame(found), *columns) == expected
    assert [entry["item"] for entry in found if entry["explored"]] == ["unsold"]
    similar = client.get("/similar", params={"item": "9", "where": rules}).json()["items"]
    assert [entry["item"] for entry in similar] == list(model.similar(9, where=rules)["item"])

    described = client.get("/model").json()
    shelf, price = described["columns"]
    assert (shelf["kind"], sorted(shelf["values"])) == ("category", ["blue", "green", "red"])
    assert (price["kind"], price["low"], price["high"]) == ("number", 0.5, len(model.items) - 0.5)
    assert (described["event_kinds"], described["store"]) == (["view"], False)
