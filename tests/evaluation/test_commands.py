import io
import json

import pandas as pd
import pytest
from click.testing import CliRunner

import lreap
from lreap.cli.main import main
from lreap.evaluation.assessment import Assessment
from lreap.evaluation.comparison import DEFAULT_MODELS, LIST_MODELS

# Learning the ranker takes most of a small fit's time.
NO_LEARNING = "--set ranker_lists=0"


@pytest.fixture
def run(ratings_file, monkeypatch):
    monkeypatch.chdir(ratings_file.parent)

    def invoke(line, status=0):
        result = CliRunner().invoke(main, [*line.split(), "--threads", "1"], catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return invoke


@pytest.fixture
def jobs_run(monkeypatch):
    names, run = [], Assessment.run

    def recording(job, *arguments):
        names.append(job.name)
        return run(job, *arguments)

    monkeypatch.setattr(Assessment, "run", recording)
    return names


def test_evaluate_prints_strict_json(run, ratings):
    result = run("evaluate ratings.csv --given 5 --models bias,popularity --repeats 2 --json")
    found = json.loads(result.stdout, parse_constant=pytest.fail)
    expected = lreap.evaluate(ratings, "bias", given=5, repeats=2).results
    assert [row["model"] for row in found["results"]] == ["bias", "popularity"]
    assert found["results"][0]["ndcg"] == expected.ndcg[0]
    assert found["results"][1]["rmse"] is None
    assert "4 or more" in found["definitions"]["ap"]
    assert "nothing to order" in result.stderr


def test_evaluate_gives_a_pipe_csv_for_the_default_models(run, tmp_path):
    result = run(
        f"evaluate ratings.csv --by-time 0.2 --lists -k 5 --report page.html {NO_LEARNING}"
    )
    table = pd.read_csv(io.StringIO(result.stdout))
    assert tuple(table.model) == DEFAULT_MODELS + LIST_MODELS
    assert ",".join(DEFAULT_MODELS) in run("evaluate --help").stdout
    shares = table[["list_ndcg", "recall", "disliked", "coverage"]]
    assert ((shares >= 0) & (shares <= 1)).all(axis=None)
    assert "List NDCG@5" in (tmp_path / "page.html").read_text("utf-8")


def test_evaluate_takes_folds_and_cut_offs_and_writes_each_user(run, tmp_path):
    line = "evaluate ratings.csv --from 2004-01-01 --folds 2 --lists -k 5,20 --models bias"
    result = run(f"{line} --per-user users.csv {NO_LEARNING}")
    table, users = pd.read_csv(io.StringIO(result.stdout)), pd.read_csv(tmp_path / "users.csv")
    for metric in ("ndcg", "list_ndcg", "recall@20"):
        assert users.groupby("split")[metric].mean().mean() == pytest.approx(table[metric][0])
    assert "2 windows" in result.stderr
    assert "Warning: NDCG@5 rests on only" in result.stderr


def test_evaluate_compares_model_files(run, ratings, tmp_path):
    table = ratings.to_frame().sort_values("time")
    table[-300:].to_csv(tmp_path / "today.csv", index=False)
    lreap.Popularity().fit(table[:-300]).save(tmp_path / "old.lreap")
    lreap.Popularity().fit(table[:-200]).save(tmp_path / "new.lreap")
    result = run("evaluate --fitted old.lreap --fitted new.lreap --test today.csv --report r.html")
    assert pd.read_csv(io.StringIO(result.stdout)).model.tolist() == ["old.lreap", "new.lreap"]
    assert "100 of the 300 test rows were in the training data of new.lreap" in result.stderr
    assert "data of old.lreap" not in result.stderr
    assert "Test rows: 200," in result.stderr


def test_tune_aims_at_lists_by_time(run):
    line = "tune ratings.csv -o best.toml --model bias --trials 2"
    assert "list NDCG@10" in run(f"{line} --by-time 0.2 {NO_LEARNING}").stderr
    assert "list NDCG@10" not in run(line).stderr


def test_tuned_settings_reach_fit_and_evaluate(run, ratings, tmp_path):
    trials = run("tune ratings.csv -o best.toml --model pmf --trials 5 --set rank=3").stdout
    assert len(trials.splitlines()) == 6
    run("fit ratings.csv -o pmf.lreap --settings best.toml")
    fitted = lreap.load(tmp_path / "pmf.lreap").algorithm
    assert fitted == lreap.tune(ratings, lreap.PMF(rank=3), trials=5).fit(ratings).algorithm
    line = "evaluate ratings.csv --holdout 0.2 --settings best.toml --models bias --set rank=2"
    settings = json.loads(run(f"{line} --tune --json").stdout)["settings"]
    assert list(settings) == ["bias", "best.toml"]
    assert settings["best.toml"][0]["rank"] == 2


@pytest.mark.parametrize(
    ("line", "status", "cause"),
    [
        ("evaluate ratings.csv", 2, "--holdout 0.2"),
        ("evaluate ratings.csv --holdout 20", 2, "--holdout"),
        ("evaluate ratings.csv --test ratings.csv", 1, "overlap"),
        ("evaluate ratings.csv --given 5 --models bais", 1, "Did you mean bias"),
        ("evaluate ratings.csv --given 5 --models bias --set rank=2", 1, "no setting 'rank'"),
        ("evaluate ratings.csv --given 5 --report ratings.csv", 1, "both read and written"),
        ("evaluate ratings.csv --given 5 --report no/page.html", 1, "Cannot write"),
        ("evaluate --holdout 0.2", 2, "RATINGS"),
        ("evaluate ratings.csv --holdout 0.2 --folds 2", 1, "windows of time"),
        ("evaluate ratings.csv --holdout 0.2 -k 5,0", 2, "-k"),
        ("evaluate ratings.csv --given 5 --per-user a.csv -o a.csv", 1, "both read and written"),
        ("evaluate ratings.csv --holdout 0.2 --fitted m.lreap", 2, "needs --test"),
        ("tune ratings.csv -o best.toml --by-time 0.1 --leave-last", 1, "in one way"),
        ("tune ratings.csv -o ratings.csv", 1, "both read and written"),
        ("tune ratings.csv -o best.toml --model popularity", 1, "no free setting"),
        ("reproduce -o out --data ratings.csv --given 5,x", 2, "--given"),
        ("reproduce -o out --data ratings.csv --given 50", 1, "at least 60"),
        ("reproduce -o ratings.csv/out --data ratings.csv", 1, "Cannot make the folder"),
    ],
)
def test_mistakes_are_named(run, line, status, cause):
    assert cause in run(line, status).stderr


def test_reproduce_writes_every_form(run, ratings, tmp_path):
    line = "reproduce -o out --data ratings.csv --given 5,10 --quick"
    verdicts = run(f"{line} --models lreap-paper,nmf,pmf,bpmf").stdout
    assert "of 6 tests hold" in verdicts
    assert "Not tested: needs rsvd" in verdicts
    out = tmp_path / "out"
    results, panel = (
        pd.read_csv(out / name, index_col=["model", "given"]).ndcg
        for name in ("results.csv", "fixed-users.csv")
    )
    expected = lreap.evaluate(ratings, "pmf", given=5).results.ndcg[0]
    assert results["pmf", 5] == pytest.approx(expected)
    assert results["pmf", 5] != panel["pmf", 5]
    assert results["pmf", 10] == panel["pmf", 10]
    for name in ("report.html", "report.md", "tables.tex"):
        assert f"{expected:.4f}" in (out / name).read_text("utf-8")
    changes = pd.read_csv(out / "effects.csv", index_col=["setting", "value"]).ndcg_change
    assert changes["anchors", 16] == 0 != changes["anchors", 1]
    assert (out / "report.html").read_text("utf-8").count("<img") == 4


def test_reproduce_does_only_what_is_new(run, jobs_run, tmp_path):
    line = "reproduce --data ratings.csv --given 5,10 --repeats 1"
    run(f"{line} --trials 2 -o steps --models bias")
    run(f"{line} --trials 2 -o steps --models pmf,bias")
    assert jobs_run == ["bias", "bias", "pmf", "pmf"]
    run(f"{line} --trials 2 -o whole --models pmf,bias")
    stepwise, whole = ((tmp_path / name / "report.md").read_bytes() for name in ("steps", "whole"))
    assert stepwise == whole
    assert pd.read_csv(tmp_path / "whole" / "claims.csv").result.empty
    jobs_run.clear()
    run(f"{line} --trials 3 -o steps --models bias")
    assert jobs_run == ["bias", "bias"]
