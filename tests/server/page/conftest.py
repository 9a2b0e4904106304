"""Headless Chromium, and one real server with a key and a store."""

import hashlib
import os

import pytest
from playwright.sync_api import expect

from tests.browser import running_browser
from tests.processes import running_server, wait_for
from tests.server.page.models import films
from tests.server.page.visit import KEY, api, unlock

OWN = ("http://127.0.0.1:", "data:")
PHONE = {"viewport": {"width": 320, "height": 640}, "is_mobile": True, "has_touch": True}

expect.set_options(timeout=30_000)


@pytest.fixture(scope="package")
def browser():
    with running_browser() as chromium:
        yield chromium


@pytest.fixture(scope="package")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("page")


@pytest.fixture(scope="package")
def server(browser, folder):
    films().save(folder / "model.lreap")
    command = ["serve", folder / "model.lreap", "--store", folder / "live.db"]
    keyed = os.environ | {"LREAP_API_KEY": KEY}
    with running_server(folder / "log", *command, env=keyed) as server:
        yield server


@pytest.fixture
def swap(server, folder):
    """Puts another model in service until the test ends."""

    def serve(model):
        model.save(folder / "model.lreap")
        sha256 = hashlib.sha256((folder / "model.lreap").read_bytes()).hexdigest()
        wait_for(lambda: api(server.url, "model").json()["sha256"] == sha256)

    yield serve
    serve(films())


def _tab(browser, **options):
    """A tab in which a script error, a breach of the policy or an outside request is a failure."""
    tab, faults = browser.new_page(**options), []
    tab.on("pageerror", lambda error: faults.append(error))
    tab.on("console", lambda said: "Content Security" in said.text and faults.append(said.text))
    tab.on("request", lambda sent: sent.url.startswith(OWN) or faults.append(sent.url))
    yield tab
    tab.close()
    assert not faults


@pytest.fixture
def tab(browser):
    yield from _tab(browser)


def _opened(tab, server):
    unlock(tab, server.url)
    expect(tab.locator("#list li")).to_have_count(10)
    return tab


@pytest.fixture
def page(tab, server):
    return _opened(tab, server)


@pytest.fixture
def phone(browser, server):
    for tab in _tab(browser, **PHONE):
        yield _opened(tab, server)
