"""/dashboard and the report's page, in headless Chromium."""

import base64
import re

from lreap.server.access import KEY_VARIABLE, Access
from lreap.server.live.store import Store
from tests.server.conftest import listening
from tests.server.test_report import credit, event, run
from tests.server.visitors import fill

WIDTH = 390
KEY = "main:key-é"
MARKUP = "<img src=x onerror=alert(1)>$\\frac{$" + "x" * 60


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
    phone.close()


def test_a_browser_opens_it_with_the_key_as_a_password(
    browser, model_file, sqlite, monkeypatch, caplog
):
    fill(sqlite, 2_000, 600, lift=2)
    monkeypatch.setenv(KEY_VARIABLE, KEY)
    caplog.set_level("INFO")
    with listening(model_file, Access.from_environment(False), sqlite) as port:
        dashboard = f"http://127.0.0.1:{port}/dashboard"
        page = browser.new_page(http_credentials={"username": "boss", "password": KEY})
        asked, complaints = [], []
        page.on("request", lambda request: asked.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))
        page.goto(dashboard, timeout=120_000)
        assert page.locator("p").first.inner_text().startswith("Promote the challenger")
        assert page.evaluate("[...document.images].every(image => image.naturalWidth)")
        page.close()
    assert {url for url in asked if not url.startswith("data:")} == {dashboard}
    assert complaints == []
    assert "key-" not in caplog.text
