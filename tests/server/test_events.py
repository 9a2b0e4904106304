"""Live events mean what their kinds say, and count once in lists, updates, fits and exports."""

import time

import pandas as pd
import pytest
from click.testing import CliRunner

import lreap
from lreap.cli.main import main
from lreap.recommender.recommender import parts_of
from lreap.server import batches
from lreap.server.live import backlog, histories, statements
from lreap.server.live.store import Store
from tests.postgres import connected
from tests.processes import wait_for
from tests.server.conftest import events_model
from tests.server.test_live import history, items, post, put, swapped, update
from tests.server.test_store_facts import ROWS, fitted

pytestmark = pytest.mark.usefixtures("look_often")
VIEWS = [{"user": "u0", "item": "i1", "event": "view", "time": 1.5e9 + at} for at in range(3)]


@pytest.fixture
def model_file(tmp_path):
    fitted(implicit=True).save(tmp_path / "shop.lreap")
    return tmp_path / "shop.lreap"


@pytest.fixture
def queries(monkeypatch):
    """Those that lists were made for."""
    asked = []
    top_lists = batches.top_lists

    def noting(model, query, controls):
        asked.append(query)
        return top_lists(model, query, controls)

    monkeypatch.setattr(batches, "top_lists", noting)
    return asked


def run(*arguments):
    result = CliRunner().invoke(main, [*map(str, arguments)])
    assert result.exit_code == 0, result.output


def views_file(folder):
    table = pd.DataFrame(ROWS, columns=["user", "item", "rating", "time"]).assign(event="view")
    pd.concat([table.drop(columns="rating"), pd.DataFrame(VIEWS)]).to_csv(
        folder / "views.csv", index=False
    )
    return folder / "views.csv"


def count_in(model, user, item):
    table = parts_of(model).log.to_frame()
    return table[(table["user"] == user) & (table["item"] == item)]["count"].sum()


def test_views_in_the_store_and_in_a_refits_data_count_once(start, model_file, database, tmp_path):
    client = start(database)
    post(client, *VIEWS)
    fit = "fit", views_file(tmp_path), "--implicit", "--model", "popularity", "-o", model_file
    swapped(client, lambda: run(*fit))
    assert history(client, "u0")["i1"]["count"] == 3
    assert count_in(update(model_file, database), "u0", "i1") == 3
    pd.DataFrame(VIEWS).to_csv(tmp_path / "again.csv", index=False)
    run("update", model_file, tmp_path / "again.csv", "--store", database)
    assert count_in(lreap.load(model_file), "u0", "i1") == 3


def test_a_fit_takes_the_stores_events_items_and_erasures(start, model_file, database, tmp_path):
    client = start(database)
    post(client, *VIEWS, VIEWS[0] | {"time": 1.6e9}, {"user": "new", "item": "novel"})
    put(client, {"item": "i2", "hidden": True})
    client.delete("/users?user=u1").raise_for_status()
    fit = "fit", views_file(tmp_path), "--implicit", "--model", "popularity", "-o", model_file
    swapped(client, lambda: run(*fit, "--store", database))
    model = lreap.load(model_file)
    assert count_in(model, "u0", "i1") == history(client, "u0")["i1"]["count"] == 4
    assert (count_in(model, "new", "novel"), "u1" in model.users) == (1, False)
    assert "i2" not in set(model.recommend("u0", include_seen=True)["item"])
    before = model_file.read_bytes()
    update(model_file, database)
    assert model_file.read_bytes() == before


@pytest.mark.parametrize(
    ("database", "name"),
    [("sqlite", "events.csv"), ("postgresql", "events.parquet")],
    indirect=["database"],
)
def test_a_fit_reads_an_export_and_counts_it_once(start, model_file, database, tmp_path, name):
    client, out = start(database), tmp_path / name
    run("export", "--store", database, "-o", out)
    details = {"id": "=1", "session": "-s", "count": 2, "value": 9.5, "event": "purchase"}
    post(client, *VIEWS, {"user": "-007", "item": "i2", **details}, {"user": "gone", "item": "i2"})
    post(client, {"user": "u0", "item": "i3"}, {"user": "u0", "item": "i4", "event": "impression"})
    client.delete("/users?user=gone").raise_for_status()
    run("export", "--store", database, "-o", out)
    events = lreap.read_ratings(out, implicit=True).to_events().set_index("user")
    assert len(events) == 6
    assert events.loc["-007"].to_dict().items() >= details.items()
    run("fit", out, "--implicit", "--model", "popularity", "--store", database, "-o", model_file)
    assert len(parts_of(lreap.load(model_file)).log) == 6


def test_an_export_replaces_nobodys_own_log(sqlite, tmp_path):
    Store(sqlite)
    (own := tmp_path / "own.csv").write_text("user,item,time,event\na,b,1,view\n")
    assert CliRunner().invoke(main, ["export", "--store", sqlite, "-o", str(own)]).exit_code == 1
    assert own.read_text().endswith("view\n")


def test_an_id_takes_one_event_out_of_a_model(start, model_file, database):
    table = pd.DataFrame([*VIEWS, {**VIEWS[0], "user": "u1"}]).assign(id=[*"abcd"])
    lreap.Popularity().fit(table, implicit=True, threads=1).save(model_file)
    client = start(database)
    post(client, *({"user": "u0", "item": "i1", "id": name} for name in "efg"))
    swapped(client, lambda: update(model_file, database))
    for name in "bff":
        client.delete(f"/feedback?id={name}").raise_for_status()
    assert history(client, "u0")["i1"]["count"] == 4
    assert sorted(parts_of(update(model_file, database)).log.ids) == [*"acdeg"]


def test_a_live_rating_beats_one_that_is_dated_in_the_future(start, model_file, sqlite):
    fitted(("u0", "i3", 5, time.time() + 8 * 3600)).save(model_file)
    client = start(sqlite)
    post(client, {"user": "u0", "item": "i3", "rating": 1})
    assert history(client, "u0")["i3"]["rating"] == 1
    assert update(model_file, sqlite).ratings_of("u0").set_index("item")["rating"]["i3"] == 1


def test_kinds_mean_what_they_say(start, model_file, sqlite):
    events_model().save(model_file)
    client = start(sqlite)

    def after(kind):
        events = [{"item": "9", "event": "view"}, {"item": "60", "event": kind}]
        reply = post(client, *(event | {"user": kind} for event in events))
        asked = client.post("/recommend", json={"events": events, "horizon": "ever"}).json()
        assert reply.get("unknown_kinds") == asked.get("unknown_kinds")
        return items(client, user=kind, horizon="ever", n=1000), reply.get("unknown_kinds")

    post(client, {"user": "plain", "item": "9", "event": "view"})
    plain = items(client, user="plain", horizon="ever", n=1000)
    assert after("veiw") == (plain, ["veiw"])
    shown, unknown = after("impression")
    assert ("60" in shown, unknown, set(history(client, "impression"))) == (True, None, {"9"})
    alike = [item for item in events_model().similar("60")["item"] if item != "9"]
    places = [sum(map(after(kind)[0].index, alike)) for kind in ("view", "impression", "dislike")]
    assert places[0] < places[1] < places[2]


@pytest.mark.parametrize("implicit", [False, True])
def test_impressions_reach_lists_and_are_dropped_by_age(
    start, model_file, database, queries, implicit
):
    def shown():
        assert "i1" in items(client, user="u0")
        return queries[-1].shown.values.tolist()

    fitted(implicit=implicit).save(model_file)
    client = start(database)
    impression = {"user": "u0", "item": "i1", "event": "impression"}
    post(client, impression | {"time": 5e8}, impression | {"count": 2}, *[impression] * 50)
    assert shown() == [53]
    swapped(client, lambda: update(model_file, database))
    assert shown() == [53]
    post(client, VIEWS[0] | {"user": "u5", "rating": 3})
    swapped(
        client, lambda: run("update", model_file, "--store", database, "--keep-impressions", "1d")
    )
    assert shown() == [52]
    with connected(database) as connection:
        assert connection.execute("SELECT count(*) FROM lreap_changes").fetchone() == (52,)


def test_a_merge_moves_stored_and_trained_events_once(start, model_file, database):
    client, other = start(database), start(database)
    post(client, *VIEWS, VIEWS[0] | {"user": "ann", "time": 1.6e9})
    expected = {"i0": 1, "i4": 1, "i1": 4}
    assert set(history(other, "ann")) == {"i1"}

    def check(reader):
        assert {item: row["count"] for item, row in history(reader, "ann").items()} == expected
        assert reader.get("/ratings?user=u0").status_code == 404

    for _ in range(2):
        client.post("/users/merge", json={"from": "u0", "into": "ann"}).raise_for_status()
        check(other)
    assert post(client, *VIEWS)["stored"] == 0
    swapped(client, lambda: update(model_file, database))
    check(client)
    assert client.post("/users/merge", json={"from": "ann", "into": " ann"}).status_code == 422

    client.post("/users/merge", json={"from": "ann", "into": "bob"}).raise_for_status()
    client.delete("/users?user=bob").raise_for_status()
    swapped(client, lambda: fitted(implicit=True).save(model_file))
    assert [client.get(f"/ratings?user={u}").status_code for u in ("u0", "ann", "bob")] == [404] * 3
    assert {change.user for change in Store(database).all_after(0)[1]} == {None}


def test_a_start_and_a_worker_hold_only_part_of_the_store(start, database, monkeypatch):
    events = [{"user": f"fan-{at % 7}", "item": f"new-{at}"} for at in range(40)]
    post(start(database), *events)
    monkeypatch.setattr(histories, "KEPT_USERS", 2)
    monkeypatch.setattr(statements, "TAKEN_BETWEEN", statements.TAKEN_BETWEEN.limit(3))
    monkeypatch.setattr(backlog, "CHUNK", 3)
    client = start(database)
    for user in [f"fan-{at}" for at in range(7)] * 2:
        assert set(history(client, user)) == {one["item"] for one in events if one["user"] == user}
    wait_for(lambda: len(client.get("/users?search=fan").json()["users"]) == 7)
    wait_for(lambda: "lreap_store_unfolded_changes 40.0" in client.get("/metrics").text)
