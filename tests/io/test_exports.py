"""Layouts that exporters write: nested objects, variants, prices, and queries on files."""

import json
import sqlite3
from contextlib import closing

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


def test_a_sale_price_is_not_inherited(write):
    text = "id,title,item_group_id,sale_price\na,Red,g,5.5\nb,Blue,g,\n"
    assert pd.isna(read_catalogue(write(text)).columns["sale_price"].values[1])


@pytest.mark.parametrize(
    ("cells", "prices"),
    [
        (["12.99 USD", "USD 5"], [12.99, 5]),
        (["₹399", "₹1,099", "₹1,20,000"], [399, 1099, 120_000]),
        (["R$ 1.299,90", "R$ 5,50"], [1299.9, 5.5]),
    ],
)
def test_prices(cells, prices):
    frame = pd.DataFrame({"item": [*"abc"][: len(cells)], "price": cells})
    assert read_catalogue(frame).columns["price"].values.tolist() == prices


def test_an_offset_decides_before_a_zones_name(write):
    rows = "a,x,1,2023-03-01 12:00:00 +0800 CST\na,x,5,2023-03-01 01:00:00.5 -0600 CST\n"
    log = read_ratings(write("user,item,rating,time\n" + rows))
    assert log.times.tolist() == [1677643200, 1677654000.5]
