"""fit, predict, recommend, similar, explain, neighbourhoods, update and demo."""

import io
import shlex
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

import lreap
from lreap.cli.main import main
from lreap.data.synthetic import demo_ratings
from tests.films import FORMULA, OTHER_USER, USER, film_model, plain_model

TINY = "user,item,rating\nann,dune,5\nann,emma,2\nbob,dune,4\nbob,jaws,1\ncy,emma,5\ncy,007,3\n"
FIT = "fit tiny.csv -o out.lreap --threads 1"


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    film_model().save("films.lreap")
    Path("tiny.csv").write_text(TINY)


def run(line):
    result = CliRunner().invoke(main, shlex.split(line), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


def refusal(line):
    result = CliRunner().invoke(main, shlex.split(line), catch_exceptions=False)
    assert result.exit_code != 0
    assert not result.stdout
    return result.stderr


def table(line):
    text = run(line + " --raw").stdout
    return pd.read_csv(io.StringIO(text), dtype={"user": str, "item": str}, keep_default_na=False)


def assert_same(found, expected):
    pd.testing.assert_frame_equal(found, expected.reset_index(drop=True), check_dtype=False)


def test_fit_writes_what_the_library_would():
    notes = run(f"{FIT} --set anchors=2 --set ' steps = 5' --seed 3").stderr
    assert "from 1 to 5" in notes
    lreap.LREAP(anchors=2, steps=5).fit("tiny.csv", seed=3, threads=1).save("library.lreap")
    assert Path("out.lreap").read_bytes() == Path("library.lreap").read_bytes()


def test_set_wins_over_a_settings_file():
    Path("tuned.toml").write_text('model = "lreap"\nanchors = 2\nsteps = 9\n')
    run(f"{FIT} --settings tuned.toml --set steps=3")
    settings = lreap.load("out.lreap").algorithm
    assert (settings.anchors, settings.steps) == (2, 3)


def test_lists_outlive_the_data_and_show_its_titles():
    Path("titles.csv").write_text('movieId,title\njaws,"Jaws, the film"\n007,Bond\n')
    run(f"{FIT} --model bias --titles titles.csv")
    Path("tiny.csv").unlink()
    listed = table("recommend out.lreap --user ann").set_index("item")
    assert dict(listed["title"]) == {"007": "Bond", "jaws": "Jaws, the film"}


def test_a_model_with_no_interest_has_no_balance_to_move():
    run(f"{FIT} --model bias --no-interest")
    assert "interest" in refusal("recommend out.lreap --user ann --love 0.2")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("fit tiny.csv -o nowhere/out.lreap", "Cannot write"),
        (f"{FIT} --checkpoint nowhere/state", "Cannot write"),
        ("fit tiny.csv -o ./tiny.csv", "both read and written"),
        (f"{FIT} --checkpoint tiny.csv", "both read and written"),
        (f"{FIT} --checkpoint out.lreap", "both read and written"),
        (f"{FIT} --set anchors", "KEY=VALUE"),
        (f"{FIT} --set ancors=2", "Did you mean anchors"),
        (f"{FIT} --model lrep", "Did you mean lreap"),
        (f"{FIT} --titles missing.csv", "missing.csv"),
        ("tune tiny.csv -o out.toml --items missing.csv", "missing.csv"),
        ("update films.lreap tiny.csv -o tiny.csv", "both read and written"),
        ("update films.lreap tiny.csv -o nowhere/out.lreap", "Cannot write"),
        ("predict films.lreap tiny.csv -o tiny.csv", "both read and written"),
    ],
)
def test_a_mistake_is_refused_before_the_ratings_are_read(line, cause):
    message = refusal(line)
    assert cause in message
    assert "Read " not in message
    assert Path("tiny.csv").read_text() == TINY


def test_bad_ratings_leave_the_old_model():
    before = Path("films.lreap").read_bytes()
    Path("bad.csv").write_text(TINY + "cy,jaws,good\n")
    assert "good" in refusal("fit bad.csv -o films.lreap")
    assert Path("films.lreap").read_bytes() == before


@pytest.mark.parametrize("stars", [False, True])
def test_predict_keeps_the_order_and_marks_unknown_ids(stars):
    users, items = [OTHER_USER, "zed", USER, OTHER_USER], ["9", "9", "009", "9"]
    pd.DataFrame({"user": users, "item": items}).to_csv("pairs.csv", index=False)
    found = table("predict films.lreap pairs.csv" + " --stars" * stars)
    title = film_model().titles["9"]
    expected = {
        "user": users,
        "item": items,
        "score": film_model().predict(users, items, stars=stars),
        "known": [True, False, False, True],
        "title": [title, title, "", title],
    }
    assert_same(found, pd.DataFrame(expected))


@pytest.mark.parametrize(
    ("flags", "controls"),
    [
        ("", {}),
        ("-n 3 --love 1", {"n": 3, "love": 1}),
        ("--allow 5 6 7 8 --block 6", {"allow": [5, 6, 7, 8], "block": [6]}),
        ("--include-seen --min-ratings 150", {"include_seen": True, "min_ratings": 150}),
        ("--diversity 0.7", {"diversity": 0.7}),
    ],
)
def test_recommend_gives_the_librarys_lists(flags, controls):
    found = table(f"recommend films.lreap --user {USER} {OTHER_USER} {flags}")
    assert_same(found, film_model().recommend([USER, OTHER_USER], **controls))


@pytest.mark.parametrize(
    "line",
    [
        f"films.lreap --user {USER} --user {OTHER_USER}",
        f"--user {USER} --user {OTHER_USER} films.lreap",
        f"films.lreap --user={USER} -n 10 --user {OTHER_USER}",
    ],
)
def test_users_can_be_named_in_each_usual_way(line):
    assert list(table(f"recommend {line}")["user"].unique()) == [USER, OTHER_USER]


def test_item_ids_come_from_a_file_as_a_spreadsheet_saves_it():
    Path("stock.txt").write_bytes(b"\xef\xbb\xbf5\r\n 6 \r\n\r\n7\r\n")
    listed = table(f"recommend films.lreap --user {USER} --allow-file stock.txt --include-seen")
    assert set(listed["item"]) == {"5", "6", "7"}
    assert "one id" in refusal(f"recommend films.lreap --user {USER} --block-file tiny.csv")


@pytest.mark.parametrize("text", ["5;\n6;\n", "left,item,note\n7,5,last ones\n8,6,\n"])
def test_item_ids_may_be_a_column_of_a_table(text):
    Path("stock.csv").write_text(text)
    listed = table(f"recommend films.lreap --user {USER} --allow-file stock.csv --include-seen")
    assert set(listed["item"]) == {"5", "6"}


def test_a_file_of_item_ids_may_be_quoted_or_in_another_encoding():
    Path("tiny.csv").write_text(TINY.replace("emma", '"Émma, ""the"" one"'), "utf-8")
    run(FIT)
    Path("gone.csv").write_text('dune\n"Émma, ""the"" one"\n', "cp1252")
    line = "recommend out.lreap --user ann --include-seen --block-file gone.csv"
    assert "--encoding" in refusal(line)
    assert set(table(line + " --encoding cp1252")["item"]) == {"jaws", "007"}


@pytest.mark.parametrize(
    "words",
    [
        "-n 1 --raw films.lreap --user {} {}",
        "films.lreap --user={} {} -n1",
        "--user {} films.lreap -n 1 --user {}",
    ],
)
def test_several_ids_may_follow_a_flag_once_the_model_is_named(words):
    listed = table("recommend " + words.format(USER, OTHER_USER))
    assert_same(listed, film_model().recommend([USER, OTHER_USER], n=1))


def test_all_goes_to_a_file():
    run("recommend films.lreap --all -n 2 -o lists.parquet")
    assert_same(pd.read_parquet("lists.parquet"), pd.concat(film_model().recommend_all(2)))


def test_a_users_own_ratings_give_that_users_list():
    ratings = demo_ratings()[0].to_frame()
    ratings[ratings["user"] == USER].to_csv("own.csv", index=False)
    assert_same(table("recommend films.lreap --ratings own.csv"), film_model().recommend(USER))


def test_an_unknown_user_is_named_or_gets_a_marked_list():
    assert "'zed'" in refusal(f"recommend films.lreap --user {USER} zed")
    listed = table(f"recommend films.lreap --user {USER} zed -n 1 --unknown fallback")
    assert dict(zip(listed["user"], listed["fallback"], strict=True)) == {USER: False, "zed": True}


def test_every_candidate_is_ranked_even_if_rated():
    items = [*map(str, range(100, 114)), film_model().ratings_of(USER)["item"][0]]
    found = table(f"recommend films.lreap --user {USER} --candidates {' '.join(items)}")
    assert_same(found, film_model().rank(USER, items))


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("recommend films.lreap", "one of --user"),
        (f"recommend films.lreap --all --user {USER}", "one of --user"),
        ("recommend films.lreap --all --candidates 5 --min-ratings 2", "--min-ratings"),
        ("recommend films.lreap --all --candidates 5 nothing", "'nothing'"),
        ("recommend films.lreap --all --love nan", "from 0 to 1"),
        ("recommend films.lreap --all --allow-file missing.txt", "missing.txt"),
        ("recommend tiny.csv --all", "not an lreap model"),
        ("similar missing.lreap --item 5", "no model file"),
        ("similar films.lreap --item nothing", "'nothing'"),
        ("update films.lreap -o out.lreap", "nothing to update"),
    ],
)
def test_a_bad_request_names_its_cause(line, cause):
    assert cause in refusal(line)


def test_similar_and_explain_give_the_librarys_tables():
    model = film_model()
    assert_same(table("similar films.lreap --item 9 -n 4"), model.similar(9, 4))
    assert_same(table(f"explain films.lreap --user {USER} --item 9"), model.explain(USER, 9))


def test_a_title_cannot_command_the_terminal():
    assert "\x1b" in FORMULA
    assert "=SUM(A1) \\x1b[31m" in run("similar films.lreap --item 2").stderr


def test_neighbourhoods_put_a_users_nearest_first():
    assert_same(table("neighbourhoods films.lreap"), film_model().neighbourhoods(3))
    found = table(f"neighbourhoods films.lreap --user {USER}").drop_duplicates("neighbourhood")
    assert found["weight"].is_monotonic_decreasing
    assert found["weight"].sum() == pytest.approx(1, abs=1e-5)


def test_explain_works_on_any_model():
    plain_model().save("plain.lreap")
    explained = table(f"explain plain.lreap --user {USER} --item 9")
    assert list(explained["item"]) == list(plain_model().explain(USER, 9)["item"]) != []


def test_update_adds_and_forgets_in_place():
    run(f"update films.lreap tiny.csv -o films.lreap --threads 1 --forget {USER} {OTHER_USER}")
    updated, old = lreap.load("films.lreap"), film_model()
    assert set(updated.users) ^ set(old.users) == {"ann", "bob", "cy", USER, OTHER_USER}
    assert "dune" in updated.items


def test_the_demo_finds_the_planted_taste_and_keeps_its_files():
    shown = run("demo -o kept --threads 1").stdout
    assert "synthetic" in shown
    model = lreap.load("kept/films.lreap")
    loved = model.ratings_of(USER)["title"][0].split()[-1]
    listed = model.recommend(USER, 5)["title"]
    assert listed.str.endswith(loved).all()
    assert listed[0] in shown
    assert len(lreap.read_ratings("kept/ratings.csv")) == len(demo_ratings()[0])
    assert " II (" in shown
    assert "exists already" in refusal("demo -o kept")


def test_a_catalogue_by_the_command_line():
    Path("items.csv").write_text("item,kind,price\ndune,a,5\nemma,b,9\njaws,a,7\nnew,a,3\n")
    Path("more.csv").write_text("item,price\nnew,8\nnewer,2\n")
    run(FIT)
    assert "no new items" in run("recommend out.lreap --user ann --explore 0.1").stderr
    run(f"{FIT} --items items.csv")
    listed = table("recommend out.lreap --user ann --where kind=a --where price<=7 --explore 0.1")
    assert dict(zip(listed["item"], listed["explored"], strict=True)) == {
        "new": True,
        "jaws": False,
    }
    run("update out.lreap --items more.csv -o out.lreap")
    assert list(table("similar out.lreap --item dune --where price<=4")["item"]) == ["newer"]
    assert "'kind', 'price'" in refusal("recommend out.lreap --user ann --where colour=red")
    assert "no kind of event to weigh" in refusal(f"{FIT} --event-weight view=1")
