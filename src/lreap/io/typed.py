"""Tables whose columns have names and types of their own: frames, Parquet and JSON Lines."""

import io
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from duckdb import DuckDBPyConnection

from lreap import limits
from lreap.data.vocabulary import as_text
from lreap.errors import LreapError
from lreap.io.cells import literal
from lreap.io.columns import NUMERIC_ROLES
from lreap.io.files import File, open_bytes
from lreap.io.table import Table
from lreap.io.text.layout import HEAD_ROWS


class ArrowTable(Table):
    """`fetch` gives the column at a position, so that unused columns are never converted."""

    def __init__(
        self, source: str, form: str, names: Sequence[object], fetch: Callable[[int], Any]
    ) -> None:
        self.source, self.form, self._fetch = source, form, fetch
        self.width = len(names)
        header = [str(name).strip() for name in names]
        self.header = None if header == [str(at) for at in range(self.width)] else header

    def sample(self, column: int) -> list[str]:
        cells = self._fetch(column)[:HEAD_ROWS].to_pylist()
        return ["" if cell is None else as_text(cell) for cell in cells]

    def select(self, database: DuckDBPyConnection, columns: Mapping[str, int]) -> str:
        table = pa.table({role: self._fetch(at) for role, at in columns.items()})
        for field in table.schema:
            if pa.types.is_nested(field.type):
                raise LreapError(
                    f"{self.source}: {self.label(columns[field.name])} holds lists or records. "
                    f"Give one {field.name} a row."
                )
        database.register("frame", table)
        cells = [f'{_text_sql(field.name, field.type)} AS "{field.name}"' for field in table.schema]
        blank = " AND ".join(f'frame."{role}" IS NULL' for role in columns)
        return f"SELECT {', '.join(cells)}, {blank} AS filler, false AS ragged FROM frame"


def _text_sql(role: str, kind: Any) -> str:
    cell = f'frame."{role}"'
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    if pa.types.is_timestamp(kind) and role == "time":
        return f"epoch({cell})::TEXT"
    if pa.types.is_boolean(kind) and role in NUMERIC_ROLES:
        return f"{cell}::INTEGER::TEXT"
    if (pa.types.is_floating(kind) or pa.types.is_decimal(kind)) and role not in NUMERIC_ROLES:
        # One gap turns a column of whole ids into floats, and 7.0 is still user 7.
        return f"""CASE WHEN isnan({cell}) THEN NULL WHEN {cell} = floor({cell})
            THEN try_cast({cell} AS HUGEINT)::TEXT ELSE {cell}::TEXT END"""
    return f"{cell}::TEXT"


def as_pandas(source: object) -> pd.DataFrame:
    """A frame from another library, an array, a dict of columns or a list of rows, for pandas."""
    if isinstance(source, pd.DataFrame):
        return source
    try:
        if isinstance(source, Mapping) and any(isinstance(v, Mapping) for v in source.values()):
            raise TypeError("its keys could be users, items or column names")
        if source is None or isinstance(source, io.IOBase):
            raise TypeError("pandas would make a frame of it all the same")
        if hasattr(source := _collected(source), "__arrow_c_stream__"):
            frame: pd.DataFrame = pa.table(source).to_pandas()
            return frame
        return pd.DataFrame(source)  # type: ignore[call-overload, no-any-return]
    except (ValueError, TypeError) as error:
        raise LreapError(
            f"Cannot read a table from this {type(source).__name__}. Give a path, a pandas or "
            "polars frame, a list of (user, item, rating) rows, or a SciPy sparse matrix."
        ) from error


def _collected(source: Any) -> object:
    """A lazy polars frame's content, or anything else as it is."""
    is_lazy = hasattr(source, "collect") and hasattr(source, "collect_schema")
    return source.collect() if is_lazy else source


def frame_table(source: object, name: str = "the frame") -> Table:
    source = _collected(source)
    if hasattr(source, "__arrow_c_stream__") and not isinstance(source, pd.DataFrame | pd.Series):
        table = pa.table(source)
        return ArrowTable(name, "frame", table.column_names, table.column)
    frame = as_pandas(source)
    return ArrowTable(name, "frame", list(frame.columns), lambda at: _to_arrow(frame.iloc[:, at]))


def _to_arrow(column: "pd.Series[Any]") -> Any:
    if column.dtype == "float16":
        column = column.astype("float32")
    try:
        return pa.array(column, from_pandas=True)
    except (pa.ArrowException, OverflowError):  # mixed types, as in [7, "7", "x"]
        return pa.array(column.astype(object).map(as_text, na_action="ignore"), from_pandas=True)


@contextmanager
def open_parquet(file: File) -> Iterator[Any]:
    with open_bytes(file) as content:
        try:
            yield pq.ParquetFile(content)
        except pa.ArrowException as error:
            raise LreapError(
                f"{file} is damaged, or is not Parquet ({error}). Export it again."
            ) from error


def parquet_table(file: File) -> Table:
    with open_parquet(file) as parquet:
        names = parquet.schema_arrow.names

    def fetch(at: int) -> Any:
        with open_parquet(file) as parquet:
            return parquet.read([names[at]]).column(names[:at].count(names[at]))

    return ArrowTable(str(file), "Parquet", names, fetch)


class JsonLinesTable(Table):
    """One object a line. The keys in the first lines are the columns."""

    form = "JSON Lines"

    def __init__(self, source: str, blocks: Iterator[str], copy: Path) -> None:
        self.source, self._copy = source, copy
        with copy.open("w", encoding="utf-8", newline="") as file:
            file.writelines(blocks)
        self._head = [_record(line) for _, line in islice(self._lines(), HEAD_ROWS)]
        keys = {key: None for record in self._head for key in record}
        if not keys:
            raise LreapError(
                f"{source} is not JSON Lines. Write one object a line, such as "
                '{"user": "a", "item": "x", "rating": 5}.'
            )
        self.header = self._keys = list(keys)
        self.width = len(keys)

    def _lines(self) -> Iterator[tuple[int, str]]:
        with self._copy.open(encoding="utf-8") as file:
            yield from ((at, line) for at, line in enumerate(file, 1) if line != "\n")

    def sample(self, column: int) -> list[str]:
        cells = [record.get(self._keys[column]) for record in self._head]
        return ["" if cell is None else as_text(cell) for cell in cells]

    def select(self, database: DuckDBPyConnection, columns: Mapping[str, int]) -> str:
        paths = [
            "/" + self._keys[at].replace("~", "~0").replace("/", "~1") for at in columns.values()
        ]
        # As in a frame, the number 7.0 is the id 7. A list or an object is no value at all.
        cells = [
            f"""CASE WHEN cells[{at}]::TEXT ^@ '"' THEN cells[{at}] ->> '$'
                WHEN left(cells[{at}]::TEXT, 1) NOT IN ('[', '{{', 'n')
                THEN regexp_replace(cells[{at}]::TEXT, '\\.0$', '') END AS "{role}" """
            for at, role in enumerate(columns, 1)
        ]
        # Read as lines and not by read_json, so that a broken line is one bad row.
        return f"""
            SELECT {", ".join(cells)}, trim(line, ' \t') = '' AS filler, NOT valid AS ragged
            FROM (
                SELECT line, json_valid(line) AS valid, CASE WHEN valid
                    THEN json_extract(line, [{", ".join(map(literal, paths))}]) END AS cells
                FROM read_csv(
                    {literal(str(self._copy))}, auto_detect = false, header = false,
                    delim = '\x01', quote = '', escape = '', columns = {{'line': 'VARCHAR'}},
                    max_line_size = {2 * limits.MAX_LINE_BYTES})
                WHERE line IS NOT NULL)"""

    def place(self, row: int) -> str:
        return f"line {next(islice(self._lines(), row, None))[0]}"

    @property
    def ragged_fault(self) -> str:
        return "this is not one whole JSON object"


def _record(line: str) -> dict[str, Any]:
    try:
        record = json.loads(line)
    except (ValueError, RecursionError):
        return {}
    return record if isinstance(record, dict) else {}
