import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy import sparse

from lreap import LreapError, read_ratings
from lreap.cli.main import main

LOG = """user,item,rating,event,time
ann,dune,,View,1700000000
ann,dune,4,rate,1700000100
ann,dune,NA,view,1700000200
bob,dune,,,1700000300
bob,emma,,cart,1700000400
"""


def frame_of(source, **options):
    return read_ratings(source, implicit=True, **options).to_frame()


def test_repeats_are_counted_and_stars_outlast_clicks(write):
    frame = frame_of(write(LOG))
    np.testing.assert_array_equal(frame["rating"], [4, np.nan, np.nan])
    assert frame["count"].tolist() == [3, 1, 1]
    assert frame["event"].tolist() == ["rate|view", "", "cart"]


def test_events_read_back_the_same_from_their_frame(write):
    frame = frame_of(write(LOG))
    for source in (frame, write(frame.to_csv(index=False), "again.csv")):
        pd.testing.assert_frame_equal(frame_of(source), frame)


@pytest.mark.parametrize(
    ("text", "columns", "roles"),
    [
        ("user,item\na,x\n", None, ""),
        ("a x\nb y\n", None, ""),
        ("a,x,1700000000\n", None, "time"),
        ("a,x,view,2024-01-31\n", None, "event time"),
        ("a,x,4,1700000000\nb,x,,1700000000\n", None, "rating time"),
        (
            "timestamp,visitorid,event,itemid,transactionid\n1700000000,a,view,x,\n",
            None,
            "time event",
        ),
        ("user,item,price,type,sent\na,x,3.5,click,2024-01-31\n", None, "event time"),
        ("user,item,plays\na,x,300\n", None, "count"),
        ("p,q,r,s\n2024-01-31,a,x,7\n", "q,r,p", "time"),
        ("p,q,r,s\n2024-01-31,a,x,7\n", "q,r,count=s,time=1", "time count"),
        ("p,q,r,s\n2024-01-31,a,x,7\n", {"item": "r", "user": "q"}, "time"),
        ("p,q,r,s\n2024-01-31,a,x,7\n", "q,r,time=", ""),
        ("p,q,rating,event\na,x,4,view\n", "p,q", "event"),
        ("a,x,4,1700000000\n", "1,2", "time"),
    ],
    ids=range(14),
)
def test_the_columns_of_events(write, text, columns, roles):
    events = read_ratings(write(text), implicit=True, columns=columns)
    assert set(events.origin.columns) == {"user", "item", *roles.split()}
    assert (events.users.names[0], events.items.names[0]) == ("a", "x")
    assert events.origin.warnings == ()


@pytest.mark.parametrize(
    "text",
    [
        "user,item\na,x\n",
        "a\tx y\nb\ty\n",
        "user,item,time\na,x,1700000000\n",
        "user,item,sent\na,x,1700000000\n",
        "a,x,1700000000\n",
        "a,x,2024-01-31\n",
        "user,item,event,time\na,x,view,1700000000\n",
        LOG,
    ],
    ids=range(8),
)
def test_without_the_flag_the_message_names_it(write, text):
    with pytest.raises(LreapError, match="--implicit"):
        read_ratings(write(text))


@pytest.mark.parametrize("row", ["b,y,good,1", "b,y,,1.5", "b,y,,many", "b,y,,1.000", "b,,,1"])
def test_a_bad_event(write, row):
    path = write(f"user,item,rating,count\na,x,,\n{row}\n")
    with pytest.raises(LreapError, match="line 3"):
        frame_of(path)
    assert frame_of(path, skip_bad_rows=True)["count"].tolist() == [1]


@pytest.mark.parametrize("text", ["nutzer,werk\n1,2\n", "nutzer,werk,tag\nk1,w2,2024-01-31\n"])
def test_a_header_in_other_words(write, text):
    events = read_ratings(write(text), implicit=True)
    assert len(events) == 1
    assert "for a header" in events.origin.warnings[0]


def test_counts_and_kinds_as_people_type_them(write):
    frame = frame_of(
        write("user;item;event;count\na;x;View.;1.200\na;x;ｖｉｅｗ;1 000\na;x;;NaN\n")
    )
    assert frame[["count", "event"]].to_numpy().tolist() == [[2_201, "view"]]


def test_a_user_who_may_be_a_sum_is_pointed_out(write):
    [warning] = read_ratings(write("user,item\n1,2\nTotal,3\n"), implicit=True).origin.warnings
    assert "one more user" in warning


def test_a_sparse_matrix_holds_counts():
    events = read_ratings(sparse.coo_array(([3, 0, 1], ([0, 0, 2], [1, 0, 0]))), implicit=True)
    assert events.counts.tolist() == [3, 1]
    assert not events.has_stars


def test_inspect_needs_no_stars(write):
    path = write("user,item,event\na,x,view\na,x,buy\nb,x,view\n")
    shown = CliRunner().invoke(main, ["inspect", str(path), "--implicit"]).stdout
    assert "3, on 2 pairs" in shown
    assert "buy (1 pairs), view (2 pairs)" in shown
    assert "nan" not in shown


@pytest.mark.parametrize(
    ("file", "counts"),
    [
        ("amazon-beauty/events.csv.gz", (22_363, 12_101, 198_502)),
        ("gowalla/train.csv.gz", (29_858, 40_981, 810_128)),
    ],
)
def test_published_events(real_data, file, counts):
    events = read_ratings(real_data / file, implicit=True)
    assert (len(events.users), len(events.items), len(events)) == counts
    assert events.origin.warnings == ()
