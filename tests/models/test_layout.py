"""The two orders of the ratings, and the bands of the second."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lreap.data.matrix import RatingMatrix
from lreap.data.views import to_matrix
from lreap.models import layout
from lreap.models.layout import Layout
from tests.long_tailed import long_tailed


@given(st.integers(1, 30), st.integers(1, 8), st.floats(0, 1), st.integers(0, 99))
def test_both_orders_hold_every_rating_once(users, items, density, seed):
    random = np.random.default_rng(seed)
    r = random.integers(1, 6, (users, items)) * (random.random((users, items)) < density)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(layout, "BAND_USERS", 4)
        patch.setattr(layout, "BAND_RATINGS", 1)
        found = Layout(RatingMatrix.from_entries(*np.nonzero(r), r[r > 0], r.shape))
    ordered, by_item = found.matrix, found.by_item
    np.testing.assert_array_equal(ordered.csr().toarray(), r)
    assert (np.diff(10 * ordered.rows() + ordered.values) >= 0).all()
    np.testing.assert_array_equal(by_item.hashes, found.by_user.hashes[found.item_order])
    for item in range(items):
        entries = np.concatenate([np.arange(*band[item : item + 2]) for band in by_item.indptr])
        raters = np.flatnonzero(r[:, item])
        np.testing.assert_array_equal(by_item.indices[entries], raters)
        np.testing.assert_array_equal(ordered.values[found.item_order[entries]], r[raters, item])


@pytest.mark.parametrize(
    ("users", "items", "bands"),
    [(5_000, 100, 1), (40_000, 100, 5), (40_000, 2_000, 3), (40_000, 50_000, 1)],
)
def test_many_users_make_bands_unless_items_have_too_few_ratings(users, items, bands):
    found = Layout(to_matrix(long_tailed(100_000, users, items)))
    assert len(found.by_item.indptr) == bands
