"""Both HTML reports, in headless Chromium at a phone's width."""

import base64
import re

import pytest

import lreap
from lreap.evaluation.jobs import Runner
from lreap.evaluation.paper.experiment import Design, run_experiment
from lreap.evaluation.paper.report import PaperReport
from tests.browser import running_browser

WIDTH = 375
LONG_PATH = "a_folder_whose_name_has_no_place_to_break" * 2 + "/ratings.csv"


@pytest.fixture(scope="module")
def phone():
    with running_browser() as browser:
        yield browser.new_page(viewport={"width": WIDTH, "height": 700}, offline=True)


def shown_plots(phone):
    """Each plot's SVG as the browser chose it, and the factor by which it is scaled."""
    images = phone.evaluate(
        "[...document.images].map(i => [i.currentSrc, i.width / i.naturalWidth])"
    )
    return [(base64.b64decode(source.split(",")[1]).decode(), zoom) for source, zoom in images]


def assert_fits(phone):
    assert phone.evaluate("document.documentElement.scrollWidth") <= WIDTH
    for svg, zoom in shown_plots(phone):
        points = min(map(float, re.findall(r"font(?:-size)?: ([\d.]+)px", svg)))
        assert points * 4 / 3 * zoom >= 11
    boxes = phone.locator("figure .scrolls:not(:has(.words))").all()
    table = next(box for box in boxes if box.evaluate("box => box.scrollWidth > box.clientWidth"))
    assert table.evaluate("box => { box.scrollLeft = 1000; return box.scrollLeft }") > 0
    name = table.locator("td").first.bounding_box()
    assert 0 <= name["x"] < name["x"] + name["width"] < WIDTH / 2


def test_an_evaluation_names_its_source_and_marks_significance(phone, ratings_file, tmp_path):
    models = {LONG_PATH: "bias", "popularity": "popularity"}
    lreap.evaluate(ratings_file, models, holdout=0.3, seed=7).save_report(tmp_path / "page.html")
    phone.goto((tmp_path / "page.html").as_uri())
    assert "has the highest NDCG@10" in phone.locator("p").first.inner_text()
    opening = phone.locator("h2 + p").first.inner_text()
    assert all(fact in opening for fact in ("ratings.csv", "Seed 7", lreap.__version__))
    assert "*" not in phone.locator("tbody tr").nth(0).inner_text()
    assert "*" in phone.locator("tbody tr").nth(1).inner_text()
    assert_fits(phone)


def test_names_that_end_alike_have_two_labels_and_lists_have_examples(phone, ratings, tmp_path):
    models = {f"{day}/a_long_name_for_a_model": "popularity" for day in ("monday", "friday")}
    found = lreap.evaluate(ratings, models, by_time=0.3, lists=True)
    found.save_report(tmp_path / "page.html")
    phone.goto((tmp_path / "page.html").as_uri())
    assert all("monday" in svg and "friday" in svg for svg, _ in shown_plots(phone))
    opening = phone.locator("body").inner_text().partition("The start of a few")[0]
    assert "a list of 10 held on average: monday" in opening
    assert phone.locator("table").first.get_by_text(", by monday").count() == 3
    assert (
        found.examples.hit.sum() == phone.locator("table.words").first.inner_text().count("✓") > 0
    )


def test_tied_models_have_no_winner(ratings, tmp_path):
    lreap.evaluate(ratings, {"a": "bias", "b": "bias"}, given=5).save_report(tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text("utf-8")
    assert "No model leads on NDCG@10" in page
    assert "has the highest" not in page
    assert "<b>" not in page


def test_the_experiment_shows_its_verdicts_models_and_tests(phone, ratings, tmp_path):
    models = {"nmf": lreap.NMF(), "pmf": lreap.PMF(), "bpmf": lreap.BPMF(), "lreap": lreap.Bias()}
    design = Design({LONG_PATH: ratings}, models, [5, 10, 15], [0], 0)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("lreap.evaluation.paper.experiment.EFFECTS", {})
        PaperReport(run_experiment(design, Runner(threads=1))).write(tmp_path)
    phone.goto((tmp_path / "report.html").as_uri())
    for verdict in phone.locator("table").first.locator("td").all():
        box = verdict.bounding_box()
        assert box["x"] + box["width"] <= WIDTH
    assert phone.get_by_text("lreap above bpmf").count() == 2
    assert phone.get_by_text(lreap.NMF.__doc__.splitlines()[0]).is_visible()
    assert "4 claims" in phone.locator("p").first.inner_text()
    assert phone.get_by_text("AP. Results on").count() == 1
    assert phone.get_by_text("within each claim").is_visible()
    assert_fits(phone)
