"""A row for each list, with a count of its impressions, so that a report need not read those.

Whatever stores or erases an event that answers a list changes that list's row, in the same
transaction. A row names no user but the one who was given the list, so a merge leaves it alone.
"""

import json
import struct
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import sqlalchemy as sql

from lreap.data.kinds import IMPRESSION
from lreap.server.live.changes import Credit
from lreap.server.live.database import Cursor
from lreap.server.live.statements import rows_with
from lreap.server.live.tables import CHANGES, LISTS

# A list's `impressions` are a run of these. The place is 0 if it is unknown.
SHOWN = np.dtype([("item", "<i8"), ("place", "u1"), ("count", "<i8")])
_SHOWN = struct.Struct("<qBq")
# The fields of a `Credit` that many lists share. A list's `origin` has them as a JSON array.
ORIGIN_FIELDS = ("variant", "share", "model", "model_time", "fallback")

_LOW_BITS = 2**63 - 1
# An event's `list_key`, in SQL.
LIST_KEY = CHANGES.c.list_id - CHANGES.c.unit_key.bitwise_and(_LOW_BITS)

_CREDITED = sql.select(*CHANGES.c[("number", "item_key", "event", "count", *Credit._fields)])
_FIND = sql.select(*LISTS.c)
_DELETE = LISTS.delete().where(LISTS.c.number == sql.bindparam("row"))
_INSERT = LISTS.insert().values({column: sql.bindparam(column.name, None) for column in LISTS.c})

# An event's number, its item's key, its kind, its count and its credit.
Credited = tuple[int, int | None, str | None, int | None, Credit]


@dataclass(slots=True)
class _Tally:
    """`head` is what never changes in a row. `shown` has counts by item and place."""

    head: tuple[Any, ...]
    events: int
    shown: dict[tuple[int | None, int], int]

    def row(self, key: int) -> tuple[Any, ...]:
        shown = (_SHOWN.pack(*slot, count) for slot, count in self.shown.items() if count)
        return key, *self.head, self.events, b"".join(shown)


def list_key(credit: Credit) -> int:
    """A list that names no user may be shown to many, and is then one list for each."""
    return credit.list_id - ((credit.unit_key or 0) & _LOW_BITS)


def add(cursor: Cursor, events: Iterable[Credited]) -> None:
    _change(cursor, events, 1)


def subtract(cursor: Cursor, rows: sql.ColumnElement[bool], **values: Any) -> None:
    """Take out the stored events that meet a condition, before they are erased."""
    _change(cursor, credited(cursor, rows, **values), -1)


def credited(cursor: Cursor, rows: sql.ColumnElement[bool], **values: Any) -> list[Credited]:
    """The stored events that meet a condition and answer a list."""
    found = cursor.run(_credited_among(rows), **values).fetchall()
    return [
        (number, item, kind, count, Credit(*rest)) for number, item, kind, count, *rest in found
    ]


@cache
def _credited_among(rows: sql.ColumnElement[bool]) -> sql.ClauseElement:
    return _CREDITED.where(rows, CHANGES.c.list_id.is_not(None))


def _change(cursor: Cursor, events: Iterable[Credited], sign: int) -> None:
    tallies: dict[int, _Tally] = {}
    for number, item, kind, count, credit in events:
        key = list_key(credit)
        if key not in tallies:
            origin = json.dumps([getattr(credit, name) for name in ORIGIN_FIELDS])
            tallies[key] = _Tally((number, credit.unit_key, int(credit.list_time), origin), 0, {})
        tally = tallies[key]
        tally.events += sign
        if kind == IMPRESSION:
            slot = item, credit.place or 0
            tally.shown[slot] = tally.shown.get(slot, 0) + sign * (count or 1)
    replaced = []
    for key, number, *facts, event_count, impressions in rows_with(cursor, _FIND, tallies):
        tally = tallies[key]
        tally.head = number, *facts
        tally.events += event_count
        for item, place, count in _SHOWN.iter_unpack(impressions):
            tally.shown[item, place] = tally.shown.get((item, place), 0) + count
        replaced.append((number,))
    cursor.run_for_each(_DELETE, replaced)
    cursor.run_for_each(_INSERT, [one.row(key) for key, one in tallies.items() if one.events > 0])
