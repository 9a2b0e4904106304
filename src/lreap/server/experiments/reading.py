"""A store's lists, impressions and other events, read into arrays.

A driver takes longer to hand over a row than the database takes to find it. So each column of a
chunk comes as one text. Impressions come from the tallies of their lists.
"""

import json
import sqlite3
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sql

from lreap.arrays import Array
from lreap.server.live.changes import VERSION_DIGITS
from lreap.server.live.database import Cursor, Database
from lreap.server.live.tables import CHANGES, IS_UNTALLIED, LISTS
from lreap.server.live.tallies import LIST_KEY, ORIGIN_FIELDS, SHOWN
from lreap.server.live.tokens import CHALLENGER

ROWS_AT_ONCE = 50_000
_LAST_NUMBER = 2**63 - 1
# No number has one, and JSON escapes it.
_SEPARATOR = "\n"


class Traffic(NamedTuple):
    """`list` is a position in `lists`, or -1. A place is 0 if unknown. Users and items are keys.

    lists: unit, time, is_challenger, share, model, fit, model_time, fallback; as they were served.
    impressions: list, place, item, count; of the kind `impression`, if they are credited.
    events: list, place, item, user, time, count, value, kind; all the others.
    """

    lists: pd.DataFrame
    impressions: pd.DataFrame
    events: pd.DataFrame


_coalesce = sql.func.coalesce
# Each is a column in SQL, and its type in NumPy.
_OF_LISTS = {
    "number": (LISTS.c.number, np.int64),
    "key": (LISTS.c.list_key, np.int64),
    "unit": (LISTS.c.unit_key, np.int64),
    "time": (LISTS.c.list_time, np.int64),
    "bytes": (sql.func.length(LISTS.c.impressions), np.int64),
}
_OF_EVENTS = {
    "number": (CHANGES.c.number, np.int64),
    "key": (_coalesce(LIST_KEY, 0), np.int64),
    "place": (_coalesce(CHANGES.c.place, 0), np.uint8),
    "item": (CHANGES.c.item_key, np.int64),
    "user": (CHANGES.c.user_key, np.int64),
    "time": (_coalesce(CHANGES.c.time, 0), np.float64),
    "count": (_coalesce(CHANGES.c["count"], 1), np.int64),
    "value": (_coalesce(CHANGES.c.value, 0), np.float64),
}
_LIST_NUMBERS = sql.select(LISTS.c.number)
_EVENT_NUMBERS = sql.select(CHANGES.c.number).where(IS_UNTALLIED)


def read_traffic(database: Database) -> Traffic:
    with database.snapshot() as cursor:
        lists, shown = _read_lists(cursor, database.is_local)
        events = _read_events(cursor, database.is_local)
    order = np.lexsort((lists["number"], lists["time"]))
    positions = np.empty(len(lists), np.int32)
    positions[order] = np.arange(len(lists))
    impressions = {"list": positions.repeat(lists["bytes"] // SHOWN.itemsize), **shown}
    lists = lists.take(order).reset_index(drop=True)
    events["list"] = pd.Index(lists["key"]).get_indexer(pd.Index(events["key"]))
    return Traffic(
        lists.drop(columns=["number", "key", "bytes"]),
        pd.DataFrame(impressions, copy=False),
        events.sort_values("number", ignore_index=True).drop(columns=["number", "key"]),
    )


def _read_lists(cursor: Cursor, is_local: bool) -> tuple[pd.DataFrame, dict[str, Array]]:
    """The lists, and the columns of their impressions in the same order."""
    tables, origins, shown = [], [], []
    for limits in _chunks(cursor, _LIST_NUMBERS):
        ((origin, packed, *texts),) = cursor.run(_lists_between(is_local), **limits).fetchall()
        tables.append(_table(_OF_LISTS, texts))
        origins.append(_cells(origin).dictionary_encode())
        packed = bytes.fromhex(packed) if isinstance(packed, str) else packed
        shown.append(np.frombuffer(packed or b"", SHOWN))
    lists = pd.concat(tables, ignore_index=True).join(_decoded(pa.concat_arrays(origins)))
    names = ("place", "item", "count")
    return lists, {name: np.concatenate([part[name] for part in shown]) for name in names}


def _decoded(origins: pa.DictionaryArray) -> pd.DataFrame:
    rows = [json.loads(text) for text in origins.dictionary.to_pylist()]
    types = {"share": float, "model": object, "model_time": float, "fallback": bool}
    distinct = pd.DataFrame(rows, columns=[*ORIGIN_FIELDS]).astype(types)
    distinct["fit"] = distinct["model"].str[VERSION_DIGITS:]
    distinct["model"] = distinct["model"].str[:VERSION_DIGITS]
    distinct["is_challenger"] = distinct.pop("variant") == CHALLENGER
    return distinct.take(np.asarray(origins.indices)).reset_index(drop=True)


def _read_events(cursor: Cursor, is_local: bool) -> pd.DataFrame:
    # The first has no rows, and gives an empty store's table its columns.
    groups = [("", *[None] * len(_OF_EVENTS))]
    for limits in _chunks(cursor, _EVENT_NUMBERS):
        groups += cursor.run(_events_between(is_local), **limits).fetchall()
    tables = [_table(_OF_EVENTS, texts) for _, *texts in groups]
    kinds = np.array([kind or "" for kind, *_ in groups], object).repeat([*map(len, tables)])
    return pd.concat(tables, ignore_index=True).assign(kind=pd.Series(kinds, dtype=object))


def _chunks(cursor: Cursor, numbers: Any) -> Iterator[dict[str, int]]:
    """The limits of each `ROWS_AT_ONCE` of the numbers."""
    first = 0
    while first < _LAST_NUMBER:
        rows = cursor.run(_chunk_end(numbers), first=first, skipped=ROWS_AT_ONCE - 1).fetchall()
        last = rows[0][0] if rows else _LAST_NUMBER
        yield {"first": first, "last": last}
        first = last


def _table(columns: dict[str, Any], texts: list[str | None]) -> pd.DataFrame:
    arrays = {
        name: np.asarray(_cells(text).cast(pa.from_numpy_dtype(dtype)))
        for (name, (_, dtype)), text in zip(columns.items(), texts, strict=True)
    }
    return pd.DataFrame(arrays)


def _cells(text: str | None) -> pa.Array:
    return pc.split_pattern(pa.array([text], pa.string()), _SEPARATOR).flatten()


@cache
def _chunk_end(numbers: Any) -> Any:
    (number,) = numbers.selected_columns
    later = numbers.where(number > sql.bindparam("first")).order_by(number)
    return later.offset(sql.bindparam("skipped")).limit(1)


@cache
def _lists_between(is_local: bool) -> Any:
    packed: Any
    if is_local and sqlite3.sqlite_version_info >= (3, 40):
        packed = sql.cast(sql.func.group_concat(LISTS.c.impressions, ""), sql.LargeBinary)
    elif is_local:  # an older one may cut a joined text at its first zero byte
        packed = sql.func.group_concat(sql.func.hex(LISTS.c.impressions), "")
    else:
        packed = sql.func.encode(sql.func.string_agg(LISTS.c.impressions, b""), "hex")
    columns = (_joined(is_local, column) for column, _ in _OF_LISTS.values())
    select = sql.select(_joined(is_local, LISTS.c.origin), packed, *columns)
    return select.where(_is_between(LISTS.c.number))


@cache
def _events_between(is_local: bool) -> Any:
    columns = (_joined(is_local, column) for column, _ in _OF_EVENTS.values())
    select = sql.select(CHANGES.c.event, *columns).group_by(CHANGES.c.event)
    return select.where(_is_between(CHANGES.c.number), IS_UNTALLIED)


def _is_between(number: Any) -> Any:
    return (number > sql.bindparam("first")) & (number <= sql.bindparam("last"))


def _joined(is_local: bool, column: Any) -> Any:
    if is_local:
        return sql.func.group_concat(column, _SEPARATOR)
    return sql.func.string_agg(sql.cast(column, sql.Text), _SEPARATOR)
