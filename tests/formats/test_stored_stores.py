"""A live store of every released schema still opens, whole. The samples are its two dumps."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import psycopg
import pytest

from lreap.server.live.changes import Change
from lreap.server.live.folding import Watermark
from lreap.server.live.store import MIGRATIONS, Store

HERE = Path(__file__).parent
CHANGES = [
    Change("event", "ann", "é0", 5.0, None, 1717236000.5),
    Change("event", "ann", "é1", None, "cart", 1717236001.0),
    Change("event", "bob", "é0", 1.0, "view", 1717236002.0),
    Change("remove", "000", "é1"),
    Change("forget", "001"),
    Change("item", item="é2", cells=json.dumps({"hidden": True})),
    Change("item", item="new", cells='{"title": "Sequel", "tags": ["a", "b"], "price": 2.5}'),
]


def test_the_present_schema_has_samples():
    assert (HERE / f"store-{len(MIGRATIONS) + 1}").is_dir()


@pytest.mark.parametrize("sample", sorted(HERE.glob("store-*")), ids=lambda path: path.name)
def test_a_store_has_its_changes_and_goes_on(sample, database):
    if database.startswith("postgresql"):
        with psycopg.connect(database) as connection:
            connection.execute((sample / "postgresql.sql").read_text("utf-8"))
    else:
        with closing(sqlite3.connect(database)) as connection:
            connection.executescript((sample / "sqlite.sql").read_text("utf-8"))
    store, forget = Store(database), Change("forget", "bob")
    assert store.all_after(0) == (7, CHANGES)
    assert store.append([[CHANGES[0].digested()], [forget]]) == [0, 1]
    assert store.all_after(0)[1] == [*CHANGES[:2], *CHANGES[3:], forget]

    noted = SimpleNamespace(
        provenance={"stores": {store.identity: {"number": 7, "hidden": ["é2"]}}}
    )
    assert Watermark.of(noted, store) == (7, {"é2"})
