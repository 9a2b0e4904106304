"""A folder of histories: what goes in comes out, and nothing else is touched."""

from dataclasses import replace
from uuid import uuid4

import numpy as np
import pandas as pd
import pytest
from hypothesis import given

from lreap import LreapError, read_ratings
from lreap.arrays import UNKNOWN
from lreap.data.log import outline_of
from lreap.io.histories.folder import Folder, Manifest
from lreap.io.histories.lookup import StoredHistories, StoredUsers
from lreap.io.histories.parts import GROUP_EVENTS
from lreap.io.histories.writing import write_log
from tests.data.logs import Event, events_of, log_of, logs


def stored(log, location, count=3):
    folder = Folder(location)
    folder.prepare()
    users = StoredUsers(folder, write_log(log, folder, count))
    return users, StoredHistories(outline_of(log, users))


@pytest.fixture(scope="module")
def log():
    """Several row groups in each part, and a user who is longer than one."""
    random = np.random.default_rng(0)
    users = np.append(random.integers(900, size=9_000), np.full(2 * GROUP_EVENTS, 77))
    frame = pd.DataFrame({"user": [f"é{user}" for user in users]})
    frame["item"] = random.integers(50, size=len(users))
    frame["time"] = 1.7e9 + np.arange(len(users))
    return read_ratings(frame, implicit=True)


@given(logs())
def test_every_field_of_every_event_comes_back(events):
    events = [*events, Event("a", "x", 9, rating=3.0)]  # a column of no stars would be dropped
    log = log_of(events)
    users, histories = stored(log, f"memory://{uuid4()}")
    assert events_of(histories.whole()) == events_of(log)
    assert sorted(users) == list(log.users)
    assert users.manifest.total("pairs") == len({event[:2] for event in events})


def test_users_are_found_in_any_order(log, tmp_path):
    users, histories = stored(log, tmp_path)
    names = ["é77", "nobody", *log.users.names[::-37], "", "é77"]
    positions = users.positions(names)
    assert (positions == UNKNOWN).tolist() == [name in ("nobody", "") for name in names]
    found = histories.of(positions)
    for row, (name, position) in enumerate(zip(names, log.users.positions(names), strict=True)):
        assert position == UNKNOWN or users.names[positions[row]] == name
        assert found.times[found.rows == row].tolist() == log.times[log.rows == position].tolist()


def test_other_tools_read_the_folder(log, tmp_path):
    stored(log, tmp_path)
    assert len(pd.read_parquet(tmp_path)) == len(log)


def test_a_change_to_one_user_changes_one_file(log, tmp_path):
    before = stored(log, tmp_path)[0].manifest
    later = replace(log, times=log.times + (log.rows == 5))
    assert len(stored(later, tmp_path)[0].manifest.names - before.names) == 1


def test_a_damaged_file_is_named(log, tmp_path):
    users, histories = stored(log, tmp_path)
    path = tmp_path / users.manifest.parts[0].name
    content = bytearray(path.read_bytes())
    content[len(content) // 3] ^= 0xFF
    path.write_bytes(content)
    with pytest.raises(LreapError, match=f"{path.name} .* is damaged"):
        histories.whole()


def test_a_folder_of_other_files_is_refused(log, tmp_path):
    (tmp_path / "orders.parquet").write_text("mine")
    with pytest.raises(LreapError, match="not a file of histories"):
        stored(log, tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["orders.parquet"]


def test_a_model_cannot_name_a_file_outside_the_folder(log, tmp_path):
    manifest = stored(log, tmp_path)[0].manifest.as_json()
    manifest["parts"][0]["name"] = "../orders.parquet"
    with pytest.raises(LreapError, match="other files"):
        Manifest.from_json(manifest)
