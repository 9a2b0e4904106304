"""The manual's samples run, its links lead somewhere, and its reference is current.

The tutorial runs first, and every other page starts from the folder that it leaves, as a reader's
would. `python` and `sh` samples must run. So must each `$` line of a `console` sample whose files
are there; of any other `lreap` line, only the flags are checked.
"""

import os
import re
import shlex
import shutil
import threading
from contextlib import ExitStack, chdir, contextmanager
from itertools import pairwise
from pathlib import Path
from unittest.mock import patch

import click
import httpx
import pytest
import uvicorn
from click.testing import CliRunner

from docs import write_reference
from lreap.cli.main import main
from lreap.server import running
from tests.processes import wait_for
from tests.server.conftest import client_of

ROOT = Path(__file__).parents[1]
TUTORIAL = ROOT / "docs" / "tutorial.md"
PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").glob("*.md"))]
ADDRESS = "http://127.0.0.1:8000"
# These need other machines, a download or a folder of their own.
OUT_OF_REACH = re.compile(r"--cluster|postgresql://|^lreap reproduce|^lreap serve.*--histories")
FILE = re.compile(r"\S+\.(csv|db|gz|jsonl|lreap|parquet|toml)")


def samples(page):
    return re.findall(r"^```(python|sh|console)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def lacks_a_file(words):
    makers = {"-o", "--store"} if "serve" in words or "--new-store" in words else {"-o"}
    read = [word for before, word in pairwise(words) if before not in makers]
    return any(FILE.fullmatch(word) and not Path(word).exists() for word in read)


def check_flags(words):
    context = click.Context(main)
    command = main.get_command(context, words[0])
    assert command, f"There is no command {words[0]}."
    flags = {flag for each in command.get_params(context) for flag in each.opts}
    assert {word for word in words if re.fullmatch(r"--?[a-z][a-z-]*", word)} <= flags


class Reader:
    """Follows a page in this process, since a new one would spend seconds on imports."""

    def __init__(self, done=()):
        self.fits = set(done)
        self.names = {"__name__": "__main__"}
        self.server = ExitStack()
        self.url = None

    def follow(self, page, folder):
        own = {name: value for name, value in os.environ.items() if not name.startswith("LREAP_")}
        with chdir(folder), patch.dict(os.environ, own, clear=True), self.server:
            for language, code in samples(page):
                if language == "python":
                    exec(compile(self.addressed(code), page.name, "exec"), self.names)
                    continue
                for line in code.replace("\\\n", " ").splitlines():
                    if language == "sh" or line.startswith("$ "):
                        self.type(line.removeprefix("$ "), must_run=language == "sh")

    def addressed(self, text):
        return text.replace(ADDRESS, self.url or "no-server:")

    def type(self, line, must_run):
        if line.startswith("export LREAP_") and "$(" in line:
            os.environ[line.split()[1].partition("=")[0]] = "a-secret-that-is-long-enough"
        if not line.startswith(("lreap ", "curl ", "cd ")):
            return
        words = shlex.split(os.path.expandvars(line).removesuffix("&"), comments=True)
        if words[0] == "cd":
            os.chdir(words[1])
        elif words[0] == "curl":
            self.curl(words[1:])
        elif must_run or not (OUT_OF_REACH.search(line) or lacks_a_file(words)):
            self.lreap(words[1:])
        else:
            check_flags(words[1:])
            if words[1] == "serve":
                self.server.close()

    def lreap(self, words):
        if tuple(words) in self.fits:
            return
        if words[0] == "fit":
            self.fits.add(tuple(words))
        if words[0] == "serve":
            self.server.close()
            words = [*words, "--port", "0", "--host", running.LOOPBACK]
        with patch.object(running, "serve", self.serve):
            result = CliRunner().invoke(main, words)
        assert result.exit_code == 0, f"lreap {shlex.join(words)}\n{result.output}"

    def serve(self, path, address, workers, store, challenger, share, **background):
        app = client_of(path, address.access, store, challenger, share).app
        self.server.enter_context(self.serving(app, address))

    @contextmanager
    def serving(self, app, address):
        server = uvicorn.Server(uvicorn.Config(app, port=address.port, log_config=None, ws="none"))
        thread = threading.Thread(target=server.run)
        thread.start()
        try:
            wait_for(lambda: server.started)
            self.url = address.url
            yield
        finally:
            self.url, server.should_exit = None, True
            thread.join()

    def curl(self, words):
        urls = [word for word in words if word.startswith(ADDRESS)]
        if not (urls and self.url):
            return
        given = dict(pairwise(words))
        headers = dict([given["-H"].split(": ", 1)] if "-H" in given else [])
        method = given.get("-X", "POST" if "-d" in given else "GET")
        url = self.addressed(urls[0])
        reply = httpx.request(method, url, content=given.get("-d"), headers=headers, timeout=120)
        assert reply.is_success, f"curl {shlex.join(words)}\n{reply.text}"


@pytest.fixture(scope="module")
def tutorial(tmp_path_factory):
    """The folder that the tutorial leaves, and the fits that need not be made again."""
    folder, reader = tmp_path_factory.mktemp("tutorial"), Reader()
    reader.follow(TUTORIAL, folder)
    return folder / "practice", reader.fits


def test_the_tutorial_ends_in_the_verdict_that_it_shows(tutorial):
    verdict = "Keep the champion"
    assert verdict in TUTORIAL.read_text("utf-8")
    assert verdict in (tutorial[0] / "ab-test.html").read_text("utf-8")


@pytest.mark.parametrize(
    "page", [page for page in PAGES if samples(page) and page != TUTORIAL], ids=lambda p: p.name
)
def test_samples_run(page, tutorial, tmp_path):
    folder, fits = tutorial
    fresh = shutil.copytree(folder, tmp_path / "work", ignore=shutil.ignore_patterns("live.db*"))
    Reader(fits).follow(page, fresh)


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.M | re.S)


def links(page):
    """The files that a page links to, each with its anchor."""
    found = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page))
    return [((page.parent / (file or page.name)).resolve(), anchor) for file, anchor in found]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in links(page):
        assert target.exists(), target
        assert not anchor or anchor in anchors(target), f"{target.name}#{anchor}"


def test_the_readme_leads_to_every_page():
    readme = ROOT / "README.md"
    assert {page.resolve() for page in PAGES if page != readme} <= dict(links(readme)).keys()


def test_the_reference_is_current():
    assert write_reference.PAGE.read_text("utf-8") == write_reference.page(), "make reference"
