"""What will be taken most in the coming days, learnt from how the last windows went."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from lreap.arrays import Array, Doubles, Floats
from lreap.data.matrix import RatingMatrix, times_of
from lreap.data.splitters import last_cuts
from lreap.models.implicit.base import ImplicitAlgorithm, ItemModel
from lreap.models.implicit.trend import HALF_LIVES, TRAITS, Trend, bounded_exp
from lreap.storage import StoredArrays, nested
from lreap.training.minimum import penalised_minimum
from lreap.training.partitioned import PartitionedMatrix
from lreap.training.trainer import Run

WINDOWS = 4
# Each window counts this much against the one after it.
WINDOW_DISCOUNT = 0.75
# Weights as `Trend.forecast` takes them: the fixed mix, and the one that ignores time.
USUAL = np.array([-0.5, 0, 0, 0, -0.5, -1.5, 0, 0, -0.3])
TIMELESS = np.array([0, -20, -20, -20, -20, -20, 0, 0, 0.0])
# How firmly learning is held to `USUAL`.
PENALTIES = np.repeat([0.3, 30.0], [len(HALF_LIVES), len(TRAITS)])
# With fewer users than this in the windows, they say nothing.
FEWEST_USERS = 30
# The gain in log-likelihood over a timeless forecast that chance does not give.
CLEAR_GAIN = 8.0


class Forecaster(NamedTuple):
    """Weights for `Trend.forecast`, and whether what is popular `moves` with time at all."""

    weights: Doubles
    moves: bool


class _Outcome(NamedTuple):
    """For the items known at a window's start: their trend then, and the demand that followed."""

    shares: Doubles
    traits: Doubles
    demand: Array


def fit_forecaster(matrix: RatingMatrix) -> Forecaster | None:
    """The weights under which the last windows were most likely, each user counting once.

    There are none if the times cannot be those of the events.
    """
    if _counts_places(matrix):
        return Forecaster(TIMELESS, False)
    outcomes, users = [], 0
    known = replace(matrix, starred=None, events=None)
    for back, cut in enumerate(last_cuts(times_of(matrix), WINDOWS)):
        earlier = times_of(known) <= cut
        coming, known = known.select(~earlier), known.select(earlier)
        outcomes.append(_outcome(known, coming, WINDOW_DISCOUNT**back))
        users += int(np.count_nonzero(coming.row_counts))
    if outcomes and users < FEWEST_USERS:
        return Forecaster(USUAL, True)
    # An import that went item by item comes back to no item but those at the cuts.
    if sum(np.count_nonzero(outcome.demand) for outcome in outcomes) <= len(outcomes):
        return None

    def loss(weights: Doubles) -> tuple[float, Doubles]:
        losses, gradients = zip(*(forecast_loss(weights, *one) for one in outcomes), strict=True)
        return sum(losses), np.sum(gradients, axis=0)

    weights = penalised_minimum(loss, USUAL, PENALTIES)
    # The rival may still weigh an item's count and quality, which need no times.
    free = np.isin(np.arange(len(USUAL)), len(HALF_LIVES) + np.arange(2))
    timeless = penalised_minimum(loss, TIMELESS, np.where(free, PENALTIES, np.inf))
    return Forecaster(weights, loss(timeless)[0] - loss(weights)[0] > CLEAR_GAIN)


def forecast_loss(
    weights: Doubles, shares: Doubles, traits: Doubles, demand: Doubles
) -> tuple[float, Doubles]:
    """The cross-entropy of `Trend.forecast` against the demand, and its gradient."""
    by_life, by_trait = bounded_exp(weights[: len(shares)]), weights[len(shares) :]
    mixed = by_life @ shares
    logits = np.log(mixed) + by_trait @ traits
    logits -= logits.max()
    logits -= np.log(np.exp(logits).sum())
    errors = np.exp(logits) * demand.sum() - demand
    gradient = np.append(shares @ (errors / mixed) * by_life, traits @ errors)
    return -float(demand @ logits), gradient


def _counts_places(matrix: RatingMatrix) -> bool:
    """Whether the times start again for each user, and so order no two users' events."""
    times = times_of(matrix)
    firsts = np.bincount(matrix.rows()[times == times.min()])
    return bool((firsts == 1).sum() > 0.7 * np.count_nonzero(matrix.row_counts) > 1)


def _outcome(past: RatingMatrix, coming: RatingMatrix, weight: float) -> _Outcome:
    trend = Trend.of(PartitionedMatrix.of(past))
    rows, worth, known = coming.rows(), liked_worth(coming.values), trend.counts > 0
    worth *= weight / np.bincount(rows, worth)[rows]
    demand = np.bincount(coming.indices, worth, coming.n_columns)
    return _Outcome(trend.shares[:, known], trend.traits[:, known], demand[known])


def liked_worth(stars: Floats) -> Doubles:
    """What it is worth to foresee an event, from 0 to 1. Lists are for what people will like."""
    return (stars.astype(np.float64) / 5) ** 3


@dataclass(frozen=True, eq=False)
class Demand(ItemModel):
    """Each item's share of the coming events, whoever asks, and the forecast that gave it."""

    shares: Floats
    trend: Trend
    weights: Doubles

    def with_events(self, later: RatingMatrix) -> "Demand":
        shares = self.trend.with_events(later).forecast(self.weights)
        return replace(self, shares=shares.astype(np.float32))

    def scores(self, histories: RatingMatrix) -> Floats:
        return np.tile(self.shares, (histories.n_rows, 1))

    def default_scores(self, matrix: RatingMatrix) -> Floats:
        return self.shares

    def arrays(self) -> dict[str, Array]:
        trend = nested("trend", self.trend.arrays())
        return {"shares": self.shares, "weights": self.weights, **trend}


@dataclass(frozen=True, kw_only=True)
class Trending(ImplicitAlgorithm):
    """One list for all: what is taken and liked lately, at half-lives learnt from the times."""

    name = "trending"

    def memory(self, matrix: RatingMatrix) -> int:
        return 100 * len(matrix)

    def learn(self, matrix: RatingMatrix, run: Run) -> Demand:
        weights = forecaster.weights if (forecaster := fit_forecaster(matrix)) else TIMELESS
        trend = Trend.of(PartitionedMatrix.of(matrix))
        return Demand(trend.forecast(weights).astype(np.float32), trend, weights)

    def restore(self, stored: StoredArrays, n_items: int) -> Demand:
        return Demand(
            stored.take("shares", np.float32, n_items),
            Trend.load(stored.under("trend"), n_items),
            stored.take("weights", np.float64, len(USUAL)),
        )
