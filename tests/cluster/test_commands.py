import sys

import pandas as pd
import pytest
from click.testing import CliRunner

import lreap
from lreap.cli.main import main
from lreap.recommender.recommender import parts_of
from tests.cluster.probes import assert_same_bits, sharded_here


def run(line, *more):
    return CliRunner().invoke(main, [*line.split(), *more], catch_exceptions=False)


def output(line, *more):
    result = run(line, *more)
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.fixture
def on_cluster(address):
    return "--cluster", address


@pytest.fixture(autouse=True)
def _in_a_folder_of_ratings(ratings, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    users, items = ratings.users.names[ratings.rows], ratings.items.names[ratings.columns]
    frame = pd.DataFrame({"user": users, "item": items, "rating": ratings.values})
    frame.to_csv("ratings.csv", index=False)
    for part in (0, 1):
        frame[part::2].to_parquet(f"part-{part}.parquet", index=False)


def test_fit_and_recommend(on_cluster, ratings):
    output("fit part-*.parquet -o m.lreap --set steps=3 --threads 1", *on_cluster)
    expected = sharded_here(lreap.LREAP(steps=3), ratings, 2)
    assert_same_bits(parts_of(lreap.load("m.lreap")).model.rating_model.scorer, expected)
    lists = "recommend m.lreap --all -n 3"
    assert output(lists, *on_cluster) == output(lists)


def test_evaluate(on_cluster):
    line = "evaluate ratings.csv --holdout 0.2 --models lreap,bias --set steps=3 --threads 1 -o"
    output(line, "here.csv")
    output(line, "there.csv", *on_cluster)
    here, there = (
        pd.read_csv(name).filter(regex="^(?!.*seconds)") for name in ("here.csv", "there.csv")
    )
    assert "ndcg" in here
    pd.testing.assert_frame_equal(there, here, check_exact=True)


def test_tune(on_cluster, tmp_path):
    line = "tune ratings.csv --model bias --trials 3 --threads 1 -o"
    assert output(line, "there.toml", *on_cluster) == output(line, "here.toml")
    assert (tmp_path / "there.toml").read_text() == (tmp_path / "here.toml").read_text()


def test_reproduce(on_cluster, tmp_path):
    line = "reproduce --quick --data ratings.csv --models bias,popularity --given 5 --threads 1 -o"
    assert output(line, "there", *on_cluster) == output(line, "here")
    assert (tmp_path / "there/tables.tex").read_text() == (tmp_path / "here/tables.tex").read_text()


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("fit ratings.csv -o m --workers 2", "--workers goes with --cluster local"),
        ("fit ratings.csv -o m --cluster local --workers 0", "not in the range"),
        ("fit ratings.csv -o m --cluster local --model bpmf", "Only LREAP"),
        ("fit no-such-file.csv -o m --cluster 127.0.0.1", "not a scheduler's address"),
        ("recommend m --user 1 --cluster local", "--cluster goes with --all"),
    ],
)
def test_mistakes(line, said):
    result = run(line)
    assert result.exit_code != 0
    assert said in result.stderr


def test_a_missing_extra_names_its_install_command(monkeypatch):
    for name in [name for name in sys.modules if name.startswith("lreap.cluster.")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "distributed", None)
    result = run("fit ratings.csv -o m --cluster local")
    assert result.exit_code == 1
    assert "pip install '.[cluster]'" in result.stderr
