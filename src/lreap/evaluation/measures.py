"""A fitted model's figures on a split. Arrays have an entry for each user, or NaN."""

from collections.abc import Mapping

import numpy as np

from lreap.arrays import UNKNOWN, Array
from lreap.data.dataset import select
from lreap.errors import LreapError
from lreap.evaluation.fits import Fit, top_lists
from lreap.evaluation.jobs import Result
from lreap.evaluation.list_metrics import ListHits
from lreap.evaluation.metrics import Ranking
from lreap.evaluation.splits import Split


def ranking_figures(fit: Fit, split: Split, k: int) -> Result:
    """How well the scores order the starred test rows."""
    starred = split.test.starred
    if not starred.any():
        return Result({}, {})
    users, values = split.ratings.rows[split.testing][starred], split.test.values[starred]
    ranking, facts = Ranking(users, values, fit.scores), {}
    if fit.ratings is not None:
        errors = np.clip(fit.ratings, *split.train.scale) - values
        facts["rmse"] = float(np.sqrt(np.mean(errors**2)))
    return Result(facts, _aligned(ranking.metrics(split.ratings.scale, k), ranking.users, split))


def list_figures(fit: Fit, split: Split, k: int) -> Result:
    """How well the lists of users with a history find their relevant test items."""
    test = select(split.test, split.test_pairs[0] != UNKNOWN)
    if not len(test):
        raise LreapError("No test user has training ratings, so there are no lists to score.")
    lists = top_lists(fit.model, split, list(test.users), k)
    hits = ListHits(lists, test.to_frame(), split.ratings.scale, k)
    arrays = _aligned(hits.by_user(), split.ratings.users.positions(hits.users), split)
    return Result(hits.overall(len(split.train.items)), arrays)


def _aligned(metrics: Mapping[str, Array], users: Array, split: Split) -> dict[str, Array]:
    """Put each user's value at their position, so that splits and models line up."""
    table = np.full((len(metrics), len(split.ratings.users)), np.nan)
    table[:, users] = list(metrics.values())
    return dict(zip(metrics, table, strict=True))
