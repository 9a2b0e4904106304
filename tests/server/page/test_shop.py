"""A shop's model, which has no stars: its shelves, its cart and its prices."""

import pytest
from playwright.sync_api import expect

from lreap.data.synthetic_grocer import demo_grocer
from tests.server.page.models import grocer
from tests.server.page.visit import api, expect_list, look_up

PRODUCTS = demo_grocer()[1].set_index("item")


@pytest.fixture
def model():
    return grocer()


def choose(page, action, title):
    page.locator("#search").fill(title)
    page.locator("#found").get_by_role("button", name=f"{action}: {title}").click()


def test_a_household_gets_three_lists_with_prices(page):
    look_up(page, "h1")
    expect_list(page, "#again", user="h1", repeats="only", n=4)
    new = expect_list(page, user="h1", repeats="never")
    headings = ["Goes with your cart", "Buy again", "New for you"]
    expect(page.locator("h3:visible")).to_have_text(headings)
    prices = [f"{PRODUCTS['price'][entry['item']]:.2f}" for entry in new]
    expect(page.locator("#list .price")).to_have_text(prices)

    choose(page, "Cart", "Basics pasta")
    expect_list(page, "#with-cart", user="h1", cart=["basics-pasta"], n=4)
    page.get_by_role("button", name="Back to yours").click()
    expect(page.locator("#with-cart")).to_contain_text("tomato sauce")
    page.reload()
    page.get_by_role("button", name="Take Basics pasta out of the cart").click()
    expect(page.locator("#cart-note")).to_contain_text("Your cart is empty")
    expect(page.locator("#with-cart li, .stars")).to_have_count(0)


def test_a_newcomer_buys_saves_twice_and_sees_what_is_sold_out(page, server):
    expect(page.locator("#again-shelf")).to_be_hidden()
    page.locator("#search").fill(PRODUCTS["title"][PRODUCTS["in_stock"] == "no"].iloc[0])
    expect(page.locator("#found li").first).to_contain_text("Out of stock")
    expect(page.locator("#found li").first).to_contain_text("users")
    choose(page, "Bought", "Meadow coffee")
    expect(page.locator("#again .title")).to_have_text(["Meadow coffee"])
    page.get_by_text("Save to the server").click()
    page.get_by_label("Choose a new id").fill("shopper")
    page.keyboard.press("Enter")
    expect(page.locator("#save-note")).to_contain_text("Saved 1 event")
    choose(page, "Bought", "Basics eggs")
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.locator("#save-note")).to_contain_text("Saved 2 events")
    stored = api(server.url, "ratings", user="shopper").json()["items"]
    assert {one["item"]: one["count"] for one in stored} == {"meadow-coffee": 1, "basics-eggs": 1}
    page.get_by_role("button", name="Forget me").click()
    expect(page.locator("#save-note")).to_contain_text("forgotten")


def test_a_phone_fits_the_shop_and_keeps_close_and_refusals_in_view(phone):
    choose(phone, "Cart", "Basics pasta")
    expect_list(phone, "#with-cart", cart=["basics-pasta"], n=4)
    assert phone.evaluate("document.documentElement.scrollWidth") <= 320
    phone.locator("#with-cart .title").first.tap()
    expect(phone.locator("#similar .price")).to_have_count(8)
    phone.get_by_role("dialog").evaluate("one => one.scrollTo(0, one.scrollHeight)")
    expect(phone.locator("#close")).to_be_in_viewport(ratio=1)
    phone.locator("#close").tap()
    look_up(phone, "zed")
    expect(phone.locator("#user-form .fault")).to_be_in_viewport(ratio=1)
