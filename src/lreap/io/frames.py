"""Tables whose columns have names and types of their own, such as frames."""

import io
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import pandas as pd
import pyarrow as pa
from duckdb import DuckDBPyConnection

from lreap.data.vocabulary import as_text
from lreap.errors import LreapError
from lreap.io.columns.roles import NUMERIC_ROLES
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
            if pa.types.is_nested(field.type) and not field.name.isdecimal():
                raise LreapError(
                    f"{self.source}: {self.label(columns[field.name])} holds lists or records. "
                    f"Give one {field.name} a row."
                )
        database.register("frame", table)
        cells = [f'{_text_sql(field.name, field.type)} AS "{field.name}"' for field in table.schema]
        blank = " AND ".join(f'frame."{role}" IS NULL' for role in columns)
        return f"SELECT {', '.join(cells)}, {blank} AS ignored, false AS ragged FROM frame"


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
