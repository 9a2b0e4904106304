"""Random splits, and a user's own. None depends on the order of the file's rows."""

import logging

import numpy as np

from lreap.arrays import UNKNOWN, Indices, Mask, Offsets
from lreap.data.log import EventLog, appended, select, taken
from lreap.data.overlap import already_in
from lreap.data.sessions import numbered
from lreap.data.splitters import HIDE_EVERY, random_places
from lreap.errors import LreapError
from lreap.evaluation.split import Split, has_repeats, pair_numbers
from lreap.ranking.query import EVER, NEXT, SOON

log = logging.getLogger(__name__)

# The given-N protocol leaves each user at least this many test ratings.
LEAST_TEST_RATINGS = 10


class _Units:
    """What a random split draws: whole pairs, or on a log with repeats each visit to an item."""

    def __init__(self, ratings: EventLog) -> None:
        self._ratings = ratings
        self._repeats = has_repeats(ratings)
        self._numbers = _visits(ratings) if self._repeats else pair_numbers(ratings)
        self.rows: Indices = np.empty(self._numbers.max() + 1, np.int32)
        self.rows[self._numbers] = ratings.rows

    def split(self, training: Mask, testing: Mask) -> Split:
        marks = training[self._numbers], testing[self._numbers]
        horizon = _timeless_horizon(self._ratings, self._repeats)
        return Split(self._ratings, *marks, self._repeats, horizon)

    def in_two(self, testing: Mask, remedy: str) -> Split:
        if testing.all() or not testing.any():
            side = "train" if testing.all() else "test"
            raise LreapError(
                f"Splitting {len(testing):,} ratings leaves none to {side} on. {remedy}"
            )
        return self.split(~testing, testing)


def given_n(ratings: EventLog, n: int, seed: int, most: int | None = None) -> Split:
    """Train on `n` random ratings of each user who has at least `n` + 10, and test on the rest.

    One seed gives nested training sets. With `most`, the users and the test ratings are those of
    given-`most`, so that only the amount of training changes with `n`.
    """
    most = most or n
    units = _Units(ratings)
    counts = np.bincount(units.rows)
    if counts.max() < most + LEAST_TEST_RATINGS:
        raise LreapError(
            f"Given-{most} needs users with at least {most + LEAST_TEST_RATINGS} ratings, and the "
            f"most that anyone has is {counts.max()}. Use a smaller N, or a held-out share."
        )
    kept = (counts >= most + LEAST_TEST_RATINGS)[units.rows]
    places = random_places(units.rows, np.random.default_rng(seed))
    return units.split(kept & (places < n), kept & (places >= most))


def random_share(ratings: EventLog, share: float, seed: int) -> Split:
    """Test on a share of all ratings, drawn at random."""
    units = _Units(ratings)
    size = len(units.rows)
    testing = np.random.default_rng(seed).permutation(size) < round(share * size)
    return units.in_two(testing, "Change the share, or use more ratings.")


def validation(ratings: EventLog, seed: int) -> Split:
    """Test on a fifth of each user's ratings, rounded at random, but never on their only one."""
    random = np.random.default_rng([seed, 1])
    units = _Units(ratings)
    counts = np.bincount(units.rows)
    fifths = (counts + random.integers(HIDE_EVERY, size=len(counts))) // HIDE_EVERY
    testing = random_places(units.rows, random) < np.minimum(fifths, counts - 1)[units.rows]
    return units.in_two(testing, "Tuning needs users with several ratings each.")


def own_test(train: EventLog, test: EventLog) -> Split:
    """Train on one table and test on another. Only events may share a pair with the first."""
    seen = trained_on(test, train)
    if seen.any() and (not test.implicit or seen.all()):
        user, item, *_ = select(test, seen).to_frame().iloc[0]
        raise LreapError(
            f"The test ratings overlap the training ratings in {seen.sum():,} of their "
            f"rows, such as user {user!r} and item {item!r}. Remove those from one of the two."
        )
    if seen.any():
        log.warning("Left out %s test events that are in the training data too.", f"{seen.sum():,}")
    return joined(train, select(test, ~seen), has_repeats(train))


def trained_on(test: EventLog, train: EventLog) -> Mask:
    """Which rows of a test are in the training data too, and so test nothing."""
    shared = shared_pairs(test, train)
    if not test.implicit:
        return shared
    same = already_in(test, train)
    if train.times is not None and test.times is not None:
        return same
    # Without times, only a habit of coming back tells a repeat from the same event.
    return same if has_repeats(train) and not shared.all() else shared


def joined(train: EventLog, test: EventLog, repeats: bool) -> Split:
    """Two tables with no event in common, as one split. `repeats` is what `train` shows."""
    scale = train.declared_scale
    if scale and ((test.values < scale.low) | (test.values > scale.high)).any():
        raise LreapError(
            f"Some test ratings lie outside the scale {scale.low:g} to {scale.high:g}. "
            "Check their rating column, or declare a wider scale."
        )
    both = appended(train, test)
    order = np.lexsort((both.column("times"), both.columns, both.rows))
    both = taken(both, order)
    training = order < len(train)
    if train.times is None or test.times is None:
        return Split(both, training, ~training, repeats, _timeless_horizon(both, repeats))
    repeats = repeats or has_repeats(both)
    return Split(both, training, ~training, repeats, _horizon(both, training, repeats))


def _horizon(data: EventLog, training: Mask, repeats: bool) -> str:
    """Which kind of split the times of a user's own test show it to be."""
    assert data.times is not None
    users, times = data.rows[~training], data.times[~training]
    last = np.full(len(data.users), -np.inf)
    np.maximum.at(last, data.rows[training], data.times[training])
    known = np.isfinite(last[users])
    follows = np.ptp(data.times) > 0 and 100 * (times < last[users]).sum() <= known.sum()
    if not follows:
        return _timeless_horizon(data, repeats)
    return NEXT if np.bincount(users).max() == 1 and times.min() < last.max() else SOON


def shared_pairs(data: EventLog, other: EventLog) -> Mask:
    """Which events of `data` are of a pair that `other` has too."""
    rows = other.users.positions(data.users)[data.rows].astype(np.int64)
    columns = other.items.positions(data.items)[data.columns]
    width = len(other.items)
    found = np.isin(rows * width + columns, other.rows.astype(np.int64) * width + other.columns)
    return np.asarray(found & (columns != UNKNOWN))


def _timeless_horizon(data: EventLog, repeats: bool) -> str:
    """The horizon of a test that does not follow its training. `ever` is of items not yet tried."""
    return SOON if repeats and data.times is not None else EVER


def _visits(data: EventLog) -> Offsets:
    """A number for the events of each pair and time, or without times for each event."""
    pairs = pair_numbers(data)
    if data.times is not None:
        return numbered(pairs, data.times)
    return numbered(pairs, data.column("codes"), np.arange(len(data)))
