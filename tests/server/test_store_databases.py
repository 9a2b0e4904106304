"""The store on databases as operators set them up, and on those that are locked or full."""

import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import psutil
import pytest

from lreap.server import feed
from lreap.server.live.changes import Change
from lreap.server.live.database import StoreError
from lreap.server.live.store import Store
from tests.postgres import connected, pgbouncer
from tests.processes import running_server, wait_for
from tests.server.test_live import RATING, history, post
from tests.server.test_store import event, logged


def write_at_once(database):
    def write(writer):
        store = Store(database)
        for at in range(12):
            store.append([[event(f"é{writer}", f"{at}")]])
            store.all_after(0)
        store.append([[Change("remove", f"é{writer}", "0")]])

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(write, range(3)))
    users = [user for kind, user, _ in logged(Store(database)) if kind == "event"]
    assert sorted(users) == sorted(["é0", "é1", "é2"] * 11)


@pytest.mark.parametrize(
    "setting",
    [
        "CREATE PUBLICATION everything FOR ALL TABLES",
        "ALTER DATABASE {} SET default_transaction_isolation = 'repeatable read'",
        "ALTER DATABASE {} SET default_transaction_isolation = 'serializable'",
    ],
)
def test_postgresql_takes_writes_whatever_its_settings(postgres, setting):
    database = postgres.new_database()
    with connected(database) as connection:
        connection.execute(setting.format(database.rpartition("/")[2]))
    write_at_once(database)


def test_a_pooler_takes_writes_and_passes_no_setting_on(postgres):
    if not pgbouncer():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs pgbouncer")
    with postgres.pooled(postgres.new_database()) as database:
        write_at_once(database)
        with connected(database) as other:
            for setting in ("lock_timeout", "idle_in_transaction_session_timeout"):
                assert other.execute(f"SHOW {setting}").fetchone() == ("0",)


@pytest.mark.parametrize(("encoding", "status"), [("LATIN1", 422), ("SQL_ASCII", 200)])
def test_text_that_a_database_cannot_hold_fails_no_other_write(start, postgres, encoding, status):
    client = start(postgres.new_database(f"ENCODING {encoding} LOCALE 'C' TEMPLATE template0"))

    def send(user):
        return client.post("/feedback", json={"events": [RATING | {"user": user}]}).status_code

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(send, ["zoé", "日本"] * 6)) == [200, status] * 6
    assert set(history(client, "zoé")) == {"9"}
    assert client.get("/health/ready").json()["store"] == "up"


def test_a_write_that_got_503_is_not_stored_later(start, database, monkeypatch):
    client = start(database)
    with connected(database) as other, monkeypatch.context() as hurried:
        hurried.setattr(feed, "WRITE_SECONDS", 0.2)
        other.execute("BEGIN")
        other.execute("UPDATE lreap_store SET version = version")
        assert client.post("/feedback", json={"events": [RATING]}).status_code == 503
        other.execute("COMMIT")
    time.sleep(0.5)  # for the write that still waits for the lock
    post(client, RATING)
    assert logged(Store(database)) == [("event", "new", "9")]


@pytest.mark.parametrize("action", ["pg_sleep(2)", "pg_terminate_backend(pg_backend_pid())"])
def test_a_commit_with_no_answer_is_no_503(start, postgres, monkeypatch, action):
    client = start(database := postgres.new_database())
    with connected(database) as other:
        other.execute(
            "CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql AS "
            f"$$ BEGIN PERFORM {action}; PERFORM pg_sleep(0.01); RETURN NULL; END $$; "
            "CREATE CONSTRAINT TRIGGER stall AFTER INSERT ON lreap_changes INITIALLY DEFERRED "
            "FOR EACH ROW EXECUTE FUNCTION stall()"
        )
    monkeypatch.setattr(feed, "WRITE_SECONDS", 0.5)
    assert client.post("/feedback", json={"events": [RATING]}).status_code == 504


def test_a_write_gives_up_on_a_locked_counter(postgres):
    """Or its thread would keep a server from stopping."""
    store = Store(database := postgres.new_database())
    with connected(database) as other:
        other.execute("BEGIN; SELECT * FROM lreap_store FOR UPDATE")
        release = threading.Timer(30, other.execute, ["COMMIT"])
        release.start()
        with pytest.raises(StoreError, match="lock timeout"):
            store.append([[event()]])
        release.cancel()


@pytest.mark.skipif(not psutil.LINUX, reason="limits the size of another process's files")
def test_a_full_disk_is_down_until_it_has_room(model_file, tmp_path):
    serve = "serve", model_file, "--store", tmp_path / "live.db"
    with (
        running_server(tmp_path / "log", *serve) as server,
        httpx.Client(base_url=server.url, trust_env=False, timeout=60) as client,
    ):
        process = psutil.Process(server.process.pid)
        before = process.rlimit(psutil.RLIMIT_FSIZE)
        process.rlimit(psutil.RLIMIT_FSIZE, (200_000, before[1]))
        body = {"events": [RATING] * 5_000}
        assert client.post("/feedback", json=body).status_code == 503
        time.sleep(2.5 * feed.TICK_SECONDS)
        assert client.get("/health/ready").json()["store"] == "down"
        process.rlimit(psutil.RLIMIT_FSIZE, before)
        wait_for(lambda: client.get("/health/ready").json()["store"] == "up", 30)
        assert client.post("/feedback", json=body).json()["stored"] == 5_000
    assert len(logged(Store(str(tmp_path / "live.db")))) == 5_000
