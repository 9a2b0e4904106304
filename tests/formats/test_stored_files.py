"""Model files, settings and checkpoints of every released format still open, whole."""

import json
import logging
import shutil
import tomllib
from pathlib import Path

import pandas as pd
import pytest
from numpy.testing import assert_allclose

import lreap
from lreap.recommender import model_file
from lreap.recommender.migrations import FIRST_WITH_RANKER
from lreap.recommender.recommender import parts_of
from lreap.recommender.settings_file import read_settings, spelled
from lreap.training import checkpoint
from tests.formats.freeze import answers, digest, predictions, shop_answers, shop_predictions

HERE = Path(__file__).parent
every_sample = pytest.mark.parametrize(
    "sample", sorted(HERE.glob("version-*/*.lreap")), ids=lambda path: str(path.relative_to(HERE))
)


def expected(sample):
    return json.loads(sample.with_name("answers.json").read_text())[sample.stem]


def keeps_its_lists(path):
    return int(path.parent.name.removeprefix("version-")) >= FIRST_WITH_RANKER


def test_the_present_format_has_samples():
    assert list(HERE.glob(f"version-{max(model_file.FORMAT, checkpoint.FORMAT)}/*.lreap"))


@every_sample
def test_a_model_gives_the_answers_that_it_gave(sample):
    model = lreap.load(sample)
    kept = answers if keeps_its_lists(sample) or not parts_of(model).model.ranker else predictions
    for name, values in kept(model).items():
        assert_allclose(values, expected(sample)[name], atol=2e-3, err_msg=name)
    assert model.titles == {"é0": "Amélie"}
    ratings = lreap.read_ratings(sample.with_name("ratings.csv"))
    pd.testing.assert_frame_equal(parts_of(model).log.to_frame(), ratings.to_frame())


@pytest.mark.parametrize(
    "folder", sorted(HERE.glob("version-*/shop*")), ids=lambda path: str(path.relative_to(HERE))
)
def test_a_shop_gives_the_answers_that_it_gave(folder, tmp_path):
    histories = None
    if (folder / "histories").exists():
        histories = shutil.copytree(folder / "histories", tmp_path / "histories")
    model = lreap.load(folder / "shop.lreap", histories)
    wanted = json.loads((folder / "answers.json").read_text())
    found = shop_answers(model)
    for name in found if keeps_its_lists(folder) else shop_predictions(model):
        assert_allclose(found[name], wanted[name], atol=2e-3, err_msg=name)
    if keeps_its_lists(folder):
        assert digest(model) == wanted["events"]
    assert "new" in model.update([("new", "1", 4)]).users


@pytest.mark.parametrize("name", ["lreap", "als", "trending"])
def test_the_events_of_format_2_keep_their_pairs_and_predictions(name):
    sample = HERE / "version-2" / "events" / f"{name}.lreap"
    model = lreap.load(sample)
    pairs = pd.read_csv(sample.with_name("pairs.csv"), dtype={"user": str, "item": str})
    found = parts_of(model).log.to_frame()
    pd.testing.assert_frame_equal(found, pairs.fillna({"event": ""}), check_dtype=False)
    wanted = expected(sample)
    if name == "als":
        del wanted["sour"]  # it scores from the history, where a dislike is not taken
    for user, scores in wanted.items():
        assert_allclose(model.predict(user, list(model.items)), scores, atol=2e-3, err_msg=user)
    weights = model.event_weights
    assert [weights[kind] for kind in ("dislike", "return", "impression")] == [-1, 0, 0]
    assert weights["bookmark"] > 0  # it came with an update, and so was stored with no weight


def test_lists_that_were_learnt_again_are_stored_by_an_update_with_nothing_new(tmp_path, caplog):
    path = shutil.copy(HERE / "version-2" / "lreap.lreap", tmp_path)
    model = lreap.load(path)
    assert ["run: lreap update" in message for message in caplog.messages] == [True]
    caplog.clear()
    model.update().save(path)
    stored = lreap.load(path)
    assert not caplog.messages
    assert parts_of(stored).model.ranker
    for name, values in answers(stored).items():
        assert values.tolist() == answers(model)[name].tolist()
    with pytest.raises(lreap.LreapError, match="nothing to update"):
        stored.update()


@every_sample
def test_settings_keep_their_values(sample):
    path = sample.with_suffix(".toml")
    algorithm = read_settings(path)
    found = {"model": algorithm.name, **spelled(algorithm)}
    assert tomllib.loads(path.read_text()).items() <= found.items()


@every_sample
def test_a_checkpoint_goes_on_to_the_same_model(sample, tmp_path, caplog):
    copy = shutil.copy(sample.with_suffix(".checkpoint"), tmp_path)
    algorithm = read_settings(sample.with_suffix(".toml"))
    with caplog.at_level(logging.INFO, "lreap"):
        model = algorithm.fit(sample.with_name("ratings.csv"), checkpoint=copy)
    assert "Going on from the checkpoint" in caplog.text
    assert_allclose(predictions(model)["scores"], expected(sample)["scores"], atol=2e-3)


def test_a_checkpoint_goes_on_although_the_defaults_have_gained_settings(tmp_path):
    sample = HERE / "version-1" / "lreap.lreap"
    settings = tomllib.loads(sample.with_suffix(".toml").read_text())
    del settings["model"], settings["averaging"]
    copy = shutil.copy(sample.with_suffix(".checkpoint"), tmp_path)
    model = lreap.LREAP(**settings).fit(sample.with_name("ratings.csv"), checkpoint=copy)
    assert_allclose(predictions(model)["scores"], expected(sample)["scores"], atol=2e-3)
