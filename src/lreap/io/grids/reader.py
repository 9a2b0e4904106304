"""A users-by-items grid, with or without labels."""

import io
import math
import zipfile
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pandas as pd

from lreap import limits
from lreap.data.origin import Origin, quoted
from lreap.data.vocabulary import as_text
from lreap.errors import LreapError
from lreap.io import parquet, spreadsheets
from lreap.io.cells import NO_VALUE, SHEET_ERRORS, number
from lreap.io.columns.roles import PAIRS
from lreap.io.entries import Entries, TextColumn, check_count
from lreap.io.files import File, kind_of, text_blocks
from lreap.io.frames import as_pandas
from lreap.io.grids.layout import GridLayout, find_grid_layout
from lreap.io.options import Options
from lreap.io.room import require_room
from lreap.io.scan import usable, why_unusable
from lreap.io.table import HEAD_ROWS
from lreap.io.text.layout import UNCLOSED_QUOTE, Row, find_separator, split_rows, tidy

# Beside `total`, of which any table gets a warning.
_TOTALS = frozenset({"sum", "mean", "average"})


def scan_grid(source: object, options: Options) -> Entries:
    """The filled cells of a file or a frame. A bad cell is skipped alone, not with its row."""
    name = "the frame"
    if isinstance(source, Path | zipfile.Path):
        name = str(source)
        if kind_of(source) in parquet.KINDS:
            source = parquet.parquet_frame(source)
    if isinstance(source, Path | zipfile.Path):
        header: list[Row] = []
        rows = _file_rows(source, options)
    else:
        header, rows = _frame_rows(as_pandas(source))
    # A row of bare separators is kept: it is a user with no ratings, and the next is counted on.
    rows = (row for row in rows if (row.cells or row.width > 1) and not row.is_remark)
    head = [*header, *islice(rows, HEAD_ROWS)]
    if not any(row.cells for row in head):
        raise LreapError(f"{name} is empty. Check the step that wrote it.")
    layout = find_grid_layout(name, head, options, has_header=bool(header))
    # In text, #N/A is one more way to spell a gap. In a sheet, a formula has failed.
    is_sheet = isinstance(source, File) and kind_of(source) in spreadsheets.KINDS
    gaps = NO_VALUE - {"#n/a"} if is_sheet else NO_VALUE
    return _gather(name, chain(head[layout.skip :], rows), layout, gaps, options)


def _file_rows(file: File, options: Options) -> Iterator[Row]:
    if kind_of(file) in spreadsheets.KINDS:
        return split_rows(str(file), io.StringIO(spreadsheets.sheet_as_csv(file, ())[1]), ",")
    blocks = text_blocks(file, options.encoding)
    first = next(blocks, "\n")
    sep = options.sep or find_separator(str(file), first, PAIRS)
    lines = (line for block in chain([first], blocks) for line in io.StringIO(tidy(block, sep)))
    return split_rows(str(file), lines, sep)


def _frame_rows(frame: pd.DataFrame) -> tuple[list[Row], Iterator[Row]]:
    """The header if there is one, and the rows. An axis that only counts from 0 has no labels."""

    def counts(index: "pd.Index[str]") -> bool:
        return index.name is None and index.equals(pd.RangeIndex(len(index)))

    def row(line: int, label: object, cells: Iterable[object], gaps: Iterable[bool]) -> Row:
        texts = ["" if gap else as_text(cell) for cell, gap in zip(cells, gaps, strict=True)]
        texts = [as_text(label)] * indexed + texts
        return Row(line, line, texts, len(texts))

    indexed = not counts(frame.index)
    has_header = indexed or not counts(frame.columns)
    gaps = frame.isna().to_numpy()
    rows = enumerate(frame.itertuples(name=None))
    return (
        [row(0, "user", frame.columns, frame.columns.to_flat_index().isna())] * has_header,
        (row(at + 1, label, cells, gaps[at]) for at, (label, *cells) in rows),
    )


def _gather(
    source: str, rows: Iterator[Row], layout: GridLayout, gaps: frozenset[str], options: Options
) -> Entries:
    missing = number(options.missing or "")

    @lru_cache(maxsize=100_000)
    def value_of(cell: str) -> float:
        """NaN for unrated, and infinity for a cell that is neither that nor a number."""
        value = number(cell)
        if cell.lower() in gaps or cell == options.missing or value == missing:
            return math.nan
        return math.inf if math.isnan(value) else value

    # The last stands for every column beyond the items.
    named = np.array([*map(_is_id, layout.items), False])
    users, columns, values = [], [], []
    filled, bad_cells, first_fault = 0, 0, ""
    for count, row in enumerate(rows, 1):
        cells = row.cells[layout.users_labelled :]
        user = "".join(row.cells[:1]) if layout.users_labelled else str(count)
        numbers = np.fromiter(map(value_of, cells), np.float64, len(cells))
        rated = np.flatnonzero(~np.isnan(numbers))
        good = usable(numbers[rated], options.scale) & _is_id(user)
        good &= named[np.minimum(rated, len(layout.items))]
        if row.last_line > row.line and not (good.all() and len(rated)):
            raise LreapError(f"{source}, line {row.line} {UNCLOSED_QUOTE}")
        if not good.all():
            bad_cells += int((~good).sum())
            at = int(rated[good.argmin()])
            first_fault = first_fault or (
                f"line {row.line}, column {at + 1 + layout.users_labelled}: "
                + _fault(cells[at], numbers[at], user, options)
            )
            if not options.skip_bad_rows:
                raise LreapError(
                    f"{source}, {first_fault}. Mend it, or pass --missing if it means "
                    "unrated, --labelled if the first row and column are ids, or --skip-bad-rows "
                    "to leave such cells out."
                )
        require_room(source, filled := filled + len(rated))
        users.append(user)
        columns.append(rated[good].astype(np.int32))
        values.append(numbers[rated[good]])
    check_count(source, "user", len(users))
    codes = np.concatenate([*columns, np.empty(0, np.int32)])
    texts = {
        "user": TextColumn.of(users, np.repeat(np.arange(len(users)), [len(c) for c in columns])),
        "item": TextColumn.of(layout.items, codes),
    }
    used = {
        "user": "first column" if layout.users_labelled else "row number",
        "item": "first row" if layout.items_labelled else "column number",
        "rating": "cells",
    }
    warnings = list(layout.warnings)
    if bad_cells:
        warnings.append(f"{source}: bad cells skipped: {bad_cells:,}. First, {first_fault}.")
    for role, last in {"user": users[-1:], "item": layout.items[-1:]}.items():
        if "".join(last).casefold() in _TOTALS:
            warnings.append(
                f"{source}: {last[0]!r} was read as one more {role}. If it is a sum, delete it."
            )
    origin = Origin(source, "users-by-items grid", used, bad_cells, tuple(warnings))
    return Entries(texts, np.concatenate([*values, []]), None, origin)


def _is_id(name: str) -> bool:
    return 0 < len(name) <= limits.MAX_ID_CHARACTERS and name not in SHEET_ERRORS


def _fault(cell: str, value: float, user: str, options: Options) -> str:
    if not usable(np.array(value), options.scale):
        return f"the rating {quoted(cell)} {why_unusable(cell, options.scale)}"
    no_id = f"has no id, or one past the limit of {limits.MAX_ID_CHARACTERS:,} characters"
    return (
        f"this is beyond the last item, or its item {no_id}"
        if _is_id(user)
        else f"the user {no_id}"
    )
