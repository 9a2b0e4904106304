"""Opens a file or a frame as the right kind of table, and scans it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from lreap.errors import LreapError
from lreap.io import parquet, spreadsheets
from lreap.io.columns.roles import EVENTS, ITEMS, Roles
from lreap.io.entries import Entries
from lreap.io.files import File, is_database, kind_of, text_blocks
from lreap.io.frames import frame_table
from lreap.io.options import Options
from lreap.io.partitions import with_partitions
from lreap.io.query import query_table
from lreap.io.scan import scan
from lreap.io.table import Table
from lreap.io.text import json_lines
from lreap.io.text.delimited import DelimitedTable

_SESSION = """
    SET enable_progress_bar = false; SET TimeZone = 'UTC'; SET arrow_large_buffer_size = true"""


def scan_table(source: object, roles: Roles, options: Options, name: str = "the frame") -> Entries:
    with open_table(source, roles, options, name) as (database, table):
        return scan(database, table, roles, options)


@contextmanager
def open_table(
    source: object, roles: Roles, options: Options, name: str = "the frame"
) -> Iterator[tuple[duckdb.DuckDBPyConnection, Table]]:
    """One file, a table of SQL or a frame called `name`, and a DuckDB that can read it."""
    if isinstance(source, str | os.PathLike) and is_database(source):
        from lreap.io.sql import sql_table  # slow to import, and seldom needed

        flags = "--table NAME or --query SQL"
        flags += " (beside ratings from SQL, --items-table or --items-query)" * (roles is ITEMS)
        with (
            sql_table(source, options.table, options.query, flags) as table,
            _workspace(table.source) as (database, _),
        ):
            yield database, table
    elif options.reads_sql(source):
        # The columns that the options name are those of the result.
        as_saved = replace(options, columns=None)

        def open_file(file: File, copy: Path) -> Table:
            layout = ITEMS if roles is ITEMS else EVENTS
            return with_partitions(_open(file, copy, layout, as_saved), str(file))

        name = os.fspath(source) if isinstance(source, str | os.PathLike) else name
        with _workspace(name) as (database, scratch):
            yield database, query_table(database, source, scratch, options, open_file)
    elif isinstance(source, File):
        with _workspace(str(source)) as (database, scratch):
            opened = _open(source, scratch / "copy", roles, options)
            yield database, with_partitions(opened, str(source))
    else:
        with _workspace(name) as (database, _):
            yield database, frame_table(source, name)


def _open(file: File, copy: Path, roles: Roles, options: Options) -> Table:
    kind = kind_of(file)
    if kind in parquet.KINDS:
        return parquet.parquet_table(file)
    if kind in spreadsheets.KINDS:
        sheet, text = spreadsheets.sheet_as_csv(file, roles.needed)
        table = DelimitedTable(str(file), iter([text]), copy, roles, replace(options, sep=","))
        table.form = f"spreadsheet, sheet {sheet}," + table.form.partition(",")[2]
        return table
    blocks = text_blocks(file, options.encoding)
    first = next(blocks, "\n")
    blocks = chain([first], blocks)
    if kind in json_lines.KINDS or first.startswith('{"'):
        return json_lines.JsonLinesTable(str(file), blocks, copy, roles, options.columns)
    return DelimitedTable(str(file), blocks, copy, roles, options)


def connect(scratch: str) -> duckdb.DuckDBPyConnection:
    """A database that spills into this folder, and downloads nothing."""
    return duckdb.connect(config={"temp_directory": scratch, "autoinstall_known_extensions": False})


@contextmanager
def _workspace(source: str) -> Iterator[tuple[duckdb.DuckDBPyConnection, Path]]:
    """A private database and a scratch folder, both gone afterwards."""
    try:
        with TemporaryDirectory(prefix="lreap-") as scratch, connect(scratch) as database:
            database.execute(_SESSION)
            yield database, Path(scratch)
    except OSError as error:
        raise LreapError(
            f"Cannot make a working copy of {source}: {error.strerror}. Set TMPDIR to a folder "
            "with room for it."
        ) from error
    except duckdb.OutOfMemoryException as error:
        raise MemoryError(source) from error
    except duckdb.Error as error:
        reason = str(error).partition("\n")[0]
        raise LreapError(f"Cannot read {source} ({reason}). Save it as CSV or Parquet.") from error
    except RuntimeError as error:
        if isinstance(error.__cause__, KeyboardInterrupt):  # how DuckDB passes on Ctrl-C
            raise KeyboardInterrupt from None
        raise
