import io
import os

import click
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import lreap
from lreap.cli.main import main
from lreap.data.synthetic import demo_ratings

RATINGS = "".join(f"u{n % 9},tt{n % 7},{n % 5 + 1}\n" for n in range(40))


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data").mkdir()
    (tmp_path / "data/ratings.csv").write_text(RATINGS)
    (tmp_path / "data/movies.csv").write_text("id,movieId,title\ntt0,5,Dune\ntt1,6,Emma\n")
    return lambda line: CliRunner().invoke(main, line.split())


FIT = "fit data --model bias --no-interest --threads 1"


@pytest.mark.parametrize(
    "line",
    [
        "fit data -o data/ratings.csv",
        "fit data -o data/movies.csv",
        "fit data/*.csv -o data/ratings.csv",
        "fit data --checkpoint link.csv -o m",
        "fit r.csv --items data -o data/movies.csv",
        "update m data -o data/ratings.csv",
        "recommend m --ratings data/r* -o data/ratings.csv",
        "predict m data -o data/ratings.csv",
        "evaluate data --holdout 0.2 -o data/ratings.csv",
        "tune data -o data/ratings.csv",
    ],
)
def test_no_file_that_is_read_is_written(run, tmp_path, line):
    os.link("data/ratings.csv", "link.csv")
    assert "both read and written" in run(line).stderr
    assert (tmp_path / "data/ratings.csv").read_text() == RATINGS


def test_one_persons_export_gets_a_list(run, tmp_path):
    assert "2 of the 7 rated items" in run(f"{FIT} -o m").stderr
    (tmp_path / "me.csv").write_text("Const,Your Rating,Date Rated,Title\ntt1,4,2020-01-02,Dune\n")
    model = lreap.load("m")
    expected = model.recommend_for({"tt1": 4})
    pd.testing.assert_frame_equal(model.recommend_for(pd.read_csv("me.csv")), expected)
    lines = run("recommend m --ratings me.csv").stdout.splitlines()[1:]
    assert [line.split(",")[2] for line in lines] == expected["item"].tolist()
    assert "no user column" in run("fit me.csv -o n").stderr


@pytest.mark.parametrize(
    "line", [f"{FIT} -o m", "evaluate data --holdout 0.2 --models bias --threads 1"]
)
def test_a_hint_when_most_users_have_a_rating_or_two(run, tmp_path, line):
    assert "one or two" not in run(line).stderr
    lone = "".join(f"v{n},tt{n % 7},3\n" for n in range(27))
    (tmp_path / "data/ratings.csv").write_text(RATINGS + lone)
    assert "75% of the users have only one or two ratings" in run(line).stderr


def test_click_is_told_not_to_expand_patterns_on_windows(monkeypatch):
    given = []
    monkeypatch.setattr(click.Group, "main", lambda _, **options: given.append(options))
    main()
    assert given == [{"windows_expand_args": False}]


def test_evaluate_and_tune_weigh_events_as_fit_does(run, tmp_path):
    frame = demo_ratings()[0].to_frame()[::4]
    events = frame[["user", "item"]].assign(event=np.where(frame["rating"] > 3, "buy", "view"))
    train, test = events.drop(events.index[::5]), events[::5]
    train.to_csv("train.csv", index=False)
    test.to_csv("test.csv", index=False)

    def figure(line, column):
        result = run(f"{line} --implicit --threads 1")
        return pd.read_csv(io.StringIO(result.stdout))[column].item()

    odd = "--event-weight buy=0.1 --event-weight view=1"
    run(f"fit train.csv --implicit --model als {odd} -o odd.lreap")
    evaluate = "evaluate train.csv --test test.csv --models als"
    saved = figure("evaluate --fitted odd.lreap --test test.csv", "list_ndcg")
    assert saved == figure(f"{evaluate} {odd}", "list_ndcg") != figure(evaluate, "list_ndcg")
    weights = {"buy": 0.1, "view": 1}
    found = lreap.evaluate(train, "als", test=test, implicit=True, event_weights=weights)
    assert found.results["list_ndcg"].item() == pytest.approx(saved)

    tune = "tune train.csv --model als --trials 1 -o als.toml"
    assert figure(f"{tune} {odd}", "score") != figure(tune, "score")
    assert "The kinds are: buy, view" in run(f"{tune} --implicit --event-weight cart=1").stderr
    assert run(f"evaluate --fitted odd.lreap --test test.csv {odd}").exit_code == 2
