"""Events as Arrow tables, with ids as text, and back. A table needs no vocabulary to be read."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lreap.arrays import UNKNOWN, Array, Indices
from lreap.data.log import OPTIONAL, TEXT, EventLog, in_order
from lreap.data.vocabulary import Vocabulary
from lreap.errors import ModelFileError

# Each optional column of a table: the log's field, the type, and the cell of an event without one.
COLUMNS: dict[str, tuple[str, Any, object]] = {
    "rating": ("ratings", pa.float64(), None),
    "time": ("times", pa.float64(), None),
    "event": ("codes", pa.string(), ""),
    "session": ("sessions", pa.string(), ""),
    "count": ("counts", pa.int64(), 1),
    "value": ("amounts", pa.float64(), None),
    "id": ("ids", pa.string(), ""),
}


def schema_of(names: Any) -> Any:
    """Of the user, the item, and the named ones of `COLUMNS`."""
    optional = [(name, kind) for name, (_, kind, _) in COLUMNS.items() if name in names]
    return pa.schema([("user", pa.string()), ("item", pa.string()), *optional])


def table_of(log: EventLog) -> Any:
    """A row for each event, in the log's order."""
    columns = {
        "user": _texts(log.users.names, log.rows),
        "item": _texts(log.items.names, log.columns),
    }
    for name, (field, kind, _) in COLUMNS.items():
        cells = getattr(log, field)
        if cells is None:
            continue
        if field == "codes":
            columns[name] = _texts(np.array(log.kinds.names, object), cells)
        elif field == "sessions":
            columns[name] = _texts(np.append(log.session_names.names, ""), cells)
        else:
            cells = cells.astype(object) if field == "ids" else cells
            columns[name] = pa.array(cells, kind, from_pandas=True)
    return pa.table(columns)


def _texts(names: Array, places: Array) -> Any:
    used, places = np.unique(places, return_inverse=True)
    return pa.array(names[used], pa.string()).take(places)


def conformed(table: Any, schema: Any) -> Any:
    """The table with just these columns. One that it lacks is filled with blanks."""
    if table.schema.names == schema.names:
        return table
    columns = [
        table[field.name]
        if field.name in table.schema.names
        else pa.repeat(pa.scalar(COLUMNS[field.name][2], field.type), len(table))
        for field in schema
    ]
    return pa.table(columns, schema=schema)


def without_blank_columns(table: Any) -> Any:
    """So a part's file stays the same when another part gains a column."""
    blank = []
    for name in COLUMNS.keys() & table.schema.names:
        cell = COLUMNS[name][2]
        is_blank = table[name].is_null() if cell is None else pc.equal(table[name], cell)
        if pc.all(is_blank, min_count=0).as_py():
            blank.append(name)
    return table.drop_columns(blank)


def columns_of(outline: EventLog) -> list[str]:
    """The optional columns that a log has."""
    return [name for name, (field, *_) in COLUMNS.items() if getattr(outline, field) is not None]


def log_of(table: Any, outline: EventLog, rows: Indices | None = None) -> EventLog:
    """The table's events, with the items, kinds and columns of `outline`.

    With `rows`, those stand for the users. Without, the log has users of its own, in their order.
    """
    table = conformed(table, schema_of(columns_of(outline)))
    fields: dict[str, Any] = {}
    if rows is None:
        users, rows = _coded(table["user"])
        fields["users"] = Vocabulary(users)
    items, places = _coded(table["item"])
    columns = outline.items.positions(items)
    if np.count_nonzero(columns == UNKNOWN):
        raise ModelFileError("The histories have an item that the model lacks. Fit again.")
    for name in table.schema.names[2:]:
        field = COLUMNS[name][0]
        if field == "codes":
            kinds, codes = _coded(table[name])
            fields[field] = outline.kinds.codes(kinds)[codes]
        elif field == "sessions":
            fields["session_names"], fields[field] = _sessions(table[name])
        else:
            fields[field] = (
                table[name]
                .to_numpy()
                .astype(TEXT if field == "ids" else OPTIONAL[field].dtype, copy=False)
            )
    log = in_order(replace(outline, rows=rows, columns=columns[places], **fields))
    return log if log.order is None else replace(log, order=None)


def _coded(column: Any) -> tuple[list[str], Indices]:
    """The distinct texts as they first come, and each cell's place among them."""
    coded = column.combine_chunks().dictionary_encode()
    return coded.dictionary.to_pylist(), coded.indices.to_numpy()


def _sessions(column: Any) -> tuple[Vocabulary, Indices]:
    names, places = _coded(column)
    if "" not in names:
        return Vocabulary(names), places
    blank = names.index("")
    del names[blank]
    return Vocabulary(names), np.where(places == blank, np.int32(-1), places - (places > blank))
