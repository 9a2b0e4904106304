"""Defaults that follow the data."""

from dataclasses import replace
from typing import TypeVar

import numpy as np

from lreap.data.matrix import RatingMatrix
from lreap.training.algorithm import Algorithm

Chosen = TypeVar("Chosen", bound=Algorithm)

# The ratings a user at which the two ends of each default were measured.
_SPARSE, _DENSE = 20, 130


def by_density(matrix: RatingMatrix, sparse: float, dense: float) -> float:
    """A value between those that suit few and many ratings a user, blended on a log scale."""
    ends = np.log([_SPARSE, _DENSE])
    return float(
        np.exp(np.interp(np.log(len(matrix) / matrix.n_rows), ends, np.log([sparse, dense])))
    )


def mean_rating(matrix: RatingMatrix) -> float:
    return float(matrix.values.mean(dtype=np.float64))


def rating_std(matrix: RatingMatrix) -> float:
    """The ratings' standard deviation, which the noise that a penalty must hold back follows."""
    return max(float(matrix.values.std(dtype=np.float64)), 0.1)


def filled(algorithm: Chosen, **defaults: float) -> Chosen:
    """A copy in which those of the named settings that are `None` have taken these values."""
    declared = algorithm.all_declared()
    chosen = {
        name: round(value) if declared[name].kind is int else float(f"{value:.3g}")
        for name, value in defaults.items()
        if getattr(algorithm, name) is None
    }
    return replace(algorithm, **chosen)
