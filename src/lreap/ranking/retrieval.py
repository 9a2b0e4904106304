"""The best items that a query allows.

Matrix products only draw up the candidates. Their scores are then worked out pair by pair, because
the last bits of a product depend on which other users share the batch.
"""

import numpy as np

from lreap.arrays import UNKNOWN, Floats, Indices
from lreap.kernels.top_k import top_k
from lreap.ranking.query import Lists, Query, Scores
from lreap.ranking.scoring import Blend

# Extra candidates, for items that rounding put on the wrong side of the cut.
ROUNDING_MARGIN = 8
# Candidates grow by this factor, until scoring them costs more than scoring every item, as it
# does when they are one in `PAIR_COST`.
WIDENING, PAIR_COST = 4, 16
# A longer list is quicker to sort than to build by insertion.
LONGEST_INSERTED = 500


def retrieve(scores: Scores, query: Query, n: int) -> Lists:
    """Each person's `n` best items, of those that pass the filters."""
    rows = np.arange(len(query.people), dtype=np.int32)
    if not isinstance(scores, Blend) or n > LONGEST_INSERTED:
        return _exhaustive(scores, rows, query, n)
    # Taste is needed only for the items of most interest, if their nth best score is one that
    # no other item could reach however much it was liked.
    interest = scores.interests.of_rows(rows)
    # In a large catalogue a second search costs more than many candidates do.
    size = max(4 * n + ROUNDING_MARGIN, interest.shape[1] // PAIR_COST**2)
    lists, unsure = _among_the_likeliest(scores, interest, rows, query, n, size)
    while len(unsure) and (size := WIDENING * size) * PAIR_COST < interest.shape[1]:
        wider, still = _among_the_likeliest(scores, interest[unsure], unsure, query, n, size)
        lists.items[unsure], lists.scores[unsure] = wider
        unsure = still
    if len(unsure):
        lists.items[unsure], lists.scores[unsure] = _exhaustive(scores, unsure, query, n)
    return lists


def _among_the_likeliest(
    scores: Blend, interest: Floats, rows: Indices, query: Query, n: int, size: int
) -> tuple[Lists, Indices]:
    """Lists from the `size` items of most interest, and the rows where another might belong."""
    lists, unsure = scores.best_of(rows, _candidates(interest, rows, query, size), n)
    return lists, rows[unsure]


def _exhaustive(scores: Scores, rows: Indices, query: Query, n: int) -> Lists:
    candidates = _candidates(scores.of_rows(rows), rows, query, n + ROUNDING_MARGIN)
    values = scores.of_pairs(rows.repeat(candidates.shape[1]), candidates.ravel())
    values = values.astype(np.float64, copy=False).reshape(candidates.shape)
    values[candidates == UNKNOWN] = -np.inf
    return Lists(candidates, values).at(np.lexsort((candidates, -values))[:, :n])


def _candidates(values: Floats, rows: Indices, query: Query, size: int) -> Indices:
    """The filters act here, before the cut, so that a narrow one still fills the list."""
    seen, controls = query.people.histories, query.controls
    seen = seen if len(rows) == seen.n_rows else seen.take_rows(rows)
    indptr = np.zeros_like(seen.indptr) if controls.include_seen else seen.indptr
    size = min(size, values.shape[1] + 1)
    return top_k(np.ascontiguousarray(values), controls.allowed, indptr, seen.indices, size)
