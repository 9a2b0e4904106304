import operator
from datetime import UTC, datetime

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lreap.data.catalogue import Catalogue, Column
from lreap.data.rules import Rule, RuleIndex
from lreap.data.vocabulary import Vocabulary
from lreap.errors import LreapError

PRICES = [5, 20, np.nan, 20.5]


def seconds(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp()


def index():
    tags = [("Tea", "Gift"), ("Gift",), (), ("a=b",)]
    dates = ["2023-12-31T23:00", "2024-06-30T12:00", "2024-07-01"]
    columns = {
        "tags": Column("tags", np.fromiter(tags, object)),
        "Brand": Column("category", np.array(["Café", "Acme", "", "ACME"], object)),
        "price": Column("number", np.array(PRICES)),
        "size": Column("category", np.array(["S|M", "S", "M", "L"], object)),
        "in stock": Column("number", np.array([1.0, 0, 1, np.nan])),
        "added": Column("date", np.array([*map(seconds, dates), np.nan])),
        "look": Column("vector", np.zeros((4, 2), np.float32)),
    }
    # The item e is not in the catalogue.
    return RuleIndex(Catalogue(Vocabulary("abcd"), columns), Vocabulary("edcba"))


def passing(where):
    return "".join(sorted(np.array([*"edcba"])[index().passing(where)]))


@pytest.mark.parametrize(
    ("where", "items"),
    [
        ("tags=Gift", "ab"),
        (" TAGS = gift ", "ab"),
        ("tags!=Tea", "bcde"),
        ("tags=Gif", ""),
        ("tags=a=b", "d"),
        ("tags=", "ce"),
        ("brand=acme", "bd"),
        ("brand=Cafe\u0301", "a"),
        ("brand!=", "abd"),
        ("price<=20", "ab"),
        ("price>=20", "bd"),
        ("price=20.0", "b"),
        ("price!=20", "acde"),
        ("price=", "ce"),
        ("in stock=true", "ac"),
        ("added<=2024-06-30", "ab"),
        ("added<=2024-06-30T11:00", "a"),
        ("added>=2024-06-30T13:00+02:00", "bc"),
        ("added=2024", "bc"),
        ("added=2024-06", "b"),
        (["tags=Gift", "price>=6"], "b"),
        ("tags=tea | a=b", "ad"),
        ("tags!=Tea|a=b", "bce"),
        ("brand=Café|", "ace"),
        ("price=5|20", "ab"),
        ("price!=5|20", "cde"),
        ("added=2023|2024-07", "ac"),
        ("size=S|M", "a"),
        ("size!=S|M", "bcde"),
        ("size=M|S", "bc"),
    ],
)
def test_a_rule_passes_the_items_that_it_describes(where, items):
    assert passing(where) == items


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("colour=red", "no column 'colour'. Its columns are: 'tags', 'Brand', 'price'"),
        ("price<20", "COLUMN<=X"),
        ("price==20", "Cannot read"),
        ("price<=5|20", "is not one"),
        ("price=>20", "Cannot read"),
        ("=red", "Cannot read"),
        ("price<=cheap", "'cheap' is not one"),
        ("price=nan", "is not one"),
        ("added>=June", "2024-06-30"),
        ("added>=2024-13", "holds dates"),
        ("tags>=3", "holds text"),
        ("look=1", "vectors"),
        ({"price": 3}, "A rule is text"),
        ("tags=" + "x" * 1000, "at most 1,000 characters"),
        (["price<=1"] * 33, "the limit is 32"),
    ],
)
def test_a_bad_rule_is_refused_with_its_cause(where, message):
    with pytest.raises(LreapError, match=message):
        index().passing(where)


def test_no_rules_need_no_catalogue_and_a_rule_does():
    bare = RuleIndex(None, Vocabulary("a"))
    assert bare.passing(None) is bare.passing(()) is None
    with pytest.raises(LreapError, match="no catalogue"):
        bare.passing("price<=3")


PIECES = [*"=!<> -:.T09\0\n", "<=", ">=", "!=", "price", "added", "tags", "look", "2024", "1e999"]


@settings(max_examples=400)
@given(
    st.sampled_from(["", "price", "added", "tags", "brand"]),
    st.sampled_from(["", "=", "!=", "<=", ">="]),
    st.lists(st.sampled_from(PIECES) | st.text(max_size=2), max_size=8).map("".join),
)
def test_any_text_gives_a_mask_or_a_refusal(column, sign, rest):
    try:
        mask = index().passing(column + sign + rest)
    except LreapError:
        return
    assert (mask.dtype, mask.shape) == (np.bool_, (5,))
    rule = Rule.parse(column + sign + rest)
    if rule.operator == "=":
        assert (index().passing(f"{rule.column}!={rule.value}") == ~mask).all()


@given(st.floats(-5, 30) | st.sampled_from([5.0, 20.0]), st.sampled_from(["=", "!=", "<=", ">="]))
def test_numbers_compare_as_in_python(number, sign):
    holds = {"=": operator.eq, "!=": operator.ne, "<=": operator.le, ">=": operator.ge}[sign]
    prices = zip("abcde", [*PRICES, np.nan], strict=True)
    assert passing(f"price{sign}{number!r}") == "".join(i for i, p in prices if holds(p, number))


def test_a_rule_that_nothing_passes_is_named(caplog):
    index().passing(["tags=Tea", "tags=Teas"])
    assert caplog.messages == ["No item passes the rule 'tags=Teas'. Check its value."]
