"""Sessions and baskets: a column names them, or one user and one time make one."""

import numpy as np

from lreap.arrays import Array, Offsets
from lreap.data.matrix import RatingMatrix

# Moments are baskets if at least this share of the events are in one with another item.
_IN_BASKETS = 0.5


def has_sessions(matrix: RatingMatrix) -> bool:
    """Whether a column names sessions, or the events of one user and one time make baskets."""
    events = matrix.pair_events()
    if events.sessions is not None:
        return True
    if events.times is None:
        return False
    moments, _ = held(matrix, _visit_numbers(matrix))
    return bool((np.bincount(moments)[moments] > 1).mean() >= _IN_BASKETS)


def session_numbers(matrix: RatingMatrix) -> Offsets:
    """Each event's session. Where there are none, a user is one."""
    if has_sessions(matrix):
        return _visit_numbers(matrix)
    return matrix.rows()[matrix.pair_events().entries()].astype(np.int64)


def held(matrix: RatingMatrix, sessions: Offsets) -> tuple[Offsets, Offsets]:
    """The distinct pairs of a session and an entry, given each event's session."""
    keys = np.unique(sessions * len(matrix) + matrix.pair_events().entries())
    return np.divmod(keys, len(matrix))


def visit_counts(matrix: RatingMatrix) -> Offsets:
    """How many sessions, or else moments, held each entry. With neither, each event is a visit."""
    events = matrix.pair_events()
    if events.times is None and events.sessions is None:
        return events.counts
    _, entries = held(matrix, _visit_numbers(matrix))
    return np.bincount(entries, minlength=len(matrix))


def _visit_numbers(matrix: RatingMatrix) -> Offsets:
    events = matrix.pair_events()
    users = matrix.rows()[events.entries()]
    return visits_of(users, 0 if events.times is None else events.times, events.sessions)


def visits_of(users: Array, moments: Array | float, sessions: Array | None) -> Offsets:
    """A number for each event's visit: its user's session, or else its user's moment."""
    sessions = np.full(len(users), -1) if sessions is None else sessions
    return numbered(users, sessions, np.where(sessions < 0, moments, 0))


def numbered(*keys: Array) -> Offsets:
    """A number for each distinct row of the keys, in ascending order."""
    order = np.lexsort(keys[::-1])
    changes = np.zeros(len(order), np.bool_)
    for key in keys:
        changes[1:] |= np.diff(key[order]) != 0
    numbers = np.empty(len(order), np.int64)
    numbers[order] = np.cumsum(changes)
    return numbers
