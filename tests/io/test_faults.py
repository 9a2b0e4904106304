"""Input that could be misread in silence, or cost far more than its size."""

import gzip
import tempfile
import uuid
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from lreap import LreapError, read_ratings
from lreap.io import room
from lreap.io.catalogue import read_catalogue
from lreap.io.files import files_named
from tests.io.rows import CLEAN, ROWS, rows_of


def read_events(source, **options):
    return read_ratings(source, implicit=True, **options)


@pytest.mark.parametrize("sep", "\t,;")
@pytest.mark.parametrize(
    ("read", "text"),
    [
        (read_ratings, 'user|item|rating|note\na|x|5|"great\nb|x|4|ok\nb|y|2|so so"\nc|y|3|fine\n'),
        (read_ratings, 'user|note|item|rating\na|"great|x|5\nb|so so"|y|2\nc|ok|y|3\n'),
        (read_ratings, 'user|item|rating\n"a|x|5\nb"|y|2\nc|y|3\n'),
        (read_events, 'user|item|note\na|x|"great\n\nb|y|so so"\nc|y|fine\n'),
        (read_catalogue, 'item|title\n1|"Weird Al\n2|Emma\n3|The 12"\n4|Up\n'),
    ],
    ids=range(5),
)
def test_a_quotation_mark_cannot_swallow_rows(write, read, text, sep):
    with pytest.raises(LreapError, match="line 2 opens a quotation mark"):
        read(write(text.replace("|", sep)), skip_bad_rows=True)


@pytest.mark.parametrize("order", ["user item rating text", "text user item rating"])
def test_prose_over_several_lines_is_one_cell(write, order):
    text = 'Well, yes, good, fine\n1, 2, or 3 players\n\nThe "end", at last'
    frame = pd.DataFrame(ROWS, columns=["user", "item", "rating"]).assign(text=text)
    assert rows_of(write(frame[order.split()].to_csv(index=False))) == ROWS


def test_quotes_escaped_as_mysql_does(write):
    path = write('"1";"\\"88\\"";"3"\n"2";"a;\\"b";"4"\n"3";"c:\\";"5"\n')
    assert [row[1] for row in rows_of(path)] == ['"88"', 'a;"b', "c:\\"]


@pytest.mark.parametrize("encoding", [None, "latin-1"])
@pytest.mark.parametrize("content", [gzip.compress(b"a"), b"\x89PNG\r\n\x1a\n\0\0"], ids=range(2))
def test_a_binary_file_needs_its_extension(write, content, encoding):
    with pytest.raises(LreapError, match="compressed, give it that extension"):
        read_ratings(write(content, "shop.bin"), encoding=encoding)


UUIDS = [uuid.UUID(int=1), uuid.UUID(int=2)]
LONG = [2**100, 2**100 + 1]


@pytest.mark.parametrize(
    ("column", "ids"),
    [
        (pl.Series(UUIDS, dtype=pl.Object), UUIDS),
        (pl.Series(LONG, dtype=pl.Int128), LONG),
        (pd.Series(UUIDS), UUIDS),
        (pd.Series(LONG), LONG),
        (pd.Series([2**63, 2**63 + 1], dtype="uint64"), [2**63, 2**63 + 1]),
        (pd.Series([1, 2], dtype="float16"), [1, 2]),
        (pd.Series(pd.period_range("2024-01", periods=2, freq="M")), ["2024-01", "2024-02"]),
    ],
    ids=range(7),
)
def test_ids_of_any_type_keep_their_text(column, ids):
    frame_of = pl.DataFrame if isinstance(column, pl.Series) else pd.DataFrame
    ratings = read_ratings(frame_of({"user": column, "item": ["x", "x"], "rating": [1, 2]}))
    grid = read_ratings(frame_of({"user": column, "dune": [1, 2]}), wide=True)
    catalogue = read_catalogue(frame_of({"item": column}))
    assert list(ratings.users) == list(grid.users) == list(catalogue.items) == [*map(str, ids)]


def test_a_gap_does_not_round_the_ids_beside_it():
    rows = [(2**60, "x", 1), (2**60 + 1, "x", 2), (None, "x", 3)]
    assert len(read_ratings(rows, skip_bad_rows=True).users) == 2


@pytest.mark.parametrize("ids", [np.float64([2**60]), np.float32([2**25]), ["1.23457E+15"]])
def test_ids_that_were_rounded_before_are_pointed_out(ids):
    [warning] = read_ratings(pd.DataFrame({"user": ids, "item": "x", "rating": 1})).origin.warnings
    assert "may have been merged" in warning


@pytest.mark.parametrize(
    "source",
    [
        np.float16([[1, 2, 3.5]]),
        pa.table({"user": [1], "item": [2], "rating": np.float16([3.5])}),
        pl.DataFrame({"user": [1], "item": [2], "rating": [3.5]}).cast({"item": pl.Int128}),
    ],
    ids=range(3),
)
def test_rare_types_of_number(source):
    assert rows_of(source) == [("1", "2", 3.5)]


def sheet(path, rows, **far):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for place, value in far.items():
        book.active[place] = value
    book.save(path / "r.xlsx")
    return path / "r.xlsx"


def ods(path, old, new):
    with (
        zipfile.ZipFile(Path(__file__).parent / "sheets/ratings.ods") as sound,
        zipfile.ZipFile(path / "r.ods", "w") as changed,
    ):
        for name in sound.namelist():
            changed.writestr(name, sound.read(name).replace(old.encode(), new.encode()))
    return path / "r.ods"


@pytest.mark.parametrize("read", [read_ratings, read_events, read_catalogue])
@pytest.mark.parametrize("row", [["b", "y", "#N/A"], ["b", "#DIV/0!", 4], ["#REF!"]], ids=range(3))
def test_a_failed_formula_is_a_bad_row(tmp_path, read, row):
    with pytest.raises(LreapError, match=r"line 3.*spreadsheet's error|line 3.*missing"):
        read(sheet(tmp_path, [["user", "item", "rating"], ["a", "x", 5], row]))


def test_a_failed_formula_in_a_grid_or_an_ods(tmp_path):
    with pytest.raises(LreapError, match="'#N/A' is a spreadsheet's error"):
        read_ratings(sheet(tmp_path, [["user", "x", "y"], ["a", 5, "#N/A"]]), wide=True)
    failed = 'office:value-type="string" office:string-value=""><text:p>#DIV/0!'
    with pytest.raises(LreapError, match="'#DIV/0!' is a spreadsheet's error"):
        read_events(
            ods(tmp_path, 'office:value-type="float" office:value="4.5"><text:p>4.5', failed)
        )


def test_a_far_away_cell_is_refused_before_the_sheet_is_read(tmp_path):
    with pytest.raises(LreapError, match="row 1,048,576 and column 16,384"):
        read_ratings(sheet(tmp_path, ROWS, XFD1048576=1))
    far = (
        '<table:table-row table:number-rows-repeated="999999"><table:table-cell/></table:table-row>'
        '<table:table-row><table:table-cell table:number-columns-repeated="999"/>'
        '<table:table-cell office:value-type="float" office:value="1"/></table:table-row>'
    )
    with pytest.raises(LreapError, match="column 1,000"):
        read_ratings(ods(tmp_path, "</table:table>", far + "</table:table>"))


@pytest.fixture
def little_memory(monkeypatch):
    monkeypatch.setattr(room, "free_memory", lambda: 60_000_000)


@pytest.mark.usefixtures("little_memory")
@pytest.mark.parametrize("read", [read_ratings, read_catalogue])
@pytest.mark.parametrize(
    ("name", "line", "count"),
    [
        ("r.csv.gz", b"1,1,1\n", 10**6),
        ("r.csv.gz", b"1," + b"x" * 999 + b",1\n", 50_000),
        ("r.jsonl.gz", b'{"a":1}\n', 10**6),
    ],
    ids=range(3),
)
def test_a_small_packed_file_that_cannot_fit(write, read, name, line, count):
    with pytest.raises(LreapError, match="GB of memory"):
        read(write(gzip.compress(line * count, 1), name))


@pytest.mark.usefixtures("little_memory")
@pytest.mark.parametrize("encoding", [None, "PLAIN", "DELTA_BYTE_ARRAY"])
def test_parquet_of_long_ids_that_cannot_fit(tmp_path, encoding):
    table = pa.table({"user": ["x" * 50_000] * 1_000, "item": [1] * 1_000, "rating": [1] * 1_000})
    coding = {"use_dictionary": False, "column_encoding": {"user": encoding}} if encoding else {}
    pq.write_table(table, tmp_path / "r.parquet", **coding)
    with pytest.raises(LreapError, match="GB of memory"):
        read_ratings(tmp_path / "r.parquet")


@pytest.mark.parametrize("folder", ["c0=1/json=2/user=3", "[a]*"])
def test_the_name_of_the_temporary_folder_changes_nothing(write, tmp_path, monkeypatch, folder):
    monkeypatch.setattr(tempfile, "tempdir", str(write("", f"{folder}/x").parent))
    lines = pd.DataFrame(ROWS).to_json(orient="records", lines=True)
    assert rows_of(write(CLEAN)) == rows_of(write(lines, "r.jsonl")) == ROWS


def test_the_files_that_a_source_names(write, tmp_path, monkeypatch):
    ratings, titles = write(CLEAN, "ml-1m/ratings.csv"), write("1,Up", "ml-1m/movies.csv")
    other = write("", "ml-1m/lists.txt")
    monkeypatch.setenv("LREAP_DATA", str(tmp_path))
    for source in (ratings.parent, tmp_path / "*/*.csv", "ml-1m"):
        assert {ratings, titles, other} & {*files_named(source)} == {ratings, titles}
    assert files_named("ml-100k") == []
