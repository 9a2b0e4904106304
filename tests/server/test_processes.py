"""What only real processes and sockets show: limits on a connection, kills and workers."""

import asyncio
import json
import pickle
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager

import httpx
import psutil
import pytest
import uvicorn

import lreap
from lreap.limits import MAX_HEADER_BYTES, MAX_URL_BYTES
from lreap.server import api, protocol, running
from lreap.server.access import Access
from lreap.server.app import create_app
from lreap.server.watcher import ModelWatcher
from tests.films import USER, film_model
from tests.processes import running_server, wait_for


@pytest.fixture(scope="module")
def port(tmp_path_factory):
    """Of a server on a thread, so that tests can change its constants."""
    film_model().save(path := tmp_path_factory.mktemp("sockets") / "films.lreap")
    app = create_app(ModelWatcher(path), Access())
    config = uvicorn.Config(app, http=protocol.LimitedProtocol, ws="none", log_config=None)
    server = uvicorn.Server(config)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=asyncio.run, args=[server.serve([listener])])
        thread.start()
        yield listener.getsockname()[1]
        server.should_exit = True
        thread.join()


@contextmanager
def sent(port, text):
    with socket.create_connection(("127.0.0.1", port), timeout=60) as connection:
        connection.sendall(text.encode())
        with connection.makefile("rb") as answer:
            yield answer


def exchange(port, target, headers=""):
    with sent(port, f"GET {target} HTTP/1.1\r\nConnection: close\r\n{headers}\r\n") as answer:
        head, _, body = answer.read().partition(b"\r\n\r\n")
    return int(head.split()[1]), json.loads(body)


def test_a_query_takes_as_many_ids_as_a_body(port):
    first, second = film_model().recommend(USER, 2)["item"]
    ids = [*(f"product-number-{at}" for at in range(9_999)), first]
    target = f"/recommend?user={USER}&block=" + "&block=".join(ids)
    assert exchange(port, target)[1]["items"][0]["item"] == second
    status, refusal = exchange(port, target + "&block=one-too-many")
    assert (status, "at most 10000" in refusal["detail"]) == (422, True)
    status, refusal = exchange(port, target.ljust(MAX_URL_BYTES + 1, "x"))
    assert (status, "POST" in refusal["detail"]) == (414, True)


@pytest.mark.parametrize("headers", ["A: b\r\n" * 11_000, "A: " + "b" * 2_000_000], ids=len)
def test_headers_have_a_limit(port, headers):
    assert exchange(port, "/model", f"A: {'b' * (MAX_HEADER_BYTES - 100)}\r\n")[0] == 200
    assert exchange(port, "/model", headers)[0] == 431


@pytest.mark.parametrize(
    "text",
    ["", "\r\n", "GET /model HTTP/1.1\r\nA:", "POST /rank HTTP/1.1\r\nContent-Length: 9\r\n\r\n{"],
)
def test_a_request_that_never_ends_is_dropped(port, monkeypatch, text):
    monkeypatch.setattr(protocol, "MAX_REQUEST_SECONDS", 0.1)
    with sent(port, text) as answer:
        assert answer.read() == b""


@pytest.mark.parametrize("chunked", [False, True])
@pytest.mark.parametrize("pause", [0, 0.1])
def test_a_request_to_upgrade_is_answered_as_a_plain_one(port, chunked, pause):
    body = json.dumps({"user": USER, "n": 2})
    size = "Transfer-Encoding: chunked" if chunked else f"Content-Length: {len(body)}"
    body = f"{len(body):x}\r\n{body}\r\n0\r\n\r\n" if chunked else body
    head = f"POST /recommend HTTP/1.1\r\nUpgrade: h2c\r\n{size}\r\nConnection: Upgrade"
    parts = [f"{head}, HTTP2-Settings\r\n\r\n", body, f"{head}, close\r\n\r\n", body]
    with socket.create_connection(("127.0.0.1", port), timeout=60) as connection:
        for part in parts if pause else ["".join(parts)]:
            connection.sendall(part.encode())
            time.sleep(pause)
        with connection.makefile("rb") as answer:
            answers = answer.read()
    assert (answers.count(b"200 OK"), answers.count(b'"score"')) == (2, 4)


def test_an_idle_connection_outlasts_a_load_balancers(monkeypatch):
    options = {}
    monkeypatch.setattr(uvicorn, "run", lambda app, **given: options.update(given))
    running._run("app", running.Address(running.LOOPBACK, 0, Access()))
    assert options["timeout_keep_alive"] > 600


def test_a_new_worker_can_answer_its_parent_before_it_loads_the_library(monkeypatch):
    options = {}
    monkeypatch.setattr(uvicorn, "run", lambda app, **given: options.update(given))
    running._run("app", running.Address(running.LOOPBACK, 0, Access()))
    assert options["timeout_worker_healthcheck"] >= 60
    # All that uvicorn does in a worker before the thread that answers is started.
    start = (
        "import pickle, sys, uvicorn; uvicorn.Config('app', **pickle.load(sys.stdin.buffer)); "
        "sys.exit('numpy' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", start], input=pickle.dumps(options), check=True)


def test_reasons_are_not_worked_out_for_a_client_that_left(port, monkeypatch):
    jobs, busy, submit = [], threading.Event(), api._EXPLAINER.submit
    submit(busy.wait, 60)
    monkeypatch.setattr(api._EXPLAINER, "submit", lambda *job: jobs.append(submit(*job)) or jobs[0])
    try:
        with sent(port, f"GET /explain?user={USER}&item=9 HTTP/1.1\r\n\r\n"):
            wait_for(lambda: jobs)
        assert wait_for(jobs[0].cancelled, 20)
    finally:
        busy.set()


def workers_of(server):
    children = psutil.Process(server.process.pid).children()
    return [child for child in children if "spawn_main" in " ".join(child.cmdline())]


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_killed_server_leaves_no_worker_and_loses_no_write(model_file, tmp_path):
    serve = "serve", model_file, "--store", tmp_path / "live.db"
    events = [{"user": "new", "item": f"{item}", "rating": 4} for item in range(1, 11)]
    with running_server(tmp_path / "log", *serve, workers=2) as server:
        for count, event in enumerate(events, 1):  # each on a new connection, and so any worker
            httpx.post(f"{server.url}/feedback", json={"events": [event]}, trust_env=False)
            shown = httpx.get(f"{server.url}/ratings?user=new", trust_env=False).json()
            assert len(shown["items"]) == count
        workers = workers_of(server)
        server.process.kill()
    assert len(workers) == 2
    wait_for(lambda: all(map(has_ended, workers)), 30)

    with running_server(log := tmp_path / "log", *serve, "--update-every", "0.1s"):
        wait_for(lambda: "Switched" in log.read_text())
    assert len(lreap.load(model_file).ratings_of("new")) == 10
    assert "Traceback" not in log.read_text()


def test_a_worker_that_cannot_start_ends_the_server_with_one_message(model_file, tmp_path):
    with running_server(log := tmp_path / "log", "serve", model_file, workers=2) as server:
        model_file.write_bytes(b"damaged")
        killed = workers_of(server)[0]
        killed.kill()
        assert server.process.wait(120) == 1
    assert f"ERROR Child process [{killed.pid}] died" in log.read_text()
    assert "Started server process" not in log.read_text()
    assert log.read_text().count("A worker could not start") == 1
    assert "Traceback" not in log.read_text()
