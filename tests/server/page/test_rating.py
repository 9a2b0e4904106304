"""Giving stars, by mouse, keyboard and thumb, and never losing them."""

import pytest
from playwright.sync_api import expect

from tests.films import MARKUP
from tests.server.page.models import BUFF, films, linked, rescaled, title_of
from tests.server.page.visit import (
    expect_history,
    expect_list,
    look_up,
    press,
    rate,
    rated,
    search,
    star,
)


def test_half_stars_count_and_a_reload_keeps_them_with_the_key(page):
    rate(page, 8, 4.5)
    rate(page, 3, 0.5)
    page.reload()
    expect_list(page, events=rated((8, 4.5), (3, 0.5)))
    expect(page.locator("#history .value")).to_have_text(["0.5", "4.5"])


def test_every_change_can_be_undone(page):
    rate(page, 8, 5)
    rate(page, 3, 2)
    page.get_by_role("button", name=f"Remove {title_of(8)}").click()
    expect_history(page, 3)
    page.get_by_role("button", name="Clear all").click()
    expect_history(page)
    page.get_by_role("button", name="Undo").click()
    expect_history(page, 3)
    press(page, "Control+z")
    expect_list(page, events=rated((8, 5), (3, 2)))


def test_a_users_whole_history_shows_and_leaves_ones_own_alone(page):
    rate(page, 8, 5)
    look_up(page, "zed")
    expect(page.locator("#user-form .fault")).to_contain_text("zed")
    look_up(page, BUFF)
    expect_list(page, user=BUFF)
    for shown in (100, 200):
        expect(page.locator("#history li")).to_have_count(shown)
        page.locator("#history .title").last.focus()
    expect(page.locator("#history li")).to_have_count(len(films().ratings_of(BUFF)))
    page.get_by_label("Find among these").fill("film 299")
    expect_history(page, 299)
    page.get_by_role("button", name="Back to yours").click()
    expect_history(page, 8)

    look_up(page, BUFF)
    page.get_by_role("button", name="Copy to yours").dblclick()
    expect(page.locator("#history-note")).to_contain_text("300 items")
    page.get_by_role("button", name="Undo").click()
    expect_list(page, events=rated((8, 5)))


def test_a_double_click_rates_one_item_and_removes_one(page):
    rate(page, 8, 5)
    second = expect_list(page, events=rated((8, 5)))[1]["item"]
    row = page.locator("#list li").nth(1)
    star(row, 4).dblclick(delay=150)
    expect_list(page, events=rated((8, 5), (second, 4)))
    expect(row.locator(".title")).to_have_text(title_of(second))
    expect_history(page, second, 8)
    page.locator("#history .remove").first.dblclick()
    expect_history(page, 8)
    expect(page.locator("#list li")).to_have_count(10)


def test_the_keyboard_alone_rates_and_keeps_its_place(page):
    search(page, 8)
    press(page, "ArrowDown", "3", "ArrowRight", "Enter")
    expect(star(page.locator("#found"), 3.5)).to_be_focused()
    third = expect_list(page, events=rated((8, 3.5)))[2]["item"]
    press(page, *["Tab"] * 5, "ArrowDown", "ArrowDown", "2")
    expect_list(page, events=rated((8, 3.5), (third, 2)))
    expect(star(page.locator("#list li").nth(2), 2)).to_be_focused()
    press(page, "/")
    expect(page.locator("#search")).to_be_focused()


def test_few_tabs_cross_the_page_however_long_its_lists(page):
    look_up(page, BUFF)
    page.get_by_role("button", name="Copy to yours").click()
    expect(page.locator("#list .stars")).to_have_count(10)
    page.get_by_role("link", name="API docs").focus()
    stops = []
    while len(stops) < 25 and "user-form" not in stops:
        press(page, "Tab")
        stops.append(page.evaluate("document.activeElement.closest('[id]').id"))
    assert {"found", "list", "history", "user-form"} <= set(stops)


def test_a_title_that_is_a_number_is_found_before_the_item_with_that_id(swap, page):
    swap(linked(dict(films().titles) | {"8": "300", "300": "Heat"}))
    page.locator("#search").fill("300")
    expect(page.locator("#found .title")).to_have_text(["300", "Heat"])


@pytest.mark.parametrize("model", [linked], indirect=True)
def test_markup_in_a_reason_is_text(page):
    rate(page, 1, 5)
    expect(page.locator("#list .note").first).to_have_text(f"Because you liked {MARKUP}")


def test_a_phone_has_large_targets_and_shows_markup_as_text(phone):
    search(phone, 1)
    star(phone.locator("#found"), 4.5).tap()
    expect_list(phone, events=rated((1, 4.5)))
    phone.get_by_text("Filters and variety").tap()
    phone.get_by_label("Value").fill("<b>Odd</b>")
    phone.get_by_role("button", name="Filter", exact=True).tap()
    expect(phone.locator(".chip")).to_have_text("genres has <b>Odd</b>")
    expect_list(phone, events=rated((1, 4.5)), where=["genres= <b>Odd</b>"])
    for target in (".star", ".remove", "#undo", ".chip"):
        box = phone.locator(target).last.bounding_box()
        assert min(box["width"], box["height"]) >= 44, target
    assert phone.evaluate("document.documentElement.scrollWidth") <= 320

    phone.locator("#history .title").tap()
    expect(phone.locator("#similar-heading")).to_contain_text(MARKUP)
    expect(phone.locator("#similar li")).to_have_count(8)
    assert phone.get_by_role("dialog").evaluate("one => one.scrollWidth <= one.clientWidth")
    expect(phone.locator("main img, dialog img, .rows b, #rules b")).to_have_count(0)


def test_stars_fit_the_models_scale(swap, page):
    scales = {
        (0.5, 4): {0.5: 0.5, 4: 4},
        (1, 10): {0.5: 1, 3.5: 7, 5: 10},
        (-10, 10): {1: -10, 3: 0},
    }
    for scale, ratings in scales.items():
        swap(rescaled(*scale))
        page.reload()
        first = page.locator("#found li").first
        for stars, rating in ratings.items():
            star(first, stars).click()
            expect(page.locator("#history .value")).to_have_text(str(rating))
        expect_list(page, events=rated((first.get_attribute("data-item"), rating)))
        page.get_by_role("button", name="Clear all").click()
