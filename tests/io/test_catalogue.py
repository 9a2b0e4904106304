import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from click.testing import CliRunner

from lreap import LreapError, read_ratings
from lreap.cli.main import main
from lreap.data.vocabulary import Vocabulary
from lreap.io.catalogue import catalogue_of_records, read_catalogue
from lreap.io.users import read_users

RATED = Vocabulary(["007", "b2"])
SHOP = pd.DataFrame(
    {
        "sku": ["007", "b2", "c3"],
        "name": ["Mug, large", "1917", None],
        "tags": [["red", "gift"], ["gift"], []],
        "brand": ["Acme", None, "Acme"],
        "in_stock": [True, False, True],
        "price": [9.5, None, 1200],
        "added": pd.to_datetime(["1970-01-02", None, "1970-01-13"]),
        "blurb": ["Holds a lot of hot tea", "A film about the war", None],
        "vector": [[0.5, -1.0], None, [0.25, 2.0]],
    }
)
EXPECTED = {
    "title": ("words", ["Mug, large", "1917", ""]),
    "tags": ("tags", [("red", "gift"), ("gift",), ()]),
    "brand": ("category", ["Acme", "", "Acme"]),
    "in_stock": ("category", ["true", "false", "true"]),
    "price": ("number", [9.5, np.nan, 1200]),
    "added": ("date", [86_400, np.nan, 12 * 86_400]),
    "blurb": ("words", ["Holds a lot of hot tea", "A film about the war", ""]),
    "vector": ("vector", [[0.5, -1], [np.nan, np.nan], [0.25, 2]]),
}
CSV = SHOP.to_csv(index=False)
SAVED = {
    "frame": lambda write: SHOP,
    "indexed": lambda write: SHOP.set_index("sku"),
    "polars": lambda write: pl.from_pandas(SHOP),
    "parquet": lambda write: write(SHOP.to_parquet(), "i.parquet"),
    "csv": lambda write: write(CSV),
    "with pandas's index": lambda write: write(SHOP.to_csv()),
    "title and blank rows": lambda write: write(f"Product list, May\n\n{CSV},,,\n"),
    "German": lambda write: write(SHOP.to_csv(sep=";", decimal=",", date_format="%d.%m.%Y")),
    "JSON": lambda write: write(SHOP.to_json(orient="records", date_format="iso"), "i.json"),
    "JSON Lines": lambda write: write(
        SHOP.to_json(orient="records", lines=True, date_format="iso"), "i.jsonl"
    ),
}


def content(catalogue):
    return {name: (kind, values.tolist()) for name, (kind, values) in catalogue.columns.items()}


def column_of(cells, name="x", **options):
    frame = pd.DataFrame({"item": [f"i{at}" for at in range(len(cells))], name: cells})
    return content(read_catalogue(frame, **options))[name]


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
def test_every_kind_of_column_from_every_form(write, caplog, save):
    catalogue = read_catalogue(save(write), RATED)
    assert list(catalogue.items) == ["007", "b2", "c3"]
    np.testing.assert_equal(content(catalogue), EXPECTED)
    assert not caplog.messages


@pytest.mark.parametrize(
    ("cells", "kind", "last"),
    [
        (["3", "4", "5", "3|17"], "tags", ("3", "17")),
        (["3"] * 50 + ["3|17"], "tags", ("3", "17")),
        (["a, b", "b, c", "c", "b, a"], "tags", ("b", "a")),
        (["a;b", "c;d"], "tags", ("c", "d")),
        (["[3, 4]", "[5, 6]"], "tags", ("5", "6")),
        (["['a' 'b c']"], "tags", ("a", "b c")),
        (['{a,"b, c"}'], "tags", ("a", "b, c")),
        (['[{"id": 1, "name": "a"}]'], "tags", ("a",)),
        (["Smith, Ann", "Smith, Bo", "Lee, Ann", "Lee, Bo"], "category", "Lee, Bo"),
        (["S", "M", "38"], "category", "38"),
        (["01234", "90210"], "category", "90210"),
        (["EU", "NA"], "category", "NA"),
        (["$9.99", "$1,299"], "number", 1299),
        (["9,99 €", "1.299 €"], "number", 1299),
        (["9,99", "1,299"], "number", 1.299),
        (["1 299,50"], "number", 1299.5),
        (["$1", "-$5.50"], "number", -5.5),
        (["1", "(3.50)"], "number", -3.5),
        (["1", "3.5-"], "number", -3.5),
        (["1", "2", "3", "5+"], "number", 5),
        (["7+", "18+"], "category", "18+"),
        (["NA", "-1e3"], "number", -1000),
        (["13/01/1970", "02/01/1970"], "date", 86_400),
        (["[1, 0, 0]", "[0, 0, 1]"], "vector", [0, 0, 1]),
        (["[ 0.5  1. ]"], "vector", [0.5, 1]),
        (["0.5|1.5"], "vector", [0.5, 1.5]),
    ],
    ids=range(26),
)
def test_the_values_show_the_kind(cells, kind, last):
    found, values = column_of(cells)
    assert (found, values[-1]) == (kind, last)


@pytest.mark.parametrize(
    ("name", "kind"),
    [("brand_id", "category"), ("tags", "tags"), ("created_at", "date"), ("sold", "number")],
)
def test_the_name_tells_what_whole_numbers_are(name, kind):
    assert column_of([1_700_000_000, 1_600_000_000], name)[0] == kind


@pytest.mark.parametrize(
    ("cells", "kind", "doubt"),
    [
        ([*"123456789", "ask us"], "number", "'ask us', is not a number. Such cells"),
        (["9.99", "5", "ask us"], "number", "'ask us', is not a number. Such cells"),
        (["38", "40", "42", "XL"], "category", "'XL', is not a number as most are"),
        (["Acme", "ACME"], "category", "'Acme' and 'ACME' are two values"),
    ],
    ids=range(4),
)
def test_a_cell_unlike_the_others_gets_a_warning(caplog, cells, kind, doubt):
    assert column_of(cells)[0] == kind
    assert doubt in caplog.text


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        ("id,book_id,title\n007,2767052,Dune\nb2,3,Emma\n", ["007", "b2"]),
        ("id,book_id,title\n1,007,Dune\n2,b2,Emma\n", ["007", "b2"]),
        ("farbe,nummer\nrot,b2\nblau,007\n", ["b2", "007"]),
        ("007,Dune,Book\nb2,Emma,Book\n", ["007", "b2"]),
        ("b2,3|4\n007,5|6\n", ["b2", "007"]),
        ("item\n007\nnew thing\n", ["007", "new thing"]),
    ],
    ids=range(6),
)
def test_the_ids_are_the_column_that_matches(write, caplog, text, ids):
    assert list(read_catalogue(write(text), RATED).items) == ids
    assert not caplog.messages


@pytest.mark.parametrize(("price", "stock"), [("9.5", "1,200"), ("9,5", "1.200")])
def test_other_columns_show_the_decimal_mark(write, caplog, price, stock):
    catalogue = read_catalogue(write(f"item;price;stock\na;{price};{stock}\n"))
    assert content(catalogue)["stock"] == ("number", [1200])
    assert ("was read as 1200" in caplog.text) == ("." in stock)


def test_users_are_read_like_items_and_called_users(write, caplog):
    text = "About,,Home\nuser_id,income,land\na,1.5,DE\nb,2,de\nc,ask,FR\n"
    users = read_users(write(text), Vocabulary(["a"]))
    assert list(users.columns) == ["income", "land"]
    assert "'income' of user 'c'" in caplog.text
    assert "'DE' and 'de' are two values" in caplog.text


def test_two_columns_that_match_are_both_named(write, caplog):
    read_catalogue(write("id,item\n007,b2\nb2,007\n"), RATED)
    assert "took 'item' for the ids, but 'id'" in caplog.text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("item,x\n007,a\nb2,b\n007,c\n", "'007' has 2 rows, first 1 and 3"),
        ("item,x\n7,a\n", "matches the items of the events.*'7'.*'007'"),
        ("item,x\n007,a\n,b\n", "row 2 of the items has no id"),
        ("item,x\n", "holds no items"),
        ("item,x\n007,a\nb2,a,b\n", "line 3"),
        ("item,x,x\n007,a,b\n", "'x' is used twice"),
        ('item,x\n007,"1,299"\n', "decimal comma or a thousands mark"),
        ("item,x\n007,01/02/2024\n", "day or the month first"),
        ('item,x\n007,"[0.5, 1]"\nb2,"[0.5, 1, 2]"\n', "'b2'.* vector of 2 finite numbers"),
        (f"item,title\n007,{'x' * 1_001}\n", "limit of 1,000"),
    ],
    ids=range(10),
)
def test_a_refusal_names_the_cause(write, text, message):
    with pytest.raises(LreapError, match=message):
        read_catalogue(write(text), RATED)


def test_a_table_of_new_items_keeps_the_known_kinds(write):
    known = read_catalogue(SHOP)
    path = write("Brand,sku,TAGS,vector,added\n42,d4,7,,1970\n")
    added = read_catalogue(path, RATED, known=known)
    expected = {"brand": ("category", ["42"]), "tags": ("tags", [("7",)])}
    expected |= {"vector": ("vector", [[np.nan] * 2]), "added": ("date", [0])}
    np.testing.assert_equal(content(added), expected)
    with pytest.raises(LreapError, match="'cheap', is not a number"):
        read_catalogue(write("sku,price\nd4,cheap\n"), RATED, known=known)


def test_records_change_only_the_keys_that_they_have():
    records = [{"item": "007", "brand": None}, {"item": 8, "price": 3, "tags": ["a|b"], "new": "x"}]
    changed = catalogue_of_records(records, read_catalogue(SHOP))
    assert list(changed.items) == ["007", "8"]
    assert content(changed) == {
        "brand": ("category", ["", ""]),
        "price": ("number", [9.5, 3]),
        "tags": ("tags", [("red", "gift"), ("a|b",)]),
        "new": ("category", ["", "x"]),
    }


@pytest.mark.parametrize(
    "record",
    [{"price": 1}, {"item": "a", "vector": [1]}, {"item": "\ud800"}, {"item": 1, "price": [1]}],
    ids=range(4),
)
def test_a_bad_record(record):
    with pytest.raises(LreapError):
        catalogue_of_records([record], read_catalogue(SHOP))


def test_the_flags_of_u_item_are_genres(write):
    rows = f"007|É (1999)|02-Jan-1970||http://x|0|1{'|0' * 16}|1\nb2|B||||1{'|0' * 18}\n"
    found = content(read_catalogue(write(rows.encode("latin-1"), "u.item"), RATED))
    assert list(found) == ["title", "released", "genres"]
    assert found["genres"] == ("tags", [("Action", "Western"), ("unknown",)])


def test_inspect_shows_each_column_and_the_match(write):
    command = ["inspect", str(write("a,007,5\na,z,3\n")), "--items", str(write(CSV, "i.csv"))]
    shown = CliRunner().invoke(main, command).stdout
    assert "3, of which 1 match items with events and 2 are new; 1 items with events have" in shown
    assert "tags: tags, 2 distinct, 1 empty" in shown
    facts = json.loads(CliRunner().invoke(main, [*command, "--json"]).stdout)["catalogue"]
    assert facts["columns"]["sku"] == {"kind": "id"}


@pytest.mark.parametrize(
    ("ratings", "items", "kinds"),
    [
        ("ml-100k", "ml-100k/u.item", "words date tags"),
        ("ml-latest-small", "ml-latest-small/movies.csv", "words tags"),
        ("movietweetings-100k", "movietweetings-100k/movies.dat", "words tags"),
        ("amazon-beauty/events.csv.gz", "amazon-beauty/items.csv", "tags"),
    ],
)
def test_published_catalogues(real_data, caplog, ratings, items, kinds):
    rated = read_ratings(real_data / ratings, implicit=True).items
    catalogue = read_catalogue(real_data / items, rated)
    assert [column.kind for column in catalogue.columns.values()] == kinds.split()
    assert set(rated) <= set(catalogue.items)
    assert not caplog.messages
