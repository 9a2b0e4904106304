"""What the store asks of its database. Each statement is one object, and so is compiled once."""

from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any, NamedTuple

import sqlalchemy as sql

from lreap.data.kinds import IMPRESSION
from lreap.server.live.changes import Credit
from lreap.server.live.database import Cursor
from lreap.server.live.tables import CHANGES, IS_NO_EVENT, STORE

# The most changes that one statement reads.
CHUNK = 10_000
# The kind of a row of which only the digest is left, so that its event is known if it comes again.
ERASED = "erased"
# SQLite before 3.32 takes 999 values in a statement.
_KEYS_AT_ONCE = 512

_column = CHANGES.c
FIELDS = [column.name for column in _column]

# The columns that every schema has.
STATE = sql.select(*STORE.c["version", "identity", "last_number"])
LOCK_COUNTER = STORE.select().with_for_update()
SET_COUNTER = STORE.update().values(last_number=sql.bindparam("last"))
SET_LAST_ERASURE = STORE.update().values(last_erasure=sql.bindparam("moment"))
DELETE = CHANGES.delete().where(_column.number == sql.bindparam("row"))

_changes = sql.select(*(column for column in _column if column.name not in Credit._fields))
_is_after = _column.number > sql.bindparam("first")
IS_BETWEEN = _is_after & (_column.number <= sql.bindparam("last"))
_is_event = _column.kind == "event"
_is_impression = (sql.func.coalesce(_column.event, "") == IMPRESSION) & _column.rating.is_(None)

ALL_AFTER = _changes.where(_is_after, _column.kind != ERASED).order_by(_column.number)
AFTER = ALL_AFTER.limit(CHUNK)
COUNT_BETWEEN = sql.select(sql.func.count()).where(IS_BETWEEN, _column.kind != ERASED)
USERS_BETWEEN = sql.select(_column.user_key).where(IS_BETWEEN, _is_event).distinct()
OTHERS_BETWEEN = ALL_AFTER.where(IS_BETWEEN, IS_NO_EVENT)
_taken = _changes.where(IS_BETWEEN, _is_event, ~_is_impression).order_by(_column.number)
TAKEN_BETWEEN = _taken.limit(CHUNK)
TAKEN_BY = _taken.with_only_columns(_column.user_key, *_taken.selected_columns)
_EXPORTED = ("user_id", "item_id", "time", "event", "rating", "session", "count", "value")
EXPORTED = (
    sql.select(*_column[("number", *_EXPORTED, "event_id", "variant", "model", "place")])
    .where(IS_BETWEEN, _is_event)
    .order_by(_column.number)
    .limit(CHUNK)
)

# The impressions of a pair come as one row, but for those that the model may hold too.
_is_summed = _is_impression & (_column.time >= sql.bindparam("summed_from"))
EVENTS_OF = (
    sql.select(
        _column.user_key,
        _column.item_id,
        *map(sql.func.max, _column["user_id", "rating", "event", "time", "event_id", "session"]),
        sql.cast(sql.func.sum(sql.func.coalesce(_column["count"], 1)), sql.BigInteger),
        sql.func.max(_column.value),
    )
    .where(_is_event, _column.number > sql.bindparam("shown_after"), _is_after | _is_impression)
    .group_by(_column.user_key, _column.item_id, sql.case((_is_summed, 0), else_=_column.number))
    .order_by(sql.func.max(_column.number))
)

_is_the_event = (_column.digest == sql.bindparam("of_event")) & _is_event
_is_the_users = (_column.user_key == sql.bindparam("of_user")) & _is_event
_is_the_pairs = _is_the_users & (_column.item_key == sql.bindparam("of_item"))
FIND_EVENT = sql.select(*_column["user_key", "item_key", "event", "time"]).where(_is_the_event)

MERGE = (
    CHANGES.update()
    .where(_is_the_users)
    .values(user_id=sql.bindparam("into"), user_key=sql.bindparam("into_key"))
)
_is_merge_into = (_column.user_key == sql.bindparam("of_user")) & (_column.kind == "merge")
MERGED_INTO = sql.select(_column.item_key).where(_is_merge_into)
# A model may still hold the events under the id that was merged, so that one is forgotten too.
FORGET_MERGED = (
    CHANGES.update()
    .where(_is_merge_into)
    .values(kind="forget", user_id=sql.null(), user_key=_column.item_key, item_key=sql.null())
)

_is_old = sql.func.coalesce(_column.list_time, _column.time) < sql.bindparam("before")
_is_droppable = _is_event & _is_old & (_is_impression | _column.variant.is_not(None))
OLD_NUMBERS = (
    sql.select(_column.number).where(_is_after, _is_droppable).order_by(_column.number).limit(CHUNK)
)
IS_DROPPED = IS_BETWEEN & _is_droppable
DROP_IMPRESSIONS = CHANGES.delete().where(IS_DROPPED, _is_impression)
# Or a report would have clicks with no impressions.
DROP_CREDIT = CHANGES.update().where(IS_DROPPED).values(dict.fromkeys(Credit._fields, sql.null()))


class Erasure(NamedTuple):
    """Of its `rows`, those with no digest are deleted, and the others emptied."""

    rows: sql.ColumnElement[bool]
    delete: sql.Delete
    empty: sql.Update

    @classmethod
    def of(cls, rows: sql.ColumnElement[bool]) -> "Erasure":
        nothing = {name: sql.null() for name in FIELDS if name not in ("number", "digest")}
        delete = CHANGES.delete().where(rows, _column.digest.is_(None))
        empty = CHANGES.update().where(rows).values({**nothing, "kind": ERASED})
        return cls(rows, delete, empty)


ERASE = {
    "retract": Erasure.of(_is_the_event),
    "remove": Erasure.of(_is_the_pairs),
    "forget": Erasure.of(_is_the_users),
}
DIGESTS = sql.select(_column.digest)
ERASURES = sql.select(*_column["user_key", "item_key", "arrival"]).where(
    _column.kind.in_([sql.literal("remove"), sql.literal("forget")])
)


@cache
def insert_of(fields: tuple[str, ...], count: int) -> sql.Insert:
    """Of `count` rows."""
    rows: list[Any] = [
        {name: sql.bindparam(f"{name}_{at}", None) for name in fields} for at in range(count)
    ]
    return CHANGES.insert().values(rows)


def rows_with(cursor: Cursor, select: Any, keys: Iterable[Any], **others: Any) -> Iterator[Any]:
    """The rows of a select whose first column is among the keys."""
    distinct = [*{*keys}]
    for first in range(0, len(distinct), _KEYS_AT_ONCE):
        some = distinct[first : first + _KEYS_AT_ONCE]
        # Rounded up, so that there are few statements to compile. A spare place holds NULL.
        places = 1 << (len(some) - 1).bit_length()
        values = {f"key{at}": key for at, key in enumerate(some)}
        yield from cursor.run(_among(select, places), **values, **others).fetchall()


@cache
def _among(select: Any, places: int) -> Any:
    keys: list[Any] = [sql.bindparam(f"key{at}", None) for at in range(places)]
    return select.where(select.selected_columns[0].in_(keys))
