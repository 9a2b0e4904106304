import pandas as pd
import pytest

from lreap import LreapError
from tests.stalls import ITEMS, shop_model


def test_a_cart_brings_what_is_bought_with_it_for_anyone():
    model = shop_model("ranker")
    for table in (
        model.recommend(cart="i20", reasons=True),
        model.recommend("u1", cart=["i20"], reasons=True),
        model.recommend_for({"i4": None}, cart=["i20"], reasons=True),
    ):
        partner = table[table.item == "i21"].iloc[0]
        assert partner["rank"] <= 2
        assert (partner.reason, partner.because) == ("Goes with Item 20", "i20")


@pytest.mark.parametrize("name", ["ranker", "ease", "stars"])
@pytest.mark.parametrize(
    "more", [{}, {"repeats": "only"}, {"repeats": "never"}, {"include_seen": True}, {"explore": 1}]
)
def test_no_item_of_the_cart_is_listed(name, more):
    model = shop_model(name)
    cart = [model.ratings_of("u1").item[0], "i300", "i410"]
    listed = model.recommend("u1", ITEMS, cart=cart, pin=cart, **more).item
    assert len(listed)
    assert not listed.isin(cart).any()


def test_unknown_items_are_skipped_and_counted():
    model = shop_model("ranker")
    table = model.recommend("u1", cart=["i20", "gone", "i20", "gone", "lost"])
    assert table.attrs["skipped"] == 2
    assert table.equals(model.recommend("u1", cart="i20", horizon="next"))
    plain = model.recommend("u1", horizon="next")
    assert model.recommend("u1", cart="gone").item.equals(plain.item)
    assert model.recommend("u1", cart=[]).equals(model.recommend("u1"))


def test_a_table_of_carts_gives_each_user_the_list_that_they_get_alone():
    model = shop_model("ranker")
    carts = {"u2": ["i20", "i8"], "guest": ["i30"], "u1": ["gone"]}
    rows = [(user, item) for user, items in carts.items() for item in items]
    table = model.recommend(cart=pd.DataFrame(rows, columns=["user", "item"]))
    apart = [model.recommend(user, cart=carts[user], unknown="fallback") for user in carts]
    assert table.equals(pd.concat(apart, ignore_index=True).drop(columns="fallback"))
    assert table.equals(model.recommend(cart=carts))


def test_a_list_needs_users_or_a_cart():
    with pytest.raises(LreapError, match="give users, a cart"):
        shop_model("ease").recommend()
