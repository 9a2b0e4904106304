"""How much more often people with some attributes take each item than everybody does.

It is a ridge regression for each item, from users' centred features to that lift. A rare item says
little, so it is shrunk more. Held-out users choose the columns and the penalty.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lreap.arrays import UNKNOWN, Array, Doubles, Floats, Indices, Mask
from lreap.data.matrix import RatingMatrix
from lreap.errors import ModelFileError
from lreap.kernels.candidates import row_cosines
from lreap.kernels.simd import padded
from lreap.kernels.top_k import top_k
from lreap.models.content.features import ItemFeatures
from lreap.ranking.query import Query
from lreap.storage import StoredArrays

# Only the commonest features and the most popular items count.
MOST_FEATURES, MOST_ITEMS = 256, 16_384
# The users that the lifts are learnt from, and those that choose how.
MOST_USERS, TRIAL_USERS, FEWEST_USERS = 200_000, 10_000, 20
FOLDS = 4
PENALTIES = 3.0 ** np.arange(-1, 7)
# A column is used if the t-statistic of its gain on held-out users reaches this.
LEAST_EVIDENCE = 2.5
# No item falls below this share of its chance.
LEAST_LIFT = 0.05
# Attributes count about half at the first number of items in a history, and not from the second.
HALF_AT, NONE_AT = 2, 20


@dataclass(frozen=True, eq=False)
class AttributeLifts:
    """`weights` has a row for each of `items`, and a column for each of the `chosen` features.

    `means` are those features' means over the users who have a value in the feature's column.
    """

    chosen: Indices
    means: Floats
    items: Indices
    weights: Floats

    @classmethod
    def fit(
        cls, features: ItemFeatures, taken: RatingMatrix, random: np.random.Generator
    ) -> "AttributeLifts | None":
        """From a row of `taken` for each row of features. None, if they say nothing of items."""
        popular = np.argsort(-taken.column_counts, kind="stable")[:MOST_ITEMS]
        is_modelled = np.zeros(taken.n_columns, np.bool_)
        is_modelled[popular] = taken.column_counts[popular] > 0
        taken = taken.of_columns(is_modelled)
        users = random.permutation(np.flatnonzero(taken.row_counts))[:MOST_USERS]
        if len(users) < FEWEST_USERS:
            return None
        taken = _evened(taken.take_rows(users))
        described = features.matrix.take_rows(users)
        trial = described.slice_rows(0, min(len(users), TRIAL_USERS))

        def gains(columns: Mask) -> Doubles:
            table = _centred(
                trial, *_commonest(described, features.owners, columns), features.owners
            )
            return _held_out_gains(table, taken.slice_rows(0, trial.n_rows))

        useful = [
            encoder
            for encoder in range(len(features.encoders))
            if _evidence(gains(features.owners == encoder)) >= LEAST_EVIDENCE
        ]
        if not useful:
            return None
        columns = np.isin(features.owners, useful)
        penalty = PENALTIES[gains(columns).mean(axis=1).argmax()]
        chosen, means = _commonest(described, features.owners, columns)
        ridge = _Ridge.of(_centred(described, chosen, means, features.owners), taken)
        weights = ridge.weights(penalty) @ ridge.axes.T
        return cls(chosen, means, np.flatnonzero(is_modelled).astype(np.int32), _padded(weights))

    def traits(self, described: RatingMatrix, owners: Array) -> Floats:
        """What `Query.attributes` holds, from rows of features whose encoders are `owners`."""
        return _padded(_centred(described, self.chosen, self.means, owners))

    def log_lifts(self, query: Query, items: Indices) -> Floats:
        """What to add to the logits of a row of items for each person."""
        assert query.attributes is not None
        slots = self._slots.take(items, mode="clip")
        lifts = 1 + row_cosines(query.attributes, self.weights, slots)[0]
        return np.asarray(strengths(query)[:, None] * np.log(np.maximum(lifts, LEAST_LIFT)))

    def offers(self, query: Query, popularity: Floats, allowed: Mask, k: int) -> Indices:
        """The items most popular with people like each person, if their attributes still count."""
        offers = np.full((len(query), k), UNKNOWN, np.int32)
        rows = np.flatnonzero(strengths(query))
        if len(rows):
            some = query.take(rows)
            scores = np.full((len(rows), len(allowed)), -np.inf, np.float32)
            lifts = self.log_lifts(some, np.tile(self.items, (len(rows), 1)))
            scores[:, self.items] = lifts + np.log(popularity[self.items] + 1e-9)
            offers[rows] = top_k(scores, allowed, some.histories.indptr, some.histories.indices, k)
        return offers

    @cached_property
    def _slots(self) -> Indices:
        """Each item's row of the weights. The last is for all later items."""
        slots = np.full(self.items[-1] + 2, UNKNOWN, np.int32)
        slots[self.items] = np.arange(len(self.items))
        return slots

    def arrays(self) -> dict[str, Array]:
        weights = self.weights[:, : len(self.chosen)]
        return {"chosen": self.chosen, "means": self.means, "items": self.items, "weights": weights}

    @classmethod
    def load(cls, stored: StoredArrays, n_items: int) -> "AttributeLifts":
        chosen = stored.take("chosen", np.int32, None)
        items = stored.take("items", np.int32, None)
        for places in (chosen, items):
            if not len(places) or (np.diff(places, prepend=-1) < 1).any() or items[-1] >= n_items:
                raise ModelFileError("its lifts do not match its items")
        weights = stored.take("weights", np.float32, len(items), len(chosen))
        return cls(chosen, stored.take("means", np.float32, len(chosen)), items, _padded(weights))


def strengths(query: Query) -> Floats:
    """How much each person's attributes count: 1 with no history, and 0 if they have none."""
    if query.attributes is None:
        return np.zeros(len(query), np.float32)
    counts = query.histories.row_counts
    fading = HALF_AT / (HALF_AT + counts) * np.maximum(1 - counts / NONE_AT, 0)
    return np.asarray(fading * query.attributes.any(axis=1), np.float32)


class _Ridge(NamedTuple):
    """All items' regressions, on the `axes` of the features, along which they `spread`.

    `counts` are the items' weighted users. `excess` is how far they lean along each axis.
    """

    axes: Floats
    spread: Floats
    counts: Floats
    excess: Floats

    @classmethod
    def of(cls, table: Floats, taken: RatingMatrix) -> "_Ridge":
        matrix = taken.csr()
        counts = matrix.sum(axis=0)
        weighted = table * (matrix.sum(axis=1) / counts.sum())[:, None]
        spread, axes = np.linalg.eigh(table.T @ weighted)
        excess = matrix.T @ table - np.outer(counts, weighted.sum(axis=0))
        return cls(axes, np.maximum(spread, 0), counts, excess @ axes)

    def weights(self, penalty: float) -> Floats:
        """Shaped (items, axes)."""
        return np.asarray(self.excess / (np.outer(self.counts, self.spread) + np.float32(penalty)))


def _held_out_gains(table: Floats, taken: RatingMatrix) -> Doubles:
    """How far the lifts cut each user's squared error against popularity, by penalty and user."""
    gains = np.zeros((len(PENALTIES), len(table)))
    folds = np.arange(len(table)) % FOLDS
    for fold in range(FOLDS):
        rest, held = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        ridge = _Ridge.of(table[rest], taken.take_rows(rest))
        points, own = table[held] @ ridge.axes, taken.take_rows(held)
        spread_evenly = own.csr((1 / own.row_counts)[own.rows()].astype(np.float32))
        shares = ridge.counts / ridge.counts.sum()
        for at, penalty in enumerate(PENALTIES):
            weights = ridge.weights(penalty)
            surplus = spread_evenly @ weights - shares @ weights
            squares = points @ (weights.T @ (weights * shares[:, None]))
            gains[at, held] = (points * (2 * surplus - squares)).sum(axis=1)
    return gains


def _evidence(gains: Doubles) -> float:
    """The t-statistic of the best penalty's gain."""
    best = gains[gains.mean(axis=1).argmax()]
    return float(best.mean() * np.sqrt(len(best)) / (best.std() + 1e-12))


def _evened(taken: RatingMatrix) -> RatingMatrix:
    """No user weighs more than one with the median number of items."""
    counts = taken.row_counts
    return taken.with_values(np.minimum(np.median(counts) / counts, 1).repeat(counts).astype("f"))


def _commonest(described: RatingMatrix, owners: Array, columns: Mask) -> tuple[Indices, Floats]:
    """The commonest of the marked features, and their means."""
    marked = np.flatnonzero(columns)
    order = np.argsort(-described.column_counts[marked], kind="stable")
    chosen = np.sort(marked[order[:MOST_FEATURES]]).astype(np.int32)
    sums = np.bincount(described.indices, described.values, described.n_columns)[chosen]
    users = _has_value(described, owners).sum(axis=0)[owners[chosen]]
    return chosen, (sums / np.maximum(users, 1)).astype(np.float32)


def _centred(described: RatingMatrix, chosen: Indices, means: Floats, owners: Array) -> Floats:
    """Someone with no value in a column is average in it."""
    table = np.zeros((described.n_rows, len(chosen)), np.float32)
    places = np.minimum(chosen.searchsorted(described.indices), len(chosen) - 1)
    kept = chosen[places] == described.indices
    table[described.rows()[kept], places[kept]] = described.values[kept]
    table -= means * _has_value(described, owners)[:, owners[chosen]]
    return table


def _has_value(described: RatingMatrix, owners: Array) -> Mask:
    """Shaped (users, encoders and the constant)."""
    marks = np.zeros((described.n_rows, owners[-1] + 2), np.bool_)
    marks[described.rows(), owners[described.indices]] = True
    return marks


def _padded(table: Array) -> Floats:
    wide = np.zeros((len(table), padded(table.shape[1])), np.float32)
    wide[:, : table.shape[1]] = table
    return wide
