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


@pytest.fixture(scope="package")
def swap(server, folder):
    """Puts a model in service, unless it is already."""
    served = films()

    def serve(model):
        nonlocal served
        if model is not served:
            served = model
            model.save(folder / "model.lreap")
            sha256 = hashlib.sha256((folder / "model.lreap").read_bytes()).hexdigest()
            wait_for(lambda: api(server.url, "model").json()["sha256"] == sha256)

    return serve


@pytest.fixture
def model(request):
    """The one that a test starts with."""
    return getattr(request, "param", films)()


@pytest.fixture(scope="package")
def desktop_tab(browser):
    """Tests share their tabs, since opening one costs more than most tests do."""
    return browser.new_page()


@pytest.fixture(scope="package")
def phone_tab(browser):
    return browser.new_page(**PHONE)


def _lent(tab, server):
    """A script error, a breach of the policy or an outside request fails the test."""
    faults = []
    listeners = {
        "pageerror": lambda error: faults.append(error),
        "console": lambda said: "Content Security" in said.text and faults.append(said.text),
        "request": lambda sent: sent.url.startswith(OWN) or faults.append(sent.url),
    }
    for name, listener in listeners.items():
        tab.on(name, listener)
    yield tab
    for name, listener in listeners.items():
        tab.remove_listener(name, listener)
    tab.unroute_all()
    tab.context.set_offline(False)
    tab.goto(f"{server.url}/page/icon.svg")  # which has the page's storage, and runs no script
    tab.evaluate("sessionStorage.clear()")
    assert not faults


@pytest.fixture
def tab(desktop_tab, server, swap, model):
    swap(model)
    yield from _lent(desktop_tab, server)


def _opened(tab, server):
    unlock(tab, server.url)
    expect(tab.locator("#list li")).to_have_count(10)
    return tab


@pytest.fixture
def page(tab, server):
    return _opened(tab, server)


@pytest.fixture
def phone(phone_tab, server, swap, model):
    swap(model)
    for tab in _lent(phone_tab, server):
        yield _opened(tab, server)
