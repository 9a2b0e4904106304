"""The log of changes, on both databases, and what the changes do to a data set."""

from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import NullPool

import lreap
from lreap import LreapError
from lreap.data.dataset import to_matrix
from lreap.io.databases import engine_for
from lreap.server.live import tables as module
from lreap.server.live.changes import Change, applied
from lreap.server.live.database import StoreError
from lreap.server.live.histories import Histories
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


def test_a_batch_that_fails_stores_nothing(database):
    store = Store(database)
    with pytest.raises(StoreError):
        store.append([[event(), Change(None)]])
    assert logged(store) == []
    assert store.append([[event()]]) == [1]


def test_a_reader_that_follows_several_writers_misses_nothing(database, monkeypatch):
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


TRAINING = [
    ("a", "x", 3.0, "view", 10.5),
    ("a", "y", None, "cart", 20.5),
    ("b", "x", 1, "view", 5.5),
]
USERS, ITEMS = st.sampled_from("abc"), st.sampled_from("xy")
RATINGS, KINDS = st.sampled_from([None, 1.0, 2.0]), st.sampled_from([None, "view", "buy"])
CHANGES = st.one_of(
    st.tuples(st.just("event"), USERS, ITEMS, RATINGS, KINDS),
    st.tuples(st.just("event"), USERS, ITEMS),
    st.tuples(st.just("remove"), USERS, ITEMS),
    st.tuples(st.just("forget"), USERS),
).map(lambda fields: Change(*fields))


def plain_pairs(changes):
    """The slow twin of `applied`."""
    log = [Change("event", *row) for row in TRAINING]
    for change in changes:
        if change.kind == "event":
            log.append(change)
        else:
            log = [e for e in log if e.user != change.user or change.item not in (None, e.item)]
    pairs = {}
    for pair in {(e.user, e.item) for e in log}:
        own = [e for e in log if (e.user, e.item) == pair]
        last = max(own, key=lambda e: (e.rating is not None, e.time))
        pairs[pair] = last.rating or 0, last.time, len(own), {e.event for e in own} - {None}
    return pairs


def pairs_of(data):
    return {
        (row["user"], row["item"]): (
            *(row["rating"], row["time"], row["count"]),
            set(row["event"].split("|")) - {""},
        )
        for row in data.to_frame().fillna(0).to_dict("records")
    }


@pytest.fixture(scope="module")
def data():
    table = pd.DataFrame(TRAINING, columns=["user", "item", "rating", "event", "time"])
    return lreap.read_ratings(table, implicit=True).with_fixed_scale()


@given(st.lists(CHANGES, max_size=12), st.permutations(range(30)), st.integers(0, 12))
def test_changes_come_to_the_same_in_a_model_and_in_a_server(data, changes, times, cut):
    changes = [
        change._replace(time=float(time)) if change.kind == "event" else change
        for change, time in zip(changes, times, strict=False)
    ]
    expected = plain_pairs(changes)
    assert pairs_of(applied(data, changes)) == expected
    assert pairs_of(applied(applied(data, changes[:cut]), changes[cut:])) == expected
    fitted, histories = SimpleNamespace(ratings=data, matrix=to_matrix(data)), Histories()
    for part in (changes[:cut], changes[cut:]):
        histories.extend(part)
        found = [pairs_of(histories.of(fitted, user).data) for user in "abc"]
    assert found[0] | found[1] | found[2] == expected


def test_an_event_that_training_had_already_counts_once(data):
    assert applied(data, [Change("event", *row) for row in TRAINING]) is data


@given(st.sampled_from([("forget", "a", None), ("remove", "a", "x")]), st.integers(0, 30))
def test_an_erasure_leaves_what_training_has_from_after_it(data, fields, time):
    kind, user, item = fields
    kept = {row[:2] for row in TRAINING if row[0] != user or item not in (None, row[1])}
    kept |= {row[:2] for row in TRAINING if row[4] > time}
    assert set(pairs_of(applied(data, [Change(kind, user, item, time=time)]))) == kept
