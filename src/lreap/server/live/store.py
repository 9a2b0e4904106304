"""The log of changes, in SQLite or PostgreSQL.

Every writer first locks the one row of `lreap_store`, and holds it until it commits. So changes
become visible in the order of their numbers, and a reader need only remember the last one. Numbers
keep up with the clock, so a store that is restored from a backup gives none out a second time.
"""

import math
import secrets
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import sqlalchemy as sql

from lreap.errors import LreapError
from lreap.server.live import statements, tables
from lreap.server.live.changes import ERASING, Change
from lreap.server.live.database import Cursor, Database
from lreap.server.live.database import StoreError as StoreError
from lreap.server.live.hashes import Key
from lreap.server.live.statements import CHUNK, rows_with


class NoStoreError(LreapError):
    """There is no store at a location, and none was to be made."""


class Store:
    """A SQLite file or a PostgreSQL database. Threads may share it."""

    def __init__(self, location: str, create: bool = True) -> None:
        self._database = Database(location)
        self.name = self._database.name
        self.is_local = self._database.is_local
        self.identity = ""
        # Whether SQLite's write-ahead log may hold erased rows. A kill may have left some.
        self.has_traces = self.is_local
        self._inode = 0
        self._highest_seen = 0
        file = self._database.file
        if (file and not file.exists()) or self._state() is None:
            if not create:
                raise NoStoreError(f"There is no store at {self.name}. Check its name.")
            self._create()
        self.check()
        self.remove_traces()

    @property
    def key(self) -> Key:
        return Key(self.identity)

    def check(self, at_least: int = 0) -> None:
        """Migrate the tables if need be. Later changes get numbers above `at_least`."""
        inode = self._database.inode()
        if self._inode and self._inode != inode:
            self._database.engine.dispose()
        state = self._state()
        if state is None:
            raise StoreError(f"The tables of the store {self.name} are gone.")
        if state.version > tables.latest_version():
            raise StoreError(
                f"The store {self.name} has format {state.version}, and this release reads up to "
                f"format {tables.latest_version()}. Upgrade lreap."
            )
        if self._inode != inode:
            self._database.use_write_ahead_log()
        if state.version < tables.latest_version():
            with self._database.changing_schema() as connection:
                tables.migrate(connection)
            self.has_traces = self.is_local
        self.identity = state.identity
        self._inode = inode
        self._saw(max(at_least, state.last_number))

    def after(self, number: int) -> list[tuple[int, Change]]:
        """The next `CHUNK` changes, with their numbers. An erasure has hashes in place of ids."""
        with self._database.cursor() as cursor:
            rows = cursor.run(statements.AFTER, last=number).fetchall()
        self._saw(rows[-1][0] if rows else number)
        if any(row[1] in ERASING for row in rows):  # whoever wrote it may have given up on them
            self.has_traces = self.is_local
        return [(row[0], Change._make(row[1:])) for row in rows]

    def all_after(self, number: int) -> tuple[int, list[Change]]:
        """The last number, and the changes up to it."""
        changes: list[Change] = []
        while chunk := self.after(number):
            number = chunk[-1][0]
            changes += [change for _, change in chunk]
            if len(chunk) < CHUNK:
                break
        return number, changes

    def append(
        self, batches: Sequence[Sequence[Change]], is_wanted: Callable[[], bool] = lambda: True
    ) -> list[int]:
        """Store all the batches or none, durably. Returns how many of each one's changes are new.

        The batches are taken to be simultaneous, and those that erase come first. `is_wanted` is
        asked just before the commit.
        """
        key = self.key
        changes = [(at, key.sealed(change)) for at, batch in enumerate(batches) for change in batch]
        erasures = [(at, change) for at, change in changes if change.kind in ERASING]
        others = [(at, change) for at, change in changes if change.kind not in ERASING]
        with self._database.transaction() as cursor:
            last = self._lock(cursor)
            erasures = [(at, _erase(cursor, change)) for at, change in erasures]
            last = _insert(cursor, last, [change for _, change in erasures])
            others = _new(cursor, others)
            last = _insert(cursor, last, [change for _, change in others])
            cursor.run(statements.SET_COUNTER, last=last)
            if not is_wanted():
                raise StoreError(f"The store {self.name} answered too late.")
        self._saw(last)
        if erasures:
            self.has_traces = self.is_local
            self.remove_traces()
        counts = [0] * len(batches)
        for at, _ in erasures + others:
            counts[at] += 1
        return counts

    def try_writing(self, size: int) -> None:
        """Commit this many bytes and delete them, or raise `StoreError`."""
        # Random, or PostgreSQL would compress them.
        filler = Change(statements.ERASED, cells=secrets.token_hex(size // 2))  # type: ignore[arg-type]
        with self._database.transaction() as cursor:
            number = _insert(cursor, self._lock(cursor), [filler])
            cursor.run(statements.SET_COUNTER, last=number)
        with self._database.transaction() as cursor:
            cursor.run(statements.DELETE, row=number)

    def remove_traces(self) -> None:
        """Try to clear erased rows from SQLite's log. `has_traces` says if it must be retried."""
        if self.has_traces:
            # Cleared first, so that an erasure on another thread meanwhile is not missed.
            self.has_traces = False
            is_empty = False
            with suppress(StoreError):
                is_empty = self._database.empty_write_ahead_log()
            if not is_empty:
                self.has_traces = True

    def _lock(self, cursor: Cursor) -> int:
        """Take the writers' lock. Returns the number that the next change follows."""
        rows = cursor.run(statements.LOCK_COUNTER).fetchall()
        expected = tables.latest_version(), self.identity
        if self._database.inode() != self._inode or [row[:2] for row in rows] != [expected]:
            raise StoreError(f"The store {self.name} has been replaced by another.")
        return int(max(rows[0][2], self._highest_seen, time.time_ns() // 1_000))

    def _saw(self, number: int) -> None:
        self._highest_seen = max(self._highest_seen, number)

    def _state(self) -> Any:
        with self._database.errors(), self._database.engine.connect() as connection:
            exists = sql.inspect(connection).has_table(tables.STORE.name)
            return connection.execute(tables.STORE.select()).one() if exists else None

    def _create(self) -> None:
        file = self._database.file
        # SQLite takes a file of one byte for an empty one.
        is_taken = bool(file and file.exists() and file.stat().st_size == 1)
        if not is_taken:
            with self._database.changing_schema() as connection:
                names = sql.inspect(connection).get_table_names()
                if tables.STORE.name in names:  # another worker was quicker
                    return
                # A store changes how the whole file is locked and backed up.
                is_taken = self.is_local and bool(names)
                if not is_taken:
                    tables.create(connection)
        if is_taken:
            raise LreapError(f"{self.name} holds other data. Give the store a file of its own.")


def _erase(cursor: Cursor, erasure: Change) -> Change:
    """Erase the rows that it undoes. It is stored itself, to undo them in models too."""
    keys = {"of_event": erasure.digest, "of_user": erasure.user_key, "of_item": erasure.item_key}
    if erasure.kind == "retract":
        for user, item, when in cursor.run(statements.FIND_EVENT, **keys).fetchall():
            erasure = erasure._replace(user_key=user, item_key=item, time=when)
    for statement in statements.ERASE[erasure.kind]:
        cursor.run(statement, **keys)
    return erasure


def _new(cursor: Cursor, changes: list[tuple[int, Change]]) -> list[tuple[int, Change]]:
    """Without the events that were stored before, or that are older than an erasure of theirs."""
    digests = (change.digest for _, change in changes if change.digest)
    seen = {digest for (digest,) in rows_with(cursor, statements.DIGESTS, digests)}
    users = (change.user_key for _, change in changes if _is_backdated(change))
    # Rounded down, since many clients send whole seconds.
    erased_at = {
        (user, item): math.floor(arrival or 0)
        for user, item, arrival in rows_with(cursor, statements.ERASURES, users)
    }

    def is_erased(event: Change) -> bool:
        moments = (erased_at.get((event.user_key, item), 0) for item in (None, event.item_key))
        return _is_backdated(event) and (event.time or 0) < max(moments)

    new = []
    for at, change in changes:
        if change.digest not in seen and not (erased_at and is_erased(change)):
            new.append((at, change))
            if change.digest:
                seen.add(change.digest)
    return new


def _is_backdated(change: Change) -> bool:
    return change.kind == "event" and change.time != change.arrival


def _insert(cursor: Cursor, last: int, changes: list[Change]) -> int:
    """Number the changes on from `last`. Returns the new last number."""
    if changes:
        numbers = tuple(range(last + 1, last + 1 + len(changes)))
        cells: list[tuple[Any, ...]] = [numbers, *zip(*changes, strict=True)]
        # Most columns are empty in every row, and a NULL costs a driver as much as a value.
        used = {
            name: column
            for name, column in zip(statements.FIELDS, cells, strict=True)
            if column.count(None) < len(changes)
        }
        rows = [dict(zip(used, row, strict=True)) for row in zip(*used.values(), strict=True)]
        cursor.run_for_each(statements.insert_of(tuple(used)), rows)
    return last + len(changes)
