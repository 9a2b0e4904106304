import logging
from datetime import UTC, datetime
from decimal import Decimal

import pandas as pd
import pytest
import sqlalchemy as sa
from click.testing import CliRunner

from lreap import LreapError, read_ratings
from lreap.cli.main import main
from lreap.io import sql
from lreap.io.catalogue import read_catalogue
from lreap.io.databases import engine_for
from tests.io.rows import ROWS, rows_of
from tests.postgres import PASSWORD

ODD_NAME = 'My "ratings"; --100% :x'
FRAME = pd.DataFrame(ROWS, columns=["user", "item", "rating"])
LISTS = pd.DataFrame({"user": "ann", "rank": [1, 2], "item": ["007", "Dune"], "score": 0.5})
ITEMS = pd.DataFrame({"sku": ["007", "Dune"], "name": ["Bond", "Dune"], "tags": ["a|b", None]})


@pytest.fixture
def engine(database):
    engine = engine_for(database, poolclass=sa.NullPool)
    FRAME.to_sql("ratings", engine, index=False)
    return engine


def content(engine, name):
    return pd.read_sql_table(name, engine)


def lreap(*words):
    return CliRunner().invoke(main, [*map(str, words)])


def test_a_table_or_a_query_reads_like_a_file(database, engine):
    assert rows_of(database, table="ratings") == ROWS
    query = "SELECT * FROM ratings WHERE item LIKE '%' AND item <> ':x;' -- all\n;"
    assert rows_of(database, query=query) == ROWS


def test_types_and_batches_change_nothing(database, engine, monkeypatch):
    monkeypatch.setattr(sql, "_BATCH", 2)
    moment = datetime(1970, 1, 2, tzinfo=UTC)
    stars = [None, None, Decimal("4.5"), Decimal(10), None]
    rows = pd.DataFrame({"user": range(2**60, 2**60 + 5), "item": "x", "rating": stars})
    types = {"rating": sa.Numeric, "time": sa.DateTime(timezone=True)}
    rows.assign(time=moment).to_sql("log", engine, index=False, dtype=types)
    events = read_ratings(database, table="log", implicit=True)
    assert list(events.users) == [str(2**60 + at) for at in range(5)]
    assert events.values[events.starred].tolist() == [4.5, 10]
    assert {*events.times} == {86_400}


def test_a_column_of_sqlite_may_mix_types(tmp_path, monkeypatch):
    monkeypatch.setattr(sql, "_BATCH", 1)
    FRAME.to_sql("t", engine_for(tmp_path / "t.db", poolclass=sa.NullPool))
    query = "SELECT 7 AS user, 'x' AS item, 1 AS rating UNION ALL VALUES (7.0, 2, '2'), ('a', 2, 3)"
    assert rows_of(tmp_path / "t.db", query=query) == [("7", "2", 2), ("7", "x", 1), ("a", "2", 3)]


@pytest.mark.parametrize(
    ("choice", "message"),
    [
        ({}, "is a database.*--table.*'ratings'"),
        ({"table": "stars"}, "no table 'stars'.*'ratings'"),
        ({"query": "SELECT nothing FROM ratings"}, "Cannot read.*nothing"),
        ({"query": "SELECT * FROM ratings WHERE 1 = 0"}, "holds no ratings"),
        ({"table": "ratings", "scale": (1, 5)}, "row 3, column 3"),
        ({"table": "ratings", "query": "SELECT 1"}, "not both"),
    ],
    ids=range(6),
)
def test_a_refusal_names_the_cause_and_no_password(database, engine, choice, message):
    with pytest.raises(LreapError, match=message) as refusal:
        read_ratings(database, **choice)
    assert PASSWORD not in str(refusal.value)


def test_a_query_cannot_change_the_database(database, engine):
    if engine.name == "postgresql":
        with engine.begin() as connection:
            connection.exec_driver_sql("CREATE SEQUENCE counter")
    for query in (
        "DELETE FROM ratings RETURNING *",
        "DROP TABLE ratings",
        "WITH gone AS (DELETE FROM ratings RETURNING *) SELECT * FROM gone",
        "SELECT * FROM ratings) AS a; COMMIT; DELETE FROM ratings; SELECT * FROM (SELECT 1",
        "SELECT nextval('counter'), item, rating FROM ratings",
    ):
        with pytest.raises(LreapError, match="Cannot read"):
            read_ratings(database, query=query)
    pd.testing.assert_frame_equal(content(engine, "ratings"), FRAME)


def test_a_missing_file_is_not_made(tmp_path):
    for source in (tmp_path / "no.db", f"sqlite:///{tmp_path}/no.db"):
        with pytest.raises(LreapError, match="Check the path"):
            read_ratings(source, table="ratings")
    assert not list(tmp_path.iterdir())


def test_a_wrong_password_is_not_shown(postgres):
    result = lreap("inspect", postgres.url().replace(PASSWORD, "my-guess"), "--table", "ratings")
    assert "authentication failed" in result.stderr
    assert "my-guess" not in result.output


def test_a_catalogue_with_arrays(postgres):
    query = "SELECT 7 AS item, ARRAY['a', 'b'] AS x, ARRAY[0.5, 1]::float8[] AS y"
    columns = read_catalogue(postgres.url(), query=query).columns
    assert (columns["x"].values[0], columns["y"].values.tolist()) == (("a", "b"), [[0.5, 1]])


def test_a_table_is_replaced_whole_or_not_at_all(database, engine):
    def failing(frame):
        yield frame
        raise LreapError("stopped")

    sql.replace_table([LISTS], database, "lists")
    titled = LISTS.assign(title="T")
    for frame in (LISTS[:1], titled):
        with pytest.raises(LreapError, match="stopped"):
            sql.replace_table(failing(frame), database, "lists")
        pd.testing.assert_frame_equal(content(engine, "lists"), LISTS)
    for frame in (titled, LISTS):
        sql.replace_table([frame[:1], frame[1:]], database, "lists")
        pd.testing.assert_frame_equal(content(engine, "lists"), frame)


def test_a_failure_changes_nothing_though_the_url_asks_for_autocommit(postgres):
    url = postgres.new_database()
    sql.replace_table([LISTS], url, "lists")
    with pytest.raises(LreapError, match="Nothing in it has changed"):
        sql.replace_table([LISTS.assign(user="\0")], f"{url}?autocommit=true", "lists")
    assert len(content(engine_for(url, poolclass=sa.NullPool), "lists")) == len(LISTS)


def test_lists_replace_only_a_table_of_lists(database, engine):
    LISTS.assign(clicked=1).to_sql("shown", engine, index=False)
    with engine.begin() as connection:
        connection.exec_driver_sql('CREATE VIEW top AS SELECT "user", rank, item, score FROM shown')
    refusals = {
        "ratings": "not a table of lists.*'rating'",
        "shown": "not a table of lists.*'clicked'",
        "top": "is a view",
        "reporting.lists": "no schema 'reporting'",
    }
    for name, message in refusals.items():
        with pytest.raises(LreapError, match=message):
            sql.replace_table([LISTS[:1]], database, name)
    pd.testing.assert_frame_equal(content(engine, "ratings"), FRAME)
    assert len(content(engine, "shown")) == len(LISTS)
    assert sorted(sa.inspect(engine).get_table_names()) == ["ratings", "shown"]


@pytest.mark.parametrize("scheme", ["mariadb+pymysql", "mysql", "oracle", "mssql+pyodbc"])
def test_a_database_that_cannot_undo_a_replacement_is_refused(scheme, monkeypatch):
    monkeypatch.setattr(sql, "engine_for", lambda *_, **__: pytest.fail("it connected"))
    with pytest.raises(LreapError, match="only SQLite and PostgreSQL"):
        sql.replace_table([LISTS], f"{scheme}:///shop", "lists")


def test_names_stay_text_and_a_view_survives(database, engine):
    sql.replace_table([FRAME], database, ODD_NAME)
    assert rows_of(database, table=ODD_NAME) == ROWS
    with engine.begin() as connection:
        connection.exec_driver_sql("CREATE VIEW recent AS SELECT * FROM ratings")
    schema = sa.inspect(engine).default_schema_name
    sql.replace_table([FRAME[:1]], database, f"{schema}.ratings")
    assert rows_of(database, table="recent") == ROWS[:1]


def test_from_sql_to_lists_in_sql(database, engine, tmp_path, caplog):
    caplog.set_level(logging.DEBUG)
    ITEMS.to_sql("products", engine, index=False)
    model, quick = tmp_path / "m", ("--model", "bias", "--no-interest", "--threads", 1)
    both = ("--table", "ratings", "--items", database)
    assert "--items-table" in lreap("fit", database, *both, "-o", model).stderr
    shown = lreap("fit", database, *both, "--items-table", "products", "-o", model, *quick).output
    shown += lreap("recommend", model, "--all", "-o", database, "--to-table", "lists").output
    lists = content(engine, "lists")
    assert lists.query("user == 'bob'")["title"].tolist() == ["Bond", "Dune"]
    assert lists["rank"].dtype == int
    assert len(lreap("predict", model, database, "--table", "lists").stdout.split()) > len(lists)
    same = ("--ratings", database, "--table", "ratings", "-o", database, "--to-table", "ratings")
    assert "both read and written" in lreap("recommend", model, *same).stderr
    assert "--to-table" in lreap("recommend", model, "--all", "-o", database).stderr
    assert PASSWORD not in shown + caplog.text
    assert PASSWORD.encode() not in model.read_bytes()


def test_a_test_table_beside_the_training_one(database, engine, tmp_path):
    FRAME.assign(user=["bob", "bob", "ann"]).to_sql("later", engine, index=False)
    words = ["evaluate", database, "--table", "ratings", "--test", database, "--models", "bias"]
    assert "--test-table" in lreap(*words).stderr
    report = tmp_path / "report.html"
    result = lreap(*words, "--test-table", "later", "--threads", 1, "--report", report)
    assert "later" in report.read_text("utf-8")
    assert PASSWORD not in result.output + report.read_text("utf-8")


def test_the_table_flag_goes_to_the_only_database(database, engine, write):
    ITEMS.to_sql("products", engine, index=False)
    ratings, items = write(FRAME.to_csv(index=False)), write(ITEMS.to_csv(index=False), "i.csv")
    for words in (
        (ratings, "--items", database, "--table", "products"),
        (database, "--items", items, "--table", "ratings"),
    ):
        assert "2 match items with events" in lreap("inspect", *words).stdout
    assert "no input is one" in lreap("inspect", ratings, "--table", "ratings").stderr


def test_numeric_ids_have_one_spelling_in_every_batch(postgres, monkeypatch):
    monkeypatch.setattr(sql, "_BATCH", 2)
    query = """SELECT id::numeric(9, 2) AS "user", id AS item, 4.5 AS rating
        FROM unnest(ARRAY[7, 1.5, 100, 1.25, 1.5, 100]) AS id"""
    ratings = read_ratings(postgres.url(), query=query)
    assert list(ratings.users) == ["7", "100", "1.25", "1.50"]
    assert list(ratings.items) == ["7", "100", "1.25", "1.5"]
