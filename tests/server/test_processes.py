"""What only real processes and sockets show: limits on a connection, kills and workers."""

import json
import os
import pickle
import socket
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, contextmanager, suppress

import httpx
import psutil
import pytest
import uvicorn

import lreap
from lreap.limits import MAX_HEADER_BYTES, MAX_URL_BYTES
from lreap.recommender.recommender import parts_of
from lreap.server import api, protocol, running
from lreap.server.access import KEY_VARIABLE, Access
from lreap.server.variants import variant_of
from lreap.storage import locked
from tests.films import USER, film_model
from tests.processes import LREAP, running_server, wait_for
from tests.server.conftest import listening
from tests.server.test_live import history, post, update
from tests.server.test_report import report
from tests.server.test_store_facts import fitted
from tests.server.test_variants import USERS, list_of

KINDS = "impression", "click"


@pytest.fixture(scope="module")
def port(tmp_path_factory):
    film_model().save(path := tmp_path_factory.mktemp("sockets") / "films.lreap")
    with listening(path, Access()) as port:
        yield port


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


def workers_of(process):
    workers = []
    for child in psutil.Process(process.pid).children():
        with suppress(psutil.NoSuchProcess):  # an update may end at any moment
            if "spawn_main" in " ".join(child.cmdline()):
                workers.append(child)
    return workers


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def visits(client, name):
    """Each user's variant and model. Each is shown an item, and clicks it; both are sent twice."""
    served = {}
    for user in USERS:
        reply = list_of(client, user)
        served[user] = reply["variant"], reply["model"]
        facts = {"user": user, "item": reply["items"][0]["item"], "request": reply["request"]}
        events = [facts | {"event": kind, "id": f"{name}{user}{kind}"} for kind in KINDS]
        assert [post(client, *events)["stored"] for _ in range(2)] == [2, 0]
        assert facts["item"] in history(client, user)
    return served


def test_workers_serve_a_test_through_an_update_and_end_with_their_parent(sqlite, tmp_path):
    paths, log = [tmp_path / "old.lreap", tmp_path / "new.lreap"], tmp_path / "log"
    for path in paths:
        fitted((path.stem, "i0", 5, 1e9), implicit=True).save(path)
    serve = ["serve", paths[0], "--challenger", paths[1], "--share", "0.5", "--store", sqlite]
    # Each request has a new connection, and so goes to any worker.
    headers = {"X-API-Key": "secret", "Connection": "close"}
    with ExitStack() as stack:
        with locked(paths[0]):  # which holds the first update back
            keyed = os.environ | {KEY_VARIABLE: "secret"}
            started = running_server(log, *serve, "--update-every", "1s", workers=2, env=keyed)
            server = stack.enter_context(started)
            client = stack.enter_context(
                httpx.Client(base_url=server.url, headers=headers, trust_env=False, timeout=60)
            )
            assert client.get("/model", headers={"X-API-Key": "wrong"}).status_code == 401
            before = visits(client, "before")
        wait_for(lambda: log.read_text().count("Switched") == 4)
        assert 'swaps_total{result="switched"} 4.0' in client.get("/metrics").text
        assert f'"/recommend",status="200"}} {len(USERS)}.0' in client.get("/metrics").text
        models = [lreap.load(path) for path in paths]
        after = visits(client, "after")
        children = psutil.Process(server.process.pid).children()
        assert len(workers_of(server.process)) >= 2
        server.process.kill()
    wait_for(lambda: all(map(has_ended, children)), 120)
    assert "Traceback" not in log.read_text()

    assert len({*before.values()}) == 2
    assert {*before.values()}.isdisjoint(after.values())
    variants = [variant_of(user, 0.5) for user in USERS]
    assert [one[0] for one in before.values()] == [one[0] for one in after.values()] == variants
    for model, path in zip(models, paths, strict=True):
        assert [events_by(model), events_by(update(path, sqlite))] == [{2}, {4}]
    for name, found in report(sqlite)["variants"].items():
        users = variants.count(name)
        assert [found["users"], found["impressions"], found["clicks"]] == [users, *[2 * users] * 2]


def events_by(model):
    """How many events the visitors have."""
    return {*parts_of(model).log.to_events()["user"].value_counts()[USERS]}


@contextmanager
def starting_workers(model_file):
    """A server whose two workers have only just begun, which saves the time of their warm-up."""
    command = [LREAP, "serve", model_file, "--port", "0", "--workers", "2"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            wait_for(lambda: len(workers_of(process)) == 2)
            yield process
        finally:
            process.kill()


def test_a_server_of_workers_stops_cleanly(model_file):
    with starting_workers(model_file) as process:
        process.terminate()
        log = process.communicate(timeout=120)[1]
    assert (process.returncode, "Traceback" in log) == (0, False)


def test_a_worker_that_cannot_start_ends_the_server_with_one_message(model_file):
    with starting_workers(model_file) as process:
        killed = workers_of(process)[0]
        killed.kill()
        model_file.write_bytes(b"damaged")
        log = process.communicate(timeout=180)[1]
    assert (process.returncode, "Traceback" in log) == (1, False)
    assert f"ERROR Child process [{killed.pid}] died" in log
    assert "Started server process" not in log
    assert log.count("A worker could not start") == 1
