"""The page and the API's docs, in headless Chromium."""

import os
import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

import lreap
from tests.films import MARKUP, USER, film_model
from tests.processes import running_server

KEY = "secret"
FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    if not chromium:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=FLAGS)


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    film_model().save(folder / "films.lreap")
    keyed = os.environ | {"LREAP_API_KEY": KEY}
    with running_server(folder / "log", "serve", folder / "films.lreap", env=keyed) as server:
        yield server.url


@pytest.fixture
def tab(browser):
    """A tab in which any script error, or any request for something outside, fails the test."""
    tab, faults = browser.new_page(), []
    tab.on("pageerror", lambda error: faults.append(error))
    outside = re.compile(r"^(?!http://127\.0\.0\.1:)")
    tab.route(outside, lambda route: (faults.append(route.request.url), route.abort()))
    yield tab
    tab.close()
    assert not faults


@pytest.fixture
def page(tab, url):
    tab.goto(url)
    tab.get_by_label("API key").fill(KEY)
    tab.keyboard.press("Enter")
    expect_list(tab, film_model().recommend_for({}))
    return tab


def expect_list(page, table):
    expect(page.locator("#list .title")).to_have_text(list(table["title"]))


def search(page, item):
    title = film_model().titles[item]
    page.get_by_label("Give some stars").fill(title)
    expect(page.locator("#found .title")).to_have_text([title])


def rate(page, item, stars):
    search(page, item)
    page.locator("#found").get_by_role("button", name=f"{stars} star").click()


def test_stars_and_the_slider_change_the_list_and_its_reasons(page):
    model, ratings = film_model(), {"181": 5, "61": 1}
    for item, stars in ratings.items():
        rate(page, item, stars)
    listed = model.recommend_for(ratings)
    expect_list(page, listed)
    reason = model.explain(ratings, listed["item"][0]).query("rating == 5 and effect > 0")
    expect(page.locator("#list .reason").first).to_contain_text(reason["title"].item())
    expect(page.locator("#list .reason:not(:empty)")).to_have_count(10)
    nearest = model.neighbourhood_weights(ratings).set_index("neighbourhood")["weight"].idxmax()
    expect(page.locator("#places strong").first).to_have_text(f"Neighbourhood {nearest}")

    page.get_by_role("slider").press("End")
    expect_list(page, model.recommend_for(ratings, love=1))
    page.get_by_role("button", name=f"Remove {model.titles['61']}").click()
    expect_list(page, model.recommend_for({"181": 5}, love=1))


def test_the_keyboard_alone_rates_and_keeps_its_place(page):
    search(page, "181")
    for key in ("Tab", "ArrowRight", "ArrowRight", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    expect_list(page, film_model().recommend_for({"181": 4}))
    page.keyboard.press("1")
    expect_list(page, film_model().recommend_for({"181": 1}))
    expect(page.locator("#found").get_by_role("button", name="1 star")).to_be_focused()


def test_an_existing_user_can_be_picked(page):
    field = page.get_by_label("existing user")
    field.fill("zed")
    field.press("Enter")
    expect(page.locator("#user-problem")).to_contain_text("zed")
    field.fill(USER)
    field.press("Enter")
    expect_list(page, film_model().recommend(USER))
    expect(page.locator("#rated li")).to_have_count(len(film_model().ratings_of(USER)))


def test_titles_are_text_and_fit_a_phone(page):
    page.set_viewport_size({"width": 320, "height": 640})
    rate(page, "1", 5)
    expect(page.locator("#rated .title")).to_have_text([MARKUP])
    expect(page.locator("#list .reason:not(:empty)")).to_have_count(10)
    expect(page.locator("main img, main b")).to_have_count(0)
    assert page.evaluate("document.documentElement.scrollWidth") <= 320


def test_a_wrong_key_is_said_to_be_wrong(tab, url):
    tab.goto(url)
    tab.get_by_label("API key").fill("guess")
    tab.keyboard.press("Enter")
    expect(tab.get_by_role("alert")).to_contain_text("not this server's API key")
    expect(tab.locator("main")).to_be_hidden()


def test_the_docs_need_nothing_from_outside(tab, url):
    tab.goto(f"{url}/docs")
    expect(tab.get_by_text("/similar", exact=True)).to_be_visible()


def test_the_demo_serves_its_page(tab, tmp_path):
    demo = ["demo", "--serve", "--threads", "1", "-o", tmp_path / "kept"]
    with running_server(tmp_path / "log", *demo) as server:
        tab.goto(server.url)
        expect_list(tab, lreap.load(tmp_path / "kept" / "films.lreap").recommend_for({}))
    assert server.process.returncode == 0
