"""Layouts that exporters write: nested objects, variants, prices, and queries on files."""

import json
import sqlite3
from contextlib import closing

import openpyxl
import pandas as pd
import pytest
from click.testing import CliRunner

from lreap import LreapError, read_ratings
from lreap.cli.main import main
from lreap.data.rules import RuleIndex
from lreap.data.vocabulary import Vocabulary
from lreap.io.catalogue import read_catalogue

SALES = pd.DataFrame({"kunde": ["007", "7", "7"], "ware": [*"xyz"], "preis": [9.5, 10.5, 100.0]})
QUERY = "SELECT kunde AS user, ware AS item FROM data WHERE preis < 20;"


def pairs(source, **options):
    log = read_ratings(source, implicit=True, **options)
    return log.to_events()[["user", "item"]].to_numpy().tolist()


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


@pytest.mark.parametrize("name", ["a.csv.gz", "a.parquet", "a.jsonl", "part*.csv", "a.xlsx", None])
def test_a_query_on_any_source(tmp_path, name):
    SALES.to_csv(tmp_path / "a.csv.gz", sep=";", index=False)
    SALES.to_parquet(tmp_path / "a.parquet")
    SALES.to_json(tmp_path / "a.jsonl", orient="records", lines=True)
    SALES.to_excel(tmp_path / "a.xlsx", index=False)
    SALES[:1].to_csv(tmp_path / "part1.csv", index=False)
    SALES[1:].iloc[:, ::-1].to_csv(tmp_path / "part2.csv", index=False)
    found = pairs(tmp_path / name if name else SALES, query=QUERY)
    assert sorted(found) == [["007", "x"], ["7", "y"]]


def test_a_query_keeps_ids_that_look_like_decimals(write):
    path = write("visitor_id,item\n4.10,x\n4.1,x\n")
    assert pairs(path, query="FROM data") == [["4.1", "x"], ["4.10", "x"]]


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("SELECT nothing FROM data", "called data, and has: 'user' VARCHAR"),
        ("DROP VIEW data", "one SELECT"),
        ("FROM data; FROM data", "one SELECT"),
    ],
)
def test_a_bad_query(write, query, message):
    with pytest.raises(LreapError, match=message):
        pairs(write("user,item\na,x\n"), query=query)


def test_each_query_reaches_its_own_input(write, tmp_path):
    def facts(*flags):
        result = CliRunner().invoke(main, ["inspect", "--implicit", "--json", *map(str, flags)])
        found = json.loads(result.stdout)
        return found["ratings"], found["catalogue"]["items"]

    events = write("user,item\na,x\na,y\nb,z\n")
    items = write("item,colour\nx,red\ny,red\nz,blue\n", "items.csv")
    with closing(sqlite3.connect(tmp_path / "a.db")) as database:
        pd.read_csv(items).to_sql("data", database, index=False)
    some = "SELECT * FROM data WHERE item < 'z'"
    assert facts(events, "--items", items, "--query", some) == (2, 3)
    assert facts(events, "--items", items, "--items-query", some) == (3, 2)
    assert facts(events, "--items", tmp_path / "a.db", "--query", some) == (3, 2)


def test_a_query_reaches_the_data_of_reproduce(write, tmp_path):
    flags = [
        "--data",
        str(write("user,item,rating\na,x,1\n")),
        "--query",
        "SELECT nothing FROM data",
    ]
    result = CliRunner().invoke(main, ["reproduce", "-o", str(tmp_path / "out"), *flags])
    assert "The table is called data" in result.stderr


def test_a_list_of_items_gives_a_row_each(write):
    who = {"user_id": None, "user_pseudo_id": "v1", "params": [{"key": "page"}]}
    basket = [{"item_id": "x", "quantity": 2}, {"item_id": "y", "quantity": 1}]
    log = read_ratings(write(lines(who | {"items": basket}), "a.jsonl"), implicit=True)
    found = log.to_events()[["user", "item", "count"]].to_numpy().tolist()
    assert found == [["v1", "x", 2], ["v1", "y", 1]]
    with pytest.raises(LreapError, match=r"line 2, .*the item is missing"):
        pairs(write(lines(who | {"items": basket}, who | {"items": []}), "a.jsonl"))


def test_nested_fields_have_dotted_names(write):
    path = write(lines({"user": {"id": "a"}, "product": {"id": "x", "maker": "m"}}), "a.jsonl")
    assert pairs(path) == [["a", "x"]]
    assert pairs(path, columns="user.id,product.maker") == [["a", "m"]]


@pytest.mark.parametrize("rated", [None, Vocabulary(["s1", "s2", "s3"])])
def test_variants_take_their_products_fields(write, rated):
    rows = "mug,Mug,Acme,s1,yes\nmug,,,s2,no\nmug,,,,\npot,Pot,Bolt,s3,yes\n"
    catalogue = read_catalogue(write("Handle,Title,Vendor,Variant SKU,In Stock\n" + rows), rated)
    assert list(catalogue.items) == ["s1", "s2", "s3"]
    rules = RuleIndex(catalogue, catalogue.items)
    assert rules.passing("Vendor!=Acme").tolist() == [False, False, True]
    assert rules.passing("in_stock=yes").tolist() == [True, False, True]


def test_codes_that_pandas_made_floats_are_still_codes(write):
    column = read_catalogue(write("item,brand_id\na,12.0\nb,\nc,7.0\n")).columns["brand_id"]
    assert (column.kind, column.values.tolist()) == ("category", ["12", "", "7"])


def test_a_broken_line_among_nested_ones(write):
    line = lines({"user": "a", "product": {"id": "x"}})
    with pytest.raises(LreapError, match="line 2: this is not one whole JSON object"):
        pairs(write(line + line.replace("}}", "},}"), "a.jsonl"))


def test_a_sale_price_is_not_inherited(write):
    text = "id,title,item_group_id,sale_price\na,Red,g,5.5\nb,Blue,g,\n"
    assert pd.isna(read_catalogue(write(text)).columns["sale_price"].values[1])


@pytest.mark.parametrize(
    ("cells", "prices"),
    [
        (["12.99 USD", "USD 5"], [12.99, 5]),
        (["₹399", "₹1,099", "₹1,20,000"], [399, 1099, 120_000]),
        (["R$ 1.299,90", "R$ 5,50"], [1299.9, 5.5]),
        (["5,- €", "1.200,- €"], [5, 1200]),
    ],
)
def test_prices(cells, prices):
    frame = pd.DataFrame({"item": [*"abc"][: len(cells)], "price": cells})
    assert read_catalogue(frame).columns["price"].values.tolist() == prices


def test_variants_take_the_fields_of_the_parent_that_they_name(write):
    text = "SKU,Name,Categories,Parent\ns,Small,,hat\nhat,Hat,Clothes,\npot,Pot,Home,\n"
    tags = read_catalogue(write(text)).columns["Categories"].values
    assert tags.tolist() == [("Clothes",), ("Clothes",), ("Home",)]


def orders(*header):
    """Two lines of each of 12 orders. The header names the columns, and "" drops one."""
    rows = [
        [f"o{at // 2}", at % 2 + 1, f"c{at // 6}", f"sku{at % 5}", f"Mug {at % 5}", "2024-03-13"]
        for at in range(24)
    ]
    return pd.DataFrame(rows, columns=header).drop(columns="", errors="ignore")


@pytest.mark.parametrize(
    ("header", "user", "item"),
    [
        (["Order", "Item #", "Email", "SKU", "Item Name", ""], "Email", "SKU"),
        (["Bestellung", "", "Kundennummer", "Artikel-Nr.", "", ""], "Kundennummer", "Artikel-Nr."),
        (["Pedido", "", "Cliente", "Producto", "", "Fecha"], "Cliente", "Producto"),
        (["", "", "buyer-email", "sku", "", ""], "buyer-email", "sku"),
        (
            ["", "props.n", "props.distinct_id", "props.sku", "", ""],
            "props.distinct_id",
            "props.sku",
        ),
    ],
    ids=range(5),
)
def test_exporters_names(header, user, item):
    origin = read_ratings(orders(*header), implicit=True).origin
    assert (origin.columns["user"], origin.columns["item"], origin.warnings) == (user, item, ())


def test_only_the_events_own_date_is_its_time():
    for name, time in [("properties.time", "properties.time"), ("Release.Date", None)]:
        frame = orders("", "", "user", "item", "", name).assign(**{name: ["", "2024-03-13"] * 12})
        assert (
            read_ratings(frame, implicit=True, skip_bad_rows=True).origin.columns.get("time")
            == time
        )


def test_an_empty_column_is_not_the_item():
    frame = orders("", "", "Buyer", "Listing ID", "Item Name", "").assign(SKU="")
    assert read_ratings(frame, implicit=True).origin.columns["item"] == "Listing ID"


def test_unknown_names_are_not_taken_in_silence(write, caplog):
    pairs(write(orders("Zamówienie", "", "Klient", "Towar", "", "").to_csv(index=False)))
    assert "took 'Klient' for the item, by its place" in caplog.text
    with pytest.raises(LreapError, match="not clear which holds the user or the item"):
        pairs(orders("", "", "Klient", "", "", "Dzień").assign(Towar="mug"))


def test_a_refusal_offers_a_flag_that_works():
    frame = orders("", "Rating", "Username", "", "Name", "Date").assign(Year=1999)
    with pytest.raises(LreapError, match=r"If it is 'Name', pass --columns 2,3,1,4\."):
        read_ratings(frame)
    assert len(read_ratings(frame, columns="2,3,1,4").items) == 5


@pytest.mark.parametrize(
    ("column", "cell", "warning"),
    [
        ("Plan Status", "Cancelled", "'Plan Status' is 'cancelled' were kept"),
        ("ORDER_DATE", "01-MAR-24 08.05.00", "left out 'ORDER_DATE', since '01-MAR"),
    ],
)
def test_an_unused_column_that_matters_gets_a_warning(caplog, column, cell, warning):
    pairs(orders("", "", "user", "item", "", "").assign(**{column: cell}))
    assert warning in caplog.text


def test_neither_an_orders_id_nor_a_counter_is_the_events_id():
    frame = orders("order", "event_id", "user", "item", "", "")
    assert read_ratings(frame.assign(insert_id=range(24)), implicit=True).ids[0] == "0"
    frame = orders("order", "line", "user", "item", "", "")
    frame["Id"] = frame["order"].where(frame["line"] == 1)
    assert "Id" in read_ratings(frame, implicit=True).origin.unused


def test_a_session_of_minus_one_is_no_session():
    frame = pd.DataFrame({"user": range(30), "item": "x", "session_id": [*range(6), *[-1] * 24]})
    assert len(read_ratings(frame, implicit=True).session_names) == 6


@pytest.mark.parametrize("indent", [None, 2])
def test_the_reply_of_an_api(write, indent):
    reply = {"next": None, "results": [{"user": "a", "item": "x"}, {"user": "b", "item": "y"}]}
    assert pairs(write(json.dumps(reply, indent=indent), "a.json")) == [["a", "x"], ["b", "y"]]


@pytest.mark.filterwarnings("error::DeprecationWarning:lreap")
def test_merged_cells_read_as_in_a_saved_csv(tmp_path):
    book = openpyxl.Workbook()
    for row in (["Orders"], ["order", "user", "item"], [1, "a", "x"], [1, None, "y"]):
        book.active.append(row)
    book.active.merge_cells("A1:C1")
    book.active.merge_cells("B3:B4")
    book.save(tmp_path / "a.xlsx")
    assert pairs(tmp_path / "a.xlsx") == [["a", "x"], ["a", "y"]]


def test_an_id_that_is_shielded_from_excel(write):
    text = 'user,isbn\na,"=""007X"""\nb,007X\n'
    assert pairs(write(text)) == [["a", "007X"], ["b", "007X"]]


def test_zeros_beside_high_ratings_may_mean_unrated(caplog):
    read_ratings([(user, "x", stars) for user, stars in enumerate([0, 3, 4, 5, 5] * 5)])
    assert "stands for unrated" in caplog.text


def test_an_offset_decides_before_a_zones_name(write):
    rows = "a,x,1,2023-03-01 12:00:00 +0800 CST\na,x,5,2023-03-01 01:00:00.5 -0600 CST\n"
    log = read_ratings(write("user,item,rating,time\n" + rows))
    assert log.times.tolist() == [1677643200, 1677654000.5]
