"""The separator and header of a table of items, whose cells may hold anything."""

import io
from collections import Counter
from collections.abc import Container
from itertools import islice

from lreap.data.origin import quoted
from lreap.errors import LreapError
from lreap.io.cells import has_digit, is_number
from lreap.io.columns.names import is_usual, usual_columns
from lreap.io.columns.roles import ITEMS
from lreap.io.text.layout import SEPARATORS, Layout, Row, head_rows, is_title, resembles, titled

# How many rows a title and the notes beneath it may take.
_TOP = 10


def find_item_separator(source: str, block: str, ids: Container[str]) -> str:
    """The separator that gives the most rows one width. Tags and titles hold separators too."""
    head = "".join(islice(io.StringIO(block), 1_000))

    def merit(sep: str) -> tuple[bool, int, int]:
        try:
            every = head_rows(source, head, sep, ITEMS)
        except LreapError:
            return False, 0, 0
        rows = [row for row in every if row.width > 1]
        width, count = max(Counter(row.width for row in rows).items(), key=_count, default=(0, 0))
        named = any(row.width >= width and _is_named(row) for row in rows[:_TOP])
        if sep == " " and (width != 2 or count < 0.9 * len(every)):
            return False, -1, 0
        keyed = sum(is_number(row.cells[0]) or row.cells[0] in ids for row in rows)
        return named, max(keyed, count) // (3 if sep == " " else 1), keyed + count

    return max([*(sep for sep in SEPARATORS if sep in head), ","], key=merit)


def find_item_layout(source: str, rows: list[Row], ids: Container[str]) -> Layout:
    """`ids` are items known from elsewhere: a row that starts with one is no header or title."""
    top = next((at for at, row in enumerate(rows) if not is_title(row) or row.cells[0] in ids), 0)
    named = [at for at, row in enumerate(rows[:_TOP]) if _is_named(row) and _is_top(rows, at, ids)]
    at = max(named, key=lambda at: rows[at].filled, default=top)
    row, below = rows[at], rows[at + 1 :]
    warnings = titled(source, rows, at) * (not named)
    if not named:
        # Words above a column in which every cell has a digit.
        columns = zip(row.cells, *(other.cells for other in below), strict=False)
        has_digits = below and any(all(map(has_digit, cells)) for _, *cells in columns)
        if row.cells[0] in ids or resembles(row, below) or not (has_digits or (ids and below)):
            # Where some titles hold bare commas, a longer row is no further column.
            width = min((r.width for r in rows[at:] if r.filled > 1), default=1)
            return Layout(None, row.line - 1, min(width, max(len(r.cells) for r in rows)), warnings)
        if not has_digits:
            shown = quoted(", ".join(row.cells))
            warnings += (f"{source}: took line {row.line} ({shown}) for a header.",)
    return Layout(row.cells, row.last_line, len(row.cells), warnings)


def _count(width_and_count: tuple[int, int]) -> int:
    return width_and_count[1]


def _is_named(row: Row) -> bool:
    """A category such as `Book` is a usual name too, but stands beside an id with digits."""
    is_named = usual_columns(row.cells[:50], ITEMS.all) or is_usual(row.cells[0], "user")
    return bool(is_named) and not has_digit(row.cells[0])


def _is_top(rows: list[Row], at: int, ids: Container[str]) -> bool:
    """Whether all that stands above could be a title."""
    is_data = any(row.cells[0] in ids or is_number(row.cells[0]) for row in rows[: at + 1])
    most = max(rows[at].filled - 1, 2 if rows[at].cells[0] else 1)
    is_whole = rows[at].filled > 1 or all(row.filled == 1 for row in rows)
    is_first = at == 0 or bool(usual_columns(rows[at].cells[:1], ITEMS.all)) or rows[at].filled > 2
    return is_whole and is_first and not is_data and all(row.filled <= most for row in rows[:at])
