"""What a visitor does on the page, and what the server itself says."""

import httpx
from playwright.sync_api import expect

from tests.server.page.models import title_of

KEY = "secret"
_CLIENT = httpx.Client(headers={"X-API-Key": KEY, "Connection": "close"}, timeout=30)


def api(url, path, body=None, **query):
    return _CLIENT.request("POST" if body else "GET", f"{url}/{path}", params=query, json=body)


def unlock(tab, url, key=KEY):
    tab.goto(url)
    tab.get_by_label("API key").fill(key)
    tab.keyboard.press("Enter")


def rated(*pairs):
    return [{"item": str(item), "rating": rating} for item, rating in pairs]


def expect_list(page, rows="#list", **asked):
    """Wait until the page shows the list that the API gives for `asked`, and return that."""
    someone = {} if "user" in asked else {"events": []}
    answer = api(page.url.rstrip("/"), "recommend", someone | asked | {"reasons": True})
    items = answer.raise_for_status().json()["items"]
    titles = [entry["title"] or f"Item {entry['item']}" for entry in items]
    expect(page.locator(f"{rows} li:not(.taken) .title")).to_have_text(titles)
    return items


def search(page, item):
    page.locator("#search").fill(title_of(item))
    expect(page.locator("#found .title")).to_have_text([title_of(item)])


def star(within, stars):
    return within.get_by_role("button", name=f"{stars} star{'s' * (stars != 1)}", exact=True)


def rate(page, item, stars):
    search(page, item)
    star(page.locator("#found"), stars).click()


def look_up(page, user):
    page.get_by_label("existing user").fill(user)
    page.keyboard.press("Enter")


def expect_history(page, *items):
    expect(page.locator("#history .title")).to_have_text([title_of(item) for item in items])


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)
