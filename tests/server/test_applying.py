"""What a store's changes do to a log, in an update and in a server."""

import time
from types import SimpleNamespace

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lreap
from lreap.data.histories import Histories as Trained
from lreap.server.live.applying import applied
from lreap.server.live.changes import Change
from lreap.server.live.hashes import Key, Names
from lreap.server.live.histories import Histories, History
from lreap.server.live.store import Store

KEY = Key("a store")
COLUMNS = ["user", "item", "rating", "event", "time"]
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
    st.tuples(st.just("retract")),
    st.sampled_from([("merge", "a", "b"), ("merge", "c", "b")]),
).map(lambda fields: Change(*fields))


def log_of(rows, **more):
    table = pd.DataFrame(rows, columns=COLUMNS).assign(**more)
    return lreap.read_ratings(table, implicit=True).with_fixed_scale()


@pytest.fixture(scope="module")
def data():
    return log_of(TRAINING)


def events_of(log):
    table = log.to_events().reindex(columns=COLUMNS).fillna({"rating": 0, "event": ""})
    return sorted(table.itertuples(index=False, name=None))


def plain_events(changes):
    """The slow twin of a store and `applied`."""
    log = [Change("event", *row) for row in TRAINING]
    for change in changes:
        if change.kind == "event":
            log.append(change)
        elif change.kind == "retract":
            log = [e for e in log if e.id != change.id]
        elif change.kind == "merge":
            log = [e._replace(user=change.user) if e.user == change.item else e for e in log]
        else:
            log = [e for e in log if e.user != change.user or change.item not in (None, e.item)]
    return sorted((e.user, e.item, e.rating or 0, e.event or "", e.time) for e in log)


@given(st.lists(CHANGES, max_size=12), st.permutations(range(30, 60)), st.integers(0, 12))
def test_changes_come_to_the_same_in_a_model_and_in_a_server(
    data, tmp_path_factory, changes, times, cut
):
    for at, change in enumerate(changes):
        if change.kind == "event":
            changes[at] = change._replace(time=float(times[at]), id=str(at)).digested()
        elif change.kind == "retract":
            changes[at] = change._replace(id=str(times[at] % (at + 1))).digested()
    store = Store(str(tmp_path_factory.mktemp("store") / "live.db"))

    def folded(log, number):
        number, stored = store.all_after(number)
        return applied(
            log, Names(store.key, log.users, log.items).restored(stored), store.key
        ), number

    for change in changes[:cut]:
        store.append([[change]])
    halfway = folded(data, 0)
    for change in changes[cut:]:
        store.append([[change]])
    expected = plain_events(changes)
    assert events_of(folded(data, 0)[0]) == events_of(folded(*halfway)[0]) == expected

    fitted = SimpleNamespace(log=data, histories=Trained(data))
    histories = Histories(store.key, time.time())
    histories.add_edits(
        Names(store.key, data.users, data.items).restored(store.others_between(0, 2**62))
    )
    stored = store.events_of([*map(store.key.of_id, "abc")], 0, 0, 0).values()
    made = histories.made(fitted, dict(zip("abc", stored, strict=True)))
    logs = [(made[user] or History.trained(fitted, user)).log for user in "abc"]
    found = [event for log in logs for event in events_of(log)]
    assert found == expected


@pytest.mark.parametrize("cut", [float, int])
def test_three_views_in_both_count_as_three(cut):
    views = [("a", "x", None, "view", moment) for moment in (10.25, 10.75, 50.5)]
    data = log_of([(*view[:4], cut(view[4])) for view in views])
    stored = [Change("event", *view) for view in views]
    assert applied(data, stored, KEY) is data
    assert len(applied(data, [*stored, stored[0]._replace(time=10.5)], KEY)) == 4


def test_a_second_click_in_the_same_second_counts_after_the_first_is_folded(data):
    first, second = (Change("event", "a", "x", time=moment) for moment in (99.2, 99.6))
    assert len(applied(applied(data, [first], KEY), [second], KEY)) == len(data) + 2


def test_an_id_decides_over_a_time():
    data = log_of(TRAINING, id=["1", "2", "3"])
    same = Change("event", *TRAINING[0])
    assert applied(data, [same._replace(id="1", time=77.0)], KEY) is data
    assert len(applied(data, [same._replace(id="4")], KEY)) == 4


@given(st.sampled_from([("forget", "a", None), ("remove", "a", "x")]), st.integers(0, 30))
def test_an_erasure_leaves_what_training_has_from_after_it(data, fields, moment):
    kind, user, item = fields
    kept = {row[:2] for row in TRAINING if row[0] != user or item not in (None, row[1])}
    kept |= {row[:2] for row in TRAINING if row[4] > moment}
    left = applied(data, [Change(kind, user, item, time=moment)], KEY)
    assert {row[:2] for row in events_of(left)} == kept
