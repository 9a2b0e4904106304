"""CofiRank's ranking losses, each as the linear functions of the scores whose maximum it is."""

from itertools import permutations

import numpy as np


def ndcg_pieces(ratings):
    """Intercepts and slopes, one for each order of ratings that are given best first."""
    places = np.arange(1, len(ratings) + 1)
    discounts, decay = (places <= 10) / np.log2(places + 1), places**-0.25
    gains = 2.0**ratings - 1
    orders = np.array(list(permutations(range(len(ratings)))))
    return 1 - gains[orders] @ discounts / (gains @ discounts), decay[orders.argsort()] - decay


def ordinal_terms(ratings):
    """For each pair, its weight and the row d for which its hinge is max(0, 1 - d·f)."""
    above, below = np.nonzero(ratings[:, None] > ratings)
    unit = np.eye(len(ratings))
    return (ratings[above] - ratings[below]) / max(len(above), 1), unit[above] - unit[below]


def maxima(loss, ratings):
    """The loss as a sum of maxima, each given by its intercepts and slopes."""
    if loss == "ndcg":
        return [ndcg_pieces(ratings)]
    return [
        (np.array([0, weight]), np.outer([0, -weight], row))
        for weight, row in zip(*ordinal_terms(ratings), strict=True)
    ]


def list_loss(loss, ratings, scores):
    return sum(np.max(levels + gradients @ scores) for levels, gradients in maxima(loss, ratings))
