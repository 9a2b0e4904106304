"""Queries for the ranker to learn from, and their labels: what those people went on to take.

A source that has seen a label scores it too well. So each fold sets its labels apart from the
events that its sources may learn from.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from lreap.arrays import Array, Doubles, Indices, Mask, Offsets
from lreap.data.histories import Histories
from lreap.data.kinds import PLAIN, Meaning
from lreap.data.log import EventLog, opens_pair, taken
from lreap.data.matrix import RatingMatrix
from lreap.data.splitters import HIDE_EVERY, WINDOW_SHARE, cut_times, random_places
from lreap.data.views import basket_numbers, meanings, stands, to_matrix
from lreap.models.implicit.trending import liked_worth
from lreap.ranking.query import EVER, NEXT, SOON, Query
from lreap.training.metrics import discounts

# A window is cut into this many slices, and the trend moves on with each.
SLICES = 6
# More lists of the same users would say little that is new.
LISTS_A_USER = 12
# The share of carts that are asked about with no history, and of users with only a few items.
ANONYMOUS_CARTS = 0.25
NEW_USERS = 0.1
# The most events to hold in one batch of histories.
_BATCH_EVENTS = 2**18
_FEW_ITEMS = 16
# The length of the lists that labels are valued for.
LIST_LENGTH = 10


class Batch(NamedTuple):
    """A query, whose rows are of these `users`, and for some horizons a row of labels each."""

    query: Query
    users: Array
    labels: dict[str, RatingMatrix]

    def blocks(self, most: int) -> list["Batch"]:
        """Its rows, in batches of about one size."""
        size = len(self.users)
        cuts = np.linspace(0, size, -(-size // most) + 1).astype(int).tolist()
        return [
            Batch(
                self.query.between(first, last),
                self.users[first:last],
                {horizon: each.slice_rows(first, last) for horizon, each in self.labels.items()},
            )
            for first, last in pairwise(cuts)
        ]


@dataclass(frozen=True, eq=False)
class Labeller:
    """Draws labels from a log. With `repeats`, an item that someone has had can be their label."""

    log: EventLog
    repeats: bool
    random: np.random.Generator

    @cached_property
    def wanted(self) -> Mask:
        """The events that can be labels."""
        log = self.log
        wanted = stands(log) & (meanings(log) == Meaning.TAKEN)
        if log.times is None or not (self.repeats and (log.kinds.graded or log.has_stars)):
            return np.asarray(wanted)
        # Looking at what one has bought or rated is not taking it again.
        weights = np.where(log.starred, 1, log.kinds.weights_by_code[log.column("codes")]) * wanted
        heights = weights + 2 * np.cumsum(opens_pair(log))
        return np.asarray(wanted & (heights >= np.maximum.accumulate(heights)))

    def hold_outs(self, count: int) -> Iterator[Mask]:
        """Random fifths of the items of up to `count` users, each with all its events.

        Where nothing else can show repeats, an item that was taken often is hidden event by event.
        """
        log = self.log
        opens = opens_pair(log)
        if self.repeats and log.times is None:
            opens[1:] |= log.column("codes")[1:] == log.column("codes")[:-1]
        rows = log.rows[opens]
        sizes = np.bincount(rows, minlength=len(log.users))
        chosen = np.zeros(len(sizes), np.bool_)
        chosen[self.random.permutation(np.flatnonzero(sizes > 1))[:count]] = True
        places = random_places(rows, self.random)
        parts = places // np.maximum(sizes // HIDE_EVERY, 1)[rows]
        for part in range(HIDE_EVERY):
            # Some stand for new users, who have far fewer items than the log's own.
            kept = np.floor(_FEW_ITEMS ** self.random.random(len(sizes)))
            is_new = (self.random.random(len(sizes)) < NEW_USERS) & (sizes > 2 * _FEW_ITEMS)
            hidden = np.where(is_new[rows], places >= kept[rows], parts == part)
            yield (hidden & chosen[rows])[np.cumsum(opens) - 1]

    def finding(self, hidden: Mask, count: int) -> Iterator[Batch]:
        """Up to `count` users who have hidden events, with their other events."""
        users = self.random.permutation(np.unique(self.log.rows[hidden & self.wanted]))[:count]
        for part, events, rows in self._events(users):
            query = self._query(events, rows, ~hidden[events], len(users[part]))
            labels = self._labels(events, rows, hidden[events], query)
            yield Batch(query, users[part], {EVER: self._valued(labels)})

    def slices(self, back: int) -> list[tuple[float, float, float]]:
        """For a window, counted from the last: each slice's start, end, and end of `soon`."""
        first = 1 - WINDOW_SHARE * (back + 1)
        times = self._times[self.wanted]
        cuts = cut_times(times, first + WINDOW_SHARE * np.arange(SLICES + 1) / SLICES)
        cuts = np.append(cuts[:-1], np.inf) if back == 0 else cuts
        if len(cuts) < 2:
            cuts = np.append(cut_times(times, [first]), np.inf)[: 2 * (back == 0)]
        horizons = np.quantile(
            times, np.minimum(first + WINDOW_SHARE * (1 + np.arange(SLICES) / SLICES), 1)
        )
        return [(a, b, max(b, c)) for a, b, c in zip(cuts, cuts[1:], horizons, strict=False)]

    def following(self, start: float, end: float, horizon: float, count: int) -> Iterator[Batch]:
        """Histories that stop at the start of a slice or within it, and what came after them."""
        return self._before(*self._anchors(start, end, horizon, count), horizon)

    def carts(self, start: float, end: float, count: int) -> Iterator[Batch]:
        """Part of a basket of a slice as a cart, with its user's history or none, and the rest."""
        log, baskets = self.log, self._baskets
        sizes = np.bincount(baskets[self.wanted], minlength=baskets.max() + 1)
        begins = np.full(len(sizes), np.inf)
        np.minimum.at(begins, baskets, self._times)
        chosen = self.random.permutation(
            np.flatnonzero((begins > start) & (begins <= end) & (sizes > 1))
        )[:count]
        owners = np.zeros(len(sizes), np.int32)
        owners[baskets] = log.rows
        for part, events, rows in self._events(owners[chosen]):
            own = chosen[part]
            inside = (baskets[events] == own[rows]) & self.wanted[events]
            places = np.zeros(len(events), np.int64)
            places[inside] = random_places(rows[inside], self.random)
            # Small carts are as much asked about as large ones.
            in_cart = places < np.floor(sizes[own] ** self.random.random(len(own)))[rows]
            known = self.random.random(len(own)) >= ANONYMOUS_CARTS
            before = (self._times[events] < begins[own][rows]) & known[rows]
            query = self._query(events, rows, before, len(own))
            cart = self._labels(events, rows, inside & in_cart, query)
            query = query.with_cart(cart, start)
            labels = self._labels(events, rows, inside & ~in_cart, query)
            yield Batch(query, owners[own], {NEXT: self._valued(labels)})

    @cached_property
    def _baskets(self) -> Offsets:
        baskets = basket_numbers(self.log.rows, self.log.times, self.log.sessions)
        assert baskets is not None
        return baskets

    def last_steps(self, count: int) -> tuple[Mask, Iterator[Batch]]:
        """About `count` events that end their users' histories, and a list for each."""
        events, previous = self._steps
        rows = self.log.rows[events]
        sizes = np.bincount(rows, minlength=len(self.log.users))
        back = np.cumsum(sizes)[rows] - np.arange(len(rows))
        # A fifth of a history at most, so that the sources stay much as they will be.
        reach = min(-(-count // max(int(np.count_nonzero(sizes)), 1)), LISTS_A_USER)
        last = back <= np.clip(sizes // HIDE_EVERY, 1, reach)[rows]
        share = count / max(last.sum(), 1)
        last &= (self.random.random(len(sizes)) < share)[rows]
        pairs = np.cumsum(opens_pair(self.log))
        hidden = np.isin(pairs, pairs[events[last]])
        return hidden, self._before(events[last], previous[last], -np.inf, hidden)

    def _before(
        self, anchors: Array, now: Array, horizon: float, hidden: Mask | None = None
    ) -> Iterator[Batch]:
        """Each anchor's user's history before it. Sources have not seen the `hidden` events."""
        log, times = self.log, self._times
        users = log.rows[anchors]
        for part, events, rows in self._events(users):
            own = anchors[part]
            gaps = times[events] - times[own][rows]
            is_next = gaps == 0
            before = gaps < 0
            if not self.repeats:
                # Of the events at the next one's own time, a random share came first.
                is_next = log.columns[events] == log.columns[own][rows]
                share = self.random.random(len(own)) * (now[part] == times[own])
                first = self.random.random(len(rows)) < share[rows]
                if hidden is not None:
                    first |= ~hidden[events]
                before |= (gaps == 0) & ~is_next & first
            if log.sessions is not None:
                is_next |= self._in_new_session(own, events, rows, before)
            shown = before
            if self.repeats:
                shown = self._with_newcomers(before, rows, times[events], len(own))
            query = replace(self._query(events, rows, shown, len(own)), now=now[part])
            very_next = self._labels(events, rows, is_next & ~before, query)
            coming = self._labels(events, rows, ~before & (times[events] <= horizon), query)
            labels = {NEXT: self._valued(very_next), SOON: self._valued(coming)}
            yield Batch(query, users[part], labels)

    def _with_newcomers(self, before: Mask, rows: Indices, times: Doubles, n_rows: int) -> Mask:
        """Some long histories keep only their last few events, since a shop's log has few so short.

        Without repeats that would mislead: the user has used up the hits that a newcomer takes.
        """
        sizes = np.bincount(rows[before], minlength=n_rows)
        is_new = (self.random.random(n_rows) < NEW_USERS) & (sizes > 2 * _FEW_ITEMS)
        kept = np.floor(_FEW_ITEMS ** self.random.random(n_rows))
        cut = self.random.permutation(np.flatnonzero(before & is_new[rows]))
        cut = cut[np.lexsort((-times[cut], rows[cut]))]
        places = np.arange(len(cut)) - rows[cut].searchsorted(rows[cut])
        shown = before.copy()
        shown[cut] = places < kept[rows[cut]]
        return shown

    @property
    def _times(self) -> Doubles:
        return self.log.column("times")

    @cached_property
    def _steps(self) -> tuple[Offsets, Doubles]:
        """The events that follow another of their user's, and the time of that other."""
        events = np.flatnonzero(self.wanted)
        # Ties are shuffled, so that any of them may come first.
        events = self.random.permutation(events)
        events = events[np.lexsort((self._times[events], self.log.rows[events]))]
        rows, times = self.log.rows[events], self._times[events]
        follows = rows[1:] == rows[:-1]
        if self.repeats:
            # The events of one time are a basket, which is found whole.
            follows &= times[1:] > times[:-1]
        return events[1:][follows], times[:-1][follows]

    def _anchors(self, start: float, end: float, horizon: float, count: int) -> tuple[Array, Array]:
        """The first event after each history, and when its list is asked for."""
        events, previous = self._steps
        in_reach = self._times[events] <= horizon
        returns = np.flatnonzero(in_reach & (previous <= start) & (self._times[events] > start))
        visits = np.flatnonzero(in_reach & (previous > start) & (previous <= end))
        users = self.log.rows[events[visits]]
        # Users are drawn about evenly, however busy some are.
        draws = self.random.random(len(visits)) * np.bincount(users)[users]
        visits = visits[np.argsort(draws, kind="stable")][: LISTS_A_USER * len(np.unique(users))]
        returns = self.random.permutation(returns)[: max(count - len(visits), count * 2 // 3)]
        steps = np.append(returns, visits[: count - len(returns)])
        return events[steps], np.maximum(previous[steps], start)

    def _in_new_session(self, anchors: Array, events: Offsets, rows: Indices, before: Mask) -> Mask:
        """The events of each anchor's session, if the anchor is the first of it."""
        sessions = self.log.column("sessions")
        shared = (sessions[events] == sessions[anchors][rows]) & (sessions[events] >= 0)
        begun = np.bincount(rows, shared & before, len(anchors)) > 0
        return np.asarray(shared & ~begun[rows])

    def _events(self, users: Array) -> Iterator[tuple[slice, Offsets, Indices]]:
        """For some of the users at a time: their events, and each one's row among them."""
        histories = self._histories
        sizes = np.cumsum(np.diff(histories.indptr)[users])
        first = 0
        while first < len(users):
            done = sizes[first - 1] if first else 0
            last = max(int(np.searchsorted(sizes, done + _BATCH_EVENTS)), first + 1)
            yield slice(first, last), *histories.events_of(users[first:last])
            first = last

    @cached_property
    def _histories(self) -> Histories:
        return Histories(self.log)

    def _query(self, events: Offsets, rows: Indices, keep: Mask, n_rows: int) -> Query:
        return Query.of(taken(self.log, events[keep], rows=rows[keep]), n_rows)

    def _labels(self, events: Offsets, rows: Indices, keep: Mask, query: Query) -> RatingMatrix:
        keep = keep & self.wanted[events]
        return to_matrix(taken(self.log, events[keep], rows=rows[keep]), len(query))

    def _valued(self, labels: RatingMatrix) -> RatingMatrix:
        """As NDCG values a hit: by its relevance, over the gain of the best list.

        Stars count gently, since `love` adds the chance of liking. Kinds have nothing else.
        """
        relevance = labels.values / 5
        if labels.starred is not None:
            by_kind = liked_worth(labels.values) if self.log.kinds.graded else PLAIN
            relevance = np.where(labels.starred, relevance, by_kind)
        if self.repeats and self.log.times is None:
            # Any staple has an event among the hidden, so only their number tells staples apart.
            relevance = relevance * labels.pair_events().counts
        rows, places = labels.rows(), np.arange(LIST_LENGTH)
        gains = np.cumsum(discounts(places, LIST_LENGTH))
        ideals = np.interp(np.bincount(rows, relevance), places + 1, gains)
        return labels.plain().with_values((relevance / ideals[rows]).astype(np.float32))
