"""No command replaces a file of another kind than it writes, or shows a secret."""

import shlex
import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

import lreap
from lreap.cli.main import main
from lreap.overwriting import CHECKPOINT, MODEL, SETTINGS, kind_of_file
from lreap.recommender.settings_file import write_settings
from lreap.redaction import refuse_address, without_secrets
from tests.films import USER, film_model

STORED = Path(__file__).parents[1] / "formats"
RATINGS = STORED / "version-2/ratings.csv"
QUICK = "--model bias --no-interest --threads 1"
EVALUATE = "evaluate r.csv --holdout 0.3 --models bias --threads 1"
# Each command, the name that it writes to, and the kind of file.
WRITERS = [
    (f"fit r.csv {QUICK} -o", "out", "model"),
    (f"fit r.csv {QUICK} -o new.lreap --checkpoint", "out", "checkpoint"),
    ("update bias.lreap r.csv -o", "out", "model"),
    ("tune r.csv --model bias --trials 1 --threads 1 -o", "out", "settings"),
    (f"{EVALUATE} --report", "out.html", "report"),
    (f"{EVALUATE} -o", "out.csv", "results"),
    (f"{EVALUATE} --per-user", "out.tsv", "results"),
    ("recommend bias.lreap --all -o", "out.csv", "results"),
    ("recommend bias.lreap --all --reasons -o", "out.parquet", "results"),
    ("predict bias.lreap r.csv -o", "out.csv", "results"),
]
ADDRESSES = [
    "host=h dbname=d password=s3cret",
    "host=h password = 'a s3cret' dbname=d",
    "Driver={x};Server=h;PWD={a;s3cret}",
    "ann:s3cret@h/shop",
    "nosql://ann:s3cret@h/shop",
    "nosql://ann:a?b=s3cret&s3cret@h/shop",
    "nosql://h/shop?token=s3cret",
    "nosql://h:1/shop?user=ann&password=a@s3cret&s3cret",
    "nosql:///?odbc_connect=DRIVER%3Dx%3BPWD%3Ds3cret",
    "jdbc:nosql://h/shop?key=s3cret",
    "https://s3cret@h.invalid/r.csv?X-Signature=s3cret",
]


def run(line, *more):
    return CliRunner().invoke(main, [*shlex.split(line), *more], catch_exceptions=False)


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("r.csv").write_bytes(RATINGS.read_bytes())
    Path("bias.lreap").write_bytes((STORED / "version-3/bias.lreap").read_bytes())


def samples():
    with closing(sqlite3.connect("shop.db")) as database:
        database.execute("CREATE TABLE ratings (user, item)")
    return {
        "database": Path("shop.db").read_bytes(),
        "ratings": RATINGS.read_bytes(),
        "scores": b"user,item,score\nann,dune,4\n",
        "cars": b"model,price\nT,850\n",
        "parquet": pd.read_csv(RATINGS).to_parquet(),
        "page": b"<!doctype html>\n<title>Shop</title>",
        "project": b'model = "x"\n[tool]\nname = "shop"\n',
        "model": Path("bias.lreap").read_bytes(),
        "checkpoint": (STORED / "version-2/bias.checkpoint").read_bytes(),
        "settings": (STORED / "version-2/bias.toml").read_bytes(),
        "results": b"user,rank,item,score\nann,1,dune,4\n",
    }


@pytest.mark.parametrize(("line", "name", "kind"), WRITERS)
def test_a_command_replaces_its_own_output_and_no_other_kind(line, name, kind):
    file = Path(name)
    for other, content in samples().items():
        if other != kind:
            file.write_bytes(content)
            assert "only with one of its own kind" in run(line, name).stderr, other
            assert file.read_bytes() == content
    file.write_bytes(b"")
    assert [run(line, name).exit_code for _ in range(2)] == [0, 0]
    assert not list(Path().glob(".lreap-????????????"))


def test_one_result_replaces_another():
    film_model().save("films.lreap")
    item = film_model().items.names[0]
    lines = [
        f"similar films.lreap --item {item}",
        f"explain films.lreap --user {USER} --item {item}",
        "neighbourhoods films.lreap",
        f"recommend films.lreap --user {USER}",
    ]
    for line in lines:
        assert run(line, "-o", "out.csv").exit_code == 0, line


def test_python_calls_follow_the_same_rule():
    model = lreap.load("bias.lreap")
    evaluation = lreap.evaluate("r.csv", models=["bias"], holdout=0.3, threads=1)
    calls = [
        model.save,
        evaluation.save_report,
        lambda path: write_settings(path, lreap.Bias()),
        lambda path: lreap.Bias().fit(RATINGS, checkpoint=path),
    ]
    for call in calls:
        with pytest.raises(lreap.LreapError):
            call("r.csv")
        assert Path("r.csv").read_bytes() == RATINGS.read_bytes()


def test_a_model_that_was_cut_short_can_be_fitted_again():
    model = lreap.load("bias.lreap")
    Path("bias.lreap").write_bytes(Path("bias.lreap").read_bytes()[:200])
    model.save("bias.lreap")
    assert list(lreap.load("bias.lreap").users) == list(model.users)


@pytest.mark.parametrize("name", ["results.csv", "report.html", "report.md"])
def test_reproduce_leaves_other_files_in_its_folder(name):
    Path(name).write_text("Mine")
    assert "of its own kind" in run("reproduce --data r.csv --quick -o .").stderr
    assert Path(name).read_text() == "Mine"


@pytest.mark.parametrize(
    ("ending", "kind"), [("lreap", MODEL), ("checkpoint", CHECKPOINT), ("toml", SETTINGS)]
)
def test_the_files_of_every_release_are_known_by_their_kind(ending, kind):
    assert {*map(kind_of_file, STORED.rglob(f"*.{ending}"))} == {kind}


@pytest.mark.parametrize("address", ADDRESSES)
def test_an_address_in_any_place_is_refused_without_its_secret(address):
    lines = [
        "recommend bias.lreap --all --to-table lists -o",
        "recommend bias.lreap --all -o",
        "recommend bias.lreap --all --block-file",
        "recommend bias.lreap --all",
        "recommend --all",
        "update bias.lreap --store",
        "inspect",
        "inspect --table ratings",
        "inspect r.csv --items",
        "fit r.csv -o",
        "fit r.csv -o new.lreap --seed",
        "evaluate --test r.csv --fitted",
        "demo -o",
        "",
    ]
    for line in lines:
        result = run(line, address)
        assert result.exit_code, line
        assert "s3cret" not in result.output, line
    for call in (lreap.load, lreap.read_ratings, lreap.load("bias.lreap").save):
        with pytest.raises(lreap.LreapError) as refusal:
            call(address)
        assert "s3cret" not in str(refusal.value)
    assert {file.name for file in Path().glob("[!.]*")} == {"r.csv", "bias.lreap"}


@pytest.mark.parametrize(
    "path", ["C:/ann@shop/r.csv", "log/event=view/*.csv", "host=a/r.csv", "r-09:30.csv", "a@b.csv"]
)
def test_an_odd_path_is_no_address(path):
    refuse_address(path)
    assert without_secrets(path) == path


def test_a_url_keeps_what_tells_it_apart():
    url = "postgresql://ann:{}@h:5432/shop?sslmode=require"
    assert without_secrets(url.format("s3cret")) == url.format("***")
