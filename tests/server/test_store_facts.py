"""Which of two facts wins, the store's or a later model's, and which store a model takes."""

import shutil
import time
from functools import cache

import pandas as pd
import pytest
from click.testing import CliRunner

import lreap
from lreap import LreapError
from lreap.cli.main import main
from lreap.server import feed
from lreap.server.live.store import Store
from tests.postgres import back_up, connected, restore
from tests.processes import wait_for
from tests.server.test_live import history, items, post, put, swapped, update

ROWS = [(f"u{user}", f"i{(user + at) % 6}", 1 + at, 1e9 + at) for user in range(6) for at in (0, 4)]
pytestmark = pytest.mark.usefixtures("look_often")


def catalogue(ids=range(6)):
    return pd.DataFrame({"item": [f"i{at}" for at in ids], "Price": [at + 10.5 for at in ids]})


@cache
def fitted(*more, **options):
    table = pd.DataFrame([*ROWS, *more], columns=["user", "item", "rating", "time"])
    return lreap.Popularity().fit(table, items=catalogue(), threads=1, **options)


@pytest.fixture
def model_file(tmp_path):
    fitted().save(tmp_path / "shop.lreap")
    return tmp_path / "shop.lreap"


def passing(client, rule="price<=1"):
    return set(items(client, user="u0", include_seen=True, where=rule))


def lreap_update(*arguments):
    return CliRunner().invoke(main, ["update", *map(str, arguments), "--threads", "1"])


def test_a_later_catalogue_outdates_the_cells_that_it_has(start, model_file, sqlite, tmp_path):
    client = start(sqlite)
    put(client, {"item": "i1", "price": 1, "shelf": "top"}, {"item": "novel", "price": 1})
    put(client, {"item": "i2", "hidden": True})
    shutil.copy(model_file, tmp_path / "copy").replace(model_file)  # which is no refit
    assert passing(start(sqlite)) == {"i1", "novel"}

    swapped(client, lambda: fitted(("u9", "i0", 3, 1e9)).save(model_file))
    assert (passing(client), passing(client, "shelf=top")) == ({"novel"}, {"i1"})
    assert "i2" not in passing(client, "price<=99")
    put(client, {"item": "i3", "price": 1})
    assert passing(client) == {"novel", "i3"}
    listed = update(model_file, sqlite).recommend("u0", include_seen=True, where="price<=1")
    assert set(listed["item"]) == {"novel", "i3"}


def test_a_change_outlasts_a_model_that_was_written_before_it(start, model_file, sqlite, tmp_path):
    fitted(("u9", "i0", 3, 1e9)).save(tmp_path / "next")
    put(start(sqlite), {"item": "i1", "price": 1})
    (tmp_path / "next").replace(model_file)
    assert passing(start(sqlite)) == {"i1"}


def test_an_update_of_some_items_outdates_only_theirs(start, model_file, sqlite):
    put(start(sqlite), {"item": "i1", "price": 1}, {"item": "i2", "price": 1})
    lreap.load(model_file).update(items=catalogue([2, 3])).save(model_file)
    assert passing(start(sqlite)) == {"i1"}


def test_a_refit_keeps_what_came_after_an_erasure(start, model_file, database):
    fitted(("u1", "i3", 2, time.time() + 3600)).save(model_file)
    client = start(database)
    for path in ("/users?user=u0", "/users?user=u1", "/feedback?user=u2&item=i2"):
        client.delete(path).raise_for_status()
    assert client.get("/ratings?user=u1").status_code == 404
    later = time.time()
    swapped(client, lambda: fitted(("u0", "i3", 2, later), ("u2", "i2", 5, later)).save(model_file))
    assert set(history(client, "u0")) == {"i3"}
    assert history(client, "u2")["i2"]["rating"] == 5
    model = update(model_file, database)
    assert (list(model.ratings_of("u0")["item"]), "u1" in model.users) == (["i3"], False)


def test_an_event_keeps_its_details_and_is_taken_back_alone(start, model_file, database):
    fitted(implicit=True).save(model_file)
    client = start(database)
    details = {"session": "s", "count": 2, "value": 9.5}
    events = [{"user": "new", "item": "i1", "id": name, **details} for name in "abc"]
    assert post(client, *events, events[0]) == {"stored": 3, "repeated": 1}
    first = Store(database).all_after(0)[1][0]
    assert first._asdict().items() >= {"id": "a", "arrival": first.time, **details}.items()
    before = history(client, "new")["i1"]["count"]
    client.delete("/feedback?id=b").raise_for_status()
    assert post(client, *events)["stored"] == 0
    for reader in (client, start(database)):
        assert history(reader, "new")["i1"]["count"] == before * 2 / 3

    post(client, {"user": "new", "item": "i2", "id": "d"})
    swapped(client, lambda: update(model_file, database))
    client.delete("/feedback?id=d").raise_for_status()
    assert set(history(client, "new")) == {"i1"}
    assert client.delete("/feedback?user=new").status_code == 422


def test_a_model_takes_no_store_but_its_own_until_told(start, model_file, sqlite, tmp_path):
    put(start(sqlite), {"item": "i2", "hidden": True})
    update(model_file, sqlite)
    typo, other = tmp_path / "typo.db", str(tmp_path / "other.db")
    Store(other)
    for location in (str(typo), other):
        with pytest.raises(LreapError, match="--new-store"):
            start(location)
        assert lreap_update(model_file, "--store", location).exit_code == 1
    assert not typo.exists()

    assert lreap_update(model_file, "--store", typo, "--new-store").exit_code == 0
    client = start(str(typo))
    assert "i2" not in passing(client, "price<=99")
    put(client, {"item": "i2", "hidden": False})
    assert len(update(model_file, str(typo)).rank("u0", ["i2"])) == 1


def test_changes_count_after_a_restore(start, model_file, database, tmp_path, monkeypatch):
    monkeypatch.setattr(feed, "TICK_SECONDS", 60)
    client = start(database)
    back_up(database, tmp_path / "backup")
    post(client, *({"user": "new", "item": f"i{at}", "rating": 3} for at in range(5)))
    update(model_file, database)
    restore(database, tmp_path / "backup")
    assert lreap_update(model_file, "--store", database, "--forget", "u0").exit_code == 0
    assert "u0" not in lreap.load(model_file).users
    restore(database, tmp_path / "backup")
    post(client, {"user": "late", "item": "i1", "rating": 3})
    assert set(history(client, "late")) == {"i1"}
    assert "late" in update(model_file, database).users


def test_a_server_clears_the_log_once_a_reader_is_done(start, sqlite, tmp_path):
    client = start(sqlite)
    post(client, {"user": "private-user", "item": "i1", "rating": 3})
    with connected(sqlite) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM lreap_changes").fetchone()
        client.delete("/users?user=private-user").raise_for_status()
        assert b"private-" in (tmp_path / "live.db-wal").read_bytes()
        reader.execute("COMMIT")
        wait_for(lambda: not (tmp_path / "live.db-wal").stat().st_size, 30)
    assert not any(b"private-" in file.read_bytes() for file in tmp_path.iterdir())
