"""The Bayesian head: a second predictor, whose score is averaged with the autoencoders'.

It is a factor model of the ratings' normal scores. A row's prior mean is linear in its spectral
features, as in Macau (Simm et al. 2017), and each user has a noise level of their own. Every
variance is drawn by Gibbs sampling, so the head sets its own penalties.
"""

from typing import NamedTuple

import numpy as np

from lreap.arrays import UNKNOWN, Array, Doubles, Floats, Indices
from lreap.data.matrix import RatingMatrix
from lreap.kernels.folding import GRADES
from lreap.kernels.simd import LANES, aligned_zeros
from lreap.storage import StoredArrays

# The number of factors. With the offset and the target, they fill a vector.
RANK = LANES - 2
_N_GRADES = 4 * GRADES + 1


class Head(NamedTuple):
    """One factor model that sums up the samples, so that a new user costs one small solve.

    `table` is as in `kernels.regression`, and ends with a row for an unknown item. A user's prior
    has the mean `features @ prior_weights`, and `precisions` in units of one rating's.
    """

    table: Floats
    normal_scores: Floats
    prior_weights: Floats
    precisions: Floats

    @classmethod
    def absent(cls) -> "Head":
        shapes = (0, LANES), (_N_GRADES,), (0, LANES), (0,)
        return cls(*(np.zeros(shape, np.float32) for shape in shapes))

    @classmethod
    def load(cls, stored: StoredArrays, n_items: int, context: int) -> "Head":
        shapes = (n_items + 1, LANES), (_N_GRADES,), (context, LANES), (RANK + 1,)
        named = zip(cls._fields, shapes, strict=True)
        return cls(*(stored.take(name, np.float32, *shape) for name, shape in named))

    def reindexed(self, old_items: Indices) -> "Head":
        """The same head for another list of items. New ones start as the unknown item."""
        rows = np.append(old_items, UNKNOWN)
        return self._replace(table=self.table[rows]) if len(self.table) else self


def grades(stars: Floats) -> Indices:
    return np.asarray(np.clip(stars - 1, 0, 4) * GRADES + 0.5, np.int32)


def normal_scores(matrix: RatingMatrix) -> Floats:
    """For each grade, the mean of a standard normal between the grade's two quantiles.

    Only the order of the ratings then matters, and not how they are spaced.
    """
    from scipy.special import ndtri  # slow to import, and a loaded model does without it

    counts = np.bincount(grades(matrix.values), minlength=_N_GRADES) + 0.01
    quantiles = np.append(0, np.cumsum(counts))
    quantiles /= quantiles[-1]
    density: Doubles = np.exp(-0.5 * ndtri(quantiles) ** 2) / np.sqrt(2 * np.pi)
    return np.asarray(np.clip(-np.diff(density) / np.diff(quantiles), -3, 3), np.float32)


def regression_table(rows: Array) -> Floats:
    """Rows of factors and then an offset, as `kernels.regression` takes the other side."""
    table = aligned_zeros(len(rows), LANES)
    table[:, :RANK], table[:, RANK], table[:, RANK + 1] = rows[:, :RANK], 1, -rows[:, RANK]
    return table
