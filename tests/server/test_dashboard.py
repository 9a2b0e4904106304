"""/dashboard and the report's page, from a real server's events and in headless Chromium."""

import base64
import os
import re
import shutil

import pytest

from lreap.server.access import Access
from lreap.server.live.store import Store
from tests.browser import running_browser
from tests.processes import running_server
from tests.server.conftest import client_of
from tests.server.test_live import post
from tests.server.test_report import credit, event, report, run
from tests.server.test_store_facts import fitted
from tests.server.test_variants import USERS, list_of
from tests.server.visitors import fill

WIDTH = 390
KEY = "main:key-é"
MARKUP = "<img src=x onerror=alert(1)>$\\frac{$" + "x" * 60


@pytest.fixture
def model_file(tmp_path):
    fitted().save(tmp_path / "shop.lreap")
    return tmp_path / "shop.lreap"


@pytest.fixture(scope="module")
def browser():
    with running_browser() as browser:
        yield browser


def test_only_the_main_key_opens_it_and_a_password_opens_nothing_else(start, database):
    client = start(database, key="main", list_key="lists")

    def status(path="/dashboard", **options):
        return client.get(path, **options).status_code

    assert status(headers={"Authorization": "Bearer main"}) == status(auth=("", "main")) == 200
    assert status(headers={"Authorization": "Bearer lists"}) == status(auth=("", "lists")) == 403
    assert status() == status(auth=("main", "")) == status("/model", auth=("", "main")) == 401
    assert status(headers={"Authorization": "Basic a"}) == 401
    assert status("/dashboard?goal=nothing", auth=("", "main")) == 422
    assert start().get("/dashboard").status_code == 409


def test_a_second_test_after_a_promotion_has_none_of_the_first(model_file, database, tmp_path):
    new = tmp_path / "new.lreap"

    def run_test(extra_row, kinds):
        fitted(extra_row).save(new)
        with client_of(model_file, Access(), database, new, 0.5) as client:
            for user in USERS:
                reply = list_of(client, user)
                facts = {"user": user, "item": reply["items"][0]["item"]}
                sent = [facts | {"event": kind, "request": reply["request"]} for kind in kinds]
                sent = [one | {"id": f"{extra_row}{user}{at}"} for at, one in enumerate(sent)]
                post(client, *sent)
                post(client, *sent)
        variants = report(database)["variants"].values()
        return [sum(own[name] for own in variants) for name in ("users", "impressions", "clicks")]

    assert run_test(("x", "i1", 5, 1), ["impression", "click"]) == [30, 30, 30]
    shutil.copy(new, model_file)
    assert run_test(("y", "i2", 5, 1), ["impression"]) == [30, 30, 0]


def test_the_page_fits_a_phone_offline_and_keeps_text_as_text(browser, sqlite, tmp_path):
    fill(sqlite, 2_000, 600, lift=2)
    Store(sqlite).append([[event(1, 1, MARKUP, credit=credit(1)._replace(model="03ab77e15c90"))]])
    assert run(sqlite, "--goal", MARKUP, "-o", tmp_path / "page.html").exit_code == 0
    phone = browser.new_page(viewport={"width": WIDTH, "height": 700}, offline=True)
    phone.goto((tmp_path / "page.html").as_uri())
    assert MARKUP in phone.locator("p").first.inner_text()
    for summary in phone.locator("summary").all():
        summary.click()
    assert phone.locator("details").first.locator("tbody tr").count() == 28
    assert phone.evaluate("document.documentElement.scrollWidth") <= WIDTH
    fits = "box => box.scrollWidth <= box.clientWidth"
    assert all(box.evaluate(fits) for box in phone.locator(".row .scrolls").all())
    images = phone.evaluate("[...document.images].map(i => [i.src, i.width / i.naturalWidth])")
    assert len(images) == 7
    for source, zoom in images:
        svg = base64.b64decode(source.split(",")[1]).decode()
        points = min(map(float, re.findall(r"font(?:-size)?: ([\d.]+)px", svg)))
        assert points * 4 / 3 * zoom >= 11


def test_a_browser_opens_it_with_the_key_as_a_password(browser, model_file, sqlite, tmp_path):
    fill(sqlite, 2_000, 600, lift=2)
    log, env = tmp_path / "log", os.environ | {"LREAP_API_KEY": KEY}
    with running_server(log, "serve", model_file, "--store", sqlite, env=env) as server:
        page = browser.new_page(http_credentials={"username": "boss", "password": KEY})
        asked, complaints = [], []
        page.on("request", lambda request: asked.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))
        page.goto(f"{server.url}/dashboard", timeout=120_000)
        assert page.locator("p").first.inner_text().startswith("Promote the challenger")
        assert page.evaluate("[...document.images].every(image => image.naturalWidth)")
    assert {url for url in asked if not url.startswith("data:")} == {f"{server.url}/dashboard"}
    assert complaints == []
    assert "key-" not in log.read_text()
