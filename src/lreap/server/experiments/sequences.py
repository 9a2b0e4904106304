"""Intervals that hold at every look, with the user as the unit.

The boundary is the Gaussian mixture of Waudby-Smith, Arbour, Sinha, Kennedy and Ramdas, in
"Time-uniform central limit theory and asymptotic confidence sequences".
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import betaln, xlog1py, xlogy

from lreap.arrays import Array

ALPHA = 0.05
# With fewer users in a variant, or fewer with the goal in all, a mean is far from normal.
LEAST_USERS = 30
LEAST_TAKERS = 10
# Intervals are tightest, beside those of a single look, at about this many users.
_TUNED_USERS = 5_000
_SPLIT_ALPHA = 0.001


class Sample(NamedTuple):
    """For each user of a variant, the two sums of a ratio, such as clicks and impressions."""

    numerators: Array
    denominators: Array

    @property
    def rate(self) -> float:
        return float(self.numerators.sum() / self.denominators.sum())

    @property
    def squares(self) -> float:
        return float(np.square(self.numerators - self.rate * self.denominators).sum())


class Lift(NamedTuple):
    """The challenger's rate over the champion's, less 1. It is infinite over a rate of 0."""

    estimate: float
    low: float
    high: float


def boundary(users: int) -> float:
    """How many standard errors an interval reaches to each side."""
    level = -2 * math.log(ALPHA)
    spread = users * (level + math.log1p(level)) / _TUNED_USERS
    return math.sqrt((1 + 1 / spread) * (math.log1p(spread) + level))


def lift_of(champion: Sample, challenger: Sample) -> Lift | None:
    """None while there is too little to go by."""
    samples = champion, challenger
    sizes = [np.count_nonzero(sample.denominators) for sample in samples]
    takers = sum(np.count_nonzero(sample.numerators > 0) for sample in samples)
    if min(sizes) < LEAST_USERS or takers < LEAST_TAKERS:
        return None
    users = int(sum(sizes))
    # The delta method. A small variant often lacks the rare heavy users, and so looks steadier
    # than it is. So none is taken to be steadier than all users together.
    total = sum(float(sample.denominators.sum()) for sample in samples)
    pooled = sum(sample.squares for sample in samples) / total**2 * users
    old_reach, new_reach = (
        boundary(users) ** 2
        * max(sample.squares / float(sample.denominators.sum()) ** 2, pooled / float(size))
        for sample, size in zip(samples, sizes, strict=True)
    )
    old = champion.rate
    new = challenger.rate
    if min(old, new) < 0:
        return None
    # Fieller's interval: each ratio r for which `new - r * old` is within the boundary.
    root = math.sqrt(max(new**2 * old_reach + old**2 * new_reach - old_reach * new_reach, 0))
    middle = old * new + root
    low = _over(new**2 - new_reach, middle) if new**2 > new_reach else 0
    return Lift(_over(new, old) - 1, low - 1, _over(middle, old**2 - old_reach) - 1)


def is_split_off(champions: int, challengers: int, share: float) -> bool:
    """Whether chance cannot explain these numbers of users: a beta-binomial mixture test."""
    by_share = xlogy(challengers, share) + xlog1py(champions, -share)
    return bool(betaln(challengers + 1, champions + 1) - by_share > -math.log(_SPLIT_ALPHA))


def _over(numerator: float, denominator: float) -> float:
    return numerator / denominator if denominator > 0 else math.inf
