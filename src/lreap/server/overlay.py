"""A served model, with the store's later changes laid over it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

from lreap.recommender.fitted import Fitted
from lreap.recommender.items import with_items
from lreap.server.live.applying import fits, is_impression
from lreap.server.live.backlog import Backlog
from lreap.server.live.changes import EDITS, Change
from lreap.server.live.folding import Reader, folded_up_to
from lreap.server.live.histories import Histories, History
from lreap.server.live.items import with_item_changes
from lreap.server.live.store import Store
from lreap.server.served import Served

# Users who have changes are marked in this many places, by their keys. Two may share one.
_MARKS = 2**22


class Reading(NamedTuple):
    """The store's next changes, up to `number`, and the events of some users by their keys.

    `users` has the ids of those, and of all who were asked for.
    """

    number: int
    changes: list[Change]
    events: dict[int | None, list[Change]]
    users: Mapping[int | None, str]


class Prepared(NamedTuple):
    """The edits with their ids, and the model with the items: as fitted, and with the trend."""

    edits: list[Change]
    plain: Fitted
    served: Served


class Overlay:
    """`served` is `base` with the changes up to `number`, and `plain` the same but for the trend.

    A start reads the items and edits after `folded`, and only the first of the events. A user's are
    looked up when they are asked for, and the trend has them all once the backlog is loaded.
    """

    def __init__(self, base: Served, store: Store) -> None:
        self.base = base
        self.identity = store.identity
        self.key = store.key
        self.folded = folded_up_to(base.fitted, store)
        self.number = max(store.check(at_least=self.folded), self.folded)
        self.is_surveyed = False
        self.has_trend = False
        self.served = base.for_a_store()
        self.plain = self.served.fitted
        self.histories = Histories(self.key, base.written)
        self.backlog = Backlog(store, base.fitted.log, self.folded, self.number)
        # The edits, and the events but for impressions, that the backlog has not taken in.
        self.recent: list[Change] = []
        self._store = store
        self._started_at = self.number
        self._count_at_start = 0
        self._count_since = 0
        self._marks = bytearray(_MARKS)
        # A model of ratings takes no impressions in, so the store is asked for them all.
        self._shown_after = self.folded if self.plain.log.implicit else 0
        self._reader = Reader(base.fitted, store, base.written)
        self.backlog.load_more()
        changes = store.others_between(self.folded, self.number)
        self._mark(user for change in changes for user in change.users)
        self.install(self.prepared(changes, self.backlog.items))
        if self.backlog.is_loaded:
            self.set_trend(self.trending(self.plain))

    def read(self, users: Mapping[int | None, str]) -> Reading:
        """All that a round asks of the store. It changes nothing, so it can run on a thread."""
        rows = self._store.after(self.number)
        changes = [change for _, change in rows]
        touched = {user for change in changes for user in change.users}
        wanted = [user for user in users if user in touched or self._lacks(user)]
        events = {}
        if wanted:
            # A lookup costs as much as ten more users in it, and these are likely to ask next.
            users = {**self.histories.outdated, **users}
            wanted += self.histories.outdated
            limits = self.folded, self._shown_after, self.plain.model.newest
            events = self._store.events_of(wanted, *limits)
        return Reading(rows[-1][0] if rows else self.number, changes, events, users)

    def new_items(self, reading: Reading) -> set[str]:
        data = self.plain.log
        changes = chain(reading.changes, *reading.events.values())
        new = (one for one in changes if one.kind == "event" and one.item not in data.items)
        return {str(one.item) for one in new if fits(one, data) or is_impression(one, data.kinds)}

    def prepared(self, changes: Sequence[Change], items: Iterable[str]) -> Prepared:
        """The slow part of taking in changes and new items, which can run on a thread."""
        changes = self._reader.read([change for change in changes if change.kind != "event"])
        items = [item for item in items if item not in self.plain.log.items]

        def changed(fitted: Fitted) -> tuple[Fitted, frozenset[str]]:
            fitted, hidden = with_item_changes(fitted, self.served.hidden, changes)
            return with_items(fitted, ids=items) if items else fitted, hidden

        plain, hidden = changed(self.plain)
        trended = self.served.fitted
        if plain is not self.plain:
            trended = plain if trended is self.plain else changed(trended)[0]
        return Prepared(changes, plain, self.served.with_items(trended, hidden))

    def install(self, prepared: Prepared) -> None:
        self.histories.add_edits(prepared.edits)
        self.plain = prepared.plain
        self.served = prepared.served

    def advance(self, reading: Reading) -> None:
        """Take in a reading whose edits and items are installed."""
        kinds = self.plain.log.kinds
        self.number = reading.number
        self._count_since += len(reading.changes)
        self.recent += [
            one
            for one in reading.changes
            if one.kind in EDITS or (one.kind == "event" and not is_impression(one, kinds))
        ]
        self._mark(user for change in reading.changes for user in change.users)
        self.histories.drop(reading.changes, reading.users)
        if reading.events:
            events = {reading.users[key]: own for key, own in reading.events.items()}
            made = self.histories.made(self.plain, events)
            for key in reading.events:
                self.histories.keep(key, made[reading.users[key]])

    def history_of(self, user: str, user_key: int | None) -> History | None:
        """None if the model has all of it. One that was not looked up lacks its impressions."""
        if not self._lacks(user_key):
            return self.histories.get(user_key)
        events = self.backlog.events_of(user_key)
        for change in self.recent:
            if user_key in change.users:
                # Only the store could say what an edit has left.
                events = [*events, change] if change.kind == "event" else []
        events = [event for event in events if event.item in self.plain.log.items]
        return self.histories.made(self.plain, {user: events})[user]

    def trending(self, plain: Fitted) -> Fitted:
        """With the whole backlog's trend, so that no batching and no erased event shows in it."""
        if plain.log.times is None:
            return plain
        model = plain.model.with_events(self.backlog.matrix(plain.log.items))
        moved = replace(plain, model=model)
        # Nothing that is cached there depends on the trend.
        vars(moved).update(vars(plain) | vars(moved))
        return moved

    def set_trend(self, trended: Fitted) -> None:
        self.served = self.served.with_trend(trended)
        self.has_trend = True

    def survey(self) -> None:
        """Find who had changes at the start, so that nobody else is looked up, and how many."""
        self._mark(self._store.users_between(self._shown_after, self._started_at))
        self._count_at_start = self._store.count_between(self.folded, self._started_at)
        self.is_surveyed = True

    def _mark(self, user_keys: Iterable[int | None]) -> None:
        for user_key in user_keys:
            self._marks[(user_key or 0) % _MARKS] = True

    def _lacks(self, user_key: int | None) -> bool:
        """Whether the store may have changes of a user whose history is not kept."""
        may_have_changes = self._marks[(user_key or 0) % _MARKS] or not self.is_surveyed
        return bool(may_have_changes) and user_key not in self.histories

    @property
    def unfolded(self) -> int:
        return self._count_at_start + self._count_since

    @property
    def users(self) -> set[str]:
        """Those who may have a history that the model lacks."""
        recent = (change.user for change in self.recent)
        return {*filter(None, chain(self.backlog.users, self.histories.edited, recent))}

    @property
    def event_kinds(self) -> set[str]:
        recent = (change.event for change in self.recent)
        return {*self.backlog.kinds.named, *filter(None, recent)}

    @property
    def newest(self) -> float:
        times = (change.time or 0 for change in self.recent if change.kind == "event")
        return max([self.backlog.newest, *times])
