"""Users' histories, with the changes that the model has not learnt yet."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lreap.arrays import UNKNOWN
from lreap.data.dataset import Dataset, to_matrix
from lreap.data.matrix import RatingMatrix
from lreap.data.vocabulary import Vocabulary
from lreap.recommender.fitted import Fitted
from lreap.server.live.changes import ERASING, Change, applied, taken


class History(NamedTuple):
    """One user's entries, and the same as models see them. An unknown user has none."""

    data: Dataset
    matrix: RatingMatrix


class Histories:
    """For one model file and one event loop. Changes are applied when their user is asked for."""

    def __init__(self) -> None:
        # Every user who has had a change, with those that are not applied yet.
        self.changed: dict[str, list[Change]] = {}
        self.event_kinds: set[str] = set()
        self.newest = 0.0
        self._applied: dict[str, History] = {}
        self._all: dict[str, list[Change]] = {}

    def extend(self, changes: Iterable[Change]) -> None:
        for change in changes:
            if change.user is None:
                continue
            if change.kind == "forget":
                self._all[change.user] = []
            self._all.setdefault(change.user, []).append(change)
            if change.kind in ERASING:
                # A history no longer tells its events apart, so it is made anew.
                self.changed[change.user] = [*self._all[change.user]]
                self._applied.pop(change.user, None)
                continue
            self.changed.setdefault(change.user, []).append(change)
            self.newest = max(self.newest, change.time or 0)
            if change.event:
                self.event_kinds.add(change.event)

    def of(self, fitted: Fitted, user: str) -> History:
        """`fitted` must have every item of the user's events."""
        history, pending = self._applied.get(user), self.changed.get(user)
        items = fitted.ratings.items
        if history and not pending and history.data.items is items:
            return history
        data = replace(history.data, items=items) if history else _in_training(fitted, user)
        data = applied(data, pending or ())
        history = History(data, to_matrix(data))
        if pending is not None:
            self._applied[user], self.changed[user] = history, []
        return history


def _in_training(fitted: Fitted, user: str) -> Dataset:
    data, (row,) = fitted.ratings, fitted.ratings.users.positions([user])
    entries = slice(0) if row == UNKNOWN else slice(*fitted.matrix.indptr[row : row + 2])
    rows = np.zeros_like(data.rows[entries])
    return taken(data, entries, users=Vocabulary([user]), rows=rows, declared_scale=data.scale)
