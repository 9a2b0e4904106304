"""The log of changes, in SQLite or PostgreSQL.

Every writer first updates the one row of `lreap_store`, and holds its lock until it commits. So
changes become visible in the order of their numbers, and a reader need only remember the last one.
"""

import hashlib
import secrets
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import sqlalchemy as sql
from sqlalchemy.exc import SQLAlchemyError

from lreap.errors import LreapError
from lreap.io.databases import cause_of, engine_for
from lreap.redaction import without_secrets
from lreap.server.live.changes import ERASING, Change

# The most changes that one statement reads or looks for.
CHUNK = 10_000
_NO_FILE = (None, "", ":memory:")

_tables = sql.MetaData()
_STORE = sql.Table(
    "lreap_store",
    _tables,
    sql.Column("version", sql.Integer, nullable=False),
    sql.Column("identity", sql.Text, nullable=False),
    sql.Column("last_number", sql.BigInteger, nullable=False),
)
_CHANGES = sql.Table(
    "lreap_changes",
    _tables,
    # In SQLite, only an INTEGER key is the row's own address.
    sql.Column(
        "number",
        sql.BigInteger().with_variant(sql.Integer, "sqlite"),
        primary_key=True,
        autoincrement=False,
    ),
    sql.Column("kind", sql.Text, nullable=False),
    sql.Column("user_id", sql.Text),
    sql.Column("item_id", sql.Text),
    sql.Column("rating", sql.Double),
    sql.Column("event", sql.Text),
    sql.Column("time", sql.Double),
    sql.Column("cells", sql.Text),
    sql.Column("digest", sql.LargeBinary, index=True),
    # PostgreSQL's index cannot hold an id of 1,000 characters.
    sql.Column("user_hash", sql.BigInteger, index=True),
)
# The step at position N takes the schema from version N + 1 to the next.
MIGRATIONS: list[Callable[[sql.Connection], None]] = []

# Requests run these on the driver itself. Through SQLAlchemy, each would cost as much as a list.
_FIELDS = [column.name for column in _CHANGES.c]
_AFTER = (
    f"SELECT {', '.join(_FIELDS[:-2])} FROM lreap_changes WHERE number > ? ORDER BY number "
    f"LIMIT {CHUNK}"
)
_RESERVE = (
    "UPDATE lreap_store SET last_number = last_number + ? WHERE identity = ? RETURNING last_number"
)
_SEEN = "SELECT digest FROM lreap_changes WHERE digest IN ({})"
_INSERT = f"INSERT INTO lreap_changes ({', '.join(_FIELDS)}) VALUES (?{', ?' * (len(_FIELDS) - 1)})"
_FORGET = "DELETE FROM lreap_changes WHERE user_hash = ? AND user_id = ?"
_REMOVE = f"{_FORGET} AND item_id = ?"


class StoreError(LreapError):
    """The database cannot be reached, or refuses."""


class Store:
    """A SQLite file or a PostgreSQL database. Threads may share it."""

    def __init__(self, location: str, create: bool = True) -> None:
        self.name = without_secrets(location)
        self._engine = engine_for(location, isolation_level="AUTOCOMMIT")
        self._create = create
        dialect, file = self._engine.dialect.name, self._engine.url.database
        self.is_local = dialect == "sqlite"
        if dialect not in ("sqlite", "postgresql") or (self.is_local and file in _NO_FILE):
            raise LreapError(f"A store is a SQLite file or a postgresql:// URL, not {self.name!r}.")
        if self.is_local and not create and not Path(str(file)).is_file():
            raise LreapError(f"There is no store at {self.name}. Check the path.")
        sql.event.listen(self._engine, "connect", _on_sqlite if self.is_local else _on_postgresql)
        weakref.finalize(self, self._engine.dispose)
        self.identity, self._inode = "", 0
        self.check()

    def check(self, at_least: int = 0) -> int:
        """Make or migrate the tables if need be, and return the last change's number.

        A store restored from a backup numbers on from `at_least`, which a model has seen already.
        """
        with self._errors():
            if self._inode and self._inode != self._file_inode():
                self._engine.dispose()
            state = self._state()
            if state is None or state.version <= len(MIGRATIONS) or state.last_number < at_least:
                state = self._migrated(at_least)
        if state.version > len(MIGRATIONS) + 1:
            raise StoreError(
                f"The store {self.name} has format {state.version}, and this release reads up to "
                f"format {len(MIGRATIONS) + 1}. Upgrade lreap."
            )
        self.identity, self._inode = state.identity, self._file_inode()
        return int(state.last_number)

    def after(self, number: int) -> list[tuple[int, Change]]:
        """The next `CHUNK` changes, with their numbers."""
        with self._cursor() as cursor:
            rows = cursor.execute(self._spelled(_AFTER), [number]).fetchall()
        return [(row[0], Change(*row[1:])) for row in rows]

    def all_after(self, number: int) -> tuple[int, list[Change]]:
        """The last number, and the changes up to it."""
        changes: list[Change] = []
        while chunk := self.after(number):
            number = chunk[-1][0]
            changes += [change for _, change in chunk]
            if len(chunk) < CHUNK:
                break
        return number, changes

    def append(self, batches: Sequence[Sequence[Change]]) -> list[int]:
        """Store all the batches or none, durably. Returns how many of each one's changes are new.

        The batches are taken to be simultaneous, and those that erase come first.
        """
        changes = [(at, change) for at, batch in enumerate(batches) for change in batch]
        erasures = [(at, change) for at, change in changes if change.kind in ERASING]
        changes = erasures + [(at, change) for at, change in changes if change.kind not in ERASING]
        counts, rows = [0] * len(batches), []
        with self._cursor() as cursor:
            cursor.execute("BEGIN")
            last = cursor.execute(self._spelled(_RESERVE), [len(changes), self.identity]).fetchall()
            if not last or self._file_inode() != self._inode:
                raise StoreError(f"The store {self.name} has been replaced by another.")
            for _, change in erasures:
                self._erase(cursor, change)
            seen = self._seen(cursor, [change.digest for _, change in changes if change.digest])
            for number, (at, change) in enumerate(changes, last[0][0] - len(changes) + 1):
                if change.digest not in seen:
                    seen.update([change.digest] if change.digest else [])
                    counts[at] += 1
                    rows.append((number, *change, change.user and _hashed(change.user)))
            cursor.executemany(self._spelled(_INSERT), rows)
            cursor.execute("COMMIT")
        if self.is_local and any(change.kind == "forget" for _, change in erasures):
            # The erased rows are still in the write-ahead log.
            with suppress(StoreError), self._cursor() as cursor:
                cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()
        return counts

    def _erase(self, cursor: Any, change: Change) -> None:
        """Delete what `change` undoes. It is stored itself, to undo that in models too."""
        statement, item = (_REMOVE, [change.item]) if change.kind == "remove" else (_FORGET, [])
        cursor.execute(self._spelled(statement), [_hashed(str(change.user)), change.user, *item])

    def _seen(self, cursor: Any, digests: list[bytes]) -> set[bytes]:
        seen: set[bytes] = set()
        for first in range(0, len(digests), CHUNK):
            some = digests[first : first + CHUNK]
            statement = self._spelled(_SEEN.format(", ".join("?" * len(some))))
            seen.update(digest for (digest,) in cursor.execute(statement, some).fetchall())
        return seen

    def _spelled(self, statement: str) -> str:
        return statement if self.is_local else statement.replace("?", "%s")

    @contextmanager
    def _cursor(self) -> Iterator[Any]:
        with self._errors(), closing(self._engine.raw_connection()) as connection:
            try:
                yield connection.cursor()
            except BaseException:
                connection.invalidate()  # it may be broken, or in a transaction
                raise

    def _file_inode(self) -> int:
        """SQLite would write on to a file that was deleted, and all that would be lost."""
        try:
            return Path(str(self._engine.url.database)).stat().st_ino if self.is_local else 0
        except OSError as error:
            raise StoreError(f"Cannot use the store {self.name}: {error.strerror}.") from None

    def _state(self) -> Any:
        with self._engine.connect() as connection:
            exists = sql.inspect(connection).has_table(_STORE.name)
            return connection.execute(_STORE.select()).one() if exists else None

    def _migrated(self, at_least: int) -> Any:
        with self._engine.begin() as connection:
            lock = (
                "BEGIN IMMEDIATE" if self.is_local else "BEGIN; SELECT pg_advisory_xact_lock(7563)"
            )
            connection.exec_driver_sql(lock)
            if not sql.inspect(connection).has_table(_STORE.name):
                if not self._create:
                    raise LreapError(f"{self.name} holds no store. Check its name.")
                _tables.create_all(connection)
                first = len(MIGRATIONS) + 1, secrets.token_hex(16), 0
                connection.execute(_STORE.insert().values(first))
            for version in range(
                connection.execute(_STORE.select()).one().version, len(MIGRATIONS) + 1
            ):
                MIGRATIONS[version - 1](connection)
                connection.execute(_STORE.update().values(version=version + 1))
            behind = _STORE.c.last_number < at_least
            connection.execute(_STORE.update().where(behind).values(last_number=at_least))
            return connection.execute(_STORE.select()).one()

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except (SQLAlchemyError, self._engine.dialect.loaded_dbapi.Error) as error:
            raise StoreError(f"Cannot use the store {self.name}: {cause_of(error)}.") from None


def _on_sqlite(connection: Any, record: object) -> None:
    for pragma in ("journal_mode=WAL", "synchronous=FULL", "secure_delete=ON"):
        connection.execute(f"PRAGMA {pragma}")


def _on_postgresql(connection: Any, record: object) -> None:
    # A frozen server would otherwise hold the counter's lock, and stop all the others.
    connection.execute("SET idle_in_transaction_session_timeout = '30s'")


def _hashed(user: str) -> int:
    return int.from_bytes(hashlib.blake2b(user.encode(), digest_size=8).digest(), signed=True)
