"""Cells that a reader could lose or respell: far-off times, partitions and guarded ids."""

import io
import os
import time
import uuid
from contextlib import redirect_stdout

import duckdb
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lreap import LreapError, read_ratings
from lreap.cli.output import write_table
from lreap.formulas import guarded, unguarded
from lreap.io.id_lists import read_item_ids
from lreap.io.pairs import read_pairs
from lreap.io.titles import read_titles
from tests.io.rows import rows_of

IDS = ["-NxA1", "=1+1", "@ann", "'=quoted", "'tis", "-7", "'-7"]
RATINGS = pd.DataFrame({"user": IDS, "item": IDS[::-1], "rating": 4.0})


def dated(write, *times):
    rows = [f"u{at},dune,4,{when}\n" for at, when in enumerate(times)]
    return write("user,item,rating,time\n" + "".join(rows))


@pytest.mark.parametrize(
    "late",
    ["2100-01-01", 4_102_444_800_000, int(time.time()) + 30 * 86_400],
    ids=["date", "milliseconds", "next month"],
)
def test_a_far_off_time_is_a_bad_row(write, late):
    path = dated(write, "2020-01-01", late, "2021-01-01")
    with pytest.raises(LreapError, match=r"line 3.*lies in the future"):
        read_ratings(path)
    assert list(read_ratings(path, skip_bad_rows=True).users) == ["u0", "u2"]


def test_a_lone_far_off_time_is_a_bad_row_too(write):
    with pytest.raises(LreapError, match="lies in the future"):
        read_ratings(dated(write, "2100-01-01"))


def test_a_local_time_and_a_simulated_clock_are_good(write):
    now = int(time.time())
    assert len(read_ratings(dated(write, now - 9, now - 8, now + 14 * 3600))) == 3
    assert len(read_ratings(dated(write, now, now + 10**6, now + 10**7))) == 3


@pytest.mark.parametrize("source", ["log", "log/*/*/*.parquet", "log/**/*.parquet"])
def test_a_partition_is_a_column(tmp_path, source):
    events = pd.DataFrame(
        {"user": ["a", "a/b", "c"], "item": [*"xyx"], "event": ["view", "add to cart", "buy"]}
    )
    events.to_parquet(tmp_path / "log", partition_cols=["event", "user"])
    assert repr(rows_of(tmp_path / source, implicit=True)) == repr(rows_of(events, implicit=True))


@pytest.mark.parametrize("name", ["part-0.csv", "ratings.csv"])
def test_text_is_partitioned_in_the_same_way(write, tmp_path, name):
    write("user,item\nann,dune\n", f"log/event=view/{name}")
    write("user,item\nbob,dune\n", f"log/event=buy/{name}")
    found = read_ratings(tmp_path / "log", implicit=True).to_frame()
    assert found["event"].tolist() == ["view", "buy"]


@given(st.text("'=-+@ 1.a", max_size=5))
def test_a_guard_comes_off_exactly(text):
    assert unguarded(guarded(text)) == text


def test_lreap_reads_its_own_files_back(tmp_path):
    path = tmp_path / "lists.csv"
    lists = pd.DataFrame({"user": IDS, "rank": 1, "item": IDS[::-1], "score": 4.0, "title": "=A"})
    write_table([lists], path, raw=False)
    assert "'-NxA1" in path.read_text()
    assert rows_of(path) == rows_of(RATINGS)
    assert [ids.tolist() for ids in read_pairs(path)] == [IDS, IDS[::-1]]
    items = read_ratings(RATINGS).items
    write_table([lists.assign(user="ann")], path, raw=False)
    assert sorted(read_item_ids(path, None, items)) == sorted(IDS)
    assert read_titles(path, rated=items) == dict.fromkeys(IDS, "=A")


def test_an_apostrophe_in_anyone_elses_file_belongs_to_the_id(write):
    assert rows_of(write(RATINGS.to_csv(index=False))) == rows_of(RATINGS)


def test_a_pipe_gets_exact_ids_and_a_redirected_file_the_guard(tmp_path):
    reader, writer = os.pipe()
    for target in (writer, tmp_path / "lists.csv"):
        with io.FileIO(target, "w") as file, redirect_stdout(io.TextIOWrapper(file)):
            write_table([RATINGS], None, raw=False)
    with os.fdopen(reader) as piped:
        assert "\n-NxA1," in piped.read()
    assert "\n'-NxA1," in (tmp_path / "lists.csv").read_text()


def test_a_uuid_in_parquet_is_its_usual_text(tmp_path):
    user = str(uuid.UUID(int=2**100 + 5))
    row = f"SELECT '{user}'::UUID AS user, 'dune' AS item, 3 AS rating"
    with duckdb.connect() as database:
        database.sql(row).write_parquet(str(tmp_path / "r.parquet"))
    assert rows_of(tmp_path / "r.parquet") == [(user, "dune", 3)]
