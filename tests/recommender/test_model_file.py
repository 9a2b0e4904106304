import copy
import json
import multiprocessing
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors import safe_open
from safetensors.numpy import load_file

from lreap import LREAP, LreapError, ModelFileError, load
from lreap.ranking.model import Model
from lreap.recommender.estimators import MODELS
from lreap.recommender.model_file import FORMAT, KIND
from lreap.recommender.recommender import parts_of
from lreap.storage import StoredArrays, write_arrays

ROWS = [(user, (user + item) % 9, 1 + user * item % 5) for user in range(12) for item in range(4)]
# So many users that no other size is the same.
MANY_USERS = [(user, (user + at) % 9, 1 + user * at % 5) for user in range(37) for at in range(4)]


def opened(path):
    with safe_open(path, framework="numpy") as file:
        return json.loads(file.metadata()["lreap"]), load_file(path)


def rewrite(path, header, arrays):
    """Save as someone would who edits a file by hand and knows about the checksum."""
    path.unlink(missing_ok=True)
    write_arrays(path, KIND, FORMAT, {k: v for k, v in header.items() if k != "crc32"}, arrays)


def test_a_new_process_gives_the_same_lists_and_imports_no_reader_or_tuner(lreap_model, saved):
    code = (
        "import lreap, sys; m = lreap.load(sys.argv[1]); "
        "print(m.recommend(m.users).to_json()); "
        "m.recommend_for({m.items.names[0]: 5}); print(*sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", code, saved], text=True)
    lists, imported = printed.splitlines()
    assert lists == lreap_model.recommend(lreap_model.users).to_json()
    modules = set(imported.split())
    unwanted = {"lreap.io", "duckdb", "arff", "python_calamine", "optuna", "matplotlib"}
    assert "lreap.ranking" in modules
    assert not modules & unwanted


def test_equal_fits_and_a_loaded_copy_give_equal_bytes(tmp_path):
    paths = [tmp_path / name for name in "abc"]
    LREAP(steps=5).fit(ROWS, threads=1).save(paths[0])
    LREAP(steps=5).fit(ROWS[::-1], threads=2).save(paths[1])
    load(paths[0]).save(paths[2])
    assert len({path.read_bytes() for path in paths}) == 1


@pytest.mark.parametrize("name", MODELS)
def test_a_model_loads_without_its_events_and_keeps_users_apart(name):
    fitted = parts_of(MODELS[name].fit(MANY_USERS, threads=1, interest=False))
    arrays = fitted.model.arrays()
    shape = len(fitted.log.users), len(fitted.log.items)
    loaded = Model.load(StoredArrays(arrays), fitted.algorithm, shape, None)
    np.testing.assert_equal(loaded.arrays(), arrays)
    per_user = {shape[0], shape[0] + 1, len(fitted.log)}
    assert all(key.startswith("by_user/") for key in arrays if per_user & {*arrays[key].shape})


def test_ids_and_titles_keep_their_spelling(tmp_path):
    rows = [("a", "0042", 5), ("a", "42", 1), ("b", "1e3", 2), ("b", "NA", 3)]
    titles = {"0042": 'Léon, "the" \\ 1\n', 42: "东京"}
    MODELS["bias"].fit(rows, titles=titles, threads=1).save(tmp_path / "m")
    model = load(tmp_path / "m")
    assert sorted(model.items) == ["0042", "1e3", "42", "NA"]
    table = json.loads(model.recommend("b").set_index("item")["title"].to_json())
    assert table == {"0042": titles["0042"], "42": "东京"}


def test_a_cut_a_newer_a_foreign_and_a_missing_file_get_plain_errors(saved, tmp_path):
    header, arrays = opened(saved)
    whole = saved.read_bytes()
    for content in (whole[:-1], whole[:100], b"", b"user,item,rating\n"):
        saved.write_bytes(content)
        with pytest.raises(ModelFileError, match="damaged"):
            load(saved)
    rewrite(saved, header | {"version": FORMAT + 1}, arrays)
    with pytest.raises(ModelFileError, match="Upgrade"):
        load(saved)
    with pytest.raises(ModelFileError, match="no model file"):
        load(tmp_path / "missing")


def test_any_flipped_bit_is_noticed(tmp_path):
    path, random = tmp_path / "m", np.random.default_rng(0)
    LREAP(anchors=1, hidden=1, steps=2).fit(ROWS, threads=1).save(path)
    whole = path.read_bytes()
    for place in random.integers(len(whole), size=200):
        damaged = bytearray(whole)
        damaged[place] ^= 1 << random.integers(8)
        path.write_bytes(damaged)
        with pytest.raises(ModelFileError):
            load(path)


def mutations(array, random):
    yield from (array[1:], array[..., :-1], array[..., :0], array[None], array.astype(np.float16))
    extremes = {"f": (np.nan, -1e30, 0), "b": (False, True)}.get(array.dtype.kind)
    extremes = extremes or (-1, np.iinfo(array.dtype).max)
    for value in extremes if array.size else ():
        changed = array.copy()
        changed.flat[random.integers(array.size)] = np.array(value).astype(array.dtype)
        yield changed


def refused_or_usable(path):
    """Whether the file is refused. If it is not, it must be safe to use."""
    try:
        model = load(path)
    except ModelFileError:
        return True
    table = model.recommend([*model.users, "zed"], diversity=0.5, unknown="fallback")
    assert table["item"].isin(list(model.items)).all()
    assert len(model.recommend_for({model.items.names[0]: 3}, love=1)) < len(model.items)
    return False


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("name", ["lreap", "bpmf", "lcr", "rank-density"])
def test_an_edited_file_with_a_fresh_checksum_never_crashes(name, tmp_path):
    path, random = tmp_path / "m", np.random.default_rng(0)
    MODELS[name].fit(ROWS, threads=1).save(path)
    header, arrays = opened(path)
    outcomes = []
    for key in (
        arrays
        if name == "lreap"
        else [key for key in arrays if key.startswith(("scorer", "by_user"))]
    ):
        for changed in mutations(np.atleast_1d(arrays[key]), random):
            rewrite(path, header, arrays | {key: changed})
            outcomes.append(refused_or_usable(path))
    for key in header["settings"]:
        for value in (None, 3, [1]):
            rewrite(path, header | {"settings": header["settings"] | {key: value}}, arrays)
            outcomes.append(refused_or_usable(path))
    assert sum(outcomes) > len(outcomes) / 3


@pytest.mark.parametrize("key", ["log/items", "log/indptr", "similarity/neighbours"])
def test_an_index_out_of_range_is_refused(saved, key):
    header, arrays = opened(saved)
    arrays[key][1] = 10**6
    rewrite(saved, header, arrays)
    with pytest.raises(ModelFileError, match="do not match"):
        load(saved)


JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=4,
)


@pytest.fixture(scope="module")
def small_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("fuzz") / "model"
    LREAP(anchors=1, hidden=1, steps=2).fit(ROWS, threads=1).save(path)
    return path, *opened(path)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@settings(max_examples=120)
@given(data=st.data())
def test_any_header_gives_a_model_or_one_clear_error(small_file, data):
    path, header, arrays = small_file
    header = copy.deepcopy(header)
    part = data.draw(st.sampled_from([header, header["settings"]]))
    key = data.draw(st.sampled_from([*sorted(part), "extra"]))
    part[key] = data.draw(JSON_VALUES | st.sampled_from(sorted(MODELS)))
    if data.draw(st.booleans()):
        del part[key]
    rewrite(path, header, arrays)
    assert refused_or_usable(path) or key not in ("kind", "settings") or key not in header


def test_a_failed_save_leaves_nothing(lreap_model, tmp_path):
    with pytest.raises(LreapError, match="Cannot write"):
        lreap_model.save(tmp_path / "no such folder" / "m")
    assert not list(tmp_path.iterdir())


def answers(model, user):
    table = model.recommend(user, diversity=0.2)
    return table.to_json(), model.explain(user, table["item"][0]).to_json()


def test_a_loaded_model_is_shared_by_threads(lreap_model, saved):
    model, users = load(saved), lreap_model.users.names[:32]
    with ThreadPoolExecutor(8) as pool:
        together = list(pool.map(answers, [model] * len(users), users))
    assert together == [answers(lreap_model, user) for user in users]


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_a_used_model_works_in_a_forked_child(saved):
    model = load(saved)
    user = model.users.names[0]
    expected = answers(model, user)
    child = multiprocessing.get_context("fork").Process(
        target=lambda: sys.exit(answers(model, user) != expected), daemon=True
    )
    child.start()
    child.join(120)
    assert child.exitcode == 0
