"""The manual's samples run, its links lead somewhere, and its reference is current."""

import re
import shlex
import shutil
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

import lreap
from docs import write_reference
from lreap.cli.main import main
from lreap.data.synthetic import demo_ratings
from lreap.data.synthetic_grocer import demo_grocer
from lreap.data.synthetic_shop import demo_shop

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def samples(page):
    return re.findall(r"^```(python|sh)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


@pytest.fixture(scope="module")
def sample_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    ratings, titles = demo_ratings()
    ratings.to_frame().to_csv(folder / "ratings.csv", index=False)
    names = pd.DataFrame(titles.items(), columns=["item", "title"])
    names.to_csv(folder / "titles.csv", index=False)
    lreap.LREAP().fit(ratings, titles=titles).save(folder / "films.lreap")
    names = ("events", "items", "orders", "products", "households")
    for table, name in zip((*demo_shop(), *demo_grocer()), names, strict=True):
        table.to_csv(folder / f"{name}.csv", index=False)
    return folder


@pytest.mark.parametrize("page", [page for page in PAGES if samples(page)], ids=lambda p: p.name)
def test_samples_run(page, sample_files, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(sample_files, tmp_path / "work"))
    names = {"__name__": "__main__"}
    for language, code in samples(page):
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
            continue
        for line in code.replace("\\\n", " ").splitlines():
            if line.startswith("lreap "):
                result = CliRunner().invoke(main, shlex.split(line, comments=True)[1:])
                assert result.exit_code == 0, f"{line}\n{result.output}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8"))
    for file, anchor in links:
        target = page.parent / (file or page.name)
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_the_reference_is_current():
    assert write_reference.PAGE.read_text("utf-8") == write_reference.page(), "make reference"
