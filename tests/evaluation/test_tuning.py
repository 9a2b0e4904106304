from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import pytest

import lreap
from lreap.data.synthetic import demo_ratings
from lreap.evaluation import fits, tuning
from lreap.evaluation.jobs import Runner
from lreap.evaluation.tuning import search, search_space
from lreap.evaluation.validation import Aim
from lreap.recommender.estimators import MODELS
from lreap.recommender.settings_file import read_settings, write_settings
from lreap.training.settings import setting


@pytest.fixture
def fitted(monkeypatch):
    """The algorithms that trials have trained."""
    seen, train = [], fits.train

    def recording(algorithm, *arguments):
        seen.append(algorithm)
        return train(algorithm, *arguments)

    monkeypatch.setattr(fits, "train", recording)
    return seen


def test_the_search_starts_from_the_defaults(ratings):
    found = search(lreap.Bias(), ratings, 9, 0, Runner())
    assert found.trials[0]["settings"] == lreap.Bias().settings()
    assert len({str(trial["settings"]) for trial in found.trials}) == 9


def test_the_search_mends_defaults_that_do_not_suit_the_data():
    @dataclass(frozen=True, kw_only=True)
    class Stiff(lreap.PMF):
        penalty: float = setting(float, 1e4, "Leaves only the offsets.", search=(1.0, 40.0))

    ratings = demo_ratings()[0]
    plain, tuned = (
        lreap.evaluate(ratings, Stiff(), holdout=0.3, trials=trials, threads=1).results.ndcg[0]
        for trials in (0, 4)
    )
    assert tuned > plain + 0.02


def test_the_rankers_settings_are_searched_only_for_lists(ratings):
    ranking, lists = (
        set(search(lreap.Bias(), ratings, 1, 0, Runner(), aim=Aim(lists)).searched)
        for lists in (False, True)
    )
    assert ranking < lists
    assert lists & lreap.Bias.list_settings == lists - ranking


def test_settings_are_not_tested_on_what_they_were_tuned_on(ratings, tmp_path, monkeypatch):
    monkeypatch.setattr(tuning, "winner", lambda scores: 1)
    table = ratings.to_frame().sort_values("time")
    earlier = table[:-400]
    write_settings(tmp_path / "bias.toml", lreap.tune(earlier, "bias", trials=2))
    tuned = read_settings(tmp_path / "bias.toml").with_settings({"steps": 5})
    for data, share in ((earlier[::-1], 0.001), (table, 0.2)):
        with pytest.raises(lreap.LreapError, match="tuned on ratings that are in this test"):
            lreap.evaluate(data, tuned, holdout=share)
    assert lreap.evaluate(table, tuned, by_time=0.1).results.ndcg[0] > 0.5
    assert lreap.evaluate(earlier, tuned, test=table[-400:]).results.ndcg[0] > 0.5


def test_workers_change_nothing_and_the_seed_does(ratings):
    def trials(seed, executor=None):
        return search(lreap.PMF(), ratings, 7, seed, Runner(executor)).trials

    with ThreadPoolExecutor(3) as executor:
        assert trials(0) == trials(0, executor) != trials(1)


def test_a_search_goes_on_where_it_stopped(ratings, fitted, tmp_path):
    search(lreap.Bias(), ratings, 5, 0, Runner(folder=tmp_path))
    next(tmp_path.iterdir()).write_bytes(b"damaged")
    resumed = search(lreap.Bias(), ratings, 10, 0, Runner(folder=tmp_path))
    assert len(fitted) == 11
    assert resumed == search(lreap.Bias(), ratings, 10, 0, Runner())


def test_trials_on_other_ratings_are_not_reused(ratings, fitted, tmp_path):
    table = ratings.to_frame()
    for each in (table, table.assign(rating=6 - table.rating)):
        lreap.tune(each, "bias", trials=2, folder=tmp_path)
    assert len(fitted) == 4


def test_given_settings_stay_fixed(ratings, fitted):
    lreap.tune(ratings, lreap.Bias(item_penalty=3.3), trials=4)
    assert {algorithm.item_penalty for algorithm in fitted} == {3.3}
    assert len({algorithm.user_penalty for algorithm in fitted}) == 4


def test_a_failed_trial_is_passed_over(ratings, monkeypatch):
    train = fits.train

    def failing(algorithm, *arguments):
        if algorithm == lreap.Bias():
            raise lreap.LreapError("Diverged.")
        return train(algorithm, *arguments)

    monkeypatch.setattr(fits, "train", failing)
    assert lreap.tune(ratings, "bias", trials=5) != lreap.Bias()
    with pytest.raises(lreap.LreapError, match=r"Every trial failed.*Diverged"):
        lreap.tune(ratings, "bias", trials=1)


@pytest.mark.parametrize("name", ["lreap", "lreap-paper"])
def test_lreap_tunes_k_alpha_and_gamma(name):
    assert {"hidden", "reconstruction", "penalty"} <= set(search_space(MODELS[name]))


@pytest.mark.parametrize("algorithm", MODELS.values(), ids=MODELS)
def test_settings_survive_their_file(algorithm, tmp_path):
    write_settings(tmp_path / "settings.toml", algorithm)
    assert read_settings(tmp_path / "settings.toml") == algorithm


def test_a_settings_file_as_typed(tmp_path):
    path = tmp_path / "settings.toml"
    path.write_bytes(b"\xef\xbb\xbf# mine\r\nsteps = 7\r\n")
    assert read_settings(path) == lreap.LREAP(steps=7)
    assert read_settings(path, "bias") == lreap.Bias(steps=7)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (b"steps: 7", "not TOML"),
        (b"# caf\xe9", "UTF-8"),
        (b"step = 7", "Did you mean steps"),
        (b"steps = [7]", "whole number"),
        (b'model = "pmf"', "for pmf, not bias"),
    ],
)
def test_a_bad_settings_file_is_named(text, cause, tmp_path):
    (tmp_path / "bad.toml").write_bytes(text)
    with pytest.raises(lreap.LreapError, match=rf"bad\.toml.*{cause}"):
        read_settings(tmp_path / "bad.toml", "bias")
