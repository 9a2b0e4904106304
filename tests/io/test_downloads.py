import hashlib
import io
import socket
import threading
import zipfile
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import pooch
import pytest

from lreap import LreapError, read_ratings
from lreap.io.downloads import DATA_SETS
from lreap.io.titles import titles_with
from tests.io.rows import CLEAN, ROWS, rows_of


def zipped():
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("ml-100k/u.data", CLEAN)
        archive.writestr("ml-100k/u.item", "007|Café|\n".encode("latin-1"))
    return content.getvalue()


ZIP = zipped()


@pytest.fixture(autouse=True)
def publish(monkeypatch, tmp_path):
    """Point ml-100k at a loopback port, at first a closed one, with an empty cache."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("LREAP_DATA", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(pooch, "os_cache", lambda _: tmp_path / "cache")

    def publish(port, **changes):
        url = f"http://127.0.0.1:{port}/ml-100k.zip"
        changes = {"url": url, "checksum": f"md5:{hashlib.md5(ZIP).hexdigest()}", **changes}
        monkeypatch.setitem(DATA_SETS, "ml-100k", replace(DATA_SETS["ml-100k"], **changes))

    # Bound but not listening, so that the port stays ours and refuses.
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        publish(closed.getsockname()[1])
        yield publish


@pytest.fixture
def server():
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.server.requests += 1
            self.send_response(self.server.status)
            self.end_headers()
            self.wfile.write(self.server.body)

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.status, server.body = 0, 200, ZIP
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def test_a_data_set_is_downloaded_once_with_its_terms(publish, server, caplog):
    publish(server.server_port)
    assert rows_of("ml-100k") == rows_of("ml-100k") == ROWS
    assert titles_with("ml-100k") == {"007": "Café"}
    assert server.requests == caplog.text.count("commercial use") == 1


@pytest.mark.parametrize(
    ("body", "changes"),
    [
        (ZIP, {"checksum": "md5:" + "0" * 32}),
        (ZIP, {"checksum": None, "file_sha256": "0" * 64}),
        (b"<html>Sign in</html>", {"checksum": None}),
    ],
    ids=["zip", "member", "error page"],
)
def test_a_wrong_download_is_not_kept(publish, server, tmp_path, body, changes):
    server.body = body
    publish(server.server_port, **changes)
    with pytest.raises(LreapError, match="failed its checksum"):
        read_ratings("ml-100k")
    assert not list((tmp_path / "cache").iterdir())


def test_a_data_set_that_has_moved(publish, server):
    server.status = 404
    publish(server.server_port)
    with pytest.raises(LreapError, match="Cannot download ml-100k"):
        read_ratings("ml-100k")


def test_without_a_network_the_message_says_which_file_to_put_where(write, tmp_path):
    with pytest.raises(LreapError, match=r"u\.data in a folder ml-100k .*LREAP_DATA") as caught:
        read_ratings("ml-100k")
    assert str(tmp_path / "cache/ml-100k.zip") in str(caught.value)
    write(ZIP, "cache/ml-100k.zip")
    assert rows_of("ml-100k") == ROWS


@pytest.mark.parametrize(
    ("name", "content"), [("ml-100k/u.data", CLEAN), ("ml-100k.zip", ZIP)], ids=["folder", "zip"]
)
def test_the_data_folder_comes_first(write, tmp_path, monkeypatch, name, content):
    write(content, f"data/{name}")
    monkeypatch.setenv("LREAP_DATA", str(tmp_path / "data"))
    assert rows_of("ml-100k") == ROWS
