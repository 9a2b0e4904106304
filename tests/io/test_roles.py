"""Sessions, money, ids, quantities, labels and guests."""

import json
import sqlite3
from contextlib import closing

import pandas as pd
import pytest
from click.testing import CliRunner

from lreap import LreapError, read_ratings
from lreap.cli.main import main
from lreap.data.views import to_matrix

SALES = """household_id,store_id,basket_id,product_id,quantity,sales_value,event_id,date
ann,s1,b1,milk,2,1.5,e1,2024-01-01
ann,s1,b1,milk,2,1.5,e1,2024-01-01
ann,s1,b1,tea,1,3.25,e1,2024-01-01
ann,s1,b2,milk,1,,,2024-01-08
ann,s1,b2,milk,1,,,2024-01-08
bob,s2,,tea,0,0,e4,2024-01-08
bob,s2,,jam,3,6,e5,2024-01-09
"""
EVENTS = [
    ["ann", "milk", "b1", 2, 1.5, "e1"],
    ["ann", "milk", "b2", 1, -1, ""],
    ["ann", "milk", "b2", 1, -1, ""],
    ["ann", "tea", "b1", 1, 3.25, "e1"],
    ["bob", "jam", "", 3, 6, "e5"],
]


def read(source, **options):
    return read_ratings(source, implicit=True, **options)


def cells(log, *names):
    return log.to_events()[[*names]].fillna(-1).to_numpy().tolist()


@pytest.mark.parametrize("form", ["csv", "parquet", "jsonl", "frame", "sql", "parts", "own"])
def test_every_reader_fills_the_roles(write, tmp_path, form):
    path = write(SALES)
    frame = pd.read_csv(path)
    frame.to_parquet(tmp_path / "a.parquet")
    frame.to_json(tmp_path / "a.jsonl", orient="records", lines=True)
    frame[:1].to_csv(tmp_path / "part1.csv")
    frame[1:].to_csv(tmp_path / "part2.csv")
    with closing(sqlite3.connect(tmp_path / "a.db")) as database:
        frame.to_sql("sales", database)
    sources = {
        "csv": path,
        "frame": frame,
        "sql": tmp_path / "a.db",
        "parts": tmp_path / "part*.csv",
        "own": read(path).to_events(),
    }
    log = read(sources.get(form, tmp_path / f"a.{form}"), table="sales" if form == "sql" else None)
    assert cells(log, "user", "item", "session", "count", "value", "id") == EVENTS


def test_the_roles_can_be_named(write):
    path = write("a,b,c,d,e,f,g,h\n" + SALES.partition("\n")[2])
    log = read(path, columns="a,d,session=c,count=e,value=6,id=g")
    assert cells(log, "user", "item", "session", "count", "value", "id") == EVENTS


def test_the_summary_tells_what_became_of_rows_and_columns(write):
    command = ["inspect", str(write(SALES)), "--implicit"]
    facts = json.loads(CliRunner().invoke(main, [*command, "--json"]).stdout)
    expected = {
        "events": 8,
        "rows": 5,
        "ratings": 3,
        "sessions": 2,
        "duplicates": 2,
        "value": 10.75,
    }
    assert {key: facts[key] for key in expected} == expected
    assert facts["repeat_share"] == 0.2
    shown = CliRunner().invoke(main, command).stdout
    for words in ("not used    store_id", "a quantity of 0: 1", "an event's id: 1"):
        assert words in shown


@pytest.mark.parametrize(
    ("header", "columns"),
    [
        ("order_id,sku,note", None),
        ("session_id,sku,note", None),
        ("InvoiceNo,StockCode,note", None),
        ("p,q,r", "session=p,item=q"),
        ("p,q,r", "q,session=p"),
    ],
)
def test_with_no_user_the_session_is_the_user(write, header, columns):
    log = read(write(f"{header}\no1,x,a\no1,y,b\no2,x,c\n"), columns=columns)
    assert cells(log, "user", "session") == [["o1", "o1"], ["o1", "o1"], ["o2", "o2"]]


def test_a_first_column_of_another_name_is_still_the_user(write):
    log = read(write("kunde,item,order_id\nk1,x,o1\nk1,y,o2\n"))
    assert cells(log, "user", "session") == [["k1", "o1"], ["k1", "o2"]]


def test_a_column_called_value_can_hold_ratings(write):
    path = write("user,item,value\na,x,4\n")
    assert read_ratings(path).values.tolist() == [4]
    assert read(path, columns="user,item,value").values.tolist() == [4]
    assert read(path).amounts.tolist() == [4]
    with pytest.raises(LreapError, match="--implicit"):
        read_ratings(write("u,i,r,s\na,x,4,s1\n"), columns="u,i,r,session=s")


@pytest.mark.parametrize(
    ("cell", "amount"),
    [
        ("$1,299.50", 1299.5),
        ("1.299,50 €", 1299.5),
        ("9,5", 9.5),
        ("12.99 USD", 12.99),
        ("-$9.50", -9.5),
        ("1\u00a0234,5", 1234.5),
        ("$3,000", 3000),
        ("3,000", -1),
        ("free", -1),
    ],
)
def test_money_as_people_write_it(write, cell, amount):
    log = read(write(f"user;item;revenue\na;x;{cell}\nb;x;1\n"))
    assert cells(log, "value") == [[amount], [1]]


@pytest.mark.parametrize(("other", "cell"), [("9,5", "3.000"), ("9.5", "3,000")])
def test_the_column_shows_the_decimal_mark_of_money(write, other, cell):
    assert read(write(f"user;item;revenue\na;x;{other}\nb;x;{cell}\n")).amounts.tolist() == [
        9.5,
        3000,
    ]


@pytest.mark.parametrize("ids", ["item", "order"])
def test_a_column_called_id_that_is_not_the_events_loses_no_repeat(ids):
    frame = pd.DataFrame(
        {"user": [*"ab"] * 6, "item": [*"xyz"] * 4, "time": range(10**9, 10**9 + 12)}
    )
    frame["id"] = frame["item"] + ("1" if ids == "item" else frame["user"])
    assert len(read(frame)) == 12


def test_a_negative_quantity_takes_a_purchase_back(write):
    log = read(write("user,item,qty\na,x,2\na,x,-2\na,y,2\na,y,-1\nb,y,0.4\n"))
    assert cells(log, "event", "count") == [["", 2], ["return", 2], ["", 2], ["return", 1], ["", 1]]
    assert log.items.names[to_matrix(log).indices].tolist() == ["y", "y"]


@pytest.mark.parametrize(
    ("other", "cell", "count"),
    [("1", "1.200", 1200), ("1", "-1,200", 1200), ("1", "1 200", 1200), ("0.5", "1.200", 2)],
)
def test_the_column_shows_whether_a_quantity_has_thousands(write, other, cell, count):
    assert read(write(f"user;item;qty\na;x;{other}\nb;x;{cell}\n")).counts.tolist() == [1, count]


def test_a_quantity_beside_kinds(write):
    rows = "a,v,view,0\na,w,Purchase,0\na,x,cart,1\na,x,cart,-1\na,y,purchase,-1\na,z,refund,-2\n"
    log = read(write("user,item,event,quantity\n" + rows))
    assert log.to_events()["event"].tolist() == ["view", "cart", "remove_cart", "return", "refund"]
    assert log.items.names[to_matrix(log).indices].tolist() == ["v"]


@pytest.mark.parametrize(("no", "yes"), [(0, 1), (False, True), (0.0, 1.0), (-1, 1)])
def test_a_label_of_0_was_shown_and_not_taken(write, no, yes):
    frame = pd.DataFrame({"user": [*"aab"], "item": [*"xyy"], "label": [yes, no, no]})
    for source in (frame, write(frame.to_csv(index=False))):
        assert read(source).to_events()["event"].tolist() == ["", "impression", "impression"]
        assert len(to_matrix(read(source))) == 1


def test_a_label_in_words_is_not_used(write):
    assert read(write("user,item,label\na,x,EMI\n")).origin.unused == ("label",)


def test_further_lines_of_an_order_get_its_user_and_time(write):
    log = read(write("Order,Customer,Date,SKU\n#1,7,2024-03-01,x\n#1,,,y\n7,,2024-03-02,x\n"))
    assert cells(log, "user", "item") == [["7", "x"], ["7", "y"], ["guest:7", "x"]]
    assert log.times[0] == log.times[1] == log.times[2] - 86_400


def test_a_visitor_stands_in_and_joins_the_user_who_logs_in(write):
    rows = ",v1,x\nann,v1,y\n,v2,x\n(not set),v2,y\n,v3,(not set)\n"
    log = read(write("user_id,user_pseudo_id,item_id\n" + rows))
    assert cells(log, "user", "item") == [["ann", "x"], ["ann", "y"], ["v2", "x"], ["v2", "y"]]
    assert log.origin.warnings == ()


@pytest.mark.parametrize(
    ("user", "rows", "is_kept"),
    [("0", 40, False), ("0", 4, True), ("7", 40, True), ("null", 1, False), ("\\N", 1, False)],
)
def test_a_placeholder_is_nobody(user, rows, is_kept):
    log = read([(user, f"i{at}") for at in range(rows)] + [(f"u{at}", "i0") for at in range(9)])
    assert (user in log.users) == is_kept
    assert sum(log.origin.notes.values()) == rows * (not is_kept)


def test_a_kind_that_never_has_an_item_is_left_out(write):
    text = "user,item,event\na,,login\na,x,view\n"
    assert read(write(text)).kinds.named == ("view",)
    with pytest.raises(LreapError, match="line 4"):
        read(write(text + "b,,view\n"))


def test_a_refusal_says_how_much_skipping_would_drop(write):
    with pytest.raises(LreapError, match="2 rows are bad in all, of 3"):
        read(write("user,item\na,x\n,y\n,z\n"))


def test_a_constant_column_loses_to_one_that_holds_kinds():
    frame = pd.DataFrame({"event": "interaction", "user": [*"ab"] * 6, "item": [*"xyz"] * 4})
    assert read(frame.assign(type=["click", "cart"] * 6)).kinds.named == ("cart", "click")
    assert read(frame.assign(event="purchase")).kinds.named == ("purchase",)


def test_a_weight_is_the_count_unless_it_is_the_items_own(write):
    assert read(write("user,item,weight\na,x,30\nb,x,2\n")).counts.tolist() == [30, 2]
    assert read(write("user,item,weight\na,x,30\nb,x,30\n")).origin.unused == ("weight",)


def test_an_id_that_moves_with_the_user_is_not_the_item():
    frame = pd.DataFrame({"date": "2024-01-01", "user": [*"abc"] * 4, "note": "n"})
    with pytest.raises(LreapError, match="which holds the item"):
        read(frame.assign(browser_id=frame["user"] + "1"))


@pytest.mark.parametrize(
    ("file", "rows", "sessions"),
    [
        ("online-retail/invoices.csv.gz", 541_909, 25_900),
        ("complete-journey/transactions.parquet", 1_460_438, 155_518),
    ],
)
def test_published_sales(real_data, file, rows, sessions):
    log = read(real_data / file)
    assert (len(log), len(log.session_names)) == (rows, sessions)
