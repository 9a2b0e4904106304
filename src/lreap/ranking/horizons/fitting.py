"""Learning each horizon's weights on the last windows of the log."""

from dataclasses import replace
from functools import partial

import numpy as np

from lreap.arrays import Doubles, Floats
from lreap.data.matrix import RatingMatrix
from lreap.data.windows import has_order, last_windows
from lreap.models.implicit.sequence import Transitions
from lreap.models.implicit.trend import Trend
from lreap.models.implicit.trending import Forecaster, fit_forecaster
from lreap.ranking.horizons.examples import Pool, examples_of, returns, visits
from lreap.ranking.horizons.model import (
    NEXT_NOW,
    NEXT_THEN,
    SOON_LATER,
    SOON_NOW,
    Horizons,
    UserHorizons,
)
from lreap.ranking.horizons.weights import FEATURES, N_TIMELESS, SIGNALS, Examples, Weights
from lreap.ranking.interest.fitting import fit_interest_like
from lreap.ranking.interest.validation import lead
from lreap.ranking.timeless import Timeless
from lreap.training.minimum import penalised_minimum
from lreap.training.trainer import Run

WINDOWS = 3
# With fewer lists than this to learn from, a horizon takes the fixed mix.
FEWEST_LISTS = 20
# Where nothing trends, the lead over interest alone, in standard errors, that weights must show.
CLEAR_LEAD = 2.5
# How firmly learning is held to the fixed mix: gains, slopes, features and the sharpness.
PENALTIES = np.repeat([0.5, 2, 10, 10], [len(SIGNALS), len(SIGNALS), 2 * len(FEATURES), 1])
# The next item is learnt at the very top of the list. For the coming days that would leave the
# weights free to raise items that were never looked at.
_WIDE = Pool(mix=45, interest=25, sequence=25, trend=15)
POOLS = {SOON_NOW: _WIDE, SOON_LATER: _WIDE, NEXT_NOW: Pool(mix=30)}
_STREAM = 7003


def _mix(gains: list[float], lift: list[float], base: list[float]) -> Weights:
    return Weights(np.log(gains), np.zeros(len(SIGNALS)), np.array(lift), np.array(base))


_NEXT_GAINS = [3.0, 2.0, 1.2, 0.8, 0.6]
_TREND_LIFT = [-0.5, 0, 0, 0.5, 0, 0]
FIXED_MIXES = {
    SOON_NOW: _mix([1.2, 0.3, 0.2, 0.2, 0.1], [-0.3, 0, 0, 0.3, 0, 0], [0, 0, 0, 0.8, 0, 0]),
    SOON_LATER: _mix([0.6, 0.06, 0.04, 0.03, 0.02], _TREND_LIFT, [0, 0, 0, 0.8, 0, 0]),
    NEXT_NOW: _mix(_NEXT_GAINS, [-0.1, 0, 0, 0, 0, 0], [0, 0, 0, 0.5, 0, 0]),
    NEXT_THEN: _mix(_NEXT_GAINS, [-0.1, 0, 0, 0, 0, 0], [0.5, 0, 0, 0, 0, 0]),
}


def fit_horizons(timeless: Timeless, run: Run) -> Horizons | None:
    """For each window, every signal is fitted again to what came before it. None without times."""
    matrix, report = timeless.matrix, run.progress or (lambda *_: None)
    if not (forecaster := fit_forecaster(matrix) if has_order(matrix) else None):
        return None
    report("horizons", 0, WINDOWS + 1)
    examples: dict[int, list[Examples]] = {SOON_NOW: [], SOON_LATER: [], NEXT_NOW: []}
    for back, window in enumerate(last_windows(matrix, WINDOWS)):
        then, random = _horizons(window.past, forecaster, {}, run), run.random(_STREAM, back)
        interest = fit_interest_like(timeless.interest, window.past, run)
        earlier = Timeless(interest, window.past, timeless.dislikes)
        very_next, following = visits(window, random)
        asked = {SOON_NOW: following, SOON_LATER: returns(window, random), NEXT_NOW: very_next}
        for case, questions in asked.items():
            # These weights vary most between logs, so candidates follow what is learnt of them.
            so_far = _learnt(examples[case], case, moves=True) if case == SOON_LATER else None
            model = replace(then, weights={case: so_far or FIXED_MIXES[case]})
            score = partial(_scores, model, case, earlier)
            examples[case] += examples_of(questions, POOLS[case], score)
        report("horizons", back + 1, WINDOWS + 1)
    examples[NEXT_THEN] = examples[NEXT_NOW]
    weights = {case: _learnt(parts, case, forecaster.moves) for case, parts in examples.items()}
    kept = {case: each for case, each in weights.items() if each}
    horizons = _horizons(matrix, forecaster, kept, run)
    report("horizons", WINDOWS + 1, WINDOWS + 1)
    return horizons


def refit_horizons(old: Horizons, timeless: Timeless, run: Run) -> Horizons | None:
    """The old weights, on the trend and the transitions of changed entries."""
    matrix = timeless.matrix
    # An import shows no trend, but the events that follow it may.
    if not old.forecaster.moves and (forecaster := fit_forecaster(matrix)) and forecaster.moves:
        return fit_horizons(timeless, run)
    return replace(old, trend=Trend.of(matrix), transitions=Transitions.fit(matrix, run.threads))


def horizons_memory(matrix: RatingMatrix) -> int:
    """About how many bytes `fit_horizons` takes, beyond a fit of the interest model."""
    return 0 if matrix.times is None else 70 * len(matrix)


def _horizons(
    matrix: RatingMatrix, forecaster: Forecaster, weights: dict[int, Weights], run: Run
) -> Horizons:
    transitions = Transitions.fit(matrix, run.threads)
    return Horizons(Trend.of(matrix), forecaster, transitions, weights)


def _scores(
    model: Horizons, case: int, timeless: Timeless, histories: RatingMatrix
) -> UserHorizons:
    return model.in_cases(histories, np.full(histories.n_rows, case, np.int32), timeless)


def _learnt(parts: list[Examples], case: int, moves: bool) -> Weights | None:
    """A case's weights, or none if nothing `moves` and interest alone does as well."""
    if sum(len(part.lengths) for part in parts) < FEWEST_LISTS:
        return FIXED_MIXES[case] if moves else None
    examples, penalties = Examples.joined(parts), PENALTIES.copy()
    if case == NEXT_THEN:
        held = Weights.unpacked(penalties[:-1])
        held.lift[N_TIMELESS:] = held.base[N_TIMELESS:] = np.inf
    guess = np.append(FIXED_MIXES[case].packed(), 0.5)
    weights = Weights.unpacked(penalised_minimum(examples.loss, guess, penalties)[:-1])
    if moves:
        return weights
    learnt, plain = (
        _quality(examples, by) for by in (examples.scores(weights), examples.signals[0])
    )
    return weights if lead(learnt, plain) > CLEAR_LEAD else None


def _quality(examples: Examples, scores: Floats) -> Doubles:
    """The discounted worth of the head of each list."""
    order = np.argsort(np.where(examples.listed, -scores, np.inf), kind="stable")[:, :20]
    quality: Doubles = np.take_along_axis(examples.worth, order, 1) @ (
        1 / np.log2(np.arange(2, 22))
    )
    return quality
