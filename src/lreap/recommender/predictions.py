"""Scores for given pairs: the model's own, as expected ratings, or as a ranking of candidates."""

import logging

import numpy as np
import pandas as pd

from lreap.arrays import UNKNOWN, Doubles, Floats, Indices
from lreap.errors import LreapError
from lreap.ranking.pipeline import list_scores
from lreap.ranking.query import Audience
from lreap.recommender.explanations import highest
from lreap.recommender.fitted import Fitted
from lreap.recommender.tables import item_table

log = logging.getLogger(__name__)


def predict(fitted: Fitted, users: list[str], items: list[str], stars: bool) -> Doubles:
    if len(users) != len(items) and 1 not in (len(users), len(items)):
        raise LreapError(
            f"There are {len(users):,} users and {len(items):,} items. Give an item for each "
            "user, or one user for all the items."
        )
    positions = fitted.ratings.users.positions(users), fitted.ratings.items.positions(items)
    rows, columns = (side.copy() for side in np.broadcast_arrays(*positions))
    scores = fitted.scorer.score_pairs(rows, columns).astype(np.float64)
    if fitted.algorithm.predicts_ratings:
        return fitted.ratings.scale.from_stars(np.clip(scores, 1, 5) if stars else scores)
    return _expected_ratings(fitted, rows, scores) if stars else scores


def predict_matrix(fitted: Fitted, users: list[str]) -> Floats:
    scores = fitted.scorer.score_users(fitted.ratings.users.positions(users))
    if fitted.algorithm.predicts_ratings:
        return fitted.ratings.scale.from_stars(scores).astype(np.float32)
    return scores


def _expected_ratings(fitted: Fitted, users: Indices, scores: Doubles) -> Doubles:
    distinct, rows = np.unique(users, return_inverse=True)
    stars = fitted.calibration.stars(fitted.audience(distinct), rows, scores)
    return fitted.ratings.scale.from_stars(stars)


def rank(
    fitted: Fitted, name: str, person: Audience, items: list[str], love: float
) -> pd.DataFrame:
    names = np.array([*dict.fromkeys(items)], dtype=object)
    columns = fitted.ratings.items.positions(names)
    rows = np.zeros_like(columns)
    scores = list_scores(fitted, person, love).of_pairs(rows, columns).astype(np.float64)
    if unknown := int((columns == UNKNOWN).sum()):
        log.warning("The model has never seen %d of the items to rank.", unknown)
    order = highest(scores, len(scores))
    table = item_table(
        fitted,
        user=name,
        rank=np.arange(1, len(order) + 1),
        item=columns[order],
        score=scores[order],
    )
    table["item"] = names[order]
    if fitted.titles:
        table["title"] = [fitted.titles.get(item, "") for item in names[order]]
    return table
