"""What a list is asked for with: who, what they did, and the controls."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lreap.arrays import Array, Doubles, Floats, Indices, Mask
from lreap.data.kinds import PLAIN
from lreap.data.log import EventLog
from lreap.data.matrix import RatingMatrix, overlaid, stacked
from lreap.data.views import shown_matrix, to_matrix

# What a list predicts: the very next item, those of the coming days, or any not yet tried.
HORIZONS = NEXT, SOON, EVER = "next", "soon", "ever"
# When a list holds items that the user has had. `ALWAYS` is what `include_seen` asks for.
REPEATS = AUTO, NEVER, ONLY = "auto", "never", "only"
ALWAYS = "always"
# In seconds: how much later than the rest of a history its cart is.
_MOMENT = 1e-3


@dataclass(frozen=True, eq=False)
class Query:
    """People, with a row of `histories` each, and a row of how often each item was `shown`.

    `users` are their positions, if they are training users with their training histories. That
    only saves folding them in: a list follows from the history, whoever has it. `now` is when each
    asks, if that is not the end of the log or of their history. The items of a `cart` are in the
    history too, as its latest, and are never listed. `attributes` has a row for each person, as
    `AttributeLifts.traits` gives it, which is all zeros for someone who has none.
    """

    histories: RatingMatrix
    users: Indices | None = None
    shown: RatingMatrix | None = None
    now: Doubles | None = None
    cart: RatingMatrix | None = None
    attributes: Floats | None = None

    @classmethod
    def of(cls, events: EventLog, n_rows: int, users: Indices | None = None) -> "Query":
        """From events under the model's items, scale and kinds, whose `rows` are the people."""
        return cls(to_matrix(events, n_rows), users, shown_matrix(events, n_rows))

    @classmethod
    def joined(cls, queries: list["Query"]) -> "Query":
        """Queries that all have times or all lack them, and likewise carts."""
        if len(queries) == 1:
            return queries[0]
        known = [query.users for query in queries if query.users is not None]
        shown = None
        if any(query.shown is not None for query in queries):
            shown = stacked(
                [
                    _nothing(query.histories) if query.shown is None else query.shown
                    for query in queries
                ]
            )
        users = np.concatenate(known) if len(known) == len(queries) else None
        carts = [query.cart for query in queries if query.cart is not None]
        histories = stacked([query.histories for query in queries])
        cart = stacked(carts) if carts else None
        return cls(histories, users, shown, _moments(queries), cart, _attributes(queries))

    def __len__(self) -> int:
        return self.histories.n_rows

    def between(self, first: int, last: int) -> "Query":
        last = min(last, len(self))
        return Query(
            self.histories.slice_rows(first, last),
            None if self.users is None else self.users[first:last],
            None if self.shown is None else self.shown.slice_rows(first, last),
            None if self.now is None else self.now[first:last],
            None if self.cart is None else self.cart.slice_rows(first, last),
            None if self.attributes is None else self.attributes[first:last],
        )

    def take(self, rows: Array) -> "Query":
        return Query(
            self.histories.take_rows(rows),
            None if self.users is None else self.users[rows],
            None if self.shown is None else self.shown.take_rows(rows),
            None if self.now is None else self.now[rows],
            None if self.cart is None else self.cart.take_rows(rows),
            None if self.attributes is None else self.attributes[rows],
        )

    def without_each(self, entries: Array) -> "Query":
        """One person, once for each of the entries, with that entry left out of their history."""
        copies = self.take(np.zeros(len(entries), np.int64))
        keep = np.arange(len(self.histories)) != entries[:, None]
        cart = copies.cart
        if cart is not None:
            cart = cart.select(cart.indices != self.histories.indices[entries][cart.rows()])
        return replace(
            copies, histories=copies.histories.select(keep.ravel()), users=None, cart=cart
        )

    def with_cart(self, cart: RatingMatrix, newest: float) -> "Query":
        """With a row of items in each person's cart, for a model whose log ends at `newest`."""
        histories = self.histories
        now = np.maximum(self.latest, newest) if self.now is None else self.now
        times = None if histories.times is None else (now + _MOMENT).repeat(cart.row_counts)
        # To a model of stars alone, putting an item in the cart is as good as liking it.
        starred = None if histories.starred is None else np.zeros(len(cart), np.bool_)
        values = np.full(len(cart), 5 * PLAIN, np.float32)
        chosen = RatingMatrix(cart.indptr, cart.indices, values, cart.n_columns, times, starred)
        plain = cart.plain().with_values(np.ones(len(cart), np.float32))
        histories = overlaid(histories, chosen)
        return Query(histories, None, self.shown, now + _MOMENT, plain, self.attributes)

    @cached_property
    def in_cart(self) -> Mask:
        """Which entries of `histories` are in the cart."""
        histories, cart = self.histories, self.cart
        marks = np.zeros(len(histories), np.bool_)
        if cart is not None:
            keys = [
                each.rows().astype(np.int64) * cart.n_columns + each.indices
                for each in (histories, cart)
            ]
            marks[keys[0].searchsorted(keys[1])] = True
        return marks

    @cached_property
    def latest(self) -> Doubles:
        """The time of each person's last event, or -inf."""
        histories = self.histories
        latest = np.full(len(self), -np.inf)
        if histories.times is not None and len(histories):
            known = histories.row_counts > 0
            latest[known] = np.maximum.reduceat(histories.times, histories.indptr[:-1][known])
        return latest


class Boosts(NamedTuple):
    """What each item's chance is multiplied by, and the distinct `factors` in ascending order."""

    factors: Doubles
    levels: Doubles


class Pins(NamedTuple):
    """Items that may be listed, and their `places` from 0, in ascending order of those."""

    items: Indices
    places: Indices


class Caps(NamedTuple):
    """A row of each item's `values` in the capped columns, and the `limits` of those values."""

    values: RatingMatrix
    limits: Indices


@dataclass(frozen=True, eq=False)
class Controls:
    """The choices that shape a list, checked. `allowed` marks the items that may be listed."""

    n: int
    love: float
    allowed: Mask
    repeats: str = AUTO
    diversity: float = 0.0
    horizon: str = EVER
    reasons: bool = False
    explore: float = 0.0
    boosts: Boosts | None = None
    pins: Pins | None = None
    caps: Caps | None = None


class Lists(NamedTuple):
    """Items and their scores, shaped (users, n). A short list ends in `UNKNOWN` items."""

    items: Indices
    scores: Doubles

    def at(self, places: Array) -> "Lists":
        rows = np.arange(len(places))[:, None]
        return Lists(self.items[rows, places], self.scores[rows, places])


def _moments(queries: list[Query]) -> Doubles | None:
    moments = [query.now for query in queries if query.now is not None]
    return np.concatenate(moments) if len(moments) == len(queries) else None


def _attributes(queries: list[Query]) -> Floats | None:
    widths = [query.attributes.shape[1] for query in queries if query.attributes is not None]
    if not widths:
        return None
    return np.concatenate(
        [
            np.zeros((len(query), widths[0]), np.float32)
            if query.attributes is None
            else query.attributes
            for query in queries
        ]
    )


def _nothing(like: RatingMatrix) -> RatingMatrix:
    return like.plain().select(np.zeros(len(like), np.bool_))
