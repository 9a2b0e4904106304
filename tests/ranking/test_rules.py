from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lreap import LreapError
from lreap.kernels.placing import place
from tests.stalls import ITEMS, SOLD, catalogue, shop_model

TABLE = catalogue().set_index("item")
NAMES = "ranker", "ease", "stars"
USERS = ["u1", "u2", "u3", "u4"]
BOOSTS = {
    "aisle=a3": TABLE.aisle == "a3",
    "aisle=a0|a4": TABLE.aisle.isin(["a0", "a4"]),
    "price>=6": TABLE.price >= 6,
}


def values_of(item, column):
    return set(str(TABLE.at[item, column]).split("|")) - {""}


def plain_list(items, n, pins, caps, values, is_new=(), share=0):
    """`pins` are by place, and `caps` by value."""
    counts = Counter(value for item in pins.values() for value in values(item))
    free, picks = n - len(pins), []
    share = min(share, free)
    slots = {number * free // share - 1 for number in range(1, share + 1)}
    for turn in range(free):
        fits = [
            item
            for item in items
            if item not in (*picks, *pins.values())
            and all(counts[value] < caps(value) for value in values(item))
        ]
        own = [item for item in fits if (item in is_new) == (turn in slots)] if share else fits
        if fits:
            picks.append((own or fits)[0])
            counts.update(values(picks[-1]))
    for at, item in sorted(pins.items()):
        picks.insert(at, item)
    return picks


@given(st.data())
@settings(max_examples=200)
def test_places_are_filled_as_the_plain_twin_fills_them(data):
    n = data.draw(st.integers(1, 8))
    item = st.integers(0, 11)
    ranks = sorted(data.draw(st.sets(st.integers(0, n - 1))))
    pinned = data.draw(st.permutations(range(12)))[: len(ranks)]
    pinned = [each if data.draw(st.booleans()) else -1 for each in pinned]
    items = data.draw(st.lists(st.integers(-1, 11), min_size=1, max_size=20))
    is_new, share = data.draw(st.sets(item)), data.draw(st.integers(0, n))
    values = [sorted(data.draw(st.sets(st.integers(0, 3), max_size=2))) for _ in range(12)]
    limits = np.array([data.draw(st.integers(1, 3)) for _ in range(4)], np.int32)
    starts = np.cumsum([0, *map(len, values)])
    caps = starts, np.array([value for own in values for value in own], np.int32), limits
    rows = np.array([pinned + items] * 2, np.int32)

    chosen = place(rows, np.isin(range(12), [*is_new]), share, np.array(ranks, np.int32), caps, n)

    pins = {at: each for at, each in zip(ranks, pinned, strict=True) if each >= 0}
    real = [each for each in items if each >= 0]
    expected = plain_list(real, n, pins, limits.item, values.__getitem__, is_new, share)
    for row in chosen:
        assert rows[0, row[row >= 0]].tolist() == expected


@st.composite
def rules(draw):
    n = draw(st.integers(3, 12))
    pinned = draw(st.lists(st.sampled_from(["i0", "i7", "i333", "i410"]), unique=True, max_size=3))
    ranks = draw(st.permutations(range(1, n + 1)))
    columns = st.sampled_from(["aisle", "tags", "price"])
    return {
        "n": n,
        "boost": draw(st.dictionaries(st.sampled_from([*BOOSTS]), st.sampled_from([0.1, 3, 1e4]))),
        "pin": dict(zip(pinned, ranks, strict=False)),
        "cap": draw(st.dictionaries(columns, st.integers(1, 3), max_size=2)),
        "where": draw(st.sampled_from([None, "aisle!=a3|a1", "price=1|2|3"])),
    }


def twin(items, asked, allowed):
    pins = {rank - 1: item for item, rank in asked["pin"].items() if item in allowed}

    def values(item):
        return [(column, value) for column in asked["cap"] for value in values_of(item, column)]

    return plain_list(items, asked["n"], pins, lambda value: asked["cap"][value[0]], values)


def everything(model, user, asked, **more):
    return model.recommend(user, ITEMS, where=asked["where"], boost=asked["boost"], **more)


@pytest.mark.parametrize("name", ["ease", "stars"])
@given(asked=rules(), user=st.sampled_from(USERS))
@settings(max_examples=15)
def test_a_models_own_list_is_that_of_walking_down_all_items(name, asked, user):
    model = shop_model(name)
    allowed = set(everything(model, user, asked, include_seen=True).item)
    expected = twin(everything(model, user, asked).item.tolist(), asked, allowed)
    assert model.recommend(user, **asked).item.tolist() == expected


@pytest.mark.parametrize("name", NAMES)
@given(
    asked=rules(),
    diversity=st.sampled_from([0, 0.5]),
    explore=st.sampled_from([0, 0.3]),
    cart=st.sampled_from([None, ["i0", "i12"]]),
)
@settings(max_examples=15)
def test_rules_hold_together_and_in_any_batch(name, asked, diversity, explore, cart):
    model, more = shop_model(name), {"diversity": diversity, "explore": explore, "cart": cart}
    table = model.recommend(USERS, **asked, **more)
    apart = [model.recommend(user, **asked, **more) for user in USERS]
    pd.testing.assert_frame_equal(table, pd.concat(apart, ignore_index=True), check_exact=True)

    allowed = set(everything(model, "u1", asked, include_seen=True, cart=cart).item)
    listed = apart[0].item.tolist()
    assert len(set(listed)) == len(listed)
    assert set(listed) <= allowed
    # The twin keeps a list's order if it breaks no rule, and adds what it could still hold.
    others = everything(model, "u1", asked, cart=cart).item.tolist()
    assert twin(listed + others, asked, allowed) == listed


def test_a_boost_multiplies_the_chance_and_finds_items_that_no_source_offered():
    model = shop_model("ranker")
    group = model.recommend("u1", 5, where="aisle=a3", repeats="never")
    boosted = model.recommend("u1", 5, boost="aisle=a3:1e6", repeats="never")
    assert set(TABLE.aisle[boosted.item]) == {"a3"}
    assert len(set(boosted.item) & set(group.item)) >= 4
    plain = model.rank("u1", boosted.item).set_index("item").score
    assert boosted.score.tolist() == pytest.approx(1e6 * plain[boosted.item].to_numpy())


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("factor", [0.2, 5])
def test_a_boost_moves_its_items_one_way_and_keeps_their_order(name, factor):
    model = shop_model(name)
    plain = model.recommend("u1", ITEMS).set_index("item").score
    moved = model.recommend("u1", ITEMS, boost={"price>=6": factor}).set_index("item").score
    inside = plain.index[(TABLE.price[plain.index] >= 6) & (plain != 0)]
    assert name == "ranker" or plain[inside].min() < 0 or name == "stars"
    assert (np.sign(moved[inside] - plain[inside]) == np.sign(factor - 1)).all()
    assert moved[inside].is_monotonic_decreasing
    outside = plain.index[TABLE.price[plain.index] < 6]
    assert moved[outside].equals(plain[outside])


@pytest.mark.parametrize("name", NAMES)
def test_pins_take_their_places_but_never_beat_a_filter(name):
    model = shop_model(name)
    listed = model.recommend("u1", 5, pin=["i300", "i301@1", "i302", "i303@5"]).item.tolist()
    assert listed[:3] + listed[4:] == ["i301", "i300", "i302", "i303"]
    for more in ({"block": "i300"}, {"where": "aisle=a0"}, {"cart": "i300"}, {"repeats": "only"}):
        pinned = model.recommend("u1", 5, pin="i300", **more)
        assert pinned.item.tolist() == model.recommend("u1", 5, **more).item.tolist()
    had = model.ratings_of("u1").item[0]
    assert model.recommend("u1", pin=had).item[0] == had
    assert had not in model.recommend("u1", pin=had, repeats="never").item.tolist()


def test_new_items_keep_their_share_beside_pins_and_caps():
    table = shop_model("ranker").recommend("u1", 10, explore=0.2, pin="i5@10", cap="aisle=3")
    assert table.item[9] == "i5"
    assert [int(item[1:]) >= SOLD for item in table.item] == table.explored.tolist()
    assert table.explored.sum() == 2


def test_reasons_name_pins_and_boosts():
    table = shop_model("ranker").recommend("u1", pin="i300", boost="price>=6:3", reasons=True)
    assert table.reason[0] == "Pinned to this list"
    rest = table[1:]
    assert rest.reason.str.endswith("(boosted)").tolist() == (TABLE.price[rest.item] >= 6).tolist()
    assert rest.reason.str.endswith("(boosted)").any()


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"boost": "aisle=a0"}, "Write RULE:FACTOR"),
        ({"boost": "aisle=a0:0"}, "factor from"),
        ({"boost": "aisle=a0:nan"}, "factor from"),
        ({"boost": "aisle:2"}, "Cannot read the rule"),
        ({"boost": "isle=a0:2"}, "no column 'isle'"),
        ({"boost": ["aisle=a0:2"] * 9}, "limit is 8"),
        ({"pin": "nothing"}, "no item 'nothing'"),
        ({"pin": "i1@0"}, "rank from 1"),
        ({"pin": "i1@11"}, "rank from 1"),
        ({"pin": ["i1@2", "i2@2"]}, "same rank"),
        ({"pin": ["i1", "i1@2"]}, "same item"),
        ({"pin": [f"i{at}" for at in range(11)]}, "11 pins for a list of 10"),
        ({"cap": "aisle"}, "Write COLUMN=N"),
        ({"cap": "aisle=0"}, "1 or more"),
        ({"cap": "isle=2"}, "no column 'isle'"),
    ],
)
def test_a_bad_rule_is_refused(asked, message):
    with pytest.raises(LreapError, match=message):
        shop_model("ease").recommend("u1", **asked)


def test_a_misspelt_control_is_refused():
    with pytest.raises(TypeError, match="no control 'bost'"):
        shop_model("ease").recommend_all(bost="aisle=a0:2")
