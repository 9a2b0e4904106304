"""The store's tables, and the steps from each released schema to the next."""

import secrets
import time
from collections.abc import Callable

import sqlalchemy as sql

from lreap.server.live.changes import ERASING
from lreap.server.live.hashes import Key

_tables = sql.MetaData()
STORE = sql.Table(
    "lreap_store",
    _tables,
    sql.Column("version", sql.Integer, nullable=False),
    # PostgreSQL updates no table that is published and has no key.
    sql.Column("identity", sql.Text, primary_key=True),
    sql.Column("last_number", sql.BigInteger, nullable=False),
    # In whole seconds. An event that is no older need not be checked against the erasures.
    sql.Column("last_erasure", sql.BigInteger, nullable=False),
)
# As text, since a partial index serves only a statement that has the very same words.
IS_NO_EVENT = sql.text("kind <> 'event'")
# The events that a report reads one by one: all but the impressions of known lists.
IS_UNTALLIED = sql.text(
    "kind = 'event' AND (list_id IS NULL OR event IS NULL OR event <> 'impression')"
)
# In SQLite, only an INTEGER key is the row's own address.
_NUMBER = sql.BigInteger().with_variant(sql.Integer, "sqlite")
# After its number, a row has the fields of a `Change` and then of its `Credit`, in their order.
CHANGES = sql.Table(
    "lreap_changes",
    _tables,
    sql.Column("number", _NUMBER, primary_key=True, autoincrement=False),
    sql.Column("kind", sql.Text, nullable=False),
    sql.Column("user_id", sql.Text),
    sql.Column("item_id", sql.Text),
    sql.Column("rating", sql.Double),
    sql.Column("event", sql.Text),
    sql.Column("time", sql.Double),
    sql.Column("cells", sql.Text),
    sql.Column("digest", sql.LargeBinary, index=True),
    sql.Column("event_id", sql.Text),
    sql.Column("session", sql.Text),
    sql.Column("count", sql.BigInteger),
    sql.Column("value", sql.Double),
    sql.Column("arrival", sql.Double),
    sql.Column("edition", sql.Text),
    sql.Column("user_key", sql.BigInteger),
    sql.Column("item_key", sql.BigInteger),
    sql.Column("variant", sql.Text),
    sql.Column("share", sql.Double),
    sql.Column("model", sql.Text),
    sql.Column("model_time", sql.Double),
    sql.Column("list_id", sql.BigInteger),
    sql.Column("list_time", sql.Double),
    sql.Column("place", sql.Integer),
    sql.Column("fallback", sql.Integer),
    sql.Column("unit_key", sql.BigInteger),
    sql.Index("ix_lreap_changes_user_key", "user_key", "kind", "number"),
    sql.Index(
        "ix_lreap_changes_others", "number", sqlite_where=IS_NO_EVENT, postgresql_where=IS_NO_EVENT
    ),
    sql.Index(
        "ix_lreap_changes_untallied",
        "number",
        sqlite_where=IS_UNTALLIED,
        postgresql_where=IS_UNTALLIED,
    ),
)
# The lists that stored events answer, as `tallies` keeps them. `number` is of the first such event.
LISTS = sql.Table(
    "lreap_lists",
    _tables,
    sql.Column("list_key", sql.BigInteger, nullable=False, index=True, unique=True),
    sql.Column("number", _NUMBER, primary_key=True, autoincrement=False),
    sql.Column("unit_key", sql.BigInteger, nullable=False),
    sql.Column("list_time", sql.BigInteger, nullable=False),
    sql.Column("origin", sql.Text, nullable=False),
    sql.Column("events", sql.BigInteger, nullable=False),
    sql.Column("impressions", sql.LargeBinary, nullable=False),
)

_ROWS_AT_ONCE = 10_000
_ADDED_IN_2 = {
    **dict.fromkeys(["event_id", "session", "edition", "variant", "model"], "TEXT"),
    **dict.fromkeys(["count", "item_key", "list_id", "unit_key"], "BIGINT"),
    **dict.fromkeys(["value", "arrival", "share", "model_time", "list_time"], "DOUBLE PRECISION"),
    **dict.fromkeys(["place", "fallback"], "INTEGER"),
}


def _from_1(connection: sql.Connection) -> None:
    """Schema 1 has erased ids in clear, hashes with no key, and fewer facts of an event."""
    # SQLAlchemy has no words for altering a table.
    alter = connection.exec_driver_sql
    if connection.dialect.name == "postgresql":
        alter("ALTER TABLE lreap_store ADD PRIMARY KEY (identity)")
    alter("ALTER TABLE lreap_store ADD COLUMN last_erasure BIGINT NOT NULL DEFAULT 0")
    alter("DROP INDEX ix_lreap_changes_user_hash")
    # The new name also makes a server of schema 1 fail to write.
    alter("ALTER TABLE lreap_changes RENAME COLUMN user_hash TO user_key")
    for name, kind in _ADDED_IN_2.items():
        alter(f"ALTER TABLE lreap_changes ADD COLUMN {name} {kind}")
    _hash_rows(connection)
    alter("CREATE INDEX ix_lreap_changes_user_key ON lreap_changes (user_key, kind, number)")
    alter("CREATE INDEX ix_lreap_changes_others ON lreap_changes (number) WHERE kind <> 'event'")
    alter(f"CREATE INDEX ix_lreap_changes_untallied ON lreap_changes (number) WHERE {IS_UNTALLIED}")
    # No event of schema 1 answers a list, so this starts empty.
    LISTS.create(connection)


def _hash_rows(connection: sql.Connection) -> None:
    key = Key(connection.execute(sql.select(STORE.c.identity)).scalar_one())
    number = CHANGES.c.number
    fields = CHANGES.c["number", "kind", "user_id", "item_id", "digest"]
    chunk = sql.select(*fields).order_by(number).limit(_ROWS_AT_ONCE)
    update = CHANGES.update().where(number == sql.bindparam("row"))
    last = 0
    while rows := connection.execute(chunk.where(number > last)).all():
        hashed = [
            {
                "row": row.number,
                "digest": key.of_digest(row.digest),
                "user_key": key.of_id(row.user_id),
                "item_key": key.of_id(row.item_id),
            }
            for row in rows
        ]
        connection.execute(update, hashed)
        last = rows[-1].number
    # These were not dated. All that is known is that they came before this moment.
    now = time.time()
    connection.execute(STORE.update().values(last_erasure=int(now)))
    erasures = CHANGES.update().where(CHANGES.c.kind.in_(ERASING))
    connection.execute(erasures.values(user_id=None, item_id=None, time=now, arrival=now))
    connection.execute(CHANGES.update().where(CHANGES.c.kind == "item").values(arrival=now))


# The step at position N takes the schema from version N + 1 to the next.
MIGRATIONS: list[Callable[[sql.Connection], None]] = [_from_1]


def latest_version() -> int:
    return len(MIGRATIONS) + 1


def create(connection: sql.Connection) -> None:
    _tables.create_all(connection, checkfirst=False)
    connection.execute(STORE.insert().values((latest_version(), secrets.token_hex(16), 0, 0)))


def migrate(connection: sql.Connection) -> None:
    present = connection.execute(sql.select(STORE.c.version)).scalar_one()
    for version in range(present, latest_version()):
        MIGRATIONS[version - 1](connection)
        connection.execute(STORE.update().values(version=version + 1))
