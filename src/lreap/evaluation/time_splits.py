"""Splits in which the test comes after the training. An entry's time is its pair's latest."""

from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import pairwise

import numpy as np

from lreap.arrays import Array, Doubles
from lreap.data.log import EventLog
from lreap.data.origin import quoted
from lreap.errors import LreapError
from lreap.evaluation.splits import Split
from lreap.io.times import to_seconds


def latest(ratings: EventLog, share: float, folds: int = 1) -> list[Split]:
    """Test on each of the last `folds` windows, which hold a `share` of the ratings each."""
    times = _times(ratings)
    if round(share * folds, 12) >= 1:
        raise LreapError(
            f"{folds} windows of {100 * share:g}% each leave nothing to train on. Use fewer folds "
            "or a smaller share."
        )
    if folds > 1:
        return _windows(
            ratings, np.quantile(times, np.round(1 - share * np.arange(folds, -1, -1), 12))
        )
    # A single cut goes to the nearest gap between moments, so that neither side can be empty.
    moments, sizes = np.unique(times, return_counts=True)
    later = 1 - np.cumsum(sizes)[:-1] / len(ratings)
    return _windows(ratings, moments[[int(np.abs(later - share).argmin()), -1]])


def from_date(ratings: EventLog, date: object, folds: int = 1) -> list[Split]:
    """Test on the ratings from `date` on, in `folds` windows of equal size."""
    times = _times(ratings)
    testing = times >= _seconds(date)
    if testing.all() or not testing.any():
        raise LreapError(
            f"The ratings run from {_day(times.min())} to {_day(times.max())}, so a cut at "
            f"{quoted(date)} leaves one side empty. Choose a date in between."
        )
    ends = np.quantile(times[testing], np.linspace(0, 1, folds + 1)[1:])
    return _windows(ratings, np.append(times[~testing].max(), ends))


def leave_last(ratings: EventLog, seed: int) -> Split:
    """Test on each user's last entry. The seed breaks ties, since a file's order can leak."""
    ties = np.random.default_rng(seed).random(len(ratings))
    order = np.lexsort((ties, _times(ratings), ratings.rows))
    testing = np.zeros(len(ratings), bool)
    testing[order[np.append(np.diff(ratings.rows) > 0, True)]] = True
    if testing.all():
        raise LreapError("No user has two items, so nothing is left to train on. Split by time.")
    return Split(ratings, ~testing, testing, "next", any_rating=True)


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


def _windows(ratings: EventLog, cuts: Array) -> list[Split]:
    times = _times(ratings)
    windows = [
        Split(ratings, times <= start, (times > start) & (times <= end), "soon")
        for start, end in pairwise(cuts)
    ]
    if not all(split.testing.any() for split in windows):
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
