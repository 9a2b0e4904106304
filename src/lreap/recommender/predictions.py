"""Scores for given pairs: the model's own, as expected ratings, or as a ranking of candidates."""

import logging

import numpy as np
import pandas as pd

from lreap.arrays import UNKNOWN, Array, Doubles, Floats, Indices
from lreap.errors import LreapError
from lreap.ranking.pipeline import BLOCK_CELLS
from lreap.ranking.query import EVER, Controls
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
    fitted.require_users()
    positions = fitted.log.users.positions(users), fitted.log.items.positions(items)
    rows, columns = (side.copy() for side in np.broadcast_arrays(*positions))
    taste, scale = fitted.model.rating_model, fitted.log.scale
    if stars and not (taste and taste.calibration and fitted.log.has_stars):
        raise LreapError(
            "There is no expected rating, since this model learnt from events without stars. Ask "
            "for the plain scores, or fit the default model on a table that has ratings."
        )
    if not taste:
        return _from_histories(fitted, rows, columns)
    if taste.content or taste.reads_histories:
        scores: Array = _from_histories(fitted, rows, columns)
    else:
        places = taste.training.user_rows[rows], taste.training.item_columns[columns]
        scores = taste.scorer.score_pairs(*places)
    if fitted.algorithm.predicts_ratings:
        return scale.from_stars(np.clip(scores, 1, 5) if stars else scores)
    if not (stars and taste.calibration):
        return scores.astype(np.float64)
    distinct, owners = np.unique(rows, return_inverse=True)
    raters = taste.of(fitted.query(distinct)).raters
    return scale.from_stars(taste.calibration.stars(raters, owners, scores.astype(np.float64)))


def _from_histories(fitted: Fitted, users: Indices, items: Indices) -> Doubles:
    """The scores that need the users' histories. With no model of taste, they are the ranker's."""
    scores = np.empty(len(users))
    order = np.argsort(users, kind="stable")
    size = min(_PAIRS_AT_ONCE, 4 * _users_at_once(fitted))
    for first in range(0, len(order), size):
        pairs = order[first : first + size]
        distinct, rows = np.unique(users[pairs], return_inverse=True)
        places = np.arange(len(pairs)) - rows.searchsorted(rows)
        table = np.full((len(distinct), places.max() + 1), UNKNOWN, np.int32)
        table[rows, places] = items[pairs]
        scorer = list_scores(fitted.model, fitted.query(distinct), 1, EVER)
        scores[pairs] = scorer.of(table)[rows, places]
    return scores


def predict_matrix(fitted: Fitted, users: list[str]) -> Floats:
    fitted.require_users()
    positions, model = fitted.log.users.positions(users), fitted.model
    if model.rating_model:
        rows = np.arange(len(positions), dtype=np.int32)
        scores = model.rating_model.of(fitted.query(positions)).of_rows(rows)
        if fitted.algorithm.predicts_ratings:
            return fitted.log.scale.from_stars(scores).astype(np.float32)
        return scores
    items = np.arange(len(fitted.log.items), dtype=np.int32)[None]
    scores = np.empty((len(positions), items.shape[1]), np.float32)
    for row in range(len(positions)):
        scores[row] = list_scores(model, fitted.query(positions[row : row + 1]), 1, EVER).of(items)
    return scores


def _users_at_once(fitted: Fitted) -> int:
    return max(BLOCK_CELLS // len(fitted.log.items), 16)


def rank(fitted: Fitted, person: People, items: list[str], controls: Controls) -> pd.DataFrame:
    shown = [item for item in dict.fromkeys(items) if item not in fitted.hidden]
    names = np.array(shown, dtype=object)
    columns = fitted.log.items.positions(names)
    scorer = list_scores(fitted.model, person.query, controls.love, controls.horizon)
    scores = scorer.of(columns[None])[0]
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
