"""Users' histories, with the changes that the model has not learnt yet."""

from collections import OrderedDict
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from lreap.data.log import EventLog, taken
from lreap.data.vocabulary import Vocabulary
from lreap.ranking.query import Query
from lreap.recommender.fitted import Fitted
from lreap.server.live.applying import applied, fits, is_impression
from lreap.server.live.changes import EDITS, Change
from lreap.server.live.hashes import Key

# The most users whose histories a worker keeps. Any other's is looked up in the store.
KEPT_USERS = 20_000


class History:
    """One user's events. An unknown user has none."""

    def __init__(self, log: EventLog) -> None:
        self.log = log
        self._query: Query | None = None

    @classmethod
    def trained(cls, fitted: Fitted, user: str) -> "History":
        return cls(_in_training(fitted, [user]))

    def query(self, fitted: Fitted) -> Query:
        """As the model sees it, which may have gained items since the last call."""
        known = fitted.log
        if self._query is None or self._query.histories.n_columns != len(known.items):
            # A model of events alone has no scale to read stars on.
            ratings = self.log.ratings if known.has_stars else None
            self._query = Query.of(replace(self.log, items=known.items, ratings=ratings), 1)
        return self._query


class Histories:
    """For one model file and one event loop. It keeps the edits, and the histories last used.

    A history is None where the model has all of it.
    """

    def __init__(self, key: Key, written: float) -> None:
        self._key = key
        self._written = written
        self._kept: OrderedDict[int | None, History | None] = OrderedDict()
        self._edits: dict[str | None, list[tuple[int, Change]]] = {}
        self._edit_count = 0

    def __contains__(self, user_key: int | None) -> bool:
        return user_key in self._kept

    def __getitem__(self, user_key: int | None) -> History | None:
        return self._kept[user_key]

    def keep(self, user_key: int | None, history: History | None) -> None:
        self._kept[user_key] = history

    def drop(self, changed: Iterable[int | None], in_use: Iterable[int | None]) -> None:
        """The histories that have changed, and as many of the least used as are too many."""
        for user_key in in_use:
            if user_key in self._kept:
                self._kept.move_to_end(user_key)
        for user_key in changed:
            self._kept.pop(user_key, None)
        while len(self._kept) > KEPT_USERS:
            self._kept.popitem(last=False)

    def add_edits(self, changes: Iterable[Change]) -> None:
        for change in changes:
            if change.kind in EDITS:
                self._edit_count += 1
                for user in {change.user, change.item if change.kind == "merge" else change.user}:
                    self._edits.setdefault(user, []).append((self._edit_count, change))

    @property
    def edited(self) -> Iterable[str | None]:
        return self._edits.keys()

    def made(self, fitted: Fitted, user: str, events: Sequence[Change]) -> History | None:
        """From the store's events of that user, all of whose items `fitted` must have."""
        known = fitted.log
        events = [one for one in events if fits(one, known) or is_impression(one, known.kinds)]
        users, edits = self._edits_of(user)
        if not (events or edits):
            return None
        log = applied(_in_training(fitted, users), [*edits, *events], self._key, self._written)
        if len(log.users) > 1:
            log = taken(log, log.rows == 0, users=Vocabulary([user]))
        return History(log)

    @property
    def edits(self) -> list[Change]:
        """In their order."""
        numbered = dict(edit for own in self._edits.values() for edit in own)
        return [numbered[number] for number in sorted(numbered)]

    def of_all(self, fitted: Fitted, edits: list[Change], events: list[Change]) -> EventLog:
        """The histories of everyone whom the changes touch. Any thread may ask."""
        changes = [*edits, *(one for one in events if fits(one, fitted.log))]
        merged = [one.item for one in edits if one.kind == "merge"]
        users = sorted({*filter(None, [*merged, *(one.user for one in changes)])})
        return applied(_in_training(fitted, users), changes, self._key, self._written)

    def _edits_of(self, user: str) -> tuple[list[str], list[Change]]:
        """The user and all who were merged into them, and their edits in order."""
        users = [user]
        edits: dict[int, Change] = {}
        for name in users:
            for number, edit in self._edits.get(name, ()):
                edits[number] = edit
                if edit.kind == "merge" and edit.item not in users:
                    users.append(str(edit.item))
        return users, [edits[number] for number in sorted(edits)]


def _in_training(fitted: Fitted, users: list[str]) -> EventLog:
    """Under vocabularies of their own, since extending the model's would copy them."""
    known = fitted.log
    log = fitted.histories.of(known.users.positions(users))
    log = replace(log, users=Vocabulary(users), declared_scale=known.scale)
    if log.sessions is None:
        return log
    used = np.unique(log.sessions[log.sessions >= 0])
    sessions = np.where(log.sessions < 0, -1, used.searchsorted(log.sessions)).astype(np.int32)
    return replace(
        log, session_names=Vocabulary(known.session_names.names[used]), sessions=sessions
    )
