"""Splits in which the test comes after the training."""

from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import pairwise

import numpy as np

from lreap.arrays import Array, Doubles, Mask
from lreap.data.log import EventLog
from lreap.data.origin import quoted
from lreap.data.splitters import WINDOW_SHARE, cut_times
from lreap.errors import LreapError
from lreap.evaluation.split import Split, has_repeats, pair_numbers, was_taken
from lreap.io.times import to_seconds
from lreap.ranking.query import NEXT, SOON


def latest(ratings: EventLog, share: float, folds: int = 1) -> list[Split]:
    """Test on each of the last `folds` windows, which hold a `share` of the ratings each."""
    times = _times(ratings)
    if round(share * folds, 12) >= 1:
        raise LreapError(
            f"{folds} windows of {100 * share:g}% each leave nothing to train on. Use fewer folds "
            "or a smaller share."
        )
    return _windows(ratings, cut_times(times, 1 - share * np.arange(1, folds + 1)), folds)


def from_date(ratings: EventLog, date: object, folds: int = 1) -> list[Split]:
    """Test on the ratings from `date` on, in `folds` windows of equal size."""
    times = _times(ratings)
    testing = times >= _seconds(date)
    if testing.all() or not testing.any():
        raise LreapError(
            f"The ratings run from {_day(times.min())} to {_day(times.max())}, so a cut at "
            f"{quoted(date)} leaves one side empty. Choose a date in between."
        )
    inner = cut_times(times[testing], np.arange(1, folds) / folds)
    return _windows(ratings, np.append(times[~testing].max(), inner), folds)


def leave_last(ratings: EventLog, seed: int) -> Split:
    """Test on each user's last item. The seed breaks ties, since a file's order can leak."""
    times = _times(ratings)
    repeats = has_repeats(ratings)
    pairs = pair_numbers(ratings)
    events = np.flatnonzero(was_taken(ratings))
    if not repeats:
        # An item is then taken once, by its first event.
        events = events[np.diff(pairs[events], prepend=-1) > 0]
    ties = np.random.default_rng(seed).random(pairs[-1] + 1)[pairs]
    events = events[np.lexsort((ties[events], times[events], ratings.rows[events]))]
    lasts = events[np.diff(ratings.rows[events], append=-1) != 0]
    moments = _of_each_user(ratings, lasts, times, np.inf)
    testing = (times == moments) & (pairs == _of_each_user(ratings, lasts, pairs, -1))
    training = (times <= moments) & ~testing
    if not training.any():
        raise LreapError("No user has two items, so nothing is left to train on. Split by time.")
    return Split(ratings, training, testing, repeats, NEXT, any_rating=True)


def next_basket(ratings: EventLog) -> Split:
    """Cut at nine tenths of the events, and test on each known user's first basket after that."""
    times = _times(ratings)
    sessions = ratings.column("sessions")
    training = times <= cut_times(times, [1 - WINDOW_SHARE])[0]
    took = was_taken(ratings)
    known = np.isin(ratings.rows, ratings.rows[training & took])
    later = ~training & known & ~_in_begun_session(ratings, training)
    events = np.flatnonzero(later & took)
    if not len(events):
        raise LreapError(
            "No user with a history begins a basket in the last tenth of the events. If each "
            "session is a user, test on its last item with --leave-last."
        )
    events = events[np.lexsort((sessions[events], times[events], ratings.rows[events]))]
    firsts = events[np.diff(ratings.rows[events], prepend=-1) != 0]
    at_once = times == _of_each_user(ratings, firsts, times, np.inf)
    same = (sessions == _of_each_user(ratings, firsts, sessions, -1)) & (at_once | (sessions >= 0))
    return Split(ratings, training, later & same, has_repeats(ratings), NEXT, any_rating=True)


def describe(windows: Sequence[Split]) -> str:
    spans = [_times(split.ratings)[split.testing] for split in windows]
    days = ", ".join(f"{_day(times.min())} to {_day(times.max())}" for times in spans)
    part = f"{np.mean([split.testing.mean() for split in windows]):.1%} of the ratings"
    if len(windows) == 1:
        return f"Test on the latest {part}: {days}."
    return (
        f"Test on {len(windows)} windows of {part} each, with training on all that came before: "
        f"{days}. Figures are means of the windows."
    )


def _times(ratings: EventLog) -> Doubles:
    if ratings.times is None:
        raise LreapError(
            "A split by time needs times, and these ratings have none. Name the column with "
            "--columns USER,ITEM,RATING,TIME, or split another way."
        )
    if ratings.times.min() == ratings.times.max():
        raise LreapError("Every rating has the same time. Check that column, or split another way.")
    return ratings.times


def _of_each_user(ratings: EventLog, events: Array, column: Array, otherwise: float) -> Array:
    """For every event, the cell of its user's one among `events`."""
    cells = np.full(len(ratings.users), otherwise, column.dtype)
    cells[ratings.rows[events]] = column[events]
    return cells[ratings.rows]


def _in_begun_session(ratings: EventLog, training: Mask) -> Mask:
    """The events of sessions that began in training."""
    sessions = ratings.column("sessions")
    keys = ratings.rows.astype(np.int64) * len(ratings.session_names) + sessions
    return np.asarray(np.isin(keys, keys[training & (sessions >= 0)]) & (sessions >= 0))


def _windows(ratings: EventLog, starts: Array, folds: int) -> list[Split]:
    """Each window runs from just after one of the `starts` to the next, or to the end."""
    times = _times(ratings)
    repeats = has_repeats(ratings)
    windows = [
        Split(ratings, times <= start, (times > start) & (times <= end), repeats, SOON)
        for start, end in pairwise([*starts, np.inf])
    ]
    if len(windows) < folds:
        raise LreapError(
            "A window is empty, since ratings of one moment stay together. Use fewer folds or "
            "larger windows."
        )
    return windows


def _seconds(date: object) -> float:
    """An ISO date, in UTC unless it says otherwise, or a number read as a file's times are."""
    text = str(date).strip()
    try:
        if text.replace(".", "", 1).isdigit():
            return float(to_seconds(np.array([float(text)]))[0])
        moment = datetime.fromisoformat(text)
    except ValueError as error:
        raise LreapError(
            f"Cannot read the date {quoted(text)}. Write it as 2024-06-01, as 2024-06-01T18:00 or "
            "in Unix seconds."
        ) from error
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _day(seconds: float) -> str:
    """Small times are counters rather than dates."""
    return (
        f"{seconds:.12g}"
        if seconds < 1e7
        else str(np.datetime64(int(seconds), "s").astype("M8[D]"))
    )
