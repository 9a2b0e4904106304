"""Scores for given pairs: the model's own, as expected ratings, or as a ranking of candidates."""

import logging

import numpy as np
import pandas as pd

from lreap.arrays import UNKNOWN, Array, Doubles, Floats, Indices
from lreap.errors import LreapError
from lreap.ranking.query import Controls
from lreap.ranking.scoring import list_scores
from lreap.recommender.explanations import highest
from lreap.recommender.fitted import Fitted
from lreap.recommender.requests import People
from lreap.recommender.tables import item_table

log = logging.getLogger(__name__)

_PAIRS_AT_ONCE = 2_048


def predict(fitted: Fitted, users: list[str], items: list[str], stars: bool) -> Doubles:
    if len(users) != len(items) and 1 not in (len(users), len(items)):
        raise LreapError(
            f"There are {len(users):,} users and {len(items):,} items. Give an item for each "
            "user, or one user for all the items."
        )
    positions = fitted.ratings.users.positions(users), fitted.ratings.items.positions(items)
    rows, columns = (side.copy() for side in np.broadcast_arrays(*positions))
    taste, scale = fitted.ranker.taste, fitted.ratings.scale
    if stars and not (taste and taste.calibration and fitted.ratings.has_stars):
        raise LreapError(
            "There is no expected rating, since this model learnt from events without stars. Ask "
            "for the plain scores, or fit the default model on a table that has ratings."
        )
    if not taste:
        return _from_histories(fitted, rows, columns)
    places = taste.training.user_rows[rows], taste.training.item_columns[columns]
    scores: Array = (
        _from_histories(fitted, rows, columns)
        if taste.content
        else taste.scorer.score_pairs(*places)
    )
    if fitted.algorithm.predicts_ratings:
        return scale.from_stars(np.clip(scores, 1, 5) if stars else scores)
    if not (stars and taste.calibration):
        return scores.astype(np.float64)
    distinct, owners = np.unique(rows, return_inverse=True)
    raters = taste.of(fitted.batch(distinct)).raters
    return scale.from_stars(taste.calibration.stars(raters, owners, scores.astype(np.float64)))


def _from_histories(fitted: Fitted, users: Indices, items: Indices) -> Doubles:
    """Taste with the help of features, or interest if there is no model of taste."""
    scores, order = np.empty(len(users)), np.argsort(users, kind="stable")
    for first in range(0, len(order), _PAIRS_AT_ONCE):
        pairs = order[first : first + _PAIRS_AT_ONCE]
        distinct, rows = np.unique(users[pairs], return_inverse=True)
        interests = list_scores(fitted.ranker, fitted.batch(distinct), 1)
        scores[pairs] = interests.of_pairs(rows.astype(np.int32), items[pairs])
    return scores


def predict_matrix(fitted: Fitted, users: list[str]) -> Floats:
    people = fitted.batch(fitted.ratings.users.positions(users))
    scores = list_scores(fitted.ranker, people, 1).of_rows(np.arange(len(people), dtype=np.int32))
    if fitted.algorithm.predicts_ratings:
        return fitted.ratings.scale.from_stars(scores).astype(np.float32)
    return scores


def rank(fitted: Fitted, person: People, items: list[str], controls: Controls) -> pd.DataFrame:
    shown = [item for item in dict.fromkeys(items) if item not in fitted.hidden]
    names = np.array(shown, dtype=object)
    columns = fitted.ratings.items.positions(names)
    rows = np.zeros_like(columns)
    by_pair = list_scores(fitted.ranker, person.batch, controls.love, controls.horizon).of_pairs
    scores = by_pair(rows, columns)
    if unknown := int((columns == UNKNOWN).sum()):
        log.warning("The model has never seen %d of the items to rank.", unknown)
    order = highest(scores, len(scores))
    table = item_table(
        fitted,
        user=person.names[0],
        rank=np.arange(1, len(order) + 1),
        item=columns[order],
        score=scores[order].astype(np.float64),
    )
    table["item"] = names[order]
    if fitted.titles:
        table["title"] = [fitted.titles.get(item, "") for item in names[order]]
    return table
