"""Raising or lowering the chance of some items, and finding those that then matter."""

import numpy as np

from lreap.arrays import Doubles, Indices
from lreap.ranking.calibration import LIKING_STEEPNESS
from lreap.ranking.candidates import OWN
from lreap.ranking.model import Model
from lreap.ranking.query import AUTO, NEVER, Boosts, Controls, Lists
from lreap.ranking.scoring import ROUNDING_MARGIN, ListScores, ModelScores, RankerScores

# How many candidates a raised group gets, as a share of those of the whole list.
GROUP_DEPTH = 0.5


def boosted_offers(scores: ListScores, model: Model, controls: Controls, n: int) -> list[Indices]:
    """For each factor but the lowest, the best items with at least that factor.

    An item that none of these rows holds has `n` above it, with or without the boosts.
    """
    boosts, repeats = controls.boosts, controls.repeats
    assert boosts
    offers = []
    for level in boosts.levels[1:]:
        group = controls.allowed & (boosts.factors >= level)
        if isinstance(scores, ModelScores):
            offers.append(scores.top(group, n + ROUNDING_MARGIN, repeats))
        elif isinstance(scores, RankerScores) and model.ranker:
            depth = round(GROUP_DEPTH * model.ranker.depth)
            again = NEVER if repeats == AUTO and OWN not in scores.retrieval.sources else repeats
            offers += scores.retrieval.offers(group, depth, n, again)
    return offers


def boosted_scores(scores: ListScores, model: Model, boosts: Boosts, pool: Lists) -> Doubles:
    """The ranker's scores are chances. A model's own may be below zero."""
    factors = boosts.factors.take(pool.items)
    if isinstance(scores, RankerScores):
        return pool.scores * factors
    rating_model = model.rating_model
    if rating_model and rating_model.calibration and rating_model.training.stars_only:
        # The shift that multiplies the odds of liking the item.
        return pool.scores + np.log(factors) / (LIKING_STEEPNESS * rating_model.calibration.slope)
    return np.where(pool.scores < 0, pool.scores / factors, pool.scores * factors)
