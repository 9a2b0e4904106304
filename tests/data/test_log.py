from dataclasses import replace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from lreap.data.catalogue import Catalogue, Column
from lreap.data.histories import Histories
from lreap.data.log import merged, select
from lreap.data.overlap import already_in
from lreap.data.stored import load_log, log_arrays
from lreap.data.vocabulary import Vocabulary
from lreap.storage import StoredArrays
from tests.data.logs import by_pair, events_of, in_log_order, log_of, logs


@given(logs(), logs())
def test_merging_is_like_reading_both_logs_and_moves_no_id(first, second):
    old = log_of(first)
    both = merged(old, log_of(second))
    assert by_pair(events_of(both)) == by_pair(first + second)
    keys = list(zip(both.rows, both.columns, both.times, strict=True))
    assert keys == sorted(keys)
    assert list(both.users)[: len(old.users)] == list(old.users)
    assert list(both.items)[: len(old.items)] == list(old.items)


@given(logs(), st.integers(0, 3))
def test_selecting_keeps_the_marked_events_and_only_their_ids(events, time):
    log = log_of(events)
    part = select(log, log.times >= time)
    kept = [event for event in in_log_order(events) if event.time >= time]
    assert events_of(part) == kept
    assert {*part.users} == {event.user for event in kept}
    assert {*part.items} == {event.item for event in kept}
    assert {*part.session_names} == {event.session for event in kept} - {""}


@given(logs(), st.lists(st.sampled_from("abcd"), min_size=1, max_size=4))
def test_histories_come_in_the_order_asked(events, users):
    log = log_of(events)
    found = Histories(log).of(log.users.positions(users))
    expected = [e for user in users for e in in_log_order(events) if e.user == user]
    assert events_of(replace(found, users=Vocabulary(users))) == expected


def plain_already_in(new, old):
    def fields(event):
        return *event[:4], event.rating

    tests = [
        lambda ours, theirs: ours.id and (*ours[:2], ours.id) == (*theirs[:2], theirs.id),
        lambda ours, theirs: ours.id and not theirs.id and fields(ours) == fields(theirs),
        lambda ours, theirs: not ours.id and fields(ours) == fields(theirs),
    ]
    found = [False] * len(new)
    for same in tests:
        for at, event in enumerate(new):
            twins = [other for other in old if same(event, other)]
            if twins and not found[at]:
                old.remove(twins[0])
                found[at] = True
    return found


@given(logs(["view", "cart"]), logs(["view", "purchase"]))
def test_each_old_event_matches_one_new_one(new, old):
    expected = plain_already_in(in_log_order(new), in_log_order(old))
    assert already_in(log_of(new), log_of(old)).tolist() == expected
    assert already_in(log_of(new), log_of(new)).all()


@given(logs())
def test_a_stored_log_comes_back_whole(events):
    columns = {
        "genres": Column("tags", np.fromiter([("a", "b"), ()], object)),
        "title": Column("words", np.array(["Léon", ""], object)),
        "price": Column("number", np.array([2.5, np.nan])),
        "embedding": Column("vector", np.array([[1, 2], [np.nan, np.nan]], np.float32)),
    }
    log = replace(log_of(events), catalogue=Catalogue(Vocabulary("xq"), columns))
    copy = load_log(StoredArrays(log_arrays(log.with_fixed_scale())))
    assert events_of(copy) == in_log_order(events)
    assert list(copy.catalogue.items) == ["x", "q"]
    assert repr(copy.catalogue.columns) == repr(columns)
