"""Choosing the interest model's size and blend by validation, and fitting it.

No one part wins everywhere. Links lead once users have a few dozen ratings, strongly penalised
factors when they have about ten, and popularity when that is all the pattern there is.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from lreap.arrays import UNKNOWN, Doubles, Floats, Indices
from lreap.data.matrix import RatingMatrix
from lreap.data.splitters import Holdout
from lreap.kernels.simd import LANES, padded
from lreap.models.implicit.als import Factors, ImplicitALS, shortness
from lreap.models.implicit.ease import Links, fit_links, head_size
from lreap.ranking.interest.model import Interest, Recipe
from lreap.ranking.interest.validation import HoldoutEvaluator, Trial, lead, pooled, scores_of
from lreap.training.loop import Progress
from lreap.training.trainer import Run

TRIAL_SWEEPS, FINAL_SWEEPS, UPDATE_SWEEPS = 4, 4, 2
# Penalties to try, as multiples of the level of noise.
SHRINKAGES = (0.2, 0.3, 0.42, 0.56, 0.75, 1.0, 1.3, 1.65, 2.2, 3.0)
# The lead, in standard errors, that it takes to move on from a first guess.
CLEAR_LEAD = 1.0
# Shares of factors, links and popularity. Popularity always has some, for users with no ratings.
BLENDS = np.array(
    [
        (factors * (1 - popular), (1 - factors) * (1 - popular), popular)
        for popular in (0.005, 0.2, 0.5, 0.8)
        for factors in (0, 0.25, 0.5, 0.75, 1)
    ]
    + [(0, 0, 1)]
)
# With fewer users than this to judge by, validation is noise.
FEWEST_JUDGED = 50
UNJUDGED = Recipe(0.56, head_factors=0.5, tail_factors=1, links=1, popularity=0.05)


class _Candidate(NamedTuple):
    model: Interest
    trial: Trial

    def beats(self, rival: "_Candidate") -> bool:
        return lead(self.trial.quality, rival.trial.quality) > CLEAR_LEAD


def fit_interest(
    matrix: RatingMatrix, holdout: Holdout, run: Run, progress: Progress | None = None
) -> Interest:
    """Choose a recipe on the holdout, and then fit it to all the ratings."""
    if len(holdout.users) < FEWEST_JUDGED:
        return _fit(UNJUDGED, ImplicitALS(matrix, run).start(LANES), matrix, run, FINAL_SWEEPS)
    judge, report = HoldoutEvaluator(holdout), progress or (lambda *_: None)
    report("interest", 0, 3)
    factors = _best_factors(holdout.rest, judge, run)
    report("interest", 1, 3)
    recipe = _best_blend(factors, holdout.rest, judge, run)
    report("interest", 2, 3)
    # Short histories get a high confidence, under which the factors settle more slowly.
    sweeps = round(FINAL_SWEEPS * (1 + 3 * shortness(matrix)))
    interest = _fit(recipe, factors.model.factors.items, matrix, run, sweeps)
    report("interest", 3, 3)
    return interest


def refit_interest(old: Interest, old_items: Indices, matrix: RatingMatrix, run: Run) -> Interest:
    """Fit the old recipe to changed ratings. `old_items` are the items' old positions."""
    start = old.factors.items[old_items] * (old_items != UNKNOWN)[:, None]
    return _fit(old.recipe, start, matrix, run, UPDATE_SWEEPS)


def interest_memory(matrix: RatingMatrix) -> int:
    """About how many bytes `fit_interest` takes, beyond the matrix itself."""
    vectors = 4 * _most_factors(matrix) * (7 * matrix.n_columns + 4 * matrix.n_rows)
    return vectors + 16 * head_size(matrix) ** 2 + 48 * len(matrix)


def _most_factors(matrix: RatingMatrix) -> int:
    return LANES if len(matrix) < 20_000 else 64 if len(matrix) < 3_000_000 else 128


def _fit(recipe: Recipe, start: Floats, matrix: RatingMatrix, run: Run, sweeps: int) -> Interest:
    factors = ImplicitALS(matrix, run).fit(start, recipe.shrinkage, sweeps)
    return Interest.blend(recipe, factors, fit_links(matrix, run.threads, recipe.links), matrix)


def _best_factors(matrix: RatingMatrix, judge: HoldoutEvaluator, run: Run) -> _Candidate:
    """The best penalty for many factors and for few: few win when the pattern is plain."""
    alternation, no_links = ImplicitALS(matrix, run), Links.none(matrix.n_columns)
    widest = _most_factors(matrix)
    start = alternation.start(widest)

    def candidate(width: int, rung: int) -> _Candidate:
        items = np.zeros((len(start), padded(width)), np.float32)
        items[:, :width] = start[:, :width]
        recipe = Recipe(SHRINKAGES[rung], tail_factors=1)
        factors = alternation.fit(items, recipe.shrinkage, TRIAL_SWEEPS)
        model = Interest.blend(recipe, factors, no_links, matrix)
        return _Candidate(model, judge.trial(model))

    first = rung = int(
        np.abs(np.array(SHRINKAGES) - 0.75 - 0.55 * shortness(matrix) ** 0.5).argmin()
    )
    best = candidate(widest, rung)
    for step in (1, -1):
        while rung + step in range(len(SHRINKAGES)):
            if not (rival := candidate(widest, rung + step)).beats(best):
                break
            best, rung = rival, rung + step
        if rung != first:
            break
    for width in (widest // 4, widest // 8):
        narrow = candidate(width, max(rung - 2, 0))
        best = narrow if narrow.beats(best) else best
    return best


def _best_blend(
    best: _Candidate, matrix: RatingMatrix, judge: HoldoutEvaluator, run: Run
) -> Recipe:
    """The mean of the blends that validation cannot tell from the best, which is steadier."""
    recipe, links = best.model.recipe, fit_links(matrix, run.threads)
    idle = Factors(np.zeros((matrix.n_columns, LANES), np.float32), np.ones(LANES, np.float32), 1.0)
    trials = [
        best.trial,
        judge.trial(Interest.blend(Recipe(1), idle, links, matrix)),
        judge.trial(Interest.blend(Recipe(1, popularity=1), idle, best.model.links, matrix)),
    ]
    # Each part is scaled so that its top items score 1.
    units = np.array([1 / max(scores_of(one, one.lists).mean(), 1e-6) for one in trials])
    pool = pooled(trials)
    parts = np.array([scores_of(one, pool) for one in trials]) * units[:, None, None]
    parts[1] = np.where(links.slots[pool] == UNKNOWN, parts[0], parts[1])
    gains, absent = judge.gains(pool), np.where(pool == UNKNOWN, np.inf, 0)

    def quality(blend: Doubles) -> Doubles:
        order = np.argsort(absent - np.tensordot(blend, parts, 1))
        return judge.quality(np.take_along_axis(gains, order, 1))

    qualities = [quality(blend) for blend in BLENDS]
    top = max(qualities, key=np.mean)
    # If no history is long, factors lead by more than so few hidden ratings can show.
    typical_length = np.average(matrix.row_counts, weights=matrix.row_counts)
    doubts = 30 * min(10 / typical_length, 1) ** 2 * (1 - BLENDS[:, 0])
    weights = softmax([-0.5 * lead(top, one) ** 2 for one in qualities] - doubts)
    shares = weights @ BLENDS
    factors, linked, popularity = (shares * units).tolist()
    return Recipe(recipe.shrinkage, factors, (1 - shares[2]) * units[0], linked, popularity)
