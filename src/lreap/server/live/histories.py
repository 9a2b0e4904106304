"""Users' histories, with the changes that the model has not learnt yet."""

from collections import OrderedDict
from collections.abc import Iterable, Mapping, Sequence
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
_MOST_OUTDATED = 48


class History:
    """One user's events. An unknown user has none. One who was `forgotten` may have new ones."""

    def __init__(self, log: EventLog, query: Query | None = None, forgotten: bool = False) -> None:
        self.forgotten = forgotten
        self.log = log
        self._query = query

    @classmethod
    def trained(cls, fitted: Fitted, user: str) -> "History":
        return cls(_in_training(fitted, [user]))

    def query(self, fitted: Fitted) -> Query:
        """As the model sees it, which may have gained items since the last call."""
        if self._query is None or self._query.histories.n_columns != len(fitted.log.items):
            self._query = _query(fitted.log, self.log)
        return self._query


class Histories:
    """For one model file and one event loop. It keeps the edits, and the histories last used.

    A history is None where the model has all of it. `outdated` has the ids, by key, of the last
    few users whose new events have not been looked up.
    """

    def __init__(self, key: Key, written: float) -> None:
        self.outdated: dict[int | None, str] = {}
        self._key = key
        self._written = written
        self._kept: OrderedDict[int | None, History | None] = OrderedDict()
        self._edits: dict[str | None, list[tuple[int, Change]]] = {}
        self._edit_count = 0

    def __contains__(self, user_key: int | None) -> bool:
        return user_key in self._kept

    def get(self, user_key: int | None) -> History | None:
        return self._kept.get(user_key)

    def keep(self, user_key: int | None, history: History | None) -> None:
        self._kept[user_key] = history
        self.outdated.pop(user_key, None)

    def drop(self, changes: Iterable[Change], in_use: Iterable[int | None]) -> None:
        """The histories that have changed, and as many of the least used as are too many."""
        for user_key in in_use:
            if user_key in self._kept:
                self._kept.move_to_end(user_key)
        for change in changes:
            for user_key in change.users:
                self._kept.pop(user_key, None)
                self.outdated.pop(user_key, None)
            if change.kind == "event":
                self.outdated[change.user_key] = str(change.user)
                if len(self.outdated) > _MOST_OUTDATED:
                    del self.outdated[next(iter(self.outdated))]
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

    def made(
        self, fitted: Fitted, events: Mapping[str, Sequence[Change]]
    ) -> dict[str, History | None]:
        """From the store's events of some users, all of whose items `fitted` must have.

        They are made together, which costs little more than making one.
        """
        known = fitted.log
        found: dict[str, History | None] = dict.fromkeys(events)
        changes = [
            event
            for own in events.values()
            for event in own
            if fits(event, known) or is_impression(event, known.kinds)
        ]
        changed = {event.user for event in changes}
        if not (asked := [user for user in events if user in changed or user in self._edits]):
            return found
        users, edits = self._edits_of(asked)
        log = applied(_in_training(fitted, users), [*edits, *changes], self._key, self._written)
        query = _query(known, log)
        starts = log.rows.searchsorted(np.arange(len(asked) + 1)).tolist()
        for row, user in enumerate(asked):
            # Copies, since a view would keep the events of the whole group in memory.
            own = np.arange(starts[row], starts[row + 1])
            alone = taken(log, own, users=Vocabulary([user]), rows=np.zeros(len(own), np.int32))
            shown = None if query.shown is None else query.shown.copy_of_row(row)
            person = Query(query.histories.copy_of_row(row), None, shown)
            forgotten = any(edit.kind == "forget" for _, edit in self._edits.get(user, ()))
            found[user] = History(alone, person, forgotten)
        return found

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

    def _edits_of(self, asked: list[str]) -> tuple[list[str], list[Change]]:
        """The users and all who were merged into them, and their edits in order."""
        users = [*asked]
        edits: dict[int, Change] = {}
        for name in users:
            for number, edit in self._edits.get(name, ()):
                edits[number] = edit
                if edit.kind == "merge" and edit.item not in users:
                    users.append(str(edit.item))
        return users, [edits[number] for number in sorted(edits)]


def _query(known: EventLog, log: EventLog) -> Query:
    # A model of events alone has no scale to read stars on.
    ratings = log.ratings if known.has_stars else None
    return Query.of(replace(log, items=known.items, ratings=ratings), len(log.users))


def _in_training(fitted: Fitted, users: list[str]) -> EventLog:
    """Under vocabularies of their own, since extending the model's would copy them."""
    known = fitted.log
    log = fitted.histories.of(known.users.positions(users))
    log = replace(log, users=Vocabulary(users), declared_scale=known.scale)
    if log.sessions is None:
        return log
    used = np.unique(log.sessions[log.sessions >= 0])
    sessions = np.where(log.sessions < 0, -1, used.searchsorted(log.sessions)).astype(np.int32)
    return replace(log, session_names=Vocabulary(log.session_names.names[used]), sessions=sessions)
