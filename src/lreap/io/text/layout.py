"""From a text file's first lines: its separator, its header, and where its data starts."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, takewhile
from typing import NamedTuple

from lreap.data.origin import quoted
from lreap.errors import LreapError
from lreap.io.cells import NO_VALUE, SHEET_ERRORS, has_digit, is_number, number
from lreap.io.columns.asked import position_of, role_and_name
from lreap.io.columns.names import usual_columns
from lreap.io.columns.roles import EVENTS, ITEMS, PAIRS, RATINGS, Roles
from lreap.io.table import HEAD_ROWS
from lreap.io.text.quotes import unescaped

# In order of preference: `a;x;3,5` has a decimal comma, and `1::x::A|B` a list in a cell.
SEPARATORS = {
    "::": "'::'",
    "\t": "tabs",
    ";": "semicolons",
    "|": "'|'",
    ",": "commas",
    " ": "spaces",
}
_YEARS = range(1900, 2100)
UNCLOSED_QUOTE = (
    "opens a quotation mark that is not closed. Close it, or write a mark that belongs to the text "
    'twice ("") inside quotes.'
)
_SPARE_SPACES = re.compile(r'("[^"\n]*")|^ +| +$| +(?= )', re.MULTILINE)


class Row(NamedTuple):
    """Trimmed cells, without empty ones at the end, and the lines that they stand on."""

    line: int
    last_line: int
    cells: list[str]
    width: int  # with the empty cells at the end

    @property
    def filled(self) -> int:
        return len(self.cells) - self.cells.count("")

    @property
    def is_remark(self) -> bool:
        is_marked = self.filled == 1 and self.cells[0].startswith(("#", "```"))
        return is_marked and self.cells[0] not in SHEET_ERRORS


@dataclass(frozen=True)
class Layout:
    """`skip` lines come before the data. `width` columns are in use."""

    header: list[str] | None
    skip: int
    width: int
    warnings: tuple[str, ...] = ()


def tidy(block: str, sep: str) -> str:
    """Whole lines in which one `sep` parts two cells, and no more than a space leads a quote."""
    if "\\" in block and '\\"' in block:
        block = unescaped(block, sep)
    if sep == " ":
        block = block.replace("\t", " ")
        if block[0] == " " or any(spare in block for spare in ("  ", " \n", "\n ")):
            return _SPARE_SPACES.sub(r"\1", block)
    elif '"' in block and '  "' in block:  # the first search is much the quicker
        return re.sub(rf'(^|{re.escape(sep)}) +"', r'\1"', block, flags=re.MULTILINE)
    return block


def split_rows(source: str, lines: Iterable[str], sep: str, quoting: bool = True) -> Iterator[Row]:
    """A row for each line that is not empty. Too slow for the body of a long table."""
    # The csv module splits at one character only.
    mark = sep if len(sep) == 1 else "\x1f"
    reader = csv.reader(
        (line.replace(sep, mark) for line in lines),
        delimiter=mark,
        skipinitialspace=True,
        quoting=csv.QUOTE_MINIMAL if quoting else csv.QUOTE_NONE,
    )
    start = 1
    try:
        for cells in reader:
            if cells:
                yield Row(start, reader.line_num, _trimmed(cells), len(cells))
            start = reader.line_num + 1
    except csv.Error as error:
        raise LreapError(
            f"{source}, line {start} has a cell longer than the limit of "
            f"{csv.field_size_limit():,} characters. Look for a quotation mark that is not closed."
        ) from error


def has_quoting(sep: str, roles: Roles) -> bool:
    """In MovieLens's `::` file of titles, a quotation mark is a character like any other."""
    return not (sep == "::" and roles is ITEMS)


def head_rows(source: str, block: str, sep: str, roles: Roles) -> list[Row]:
    rows = split_rows(source, io.StringIO(tidy(block, sep)), sep, has_quoting(sep, roles))
    return list(islice((row for row in rows if row.cells), HEAD_ROWS))


def find_separator(source: str, block: str, roles: Roles) -> str:
    """The separator that makes the most lines look like rows of such a table."""
    lines = list(islice(io.StringIO(block), HEAD_ROWS))

    def merit(sep: str) -> tuple[bool, float, int]:
        try:
            rows = head_rows(source, "".join(lines), sep, roles)
        except LreapError:
            return False, 0, 0
        full = [row.cells[:50] for row in rows if len(row.cells) >= len(roles.needed)]
        named = any(len(usual_columns(cells, roles.all)) >= len(roles.needed) for cells in full)
        # Spaces also stand inside ids and after other separators, so they need a wide lead.
        count = len(full) * (0.4 if sep == " " else 1)
        return named, count, sum(any(map(is_number, cells)) for cells in full)

    best = max([sep for sep in SEPARATORS if sep in block] or [","], key=merit)
    # Split as events, a table with no ratings gets the message that fits it.
    return (
        find_separator(source, block, EVENTS) if roles is RATINGS and not merit(best)[1] else best
    )


def find_layout(source: str, rows: list[Row], roles: Roles, asked: Sequence[str] | None) -> Layout:
    """Tell titles and a header from data. What may be data is never passed over in silence."""
    at = _named_header(rows, roles, asked)
    warnings: tuple[str, ...] = ()
    if at is None:
        at, warnings = _unnamed_header(source, rows, roles, asked)
    if at is not None:
        header = rows[at].cells
        # An event needs no number, so any row as wide as the header could be one.
        wide = roles is EVENTS and any(row.filled == len(header) for row in rows[:at])
        if wide or any(map(_has_rating, rows[:at])):
            warnings += titled(source, rows, at)
        if header[0] == "#" and all(row.width < len(header) for row in rows[at + 1 :]):
            header = header[1:]  # a remark that names the columns, as in `# user item rating`
        return Layout(header, rows[at].last_line, len(header), warnings)
    start = next((at for at, row in enumerate(rows) if not is_title(row)), 0)
    warnings += titled(source, rows, start)
    body = [row for row in rows[start:] if not row.is_remark] or rows
    full = [row for row in body if row.width >= len(roles.needed)] or body
    [(usual, _)] = Counter(row.width for row in full).most_common(1)
    width = max(len(row.cells) for row in full if row.width == usual)
    return Layout(None, rows[start].line - 1, width, warnings)


def titled(source: str, rows: list[Row], start: int) -> tuple[str, ...]:
    """A warning, if rows above the one at `start` are passed over."""
    shown = [quoted(" ".join(row.cells)) for row in rows[:start] if not row.is_remark]
    above = f"{source}: took what stands above line {rows[start].line} for a title"
    return (f"{above}: {shown[0]}.",) if shown else ()


def _trimmed(cells: list[str]) -> list[str]:
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def is_title(row: Row) -> bool:
    return row.filled == len(row.cells) == 1 and not is_number(row.cells[0])


def _has_rating(row: Row) -> bool:
    return row.filled >= len(RATINGS.needed) and any(map(is_number, row.cells))


def _has_id(row: Row) -> bool:
    return row.filled >= len(EVENTS.needed) and any(map(has_digit, row.cells))


def _named_header(rows: list[Row], roles: Roles, asked: Sequence[str] | None) -> int | None:
    """The first row with the names that were asked for, or with the usual ones."""
    names = _names(asked)
    if all(row.filled == 1 for row in rows) and usual_columns(rows[0].cells, ["item"]):
        return 0  # one person's events
    for at, row in enumerate(rows):
        if names and all(position_of(name, row.cells) is not None for name in names):
            return at
        usual = len(usual_columns(row.cells, roles.all))
        if usual >= len(roles.needed) or (usual >= 2 and not _has_rating(row)):
            # Under rows of its own width it is no header, unless those cannot be data.
            above = [other for other in rows[:at] if len(other.cells) == len(row.cells)]
            if roles.ignores_rest:
                return None if above else at
            if any(map(_has_rating, above)) and not (len(above) == 1 and _is_dated(above[0])):
                return None
            return at + _best_named([row, *takewhile(lambda r: not _has_rating(r), rows[at + 1 :])])
    return None


def _names(asked: Sequence[str] | None) -> list[str]:
    return [name for _, name in map(role_and_name, asked or ()) if name and not name.isdecimal()]


def _is_dated(row: Row) -> bool:
    """Whether its only number is a year, as in the title `My 2024 ratings` split at spaces."""
    numbers = [number(cell) for cell in row.cells if is_number(cell)]
    return len(numbers) == 1 and numbers[0] in _YEARS


def _best_named(rows: list[Row]) -> int:
    """A title such as `Film ratings by user` has usual names too, but fewer, or among others."""
    merits = [(len(usual_columns(row.cells, RATINGS.all)), -row.filled) for row in rows]
    return merits.index(max(merits))


def _unnamed_header(
    source: str, rows: list[Row], roles: Roles, asked: Sequence[str] | None
) -> tuple[int | None, tuple[str, ...]]:
    """A header in words of the user's own: the row above the first rating, if it is unlike it."""
    is_data = _has_id if roles is EVENTS else _has_rating
    first = next((at for at, row in enumerate(rows) if is_data(row)), None)
    top = next((at for at, row in enumerate(rows) if not is_title(row)), 0)
    at = top
    if first is not None and not roles.ignores_rest:
        at = next((at for at in range(top, first) if rows[at].filled >= len(roles.needed)), top)
    row, below = rows[at], rows[at + 1 :]
    shown = f"{source}: took line {row.line} ({quoted(', '.join(row.cells))})"
    if row.cells == [str(count) for count in range(max(3, len(row.cells)))] and below:
        return None, (f"{shown} for data. If it is a header that pandas wrote, delete it.",)
    if row.filled < len(roles.needed) or resembles(row, below):
        return None, ()
    if _names(asked):
        return at, ()
    if usual_columns(row.cells, (*roles.all, *["session"] * (roles is EVENTS))):
        return at, (f"{shown} for a header.",) if roles is PAIRS else ()
    is_unlike = roles is EVENTS and below and all(map(_has_id, below)) and not _has_id(row)
    if is_unlike or (first not in (None, at) and row.filled >= len(RATINGS.needed)):
        return at, (f"{shown} for a header, as it holds no number.",)
    if roles.ignores_rest and below and all(any(map(is_number, r.cells)) for r in below):
        # Two words may well be two ids, and one row too many does less harm than one lost.
        return None, (
            f"{shown} for data. If it is a header, call its columns {','.join(roles.needed)}.",
        )
    return None, ()


def resembles(row: Row, below: list[Row]) -> bool:
    """Whether a cell is a number, a gap, or like the cells beneath it, as `u1` is like `u27`."""
    for at, cell in enumerate(row.cells):
        if is_number(cell) or (cell.lower() in NO_VALUE and at > 0):
            return True
        beneath = {_shape(r.cells[at]) for r in below if at < len(r.cells) and r.cells != row.cells}
        if cell and _shape(cell) in beneath:
            return True
    return False


def _shape(cell: str) -> str:
    return re.sub(r"\d+", "0", cell)
