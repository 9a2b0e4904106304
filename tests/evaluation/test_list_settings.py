"""The ranker's settings belong to every model that gets a ranker."""

from dataclasses import fields

import pytest

import lreap
from lreap.ranking.settings import ListSettings
from lreap.recommender.estimators import MODELS
from lreap.recommender.settings_file import read_settings, write_settings

DECLARED = {each.name: each.metadata["setting"] for each in fields(ListSettings)}
CHANGED = {name: each.search[0] for name, each in DECLARED.items() if each.search}


@pytest.mark.parametrize("algorithm", MODELS.values(), ids=MODELS)
def test_a_model_has_them_if_it_gets_a_ranker(algorithm):
    kind = type(algorithm)
    plain = next(base for base in kind.__bases__ if base.__module__ != kind.__module__)
    assert algorithm.training_settings() == plain().settings()
    if algorithm.implicit:
        assert not algorithm.list_settings
    else:
        assert ListSettings.of(kind(**CHANGED)) == ListSettings(**CHANGED) != ListSettings()
        assert algorithm.with_settings({k: str(v) for k, v in CHANGED.items()}) == kind(**CHANGED)


def test_they_survive_files_and_change_only_lists(ratings, tmp_path):
    write_settings(tmp_path / "bias.toml", lreap.Bias(**CHANGED))
    read_settings(tmp_path / "bias.toml").fit(ratings).save(tmp_path / "bias.lreap")
    changed = lreap.load(tmp_path / "bias.lreap")
    plain = lreap.Bias().fit(ratings)
    assert ListSettings.of(changed.algorithm) == ListSettings(**CHANGED)
    assert (changed.predict_matrix(["1"]) == plain.predict_matrix(["1"])).all()
    assert not changed.recommend("1").equals(plain.recommend("1"))


def test_an_older_full_set_gives_the_older_model_with_default_lists():
    declared = lreap.LREAP.all_declared()
    legacy = {name: each.legacy for name, each in declared.items() if each.legacy is not None}
    own = lreap.LREAP().training_settings()
    restored = lreap.LREAP().restored({name: own[name] for name in own if name not in legacy})
    assert restored == lreap.LREAP(**legacy) != lreap.LREAP()


def test_a_checkpoint_goes_on_under_other_list_settings(ratings, tmp_path, caplog):
    def interrupt(*report):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        lreap.PMF().fit(ratings, checkpoint=tmp_path / "fit", progress=interrupt)
    with caplog.at_level("INFO", "lreap"):
        lreap.PMF(**CHANGED).fit(ratings, checkpoint=tmp_path / "fit", interest=False)
    assert "Going on from the checkpoint" in caplog.text
