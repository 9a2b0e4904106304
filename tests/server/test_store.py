"""The log of changes, on both databases, and what the changes do to a data set."""

from concurrent.futures import ThreadPoolExecutor, wait

import pytest
from sqlalchemy import NullPool

from lreap import LreapError
from lreap.io.databases import engine_for
from lreap.server.live import tables as module
from lreap.server.live.changes import Change
from lreap.server.live.database import Database, StoreError
from lreap.server.live.store import Store
from tests.postgres import back_up, connected, restore


def event(user="ann", item="x", time=1.0):
    return Change("event", user, item, 5.0, "view", time).digested()


def logged(store):
    return [(change.kind, change.user, change.item) for change in store.all_after(0)[1]]


def run(database, statement):
    with engine_for(database, poolclass=NullPool).begin() as connection:
        connection.exec_driver_sql(statement)


def test_an_event_counts_once_within_and_across_batches(database):
    store, long = Store(database), "\U0001f600" * 1000
    untimed = event()._replace(digest=None)
    assert store.append([[event(), event(), event(long, long)], [event()], []]) == [2, 0, 0]
    assert Store(database).append([[event(), event(time=2.0), untimed, untimed]]) == [3]
    assert store.all_after(0)[1][1] == store.key.sealed(event(long, long))


def test_what_is_taken_back_is_erased_and_stays_out(database):
    store = Store(database)
    store.append([[event(), event(item="y"), event("bob"), event("bob", "y", time=50.0)]])
    erasures = [Change("remove", "ann", "x", arrival=9.5), Change("forget", "bob", arrival=9.5)]
    store.append([erasures])
    assert logged(store) == [("event", "ann", "y"), ("remove", None, None), ("forget", None, None)]
    resent = [event(), event("bob"), event("bob", "y", time=50.0)]
    older = [event(time=8.0), event("bob", "z", time=8.0)]
    newer = [event(time=9.0), event("bob", time=9.0), event(item="z")]
    assert store.append([resent, older, newer]) == [0, 0, 3]


def test_an_id_names_one_event_to_store_once_and_to_take_back(database):
    store = Store(database)
    one, two = (event()._replace(id=name).digested() for name in "12")
    assert store.append([[one, two, one._replace(time=7.0).digested()]]) == [2]
    store.append([[Change("retract", id=name).digested() for name in "13"]])
    assert store.append([[one, one._replace(id="3").digested()]]) == [0]
    assert [change.id for change in store.all_after(0)[1] if change.kind == "event"] == ["2"]


@pytest.mark.parametrize("kind", ["forget", "remove"])
def test_what_is_erased_leaves_no_trace_once_a_reader_is_done(tmp_path, kind):
    def traces():
        return sum(b"private-" in file.read_bytes() for file in tmp_path.iterdir())

    store = Store(path := str(tmp_path / "live.db"))
    events = [event("private-user", "private-item", float(at)) for at in range(500)]
    store.append([events, [one._replace(digest=None, session="private-") for one in events]])
    with connected(path) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM lreap_changes").fetchone()
        store.append([[Change(kind, "private-user", "private-item" if kind == "remove" else None)]])
        assert store.has_traces
        reader.execute("COMMIT")
        store.remove_traces()
        assert (store.has_traces, traces()) == (False, 0)


def test_batches_of_one_commit_take_effect_in_their_order(database):
    store = Store(database)
    replacing = [Change("forget", "ann"), event()._replace(digest=None, arrival=1.0)]
    store.append([replacing, replacing, [Change("merge", "bob", "ann")]])
    assert [row for row in logged(store) if row[0] == "event"] == [("event", "bob", "x")]


def test_a_batch_that_fails_stores_nothing(database):
    store = Store(database)
    with pytest.raises(StoreError):
        store.append([[event(), Change(None)]])
    assert logged(store) == []
    assert store.append([[event()]]) == [1]


def test_a_new_file_gets_its_write_ahead_log_once_another_writer_is_done(tmp_path):
    path = str(tmp_path / "live.db")
    with connected(path) as writer, ThreadPoolExecutor(1) as pool:
        writer.execute("BEGIN IMMEDIATE")
        switching = pool.submit(Database(path).use_write_ahead_log)
        wait([switching], timeout=0.3)
        writer.execute("COMMIT")
        switching.result()
    with connected(path) as reader:
        assert reader.execute("PRAGMA journal_mode").fetchone() == ("wal",)


def test_a_reader_that_follows_several_writers_misses_nothing(database):
    def write(writer):
        store = Store(database)  # they also race to make the tables
        for at in range(20):
            store.append([[event(f"{writer}", f"{at}"), event("all", f"{at}")]])

    with ThreadPoolExecutor(3) as pool:
        jobs, reader = [pool.submit(write, writer) for writer in range(3)], Store(database)
        number, seen, done = 0, [], False
        while not done:
            done = all(job.done() for job in jobs)
            number, changes = reader.all_after(number)
            seen += changes
    assert [job.exception() for job in jobs] == [None] * 3
    assert len(seen) == len(set(seen)) == 80


def test_an_older_schema_is_migrated_and_a_newer_one_refused(database, monkeypatch):
    Store(database).append([[event()]])
    step = "ALTER TABLE lreap_changes ADD COLUMN note TEXT"
    with monkeypatch.context() as later:
        steps = [*module.MIGRATIONS, lambda connection: connection.exec_driver_sql(step)]
        later.setattr(module, "MIGRATIONS", steps)
        assert logged(Store(database)) == logged(Store(database)) == [("event", "ann", "x")]
        run(database, "SELECT note FROM lreap_changes")
    with pytest.raises(StoreError, match="Upgrade lreap"):
        Store(database)


def test_a_restored_store_reuses_no_number(database, tmp_path):
    Store(database).append([[event()]])
    back_up(database, tmp_path / "backup")
    Store(database).append([[event(item="y"), event(item="z")]])
    seen = Store(database).all_after(0)[0]
    restore(database, tmp_path / "backup")
    Store(database).append([[event("bob")]])
    assert [change.user for change in Store(database).all_after(seen)[1]] == ["bob"]


def test_numbers_go_on_from_a_models_though_the_clock_is_behind(database):
    store = Store(database)
    store.check(at_least=2**60)
    store.append([[event()]])
    assert store.all_after(0)[0] == 2**60 + 1


def test_no_write_goes_to_a_deleted_file(tmp_path):
    store = Store(str(tmp_path / "live.db"))
    (tmp_path / "live.db").unlink()
    with pytest.raises(StoreError, match="No such file"):
        store.append([[event()]])


def test_only_a_store_is_taken_for_one(tmp_path):
    (tmp_path / "notes.txt").write_text("Not a database, but long enough to have a header." * 9)
    for location in (":memory:", "", tmp_path / "notes.txt", tmp_path / "absent" / "live.db"):
        with pytest.raises(LreapError, match="store"):
            Store(str(location))
    with pytest.raises(LreapError, match="no store"):
        Store(str(tmp_path / "typo.db"), create=False)
    assert [file.name for file in tmp_path.iterdir()] == ["notes.txt"]


def test_a_file_of_another_kind_is_left_as_it_is(tmp_path):
    run(str(tmp_path / "shop.db"), "CREATE TABLE ratings (user, item)")
    (tmp_path / "line.txt").write_text("\n")
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    for file in before:
        with pytest.raises(LreapError, match="a file of its own"):
            Store(str(file))
        with pytest.raises(LreapError, match="no store"):
            Store(str(file), create=False)
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before
