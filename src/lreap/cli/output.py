"""Result tables: for a terminal, a pipe, a CSV file or a Parquet file."""

from __future__ import annotations

import csv
import logging
import os
import re
import stat
import sys
from collections.abc import Callable, Container, Iterable
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, NamedTuple

import click

from lreap.formulas import guarded
from lreap.redaction import refuse_address

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger(__name__)

_SEPARATORS = {".csv": ",", ".tsv": "\t"}
_FORMS = (*_SEPARATORS, ".parquet")
_SQLITE = (".db", ".sqlite", ".sqlite3")
_TO_TABLE = "lreap.to_table"
# Control characters, and the marks that reorder text or break a line.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_ID_COLUMNS = ("user", "item", "because")


def printable(text: object) -> str:
    """Text on one line, with whatever a terminal would obey spelled out, as in `\\x1b`."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], str(text))


class SqlOutput(NamedTuple):
    """Where `-o URL --to-table NAME` writes."""

    database: str
    table: str

    def is_table(self, source: str, table: str | None) -> bool:
        """Whether this is the table of that source. One server has many URLs, so any may be it."""
        from lreap.io.files import sqlite_file

        files = [file and file.resolve() for file in map(sqlite_file, (source, self.database))]
        return files[0] == files[1] and (table or "").lower() == self.table.lower()


class FolderOutput(NamedTuple):
    """A path or a URL for Parquet files, one from each part of a model's histories."""

    location: str


def output_options(command: Callable[..., Any], *, sql: bool = False) -> Callable[..., Any]:
    """Add the flags that `write_table` takes as `output` and `raw`."""
    if sql:
        command = click.option(
            "--to-table",
            metavar="NAME",
            is_eager=True,
            expose_value=False,
            callback=lambda context, _, name: context.meta.update({_TO_TABLE: name}),
            help="Replace this table of lists, in one transaction, in the SQLite file or at the "
            "PostgreSQL URL that -o names.",
        )(command)
    command = click.option(
        "--raw",
        is_flag=True,
        help="In CSV, put no apostrophe before text that a spreadsheet would run as a formula.",
    )(command)
    return click.option(
        "-o",
        "--output",
        type=click.Path(),
        callback=_check_output,
        help="Write to this .csv, .tsv or .parquet file. Without it, a terminal gets a table and "
        "a pipe gets CSV.",
    )(command)


sql_output_options = partial(output_options, sql=True)


def _check_output(
    context: click.Context, _flag: click.Parameter, name: str | None
) -> Path | SqlOutput | FolderOutput | None:
    """Refuse a bad name before the work is done."""
    if name and "://" not in name:
        refuse_address(name)
    if (table := context.meta.get(_TO_TABLE)) is not None:
        if not table or not name or name == "-" or Path(name).suffix.lower() in _FORMS:
            raise click.UsageError("--to-table NAME goes with -o and a SQLite file or a URL.")
        return SqlOutput(name, table)
    if name is None or name == "-":
        return None
    path = Path(name)
    is_by_workers = path.suffix == ".parquet" and context.params.get("cluster")
    is_folder = "://" in name or not path.suffix or path.is_dir() or is_by_workers
    if is_folder and _TO_TABLE in context.meta and context.params.get("histories"):
        return FolderOutput(name)
    if path.is_dir():
        raise click.BadParameter(f"{printable(path)} is a directory. Name a file.")
    if _TO_TABLE in context.meta and ("://" in name or path.suffix.lower() in _SQLITE):
        raise click.BadParameter("name the table to write there, with --to-table.")
    if "://" in name:
        raise click.BadParameter("only `lreap recommend` writes to a database. Name a file.")
    if path.suffix.lower() not in _FORMS:
        raise click.BadParameter("end the name in .csv, .tsv or .parquet, which chooses the form.")
    if not path.parent.is_dir():
        raise click.BadParameter(f"there is no folder {printable(path.parent)}. Make it first.")
    return path


def write_table(
    frames: Iterable[pd.DataFrame], output: str | Path | SqlOutput | None, raw: bool
) -> None:
    """Write the blocks of one table as they come. A file appears whole or not at all."""
    from lreap.storage import replacing

    if isinstance(output, SqlOutput):
        from lreap.io.sql import replace_table

        log.info(
            "Wrote %s rows to the table %s.", f"{replace_table(frames, *output):,}", output.table
        )
        return
    if output is None:
        if sys.stdout.isatty():
            _show(frames)
        else:
            sys.stdout.flush()
            # A pipe leads to a program, which needs the ids as they are.
            exact = () if _stdout_is_a_file() else _ID_COLUMNS
            _write_csv(frames, sys.stdout.buffer, ",", raw, exact)
        return
    kind = Path(output).suffix.lower()
    with replacing(output) as draft, draft.open("wb") as file:
        if kind == ".parquet":
            _write_parquet(frames, file)
        else:
            _write_csv(frames, file, _SEPARATORS.get(kind, ","), raw)


def _stdout_is_a_file() -> bool:
    try:
        return stat.S_ISREG(os.fstat(sys.stdout.fileno()).st_mode)
    except OSError:  # a stream in memory
        return False


def _write_csv(
    frames: Iterable[pd.DataFrame],
    file: IO[bytes],
    sep: str,
    raw: bool,
    exact: Container[object] = (),
) -> None:
    noted = False
    for block, frame in enumerate(frames):
        frame, has_return = frame.copy(), False
        for name, column in frame.items():
            if column.dtype.kind == "b":
                frame[name] = column.map({True: "true", False: "false"})
            elif column.dtype.kind in "OUT":
                texts = [text for text in column.unique() if isinstance(text, str)]
                has_return |= any("\r" in text for text in texts)
                risky = [] if raw or name in exact else texts
                inert = {text: guarded(text) for text in risky if guarded(text) != text}
                if inert:
                    frame[name] = column.astype(object).map(inert).fillna(column.astype(object))
                if inert and not noted:
                    noted = True
                    log.info(
                        "Text such as %r got a leading apostrophe, so that no spreadsheet runs it. "
                        "--raw or Parquet keeps it exact.",
                        next(iter(inert))[:60],
                    )
        # Before Python 3.13 a carriage return alone does not get a cell its quotes.
        quoting: Any = csv.QUOTE_NONNUMERIC if has_return else csv.QUOTE_MINIMAL
        text = frame.to_csv(
            sep=sep, index=False, header=block == 0, lineterminator="\n", quoting=quoting
        )
        file.write(text.encode())
    file.flush()


def _write_parquet(frames: Iterable[pd.DataFrame], file: IO[bytes]) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    tables = (pa.Table.from_pandas(frame, preserve_index=False) for frame in frames)
    first = next(tables, pa.table({}))
    # A text column that is empty in the first block has no type of its own yet.
    schema = pa.schema(
        field.with_type(pa.string()) if pa.types.is_null(field.type) else field
        for field in first.schema
    )
    with pq.ParquetWriter(file, schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table.cast(schema))


def _show(frames: Iterable[pd.DataFrame]) -> None:
    """Aligned columns. Nothing is cut short or wrapped, so that an id can be copied."""
    from rich.cells import cell_len

    widths: dict[object, int] = {}
    for block, frame in enumerate(frames):
        columns = []
        for name, column in frame.items():
            cells = [printable(name), *_as_shown(column)]
            width = widths[name] = max(widths.get(name, 0), *map(cell_len, cells))
            gaps = (" " * (width - cell_len(cell)) for cell in cells)
            numeric = column.dtype.kind in "iuf"
            columns.append([g + c if numeric else c + g for c, g in zip(cells, gaps, strict=True)])
        header, *lines = ("  ".join(row).rstrip() for row in zip(*columns, strict=True))
        if block == 0:
            click.secho(header, bold=True)
        if lines:
            encoding = sys.stdout.encoding or "utf-8"
            click.echo("\n".join(lines).encode(encoding, "backslashreplace").decode(encoding))


def _as_shown(column: pd.Series[Any]) -> list[str]:
    kind = column.dtype.kind
    spell: Callable[[Any], str] = {
        "f": "{:.4f}".format,
        "b": lambda flag: "true" if flag else "false",
    }.get(kind, printable)
    return ["" if gap else spell(cell) for cell, gap in zip(column, column.isna(), strict=True)]
