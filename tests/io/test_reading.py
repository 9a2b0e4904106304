import bz2
import gzip
import io
import json
import lzma
import os
import threading
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from lreap import LreapError, read_ratings
from lreap.io.titles import read_titles
from tests.io.rows import CLEAN, ROWS, rows_of

FRAME = pd.DataFrame(ROWS, columns=["user", "item", "rating"])
JSON_LINES = FRAME.to_json(orient="records", lines=True)
ARFF = """@RELATION movievote

@ATTRIBUTE UserId NUMERIC
@ATTRIBUTE 'Rate for Ann`s Day[1]'\tNUMERIC
@ATTRIBUTE 'Rate for Night, Again[2]'\tNUMERIC
@ATTRIBUTE 'Date for Ann`s Day[1]'\tSTRING
@ATTRIBUTE 'Date for Night, Again[2]'\tSTRING

@DATA
{2 1, 4 1970-01-04}
{0 7, 1 3, 2 5, 3 1970-01-02, 4 1970-01-03}
""".replace("\n", "\r\n")


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("BZ2", bz2), ("xz", lzma)])
def test_compressed_files(write, suffix, module):
    packed = module.compress(CLEAN.encode())
    assert rows_of(write(packed, f"r.csv.{suffix}")) == ROWS
    with pytest.raises(LreapError, match="Check that it is whole"):
        read_ratings(write(packed[:-12], f"cut.csv.{suffix}"))


def test_a_movielens_folder_or_zip(write, tmp_path):
    write("1,2,3\n", "set/links.csv")
    folder = write(CLEAN, "set/ratings.csv").parent
    with zipfile.ZipFile(tmp_path / "set.zip", "w") as archive:
        for file in folder.iterdir():
            archive.write(file, f"set/{file.name}")
    assert rows_of(folder) == rows_of(tmp_path / "set.zip") == ROWS


def test_a_zip_of_one_file_made_on_a_mac(tmp_path):
    with zipfile.ZipFile(tmp_path / "mine.zip", "w") as archive:
        archive.writestr("mine.csv", CLEAN)
        archive.writestr("__MACOSX/._mine.csv", b"\0")
    assert rows_of(tmp_path / "mine.zip") == ROWS


def test_a_folder_of_unrelated_files_is_refused(write, tmp_path):
    write(CLEAN, "train.csv")
    write(CLEAN, "test.csv")
    with pytest.raises(LreapError, match="Name the file"):
        read_ratings(tmp_path)


def test_parts_by_glob_or_folder(write, tmp_path):
    write("user,item,rating\nann,007,1\nbob,Émma,0\n", "csv/part-0.csv")
    write("user,item,rating\nann,007,4.5\nann,Dune,3\n", "csv/part-1.csv")
    write("user,item,rating\n", "csv/part-2.csv")
    write("", "csv/part-3.csv")
    write("", "parquet/_SUCCESS")
    FRAME[:1].to_parquet(tmp_path / "parquet/a.parquet")
    FRAME[1:].to_parquet(tmp_path / "parquet/b.parquet")
    for source in ("csv/*.csv", "csv", "parquet/*.parquet", "parquet"):
        assert rows_of(f"{tmp_path}/{source}") == ROWS


def test_parts_that_differ_are_pointed_out(write, tmp_path):
    write("item,user,rating\nx,a,1\n", "1.csv")
    write("y,b,2\n", "2.csv")
    assert "differ in their columns" in read_ratings(tmp_path / "*.csv").origin.warnings[0]


def test_a_name_with_brackets_or_quotes_is_no_pattern(write):
    write("z,z,1\n", "it's 1.csv")
    assert rows_of(write(CLEAN, "it's [1].csv")) == ROWS


@pytest.mark.parametrize("name", ["none.csv", "none/*.csv"])
def test_a_missing_file(tmp_path, name):
    with pytest.raises(LreapError, match=r"no file at .*ml-100k"):
        read_ratings(tmp_path / name)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe(tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    threading.Thread(target=pipe.write_bytes, args=[CLEAN.encode()], daemon=True).start()
    assert rows_of(pipe) == ROWS


@pytest.mark.parametrize("kind", ["parquet", "xlsx", "zip", "arff", "jsonl", "gz"])
def test_a_file_that_is_not_what_it_says(write, kind):
    with pytest.raises(LreapError, match=rf"r\.{kind}"):
        read_ratings(write(CLEAN, f"r.{kind}"))


def test_a_workbook_with_a_title_and_other_sheets(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("Data")
    for row in [["Ratings"], [], [None, "User", "Movie", "Stars"], *([None, *r] for r in ROWS)]:
        sheet.append(row)
    sheet.append([None, 7, 30, 5])
    book.save(tmp_path / "r.xlsx")
    assert rows_of(tmp_path / "r.xlsx") == [("7", "30", 5), *ROWS]
    book.copy_worksheet(sheet)
    book.save(tmp_path / "r.xlsx")
    with pytest.raises(LreapError, match="several sheets"):
        read_ratings(tmp_path / "r.xlsx")


@pytest.mark.parametrize("name", ["ratings.xls", "ratings.ods"])
def test_other_spreadsheets(name):
    """Each holds `ROWS` and a row of numbers, with a column of date cells."""
    found = rows_of(Path(__file__).parent / "sheets" / name)
    assert found == [(*row, 86_400) for row in [("7", "30", 5), *ROWS]]


def test_a_lazy_frame_can_be_a_grid():
    grid = pl.LazyFrame({"user": ["ann", "bob"], "dune": [5, None], "emma": [None, 0]})
    assert rows_of(grid, wide=True) == [("ann", "dune", 5), ("bob", "emma", 0)]


@pytest.mark.parametrize(
    ("source", "remedy"),
    [
        (FRAME.set_index(["user", "item"]), "reset_index"),
        (io.StringIO(CLEAN), "Give a path"),
        (None, "Give a path"),
    ],
)
def test_the_remedy_fits_what_was_given(source, remedy):
    with pytest.raises(LreapError, match=remedy):
        read_ratings(source)


def test_json_lines(write):
    assert rows_of(write(JSON_LINES, "r.jsonl")) == ROWS
    assert rows_of(write(gzip.compress(JSON_LINES.encode()), "r.json.gz")) == ROWS
    records = [{"overall": "4", "asin": "7.0", "reviewerID": 7.0, "tags": [1]}]
    assert rows_of(write("\n".join(map(json.dumps, records)), "r.txt")) == [("7", "7.0", 4)]


@pytest.mark.parametrize("bad", ['{"user": "c", ', '{"user": [1], "item": 1, "rating": 1}', "[]"])
def test_a_bad_json_line(write, bad):
    path = write(f"{JSON_LINES}\n \n{bad}\n", "r.jsonl")
    with pytest.raises(LreapError, match="line 6"):
        read_ratings(path)
    assert rows_of(path, skip_bad_rows=True) == ROWS


def test_prea_arff_has_ratings_dates_and_titles(write):
    path = write(ARFF, "r.arff")
    day = 86_400
    assert rows_of(path) == [("0", "2", 1, 3 * day), ("7", "1", 3, day), ("7", "2", 5, 2 * day)]
    assert read_titles(path) == {"1": "Ann's Day", "2": "Night, Again"}


@pytest.mark.parametrize(
    "source",
    [
        FRAME,
        FRAME[["rating", "user", "item"]].add_suffix("_id").rename(columns={"rating_id": "rating"}),
        FRAME.set_axis([3, 3, 0]),
        FRAME.astype("category"),
        FRAME.astype(str),
        FRAME.assign(tags=[[1], {}, object()]),
        FRAME.reindex([0, 1, 9, 2]),
        pl.from_pandas(FRAME),
        pl.from_pandas(FRAME).lazy(),
        pl.from_pandas(FRAME).with_columns(pl.col("user").cast(pl.Categorical)),
        ROWS,
        FRAME.to_dict("list"),
        FRAME.to_dict("records"),
    ],
    ids=range(13),
)
def test_frames(source):
    assert rows_of(source) == ROWS


def test_ids_of_any_type_are_the_same_text():
    frame = pd.DataFrame(
        {"user": [7, "7", np.int64(7), 7.0], "item": [1.0, 2.0, 2.5, 1e15], "rating": 1}
    ).astype({"rating": "float32"})
    frame["rating"] *= 3.7
    assert rows_of(frame) == [("7", item, 3.7) for item in ("1", "2", f"{10**15}", "2.5")]


def test_a_gap_in_a_frame_is_a_bad_row():
    frame = FRAME.assign(item=[1, np.nan, 2])
    with pytest.raises(LreapError, match=r"row 2, column 2 \('item'\): the item is missing"):
        read_ratings(frame)
    assert list(read_ratings(frame, skip_bad_rows=True).items) == ["1", "2"]


@pytest.mark.parametrize(
    "source", [5, None, {"ann": {"x": 1}}, FRAME[:0], FRAME["rating"]], ids=range(5)
)
def test_what_is_no_table_of_ratings(source):
    with pytest.raises(LreapError):
        read_ratings(source)


@pytest.mark.parametrize("kind", [sparse.coo_array, sparse.csr_matrix, sparse.csc_array])
def test_a_sparse_matrix_keeps_its_stored_zeros(kind):
    matrix = kind(([0, 4], ([0, 2], [1, 0])), shape=(4, 3))
    assert rows_of(matrix) == [("0", "1", 0), ("2", "0", 4)]


def test_repeats_in_a_sparse_matrix_are_not_summed():
    assert rows_of(sparse.coo_array(([1, 5], ([0, 0], [0, 0])))) == [("0", "0", 5)]


def test_ratings_pass_through_and_can_be_given_a_scale():
    ratings = read_ratings(FRAME)
    assert read_ratings(ratings) is ratings
    assert read_ratings(ratings, scale=(0, 10)).scale == (0, 10)
    with pytest.raises(LreapError, match="outside the scale"):
        read_ratings(ratings, scale=(1, 5))


def test_row_order_does_not_matter():
    frame = pd.DataFrame(np.random.default_rng(0).integers(0, 30, (200, 3))).drop_duplicates([0, 1])
    assert rows_of(frame) == rows_of(frame.sample(frac=1, random_state=0))


@pytest.mark.parametrize(
    ("folder", "counts"),
    [
        ("ml-100k", (943, 1_682, 100_000)),
        ("netflix-3m1k", (4_427, 933, 56_136)),
        ("ml-latest-small", (610, 9_724, 100_836)),
        ("movietweetings-100k", (16_554, 10_506, 100_000)),
    ],
)
def test_published_data(real_data, folder, counts):
    ratings = read_ratings(real_data / folder)
    assert (len(ratings.users), len(ratings.items), len(ratings)) == counts
    assert ratings.times is not None
    assert ratings.origin.warnings == ()
    assert set(ratings.items) <= set(read_titles(real_data / folder))
