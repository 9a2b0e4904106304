import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from lreap.arrays import UNKNOWN
from lreap.data.matrix import RatingMatrix
from lreap.kernels import candidates
from lreap.kernels.candidates import with_references
from lreap.kernels.features import feature_scores
from lreap.kernels.simd import padded

SEEDS = st.integers(0, 10**6)
# Tables know `KNOWN` items. The others came after their fit.
ROWS, KNOWN, ITEMS, PLACES = 5, 9, 12, 7


def drawn(seed):
    """A row of distinct items for each person, some of them empty places."""
    random = np.random.default_rng(seed)
    items = np.array([random.permutation(ITEMS)[:PLACES] for _ in range(ROWS)], np.int32)
    items[random.random(items.shape) < 0.2] = UNKNOWN
    return random, items


def scattered(random, *shape):
    """With an empty first row."""
    dense = random.integers(1, 6, shape) * (random.random(shape) < 0.4)
    dense[0] = 0
    return RatingMatrix.from_entries(*dense.nonzero(), dense[dense > 0], shape), dense


def picked(table, items):
    return [
        [line[item] if 0 <= item < len(line) else 0 for item in row]
        for line, row in zip(table, items, strict=True)
    ]


def filled(items, size):
    return [*items, *[UNKNOWN] * size][:size]


@given(SEEDS)
def test_distinct_items_keep_their_order(seed):
    offers = np.random.default_rng(seed).integers(UNKNOWN, 6, (ROWS, PLACES), np.int32)
    plain = [list(dict.fromkeys(row[row != UNKNOWN])) for row in offers]
    items, most = candidates.distinct(offers, 6)
    assert items.tolist() == [filled(row, PLACES) for row in plain]
    assert most == max(map(len, plain))


@given(SEEDS)
def test_scores_are_gathered_and_an_unknown_item_gets_zero(seed):
    random, items = drawn(seed)
    table = random.random((ROWS, KNOWN), np.float32)
    assert candidates.gathered(table, items).tolist() == picked(table, items)


@given(SEEDS, st.integers(1, 70))
def test_row_cosines_are_cells_of_matrix_products(seed, rank):
    random, items = drawn(seed)
    vectors, table = (random.random((size, padded(rank)), np.float32) for size in (ROWS, KNOWN))
    products = vectors @ table.T
    lengths = np.outer(np.linalg.norm(vectors, axis=1), np.linalg.norm(table, axis=1))
    expected = [picked(products, items), picked(products / lengths, items)]
    assert_allclose(candidates.row_cosines(vectors, table, items), expected, 1e-5)


@given(SEEDS, st.integers(1, PLACES + 2))
def test_the_best_by_dots_are_the_top_of_a_stable_sort(seed, size):
    random, places = drawn(seed)
    places = np.array([filled(row[row != UNKNOWN], PLACES) for row in places], np.int32)
    items = random.permutation(30)[:ITEMS].astype(np.int32)
    vectors, table = (random.integers(2, size=(n, padded(1))).astype("f4") for n in (ROWS, 30))
    found = candidates.best_by_dots(vectors, table, items, places, size)
    for vector, row, best in zip(vectors, places, found, strict=True):
        offered = np.sort(items[row[row != UNKNOWN]])
        order = np.argsort(-table[offered] @ vector, kind="stable")
        assert best.tolist() == filled(offered[order], size)


@given(SEEDS)
def test_weighted_rows_are_a_matrix_product(seed):
    random = np.random.default_rng(seed)
    matrix, table = scattered(random, ROWS, KNOWN)[0], random.random((KNOWN, 6), np.float32)
    weights = random.integers(-1, 2, len(matrix)).astype(np.float32)
    found = candidates.weighted_rows(matrix.indptr, matrix.indices, weights, table)
    assert_allclose(found, matrix.csr(weights) @ table, atol=1e-5)


@given(SEEDS)
def test_head_scores_are_a_product_among_the_items_that_have_slots(seed):
    random, items = drawn(seed)
    histories = scattered(random, ROWS, KNOWN)[0]
    pulls = random.integers(-1, 2, (2, len(histories))).astype(np.float32)
    head = random.permutation(KNOWN)[:6]
    slots = np.full(KNOWN, UNKNOWN, np.int32)
    slots[head] = range(6)
    units, table = random.random(6, np.float32), random.integers(-127, 128, (6, 6), np.int8)
    dense = np.zeros((KNOWN, KNOWN))
    dense[np.ix_(head, head)] = units[:, None] * table
    rows = histories.indptr, histories.indices
    found = candidates.head_scores(*rows, pulls, (slots, units, table), items)
    assert_allclose(found, [picked(histories.csr(way) @ dense, items) for way in pulls], atol=1e-3)


@given(SEEDS)
def test_feature_scores_are_cells_of_the_matrix_product(seed):
    random, items = drawn(seed)
    features, dense = scattered(random, ITEMS, 20)
    profiles = random.random((ROWS, 20), np.float32)
    scores = feature_scores(profiles, (features.indptr, features.indices, features.values), items)
    assert_allclose(scores, picked(profiles @ dense.T, items), 1e-5)


@given(SEEDS)
def test_entries_are_found_in_their_own_row(seed):
    random, items = drawn(seed)
    matrix, dense = scattered(random, ROWS, ITEMS)
    places = {pair: entry for entry, pair in enumerate(zip(*dense.nonzero(), strict=True))}
    expected = [[places.get((row, item), UNKNOWN) for item in items[row]] for row in range(ROWS)]
    assert candidates.entries_of(matrix.indptr, matrix.indices, items).tolist() == expected


@given(SEEDS, st.integers(1, ITEMS + 2))
def test_the_first_unseen_items_follow_the_order(seed, size):
    random = np.random.default_rng(seed)
    seen, dense = scattered(random, ROWS, ITEMS)
    order = random.permutation(ITEMS).astype(np.int32)
    allowed = random.random(ITEMS) < 0.7
    expected = [filled([i for i in order if allowed[i] and not row[i]], size) for row in dense]
    found = candidates.first_unseen(order, allowed, seen.indptr, seen.indices, size)
    assert found.tolist() == expected


@given(SEEDS)
def test_linked_scores_are_a_product_for_each_way_and_weight(seed):
    random, items = drawn(seed)
    histories, links = scattered(random, ROWS, ITEMS)[0], scattered(random, KNOWN, KNOWN)[0]
    pulls = random.integers(-1, 2, (3, len(histories))).astype(np.float32)
    weights = random.random((len(links), 2), np.float32)
    table = links.indptr, links.indices, weights
    found = candidates.linked_scores(histories.indptr, histories.indices, pulls, table, items)
    for way, at in np.ndindex(3, 2):
        product = histories.csr(pulls[way]).toarray()[:, :KNOWN] @ links.csr(weights[:, at].copy())
        assert_allclose(found[way, at], picked(product, items), atol=1e-5)


@given(SEEDS)
def test_positive_means_count_a_negative_score_as_zero(seed):
    scores = np.random.default_rng(seed).standard_normal((ROWS, PLACES), np.float32)
    expected = np.maximum(scores, 0).mean(axis=1, keepdims=True) + 0.01
    assert_allclose(candidates.positive_means(scores, 0.01), expected, 1e-5)


def test_references_are_added_once_after_the_items():
    random = np.random.default_rng(0)
    items = np.array([random.permutation(30)[:12] - 1 for _ in range(8)], np.int32)
    references = random.integers(-1, 29, (8, 10)).astype(np.int32)
    filled, places, width = with_references(items, references, 29)
    assert width % 16 == 0
    assert (filled[:, width:] == -1).all()
    for row, wanted in enumerate(references.tolist()):
        more = [item for item in dict.fromkeys(wanted) if item not in [*items[row], -1]]
        expected = [*items[row].tolist(), *more]
        assert filled[row].tolist() == expected + [-1] * (filled.shape[1] - len(expected))
        assert places[row].tolist() == [-1 if item < 0 else expected.index(item) for item in wanted]
