"""Tables read from a database, and written to one."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from decimal import Decimal
from itertools import chain
from typing import Any

import pandas as pd
import pyarrow as pa
import sqlalchemy as sa
from duckdb import DuckDBPyConnection
from sqlalchemy.exc import DBAPIError, SQLAlchemyError

from lreap.data.origin import quoted
from lreap.data.vocabulary import as_text
from lreap.errors import LreapError
from lreap.io.databases import cause_of, engine_for
from lreap.io.files import sqlite_file
from lreap.io.frames import ArrowTable, to_arrow
from lreap.io.room import require_room
from lreap.overwriting import refuse_other_table
from lreap.redaction import refuse_address, without_secrets
from lreap.storage import PathLike

_BATCH = 10_000
# Others, such as MariaDB, commit a DROP TABLE at once.
_TRANSACTIONAL = ("sqlite", "postgres", "postgresql")
_TYPES = {"b": sa.Boolean, "i": sa.BigInteger, "u": sa.BigInteger, "f": sa.Double}


class SqlTable(ArrowTable):
    """The first batch shows what the columns hold. Of the others, only those in use are kept."""

    def __init__(self, source: str, form: str, result: sa.CursorResult[Any]) -> None:
        self._batches = result.partitions(_BATCH)
        self._first = next(self._batches, [])
        self._whole: dict[int, Any] = {}
        super().__init__(source, form, [*result.keys()], self._column)

    def _column(self, at: int, rows: int | None) -> Any:
        return self._whole[at] if rows is None else _arrow(self._first[:rows], at)

    def select(self, database: DuckDBPyConnection, columns: Mapping[str, int]) -> str:
        chunks: dict[int, list[Any]] = {at: [] for at in columns.values()}
        rows = size = 0
        for batch in chain([self._first], self._batches):
            for at, pieces in chunks.items():
                pieces.append(_arrow(batch, at))
                size += pieces[-1].nbytes
            require_room(self.source, rows := rows + len(batch), size)
        self._whole = {at: _joined(pieces) for at, pieces in chunks.items()}
        return super().select(database, columns)


def _arrow(rows: Sequence[Sequence[object]], at: int) -> Any:
    cells = [row[at] for row in rows]
    if isinstance(next((cell for cell in cells if cell is not None), None), Decimal):
        # Arrow would give each batch digits of its own, and so spell one id in two ways.
        cells = [_decimal_text(cell) if isinstance(cell, Decimal) else cell for cell in cells]
    return to_arrow(pd.Series(cells, dtype=object))


def _decimal_text(number: Decimal) -> str | None:
    """100.00 is the id 100, as the float 100.0 is."""
    if number.is_nan():
        return None
    whole = number.to_integral_value()
    return format(whole if whole == number else number, "f")


def _joined(chunks: list[Any]) -> Any:
    """A column of SQLite can hold values of any type, so its batches may differ."""
    kinds = {chunk.type for chunk in chunks} - {pa.null()}
    if len(kinds) == 1:
        return pa.chunked_array([chunk.cast(*kinds) for chunk in chunks])
    texts = ([None if v is None else as_text(v) for v in chunk.to_pylist()] for chunk in chunks)
    return pa.chunked_array([pa.array(cells, pa.string()) for cells in texts])


@contextmanager
def sql_table(
    database: PathLike, table: str | None, query: str | None, flags: str
) -> Iterator[SqlTable]:
    """A table, a view or a query's result. `flags` is how a user names one."""
    name = without_secrets(database)
    if (file := sqlite_file(database)) and not file.is_file():  # connecting would make it
        refuse_address(file)
        raise LreapError(f"There is no database at {file}. Check the path.")
    with _connected(database, "read") as connection:
        connection.execution_options(postgresql_readonly=True)
        if connection.dialect.name == "sqlite":
            connection.exec_driver_sql("PRAGMA query_only = ON")
        streamed = {"stream_results": True}
        if query is not None:
            name, as_typed = f"the query on {name}", {**streamed, "no_parameters": True}
            result = connection.exec_driver_sql(_select(connection, query), None, as_typed)
        elif table and _has(connection, found := _table(connection, table)):
            name = f"table {quoted(table)} of {name}"
            every = sa.select(sa.text("*")).select_from(found)
            result = connection.execute(every, execution_options=streamed)
        else:
            inspector = sa.inspect(connection)
            tables = sorted([*inspector.get_table_names(), *inspector.get_view_names()])
            fault = "is a database" if table is None else f"has no table {quoted(table)}"
            raise LreapError(
                f"{name} {fault}. Choose what to read with {flags}. Its tables: "
                f"{', '.join(map(quoted, tables[:20])) or 'none'}."
            )
        with result:
            yield SqlTable(name, f"SQL ({connection.dialect.name})", result)


def _select(connection: sa.Connection, query: str) -> str:
    """Inside brackets, a statement that is no query is a syntax error."""
    query = query.strip().rstrip("; \n")
    # These two drivers refuse a second statement themselves, and can tell a `;` in a string.
    if ";" in query and connection.dialect.driver not in ("pysqlite", "psycopg"):
        raise LreapError("The query must be one SELECT statement, with no ';' in it.")
    return f"SELECT * FROM (\n{query}\n) AS result"


def replace_table(frames: Iterable[pd.DataFrame], database: PathLike, name: str) -> int:
    """Put the blocks of one table in place of one of its kind, all or none. Returns the rows."""
    backend = re.match(r"(\w\w+)(\+\w+)?:/", os.fspath(database))
    if backend and backend[1] not in _TRANSACTIONAL:
        raise LreapError(
            f"Cannot write to {without_secrets(database)}: only SQLite and PostgreSQL are known to "
            "undo a replacement that fails halfway. Write a .csv or .parquet file, and load that."
        )
    rows = 0
    table = None
    with _connected(database, "write to") as connection:
        if connection.dialect.name == "sqlite":  # its driver would commit a DROP at once
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        else:  # whatever the URL says about autocommit
            connection.execution_options(isolation_level="READ COMMITTED")
        for frame in frames:
            table = _emptied(connection, name, frame) if table is None else table
            for start in range(0, len(frame), _BATCH):
                block = frame[start : start + _BATCH]
                records = block.astype(object).where(block.notna(), None).to_dict("records")
                connection.execute(table.insert(), records)  # type: ignore[arg-type]
            rows += len(frame)
        _commit(connection, without_secrets(database))
    return rows


def _commit(connection: sa.Connection, name: str) -> None:
    try:
        connection.commit()
    except DBAPIError as error:
        if not error.connection_invalidated:
            raise
        raise LreapError(
            f"Lost the connection to {name} while committing: {cause_of(error)}. The table is "
            "wholly the old one or wholly the new. Run the command again."
        ) from None


def _emptied(connection: sa.Connection, name: str, frame: pd.DataFrame) -> sa.Table:
    """A table that already has these columns keeps its indexes, views and grants."""
    kinds = {str(key): _TYPES.get(dtype.kind, sa.Text)() for key, dtype in frame.dtypes.items()}
    table = _table(connection, name, *(sa.Column(key, kind) for key, kind in kinds.items()))
    inspector = sa.inspect(connection)
    if _has(connection, table):
        # To empty a view would delete the rows of the table behind it.
        if table.name in inspector.get_view_names(table.schema):
            raise LreapError(f"{quoted(name)} is a view. Name a table. Nothing has changed.")
        old = {c["name"]: c["type"] for c in inspector.get_columns(table.name, table.schema)}
        refuse_other_table(quoted(name), old, kinds)
        if [*old] == [*kinds] and all(_affinity(old[key]) == _affinity(kinds[key]) for key in old):
            connection.execute(table.delete())
            return table
        table.drop(connection)
    elif "." in name and table.schema is None:
        raise LreapError(
            f"There is no schema {quoted(name.partition('.')[0])}. Create it, or name a table "
            "without a dot. Nothing has changed."
        )
    table.create(connection)
    return table


def _affinity(kind: object) -> list[bool]:
    return [isinstance(kind, base) for base in (sa.String, sa.Integer, sa.Float, sa.Boolean)]


def _table(connection: sa.Connection, name: str, *columns: sa.Column[Any]) -> sa.Table:
    """The name is quoted, whatever it holds. What stands before a dot may be a schema."""
    schema, dot, rest = name.partition(".")
    if dot and schema in sa.inspect(connection).get_schema_names():
        return sa.Table(rest, sa.MetaData(), *columns, schema=schema, quote=True)
    return sa.Table(name, sa.MetaData(), *columns, quote=True)


def _has(connection: sa.Connection, table: sa.Table) -> bool:
    return sa.inspect(connection).has_table(table.name, table.schema)


@contextmanager
def _connected(database: PathLike, verb: str) -> Iterator[sa.Connection]:
    name = without_secrets(database)
    try:
        engine = engine_for(os.path.expanduser(database), poolclass=sa.NullPool)  # noqa: PTH111
    except ModuleNotFoundError as error:
        if error.name == "psycopg":  # which the command line knows as an extra
            raise
        raise LreapError(f"{name} needs the driver {error.name}. Install it.") from None
    try:
        with engine.connect() as connection:
            yield connection
    except SQLAlchemyError as error:
        raise LreapError(
            f"Cannot {verb} {name}: {cause_of(error)}. Nothing in it has changed."
        ) from None
