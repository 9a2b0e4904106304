"""Health, metrics, access, model swaps and start-up."""

import hashlib
import mimetypes
import re
import socket
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urljoin

import pytest
from click.testing import CliRunner

from lreap import LreapError
from lreap.cli.main import main
from lreap.server import running, watcher
from lreap.server.access import KEY_VARIABLE, LIST_KEY_VARIABLE, Access
from lreap.server.served import Served
from tests.films import USER, plain_model
from tests.processes import wait_for

LIST = f"/recommend?user={USER}"
pytestmark = pytest.mark.usefixtures("look_often")


def test_ready_only_once_warm_and_early_questions_wait(start, monkeypatch):
    warm = threading.Event()
    monkeypatch.setattr(Served, "warm", lambda self: warm.wait(60))
    client = start()
    with ThreadPoolExecutor() as pool:
        early = pool.submit(client.get, LIST)
        assert client.get("/health/live").status_code == 200
        assert client.get("/health/ready").status_code == 503
        assert not early.done()
        warm.set()
        assert early.result().status_code == 200
    assert client.get("/health/ready").status_code == 200


def test_metrics_count_by_route_and_hold_nothing_of_the_clients(start):
    client = start()
    for path in (LIST, LIST, "/recommend?user=zed", "/zed"):
        client.get(path)
    text = client.get("/metrics").text
    assert 'lreap_requests_total{route="/recommend",status="200"} 2.0' in text
    assert 'lreap_requests_total{route="/recommend",status="404"} 1.0' in text
    assert 'lreap_request_seconds_count{route="/recommend"} 3.0' in text
    assert "zed" not in text


def test_a_key_guards_everything_but_the_page_docs_and_health(start):
    client = start(key="secret")
    for path, methods in client.get("/openapi.json").json()["paths"].items():
        for method in methods:
            refused = client.request(method, path).status_code == 401
            assert refused != path.startswith("/health/")
    # The router would take this for /metrics.
    assert client.get("/metrics%0A").status_code == 401
    assert client.get("/").is_success
    assert client.get("/docs").is_success
    for header in ("Bearer secre", "Bearer secrets", "Basic secret", "Bearer é".encode()):
        assert client.get(LIST, headers={"Authorization": header}).status_code == 401
    assert client.get(LIST, headers={"Authorization": "bearer secret"}).is_success
    assert client.get(LIST, headers={"X-API-Key": "secret"}).is_success


@pytest.mark.parametrize("key", ["secret", ""])
def test_the_list_key_opens_only_lists_and_feedback(start, key):
    client = start(key=key, list_key="lists")
    headers = {"Authorization": "Bearer lists"}
    statuses = {
        f"{method} {path}": client.request(method, path, headers=headers).status_code
        for path, methods in client.get("/openapi.json").json()["paths"].items()
        for method in methods
        if not path.startswith("/health/")
    }
    opened = {route for route, status in statuses.items() if status != 403}
    lists = {"get /recommend", "post /recommend", "post /rank", "get /similar"}
    assert opened == {*lists, "post /feedback"}
    assert client.get(LIST, headers=headers).is_success
    assert client.get(LIST).status_code == 401
    assert client.get("/model", headers={"X-API-Key": key}).status_code == (200 if key else 401)


def test_the_two_keys_must_differ(monkeypatch):
    monkeypatch.setenv(KEY_VARIABLE, "secret")
    monkeypatch.setenv(LIST_KEY_VARIABLE, "lists")
    assert Access.from_environment(False) == Access("secret", False, "lists")
    monkeypatch.setenv(LIST_KEY_VARIABLE, "secret")
    with pytest.raises(LreapError, match="a secret of its own"):
        Access.from_environment(False)


def test_a_health_check_may_ask_for_the_head_alone(client):
    assert all(client.head(path).is_success for path in ("/health/live", "/health/ready", "/"))


def test_the_docs_work_under_a_prefix(client):
    links = re.findall(r"""(?:href=|src=|url: )["']([^"']+)""", client.get("/docs").text)
    links.append(client.get("/openapi.json").json()["servers"][0]["url"])
    assert len(links) == 5
    for link in links:
        behind_proxy = urljoin("/shop/docs", link)
        assert behind_proxy.startswith("/shop/")
        assert client.get(behind_proxy.removeprefix("/shop")).is_success


def test_with_no_key_only_local_names_are_answered(client, start):
    for host in ("localhost:8000", "127.0.0.1", "[::1]:8000"):
        assert client.get(LIST, headers={"Host": host}).is_success
    elsewhere = {"Host": "localhost.example"}
    assert client.get(LIST, headers=elsewhere).status_code == 403
    assert start(anonymous=True).get(LIST, headers=elsewhere).is_success


def test_a_new_file_takes_over_with_no_failed_request(start, model_file):
    client = start()
    old = client.get(LIST).json()
    plain_model().save(model_file)
    new = wait_for(
        lambda: (now := client.get(LIST).raise_for_status().json())["model"] != old["model"] and now
    )
    assert [entry["item"] for entry in new["items"]] == list(plain_model().recommend(USER)["item"])
    digest = hashlib.sha256(model_file.read_bytes()).hexdigest()
    assert client.get("/model").json()["sha256"] == digest


@pytest.mark.parametrize(
    "spoil", [lambda path: path.write_bytes(path.read_bytes()[:999]), lambda path: path.unlink()]
)
def test_a_bad_file_is_logged_and_the_old_model_stays(start, model_file, caplog, spoil):
    client = start()
    old = client.get(LIST).json()
    spoil(model_file)
    wait_for(lambda: 'swaps_total{result="refused"} 0.0' not in client.get("/metrics").text)
    assert "Keeping the lreap model" in caplog.text
    assert str(model_file) in caplog.text
    assert client.get(LIST).json()["items"] == old["items"]
    plain_model().save(model_file)
    assert wait_for(lambda: client.get("/model").json()["model"] == "bias")


def test_a_swap_that_fails_for_a_passing_reason_is_tried_again(start, model_file, monkeypatch):
    monkeypatch.setattr(watcher, "RETRY_SECONDS", 0.01)
    client = start()
    with monkeypatch.context() as broken:
        broken.setattr(tempfile, "tempdir", str(model_file.with_name("absent")))
        plain_model().save(model_file)
        wait_for(lambda: 'swaps_total{result="refused"} 1.0' in client.get("/metrics").text)
    assert wait_for(lambda: client.get("/model").json()["model"] == "bias")


def test_scripts_are_scripts_whatever_the_system_calls_them(start):
    mimetypes.add_type("text/plain", ".js")
    assert start().get("/page/main.js").headers["content-type"].startswith("text/javascript")


@pytest.fixture
def asked_to_listen(monkeypatch):
    """Notes where the command would listen. No socket is bound, and no server starts."""
    hosts = []
    monkeypatch.setattr(socket, "create_server", lambda address, family: socket.socket())
    monkeypatch.setattr(
        running, "serve", lambda path, address, *_, **__: hosts.append(address.host)
    )
    return hosts


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "films.example"])
def test_listening_beyond_loopback_needs_a_key_or_the_flag(asked_to_listen, host):
    def serve(*flags, key=""):
        arguments = ["serve", "films.lreap", "--host", host, *flags]
        return CliRunner().invoke(main, arguments, env={KEY_VARIABLE: key})

    assert "--allow-anonymous" in serve(key=" ").stderr
    assert not asked_to_listen
    assert serve("--allow-anonymous").exit_code == serve(key="secret").exit_code == 0
    assert asked_to_listen == [host, host]


def test_the_default_is_loopback(asked_to_listen):
    CliRunner().invoke(main, ["serve", "films.lreap"])
    assert asked_to_listen == ["127.0.0.1"]


def test_a_port_in_use_is_one_message():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        result = CliRunner().invoke(main, ["serve", "films.lreap", "--port", port])
    assert result.exit_code == 1
    assert "--port" in result.stderr
