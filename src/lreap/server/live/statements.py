"""What the store asks of its database. Each statement is one object, and so is compiled once."""

from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any, NamedTuple

import sqlalchemy as sql

from lreap.server.live.database import Cursor
from lreap.server.live.tables import CHANGES, STORE

# The most changes that one statement reads.
CHUNK = 10_000
# The kind of a row of which only the digest is left, so that its event is known if it comes again.
ERASED = "erased"
# SQLite before 3.32 takes 999 values in a statement.
_KEYS_AT_ONCE = 512

_column = CHANGES.c
FIELDS = [column.name for column in _column]

LOCK_COUNTER = sql.select(*STORE.c["version", "identity", "last_number"]).with_for_update()
SET_COUNTER = STORE.update().values(last_number=sql.bindparam("last"))
DELETE = CHANGES.delete().where(_column.number == sql.bindparam("row"))
AFTER = (
    CHANGES.select()
    .where(_column.number > sql.bindparam("last"), _column.kind != ERASED)
    .order_by(_column.number)
    .limit(CHUNK)
)

_is_the_event = (_column.digest == sql.bindparam("of_event")) & (_column.kind == "event")
_is_the_users = _column.user_key == sql.bindparam("of_user")
_is_the_pairs = _is_the_users & (_column.item_key == sql.bindparam("of_item"))
FIND_EVENT = sql.select(*_column["user_key", "item_key", "time"]).where(_is_the_event)


class Erasure(NamedTuple):
    """Rows with no digest are deleted, and the others emptied."""

    delete: sql.Delete
    empty: sql.Update

    @classmethod
    def of(cls, rows: sql.ColumnElement[bool]) -> "Erasure":
        nothing = {name: sql.null() for name in FIELDS if name not in ("number", "digest")}
        delete = CHANGES.delete().where(rows, _column.digest.is_(None))
        return cls(delete, CHANGES.update().where(rows).values({**nothing, "kind": ERASED}))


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
def insert_of(fields: tuple[str, ...]) -> sql.Insert:
    return CHANGES.insert().values({name: sql.bindparam(name, None) for name in fields})


def rows_with(cursor: Cursor, select: Any, keys: Iterable[Any]) -> Iterator[Any]:
    """The rows of a select whose first column is among the keys."""
    distinct = [*{*keys}]
    for first in range(0, len(distinct), _KEYS_AT_ONCE):
        some = distinct[first : first + _KEYS_AT_ONCE]
        # Rounded up, so that there are few statements to compile. A spare place holds NULL.
        places = 1 << (len(some) - 1).bit_length()
        values = {f"key{at}": key for at, key in enumerate(some)}
        yield from cursor.run(_among(select, places), **values).fetchall()


@cache
def _among(select: Any, places: int) -> Any:
    keys: list[Any] = [sql.bindparam(f"key{at}", None) for at in range(places)]
    return select.where(select.selected_columns[0].in_(keys))
