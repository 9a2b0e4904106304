"""What every form of table offers, once it is open."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

from duckdb import DuckDBPyConnection

from lreap.data.origin import quoted

# The rows that show a table's layout.
HEAD_ROWS = 200


class Table(ABC):
    """Rows of cells that SQL can read, and that a message can point to."""

    source: str
    form: str
    header: list[str] | None
    width: int
    warnings: tuple[str, ...] = ()
    # Whether an apostrophe before a formula's sign is a guard, and no part of the text.
    guards_formulas = False

    @abstractmethod
    def select(self, database: DuckDBPyConnection, columns: Mapping[str, int]) -> str:
        """SQL for every row in order, with a text column for each role, and two flags.

        `ignored` marks a row that holds no data, such as a blank one. `ragged` marks one with
        cells beyond the last column. A column with a number in place of a role may hold lists.
        """

    @abstractmethod
    def sample(self, column: int, rows: int = HEAD_ROWS) -> list[str]:
        """The column's cells in the first rows, as text, with "" for a gap."""

    def place(self, row: int) -> str:
        """Where a user would look for one of the selected rows, counted from 0."""
        return f"row {row + 1}"

    def unreadable(self, database: DuckDBPyConnection) -> list[tuple[Any, ...]]:
        """The place and the fault of each row that the last query could not split into cells."""
        return []

    @property
    def ragged_fault(self) -> str:
        return (
            f"there are more than {self.width} cells; a cell that holds the separator, as a "
            "decimal comma may, needs quotes"
        )

    @property
    def shape(self) -> str:
        """The start of a message about its columns."""
        names = f"({', '.join(map(quoted, self.header[:20]))})" if self.header else "and no header"
        return f"{self.source} has {self.width} column{'s' * (self.width != 1)} {names}"

    def label(self, column: int) -> str:
        name = self.header[column] if self.header else ""
        return name or f"column {column + 1}"
