"""Text with a separator between its cells. Our code finds the layout, and DuckDB parses."""

from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any

from duckdb import DuckDBPyConnection

from lreap import limits
from lreap.errors import LreapError
from lreap.io.cells import SHEET_ERRORS, literal
from lreap.io.columns.roles import ITEMS, Roles
from lreap.io.options import Options
from lreap.io.room import require_room
from lreap.io.table import HEAD_ROWS, Table
from lreap.io.text.item_layout import find_item_layout, find_item_separator
from lreap.io.text.layout import (
    SEPARATORS,
    UNCLOSED_QUOTE,
    find_layout,
    find_separator,
    has_quoting,
    head_rows,
    split_rows,
    tidy,
)
from lreap.io.text.quotes import has_plain_lines, open_cell, rest_of_cell, row_test
from lreap.overwriting import RESULTS, kind_of_table

# DuckDB drops the rest of a file after a quote that is never closed, and reports nothing. This
# last line is a remark to a sound file; in that one it closes the quote wrongly, which is reported.
_END = '```"end"\n'
_SWALLOWS = (
    "opens a quotation mark that swallows the lines after it, which look like rows. Close it, or "
    'write a mark that belongs to the text twice ("") inside quotes. If the cell does hold such '
    "lines, save the table as Parquet or JSON Lines."
)


class DelimitedTable(Table):
    """Copies the text to `copy`, so that DuckDB meets one encoding and one kind of line end."""

    def __init__(
        self, source: str, blocks: Iterator[str], copy: Path, roles: Roles, options: Options
    ) -> None:
        first = next(blocks, "\n")
        self.source, self._copy = source, copy
        if roles is ITEMS:
            self._sep = sep = options.sep or find_item_separator(source, first, options.item_ids)
        else:
            self._sep = sep = options.sep or find_separator(source, first, roles)
        self._quoting = has_quoting(sep, roles)
        rows = head_rows(source, first, sep, roles)
        if not rows:
            raise LreapError(f"{source} is empty. Check the step that wrote it.")
        self._cells = max(len(row.cells) for row in rows) + 1
        self._check_width(self._cells - 1, max(rows, key=lambda row: len(row.cells)).line)
        if roles is ITEMS:
            layout = find_item_layout(source, rows, options.item_ids)
        else:
            layout = find_layout(source, rows, roles, options.columns)
        self.header, self.width, self.warnings = layout.header, layout.width, layout.warnings
        # In anyone else's file, an apostrophe may belong to the id.
        self.guards_formulas = kind_of_table(self.header or []) == RESULTS
        self._head = [row for row in rows if row.line > layout.skip and not row.is_remark]
        self._has_more = False
        self.form = f"text separated by {SEPARATORS.get(sep, repr(sep))}, " + (
            "no header" if self.header is None else f"header on line {layout.skip}"
        )
        # Empty lines in place of those above the data keep every line's number.
        body = "\n" * layout.skip + first.split("\n", layout.skip)[-1]
        self._has_quotes, self._lines, are_plain = False, 0, True
        with copy.open("w", encoding="utf-8", newline="") as file:
            for block in chain([body], blocks):
                self._has_quotes |= self._quoting and '"' in block
                self._lines += block.count("\n")
                require_room(source, self._lines)
                file.write(block := tidy(block, sep))
                are_plain = are_plain and has_plain_lines(block)
            file.write(_END if self._has_quotes else "")
        if self._has_quotes and not are_plain:
            self._check_quoted_lines()

    def _check_width(self, cells: int, line: int) -> None:
        if cells > limits.MAX_COLUMNS:
            raise LreapError(
                f"{self.source}, line {line} has more than the limit of {limits.MAX_COLUMNS:,} "
                "columns. If the file is a users-by-items grid, pass --wide."
            )

    def _check_quoted_lines(self) -> None:
        """Refuse what DuckDB would pass over in silence, or choke on."""
        opens = open_cell(self._sep)
        is_row = row_test([row.cells for row in self._head], self._sep)
        with self._copy.open("rb") as file:
            lines = enumerate(file, 1)
            for at, line in lines:
                # It keeps a copy of a rejected line for each cell too many.
                if len(line) > limits.MAX_COLUMNS:
                    unquoted = b"".join(line.split(b'"')[::2])
                    self._check_width(unquoted.count(self._sep.encode()) + 1, at)
                if line.count(b'"') % 2 and opens.match(line):
                    rest = (other for other in rest_of_cell(lines) if other.strip())
                    inside = [*map(is_row, islice(rest, 20))]
                    if is_row(line) and 2 * sum(inside) >= len(inside) > 0:
                        raise LreapError(f"{self.source}, line {at} {_SWALLOWS}")
                    deque(rest, maxlen=0)

    def sample(self, column: int, rows: int = HEAD_ROWS) -> list[str]:
        if rows > HEAD_ROWS and not self._has_more:
            with self._copy.open(encoding="utf-8") as lines, suppress(LreapError):
                split = split_rows(self.source, lines, self._sep, self._quoting)
                data = (r for r in split if r.cells not in ([], self.header) and not r.is_remark)
                self._head, self._has_more = list(islice(data, rows)), True
        return ["".join(row.cells[column : column + 1]) for row in self._head[:rows]]

    def select(self, database: DuckDBPyConnection, columns: Mapping[str, int]) -> str:
        used = sum(len(cell) for at in columns.values() for cell in self.sample(at))
        share = used / max(
            sum(len(cell) for row in self._head[:HEAD_ROWS] for cell in row.cells), 1
        )
        require_room(self.source, self._lines, share * self._copy.stat().st_size)
        cells = [f"c{at}" for at in range(self._cells)]
        blank = [f"({cell} IS NULL OR trim({cell}, ' \t\u00a0') = '')" for cell in cells]
        # Each test starts with a cheap one, as nearly every row fails it.
        remark = f"((c0 ^@ '#' AND c0 NOT IN {SHEET_ERRORS}) OR c0 ^@ '```' OR {blank[0]})"
        ignored = f"CASE WHEN c1 IS NULL OR c1 < '!' THEN {' AND '.join([remark, *blank[1:]])}"
        if self.header:  # files that were joined repeat it
            same = [f"trim(c{at}) = {literal(self.header[at])}" for at in columns.values()]
            last = max(columns.values())
            ignored += (
                f" WHEN contains(c{last}, {literal(self.header[last])}) THEN {' AND '.join(same)}"
            )
        quote = literal('"' if self._has_quotes else "")
        chosen = ", ".join(f'c{at} AS "{role}"' for role, at in columns.items())
        # DuckDB cannot pad short rows in parallel where a quoted cell may span lines.
        return f"""
            SELECT {chosen}, coalesce({ignored} END, false) AS ignored,
                NOT ({" AND ".join(blank[self.width :])}) AS ragged
            FROM read_csv(
                {literal(str(self._copy))}, auto_detect = false, header = false,
                delim = {literal(self._sep)}, quote = {quote}, escape = {quote}, new_line = '\\n',
                columns = {dict.fromkeys(cells, "VARCHAR")}, null_padding = true,
                parallel = {not self._has_quotes}, hive_partitioning = false,
                strict_mode = {self._has_quotes}, store_rejects = {self._has_quotes},
                max_line_size = {2 * limits.MAX_LINE_BYTES})"""

    def place(self, row: int) -> str:
        with self._copy.open(encoding="utf-8") as lines:
            rows = split_rows(self.source, lines, self._sep, self._quoting)
            found = next(islice(rows, row, None), None)
        return f"line {found.line}" if found else super().place(row)

    def unreadable(self, database: DuckDBPyConnection) -> list[tuple[Any, ...]]:
        if not self._has_quotes:  # every line is then a row, and the spare column shows excess
            return []
        rejects = database.sql("""
            SELECT line, bool_and(error_type = 'TOO MANY COLUMNS'),
                bool_or(contains(trim(csv_line, chr(10)), chr(10)) OR error_type::TEXT ^@ 'LINE')
            FROM reject_errors GROUP BY line ORDER BY line""").fetchall()
        for line, too_many, runs_on in rejects:
            if runs_on and not too_many:  # skipping it would lose an unknown number of rows
                raise LreapError(f"{self.source}, line {line} {UNCLOSED_QUOTE}")
        return [
            (
                f"line {line}",
                self.ragged_fault if too_many else "text follows a closing quotation mark",
            )
            for line, too_many, _ in rejects
        ]
