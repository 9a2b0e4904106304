"""Columns that Spark, Hive and pyarrow keep in the names of folders, as in `event=view/`."""

from collections.abc import Mapping
from pathlib import PurePath
from typing import Any
from urllib.parse import unquote

from duckdb import DuckDBPyConnection

from lreap.io.cells import literal
from lreap.io.files import PARTITION
from lreap.io.table import HEAD_ROWS, Table

_NULL = "__HIVE_DEFAULT_PARTITION__"


def with_partitions(table: Table, path: str) -> Table:
    """The table, with a column for each such folder that its file lies in."""
    constants: dict[str, str] = {}
    for folder in PurePath(path).parents:
        found = PARTITION.fullmatch(folder.name)
        if not found:
            break
        name, value = map(unquote, found.groups())
        if table.header and name not in table.header:
            constants[name] = "" if value == _NULL else value
    return _Partition(table, constants) if constants else table


class _Partition(Table):
    def __init__(self, inner: Table, constants: Mapping[str, str]) -> None:
        self._inner = inner
        self._constants = dict(enumerate(constants.values(), inner.width))
        self.source = inner.source
        self.form = inner.form
        self.header = [*(inner.header or []), *constants]
        self.width = len(self.header)
        self.warnings = inner.warnings
        self.guards_formulas = inner.guards_formulas

    def select(self, database: DuckDBPyConnection, columns: Mapping[str, int]) -> str:
        own = {role: at for role, at in columns.items() if at not in self._constants}
        query = self._inner.select(database, own or {"0": 0})
        self.warnings = self._inner.warnings
        cells = [
            f'"{role}"' if role in own else f'{literal(self._constants[at])} AS "{role}"'
            for role, at in columns.items()
        ]
        return f"SELECT {', '.join(cells)}, ignored, ragged FROM ({query})"

    def sample(self, column: int, rows: int = HEAD_ROWS) -> list[str]:
        if column in self._constants:
            return [self._constants[column]] * len(self._inner.sample(0, rows))
        return self._inner.sample(column, rows)

    def place(self, row: int) -> str:
        return self._inner.place(row)

    def unreadable(self, database: DuckDBPyConnection) -> list[tuple[Any, ...]]:
        return self._inner.unreadable(database)

    @property
    def ragged_fault(self) -> str:
        return self._inner.ragged_fault
