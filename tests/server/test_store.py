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
from lreap.server.live import store as module
from lreap.server.live.changes import Change, applied
from lreap.server.live.histories import Histories
from lreap.server.live.store import Store, StoreError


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
    assert store.all_after(0)[1][1] == event(long, long)._replace(digest=None)


def test_what_is_taken_back_is_erased_and_can_be_sent_again(database):
    store = Store(database)
    store.append([[event(), event(item="y"), event("bob"), event("bob", "y")]])
    store.append([[Change("remove", "ann", "x")], [Change("forget", "bob")]])
    assert logged(store) == [("event", "ann", "y"), ("remove", "ann", "x"), ("forget", "bob", None)]
    assert store.append([[event(), event("bob")]]) == [2]


def test_a_forgotten_users_events_leave_no_trace_in_the_files(tmp_path):
    store = Store(str(tmp_path / "live.db"))
    store.append([[event(item=f"private-{at}") for at in range(500)]])
    store.append([[Change("forget", "ann")]])
    assert not any(b"private-" in file.read_bytes() for file in tmp_path.iterdir())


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


def test_a_restored_store_reuses_no_number_that_a_model_has_seen(database):
    store = Store(database)
    store.check(at_least=40)
    store.append([[event()]])
    assert store.all_after(40)[0] == 41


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
    changes = [c._replace(time=float(time)) for c, time in zip(changes, times, strict=False)]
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
