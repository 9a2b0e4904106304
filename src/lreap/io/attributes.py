"""From a table with a row for each item, or for each user, to its ids and typed columns."""

import logging
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from lreap import limits
from lreap.arrays import Array
from lreap.data.catalogue import Catalogue, Column, Kind
from lreap.data.origin import Origin, quoted
from lreap.data.vocabulary import Vocabulary
from lreap.errors import LreapError
from lreap.io.amounts import decimal_mark
from lreap.io.columns.asked import position_of
from lreap.io.columns.kinds import Cells, kind_of_column, read_column
from lreap.io.diagnostics import id_diagnostics, label_diagnostics
from lreap.io.entries import check_count
from lreap.io.item_table import ItemTable, read_item_table, title_column
from lreap.io.options import Options
from lreap.io.table import HEAD_ROWS

log = logging.getLogger(__name__)

LEFT_OUT = "left out"
_PAST_THE_LIMIT = f"is past the limit of {limits.MAX_ID_CHARACTERS:,} characters"


def read_rows(source: object, noun: str, ids: Vocabulary | None, options: Options) -> ItemTable:
    """`noun` is "item" or "user", and `ids` are those that the events have."""
    table = read_item_table(source, replace(options, item_ids=ids or ()))
    if not table.columns or not len(table.columns[0]):
        raise LreapError(f"{table.source} holds no {noun}s. Check the step that wrote it.")
    return table


def require_match(table: ItemTable, at: int, noun: str, ids: Vocabulary) -> None:
    """Refuse a table that describes none of the events' items, or users."""
    cells = table.columns[at]
    if not any(cell in ids for cell in cells):
        raise LreapError(
            f"No column of {table.source} matches the {noun}s of the events. Ids are compared as "
            f"text: {quoted(table.label(at))} has {quoted(cells[0])}, and the events have "
            f"{quoted(ids.names[0])}. Spell them alike, or name another table."
        )


def checked_attributes(
    table: ItemTable, at: int, noun: str, known: Catalogue | None, skip_bad_rows: bool
) -> tuple[Catalogue, Origin]:
    """Like `attributes`, and logs every doubt about the table."""
    doubts = [*table.warnings]
    has_id = table.columns[at] != ""
    if skip_bad_rows and not has_id.all():
        table = replace(table, columns=[column[has_id] for column in table.columns])
        doubts.append(f"{table.source}: rows skipped for having no id: {(~has_id).sum():,}.")
    found, origin = attributes(table, at, noun, known)
    doubts += id_diagnostics(table.source, noun, found.items)
    for name, column in found.columns.items():
        doubts += label_diagnostics(table.source, name, column)
    origin = replace(origin, warnings=(*doubts, *origin.warnings))
    for warning in origin.warnings:
        log.warning("%s", warning)
    return found, origin


def attributes(
    table: ItemTable, at: int, noun: str, known: Catalogue | None
) -> tuple[Catalogue, Origin]:
    """The ids are the column `at`. A column that `known` has keeps its name and its kind."""
    ids = table.columns[at]
    _check_ids(table, at, noun)
    names = stored_names(table, at, known)
    old = known.columns if known else {}
    kinds = {place: _kind(name, table.columns[place], old) for place, name in names.items()}
    numeric = [table.columns[place] for place, kind in kinds.items() if kind == "number"]
    mark = decimal_mark(cell for cells in numeric if cells.ndim == 1 for cell in cells[:HEAD_ROWS])
    columns: dict[str, Column] = {}
    read_as = {table.label(at): "id"}
    warnings = []
    for place, name in names.items():
        cells = Cells(table.source, name, ids, table.columns[place], noun, mark)
        if name == "title" and (long := _too_long(cells.values)) is not None:
            raise LreapError(cells.fault(long, _PAST_THE_LIMIT))
        kind = kinds[place]
        if kind:
            columns[name], doubts = read_column(cells, kind, old.get(name))
            warnings += doubts
        read_as.setdefault(table.label(place), "title" if name == "title" else kind or LEFT_OUT)
    origin = Origin(table.source, table.form, read_as, warnings=tuple(warnings))
    return Catalogue(Vocabulary(ids), columns), origin


def stored_names(table: ItemTable, ids: int, known: Catalogue | None) -> dict[int, str]:
    """The name that each column of features is stored under."""
    title, theirs = title_column(table, ids), [*known.columns] if known else []
    names: dict[int, str] = {}
    for at in range(len(table.columns)):
        same = position_of(table.label(at), theirs)
        name = table.label(at) if same is None else theirs[same]
        if at == title and same is None:
            name = "title"
        if name in names.values() or len(name) > limits.MAX_ID_CHARACTERS:
            raise LreapError(
                f"{table.source}: the column name {quoted(name)} is used twice, or is too long. "
                "Rename a column."
            )
        if at == title or not (at == ids or table.is_counter(at)):
            names[at] = name
    return names


def _kind(name: str, cells: Array, old: Mapping[str, Column]) -> Kind | None:
    if name in old:
        return old[name].kind
    return "words" if name == "title" else kind_of_column(name, cells)


def _too_long(cells: Array) -> int | None:
    return next((at for at, cell in enumerate(cells) if len(cell) > limits.MAX_ID_CHARACTERS), None)


def _check_ids(table: ItemTable, at: int, noun: str) -> None:
    ids = table.columns[at]
    check_count(table.source, noun, len(ids))
    empty = np.flatnonzero(ids == "")
    if len(empty):
        raise LreapError(
            f"{table.source}: row {empty[0] + 1} of the {noun}s has no id in "
            f"{quoted(table.label(at))}. Give it one, or pass --skip-bad-rows to leave out such "
            f"rows ({len(empty):,} of {len(ids):,})."
        )
    if (long := _too_long(ids)) is not None:
        raise LreapError(f"{table.source}: the id {quoted(ids[long])} {_PAST_THE_LIMIT}.")
    seen: set[str] = set()
    for each in ids:
        if each in seen:
            rows = np.flatnonzero(ids == each) + 1
            raise LreapError(
                f"{table.source}: the {noun} {quoted(each)} has {len(rows):,} rows, first "
                f"{rows[0]} and {rows[1]}. Give each {noun} one row, with any tags joined by '|'."
            )
        seen.add(each)
