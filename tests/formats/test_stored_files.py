"""Model files, settings and checkpoints of every released format still open, whole."""

import json
import logging
import shutil
import tomllib
from pathlib import Path

import pytest
from numpy.testing import assert_allclose

import lreap
from lreap.recommender import model_file
from lreap.recommender.settings_file import read_settings
from lreap.training import checkpoint
from tests.formats.freeze import answers, shop_answers

HERE = Path(__file__).parent
every_sample = pytest.mark.parametrize(
    "sample", sorted(HERE.glob("version-*/*.lreap")), ids=lambda path: str(path.relative_to(HERE))
)


def expected(sample):
    return json.loads(sample.with_name("answers.json").read_text())[sample.stem]


def test_the_present_format_has_samples():
    assert list(HERE.glob(f"version-{max(model_file.FORMAT, checkpoint.FORMAT)}/*.lreap"))


@every_sample
def test_a_model_gives_the_answers_that_it_gave(sample):
    model = lreap.load(sample)
    for name, values in answers(model).items():
        assert_allclose(values, expected(sample)[name], atol=2e-3, err_msg=name)
    assert model.titles == {"é0": "Amélie"}
    ratings = lreap.read_ratings(sample.with_name("ratings.csv"))
    assert sum(len(model.ratings_of(user)) for user in ratings.users) == len(ratings)


@pytest.mark.parametrize("folder", sorted(HERE.glob("version-*/shop")), ids=lambda p: p.parent.name)
def test_a_shop_gives_the_answers_that_it_gave(folder):
    model = lreap.load(folder / "shop.lreap")
    wanted = json.loads((folder / "answers.json").read_text())
    for name, values in shop_answers(model).items():
        assert_allclose(values, wanted[name], atol=2e-3, err_msg=name)
    assert "new" in model.update([("new", "1", 4)]).users


@every_sample
def test_settings_keep_their_values(sample):
    path = sample.with_suffix(".toml")
    algorithm = read_settings(path)
    found = {"model": algorithm.name, **algorithm.settings()}
    assert tomllib.loads(path.read_text()).items() <= found.items()


@every_sample
def test_a_checkpoint_goes_on_to_the_same_model(sample, tmp_path, caplog):
    copy = shutil.copy(sample.with_suffix(".checkpoint"), tmp_path)
    algorithm = read_settings(sample.with_suffix(".toml"))
    with caplog.at_level(logging.INFO, "lreap"):
        model = algorithm.fit(sample.with_name("ratings.csv"), checkpoint=copy)
    assert "Going on from the checkpoint" in caplog.text
    assert_allclose(answers(model)["scores"], expected(sample)["scores"], atol=2e-3)


def test_a_checkpoint_goes_on_although_the_defaults_have_gained_settings(tmp_path):
    sample = HERE / "version-1" / "lreap.lreap"
    settings = tomllib.loads(sample.with_suffix(".toml").read_text())
    del settings["model"], settings["averaging"]
    copy = shutil.copy(sample.with_suffix(".checkpoint"), tmp_path)
    model = lreap.LREAP(**settings).fit(sample.with_name("ratings.csv"), checkpoint=copy)
    assert_allclose(answers(model)["scores"], expected(sample)["scores"], atol=2e-3)
