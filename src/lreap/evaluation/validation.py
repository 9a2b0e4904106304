"""How a tuning trial is scored, and which trial wins."""

from collections.abc import Sequence

import numpy as np

from lreap.arrays import Doubles, Offsets
from lreap.evaluation.metrics import Ranking
from lreap.evaluation.significance import estimate
from lreap.evaluation.splits import Split
from lreap.training.scorer import Scorer

NDCG, AGREEMENT, LIST_NDCG = "NDCG@10", "order agreement", "list NDCG@10"
CUT_OFF = 10
_STAND_INS = 32
# The best of several noisy scores is mostly luck, and such a winner tests worse than the defaults.
_STANDARD_ERRORS = 2


def measure_for(split: Split) -> str:
    """NDCG if most validation ratings are in lists that reach its cut-off.

    On shorter lists it is mostly noise, and on lists of one it is always 1.
    """
    counts = np.bincount(split.test.rows)
    return NDCG if 2 * counts[counts >= CUT_OFF].sum() > counts.sum() else AGREEMENT


def validation_scores(scorer: Scorer, split: Split, measure: str) -> Doubles:
    """A value for each user with validation ratings. Their mean is the trial's score."""
    if measure == AGREEMENT:
        return _order_agreement(scorer, split)
    ranking = Ranking(split.test.rows, split.test.values, scorer.score_pairs(*split.test_pairs))
    return ranking.ndcg(split.ratings.scale, CUT_OFF)


def winner(scores: Sequence[Doubles | None]) -> int:
    """The trial that most surely gains on the first, or else the first. `None` is a failure."""
    scored = {at: values for at, values in enumerate(scores) if values is not None}
    if scores[0] is None:
        return max(scored, key=lambda at: scored[at].mean())
    gains = {at: estimate((values - scored[0])[None]) for at, values in scored.items()}
    return max(gains, key=lambda at: gains[at].mean - _STANDARD_ERRORS * gains[at].error)


def _order_agreement(scorer: Scorer, split: Split) -> Doubles:
    """How often a validation item is ordered rightly against its user's training ratings, pooled.

    A model can learn the scores of its training items by heart, and comparing with those would
    reward it for that. So other validation items, drawn at random, stand in for them.
    """
    users, items = split.test_pairs
    scores, random = scorer.score_pairs(users, items), np.random.default_rng(0)
    # From -1, below every stand-in, to 1, above them all.
    standing = np.zeros(len(scores))
    for _ in range(_STAND_INS):
        others = scorer.score_pairs(users, random.permutation(items))
        standing += np.sign(scores - others) / _STAND_INS
    below, above = _training_ratings_around(split)
    net_right = np.bincount(split.test.rows, (below - above) * standing)
    pairs_a_user = max(int((below + above).sum()), 1) / len(net_right)
    return np.asarray(0.5 + net_right / pairs_a_user / 2, np.float64)


def _training_ratings_around(split: Split) -> tuple[Offsets, Offsets]:
    """For each validation rating, how many of its user's training ratings are lower, and higher."""
    distinct, levels = np.unique(split.ratings.values, return_inverse=True)
    floors = split.ratings.rows.astype(np.int64) * len(distinct)
    known = np.sort((floors + levels)[split.training])
    floor, level = floors[split.testing], levels[split.testing]
    first, equal, higher, end = (
        np.searchsorted(known, floor + step) for step in (0, level, level + 1, len(distinct))
    )
    return equal - first, end - higher
