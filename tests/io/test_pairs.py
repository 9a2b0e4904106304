import pandas as pd
import pytest

from lreap import LreapError
from lreap.io.pairs import read_pairs

PAIRS = [("bob", "007"), ("ann", "dune"), ("bob", "007")]


def pairs_of(path, **options):
    return list(zip(*read_pairs(path, **options), strict=True))


@pytest.mark.parametrize(
    "text",
    [
        "bob,007\nann,dune\nbob,007\n",
        "bob 007\n\nann dune\nbob 007",
        "To score\nuser,item\nbob,007\nann,dune\nbob,007\n",
        "movieId;userId\n007;bob\ndune;ann\n007;bob\n",
        "bob::007::5::1::2\nann::dune::::1::2\nbob::007::good::1::2\n",
        "a,b,c\nbob,007,5\nann,dune,\nbob,007,1\n",
    ],
    ids=range(6),
)
def test_order_and_repeats_are_kept(write, text):
    assert pairs_of(write(text)) == PAIRS


def test_a_first_pair_of_words_is_a_pair(write):
    assert pairs_of(write("ann,dune\nbob,emma\n")) == [("ann", "dune"), ("bob", "emma")]
    assert pairs_of(write("ann,dune")) == [("ann", "dune")]


def test_words_above_numbers_are_kept_with_a_warning_unless_named(write, caplog):
    path = write("nutzer,werk\n1,2\n")
    assert pairs_of(path) == [("nutzer", "werk"), ("1", "2")]
    assert "If it is a header" in caplog.text
    assert pairs_of(path, columns="nutzer,werk") == [("1", "2")]


def test_parquet_and_no_pairs(write, tmp_path):
    pd.DataFrame({"user": [2, 1], "item": ["x", "y"]}).to_parquet(tmp_path / "p.parquet")
    assert pairs_of(tmp_path / "p.parquet") == [("2", "x"), ("1", "y")]
    assert pairs_of(write("user,item\n")) == []


def test_a_missing_id(write):
    with pytest.raises(LreapError, match="line 2, column 2: the item is missing"):
        read_pairs(write("ann,dune\nbob\n"))
