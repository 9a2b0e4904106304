"""The matrices that models ask of a log. Only here are the events of a pair merged."""

from dataclasses import replace

import numpy as np

from lreap.arrays import Array, Doubles, Floats, Mask, Offsets
from lreap.data.kinds import PLAIN, Meaning
from lreap.data.log import EventLog, latest_of_pairs, opens_pair, taken
from lreap.data.matrix import PairEvents, RatingMatrix, indptr_of
from lreap.data.sessions import visits_of

# The value of a pair whose last word is a dislike without stars.
DISLIKED = -1.0
# On 1..5, the stars that say neither like nor dislike, and the fewest that say like.
NEUTRAL = 3.0
LIKED = 3.5


def to_matrix(log: EventLog, n_rows: int | None = None) -> RatingMatrix:
    """An entry for each pair that was rated, taken or disliked, with its events.

    Its value is the latest rating on 1..5, or else the strength of its events.
    """
    n_rows = len(log.users) if n_rows is None else n_rows
    log = standing(log)
    opens = opens_pair(log)
    firsts = np.flatnonzero(opens)
    is_plain = len(firsts) == len(log)
    latest = slice(None) if is_plain else latest_of_pairs(log.starred, firsts)
    lasts = slice(None) if is_plain else np.append(firsts[1:], len(log)) - 1
    indptr = indptr_of(np.bincount(log.rows[lasts], minlength=n_rows))
    times = None if log.times is None else log.times[lasts]
    if not log.implicit:
        stars = log.scale.to_stars(log.values[latest])
        return RatingMatrix(indptr, log.columns[lasts], stars, len(log.items), times)
    weights = log.kinds.weights_by_code[log.column("codes")]
    values = _strengths(log, weights, firsts)
    starred = np.array(log.starred[latest])
    if log.ratings is not None:
        values = np.where(starred, log.scale.to_stars(log.ratings[latest]), values)
    by_kind = None if log.codes is None else weights.astype(np.float32)
    events = PairEvents(np.append(firsts, len(log)), log.times, log.codes, by_kind, log.sessions)
    return RatingMatrix(indptr, log.columns[lasts], values, len(log.items), times, starred, events)


def shown_matrix(log: EventLog, n_rows: int) -> RatingMatrix | None:
    """How often each item was shown to each user, or `None` if the log has no such kind."""
    if Meaning.SHOWN not in log.kinds.present:
        return None
    shown = taken(log, meanings(log) == Meaning.SHOWN)
    firsts = np.flatnonzero(opens_pair(shown))
    counts = np.add.reduceat(shown.column("counts"), firsts).astype(np.float32)
    indptr = indptr_of(np.bincount(shown.rows[firsts], minlength=n_rows))
    return RatingMatrix(indptr, shown.columns[firsts], counts, len(log.items))


def meanings(log: EventLog) -> Array:
    """Each event's `Meaning`. One with stars is a rating, whatever its kind."""
    by_kind = log.kinds.meanings[log.column("codes")]
    return by_kind if log.ratings is None else by_kind * ~log.starred


def standing(log: EventLog) -> EventLog:
    """The events that count: ratings, dislikes, and what was taken and not taken back."""
    if log.kinds.present <= {Meaning.TAKEN, Meaning.NEGATIVE}:
        return log
    counts = net_counts(log)
    return taken(replace(log, counts=counts), stands(log, counts))


def stands(log: EventLog, counts: Offsets | None = None) -> Mask:
    """Which events `standing` keeps. `counts` are the log's `net_counts`."""
    counts = net_counts(log) if counts is None else counts
    undone = (counts == 0) & (log.column("counts") > 0)
    return np.asarray((meanings(log) <= Meaning.NEGATIVE) & ~undone)


def net_counts(log: EventLog) -> Offsets:
    """Each event's count, less what was taken back of it. A return undoes the latest purchase."""
    counts = log.column("counts")
    if Meaning.TAKEN_BACK not in log.kinds.present:
        return counts
    counts = counts.copy()
    codes = log.column("codes")
    pairs: Offsets = np.cumsum(opens_pair(log), dtype=np.int64)
    for code in np.flatnonzero(log.kinds.meanings == Meaning.TAKEN_BACK).tolist():
        undoes = (codes == code) & ~log.starred
        if not undoes.any():
            continue
        undone = log.kinds.undone_by(code)[codes] & ~log.starred & np.isin(pairs, pairs[undoes])
        events = np.flatnonzero(undoes | undone)
        times = np.zeros(len(events)) if log.times is None else log.times[events]
        # Newest first. At one time, what undoes is the newer.
        events = events[np.lexsort((~undoes[events], -times, pairs[events]))]
        debts = np.where(undoes[events], counts[events], -counts[events])
        counts[events] = _unpaid(debts, pairs[events])
    return counts


def _unpaid(debts: Offsets, groups: Offsets) -> Offsets:
    """How much of each negative number is left once it has paid the positive ones before it."""
    opens = np.append(True, groups[1:] != groups[:-1])
    numbers = np.cumsum(opens) - 1
    totals = np.cumsum(debts)
    totals -= (totals - debts)[opens][numbers]
    # Each group is set below all before it, so that one running minimum serves them all.
    depths = indptr_of(np.add.reduceat(np.abs(debts), np.flatnonzero(opens)))[numbers]
    lowest = np.minimum.accumulate(np.minimum(totals, 0) - depths) + depths
    return np.asarray(np.where(opens, 0, np.roll(lowest, 1)) - lowest)


def _strengths(log: EventLog, by_event: Doubles, firsts: Offsets) -> Floats:
    """How much interest each pair's events show, where 5 is a top rating."""
    kinds = log.kinds
    weights = np.maximum.reduceat(by_event, firsts)
    counts = np.maximum(np.add.reduceat(log.column("counts"), firsts), 1)
    strengths: Floats = (5 - 5 * (1 - weights) * counts**-kinds.repeats).astype(np.float32)
    if Meaning.NEGATIVE in kinds.present:
        strengths[_ends_in_dislike(by_event < 0, log.times, firsts)] = DISLIKED
    return strengths


def _ends_in_dislike(dislikes: Mask, times: Doubles | None, firsts: Offsets) -> Mask:
    moments = 0.0 if times is None else times
    last_dislike = np.maximum.reduceat(np.where(dislikes, moments, -np.inf), firsts)
    last_other = np.maximum.reduceat(np.where(dislikes, -np.inf, moments), firsts)
    return np.asarray(last_dislike >= last_other)


def repeat_share(matrix: RatingMatrix) -> float:
    """The share of the events that take an item again. A rating never does.

    With times, that is any event after its pair's first. Without, nothing says which came first,
    so it is one whose pair has another of its kind.
    """
    events = matrix.events
    if events is None or len(matrix) == events.indptr[-1]:
        return 0.0
    entries = events.entries()
    if events.times is None:
        kinds = 0 if events.codes is None else events.codes
        keys = np.sort(entries * 256 + kinds)
        again = keys[1:] == keys[:-1]
    else:
        again = (entries[1:] == entries[:-1]) & (events.times[1:] > events.times[:-1])
    return float((again & repeatable(matrix)[entries[1:]]).sum() / len(entries))


def repeatable(matrix: RatingMatrix) -> Mask:
    """The entries that may be taken again: no dislikes, and nothing that was only rated."""
    if matrix.starred is None:
        return np.zeros(len(matrix), np.bool_)
    events = matrix.pair_events()
    if not matrix.starred.any():
        return np.asarray(matrix.values > 0)
    # An event and then its rating are one visit to the item, and a mere look is none.
    full = (
        np.ones(events.indptr[-1])
        if events.weights is None
        else events.weights >= np.float32(PLAIN)
    )
    often = np.add.reduceat(full, events.indptr[:-1], dtype=np.int64) > 2
    return np.where(matrix.starred, often & (matrix.values >= NEUTRAL), matrix.values > 0)


def basket_numbers(rows: Array, times: Doubles | None, sessions: Array | None) -> Offsets | None:
    """The basket of each event: its session, or else its user and time. None, if it has neither."""
    if times is None and sessions is None:
        return None
    # With no times, an event outside a session is a basket of its own.
    moments = np.arange(len(rows)) if times is None else times
    return visits_of(rows, moments, sessions)


def basket_matrix(matrix: RatingMatrix) -> RatingMatrix | None:
    """A row for each basket. An item that its user took n times has the value n^-0.5 in each."""
    events = matrix.events
    if events is None:
        return None
    entries = events.entries()
    baskets = basket_numbers(matrix.rows()[entries], events.times, events.sessions)
    if baskets is None:
        return None
    # An item counts once in a basket.
    _, firsts = np.unique(baskets * matrix.n_columns + matrix.indices[entries], return_index=True)
    entries = entries[firsts]
    values = (np.bincount(entries)[entries] ** -0.5).astype(np.float32)
    indptr = indptr_of(np.bincount(baskets[firsts]))
    return RatingMatrix(indptr, matrix.indices[entries], values, matrix.n_columns)
