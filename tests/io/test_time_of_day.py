"""A date in one column, and its time of day in another."""

from datetime import date, time

import pandas as pd
import pytest

from lreap import LreapError, read_ratings

DAY = pd.Timestamp("2024-03-13").timestamp()


def hours(source, implicit=True, **options):
    return ((read_ratings(source, implicit=implicit, **options).times - DAY) / 3600).tolist()


@pytest.mark.parametrize(
    ("names", "day", "first", "second"),
    [
        ("Date,Time", "2024-03-13", "09:30:00", "21:00:00"),
        ("Order Date,Time", "3/13/2024 12:00:00 AM", "9:30 AM", "9:00 PM"),
        ("Datum,Uhrzeit", "13.03.2024", "9:30", "21:00"),
        ("date,transaction_time", "20240313", "10:30 Europe/Berlin", "14:00 PDT"),
        ("Date,Time", "45364", "09:30", "21:00"),
        ("Ship Date,Ship Time", "13 Mar 2024", "09:30", "21:00"),
        (None, "2024-03-13", "09:30", "21:00"),
    ],
)
def test_the_two_are_combined(write, caplog, names, day, first, second):
    header = f"user,item,{names}\n" if names else ""
    path = write(f"{header}1,1,{day},{first}\n1,2,{day},{second}\n1,3,{day},\n")
    assert hours(path) == [9.5, 21, 0]
    assert "time_of_day" in read_ratings(path, implicit=True).origin.columns
    assert not caplog.text
    assert hours(path, columns="1,2,3,4") == [9.5, 21, 0]
    assert hours(path, columns="1,2,time_of_day=") == [0, 0, 0]


@pytest.mark.parametrize("kind", ["parquet", "excel"])
def test_typed_cells_of_ratings(tmp_path, kind):
    frame = pd.DataFrame({"user": "a", "item": [*"xy"], "rating": [1, 5]})
    frame = frame.assign(Time=[time(9, 30), time(21)], Date=date(2024, 3, 13))
    path = tmp_path / f"a.{kind.replace('excel', 'xlsx')}"
    getattr(frame, f"to_{kind}")(path, index=False)
    assert hours(path, implicit=False) == hours(frame, implicit=False) == [9.5, 21]


def test_what_may_be_a_duration_is_left_to_the_user(write, caplog):
    path = write("user,item,date,watch_time\na,x,2024-03-13,01:30:00\n")
    assert hours(path) == [0]
    assert "time_of_day=4" in caplog.text
    assert hours(path, columns="user,item,time_of_day=4") == [1.5]


def test_a_date_keeps_its_own_time_of_day(write):
    assert hours(write("user,item,date,time\na,x,2024-03-13 05:00,01:30\n")) == [5]


def test_a_bad_time_of_day_is_a_bad_row(write):
    rows = "a,x,2024-03-13,09:30\n" * 20 + "a,x,2024-03-13,29:30\n"
    with pytest.raises(LreapError, match=r"line 22.*'2024-03-13 29:30'"):
        hours(write("user,item,date,time\n" + rows))
