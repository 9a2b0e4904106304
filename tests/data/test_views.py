from itertools import pairwise

import pytest
from hypothesis import given

from lreap.data.kinds import PLAIN
from lreap.data.matrix import stacked
from lreap.data.views import net_counts, repeat_share, shown_matrix, stands, to_matrix
from tests.data.logs import by_pair, cells_of, log_of, logs

WEIGHTS = {"": 0.8, "view": 0.8, "cart": 0.8, "purchase": 1, "dislike": -1}


def plain_standing(events):
    """Each pair's events that count, less the units that were taken back."""
    has_purchases = any(event.kind == "purchase" for event in events)
    undone = {
        "remove_from_cart": {"cart"},
        "return": {"", "purchase"} if has_purchases else {"", "view", "cart"},
    }
    pairs = {}
    for pair, own in by_pair(events).items():
        for kind, kinds in undone.items():
            for undoing in [e for e in own if e.kind == kind and e.rating is None]:
                for _ in range(undoing.count):
                    units = [
                        at
                        for at, e in enumerate(own)
                        if e.kind in kinds
                        and e.rating is None
                        and e.count
                        and e.time <= undoing.time
                    ]
                    if units:
                        at = max(units, key=lambda at, own=own: own[at].time)
                        own[at] = own[at]._replace(count=own[at].count - 1)
        if kept := [e for e in own if e.rating or (e.kind in WEIGHTS and e.count)]:
            pairs[pair] = kept
    return pairs


def plain_value(events):
    if ratings := [event.rating for event in events if event.rating]:
        return ratings[-1]
    if any(event.kind == "dislike" and event.time == events[-1].time for event in events):
        return -1
    weight = max(WEIGHTS[event.kind] for event in events)
    return 5 - 5 * (1 - weight) * sum(event.count for event in events) ** -0.3


@given(logs())
def test_a_return_undoes_the_latest_purchases_before_it(events):
    log = log_of(events)
    expected = [event.count for own in plain_standing(events).values() for event in own]
    assert net_counts(log)[stands(log)].tolist() == expected


@given(logs())
def test_the_matrix_has_each_pair_that_stands(events):
    log = log_of(events)
    pairs = plain_standing(events)
    matrix = to_matrix(log)
    assert matrix.is_sound()
    assert cells_of(matrix, log) == pytest.approx({p: plain_value(own) for p, own in pairs.items()})
    assert matrix.times.tolist() == [own[-1].time for own in pairs.values()]
    assert matrix.events.counts.tolist() == [len(own) for own in pairs.values()]


@given(logs(["view", "impression"]))
def test_impressions_are_counted_apart(events):
    log = log_of(events)
    shown = by_pair(e for e in events if e.kind == "impression" and not e.rating)
    matrix = shown_matrix(log, len(log.users))
    found = {} if matrix is None else cells_of(matrix, log)
    assert found == {pair: sum(event.count for event in own) for pair, own in shown.items()}


@given(logs())
def test_the_share_of_repeats(events):
    pairs = plain_standing(events).values()
    again = 0
    for own in pairs:
        is_rated = any(event.rating for event in own)
        is_frequent = sum(WEIGHTS.get(event.kind, 0) >= PLAIN for event in own) > 2
        if (is_frequent and plain_value(own) >= 3) if is_rated else plain_value(own) > 0:
            again += sum(later.time > earlier.time for earlier, later in pairwise(own))
    assert repeat_share(to_matrix(log_of(events))) == again / max(sum(map(len, pairs)), 1)


def rows_of(matrix):
    events = matrix.pair_events()
    entries = [
        (matrix.indices[at], matrix.values[at], events.times[start:end].tolist())
        for at, (start, end) in enumerate(pairwise(events.indptr))
    ]
    return [entries[start:end] for start, end in pairwise(matrix.indptr)]


@given(logs())
def test_stacking_keeps_each_row_with_its_events(events):
    matrix = to_matrix(log_of(events))
    parts = [matrix.slice_rows(1, matrix.n_rows), matrix, matrix.slice_rows(0, 1)]
    assert rows_of(stacked(parts)) == [row for part in parts for row in rows_of(part)]
