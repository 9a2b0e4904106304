"""The store's database: its connections and transactions, and what SQLite and PostgreSQL need."""

import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

import sqlalchemy as sql
from sqlalchemy.exc import SQLAlchemyError

from lreap.errors import LreapError
from lreap.io.databases import cause_of, engine_for
from lreap.redaction import without_secrets

_NO_FILE = (None, "", ":memory:")
_MOST_IDLE = 3
_SWITCH, _SWITCH_TRIES = "PRAGMA journal_mode=WAL", 100
# Each setting ends with its transaction, since a pooler lends the connection to others. A frozen
# server would hold the counter's lock for good, and one that waited for it could not stop.
_BEGIN_ON_POSTGRESQL = (
    "BEGIN ISOLATION LEVEL READ COMMITTED; "
    "SET LOCAL idle_in_transaction_session_timeout = '30s'; SET LOCAL lock_timeout = '4s'"
)
# Compiling a large query to machine code takes longer than it saves.
_SNAPSHOT_ON_POSTGRESQL = "BEGIN ISOLATION LEVEL REPEATABLE READ; SET LOCAL jit = off"
_LOCK_SCHEMA = "SET LOCAL lock_timeout = 0; SELECT pg_advisory_xact_lock(7563)"


class StoreError(LreapError):
    """The database cannot be reached, or refuses. Nothing was stored."""


class UnknownOutcomeError(StoreError):
    """The database fell silent during a commit, which may have taken place."""


class UnstorableError(LreapError):
    """The database works, but cannot hold some value."""


class Cursor:
    """Runs statements of SQLAlchemy Core, each compiled once, on the driver's own cursor.

    A `Connection` would take more time than the database does. So does each exchange with
    PostgreSQL, and statements whose results nobody needs can wait to share one.
    """

    def __init__(self, connection: Any, compiled: Any, is_local: bool) -> None:
        self.driver = connection.cursor()
        self._compiled = compiled
        self._is_local = is_local
        self._waiting: list[str] = []

    def run(self, statement: sql.ClauseElement, **values: Any) -> Any:
        text, constants = self._compiled(statement)
        if self._waiting and not constants:
            return self.send(text)
        self._send_waiting()
        return self.driver.execute(text, constants | values)

    def run_for_each(self, statement: sql.ClauseElement, rows: Sequence[Sequence[Any]]) -> None:
        """A row has a value for each of the statement's parameters, in their order."""
        text, _ = self._compiled(statement, by_place=True)
        self._send_waiting()
        if len(rows) == 1:  # psycopg takes twice as long to set up for many
            self.driver.execute(text, rows[0])
        elif rows:
            self.driver.executemany(text, rows)

    def run_later(self, statement: sql.ClauseElement, **numbers: int) -> None:
        """No later than the next statement. Its parameters must all be whole numbers."""
        if self._is_local:
            self.run(statement, **numbers)
        else:
            text, _ = self._compiled(statement)
            self.send_later(text % {name: int(number) for name, number in numbers.items()})

    def send(self, text: str) -> Any:
        """Run SQL that has no parameters."""
        texts, self._waiting = [*self._waiting, text], []
        self.driver.execute("; ".join(texts))
        while len(texts) > 1 and self.driver.nextset():
            pass
        return self.driver

    def send_later(self, text: str) -> None:
        if self._is_local:
            self.send(text)
        else:
            self._waiting.append(text)

    def _send_waiting(self) -> None:
        if self._waiting:
            self.send(self._waiting.pop())


class Database:
    """A SQLite file or a PostgreSQL database. Threads may share it."""

    def __init__(self, location: str) -> None:
        self.name = without_secrets(location)
        engine = engine_for(location, isolation_level="AUTOCOMMIT")
        self.is_local = engine.dialect.name == "sqlite"
        is_file = self.is_local and engine.url.database not in _NO_FILE
        if not is_file and engine.dialect.name != "postgresql":
            raise LreapError(f"A store is a SQLite file or a postgresql:// URL, not {self.name!r}.")
        self.file = Path(str(engine.url.database)) if is_file else None
        if self.is_local:
            sql.event.listen(engine, "connect", _on_sqlite)
        elif engine.dialect.driver == "psycopg":
            sql.event.listen(engine, "do_connect", _before_psycopg)
        # Kept out of the engine's pool, which takes longer to lend one than a read does.
        self._idle: list[Any] = []
        weakref.finalize(self, _disconnect, engine, self._idle)
        self.engine = engine
        self._driver = engine.dialect.loaded_dbapi
        self._begin = "BEGIN IMMEDIATE" if self.is_local else _BEGIN_ON_POSTGRESQL
        dialect_class: Any = type(engine.dialect)
        self._compiled = partial(_compiled, dialect_class)

    @contextmanager
    def cursor(self) -> Iterator[Cursor]:
        with self.errors():
            try:
                connection = self._idle.pop()
            except IndexError:
                connection = self.engine.raw_connection()
            pool = self.engine.pool
            try:
                yield Cursor(connection, self._compiled, self.is_local)
            except BaseException:
                connection.invalidate()  # it may be broken, or in a transaction
                raise
            if len(self._idle) < _MOST_IDLE and pool is self.engine.pool:
                self._idle.append(connection)
            else:
                connection.close()

    def disconnect(self) -> None:
        _disconnect(self.engine, self._idle)

    @contextmanager
    def transaction(self) -> Iterator[Cursor]:
        with self.cursor() as cursor:
            cursor.send_later(self._begin)
            yield cursor
            try:
                cursor.send("COMMIT")
            except self._driver.Error as error:
                if self.is_local or not cursor.driver.connection.closed:
                    raise
                raise UnknownOutcomeError(self._message(error)) from None

    @contextmanager
    def snapshot(self) -> Iterator[Cursor]:
        """All that it reads is as it was at one moment. It holds up no writer."""
        with self.cursor() as cursor:
            cursor.driver.execute("BEGIN" if self.is_local else _SNAPSHOT_ON_POSTGRESQL)
            yield cursor
            cursor.driver.execute("COMMIT")

    @contextmanager
    def changing_schema(self) -> Iterator[sql.Connection]:
        """A transaction that waits for any other of its kind."""
        with self.errors(), self.engine.begin() as connection:
            connection.exec_driver_sql(self._begin)
            if not self.is_local:
                connection.exec_driver_sql(_LOCK_SCHEMA)
            yield connection

    def use_write_ahead_log(self) -> None:
        """So that readers never wait. It lasts in the file, so only a store's file gets it."""
        if not self.is_local:
            return
        with self.cursor() as cursor:
            run = cursor.driver.execute
            # SQLite refuses the switch at once while another writes, whatever its timeout.
            for _ in range(_SWITCH_TRIES - 1):
                with suppress(self._driver.OperationalError):
                    run(_SWITCH).fetchall()
                    return
                run("BEGIN IMMEDIATE")  # this does wait
                run("COMMIT")
            run(_SWITCH).fetchall()

    def empty_write_ahead_log(self) -> bool:
        """Whether it is empty. It cannot be while another program is in the middle of a read."""
        if not self.is_local:
            return True
        with self.cursor() as cursor:
            run = cursor.driver.execute
            (patience,) = run("PRAGMA busy_timeout").fetchone()
            run("PRAGMA busy_timeout=20")  # since writers wait for as long as this does
            ((is_blocked, *_),) = run("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()
            run(f"PRAGMA busy_timeout={patience}").fetchall()
        return not is_blocked

    def inode(self) -> int:
        """SQLite would write on to a file that was deleted, and all that would be lost."""
        try:
            return self.file.stat().st_ino if self.file else 0
        except OSError as error:
            raise StoreError(f"Cannot use the store {self.name}: {error.strerror}.") from None

    @contextmanager
    def errors(self) -> Iterator[None]:
        try:
            yield
        except self._driver.DataError as error:
            raise UnstorableError(f"The store cannot hold this: {cause_of(error)}.") from None
        except (SQLAlchemyError, self._driver.Error) as error:
            raise StoreError(self._message(error)) from None

    def _message(self, error: Exception) -> str:
        return f"Cannot use the store {self.name}: {cause_of(error)}."


def _disconnect(engine: sql.Engine, idle: list[Any]) -> None:
    engine.dispose()
    with suppress(IndexError):
        while True:
            idle.pop().invalidate()


@cache
def _compiled(
    dialect_class: Any, statement: sql.ClauseElement, by_place: bool = False
) -> tuple[str, dict[str, Any]]:
    named, placed = ("named", "qmark") if dialect_class.name == "sqlite" else ("pyformat", "format")
    dialect = dialect_class(paramstyle=placed if by_place else named)
    compiled = statement.compile(dialect=dialect)
    return str(compiled), dict(compiled.params or {})


def _on_sqlite(connection: Any, record: object) -> None:
    for pragma in ("synchronous=FULL", "secure_delete=ON"):
        connection.execute(f"PRAGMA {pragma}")


def _before_psycopg(dialect: object, record: object, given: object, named: dict[str, Any]) -> None:
    # Behind a pooler, a prepared statement is left on a connection that the next client gets.
    named.update(prepare_threshold=None, client_encoding="utf8")
