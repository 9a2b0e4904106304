"""Models whose users are in a folder of histories, on one machine."""

import shutil

import pandas as pd
import pytest
from safetensors.numpy import load_file

import lreap
from lreap import LreapError
from tests.ranking.logs import LOGS, fit, items

NEW = pd.DataFrame({"user": ["newcomer"], "item": ["a1"], "time": [1.8e9], "event": ["view"]})


def secretive(name):
    """With ids that nothing else in a file could spell."""
    log = LOGS[name]()
    return log.assign(user="secret-" + log["user"].astype(str))


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    place = tmp_path_factory.mktemp("shop")
    log = secretive("shop")
    users = pd.DataFrame({"user": [*log["user"].unique(), "secret-quiet"]})
    users["region"] = [f"r{at % 4}" for at in range(len(users))]
    users["name"] = [f"The secret{at // 4} family of {at}" for at in range(len(users))]
    fit(log, users=users, histories=place / "h").save(place / "m.lreap")
    return place, fit(log, users=users)


@pytest.fixture
def whole(shop, tmp_path, monkeypatch):
    """The same fit in one file. The test runs beside a copy of `m.lreap` and its folder `h`."""
    shutil.copytree(shop[0], tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return shop[1]


def files(folder):
    return {path.name for path in folder.glob("part-*")}


def in_order(lists):
    return lists.astype({"user": str, "item": str}).sort_values(["user", "rank"], ignore_index=True)


def test_with_its_folder_a_model_answers_as_one_file_does(whole):
    model = lreap.load("m.lreap", "h")
    users = ["secret-u7", "secret-quiet", "secret-u1"]
    for ask in (
        lambda each: each.recommend(users, reasons=True),
        lambda each: in_order(pd.concat(each.recommend_all())),
        lambda each: each.audience("a1", 5).drop(columns="user"),
    ):
        pd.testing.assert_frame_equal(ask(model), ask(whole), atol=1e-5)


def test_the_file_alone_serves_only_new_users(whole, tmp_path):
    assert b"secret" not in (tmp_path / "m.lreap").read_bytes()
    model = lreap.load("m.lreap")
    for history, more in ((["a1", "a2"], {}), ([], {"attributes": "region=r2"})):
        assert items(model.recommend_for(history, **more)) == items(
            whole.recommend_for(history, **more)
        )
    for ask in (
        lambda: model.recommend("secret-u1"),
        lambda: list(model.recommend_all()),
        lambda: model.update(NEW),
    ):
        with pytest.raises(LreapError, match="--histories"):
            ask()


def test_no_array_of_a_model_of_ratings_has_a_row_for_each_user(tmp_path):
    log = secretive("films")
    model = fit(log, histories=tmp_path / "h")
    model.save(tmp_path / "m.lreap")
    count = log["user"].nunique()
    arrays = load_file(tmp_path / "m.lreap")
    assert not [name for name, each in arrays.items() if {count, count + 1} & {*each.shape}]
    stars = lreap.load(tmp_path / "m.lreap", tmp_path / "h").predict(log.user, log.item, stars=True)
    assert (stars - log.rating).std() < 0.9 * log.rating.std()


def test_an_update_rewrites_only_the_parts_of_its_users(whole, tmp_path):
    before = files(tmp_path / "h")
    lreap.load("m.lreap", "h").update(NEW, forget=["secret-u13"]).save("m.lreap")
    assert 1 <= len(files(tmp_path / "h") - before) == len(before - files(tmp_path / "h")) <= 2
    assert not [path for path in (tmp_path / "h").iterdir() if b'secret-u13"' in path.read_bytes()]
    users = set(pd.read_parquet("h")["user"])
    assert users == {*whole.users, "newcomer"} - {"secret-u13"}
    assert users == {*lreap.load("m.lreap", "h").users}


def test_until_an_update_is_saved_the_old_state_stands(whole):
    lreap.load("m.lreap", "h").update(NEW)
    assert {*lreap.load("m.lreap", "h").users} == {*whole.users}


def test_a_loaded_model_outlives_an_update_but_its_file_is_then_refused(whole):
    old = lreap.load("m.lreap", "h")
    lreap.load("m.lreap", "h").update(forget=["secret-u13"]).save("new.lreap")
    assert items(old.recommend("secret-u13")) == items(whole.recommend("secret-u13"))
    with pytest.raises(LreapError, match="do not belong together"):
        lreap.load("m.lreap", "h")


def test_another_fit_cannot_take_a_folder_over(whole):
    other = fit(LOGS["shop"]()[:500], histories="h")
    with pytest.raises(LreapError, match="another model"):
        other.save("other.lreap")
    assert {*lreap.load("m.lreap", "h").users} == {*whole.users}


def test_lists_replace_only_a_folder_of_lists(whole):
    model = lreap.load("m.lreap", "h")
    model.save_lists("lists", 5)
    assert model.save_lists("lists", 2) == len(pd.read_parquet("lists")) == 2 * len(whole.users) + 2
    with pytest.raises(LreapError, match="not a folder of lists"):
        model.save_lists("h")
