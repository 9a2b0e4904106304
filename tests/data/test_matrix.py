import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from lreap.data.matrix import by_row_and_time

ROWS = st.sampled_from([0, 1, 255, 256, 70_000])


@given(st.lists(st.tuples(ROWS, st.integers(-3, 3))))
def test_events_are_ordered_by_row_and_then_by_time(events):
    events.sort(key=lambda event: event[0])
    rows = np.array([row for row, _ in events], np.int32)
    times = np.array([time for _, time in events], np.float64)
    assert [events[at] for at in by_row_and_time(rows, times)] == sorted(events)
