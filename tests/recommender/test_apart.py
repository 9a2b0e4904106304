"""Models whose users are in a folder of histories, on one machine."""

import shutil
from contextlib import suppress

import pandas as pd
import pytest
from safetensors.numpy import load_file

import lreap
from lreap import LreapError
from lreap.recommender.apart import saving, without_folder
from lreap.recommender.model_file import _write
from lreap.recommender.recommender import parts_of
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


def holders(folder, user):
    """Every file is read, also those that are kept for older models."""
    parts = [path for path in folder.iterdir() if "part-" in path.name]
    found = [path for path in parts if user in {*pd.read_parquet(path)["user"]}]
    return found + [path for path in folder.iterdir() if f'{user}"'.encode() in path.read_bytes()]


def test_older_model_files_keep_their_users_but_for_the_forgotten(whole, tmp_path):
    (tmp_path / "later").mkdir()
    shutil.copy("m.lreap", "m.lreap~")
    loaded = lreap.load("m.lreap", "h")
    loaded.update(NEW, forget=["secret-u13"]).update(forget=["secret-quiet"]).save("later/n.lreap")
    lreap.load("later/n.lreap", "h").update(forget=["secret-u7"]).save("later/n.lreap")
    assert items(loaded.recommend("secret-u13")) == items(whole.recommend("secret-u13"))
    gone = {"secret-u13", "secret-quiet", "secret-u7"}
    assert not [path for user in gone for path in holders(tmp_path / "h", user)]
    for path in ("m.lreap", "m.lreap~"):
        old = lreap.load(path, "h")
        assert {*pd.concat(old.recommend_all())["user"]} == {*whole.users} - gone
        pd.testing.assert_frame_equal(old.recommend("secret-u1"), loaded.recommend("secret-u1"))
    # As Parquet, the folder is the last model's.
    events = len(parts_of(lreap.load("later/n.lreap", "h")).stored_histories.whole())
    assert len(pd.read_parquet("h")) == events


def test_an_older_file_can_be_updated_and_a_deleted_one_frees_its_files(whole, tmp_path):
    lreap.load("m.lreap", "h").update(NEW).save("new.lreap")
    lreap.load("m.lreap", "h").update(NEW.assign(user="other")).save("m.lreap")
    assert {*lreap.load("new.lreap", "h").users} == {*whole.users, "newcomer"}
    (tmp_path / "new.lreap").unlink()
    lreap.load("m.lreap", "h").save("m.lreap")
    assert not holders(tmp_path / "h", "newcomer")
    assert not [*(tmp_path / "h").glob("*.kept")]


def test_a_user_is_erased_even_if_the_update_is_killed_before_it_tidies(whole, tmp_path):
    new = parts_of(lreap.load("m.lreap", "h").update(forget=["secret-u13"]))
    with suppress(KeyboardInterrupt), saving(new, "new.lreap"):
        _write(without_folder(new), "new.lreap")
        raise KeyboardInterrupt
    assert holders(tmp_path / "h", "secret-u13")
    lreap.load("new.lreap", "h").update(NEW).save("new.lreap")
    assert not holders(tmp_path / "h", "secret-u13")
    assert "secret-u1" in lreap.load("m.lreap", "h").users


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
