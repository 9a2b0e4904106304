"""Ways to part ratings into training and test. None depends on the order of the file's rows."""

import logging
from dataclasses import dataclass, fields
from functools import cached_property

import joblib
import numpy as np

from lreap.arrays import UNKNOWN, Indices, Mask
from lreap.data.dataset import Dataset, merged, select, to_matrix
from lreap.data.matrix import RatingMatrix
from lreap.data.splitters import HIDE_EVERY, random_places
from lreap.errors import LreapError
from lreap.evaluation.metrics import relevant

log = logging.getLogger(__name__)

# The given-N protocol leaves each user at least this many test ratings.
LEAST_TEST_RATINGS = 10


@dataclass(frozen=True, eq=False)
class Split:
    """Ratings, with marks on those to train on and those to test on. Some may have neither."""

    ratings: Dataset
    training: Mask
    testing: Mask

    @cached_property
    def train(self) -> Dataset:
        """All that a model may see."""
        return select(self.ratings, self.training)

    @cached_property
    def matrix(self) -> RatingMatrix:
        return to_matrix(self.train)

    @cached_property
    def digest(self) -> str:
        """A name for all that a result on this split can depend on."""
        data, events = self.ratings, self.ratings.events
        parts = [data.rows, data.columns, data.values, data.times, data.declared_scale]
        if events:
            parts += [getattr(events, field.name) for field in fields(events)]
        return str(joblib.hash([parts, self.training, self.testing], "sha1"))

    @cached_property
    def test(self) -> Dataset:
        return select(self.ratings, self.testing)

    @cached_property
    def test_pairs(self) -> tuple[Indices, Indices]:
        """The test's users and items, as positions in `train` or `UNKNOWN`."""
        train, test = self.train, self.test
        users, items = train.users.positions(test.users), train.items.positions(test.items)
        return users[test.rows], items[test.columns]

    def counts(self) -> dict[str, int]:
        """What the test holds, and what in it no model can be judged on."""
        test, tested = self.test, len(self.test.users)
        users, values = test.rows[test.starred], test.values[test.starred]
        differing = users[1:][(users[1:] == users[:-1]) & (values[1:] != values[:-1])]
        liking = test.rows[relevant(test.values, self.ratings.scale)]
        rows, columns = self.test_pairs
        return {
            "training_ratings": int(self.training.sum()),
            "test_ratings": len(test),
            "users": tested,
            "users_with_nothing_to_order": tested - len(np.unique(differing)),
            "users_with_no_liked_item": tested - len(np.unique(liking)),
            "ratings_by_unknown_users": int((rows == UNKNOWN).sum()),
            "ratings_of_unknown_items": int((columns == UNKNOWN).sum()),
        }


def given_n(ratings: Dataset, n: int, seed: int, most: int | None = None) -> Split:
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


def random_share(ratings: Dataset, share: float, seed: int) -> Split:
    """Test on a share of all ratings, drawn at random."""
    testing = np.random.default_rng(seed).permutation(len(ratings)) < round(share * len(ratings))
    return _in_two(ratings, testing, "Change the share, or use more ratings.")


def latest_share(ratings: Dataset, share: float) -> Split:
    """Test on the latest share of all ratings. Those of one moment stay together."""
    if ratings.times is None:
        raise LreapError(
            "A split by time needs times, and these ratings have none. Name the column with "
            "--columns USER,ITEM,RATING,TIME, or split another way."
        )
    moments, sizes = np.unique(ratings.times, return_counts=True)
    if len(moments) == 1:
        raise LreapError("Every rating has the same time. Check that column, or split another way.")
    later = 1 - np.cumsum(sizes)[:-1] / len(ratings)
    testing = ratings.times > moments[np.abs(later - share).argmin()]
    return Split(ratings, ~testing, testing)


def own_test(train: Dataset, test: Dataset) -> Split:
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
    scale = train.declared_scale
    if scale and ((test.values < scale.low) | (test.values > scale.high)).any():
        raise LreapError(
            f"Some test ratings lie outside the scale {scale.low:g} to {scale.high:g}. "
            "Check their rating column, or declare a wider scale."
        )
    both = merged(train, select(test, ~seen))
    training = shared_pairs(both, train)
    return Split(both, training, ~training)


def shared_pairs(data: Dataset, other: Dataset) -> Mask:
    """Which entries of `data` are of a pair that `other` has too."""
    rows = other.users.positions(data.users)[data.rows].astype(np.int64)
    columns = other.items.positions(data.items)[data.columns]
    width = len(other.items)
    found = np.isin(rows * width + columns, other.rows.astype(np.int64) * width + other.columns)
    return np.asarray(found & (columns != UNKNOWN))


def validation(ratings: Dataset, seed: int) -> Split:
    """Test on a fifth of each user's ratings, rounded at random, but never on their only one."""
    random = np.random.default_rng([seed, 1])
    counts = np.bincount(ratings.rows)
    fifths = (counts + random.integers(HIDE_EVERY, size=len(counts))) // HIDE_EVERY
    testing = random_places(ratings.rows, random) < np.minimum(fifths, counts - 1)[ratings.rows]
    return _in_two(ratings, testing, "Tuning needs users with several ratings each.")


def _in_two(ratings: Dataset, testing: Mask, remedy: str) -> Split:
    if testing.all() or not testing.any():
        side = "train" if testing.all() else "test"
        raise LreapError(f"Splitting {len(ratings):,} ratings leaves none to {side} on. {remedy}")
    return Split(ratings, ~testing, testing)
