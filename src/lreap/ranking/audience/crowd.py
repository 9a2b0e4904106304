"""Users' histories, arranged by item. All that does not depend on the item is worked out once."""

from functools import cached_property

import numpy as np
from scipy import sparse

from lreap.arrays import Array, Doubles, Floats, Indices, Mask, Offsets
from lreap.data.log import EventLog
from lreap.data.matrix import RatingMatrix, indptr_of, runs
from lreap.data.views import NEUTRAL, repeatable, to_matrix
from lreap.models.implicit.trending import liked_worth
from lreap.ranking.sources.own_items import SPAN_SHARES, Habits

# Pseudo-counts, which hold back what few users or items have shown.
PRIOR_USERS = 5


class Crowd:
    """The rows of `histories`, as they are at the time `now` of a log that covers a `span`."""

    def __init__(self, histories: RatingMatrix, now: float, span: float) -> None:
        self.histories = histories
        self.now = now
        self.span = span

    @classmethod
    def of(cls, log: EventLog) -> "Crowd":
        """All of a log's users, at its end."""
        histories = to_matrix(log)
        span = 0.0 if log.times is None or not len(log) else float(np.ptp(log.times))
        return cls(histories, histories.newest, span or 1.0)

    def __len__(self) -> int:
        return self.histories.n_rows

    @cached_property
    def habits(self) -> Habits:
        return Habits(self.histories, np.full(len(self), self.now), self.span)

    @cached_property
    def worth(self) -> Floats:
        """How well each entry was liked, from 0 to 1."""
        return liked_worth(np.maximum(self.histories.values, 0)).astype(np.float32)

    @cached_property
    def lately(self) -> Floats:
        """For each entry, a count of visits in which older ones decay."""
        return np.asarray(self.habits.by_time[0] * self.worth)

    @cached_property
    def liked(self) -> Mask:
        """The entries that are neither a dislike nor low stars."""
        values, starred = self.histories.values, self.histories.starred
        return np.where(True if starred is None else starred, values >= NEUTRAL, values > 0)

    @cached_property
    def repeatable(self) -> Mask:
        return repeatable(self.histories)

    @cached_property
    def activity(self) -> Floats:
        """The sum of each user's `lately`."""
        return self.total(self.lately)

    @cached_property
    def traits(self) -> Floats:
        """The logs of each user's items, of their decayed events, of their visits, and of the items
        that they lately tried first; and of the time since their last event and their first.
        """
        habits = self.habits
        firsts = self.worth * np.exp2(-8 * habits.time_known / np.float32(self.span))
        counts = [self.total(each) for each in (self.worth, firsts, *habits.by_time)]
        times = (
            self._extreme(np.minimum, habits.time_since, self.span),
            self._extreme(np.maximum, habits.time_known, self.span),
        )
        return np.log(np.array([*counts, habits.user_visits, *times]) + np.float32(0.1))

    @cached_property
    def recent_visits(self) -> Floats:
        """The logs of how many visits each user made within each of `SPAN_SHARES`."""
        habits = self.habits
        within = habits.time_since < self.span * SPAN_SHARES[:, None]
        counts = [self._extreme(np.maximum, (habits.visits_since + 1) * each, 0) for each in within]
        return np.log1p(counts)

    @cached_property
    def item_means(self) -> Doubles:
        """Each item's `worth` and its `lately`, for the average user."""
        items, size = self.histories.indices, self.histories.n_columns
        totals = [np.bincount(items, each, size) for each in (self.worth, self.lately)]
        return np.array(totals) / len(self)

    @cached_property
    def balanced(self) -> sparse.csr_array:
        """Users by items, where a user with many items counts for less."""
        counts = self.histories.row_counts
        scales = (counts + PRIOR_USERS).astype(np.float32) ** -0.5
        return self.histories.csr(self.worth * scales.repeat(counts))

    @cached_property
    def item_norms(self) -> Doubles:
        """Of the columns of `balanced`."""
        table = self.balanced
        squares = np.bincount(table.indices, table.data**2, table.shape[1])
        prior = PRIOR_USERS * squares.sum() / max(table.nnz, 1)
        return np.asarray(np.sqrt(squares + prior + 1e-12))

    def total(self, values: Array) -> Floats:
        """The sum over each user's entries."""
        return np.bincount(self._rows, values, len(self)).astype(np.float32)

    def entries_of(self, items: Indices) -> tuple[Offsets, Indices, Offsets]:
        """For each entry of the items: its item's place in `items`, its user, and itself.

        An item past the histories' last has none.
        """
        starts, order = self._by_item
        items = np.minimum(items, self.histories.n_columns)
        counts = starts[items + 1] - starts[items]
        entries = order[runs(starts[items], indptr_of(counts))]
        return np.arange(len(items)).repeat(counts), self._rows[entries], entries

    @cached_property
    def _rows(self) -> Indices:
        return self.histories.rows()

    @cached_property
    def _by_item(self) -> tuple[Offsets, Offsets]:
        histories = self.histories
        by_item = histories.csr(np.arange(len(histories))).tocsc()
        return np.append(by_item.indptr, len(histories)).astype(np.int64), by_item.data

    def _extreme(self, pick: np.ufunc, values: Floats, empty: float) -> Floats:
        """The least or the most of each user's values."""
        extremes = np.full(len(self), empty, np.float32)
        known = self.histories.row_counts > 0
        extremes[known] = pick.reduceat(values, self.histories.indptr[:-1][known])
        return extremes
