"""`--query` on files and frames: DuckDB's SQL over the table `data`."""

import os
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa

from lreap.data.origin import quoted
from lreap.errors import LreapError
from lreap.io import parquet
from lreap.io.cells import literal
from lreap.io.columns.names import names_an_id
from lreap.io.files import File, find_files, kind_of, open_bytes, text_blocks
from lreap.io.frames import as_pandas, frame_table, text_bytes
from lreap.io.options import Options
from lreap.io.room import require_room
from lreap.io.scan import scan_cells
from lreap.io.table import Table
from lreap.io.text import json_lines

# A column of text gets a type only if no cell loses by it, as the id 007 would.
_TYPES = {
    "BIGINT": r"0|-?[1-9]\d{0,17}",
    "DOUBLE": r"-?(0|[1-9]\d{0,8})(\.\d{1,6})?",
    "TIMESTAMPTZ": r"\d{4}-\d\d-\d\d([T ].*)?",
}


def query_table(
    database: duckdb.DuckDBPyConnection,
    source: object,
    scratch: Path,
    options: Options,
    open_file: Callable[[File, Path], Table],
) -> Table:
    """The query's result. `open_file` opens text or a sheet, given a path to copy it to."""
    warnings: tuple[str, ...] = ()
    if isinstance(source, str | os.PathLike):
        name = os.fspath(source)
        files = find_files(source)
        copies = [scratch / str(at) for at in range(len(files))]
        if all(kind_of(file) in parquet.KINDS for file in files):
            _load_parquet(database, files, copies)
        elif all(kind_of(file) in json_lines.KINDS for file in files):
            _load_json(database, files, copies, options.encoding)
        else:
            warnings = _load_cells(database, [*map(open_file, files, copies)], options)
    else:
        name = "the frame"
        is_arrow = hasattr(source, "__arrow_c_stream__")
        database.register("data", pa.table(source if is_arrow else as_pandas(source)))
    result = _run(database, options.query or "", name)
    require_room(name, len(result), sum(map(text_bytes, result.columns)))
    table = frame_table(result, f"the query on {name}")
    table.form = "SQL (DuckDB)"
    table.warnings = warnings
    return table


def _run(database: duckdb.DuckDBPyConnection, query: str, name: str) -> Any:
    try:
        statements = database.extract_statements(query)
        if [statement.type for statement in statements] != [duckdb.StatementType.SELECT]:
            raise LreapError("The query must be one SELECT statement, such as SELECT * FROM data.")
        return database.sql(query).to_arrow_table()
    except duckdb.OutOfMemoryException:
        raise
    except duckdb.Error as error:
        columns = database.sql("SELECT column_name, column_type FROM (DESCRIBE data)").fetchall()
        shown = ", ".join(f"{quoted(column)} {kind[:200]}" for column, kind in columns[:40])
        reason = str(error).partition("\n")[0].rstrip(".")
        raise LreapError(
            f"The query on {name} failed: {reason}. The table is called data, and has: {shown}."
        ) from error


def _load_parquet(
    database: duckdb.DuckDBPyConnection, files: Sequence[File], copies: Sequence[Path]
) -> None:
    paths = []
    for file, copy in zip(files, copies, strict=True):
        # DuckDB would take a bracket or a star in a name for a pattern.
        is_plain = file.suffix.lower() in parquet.KINDS and not {*"[*?"} & {*str(file)}
        if isinstance(file, Path) and is_plain:
            paths.append(str(file.absolute()))
            continue
        with open_bytes(file) as content, copy.open("wb") as target:
            shutil.copyfileobj(content, target)
        paths.append(str(copy))
    database.sql(f"FROM read_parquet({_listed(paths)}, union_by_name = true)").create_view("data")


def _load_json(
    database: duckdb.DuckDBPyConnection,
    files: Sequence[File],
    copies: Sequence[Path],
    encoding: str | None,
) -> None:
    for file, copy in zip(files, copies, strict=True):
        with copy.open("w", encoding="utf-8", newline="") as target:
            target.writelines(text_blocks(file, encoding))
    # Every row is sampled, since a field that only purchases have may come late.
    database.execute(f"""
        CREATE VIEW data AS FROM read_json(
            {_listed([*map(str, copies)])}, union_by_name = true, sample_size = -1,
            hive_partitioning = false, field_appearance_threshold = 0, map_inference_threshold = -1)
    """)


def _load_cells(
    database: duckdb.DuckDBPyConnection, tables: Sequence[Table], options: Options
) -> tuple[str, ...]:
    """Our own readers split the cells, so a file is read as it is without a query."""
    parts = []
    warnings: tuple[str, ...] = ()
    for table in tables:
        cells, skipped = scan_cells(database, table, options)
        names = [
            table.label(at) if table.header else f"column{at + 1}" for at in range(table.width)
        ]
        names = [
            f"{name}_{at + 1}" if name in names[:at] else name for at, name in enumerate(names)
        ]
        parts.append(pa.table(cells, names=names))
        warnings += table.warnings + skipped
    whole = pa.concat_tables(parts, promote_options="permissive")
    database.register("cells", whole)
    columns = [_typed(database, name) for name in whole.column_names]
    database.execute(f"CREATE VIEW data AS SELECT {', '.join(columns)} FROM cells")
    return warnings


def _typed(database: duckdb.DuckDBPyConnection, name: str) -> str:
    column = '"' + name.replace('"', '""') + '"'
    cell = f"nullif(trim({column}), '')"
    tests = [
        f"bool_and(regexp_full_match(cell, '{pattern}') AND try_cast(cell AS {kind}) NOTNULL)"
        for kind, pattern in _TYPES.items()
    ]
    filled = f"SELECT {cell} AS cell FROM cells"
    [fits] = database.sql(
        f"SELECT {', '.join(tests)} FROM ({filled}) WHERE cell NOTNULL"
    ).fetchall()
    kind = next((kind for kind, fit in zip(_TYPES, fits, strict=True) if fit), "TEXT")
    if kind == "DOUBLE" and names_an_id(name):  # 4.10 is not 4.1
        kind = "TEXT"
    return f"{cell}::{kind} AS {column}"


def _listed(paths: Sequence[str]) -> str:
    return f"[{', '.join(map(literal, paths))}]"
