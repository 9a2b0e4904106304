"""Choosing how much of a large catalogue the factors must be scored for.

Most of it has vectors too short to lift an item into a list. Links and trends still reach it.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from lreap.data.tails import LARGE_CATALOGUE
from lreap.ranking.pipeline import LONGEST_PRUNED, top_lists
from lreap.ranking.query import HORIZONS, Controls, Query, QueryBatch
from lreap.ranking.ranker import Ranker

# The shares of the items to try, and how much of the exact lists one must find.
SHARES, LEAST_RECALL = (1 / 16, 1 / 8, 1 / 4, 1 / 2), 0.997
SAMPLED_USERS = 500


def with_pruning(ranker: Ranker, random: np.random.Generator) -> Ranker:
    """The ranker, with the smallest share under which some users' lists hardly change."""
    matrix, exact = ranker.matrix, replace(ranker, scanned=0)
    if not ranker.interest or matrix.n_columns < LARGE_CATALOGUE:
        return exact
    users = np.sort(random.permutation(matrix.n_rows)[:SAMPLED_USERS]).astype(np.int32)
    people = QueryBatch(matrix.take_rows(users), users)
    controls = partial(Controls, LONGEST_PRUNED, allowed=exact.every_item)
    queries = [
        Query(people, controls(exact.default_love_at(each), horizon=each))
        for each in (HORIZONS if ranker.horizons else [ranker.default_horizon])
    ]
    wanted = [top_lists(exact, query).items[:, None] for query in queries]
    for share in SHARES:
        pruned = replace(ranker, scanned=round(share * matrix.n_columns))
        found = (top_lists(pruned, query).items[..., None] for query in queries)
        pairs = zip(found, wanted, strict=True)
        if all((ours == theirs).any(axis=1).mean() >= LEAST_RECALL for ours, theirs in pairs):
            return pruned
    return exact
