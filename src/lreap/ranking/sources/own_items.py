"""A person's own items as a source, on a log in which people come back to items."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from lreap.arrays import UNKNOWN, Array, Doubles, Floats, Indices, Mask
from lreap.data.matrix import RatingMatrix, by_row_and_time
from lreap.kernels.candidates import entries_of
from lreap.kernels.visits import HABITS, HALF_LIVES, pair_habits
from lreap.models.content.features import ItemFeatures
from lreap.ranking.candidates import OWN, Candidates
from lreap.ranking.features import feature, soft_log
from lreap.ranking.people import People
from lreap.ranking.source import Scores, Source, Training
from lreap.storage import StoredArrays

# An item's figures are pulled towards everyone's by this many pseudo-counts.
PRIOR_USERS = 3
# Half-lives in time, as shares of the log's span.
SPAN_SHARES = np.array([1 / 4, 1 / 16, 1 / 64])
# How many traits an item has, and which of them is its usual gap.
_ITEM_TRAITS, _GAP = 5, 3


class Habits:
    """How each entry of some histories was taken. A visit is all of a user's events of one time."""

    def __init__(self, histories: RatingMatrix, now: Doubles, span: float) -> None:
        events = histories.pair_events()
        entries = events.entries()
        # Without times, each event is a visit of its own, and none is later than another.
        timed = events.times is not None
        times = np.zeros(len(entries)) if events.times is None else events.times
        order = by_row_and_time(histories.rows()[entries], times)
        starts = events.indptr[histories.indptr]
        table, self.user_visits = pair_habits(
            starts, entries[order], times[order], now, span * SPAN_SHARES, len(histories), timed
        )
        self.visits, self.visits_since, self.visits_known = table[:3]
        self.time_since, self.time_known, self.in_a_row = table[3:6]
        self.by_size = table[6:HABITS]
        self.by_visits = table[HABITS : HABITS + len(HALF_LIVES)]
        self.by_time = table[HABITS + len(HALF_LIVES) :]

    @cached_property
    def gaps(self) -> Floats:
        """The mean time between visits to the item, or 0 after only one."""
        return np.asarray((self.time_known - self.time_since) / np.maximum(self.visits - 1, 1))


@dataclass(frozen=True, eq=False)
class OwnItems(Source):
    """`traits` say how each item is come back to, and end with those of an unknown item."""

    name = OWN
    share = 1.5
    depth = 3.0
    traits: Floats
    span: float

    @classmethod
    def fit(cls, training: Training) -> "OwnItems | None":
        if not training.repeats:
            return None
        matrix = training.matrix
        totals, users = matrix.parts.total(_trait_sums, matrix.newest, training.span)
        # Each of an item's users counts once, however often they came.
        means = totals.sum(axis=1, keepdims=True) / np.maximum(users.sum(axis=1, keepdims=True), 1)
        traits = (totals + PRIOR_USERS * means) / (users + PRIOR_USERS)
        return cls(traits.astype(np.float32), training.span)

    def scores(self, people: People, others: dict[str, Any]) -> "OwnScores":
        return OwnScores(people, Habits(people.histories, people.now, self.span))

    def traits_of(self, items: Indices) -> Floats:
        return np.asarray(self.traits.take(np.minimum(items, self.traits.shape[1] - 1), axis=1))

    def arrays(self) -> dict[str, Array]:
        return {"traits": self.traits, "span": np.array([self.span])}

    @classmethod
    def load(cls, stored: StoredArrays, n_items: int, features: ItemFeatures | None) -> "OwnItems":
        span = stored.take("span", np.float64, 1).item()
        return cls(stored.take("traits", np.float32, _ITEM_TRAITS, n_items + 1), max(span, 1e-9))


class OwnScores(Scores):
    """A count of visits to each item, in which older ones decay."""

    def __init__(self, people: People, habits: Habits) -> None:
        self.habits = habits
        self.by_entry = habits.by_visits[1:].sum(axis=0) * (people.signed.values > 0)
        self._histories = people.histories
        self._rows = people.rows

    def top(self, allowed: Mask, k: int) -> Indices:
        """Here they are among the items that the person has had."""
        histories = self._histories
        order = np.lexsort((-self.by_entry, self._rows))
        places = histories.indptr[:-1, None] + np.arange(k)
        within = places < histories.indptr[1:, None]
        return np.append(histories.indices[order], np.int32(UNKNOWN))[np.where(within, places, -1)]

    def of(self, items: Indices) -> Floats:
        entries = entries_of(self._histories.indptr, self._histories.indices, items)
        return np.append(self.by_entry, np.float32(0))[entries]


def _trait_sums(matrix: RatingMatrix, now: float, span: float) -> Doubles:
    """Each trait's sum over each item's users, and their number. Shaped (2, traits, items + 1)."""
    habits = Habits(matrix, np.full(matrix.n_rows, now), span)
    again = habits.visits > 1
    everyone = slice(None)
    traits: list[tuple[Array, Mask | slice]] = [
        (again, everyone),
        (np.log(habits.visits), everyone),
        (habits.in_a_row / habits.visits, everyone),
        (np.log1p(habits.gaps), again),
        (np.log(habits.by_size[0] / habits.visits), everyone),
    ]
    sums = np.zeros((2, _ITEM_TRAITS, matrix.n_columns + 1))
    for at, (values, counted) in enumerate(traits):
        items = matrix.indices[counted]
        sums[0, at] = np.bincount(items, values[counted], sums.shape[2])
        sums[1, at] = np.bincount(items, minlength=sums.shape[2])
    return sums


def _habits(candidates: Candidates) -> Habits:
    habits: Habits = candidates.scores[OWN].habits
    return habits


@feature(OWN, width=3)
def times_taken(people: People, candidates: Candidates) -> Array:
    """Whether, and in how many visits, the person took the item, and its place among theirs."""
    visits = _habits(candidates).visits
    return np.array(
        [*candidates.own(np.array([visits > 0, np.log(visits)])), candidates.relative(OWN)]
    )


@feature(OWN, width=len(HALF_LIVES))
def taken_in_recent_visits(people: People, candidates: Candidates) -> Array:
    return candidates.own(soft_log(_habits(candidates).by_visits))


@feature(OWN, width=len(SPAN_SHARES))
def taken_in_recent_days(people: People, candidates: Candidates) -> Array:
    return candidates.own(soft_log(_habits(candidates).by_time))


@feature(OWN, width=2)
def taken_alone(people: People, candidates: Candidates) -> Array:
    """Visits to the item, of which small ones count most. There it is most of what is to find."""
    return candidates.own(soft_log(_habits(candidates).by_size))


@feature(OWN, width=4)
def since_taken(people: People, candidates: Candidates) -> Array:
    """Visits and time since the person last took the item, and since they first did."""
    habits = _habits(candidates)
    spans = [habits.visits_since, habits.visits_known, habits.time_since, habits.time_known]
    return candidates.own(np.log1p(spans))


@feature(OWN, width=2)
def share_of_visits(people: People, candidates: Candidates) -> Array:
    """Of all the person's visits, and of those since they first took the item."""
    habits = _habits(candidates)
    visits = [habits.user_visits[people.rows], habits.visits_known + 1]
    return candidates.own(np.log(habits.visits / np.array(visits)))


@feature(OWN, width=2)
def overdue(people: People, candidates: Candidates) -> Array:
    """Time since the person last took the item, over their own usual gap and over everyone's."""
    habits = _habits(candidates)
    since = np.log1p(habits.time_since)
    usual = candidates.sources[OWN].traits[_GAP].take(people.histories.indices, mode="clip")
    own = (since - np.log1p(habits.gaps)) * (habits.visits > 1)
    return candidates.own(np.array([own, since - usual]))


@feature(OWN, width=_ITEM_TRAITS)
def item_repeats(people: People, candidates: Candidates) -> Array:
    """How many of the item's users come back, how often, how soon, and in how small visits."""
    return np.asarray(candidates.sources[OWN].traits_of(candidates.items))


@feature(OWN, width=5)
def user_habits(people: People, candidates: Candidates) -> Array:
    """The person's visits, their size, their share of repeats, and their time away."""
    habits = _habits(candidates)
    visits = np.maximum(habits.user_visits, 1)
    taken = np.maximum(people.total(habits.visits), 1)
    away = np.log1p(np.minimum(people.now - people.query.latest, 1e12))
    repeats = 1 - people.histories.row_counts / taken
    at_once = people.total(habits.in_a_row) / taken
    return np.array([np.log(visits), np.log(taken / visits), repeats, at_once, away])[..., None]


@feature(OWN, width=3)
def own_kinds(people: People, candidates: Candidates) -> Array:
    """The strength of the person's events of the item, the weight of the last, and of them all."""
    histories = people.histories
    events = histories.pair_events()
    if events.weights is None or not len(histories):
        plain = np.full(len(histories), 0.8, np.float32)
        return candidates.own(np.array([histories.values, plain, np.log1p(plain * events.counts)]))
    totals = np.add.reduceat(np.maximum(events.weights, 0), events.indptr[:-1])
    lasts = events.weights[events.indptr[1:] - 1]
    return candidates.own(np.array([histories.values, lasts, np.log1p(totals)]))
