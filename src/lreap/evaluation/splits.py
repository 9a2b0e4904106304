"""Ways to part ratings into training and test. None depends on the order of the file's rows."""

import logging
from dataclasses import dataclass, fields
from functools import cached_property

import joblib
import numpy as np
import pandas as pd

from lreap.arrays import UNKNOWN, Indices, Mask
from lreap.data.log import EventLog, merged, select
from lreap.data.matrix import RatingMatrix
from lreap.data.splitters import HIDE_EVERY, random_places
from lreap.data.views import to_matrix
from lreap.data.vocabulary import Vocabulary
from lreap.errors import LreapError
from lreap.evaluation.metrics import relevant

log = logging.getLogger(__name__)

# The given-N protocol leaves each user at least this many test ratings.
LEAST_TEST_RATINGS = 10


@dataclass(frozen=True, eq=False)
class Split:
    """Ratings, with marks on those to train on and those to test on. Some may have neither.

    `horizon` is what lists should predict here. With `any_rating`, the test is of what users took
    and not of what they liked.
    """

    ratings: EventLog
    training: Mask
    testing: Mask
    horizon: str = "ever"
    any_rating: bool = False

    @cached_property
    def train(self) -> EventLog:
        """All that a model may see."""
        return select(self.ratings, self.training)

    @cached_property
    def matrix(self) -> RatingMatrix:
        return to_matrix(self.train)

    @cached_property
    def digest(self) -> str:
        """A name for all that a result on this split can depend on."""
        data, events = self.ratings, self.ratings.events
        parts: list[object] = [
            data.rows,
            data.columns,
            data.values,
            data.times,
            data.declared_scale,
        ]
        if events:
            parts += [getattr(events, field.name) for field in fields(events)]
        if catalogue := data.catalogue:
            parts += [data.items.names, catalogue.items.names, dict(catalogue.columns)]
        return str(joblib.hash([parts, self.training, self.testing, self.horizon], "sha1"))

    @cached_property
    def test(self) -> EventLog:
        return select(self.ratings, self.testing)

    @cached_property
    def test_pairs(self) -> tuple[Indices, Indices]:
        """The test's users and items, as positions in `train` or `UNKNOWN`."""
        train, test = self.train, self.test
        users, items = train.users.positions(test.users), train.items.positions(test.items)
        return users[test.rows], items[test.columns]

    @cached_property
    def test_frame(self) -> pd.DataFrame:
        return self.test.to_frame()

    @cached_property
    def relevant(self) -> Mask:
        """Which test rows a list should find."""
        return relevant(self.test.values, self.ratings.scale) | self.any_rating

    @cached_property
    def groups(self) -> dict[str, Mask]:
        """The test rows of users with a history, of those with none, and of new items."""
        users, items = (side == UNKNOWN for side in self.test_pairs)
        return {"history": ~users, "no_history": users, "new_items": items}

    @cached_property
    def candidates(self) -> Vocabulary:
        """The items that a list can hold."""
        catalogue = self.ratings.catalogue
        return self.train.items.extended(catalogue.items if catalogue else ())

    def counts(self) -> dict[str, int]:
        """What the test holds, and what in it no model can be judged on."""
        test, tested = self.test, len(self.test.users)
        users, values = test.rows[test.starred], test.values[test.starred]
        differing = users[1:][(users[1:] == users[:-1]) & (values[1:] != values[:-1])]
        liking = test.rows[self.relevant]
        return {
            "training_ratings": int(self.training.sum()),
            "test_ratings": len(test),
            "users": tested,
            "users_with_nothing_to_order": tested - len(np.unique(differing)),
            "users_with_no_liked_item": tested - len(np.unique(liking)),
            "ratings_by_unknown_users": int(self.groups["no_history"].sum()),
            "ratings_of_unknown_items": int(self.groups["new_items"].sum()),
        }


def given_n(ratings: EventLog, n: int, seed: int, most: int | None = None) -> Split:
    """Train on `n` random ratings of each user who has at least `n` + 10, and test on the rest.

    One seed gives nested training sets. With `most`, the users and the test ratings are those of
    given-`most`, so that only the amount of training changes with `n`.
    """
    most, counts = most or n, np.bincount(ratings.rows)
    if counts.max() < most + LEAST_TEST_RATINGS:
        raise LreapError(
            f"Given-{most} needs users with at least {most + LEAST_TEST_RATINGS} ratings, and the "
            f"most that anyone has is {counts.max()}. Use a smaller N, or a held-out share."
        )
    kept = (counts >= most + LEAST_TEST_RATINGS)[ratings.rows]
    places = random_places(ratings.rows, np.random.default_rng(seed))
    return Split(ratings, kept & (places < n), kept & (places >= most))


def random_share(ratings: EventLog, share: float, seed: int) -> Split:
    """Test on a share of all ratings, drawn at random."""
    testing = np.random.default_rng(seed).permutation(len(ratings)) < round(share * len(ratings))
    return _in_two(ratings, testing, "Change the share, or use more ratings.")


def own_test(train: EventLog, test: EventLog) -> Split:
    """Train on one table and test on another. Only events may share a pair with the first."""
    seen = shared_pairs(test, train)
    if seen.any() and (test.events is None or seen.all()):
        user, item, *_ = select(test, seen).to_frame().iloc[0]
        raise LreapError(
            f"The test ratings overlap the training ratings in {seen.sum():,} of their "
            f"pairs, such as user {user!r} and item {item!r}. Remove those from one of the two."
        )
    if seen.any():
        log.warning("Left out %s test pairs that are in the training data too.", f"{seen.sum():,}")
    return joined(train, select(test, ~seen))


def joined(train: EventLog, test: EventLog) -> Split:
    """Two tables with no pair in common, as one split."""
    scale = train.declared_scale
    if scale and ((test.values < scale.low) | (test.values > scale.high)).any():
        raise LreapError(
            f"Some test ratings lie outside the scale {scale.low:g} to {scale.high:g}. "
            "Check their rating column, or declare a wider scale."
        )
    both = merged(train, test)
    training = shared_pairs(both, train)
    if train.times is None or test.times is None:
        return Split(both, training, ~training)
    return Split(both, training, ~training, _horizon(both, training))


def _horizon(data: EventLog, training: Mask) -> str:
    """Which kind of split the times of a user's own test show it to be."""
    assert data.times is not None
    users, times = data.rows[~training], data.times[~training]
    last = np.full(len(data.users), -np.inf)
    np.maximum.at(last, data.rows[training], data.times[training])
    known = np.isfinite(last[users])
    follows = np.ptp(data.times) > 0 and 100 * (times < last[users]).sum() <= known.sum()
    if not follows:
        return "ever"
    return "next" if np.bincount(users).max() == 1 and times.min() < last.max() else "soon"


def shared_pairs(data: EventLog, other: EventLog) -> Mask:
    """Which entries of `data` are of a pair that `other` has too."""
    rows = other.users.positions(data.users)[data.rows].astype(np.int64)
    columns = other.items.positions(data.items)[data.columns]
    width = len(other.items)
    found = np.isin(rows * width + columns, other.rows.astype(np.int64) * width + other.columns)
    return np.asarray(found & (columns != UNKNOWN))


def validation(ratings: EventLog, seed: int) -> Split:
    """Test on a fifth of each user's ratings, rounded at random, but never on their only one."""
    random = np.random.default_rng([seed, 1])
    counts = np.bincount(ratings.rows)
    fifths = (counts + random.integers(HIDE_EVERY, size=len(counts))) // HIDE_EVERY
    testing = random_places(ratings.rows, random) < np.minimum(fifths, counts - 1)[ratings.rows]
    return _in_two(ratings, testing, "Tuning needs users with several ratings each.")


def _in_two(ratings: EventLog, testing: Mask, remedy: str) -> Split:
    if testing.all() or not testing.any():
        side = "train" if testing.all() else "test"
        raise LreapError(f"Splitting {len(ratings):,} ratings leaves none to {side} on. {remedy}")
    return Split(ratings, ~testing, testing)
