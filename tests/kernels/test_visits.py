from itertools import pairwise

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from lreap.data.matrix import indptr_of
from lreap.kernels.visits import HALF_LIVES, pair_habits

NOW, DAYS = 9.0, np.array([2.0, 20.0])
# Each person's events, as a time and an item.
PEOPLE = st.lists(
    st.lists(st.tuples(st.integers(0, 10), st.integers(0, 3)), max_size=15).map(sorted),
    min_size=1,
    max_size=4,
)


def plain_habits(events, item):
    moments = sorted({time for time, _ in events}, reverse=True)
    visits = np.array(sorted({time for time, each in events if each == item}, reverse=True))
    backs = np.array([moments.index(time) for time in visits])
    ages = np.maximum(NOW - visits, 0)
    shares = np.array([sum(time == visit for time, _ in events) ** -0.5 for visit in visits])
    return [
        *(len(visits), backs[0], backs[-1], ages[0], ages[-1]),
        sum(later + 1 == earlier for later, earlier in pairwise(backs)),
        *(shares.sum(), shares @ 0.5 ** (backs / HALF_LIVES[-1])),
        *(sum(0.5 ** (backs / life)) for life in HALF_LIVES),
        *(sum(0.5 ** (ages / life)) for life in DAYS),
    ]


def habits(people, timed):
    """The pairs of a person and an item, a row of habits for each, and each person's visits."""
    events = [(row, item, time) for row, own in enumerate(people) for time, item in own]
    pairs = sorted({event[:2] for event in events})
    entries = np.array([pairs.index(event[:2]) for event in events], np.int64)
    times = np.array([event[2] * timed for event in events], float)
    starts = indptr_of(np.array([len(own) for own in people]))
    now = np.full(len(people), NOW)
    table, visits = pair_habits(starts, entries, times, now, DAYS, len(pairs), timed)
    return pairs, table.T, visits.tolist()


@given(PEOPLE)
def test_habits_match_their_definition(people):
    pairs, table, visits = habits(people, timed=True)
    assert visits == [len({time for time, _ in own}) for own in people]
    for (row, item), found in zip(pairs, table, strict=True):
        assert_allclose(found, plain_habits(people[row], item), 1e-5)


@given(PEOPLE)
def test_without_times_each_event_is_a_visit_and_none_is_older(people):
    pairs, table, visits = habits(people, timed=False)
    assert visits == [len(own) for own in people]
    for (row, item), found in zip(pairs, table, strict=True):
        count = sum(each == item for _, each in people[row])
        shares = [count * len(people[row]) ** -0.5] * 2
        decayed = [count] * (len(HALF_LIVES) + len(DAYS))
        assert_allclose(found, [count, 0, 0, 0, 0, 0, *shares, *decayed], 1e-5)
