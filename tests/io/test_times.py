import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lreap import LreapError, read_ratings
from lreap.data.log import from_columns
from tests.io.rows import rows_of

JANUARY_13, FEBRUARY_3 = 1705104000, 1706918400


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("1705104000", "1706918400.0"),
        ("1705104000000", "1706918400000000000"),
        ("2024-01-13", "2024/2/3"),
        ("2024-01-13T01:00:00+01:00", "2024-02-03 00:00:00Z"),
        ("13/01/2024", "03/02/24 0:00"),
        ("1/13/2024", "2/3/2024 12:00 AM"),
        ("13.01.2024", "3.2.24"),
        ("13 Jan 2024", "February 3, 2024"),
        ("20240113", "20240203"),
        ("45304", "45325"),
        ("2024-01-13", "1706918400"),
        ("2024-01-13 01:00:00 +0100", "2024-02-02 17:00:00 PDT"),
        ("2024-01-13 09:00 Asia/Tokyo", "Fri Feb 02 17:00:00 -0700 2024"),
        ("Sat, 13 Jan 2024 01:00:00 GMT+1", "Feb 3rd, 2024"),
        ("2024011300", "2024020300"),
        ("Jan 13, 2024 at 12:00\u202fa.m.", "Feb 3, 2024 at 12:00\u00a0AM"),
        ("20240113000000", "20240203000000"),
    ],
)
def test_times_in_any_usual_spelling(write, first, second):
    ratings = read_ratings(write(f"user;item;rating;date\na;x;1;{first}\n;;;\nb;x;2;{second}\n"))
    assert ratings.times.tolist() == [JANUARY_13, FEBRUARY_3]


def test_an_ambiguous_date_is_not_guessed(write):
    path = write("a,x,1,01/02/2024\nb,x,2,03/02/2024\n")
    with pytest.raises(LreapError, match=r"day or the month first.*--columns 1,2,3"):
        read_ratings(path)
    assert read_ratings(path, columns="1,2,3").times is None


@pytest.mark.parametrize("zone", ["BST", "CST", "IST", "Mars/Olympus"])
def test_an_ambiguous_zone_is_refused_by_name(write, zone):
    with pytest.raises(LreapError, match=f"zone '{zone}' is ambiguous"):
        read_ratings(write(f"a,x,1,2024-06-01 10:00:00 {zone}\n"))


def test_a_bad_time_is_a_bad_row(write):
    with pytest.raises(LreapError, match="line 2, column 4: the time 'soon' is not"):
        read_ratings(write("a,x,1,2024-01-13\nb,x,2,soon\n"))


def test_a_fourth_column_of_words_is_not_a_time(write):
    ratings = read_ratings(write("a,x,1,dull\nb,x,2,fine\n"))
    assert ratings.times is None
    assert "not used" in ratings.origin.warnings[0]


@pytest.mark.parametrize("zone", [None, "UTC", "Asia/Tokyo"])
def test_a_frame_with_datetimes(zone):
    time = pd.to_datetime([JANUARY_13], unit="s", utc=True).tz_convert(zone)
    frame = pd.DataFrame({"user": "a", "item": "x", "rating": 1, "time": time})
    assert read_ratings(frame).times.tolist() == [JANUARY_13]


def test_of_a_repeated_pair_the_latest_counts_and_then_the_last(write):
    path = write("a,x,1\na,y,3\na,x,5\n")
    assert rows_of(path) == [("a", "x", 5), ("a", "y", 3)]
    assert read_ratings(path).duplicates == 1
    assert rows_of(write("a,x,1,900\na,x,2,900\na,x,5,800\n")) == [("a", "x", 2, 900)]


@given(st.lists(st.tuples(*[st.integers(0, 3)] * 4), min_size=1), st.booleans())
def test_merging_agrees_with_a_dictionary(rows, timed):
    users, items, values, times = zip(*rows, strict=True)
    in_time = sorted(rows, key=lambda row: row[3]) if timed else rows
    latest = {(str(user), str(item)): value for user, item, value, _ in in_time}
    ratings = from_columns(users, items, values, times if timed else None)
    assert [row[:3] for row in rows_of(ratings)] == sorted((*k, v) for k, v in latest.items())
    assert ratings.duplicates == len(rows) - len(latest)
