"""How a tuning trial is scored, and which trial wins."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from lreap.arrays import Doubles, Offsets
from lreap.checks import share
from lreap.data.kinds import Kinds
from lreap.data.log import EventLog, select
from lreap.data.splitters import WINDOW_SHARE
from lreap.errors import LreapError
from lreap.evaluation.fits import PairScores
from lreap.evaluation.metrics import Ranking
from lreap.evaluation.significance import estimate
from lreap.evaluation.split import Split, has_repeats, last_of_pairs
from lreap.evaluation.splits import validation
from lreap.evaluation.time_splits import latest, leave_last, next_basket
from lreap.ranking.query import NEXT, SOON
from lreap.training.algorithm import Algorithm

NDCG, AGREEMENT, LIST_NDCG = "NDCG@10", "order agreement", "list NDCG@10"
CUT_OFF = 10
_STAND_INS = 32
# The best of several noisy scores is mostly luck, and such a winner tests worse than the defaults.
_STANDARD_ERRORS = 2


@dataclass(frozen=True)
class Aim:
    """What settings are tuned for. The fields are `tune`'s."""

    lists: bool = False
    by_time: float | None = None
    leave_last: bool = False
    next_basket: bool = False

    def __post_init__(self) -> None:
        if (self.by_time is not None) + self.leave_last + self.next_basket > 1:
            raise LreapError(
                "Validate in one way: by time, on each user's last item, or on their next basket."
            )

    @classmethod
    def like(cls, split: Split) -> "Aim":
        """Lists, on a validation split of the same kind as this one."""
        if split.horizon == NEXT:
            baskets = bool(np.bincount(split.test.rows).max() > 1)
            return cls(leave_last=not baskets, next_basket=baskets)
        return cls(lists=True, by_time=WINDOW_SHARE if split.horizon == SOON else None)

    def validation(self, algorithm: Algorithm, ratings: EventLog, seed: int) -> tuple[Split, str]:
        """The split that trials are scored on, and the measure."""
        if self.by_time is not None:
            return latest(ratings, share("by_time", self.by_time, strict=True))[0], LIST_NDCG
        if self.leave_last:
            return leave_last(ratings, seed), LIST_NDCG
        if self.next_basket:
            return next_basket(ratings), LIST_NDCG
        if not (self.lists or on_lists(algorithm, ratings)):
            rated = select(ratings, last_of_pairs(ratings, ratings.starred))
            split = validation(replace(rated, implicit=False, codes=None, kinds=Kinds()), seed)
            return split, measure_for(split)
        # A random fifth would ask for a user's earlier visits to an item, given their later ones.
        if ratings.times is not None and has_repeats(ratings):
            return latest(ratings, WINDOW_SHARE)[0], LIST_NDCG
        return validation(ratings, seed), LIST_NDCG


def on_lists(algorithm: Algorithm, ratings: EventLog) -> bool:
    """Whether lists are all that can judge the algorithm's settings."""
    return algorithm.implicit or not ratings.has_stars


def measure_for(split: Split) -> str:
    """NDCG if most validation ratings are in lists that reach its cut-off.

    On shorter lists it is mostly noise, and on lists of one it is always 1.
    """
    counts = np.bincount(split.test.rows)
    return NDCG if 2 * counts[counts >= CUT_OFF].sum() > counts.sum() else AGREEMENT


def validation_scores(score: PairScores, split: Split, measure: str) -> Doubles:
    """A value for each user with validation ratings. Their mean is the trial's score."""
    if measure == AGREEMENT:
        return _order_agreement(score, split)
    ranking = Ranking(split.test.rows, split.test.values, score(*split.test_pairs))
    return ranking.ndcg(split.ratings.scale, CUT_OFF)


def winner(scores: Sequence[Doubles | None]) -> int:
    """The trial that most surely gains on the first, or else the first. `None` is a failure."""
    scored = {at: values for at, values in enumerate(scores) if values is not None}
    if scores[0] is None:
        return max(scored, key=lambda at: scored[at].mean())
    gains = {at: estimate((values - scored[0])[None]) for at, values in scored.items()}
    return max(gains, key=lambda at: gains[at].mean - _STANDARD_ERRORS * gains[at].error)


def _order_agreement(score: PairScores, split: Split) -> Doubles:
    """How often a validation item is ordered rightly against its user's training ratings, pooled.

    A model can learn the scores of its training items by heart, and comparing with those would
    reward it for that. So other validation items, drawn at random, stand in for them.
    """
    users, items = split.test_pairs
    scores, random = score(users, items), np.random.default_rng(0)
    # From -1, below every stand-in, to 1, above them all.
    standing = np.zeros(len(scores))
    for _ in range(_STAND_INS):
        others = score(users, random.permutation(items))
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
