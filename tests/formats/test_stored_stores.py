"""A live store of every released schema still opens, whole. The samples are its two dumps."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import psycopg
import pytest

from lreap.data.vocabulary import Vocabulary
from lreap.server.experiments.reading import read_traffic
from lreap.server.live.changes import Change, Credit
from lreap.server.live.folding import folded_up_to
from lreap.server.live.hashes import Names
from lreap.server.live.store import Store
from lreap.server.live.tables import latest_version
from tests.postgres import connected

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
# What the second event has besides, from schema 2 on.
DETAILS = {"id": "e2", "session": "s1", "count": 3, "value": 7.5, "arrival": 1.8e9}
CREDIT = Credit("challenger", 0.25, "0123456789ab", 1.7e9, 77, 1.8e9, 2, 0, -5)
# From schema 2 on, the same list also has this.
IMPRESSION = Change("event", "ann", "é1", None, "impression", 1.8e9, count=4, credit=CREDIT)
MODEL = SimpleNamespace(users=Vocabulary(["000", "001"]), items=Vocabulary(["é1"]))


def read(store):
    changes = [one for one in store.all_after(0)[1] if one.event != "impression"]
    return Names(store.key, MODEL.users, MODEL.items).restored(changes)


def facts(changes):
    """Those that every schema has. A migration dates the erasures."""
    return [(*one[:5], one.cells, one.time if one.kind == "event" else None) for one in changes]


def test_the_present_schema_has_samples():
    assert (HERE / f"store-{latest_version()}").is_dir()


@pytest.mark.parametrize("sample", sorted(HERE.glob("store-*")), ids=lambda path: path.name)
def test_a_store_has_its_changes_and_goes_on(sample, database):
    if database.startswith("postgresql"):
        with psycopg.connect(database) as connection:
            connection.execute((sample / "postgresql.sql").read_text("utf-8"))
    else:
        with closing(sqlite3.connect(database)) as connection:
            connection.executescript((sample / "sqlite.sql").read_text("utf-8"))
    store, forget = Store(database), Change("forget", "bob")
    assert facts(read(store)) == facts(CHANGES)
    has_lists = sample.name != "store-1"
    if has_lists:
        assert read(store)[1]._asdict().items() >= DETAILS.items()
    shown = read_traffic(store.database).impressions[["place", "item", "count"]]
    assert shown.to_numpy().tolist() == [[2, store.key.of_id("é1"), 4]] * has_lists
    with connected(database) as connection:
        credited = f"SELECT {', '.join(Credit._fields)} FROM lreap_changes WHERE place > 0"
        assert connection.execute(credited).fetchall() == [CREDIT] * 2 * has_lists
        erased = "SELECT user_id, item_id FROM lreap_changes WHERE kind IN ('remove', 'forget')"
        assert connection.execute(erased).fetchall() == [(None, None)] * 2

    last = store.all_after(0)[0]
    older = CHANGES[0]._replace(user="001").digested()
    assert store.append([[CHANGES[0].digested(), older], [forget]]) == [0, 1]
    assert facts(store.all_after(0)[1][:2]) == facts(CHANGES[:2])
    assert "bob" not in [change.user for change in store.all_after(0)[1]]
    assert len(store.all_after(last)[1]) == 1

    noted = SimpleNamespace(provenance={"stores": {store.identity: {"number": 7, "hidden": []}}})
    assert folded_up_to(noted, store) == 7


def test_a_published_store_is_migrated(postgres):
    database = postgres.new_database()
    with connected(database) as connection:
        connection.execute((HERE / "store-1" / "postgresql.sql").read_text("utf-8"))
        connection.execute("CREATE PUBLICATION everything FOR ALL TABLES")
    assert Store(database).append([[Change("forget", "bob")]]) == [1]
