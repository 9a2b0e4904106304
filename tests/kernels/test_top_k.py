import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from lreap.arrays import UNKNOWN
from lreap.kernels.top_k import mmr, top_k

SEEDS = st.integers(0, 10**6)


@given(
    SEEDS, st.integers(1, 900), st.integers(1, 50), st.sampled_from([1, 5, 10**6]), st.floats(0, 1)
)
def test_the_top_k_are_the_top_of_a_stable_sort(seed, n_items, size, levels, share):
    random = np.random.default_rng(seed)
    scores = random.integers(-levels, levels, (4, n_items)).astype(np.float32)
    allowed, seen = random.random(n_items) < share, random.random(scores.shape) < 0.3
    scores *= random.choice(np.float32([1, -1]), scores.shape)  # -0.0 ties with 0.0
    scores[0, ::7], scores[1, ::5], scores[2, ::3] = np.nan, -np.inf, np.inf
    rows = sparse.csr_array(seen)
    before = scores.tobytes()
    best = top_k(scores, allowed, rows.indptr.astype(np.int64), rows.indices, size)
    assert scores.tobytes() == before
    for line, open_items, found in zip(
        scores, allowed & ~seen & (scores > -np.inf), best, strict=True
    ):
        order = [item for item in np.argsort(-line, kind="stable") if open_items[item]]
        assert found.tolist() == (order + [UNKNOWN] * size)[:size]


@given(SEEDS, st.integers(0, 12), st.floats(0, 1))
def test_diverse_places_are_picked_by_marginal_relevance(seed, listed, diversity):
    random = np.random.default_rng(seed)
    vectors = random.integers(-2, 3, (20, 3)).astype(np.float32) / 4
    items = np.append(random.permutation(20)[:listed], [UNKNOWN] * (12 - listed)).astype(np.int32)
    relevance, places = random.random(12, np.float32), np.empty((1, 8), np.int32)
    mmr(relevance[None], items[None], vectors, diversity, places)
    picks = []

    def value(place):
        similarity = max([0, *(vectors[items[picks]] @ vectors[items[place]])])
        return (1 - diversity) * float(relevance[place]) - diversity * float(similarity)

    while len(picks) < min(listed, 8):
        picks.append(max((place for place in range(listed) if place not in picks), key=value))
    assert places[0].tolist() == [*picks, *range(listed, 8)]
