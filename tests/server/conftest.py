import asyncio
import socket
import threading
from contextlib import ExitStack, contextmanager
from functools import cache

import pandas as pd
import pytest
import uvicorn
from fastapi.testclient import TestClient

import lreap
from lreap.data.synthetic import demo_ratings
from lreap.server.access import KEY_VARIABLE, LIST_KEY_VARIABLE, Access
from lreap.server.app import create_app
from lreap.server.protocol import LimitedProtocol
from lreap.server.watcher import ModelWatcher
from tests.films import USER, film_model
from tests.processes import wait_for


@cache
def events_model():
    """The demo's data as views, with no stars, and a catalogue."""
    table = demo_ratings()[0].to_frame()[["user", "item", "time"]].assign(event="view")
    table = table[table["user"].isin([USER, *table["user"].unique()[:150]])]
    ids = sorted(set(table["item"]), key=int)
    shelves = ["red", "green", "blue"]
    items = pd.DataFrame(
        {
            "item": [*ids, "unsold"],
            "shelf": [shelves[at % 3] for at in range(len(ids) + 1)],
            "price": [at + 0.5 for at in range(len(ids) + 1)],
        }
    )
    return lreap.LREAP().fit(table, implicit=True, items=items, threads=1)


def client_of(path, access, store=None, challenger=None, share=0):
    """A client that calls the app in this process, with no socket."""
    watcher = ModelWatcher(path, store)
    challenger = challenger and ModelWatcher(challenger, store, metrics=watcher.metrics)
    return TestClient(create_app(watcher, access, challenger, share), "http://127.0.0.1")


@contextmanager
def listening(path, access, store=None):
    """The port of a server on a thread. It starts far sooner than a process, and can be patched."""
    app = create_app(ModelWatcher(path, store), access)
    server = uvicorn.Server(uvicorn.Config(app, http=LimitedProtocol, ws="none", log_config=None))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=asyncio.run, args=[server.serve([listener])])
        thread.start()
        try:
            yield listener.getsockname()[1]
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture(autouse=True)
def _no_key_from_outside(monkeypatch):
    monkeypatch.delenv(KEY_VARIABLE, raising=False)
    monkeypatch.delenv(LIST_KEY_VARIABLE, raising=False)
    monkeypatch.delenv("LREAP_STORE", raising=False)


@pytest.fixture
def look_often(monkeypatch):
    monkeypatch.setattr("lreap.server.watcher.POLL_SECONDS", 0.02)
    monkeypatch.setattr("lreap.server.feed.TICK_SECONDS", 0.2)


@pytest.fixture
def sqlite(tmp_path):
    return str(tmp_path / "live.db")


@pytest.fixture
def model_file(tmp_path):
    film_model().save(tmp_path / "films.lreap")
    return tmp_path / "films.lreap"


@pytest.fixture
def start(model_file):
    """Starts an app of its own on `model_file`."""
    with ExitStack() as stack:

        def started(store=None, **access):
            return stack.enter_context(client_of(model_file, Access(**access), store))

        yield started


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    path = tmp_path_factory.mktemp("served") / "films.lreap"
    film_model().save(path)
    with client_of(path, Access()) as client:
        wait_for(lambda: client.get("/health/ready").is_success)
        yield client
