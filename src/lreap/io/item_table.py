"""A table with a row for each item: its cells, and which columns hold the ids and the titles."""

import json
import os
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from lreap.arrays import Array
from lreap.data.origin import quoted
from lreap.data.vocabulary import Vocabulary, as_text
from lreap.errors import LreapError
from lreap.io.arff import arff_titles
from lreap.io.cells import is_number
from lreap.io.columns.names import is_row_counter, likeliest, loosely_named, usual_columns
from lreap.io.columns.roles import ITEMS
from lreap.io.files import TITLE_FILES, File, find_files, kind_of
from lreap.io.formats import open_table
from lreap.io.options import Options
from lreap.io.scan import cell_values, scan_cells
from lreap.io.table import Table

# The 19 flags that end each row of MovieLens-100K's u.item.
_GENRES = (
    "unknown|Action|Adventure|Animation|Children's|Comedy|Crime|Documentary|Drama|Fantasy|"
    "Film-Noir|Horror|Musical|Mystery|Romance|Sci-Fi|Thriller|War|Western"
)
_U_ITEM = ["item", "title", "released", "video_released", "url", "genres"]


@dataclass(frozen=True)
class ItemTable:
    """A column is an array of text, with "" for a gap, or a matrix with a vector for each row."""

    source: str
    form: str
    header: list[str] | None
    columns: list[Array]
    warnings: tuple[str, ...] = ()

    def label(self, at: int) -> str:
        return (self.header[at] if self.header else "") or f"column {at + 1}"

    def is_counter(self, at: int) -> bool:
        return bool(self.header and len(self.columns) > 1 and is_row_counter(self.header[at]))


def read_item_table(source: object, options: Options) -> ItemTable:
    """The rows of a frame, or of the files that a path names."""
    if isinstance(source, pd.DataFrame) and not _is_numbered(source.index):
        source = source.reset_index(allow_duplicates=True)
    if options.reads_sql(source) or not isinstance(source, str | os.PathLike):
        return _read(source, options)
    first, *others = parts = [read_item_file(f, options) for f in find_files(source, TITLE_FILES)]
    if any((p.header, len(p.columns)) != (first.header, len(first.columns)) for p in others):
        raise LreapError(f"The files of {source} differ in their columns. Make them alike.")
    columns = [_joined(pieces) for pieces in zip(*(part.columns for part in parts), strict=True)]
    warnings = tuple(warning for part in parts for warning in part.warnings)
    return replace(first, columns=columns, warnings=warnings)


def read_item_file(file: File, options: Options) -> ItemTable:
    if kind_of(file) == ".arff":
        titles = arff_titles(file, options.encoding)
        return ItemTable(
            str(file), "PREA's ARFF", ["item", "title"], [texts(titles), texts(titles.values())]
        )
    table = _read(file, replace(options, encoding=options.encoding or _published_encoding(file)))
    if file.name.lower() == "movies.dat" and not table.header and len(table.columns) == 3:
        return replace(table, header=["item", "title", "genres"])
    flags = table.columns[len(_U_ITEM) - 1 :]
    genres = np.array(_GENRES.split("|"))
    if table.header or len(flags) != len(genres) or not all({*f} <= {"0", "1"} for f in flags):
        return table
    tags = texts("|".join(genres[row]) for row in np.column_stack(flags) == "1")
    return replace(table, header=_U_ITEM, columns=[*table.columns[: -len(flags)], tags])


def texts(cells: Iterable[object]) -> Array:
    """Values as the cells of a text file would spell them."""
    return np.array([*map(_text, cells)], object)


def id_column(
    table: ItemTable, rated: Vocabulary | None, features: Collection[str] | None = None
) -> tuple[int, list[str]]:
    """The column of ids, and warnings. Names nominate it, and the rated ids decide.

    `features` are the columns of a catalogue that this table adds to; its ids may all be new.
    """
    plain = [at for at, cells in enumerate(table.columns) if cells.ndim == 1]
    plain = [at for at in plain if table.label(at) not in (features or ())] or plain
    named = [at for at in likeliest(table.header or [], "id") if at in plain]
    named = named or [at for at in loosely_named(table.header or [], "item") if _is_sku(table, at)]
    named = named or [at for at in plain if not table.is_counter(at)][:1] or plain[:1]
    if not named:
        raise LreapError(f"{table.source} has no column of ids. Add one, and call it item.")
    if rated is None:
        return named[0], []
    distinct = {at: {*table.columns[at]} - {""} for at in plain}
    matched = {at: len(distinct[at].intersection(rated)) for at in plain}
    rows = len(table.columns[0])

    def is_key(at: int) -> bool:
        """Small numbers match small ids by chance, so they need more to show."""
        enough = min(rows, len(rated)) / 2
        if all(map(is_number, distinct[at])) and not table.is_counter(at):
            enough = max(1.6 * enough, 20) if features is None else np.inf
        filled = int(np.count_nonzero(table.columns[at] != ""))
        return len(distinct[at]) >= 0.9 * filled and matched[at] >= enough

    best = max(named, key=matched.__getitem__)
    stronger = [at for at in plain if matched[at] > 4 * matched[best] and is_key(at)]
    if features is not None:
        stronger = [at for at in stronger if not table.is_counter(at)]
    chosen = max(stronger, key=matched.__getitem__, default=best)
    doubt = "{}: took {} for the ids, but {} could be them too. If it is, delete the former."
    return chosen, [
        doubt.format(table.source, quoted(table.label(chosen)), quoted(table.label(at)))
        for at in named
        if (matched[at] >= 0.9 * matched[chosen] > 0 or table.is_counter(chosen))
        and (table.columns[at] != table.columns[chosen]).any()
    ]


def _is_sku(table: ItemTable, at: int) -> bool:
    """Whether a column such as `Variant SKU` tells rows apart, where the first column does not."""
    first, cells = table.columns[0], table.columns[at]
    if first.ndim > 1 or cells.ndim > 1 or len({*first}) == len(first):
        return False
    filled = cells[cells != ""]
    return len({*filled}) == len(filled) > 0


def title_column(table: ItemTable, ids: int) -> int | None:
    """By its name, or without a header the text that follows the ids."""
    if table.header:
        at = usual_columns(table.header, ["title"]).get("title")
        return at if at is not None and table.columns[at].ndim == 1 else None
    if ids + 1 == len(table.columns) or table.columns[ids + 1].ndim > 1:
        return None
    cells = [cell for cell in table.columns[ids + 1] if cell]
    unlike_titles = sum(is_number(cell) or "|" in cell or cell[0] == "[" for cell in cells)
    is_title = 2 * unlike_titles <= len(cells) < 2 * len({*cells})
    return ids + 1 if is_title else None


def _read(source: object, options: Options) -> ItemTable:
    with open_table(source, ITEMS, options) as (database, table):
        cells, warnings = scan_cells(database, table, options)
    columns = [_as_array(table, column) for column in cells]
    return ItemTable(table.source, table.form, table.header, columns, table.warnings + warnings)


def _as_array(table: Table, column: Any) -> Array:
    kind = getattr(column.type, "value_type", None)
    if kind is not None and pa.types.is_floating(kind):
        rows = column.to_numpy()
        filled = np.array([row is not None and len(row) > 0 for row in rows], bool)
        if len({len(row) for row in rows[filled]}) == 1:  # too many numbers to go through text
            vectors = np.full((len(rows), len(rows[filled][0])), np.nan)
            vectors[filled] = np.stack(rows[filled])
            return vectors
    return texts(cell_values(table, column))


def _text(cell: object) -> str:
    if isinstance(cell, np.ndarray):
        cell = cell.tolist()
    if isinstance(cell, list | tuple | dict):
        return json.dumps(cell, ensure_ascii=False, default=str)
    if cell is None or (isinstance(cell, float) and np.isnan(cell)):
        return ""
    return str(cell).lower() if isinstance(cell, bool) else as_text(cell)


def _joined(pieces: tuple[Array, ...]) -> Array:
    alike = len({piece.shape[1:] for piece in pieces}) == 1
    return np.concatenate(pieces if alike else [texts(piece) for piece in pieces])


def _is_numbered(index: "pd.Index[Any]") -> bool:
    return index.name is None and index.dtype.kind == "i"


def _published_encoding(file: File) -> str | None:
    """The encoding that a MovieLens file has by its format."""
    folder = Path(str(file)).resolve().parent.name
    is_latin = file.name.lower() == "u.item" or (folder, file.name) == ("ml-1m", "movies.dat")
    return "latin-1" if is_latin else None
