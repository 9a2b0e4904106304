"""A served model, with the store's later changes laid over it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lreap.data.dataset import to_matrix
from lreap.recommender.fitted import Fitted
from lreap.recommender.items import with_items
from lreap.server.live.changes import Change, events_dataset
from lreap.server.live.folding import Reader, folded_up_to
from lreap.server.live.items import with_item_changes
from lreap.server.live.store import Store
from lreap.server.served import Served


class Overlay:
    """`served` is `base` with the changes up to `number`. Only those after `folded` were read."""

    def __init__(self, base: Served, store: Store) -> None:
        self.base, self.identity = base, store.identity
        self.folded = folded_up_to(base.fitted, store)
        self.unfolded = 0
        self.reader = Reader(base.fitted, store, base.written)
        store.check(at_least=self.folded)
        self.served = base.for_a_store()
        self._trend_backlog: list[Change] = []
        number, changes = store.all_after(self.folded)
        changes = self.reader.read(changes)
        self.advance(number, changes, self.with_items_of(changes))
        self.move_trend()

    def changes_items(self, changes: Sequence[Change]) -> bool:
        return any(change.kind == "item" for change in changes) or bool(self._new_items(changes))

    def with_items_of(self, changes: Sequence[Change]) -> Served:
        """The slow part of taking in changes. It changes nothing, so it can run on a thread."""
        fitted, hidden = with_item_changes(self.served.fitted, self.served.hidden, changes)
        if new := self._new_items(changes):
            fitted = with_items(fitted, ids=new)
        return self.served.with_items(fitted, hidden)

    def advance(self, number: int, changes: Sequence[Change], served: Served) -> None:
        """Take in changes, given the model that has their items."""
        served.histories.extend(changes)
        self.unfolded += len(changes)
        self._trend_backlog += [change for change in changes if change.kind == "event"]
        self.number, self.served = number, served

    def move_trend(self) -> None:
        """By the events since the last call. It takes time for each item, so lists do not wait."""
        events, self._trend_backlog = self._trend_backlog, []
        if events and self.served.fitted.matrix.times is not None:
            self.served = self.served.with_trend(_trending(self.served.fitted, events))

    def _new_items(self, changes: Sequence[Change]) -> list[str]:
        items = {str(change.item) for change in changes if change.kind == "event"}
        return [item for item in items if item not in self.served.fitted.ratings.items]


def _trending(fitted: Fitted, events: list[Change]) -> Fitted:
    data = events_dataset(events, fitted.ratings, timed=True)
    items = fitted.ratings.items.positions(data.items)[data.columns]
    ranker = fitted.ranker.with_events(items, np.asarray(data.times), to_matrix(data).values)
    moved = replace(fitted, ranker=ranker)
    # Nothing that is cached there depends on the trend.
    vars(moved).update(vars(fitted) | vars(moved))
    return moved
