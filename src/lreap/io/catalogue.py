"""What is known of items, from a table with a row for each."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from lreap import limits
from lreap.arrays import UNKNOWN
from lreap.data.catalogue import Catalogue
from lreap.data.origin import Origin
from lreap.data.vocabulary import Vocabulary
from lreap.errors import LreapError
from lreap.io.attributes import (
    attributes,
    checked_attributes,
    read_rows,
    require_match,
    stored_names,
)
from lreap.io.item_table import ItemTable, id_column, texts
from lreap.io.options import Options
from lreap.io.variants import with_variants_filled

log = logging.getLogger(__name__)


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
        matched = f", which lists {count:,} of the {len(rated):,} that have events"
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
    table = read_rows(source, "item", rated, options)
    at, doubts = id_column(table, rated, known.columns.keys() - {"title"} if known else None)
    table, notes = with_variants_filled(table, at)
    for note in notes:
        log.info("%s", note)
    if rated is not None and known is None:
        require_match(table, at, "item", rated)
    table = replace(table, warnings=(*table.warnings, *doubts))
    return checked_attributes(table, at, "item", known, options.skip_bad_rows)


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
    catalogue, origin = attributes(table, 0, "item", known)
    for warning in origin.warnings:
        log.warning("%s", warning)
    if known:
        old = known.items.positions(catalogue.items)
        for at, name in stored_names(table, 0, known).items():
            if name in known.columns:
                kept = (old != UNKNOWN) & [keys[at] not in record for record in records]
                catalogue.columns[name].values[kept] = known.columns[name].values[old[kept]]
    return catalogue
