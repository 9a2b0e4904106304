"""A log's events, parted into those to train on and those to test on."""

from dataclasses import dataclass
from functools import cached_property

import joblib
import numpy as np
import pandas as pd

from lreap.arrays import UNKNOWN, Indices, Mask, Offsets
from lreap.data.kinds import Meaning
from lreap.data.log import OPTIONAL, EventLog, latest_of_pairs, opens_pair, select, taken
from lreap.data.matrix import RatingMatrix
from lreap.data.views import meanings, repeat_share, stands, to_matrix
from lreap.data.vocabulary import Vocabulary
from lreap.errors import LreapError
from lreap.evaluation.metrics import relevant
from lreap.ranking.model import FEWEST_REPEATS
from lreap.ranking.query import AUTO, EVER


@dataclass(frozen=True, eq=False)
class Split:
    """Events, with marks on those to train on and those to test on. Some may have neither.

    With `repeats`, an item that a user has had can be one to find. `horizon` and `list_repeats`
    are the controls of the lists. With `any_rating`, the test is of what users took and not of
    what they liked.
    """

    ratings: EventLog
    training: Mask
    testing: Mask
    repeats: bool = False
    horizon: str = EVER
    any_rating: bool = False
    list_repeats: str = AUTO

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
        data = self.ratings
        parts: list[object] = [data.rows, data.columns, data.declared_scale, data.implicit]
        parts += [getattr(data, name) for name in OPTIONAL if name != "ids"]
        parts += [data.kinds.names, sorted(data.kinds.weights.items())]
        if catalogue := data.catalogue:
            parts += [data.items.names, catalogue.items.names, dict(catalogue.columns)]
        if attributes := data.attributes:
            parts += [data.users.names, attributes.items.names, dict(attributes.columns)]
        parts += [self.training, self.testing, self.repeats, self.horizon, self.list_repeats]
        return str(joblib.hash(parts, "sha1"))

    @cached_property
    def tested(self) -> Mask:
        """One event for each pair that the test takes or rates: its latest rating, or else event.

        A new rating of an item that the user rated in training tests nothing.
        """
        data = self.ratings
        rated_again = data.starred & in_marked_pairs(data, self.training & data.starred)
        tested = last_of_pairs(data, self.testing & ~rated_again)
        if not tested.any():
            raise LreapError(
                "The test holds nothing to find: each of its events was only shown, is a dislike, "
                "was taken back, or rates an item again. Use a larger test."
            )
        return tested

    @cached_property
    def test(self) -> EventLog:
        """The test rows, one for each pair."""
        return select(self.ratings, self.tested)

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
    def is_repeat(self) -> Mask:
        """Which test rows are of an item that the user has had."""
        users, items = self.test_pairs
        matrix = self.matrix
        had = matrix.rows().astype(np.int64) * matrix.n_columns + matrix.indices
        found = np.isin(users.astype(np.int64) * matrix.n_columns + items, had)
        return np.asarray(found & (items != UNKNOWN))

    @cached_property
    def relevant(self) -> Mask:
        """Which test rows a list should find."""
        wanted = relevant(self.test.values, self.ratings.scale) | self.any_rating
        return wanted if self.repeats else wanted & ~self.is_repeat

    @cached_property
    def groups(self) -> dict[str, Mask]:
        """The test rows of each of `definitions.GROUPS`."""
        users, items = self.test_pairs
        known = (users != UNKNOWN) & (self.matrix.row_counts[users] > 0)
        new = (items == UNKNOWN) | (self.matrix.column_counts[items] == 0)
        groups = {"history": known, "no_history": ~known, "new_items": new}
        if self.repeats:
            groups |= {"repeats": self.is_repeat, "new_to_user": known & ~self.is_repeat}
        return groups

    @cached_property
    def candidates(self) -> Vocabulary:
        """The items that a list can hold."""
        catalogue = self.ratings.catalogue
        return self.train.items.extended(catalogue.items if catalogue else ())

    def counts(self) -> dict[str, float]:
        """What the test holds, and what in it no model can be judged on."""
        test, tested = self.test, len(self.test.users)
        users, values = test.rows[test.starred], test.values[test.starred]
        differing = users[1:][(users[1:] == users[:-1]) & (values[1:] != values[:-1])]
        liking = test.rows[self.relevant]
        counts: dict[str, float] = {
            "training_ratings": len(self.train if self.ratings.implicit else self.matrix),
            "test_ratings": len(test),
            "users": tested,
            "users_with_nothing_to_order": tested - len(np.unique(differing)),
            "users_with_no_liked_item": tested - len(np.unique(liking)),
            "ratings_by_unknown_users": int(self.groups["no_history"].sum()),
            "ratings_of_unknown_items": int(self.groups["new_items"].sum()),
        }
        if self.repeats:
            to_find = self.relevant & self.groups["history"]
            counts["items_to_find"] = int(to_find.sum())
            counts["repeat_share"] = float(self.is_repeat[to_find].sum() / max(to_find.sum(), 1))
        return counts


def has_repeats(log: EventLog) -> bool:
    """Whether people come back to items, as a fit would judge it."""
    return log.implicit and repeat_share(to_matrix(log)) >= FEWEST_REPEATS


def was_taken(log: EventLog) -> Mask:
    """The ratings, and the events that take an item and end in no return or dislike."""
    took = stands(log) & (meanings(log) == Meaning.TAKEN)
    if Meaning.NEGATIVE in log.kinds.present:
        took &= in_marked_pairs(log, last_of_pairs(log, stands(log)))
    return np.asarray(took)


def pair_numbers(log: EventLog) -> Offsets:
    return np.cumsum(opens_pair(log)) - 1


def in_marked_pairs(log: EventLog, marked: Mask) -> Mask:
    """The events whose pair has a marked event."""
    pairs = pair_numbers(log)
    return np.asarray(np.bincount(pairs, marked)[pairs] > 0)


def last_of_pairs(log: EventLog, marked: Mask) -> Mask:
    """Among the marked events that count, each pair's latest rating, or else event.

    A pair that ends in a dislike has none.
    """
    last = np.zeros(len(log), np.bool_)
    events = np.flatnonzero(marked & stands(log))
    if len(events):
        part = taken(log, events)
        latest = latest_of_pairs(part.starred, np.flatnonzero(opens_pair(part)))
        last[events[latest[to_matrix(part).values > 0]]] = True
    return last
