import math
from dataclasses import replace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from lreap.data.catalogue import Catalogue, Column
from lreap.data.log import from_columns, merged
from lreap.data.events import Events
from lreap.data.stored import dataset_arrays, load_dataset
from lreap.data.vocabulary import Vocabulary
from lreap.storage import StoredArrays

KINDS = ["", "view", "cart", "purchase"]
logs = st.lists(
    st.tuples(
        st.sampled_from("abc"),
        st.sampled_from("xyz"),
        st.sampled_from([math.nan, 1.0, 5.0]),
        st.integers(0, 3),
        st.sampled_from(KINDS),
    ),
    min_size=1,
)


def dataset(log):
    users, items, values, times, kinds = zip(*log, strict=True)
    events = Events.of_kinds(kinds, np.arange(len(log)))
    return from_columns(users, items, values, times, events=events)


def entries(data):
    return {
        (row["user"], row["item"]): (
            *(str(row["rating"]), row["time"], row["count"]),
            set(row.get("event", "").split("|")) - {""},
        )
        for row in data.to_frame().to_dict("records")
    }


def plain_entries(log):
    found = {}
    for pair in {row[:2] for row in log}:
        rows = [row for row in log if row[:2] == pair]
        last = sorted(rows, key=lambda row: (not math.isnan(row[2]), row[3]))[-1]
        found[pair] = str(last[2]), last[3], len(rows), {row[4] for row in rows} - {""}
    return found


@given(logs, logs)
def test_merging_is_like_reading_both_logs_and_moves_no_id(first, second):
    old = dataset(first)
    both = merged(old, dataset(second))
    assert entries(both) == entries(dataset(first + second)) == plain_entries(first + second)
    assert list(both.users)[: len(old.users)] == list(old.users)
    assert list(both.items)[: len(old.items)] == list(old.items)


@given(logs)
def test_a_stored_data_set_comes_back_whole(log):
    columns = {
        "genres": Column("tags", np.fromiter([("a", "b"), ()], object)),
        "title": Column("words", np.array(["Léon", ""], object)),
        "price": Column("number", np.array([2.5, np.nan])),
        "embedding": Column("vector", np.array([[1, 2], [np.nan, np.nan]], np.float32)),
    }
    data = replace(dataset(log), catalogue=Catalogue(Vocabulary("xq"), columns)).with_fixed_scale()
    copy = load_dataset(StoredArrays(dataset_arrays(data)))
    assert entries(copy) == entries(data)
    assert list(copy.catalogue.items) == ["x", "q"]
    assert repr(copy.catalogue.columns) == repr(columns)
