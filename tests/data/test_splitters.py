"""The shuffle behind every seeded split."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from lreap.data.splitters import random_order


@given(st.lists(st.integers(0, 40), max_size=30), st.integers(0, 99))
def test_a_seed_sorts_each_row_by_one_draw_for_each_entry(counts, seed):
    rows = np.arange(len(counts), dtype=np.int32).repeat(counts)
    draws = np.random.default_rng(seed).random(len(rows))
    order, places = random_order(rows, np.random.default_rng(seed))
    assert_array_equal(order, sorted(range(len(rows)), key=lambda at: (rows[at], draws[at])))
    assert_array_equal(places, [place for count in counts for place in range(count)])
