"""Tables whose columns have names and types of their own, such as frames."""

import io
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from duckdb import DuckDBPyConnection

from lreap.data.vocabulary import as_text
from lreap.errors import LreapError
from lreap.io.columns.roles import NUMERIC_ROLES
from lreap.io.room import require_room
from lreap.io.table import HEAD_ROWS, Table


class ArrowTable(Table):
    """`fetch` gives the column at a position, or only its first rows, which spares the rest."""

    def __init__(
        self,
        source: str,
        form: str,
        names: Sequence[object],
        fetch: Callable[[int, int | None], Any],
    ) -> None:
        self.source, self.form, self._fetch = source, form, fetch
        self.width = len(names)
        header = [str(name).strip() for name in names]
        self.header = None if header == [str(at) for at in range(self.width)] else header

    def sample(self, column: int, rows: int = HEAD_ROWS) -> list[str]:
        cells = self._fetch(column, rows)
        require_room(self.source, 0, text_bytes(cells))
        if pa.types.is_timestamp(cells.type):  # Python's own have no nanoseconds
            cells = cells.cast(pa.timestamp("us"), safe=False)
        return ["" if cell is None else as_text(cell) for cell in cells.to_pylist()]

    def select(self, database: DuckDBPyConnection, columns: Mapping[str, int]) -> str:
        table = pa.table({role: self._checked(role, at) for role, at in columns.items()})
        require_room(self.source, len(table), sum(map(text_bytes, table.columns)))
        database.register("frame", table)
        cells = [f'{_text_sql(field.name, field.type)} AS "{field.name}"' for field in table.schema]
        blank = " AND ".join(f'frame."{role}" IS NULL' for role in columns)
        return f"SELECT {', '.join(cells)}, {blank} AS ignored, false AS ragged FROM frame"

    def _checked(self, role: str, at: int) -> Any:
        column = self._fetch(at, None)
        if pa.types.is_nested(column.type) and not role.isdecimal():
            raise LreapError(
                f"{self.source}: {self.label(at)} holds lists or records. Give one {role} a row, "
                "as with --query 'SELECT ..., unnest(COLUMN, recursive := true) FROM data'."
            )
        if not pa.types.is_floating(column.type):
            return column
        exact = 2 ** (np.finfo(column.type.to_pandas_dtype()).nmant + 1)
        column = column.cast(pa.float32()) if pa.types.is_float16(column.type) else column
        if role in ("user", "item") and (pc.max(pc.abs(column)).as_py() or 0) >= exact:
            self.warnings += (
                f"{self.source}: {self.label(at)} holds floats too large to be exact, so ids may "
                "have been merged. Keep them as text or as whole numbers from the start.",
            )
        return column


def text_bytes(column: Any) -> int:
    """The size of an Arrow column once each row has its own copy of its text."""
    kind = column.type
    if not (pa.types.is_dictionary(kind) and "string" in str(kind.value_type)):
        return int(column.nbytes)
    return sum(
        pc.sum(
            pc.binary_length(chunk.dictionary.cast(pa.large_string())).take(chunk.indices)
        ).as_py()
        or 0
        for chunk in getattr(column, "chunks", [column])
    )


def _text_sql(role: str, kind: Any) -> str:
    cell = f'frame."{role}"'
    if pa.types.is_nested(kind):
        return cell
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    if pa.types.is_timestamp(kind) and role == "time":
        return f"epoch({cell})::TEXT"
    if pa.types.is_boolean(kind) and role in NUMERIC_ROLES:
        return f"{cell}::INTEGER::TEXT"
    if (pa.types.is_floating(kind) or pa.types.is_decimal(kind)) and role not in NUMERIC_ROLES:
        # One gap turns a column of whole ids into floats, and 7.0 is still user 7.
        return f"""CASE WHEN isnan({cell}) THEN NULL WHEN {cell} = floor({cell})
            AND abs({cell}) < 1e38 THEN {cell}::HUGEINT::TEXT ELSE {cell}::TEXT END"""
    return f"{cell}::TEXT"


def as_pandas(source: Any) -> pd.DataFrame:
    """A frame from another library, an array, a dict of columns or a list of rows, for pandas."""
    if isinstance(source, pd.DataFrame):
        return source
    try:
        if isinstance(source, Mapping) and any(isinstance(v, Mapping) for v in source.values()):
            raise TypeError("its keys could be users, items or column names")
        if source is None or isinstance(source, io.IOBase):
            raise TypeError("pandas would make a frame of it all the same")
        if hasattr(source := _collected(source), "__arrow_c_stream__"):
            if _is_polars(source):
                source = {column.name: _of_polars(column) for column in source.get_columns()}
            frame: pd.DataFrame = pa.table(source).to_pandas(integer_object_nulls=True)
            return frame
        # Left to itself, pandas turns whole numbers beside a gap into floats, and rounds them.
        lists = [*source.values()] if isinstance(source, Mapping) else [source]
        is_typed = all(hasattr(part, "dtype") for part in lists)
        return pd.DataFrame(source, dtype=None if is_typed else object)
    except (ValueError, TypeError) as error:
        raise LreapError(
            f"Cannot read a table from this {type(source).__name__}. Give a path, a pandas or "
            "polars frame, a list of (user, item, rating) rows, or a SciPy sparse matrix."
        ) from error


def _collected(source: Any) -> Any:
    """A lazy polars frame's content, or anything else as it is."""
    is_lazy = hasattr(source, "collect") and hasattr(source, "collect_schema")
    return source.collect() if is_lazy else source


def frame_table(source: Any, name: str = "the frame") -> Table:
    source = _collected(source)
    if _is_polars(source):
        series = source.get_columns()
        return ArrowTable(name, "frame", source.columns, lambda at, n: _of_polars(series[at][:n]))
    if hasattr(source, "__arrow_c_stream__") and not isinstance(source, pd.DataFrame | pd.Series):
        table = pa.table(source)
        return ArrowTable(name, "frame", table.column_names, lambda at, n: table.column(at)[:n])
    frame = as_pandas(source)
    return ArrowTable(name, "frame", [*frame.columns], lambda at, n: to_arrow(frame.iloc[:n, at]))


def _is_polars(source: object) -> bool:
    return hasattr(source, "get_columns") and hasattr(source, "to_arrow")


def _of_polars(series: Any) -> Any:
    """Arrow has no type for these, and would be handed an object's address in memory."""
    if str(series.dtype) in ("Object", "Int128", "UInt128"):
        return to_arrow(pd.Series(series.to_list(), dtype=object))
    return series.to_arrow()


def to_arrow(column: "pd.Series[Any]") -> Any:
    try:
        array = pa.array(column, from_pandas=True)
        if not isinstance(array.type, pa.BaseExtensionType):  # such as a period, by its number
            return array
    except (pa.ArrowException, OverflowError, TypeError):  # mixed types, as in [7, "7", "x"]
        pass
    return pa.array(column.astype(object).map(as_text, na_action="ignore"), from_pandas=True)
