"""Quotation marks that do not mean what they do in standard CSV."""

import re
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from lreap.io.cells import has_digit, is_number
from lreap.limits import MAX_COLUMNS

_CLOSES = re.compile(rb'(?:[^"]|"")*+"')
_ESCAPED_CELL = r'"(?:[^"\\\n]|\\.)*+"'


def unescaped(block: str, sep: str) -> str:
    """With `""` for MySQL's `\\"`, on the lines that make sense in no other way."""
    mark = re.escape(sep)
    standard, escaped = (
        re.compile(rf'(?:(?:{cell}|(?:(?!{mark})[^"\n])*+)(?:{mark}|$))++')
        for cell in ('"(?:[^"\\n]|"")*+"', _ESCAPED_CELL)
    )

    def rewritten(cell: re.Match[str]) -> str:
        doubled = re.sub(r'\\(["\\])', lambda found: found[1].replace('"', '""'), cell[0])
        return doubled if '\\"' in cell[0] else cell[0]

    return "\n".join(
        re.sub(_ESCAPED_CELL, rewritten, line)
        if '\\"' in line and escaped.fullmatch(line) and not standard.fullmatch(line)
        else line
        for line in block.split("\n")
    )


def has_plain_lines(block: str) -> bool:
    """Whether every line is too short to pass the limit on columns, and has its marks in pairs."""
    text = np.frombuffer(block.encode(), np.uint8)
    ends = np.flatnonzero(text == ord("\n"))
    marks_before = np.searchsorted(np.flatnonzero(text == ord('"')), ends) if '"' in block else 0
    return np.diff(ends, prepend=0).max(initial=0) < MAX_COLUMNS and not np.any(marks_before & 1)


def open_cell(sep: str) -> re.Pattern[bytes]:
    """Matches a line whose last cell opens a quotation mark and does not close it."""
    mark = re.escape(sep)
    closed = rf'(?: ?"(?:[^"]|"")*+" *|(?! ?")(?:(?!{mark}).)*+){mark}'
    return re.compile(rf'(?:{closed})*+ ?"(?:[^"]|"")*+$'.encode())


def rest_of_cell(lines: Iterator[tuple[int, bytes]]) -> Iterator[bytes]:
    """The lines up to the one that closes an open cell."""
    for _, line in lines:
        yield line
        if _CLOSES.match(line):
            return


def row_test(rows: Sequence[list[str]], sep: str) -> Callable[[bytes], bool]:
    """Tells whether a line starts as these rows do, with numbers, codes and words in place."""
    columns = [*zip(*(cells for cells in rows if len(cells) > 1), strict=False)]
    traits = [
        (at, trait)
        for at, cells in enumerate(columns)
        # Further on, a few rows of one word do not show that the column is not prose.
        for trait in ([is_number, has_digit, _is_word] if at == 0 else [is_number])
        if all(trait(cell.partition("\n")[0]) for cell in cells)
    ]

    def looks_like_a_row(line: bytes) -> bool:
        cells = [cell.strip().strip('"') for cell in line.decode().split(sep)]
        is_prose = sep == "," and line.count(b",") == line.count(b", ") and len(columns) < 3
        fits = len(cells) >= len(columns) and all(trait(cells[at]) for at, trait in traits)
        return bool(traits) and fits and not is_prose

    return looks_like_a_row


def _is_word(cell: str) -> bool:
    return len(cell.split()) == 1
