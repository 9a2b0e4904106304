import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lreap.data.matrix import indptr_of
from lreap.kernels.dislikes import interpolated, shortfalls
from lreap.ranking.timeless import DISLIKES, STARS

VALUES = st.lists(st.floats(-2, 6, width=32) | st.sampled_from([0.0, 1.0, 1.5, 5.0]), max_size=9)


@given(VALUES)
def test_interpolation(values):
    found = interpolated(np.array(values, np.float32), STARS, DISLIKES)
    assert found == pytest.approx(np.interp(values, STARS, DISLIKES), abs=1e-6)


@given(st.lists(VALUES, min_size=1, max_size=4))
def test_shortfalls(rows):
    values = np.concatenate(rows).astype(np.float32)
    expected = [
        max(1 - sum(value for value in row if value > 0) / 3, 0) * (min(row, default=1) <= 0)
        for row in rows
    ]
    found = shortfalls(indptr_of([*map(len, rows)]), values, 3.0)
    assert found == pytest.approx(expected, abs=1e-6)
