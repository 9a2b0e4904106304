"""The log of changes, in SQLite or PostgreSQL.

Every writer first locks the one row of `lreap_store`, and holds it until it commits. So changes
become visible in the order of their numbers, and a reader need only remember the last one. Numbers
keep up with the clock, so a store that is restored from a backup gives none out a second time.
"""

import math
import secrets
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, groupby
from typing import Any

import sqlalchemy as sql

from lreap.errors import LreapError
from lreap.server.live import statements, tables, tallies
from lreap.server.live.changes import EDITS, ERASING, Change, Credit
from lreap.server.live.database import Cursor, Database
from lreap.server.live.database import StoreError as StoreError
from lreap.server.live.hashes import Key
from lreap.server.live.statements import CHUNK, rows_with

# A few rows are quicker in one statement than in several.
_ROWS_IN_ONE_STATEMENT = 5


class NoStoreError(LreapError):
    """There is no store at a location, and none was to be made."""


class Store:
    """A SQLite file or a PostgreSQL database. Threads may share it."""

    def __init__(self, location: str, create: bool = True) -> None:
        self.database = Database(location)
        self.name = self.database.name
        self.is_local = self.database.is_local
        self.identity = ""
        # Whether SQLite's write-ahead log may hold erased rows. A kill may have left some.
        self.has_traces = self.is_local
        self._inode = 0
        self._highest_seen = 0
        file = self.database.file
        if (file and not file.exists()) or self._state() is None:
            if not create:
                raise NoStoreError(f"There is no store at {self.name}. Check its name.")
            self._create()
        self.check()
        self.remove_traces()

    @property
    def key(self) -> Key:
        return Key(self.identity)

    def check(self, at_least: int = 0) -> int:
        """Migrate if need be, and give the last number. Later ones will be above `at_least`."""
        inode = self.database.inode()
        if self._inode and self._inode != inode:
            self.database.disconnect()
        state = self._state()
        if state is None:
            raise StoreError(f"The tables of the store {self.name} are gone.")
        if state.version > tables.latest_version():
            raise StoreError(
                f"The store {self.name} has format {state.version}, and this release reads up to "
                f"format {tables.latest_version()}. Upgrade lreap."
            )
        if self._inode != inode:
            self.database.use_write_ahead_log()
        if state.version < tables.latest_version():
            with self.database.changing_schema() as connection:
                tables.migrate(connection)
            self.has_traces = self.is_local
        self.identity = state.identity
        self._inode = inode
        self._saw(max(at_least, state.last_number))
        return int(state.last_number)

    def after(self, number: int) -> list[tuple[int, Change]]:
        """The next `CHUNK` changes, with their numbers. An erasure has hashes in place of ids."""
        rows = self._numbered(statements.AFTER, first=number)
        self._saw(number)
        return rows

    def all_after(self, number: int) -> tuple[int, list[Change]]:
        """The last number, and the changes up to it as they were at one moment."""
        rows = self._numbered(statements.ALL_AFTER, first=number)
        return rows[-1][0] if rows else number, [change for _, change in rows]

    def others_between(self, first: int, last: int) -> list[Change]:
        """The changes that are no events, after one number and up to another."""
        return [one for _, one in self._numbered(statements.OTHERS_BETWEEN, first=first, last=last)]

    def taken_between(self, first: int, last: int) -> list[tuple[int, Change]]:
        """The next `CHUNK` events that are no impressions."""
        return self._numbered(statements.TAKEN_BETWEEN, first=first, last=last)

    def taken_by(self, users: Iterable[int | None], first: int, last: int) -> list[Change]:
        """All such events of the users with these keys."""
        with self.database.cursor() as cursor:
            rows = rows_with(cursor, statements.TAKEN_BY, users, first=first, last=last)
            return [Change(*row[2:]) for row in rows]

    def count_between(self, first: int, last: int) -> int:
        with self.database.cursor() as cursor:
            return int(
                cursor.run(statements.COUNT_BETWEEN, first=first, last=last).fetchall()[0][0]
            )

    def users_between(self, first: int, last: int) -> list[int]:
        """The keys of those who have events."""
        with self.database.cursor() as cursor:
            return [key for (key,) in cursor.run(statements.USERS_BETWEEN, first=first, last=last)]

    def events_of(
        self, users: Collection[int | None], first: int, shown_after: int, newest: float
    ) -> dict[int | None, list[Change]]:
        """By key, the events after `first`, and the impressions after `shown_after`.

        A pair's impressions that are later than a model's `newest` event come as one, with a count.
        """
        found: dict[int | None, list[Change]] = {user: [] for user in users}
        limits = {"first": first, "shown_after": shown_after, "summed_from": newest + 1}
        with self.database.cursor() as cursor:
            for row in rows_with(cursor, statements.EVENTS_OF, users, **limits):
                user_key, item, user, rating, kind, when, *details = row
                event = Change("event", user, item, rating, kind, when, None, None, *details)
                found[user_key].append(event)
        return found

    def exported(self) -> Iterator[list[tuple[Any, ...]]]:
        """The events stored so far, as rows of `statements.EXPORTED`, a chunk at a time."""
        first = 0
        last = self.check()
        while True:
            with self.database.cursor() as cursor:
                rows = cursor.run(statements.EXPORTED, first=first, last=last).fetchall()
            yield [row[1:] for row in rows]
            if len(rows) < CHUNK:
                return
            first = rows[-1][0]

    def drop_impressions(self, before: float) -> int:
        """Those of lists before a time, whose other events lose their credit. Returns how many."""
        dropped = first = 0
        while True:
            with self.database.cursor() as cursor:
                numbers = cursor.run(statements.OLD_NUMBERS, first=first, before=before).fetchall()
            if not numbers:
                return dropped
            # A chunk at a time, so that no write waits for long.
            limits = {"first": numbers[0][0] - 1, "last": numbers[-1][0], "before": before}
            start = time.monotonic()
            with self.database.transaction() as cursor:
                self._lock(cursor)
                tallies.subtract(cursor, statements.IS_DROPPED, **limits)
                dropped += cursor.run(statements.DROP_IMPRESSIONS, **limits).rowcount
                cursor.run(statements.DROP_CREDIT, **limits)
            time.sleep(time.monotonic() - start)
            first = numbers[-1][0]

    def append(
        self, batches: Sequence[Sequence[Change]], is_wanted: Callable[[], bool] = lambda: True
    ) -> list[int]:
        """Store all the batches or none, durably. Returns how many of each one's changes are new.

        They take effect in their order. `is_wanted` is asked just before the commit.
        """
        key = self.key
        changes = [(at, key.sealed(change)) for at, batch in enumerate(batches) for change in batch]
        stored: list[tuple[int, Change]] = []
        with self.database.transaction() as cursor:
            last, last_erasure = self._lock(cursor)
            for are_edits, run in groupby(changes, lambda pair: pair[1].kind in EDITS):
                if are_edits:
                    for at, edit in run:
                        last = _insert(cursor, last, [_edit(cursor, edit)])
                        stored.append((at, edit))
                        if edit.kind in ERASING and (edit.arrival or 0) > last_erasure:
                            last_erasure = math.floor(edit.arrival or 0)
                            cursor.run_later(statements.SET_LAST_ERASURE, moment=last_erasure)
                else:
                    new = _new(cursor, [*run], last_erasure)
                    last = _insert(cursor, last, [change for _, change in new])
                    stored += new
            cursor.run_later(statements.SET_COUNTER, last=last)
            if not is_wanted():
                raise StoreError(f"The store {self.name} answered too late.")
        self._saw(last)
        if any(change.kind in EDITS for _, change in stored):
            self.has_traces = self.is_local
            self.remove_traces()
        counts = [0] * len(batches)
        for at, _ in stored:
            counts[at] += 1
        return counts

    def try_writing(self, size: int) -> None:
        """Commit this many bytes and delete them, or raise `StoreError`."""
        # Random, or PostgreSQL would compress them.
        filler = Change(statements.ERASED, cells=secrets.token_hex(size // 2))  # type: ignore[arg-type]
        with self.database.transaction() as cursor:
            number = _insert(cursor, self._lock(cursor)[0], [filler])
            cursor.run_later(statements.SET_COUNTER, last=number)
        with self.database.transaction() as cursor:
            cursor.run(statements.DELETE, row=number)

    def remove_traces(self) -> None:
        """Try to clear erased rows from SQLite's log. `has_traces` says if it must be retried."""
        if self.has_traces:
            # Cleared first, so that an erasure on another thread meanwhile is not missed.
            self.has_traces = False
            is_empty = False
            with suppress(StoreError):
                is_empty = self.database.empty_write_ahead_log()
            if not is_empty:
                self.has_traces = True

    def _numbered(self, statement: sql.ClauseElement, **values: Any) -> list[tuple[int, Change]]:
        with self.database.cursor() as cursor:
            rows = [(row[0], Change(*row[1:])) for row in cursor.run(statement, **values)]
        if rows:
            self._saw(rows[-1][0])
        # Whoever wrote an erasure may have given up on its traces.
        if any(change.kind in ERASING for _, change in rows):
            self.has_traces = self.is_local
        return rows

    def _lock(self, cursor: Cursor) -> tuple[int, int]:
        """Take the writers' lock. Returns the number to go on from, and `last_erasure`."""
        rows = cursor.run(statements.LOCK_COUNTER).fetchall()
        expected = tables.latest_version(), self.identity
        if self.database.inode() != self._inode or [row[:2] for row in rows] != [expected]:
            raise StoreError(f"The store {self.name} has been replaced by another.")
        last_number, last_erasure = rows[0][2:]
        return max(last_number, self._highest_seen, time.time_ns() // 1_000), last_erasure

    def _saw(self, number: int) -> None:
        self._highest_seen = max(self._highest_seen, number)

    def _state(self) -> Any:
        with self.database.errors(), self.database.engine.connect() as connection:
            exists = sql.inspect(connection).has_table(tables.STORE.name)
            return connection.execute(statements.STATE).one() if exists else None

    def _create(self) -> None:
        file = self.database.file
        # SQLite takes a file of one byte for an empty one.
        is_taken = bool(file and file.exists() and file.stat().st_size == 1)
        if not is_taken:
            with self.database.changing_schema() as connection:
                names = sql.inspect(connection).get_table_names()
                if tables.STORE.name in names:  # another worker was quicker
                    return
                # A store changes how the whole file is locked and backed up.
                is_taken = self.is_local and bool(names)
                if not is_taken:
                    tables.create(connection)
        if is_taken:
            raise LreapError(f"{self.name} holds other data. Give the store a file of its own.")


def _edit(cursor: Cursor, edit: Change) -> Change:
    """Do it to the stored events. It is stored itself, to be done to models too."""
    if edit.kind == "merge":
        cursor.run(statements.MERGE, of_user=edit.item_key, into=edit.user, into_key=edit.user_key)
        return edit
    keys = {"of_event": edit.digest, "of_user": edit.user_key, "of_item": edit.item_key}
    if edit.kind == "retract":
        for user, item, kind, when in cursor.run(statements.FIND_EVENT, **keys).fetchall():
            edit = edit._replace(user_key=user, item_key=item, event=kind, time=when)
    erasure = statements.ERASE[edit.kind]
    tallies.subtract(cursor, erasure.rows, **keys)
    cursor.run(erasure.delete, **keys)
    cursor.run(erasure.empty, **keys)
    users = [edit.user_key] if edit.kind == "forget" else []
    for user in users:
        if sources := cursor.run(statements.MERGED_INTO, of_user=user).fetchall():
            cursor.run(statements.FORGET_MERGED, of_user=user)
            users += [source for (source,) in sources]
    return edit


def _new(
    cursor: Cursor, changes: list[tuple[int, Change]], last_erasure: int
) -> list[tuple[int, Change]]:
    """Without the events that were stored before, or that are older than an erasure of theirs."""
    digests = (change.digest for _, change in changes if change.digest)
    seen = {digest for (digest,) in rows_with(cursor, statements.DIGESTS, digests)}
    users = (change.user_key for _, change in changes if _is_backdated(change, last_erasure))
    # Rounded down, since many clients send whole seconds.
    erasures = sorted(rows_with(cursor, statements.ERASURES, users), key=lambda row: row[2] or 0)
    erased_at = {(user, item): math.floor(arrival or 0) for user, item, arrival in erasures}

    def is_erased(event: Change) -> bool:
        moments = (erased_at.get((event.user_key, item), 0) for item in (None, event.item_key))
        return _is_backdated(event, max(moments))

    new = []
    for at, change in changes:
        if change.digest not in seen and not (erased_at and is_erased(change)):
            new.append((at, change))
            if change.digest:
                seen.add(change.digest)
    return new


def _is_backdated(change: Change, before: int) -> bool:
    return change.kind == "event" and change.time != change.arrival and (change.time or 0) < before


def _insert(cursor: Cursor, last: int, changes: list[Change]) -> int:
    """Number the changes on from `last`. Returns the new last number."""
    if changes:
        numbers = tuple(range(last + 1, last + 1 + len(changes)))
        *cells, credits = zip(*changes, strict=True)
        if any(credits):
            blank = (None,) * len(Credit._fields)
            cells += zip(*(credit or blank for credit in credits), strict=True)
            tallies.add(cursor, _credited(numbers, changes))
        # Most columns are empty in every row, and a NULL costs a driver as much as a value.
        used = {
            name: column
            for name, column in zip(statements.FIELDS, [numbers, *cells], strict=False)
            if column.count(None) < len(changes)
        }
        rows = [*zip(*used.values(), strict=True)]
        if len(rows) <= _ROWS_IN_ONE_STATEMENT:
            cursor.run_for_each(statements.insert_of(tuple(used), len(rows)), [[*chain(*rows)]])
        else:
            cursor.run_for_each(statements.insert_of(tuple(used), 1), rows)
    return last + len(changes)


def _credited(numbers: Sequence[int], changes: list[Change]) -> Iterator[tallies.Credited]:
    for number, change in zip(numbers, changes, strict=True):
        if change.credit:
            yield number, change.item_key, change.event, change.count, change.credit
