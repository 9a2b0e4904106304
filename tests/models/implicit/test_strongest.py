import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from lreap.models.implicit.strongest import from_padded, strongest, strongest_total, to_padded
from lreap.training.partitions import Partitions

SEEDS = st.integers(0, 10**6)


def drawn(random):
    """Few values, so that links tie."""
    return (random.integers(-3, 4, (7, 7)) * (random.random((7, 7)) < 0.7)).astype(np.float32)


@given(SEEDS)
def test_each_row_keeps_its_strongest_links(seed):
    random = np.random.default_rng(seed)
    table, room, scales = drawn(random), random.integers(0, 6, 7), random.integers(1, 3, 7)
    expected = np.zeros_like(table)
    for row, links in enumerate(table):
        kept = np.argsort(-np.abs(links) * scales, kind="stable")[: room[row]]
        expected[row, kept] = links[kept]
    assert (strongest(sparse.csr_array(table), room, scales).toarray() == expected).all()


@given(SEEDS)
def test_with_room_for_all_links_the_total_is_exact(seed):
    random = np.random.default_rng(seed)
    tables = [drawn(random) for _ in range(3)]
    total = strongest_total(Partitions(tables), sparse.csr_array, room=7)
    assert (total.toarray() == sum(tables)).all()


@given(SEEDS)
def test_padded_rows_hold_the_same_links_with_the_heaviest_first(seed):
    table = np.abs(drawn(np.random.default_rng(seed)))
    items, weights = to_padded(sparse.csr_array(table), 7)
    assert (np.diff(weights) <= 0).all()
    assert (from_padded(items, weights).toarray() == table).all()
