"""What is known of items, from a table with a row for each."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from lreap import limits
from lreap.arrays import UNKNOWN, Array
from lreap.data.catalogue import Catalogue, Column
from lreap.data.origin import Origin, quoted
from lreap.data.vocabulary import Vocabulary
from lreap.errors import LreapError
from lreap.io.columns.asked import position_of
from lreap.io.columns.kinds import Cells, kind_of_column, read_column
from lreap.io.diagnostics import id_diagnostics, label_diagnostics
from lreap.io.entries import check_count
from lreap.io.item_table import ItemTable, id_column, read_item_table, texts, title_column
from lreap.io.options import Options
from lreap.io.variants import with_variants_filled

log = logging.getLogger(__name__)

LEFT_OUT = "left out"


def read_catalogue(
    source: object,
    rated: Vocabulary | None = None,
    *,
    known: Catalogue | None = None,
    encoding: str | None = None,
    skip_bad_rows: bool = False,
    table: str | None = None,
    query: str | None = None,
) -> Catalogue:
    """Read a catalogue from a file, a data set's name, a frame, or a database's table or query.

    The ids are the column that matches the `rated` items. With `known`, the catalogue that this
    one will add to, columns keep their names and kinds, and every item may be new.
    """
    if isinstance(source, Catalogue):
        return source
    options = Options.checked(
        encoding=encoding, skip_bad_rows=skip_bad_rows, table=table, query=query
    )
    catalogue, origin = catalogue_and_origin(source, rated, known, options)
    matched = ""
    if rated is not None:
        count = count_matched(catalogue, rated)
        matched = f", with {count:,} of the {len(rated):,} rated"
        if known:
            matched = f", {len(catalogue.items) - count:,} of them new"
    columns = ", ".join(f"{name}: {kind}" for name, kind in origin.columns.items())
    log.info(
        "Read a catalogue of %s item(s)%s (%s).", f"{len(catalogue.items):,}", matched, columns
    )
    return catalogue


def catalogue_and_origin(
    source: object, rated: Vocabulary | None, known: Catalogue | None, options: Options
) -> tuple[Catalogue, Origin]:
    """The origin's `columns` say how each column of the source was read."""
    table = read_item_table(source, replace(options, item_ids=rated or ()))
    if not table.columns or not len(table.columns[0]):
        raise LreapError(f"{table.source} holds no items. Check the step that wrote it.")
    at, doubts = id_column(table, rated, known.columns.keys() - {"title"} if known else None)
    table, notes = with_variants_filled(table, at)
    for note in notes:
        log.info("%s", note)
    ids = table.columns[at]
    if rated is not None and known is None and not any(item in rated for item in ids):
        raise LreapError(
            f"No column of {table.source} matches the rated items. Ids are text: "
            f"{quoted(table.label(at))} has {quoted(ids[0])}, and the ratings have "
            f"{quoted(rated.names[0])}. Spell them alike, or name another catalogue."
        )
    if options.skip_bad_rows and (missing := (ids == "").sum()):
        table = replace(table, columns=[column[ids != ""] for column in table.columns])
        doubts.append(f"{table.source}: rows skipped for having no id: {missing:,}.")
    catalogue, origin = _catalogue(table, at, known)
    doubts += id_diagnostics(table.source, "item", catalogue.items)
    for name, column in catalogue.columns.items():
        doubts += label_diagnostics(table.source, name, column)
    origin = replace(origin, warnings=(*table.warnings, *doubts, *origin.warnings))
    for warning in origin.warnings:
        log.warning("%s", warning)
    return catalogue, origin


def count_matched(catalogue: Catalogue, rated: Vocabulary) -> int:
    return int((rated.positions(catalogue.items) != UNKNOWN).sum())


def catalogue_of_records(
    records: Sequence[Mapping[str, Any]], known: Catalogue | None = None
) -> Catalogue:
    """A catalogue from dicts, each with an `item`. Columns keep their kinds in `known`.

    A key that a record lacks keeps the item's value in `known`, and None clears it.
    """
    keys = [*dict.fromkeys(["item", *(key for record in records for key in record)])]
    if len(keys) > limits.MAX_COLUMNS:
        raise LreapError(f"The items have more than the limit of {limits.MAX_COLUMNS:,} columns.")
    columns = [texts(record.get(key) for record in records) for key in keys]
    try:
        "".join([*keys, *np.concatenate(columns)]).encode()
    except UnicodeError as error:
        raise LreapError("The items hold text that is not valid Unicode.") from error
    table = ItemTable("The items", "records", keys, columns)
    catalogue, origin = _catalogue(table, 0, known)
    for warning in origin.warnings:
        log.warning("%s", warning)
    if known:
        old = known.items.positions(catalogue.items)
        for at, name in _names(table, 0, known).items():
            if name in known.columns:
                kept = (old != UNKNOWN) & [keys[at] not in record for record in records]
                catalogue.columns[name].values[kept] = known.columns[name].values[old[kept]]
    return catalogue


def _catalogue(table: ItemTable, at: int, known: Catalogue | None) -> tuple[Catalogue, Origin]:
    ids = table.columns[at]
    _check_ids(table.source, table.label(at), ids)
    columns: dict[str, Column] = {}
    read_as, warnings = {table.label(at): "id"}, []
    for place, name in _names(table, at, known).items():
        cells = Cells(table.source, name, ids, table.columns[place])
        like = known.columns.get(name) if known else None
        kind = like.kind if like else "words" if name == "title" else None
        kind = kind or kind_of_column(name, cells.values)
        if name == "title" and (long := _too_long(cells.values)) is not None:
            raise LreapError(cells.fault(long, _PAST_THE_LIMIT))
        if kind:
            columns[name], doubts = read_column(cells, kind, like)
            warnings += doubts
        read_as.setdefault(table.label(place), "title" if name == "title" else kind or LEFT_OUT)
    origin = Origin(table.source, table.form, read_as, warnings=tuple(warnings))
    return Catalogue(Vocabulary(ids), columns), origin


def _names(table: ItemTable, ids: int, known: Catalogue | None) -> dict[int, str]:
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


_PAST_THE_LIMIT = f"is past the limit of {limits.MAX_ID_CHARACTERS:,} characters"


def _too_long(cells: Array) -> int | None:
    return next((at for at, cell in enumerate(cells) if len(cell) > limits.MAX_ID_CHARACTERS), None)


def _check_ids(source: str, name: str, ids: Array) -> None:
    check_count(source, "item", len(ids))
    if len(empty := np.flatnonzero(ids == "")):
        raise LreapError(
            f"{source}: row {empty[0] + 1} of the items has no id in {quoted(name)}. Give it one, "
            "or delete the row."
        )
    if (long := _too_long(ids)) is not None:
        raise LreapError(f"{source}: the id {quoted(ids[long])} {_PAST_THE_LIMIT}.")
    first: dict[str, int] = {}
    for row, item in enumerate(ids, 1):
        if first.setdefault(item, row) != row:
            raise LreapError(
                f"{source}: the id {quoted(item)} is repeated, in rows {first[item]} and {row} of "
                "the items. Give each item one row, with its tags joined by '|'."
            )
