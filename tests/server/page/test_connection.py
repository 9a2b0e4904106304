"""The key, a slow or absent server, the API's docs and the demo."""

import signal

import pytest
from playwright.sync_api import expect

from tests.processes import running_server
from tests.server.page.models import films, linked, title_of
from tests.server.page.visit import (
    KEY,
    api,
    expect_history,
    expect_list,
    press,
    rate,
    rated,
    search,
    star,
    unlock,
)


def test_a_missing_key_a_wrong_one_and_an_outdated_one_are_told_apart(tab, server):
    tab.goto(server.url)
    fault = tab.locator("#key-form .fault")
    expect(tab.locator("#key-form")).to_contain_text("LREAP_API_KEY")
    expect(tab.get_by_label("API key")).to_be_focused()
    expect(fault).to_be_hidden()
    unlock(tab, server.url, "gu€ss")
    expect(fault).to_have_text("That is not this server's API key.")
    expect(tab.locator("main")).to_be_hidden()

    tab.evaluate("""sessionStorage.setItem("lreap", '{"key": "old"}')""")
    tab.reload()
    expect(fault).to_contain_text("no longer accepts")
    tab.get_by_label("API key").fill(KEY)
    tab.keyboard.press("Enter")
    expect_list(tab)


def test_a_slow_answer_shows_as_work_in_progress(page, server):
    search(page, 8)
    server.process.send_signal(signal.SIGSTOP)
    try:
        star(page.locator("#found"), 5).click()
        expect(page.locator("#list-card")).to_have_attribute("aria-busy", "true")
        assert page.evaluate("document.getAnimations().length")
    finally:
        server.process.send_signal(signal.SIGCONT)
    expect_list(page, events=rated((8, 5)))
    expect(page.locator("[aria-busy=true]")).to_have_count(0)


def test_an_outage_is_in_view_on_a_phone_and_the_page_recovers(phone):
    last = expect_list(phone)[-1]["item"]
    phone.context.set_offline(True)
    star(phone.locator("#list li").last, 5).tap()
    expect(phone.locator("#offline")).to_be_in_viewport(ratio=1)
    expect(phone.locator("#list")).to_have_css("opacity", "0.45")
    phone.context.set_offline(False)
    expect_list(phone, events=rated((last, 5)))
    expect(phone.locator("#offline, .fault").filter(visible=True)).to_have_count(0)


def test_the_docs_need_nothing_from_outside(tab, server):
    tab.goto(f"{server.url}/docs")
    expect(tab.get_by_text("/similar", exact=True)).to_be_visible()
    tab.get_by_text("/health/live", exact=True).click()
    tab.get_by_role("button", name="Execute").click()
    expect(tab.locator(".request-url pre")).to_have_text(f"{server.url}/health/live")


def test_the_docs_example_of_a_list_works_once_the_key_is_given(tab, server):
    tab.goto(f"{server.url}/docs")
    tab.get_by_role("button", name="Authorize").first.click()
    tab.locator(".modal-ux input").first.fill(KEY)
    tab.keyboard.press("Enter")
    tab.locator(".close-modal").click()
    tab.locator(".opblock-post").get_by_text("/recommend", exact=True).click()
    expect(tab.locator(".opblock-post textarea")).to_contain_text("an-item")
    tab.get_by_role("button", name="Execute").click()
    expect(tab.locator(".live-responses-table tbody .response-col_status")).to_have_text("200")


def test_the_demo_serves_a_page_with_no_store_which_notices_its_end(tab, tmp_path):
    with running_server(tmp_path / "log", "demo", "--serve", "--threads", "1") as server:
        tab.goto(server.url)
        expect_list(tab)
        star(tab.locator("#found li").first, 5).click()
        expect(tab.locator("#history li")).to_have_count(1)
        expect(tab.get_by_text("Save to the server")).to_be_hidden()
    assert server.process.returncode == 0
    expect(tab.locator("#offline")).to_contain_text("The server is not answering")


@pytest.mark.parametrize("arrives", [True, False])
def test_a_save_that_is_cut_off_loses_nothing_and_can_be_repeated(page, server, arrives):
    def cut(route):
        if arrives:
            route.fetch()
        route.abort()

    def save(is_cut):
        if is_cut:
            page.route(f"{server.url}/users", cut, times=1)
        page.get_by_role("button", name="Save", exact=True).click()
        said = page.locator("#save-form .fault" if is_cut else "#save-note")
        expect(said).to_contain_text("not answering" if is_cut else "Saved")
        items = api(server.url, "ratings", user="commuter").json().get("items", [])
        return {entry["item"] for entry in items}

    rate(page, 8, 5)
    page.get_by_text("Save to the server").click()
    page.get_by_label("Choose a new id").fill("commuter")
    save(is_cut=True)
    assert save(is_cut=False) == {"8"}
    rate(page, 3, 1)
    assert save(is_cut=True) == ({"8", "3"} if arrives else {"8"})
    assert save(is_cut=False) == {"8", "3"}
    page.get_by_role("button", name="Forget me").click()
    expect(page.locator("#save-note")).to_contain_text("forgotten")


def test_keys_that_outrun_a_search_wait_for_its_results(page, server):
    search(page, 3)
    page.locator("#found .title").focus()
    server.process.send_signal(signal.SIGSTOP)
    try:
        press(page, "/")
        page.keyboard.type(title_of(8))
        press(page, "ArrowDown", "5")
    finally:
        server.process.send_signal(signal.SIGCONT)
    expect_history(page, 8)
    expect(page.locator("#search")).to_have_value(title_of(8))
    expect_list(page, events=rated((8, 5)))


def test_ratings_are_set_aside_only_while_their_ids_mean_other_items(page, swap):
    rate(page, 8, 5)
    swap(linked())
    expect(page.locator("#horizons")).to_be_hidden()
    expect_list(page, events=rated((8, 5)))
    swap(linked({item: f"Book {item}" for item in films().titles}))
    expect(page.locator("#history li")).to_contain_text("Set aside")
    expect_list(page)
    swap(films())
    expect_list(page, events=rated((8, 5)))
