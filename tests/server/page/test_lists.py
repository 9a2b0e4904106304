"""The list, its reasons and its controls, similar items, and the store."""

from playwright.sync_api import expect

from tests.server.page.models import RATED_ITEMS, clicks, title_of
from tests.server.page.visit import api, expect_list, press, rate, rated, search, star

EVENTS = rated((8, 5), (3, 1))


def rate_two(page):
    rate(page, 8, 5)
    rate(page, 3, 1)


def add_rule(page, column, comparison, value):
    page.get_by_label("Column").select_option(column)
    page.get_by_label("Comparison").select_option(label=comparison)
    page.get_by_label("Value").fill(value)
    page.get_by_role("button", name="Filter", exact=True).click()


def test_a_newcomer_sees_trends_and_then_their_own_list_with_its_reasons(page):
    expect_list(page)
    expect(page.locator("#list-heading")).to_have_text("Trending now")
    rate_two(page)
    items = expect_list(page, events=EVENTS)
    notes = [f"{int(entry['item']) % 7}.50 {entry['reason']}" for entry in items]
    expect(page.locator("#list .note")).to_have_text(notes)
    expect(page.locator("#list-heading")).to_have_text("Your list")


def test_the_horizon_and_the_sliders_shape_the_list(page):
    rate_two(page)
    lists = []
    for horizon in ("Next", "Ever"):
        page.get_by_role("radio", name=horizon).first.check()
        lists.append(expect_list(page, events=EVENTS, horizon=horizon.lower()))
    page.get_by_label("likely to love").press("End")
    lists.append(expect_list(page, events=EVENTS, horizon="ever", love=1))
    assert lists[0] != lists[1] != lists[2]

    page.get_by_text("Filters and variety").click()
    page.get_by_label("New items").fill("0.3")
    page.get_by_label("Variety").fill("0.5")
    expect_list(page, events=EVENTS, horizon="ever", love=1, explore=0.3, diversity=0.5)
    new = page.locator("#list li", has=page.locator(".tag"))
    expect(new).to_have_count(3)
    assert int(new.first.get_attribute("data-item")) > RATED_ITEMS


def test_filters_narrow_the_list_and_can_be_dropped(page):
    page.get_by_text("Filters and variety").click()
    add_rule(page, "genres", "has", "Horror")
    add_rule(page, "price", "at most", "3.5")
    add_rule(page, "released", "from", "2010-01-01")
    items = expect_list(page, where=["genres=Horror", "price<=3.5", "released>=2010-01-01"])
    assert {int(entry["item"]) % 4 for entry in items} == {2}
    add_rule(page, "price", "at least", "100")
    expect(page.locator("#list-note")).to_have_text("Nothing passes these filters.")
    for rule in ("price at least 100", "genres has Horror"):
        page.get_by_role("button", name=f"Drop the filter {rule}").click()
    expect_list(page, where=["price<=3.5", "released>=2010-01-01"])


def test_similar_items_can_be_followed_and_rated_by_keyboard(page, server):
    def expect_similar(item):
        items = api(server.url, "similar", item=item, n=8).json()["items"]
        expect(page.locator("#similar .title")).to_have_text([entry["title"] for entry in items])
        return items[0]["item"]

    search(page, 8)
    press(page, "Tab", "Enter")
    nearest = expect_similar(8)
    press(page, "Tab", "Enter")
    expect(page.locator("#similar-heading")).to_have_text(f"More like {title_of(nearest)}")
    nearest = expect_similar(nearest)
    press(page, "Home", "Tab", "5", "Escape")
    expect(page.locator("#found .title")).to_be_focused()
    expect_list(page, events=rated((nearest, 5)))


def test_ratings_reach_the_store_only_when_saved_and_can_be_taken_back(page, server):
    def stored():
        items = api(server.url, "ratings", user="guest").json().get("items", [])
        return {entry["item"]: entry["rating"] for entry in items}

    def save(user):
        page.get_by_label("Choose a new id").fill(user)
        press(page, "Enter")

    writes = []
    page.on("request", lambda sent: sent.method == "PUT" and writes.append(sent))
    rate_two(page)
    page.get_by_text("Save to the server").click()
    save("u1")
    expect(page.locator("#save-form .fault")).to_contain_text("already a user u1")
    assert not writes
    save("guest")
    expect(page.locator("#save-note")).to_contain_text("Saved 2 ratings as guest")

    page.get_by_role("button", name=f"Remove {title_of(3)}").click()
    star(page.locator("#history"), 4).click()
    expect_list(page, events=rated((8, 4)))
    assert stored() == {"8": 5, "3": 1}
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.locator("#save-note")).to_contain_text("Saved 1 rating as guest")
    assert stored() == {"8": 4}
    page.get_by_role("button", name="Forget me").click()
    expect(page.locator("#save-note")).to_contain_text("forgotten guest")
    assert stored() == {}


def test_a_swap_to_events_without_stars_or_titles_changes_the_whole_page(page, swap):
    rate(page, 8, 5)
    page.get_by_text("Filters and variety").click()
    add_rule(page, "genres", "has", "Horror")
    page.locator("#search").fill("")
    swap(clicks())
    expect(page.locator("#facts")).to_have_text(f"120 users and {RATED_ITEMS} items")
    expect(page.locator("#search")).to_have_attribute("placeholder", "Search the item ids")
    expect(page.locator("#history li")).to_contain_text("Set aside")
    expect_list(page)
    expect(page.locator(".stars, .chip, #horizons:visible, #balance:visible")).to_have_count(0)

    page.get_by_label("Record").select_option(label="purchase")
    page.locator("#search").fill("7")
    page.get_by_role("button", name="purchase: Item 7", exact=True).first.click()
    expect_list(page, events=[{"item": "7", "event": "purchase"}])
    expect(page.locator("#history li").first).to_contain_text("purchase")
