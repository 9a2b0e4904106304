"""A store's lists, impressions and other events, read into arrays.

A driver takes longer to hand over a row than the database takes to find it. So each column of a
chunk comes as one text, and what a list's impressions share is read from only one of them.
"""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sql

from lreap.arrays import Array
from lreap.data.kinds import IMPRESSION
from lreap.server.live.database import Cursor, Database
from lreap.server.live.tables import CHANGES
from lreap.server.live.tokens import CHALLENGER

ROWS_AT_ONCE = 250_000
# The drivers let go of Python's lock while the database works.
_THREADS = min(os.cpu_count() or 1, 4)
_LAST_NUMBER = 2**63 - 1
# A row's mark has its number, then a bit that says that it is no plain impression, then its place.
_MARK_BITS, _IS_OTHER = 8, 128


class Traffic(NamedTuple):
    """`list` is a position in `lists`, or -1. A place is 0 if unknown. Users and items are keys.

    lists: unit, time, is_challenger, share, model, model_time, fallback; in the order of serving.
    impressions: list, place, item; one row for each that is credited and has no count.
    events: list, place, item, user, time, count, value, kind; all the others.
    """

    lists: pd.DataFrame
    impressions: pd.DataFrame
    events: pd.DataFrame


_column = CHANGES.c
_coalesce = sql.func.coalesce
_is_after = _column.number > sql.bindparam("first")
_CHUNK_END = (
    sql.select(_column.number)
    .where(_is_after)
    .order_by(_column.number)
    .offset(sql.bindparam("skipped"))
    .limit(1)
)
_is_plain = (_column.event == IMPRESSION) & (_coalesce(_column["count"], 1) == 1)
_MARKS = {
    "mark": _column.number * 2**_MARK_BITS
    + sql.case((_is_plain, 0), else_=_IS_OTHER)
    + _coalesce(_column.place, 0),
    # A list that names no user may be shown to many, and is then one list for each. 0 is no list.
    "key": _coalesce(_column.list_id - _column.unit_key.bitwise_and(_LAST_NUMBER), 0),
    "item": _column.item_key,
}


class _Lookup(NamedTuple):
    """Columns to read of some rows. Those in `shared` have few values, and come once for each."""

    shared: dict[str, tuple[Any, Any]]
    own: dict[str, tuple[Any, Any]]


_LISTS = _Lookup(
    {
        "is_challenger": (_column.variant == CHALLENGER, bool),
        "share": (_column.share, float),
        "model": (_column.model, object),
        "model_time": (_column.model_time, float),
        "fallback": (_column.fallback, bool),
    },
    {
        "unit": (_column.unit_key, np.int64),
        "time": (sql.cast(_column.list_time, sql.BigInteger), np.int64),
    },
)
_EVENTS = _Lookup(
    {"kind": (_coalesce(_column.event, sql.literal_column("''")), object)},
    {
        "user": (_column.user_key, np.int64),
        "time": (_coalesce(_column.time, 0), float),
        "count": (_coalesce(_column["count"], 1), np.int64),
        "value": (_coalesce(_column.value, 0), float),
    },
)
_LOOKUPS = {"lists": _LISTS, "events": _EVENTS}


def read_traffic(database: Database) -> Traffic:
    with ThreadPoolExecutor(_THREADS) as pool:
        chunks = [*pool.map(partial(_read_chunk, database), _chunk_limits(database))]
    lists = pd.concat([chunk.lists for chunk in chunks], ignore_index=True)
    # A list whose events lie in several chunks is in each of them.
    order = lists["time"].to_numpy().argsort(kind="stable")
    positions = np.empty(len(lists), np.int32)
    positions[order] = pd.factorize(lists["key"].to_numpy()[order])[0]
    start = 0
    for chunk in chunks:
        own = np.append(positions[start : start + len(chunk.lists)], np.int32(-1))
        for table in (chunk.impressions, chunk.events):
            table["list"] = own[table["list"]]
        start += len(chunk.lists)
    return Traffic(
        lists.take(order[_firsts(positions[order])]).drop(columns="key").reset_index(drop=True),
        pd.concat([chunk.impressions for chunk in chunks], ignore_index=True),
        pd.concat([chunk.events for chunk in chunks], ignore_index=True),
    )


def _chunk_limits(database: Database) -> Iterator[dict[str, int]]:
    first = 0
    while first < _LAST_NUMBER:
        with database.cursor() as cursor:
            rows = cursor.run(_CHUNK_END, first=first, skipped=ROWS_AT_ONCE - 1).fetchall()
        last = rows[0][0] if rows else _LAST_NUMBER
        yield {"first": first, "last": last}
        first = last


def _read_chunk(database: Database, limits: dict[str, int]) -> Traffic:
    is_local = database.is_local
    with database.cursor() as cursor:
        # At one moment, or a row could be erased between two of the statements.
        cursor.driver.execute("BEGIN" if is_local else "BEGIN ISOLATION LEVEL REPEATABLE READ")
        (texts,) = cursor.run(_scan(is_local), **limits).fetchall()
        marks, keys, items = (_parsed([text], np.int64) for text in texts)
        numbers = marks >> _MARK_BITS
        credited = np.flatnonzero(keys)
        positions = np.full(len(keys), -1, np.int32)
        positions[credited], list_keys = pd.factorize(keys[credited])
        is_other = (marks & _IS_OTHER > 0) | (keys == 0)
        firsts = numbers[credited[_firsts(positions[credited])]]
        lists = _looked_up(cursor, is_local, "lists", firsts).assign(key=list_keys)
        details = _looked_up(cursor, is_local, "events", numbers[is_other])
        cursor.driver.execute("COMMIT")
    places = (marks & (_IS_OTHER - 1)).astype(np.uint8)
    rows = pd.DataFrame({"list": positions, "place": places, "item": items})
    events = rows[is_other].reset_index(drop=True).join(details)
    return Traffic(lists, rows[~is_other].reset_index(drop=True), events)


def _firsts(codes: Array) -> Array:
    """Where each code first stands, given that they are numbered in that order."""
    return np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))


def _looked_up(cursor: Cursor, is_local: bool, name: str, numbers: Array) -> pd.DataFrame:
    """A row for each of the numbers, in their order."""
    wanted = str(numbers.tolist())
    groups = cursor.run(_lookup(is_local, name), numbers=wanted).fetchall()
    shared, own = _LOOKUPS[name]
    found = _parsed([group[0] for group in groups], np.int64)
    order = pd.Index(found).get_indexer(pd.Index(numbers))
    group_of = np.repeat(range(len(groups)), [group[1] for group in groups]).astype(int)[order]
    columns: dict[str, Any] = {}
    for at, (column, (_, dtype)) in enumerate(shared.items(), 2):
        values = np.array([group[at] for group in groups], dtype)[group_of]
        columns[column] = pd.Series(values, dtype=dtype)
    for at, (column, (_, dtype)) in enumerate(own.items(), 2 + len(shared)):
        columns[column] = _parsed([group[at] for group in groups], dtype)[order]
    return pd.DataFrame(columns)


def _parsed(texts: list[str | None], dtype: Any) -> Array:
    cells = pc.split_pattern(pa.array(texts, pa.string()), ",").flatten()
    return np.asarray(cells.cast(pa.from_numpy_dtype(dtype)))


def _joined(is_local: bool, column: Any) -> Any:
    if is_local:
        return sql.func.group_concat(column)
    return sql.func.string_agg(sql.cast(column, sql.Text), ",")


@cache
def _scan(is_local: bool) -> Any:
    columns = (_joined(is_local, column) for column in _MARKS.values())
    is_in_chunk = _is_after & (_column.number <= sql.bindparam("last"))
    return sql.select(*columns).where(is_in_chunk, _column.kind == "event")


@cache
def _lookup(is_local: bool, name: str) -> Any:
    shared, own = ([column for column, _ in part.values()] for part in _LOOKUPS[name])
    wanted: Any = sql.bindparam("numbers", "")
    join = partial(_joined, is_local)
    select = sql.select(join(_column.number), sql.func.count(), *shared, *map(join, own))
    if is_local:
        numbers = sql.func.json_each(wanted).table_valued("value")
        select = select.select_from(numbers.join(CHANGES, _column.number == numbers.c.value))
    else:
        array = sql.cast(sql.func.translate(wanted, "[]", "{}"), sql.ARRAY(sql.BigInteger))
        select = select.where(_column.number == sql.any_(array))
    return select.group_by(*(sql.literal_column(str(at + 3)) for at in range(len(shared))))
