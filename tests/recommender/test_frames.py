import numpy as np
import pandas as pd
import pytest

from lreap.recommender.frames import frame


def columns(size):
    return {
        "user": "new",
        "item": np.array(["7", "café", ""], object)[:size],
        "kind": np.array(["a", "b", "c"])[:size],
        "rank": np.arange(size),
        "score": np.linspace(0, 1, size),
    }


@pytest.mark.parametrize("size", [0, 1, 3])
def test_a_frame_is_what_pandas_would_make(size):
    pd.testing.assert_frame_equal(frame(columns(size), size), pd.DataFrame(columns(size)))


def test_changing_a_frame_leaves_the_next_one_alone():
    first, expected = frame(columns(3), 3), pd.DataFrame(columns(3))
    for table in first, expected:
        table.columns.name = table.index.name = "mine"
        table.loc[0, ["user", "item", "score"]] = "me", "other", 9.0
        table.insert(0, "more", 1)
    pd.testing.assert_frame_equal(first, expected)
    pd.testing.assert_frame_equal(frame(columns(3), 3), pd.DataFrame(columns(3)))
