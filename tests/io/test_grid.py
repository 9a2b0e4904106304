import numpy as np
import pandas as pd
import pytest

from lreap import LreapError, read_ratings
from tests.io.rows import rows_of

NAMED = [("ann", "dune", 5), ("ann", "jaws", 3.5), ("bob", "dune", 0), ("bob", "emma", 2)]
COUNTED = [("1", "1", 5), ("1", "3", 3.5), ("2", "1", 0), ("2", "2", 2)]
NUMBERED = [("7", "10", 5), ("7", "30", 3.5), ("8", "10", 0), ("8", "20", 2)]


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("user,dune,emma,jaws\nann,5,,3.5\nbob,0,2,\n", {}, NAMED),
        ("Survey;;;\n;;;\n;dune;emma;jaws\nann;5;;3,5\n;;;\nbob;0;2\n", {}, NAMED),
        ('"dune" "emma" "jaws"\n"ann" 5 NA 3.5\n"bob" 0 2 NA\n', {}, NAMED),
        (",dune,emma,jaws\nann,5,99.00,3.5\nbob,0,2,99\n", {"missing": 99}, NAMED),
        ("5,,3.5\n \n0,2,\n", {}, COUNTED),
        ("```\n5\t99\t3.5\n0\t2\t99\n```\n", {"missing": "99"}, COUNTED),
        ("5,x,3.5\n0,2,x\n", {"missing": "x"}, COUNTED),
        (",,\n,,4\n", {}, [("2", "3", 4)]),
        ("userId,10,20,30\n7,5,,3.5\n8,0,2,\n", {}, NUMBERED),
        (",10,20,30\n7,5,,3.5\n8,0,2,\n", {"labelled": True}, NUMBERED),
        ("dune,emma\n5,\n5,2\n", {}, [("1", "dune", 5), ("2", "dune", 5), ("2", "emma", 2)]),
        ("ann,5,\nbob,,2\n", {}, [("ann", "1", 5), ("bob", "2", 2)]),
    ],
    ids=range(12),
)
def test_grids(write, text, options, expected):
    assert rows_of(write(text), wide=True, **options) == expected


def test_frames_arrays_and_their_files(tmp_path):
    for rows in (NAMED, NUMBERED):
        frame = pd.DataFrame(rows).pivot(index=0, columns=1, values=2)
        frame = frame.rename_axis(index="user", columns=None)
        frame.to_excel(tmp_path / "g.xlsx")
        frame.to_parquet(tmp_path / "g.parquet")
        for source in (frame, frame.reset_index(), tmp_path / "g.xlsx", tmp_path / "g.parquet"):
            assert rows_of(source, wide=True) == rows
    assert rows_of(np.array([[5, np.nan, 3.5], [0, 2, np.nan]]), wide=True) == COUNTED
    assert rows_of(pd.DataFrame({10: [4], 20: [None]}), wide=True) == [("1", "10", 4)]


@pytest.mark.parametrize(
    ("text", "place"),
    [
        ("user,dune,emma\nann,5,good\nbob,1,2\n", "line 2, column 3"),
        ("5,good,3,1\n1,2,3,4\n", "line 1, column 2"),
        ("5,1\ngood,2\n4,3\n2,2\n", "line 2, column 1"),
        ("5,1\n4,3,5\n2,2\n", "line 2, column 3"),
        ("user,dune,emma\nann,5,1\n,1,\n", "line 3, column 2"),
    ],
    ids=range(5),
)
def test_a_bad_cell_is_located_or_skipped_alone(write, text, place):
    with pytest.raises(LreapError, match=place):
        read_ratings(write(text), wide=True)
    assert read_ratings(write(text), wide=True, skip_bad_rows=True).origin.bad_rows == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("nr,dune,emma\n101,5,1\n102,4,2\n", "first column could hold ids or ratings.*--labelled"),
        ('user,dune\nann,1\n"bob,2\ncy,3\n', "line 3 opens a quotation mark"),
        ("user,dune,emma\n", "holds no ratings"),
    ],
    ids=range(3),
)
def test_refusals(write, text, message):
    with pytest.raises(LreapError, match=message):
        read_ratings(write(text), wide=True, skip_bad_rows=True)


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        (",1,2\n1,5,3\n2,4,\n", "pass --labelled"),
        ("user,dune,emma\nann,1,2\nTotal,1,2\n", "'Total' was read as one more user"),
        ("1,99\n2,99\n", "--missing"),
    ],
    ids=range(3),
)
def test_warnings(write, text, warning):
    [given] = read_ratings(write(text), wide=True).origin.warnings
    assert warning in given
