"""Learning each horizon's weights on the last windows of the log."""

from dataclasses import replace
from functools import partial

import numpy as np

from lreap.arrays import Doubles, Floats
from lreap.data.matrix import RatingMatrix
from lreap.data.windows import last_windows
from lreap.models.implicit.sequence import Transitions
from lreap.models.implicit.trend import Trend
from lreap.models.implicit.trending import Forecast, fit_forecast
from lreap.ranking.horizons.examples import coming_items, examples_of, next_items
from lreap.ranking.horizons.model import RESUMED, Horizons
from lreap.ranking.horizons.weights import FEATURES, N_TIMELESS, SIGNALS, Examples, Weights
from lreap.ranking.interest.fitting import fit_interest_like
from lreap.ranking.interest.validation import lead
from lreap.ranking.query import NEXT, SOON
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
_STREAM = 7003


def _mix(gains: list[float], lift: list[float], base: list[float]) -> Weights:
    return Weights(np.log(gains), np.zeros(len(SIGNALS)), np.array(lift), np.array(base))


_NEXT_GAINS = [3.0, 2.0, 1.2, 0.8, 0.6]
FIXED_MIXES = {
    SOON: _mix([0.4, 0.04, 0.04, 0.02, 0.02], [-0.5, 0, 0, 0.5, 0, 0], [0, 0, 0, 1.0, 0, 0]),
    NEXT: _mix(_NEXT_GAINS, [-0.1, 0, 0, 0, 0, 0], [0, 0, 0, 0.5, 0, 0]),
    RESUMED: _mix(_NEXT_GAINS, [-0.1, 0, 0, 0, 0, 0], [0.5, 0, 0, 0, 0, 0]),
}


def fit_horizons(timeless: Timeless, run: Run) -> Horizons:
    """For each window, every signal is fitted again to what came before it."""
    matrix, report = timeless.matrix, run.progress or (lambda *_: None)
    report("horizons", 0, WINDOWS + 1)
    forecast = fit_forecast(matrix)
    examples: dict[str, list[Examples]] = {SOON: [], NEXT: []}
    for back, window in enumerate(last_windows(matrix, WINDOWS)):
        # An event within the window is always a live one, whatever the gap before it.
        then = _horizons(window.past, forecast, {**FIXED_MIXES, RESUMED: FIXED_MIXES[NEXT]}, run)
        interest = fit_interest_like(timeless.interest, window.past, run)
        earlier = Timeless(interest, window.past, timeless.dislikes)
        for horizon, ask in (SOON, coming_items), (NEXT, next_items):
            questions = ask(window, run.random(_STREAM, back))
            score = partial(then.of, horizon=horizon, timeless=earlier)
            examples[horizon] += examples_of(questions, score)
        report("horizons", back + 1, WINDOWS + 1)
    weights = {SOON: _learnt(examples[SOON], SOON, forecast.moves)}
    weights[RESUMED] = _learnt(examples[NEXT], RESUMED, forecast.moves)
    weights[NEXT] = _learnt(examples[NEXT], NEXT, True) if forecast.moves else weights[RESUMED]
    kept = {case: each for case, each in weights.items() if each}
    horizons = _horizons(matrix, forecast, kept, run)
    report("horizons", WINDOWS + 1, WINDOWS + 1)
    return horizons


def refit_horizons(old: Horizons, matrix: RatingMatrix, run: Run) -> Horizons:
    """The old weights, on the trend and the transitions of changed entries."""
    return replace(old, trend=Trend.of(matrix), transitions=Transitions.fit(matrix, run.threads))


def _horizons(
    matrix: RatingMatrix, forecast: Forecast, weights: dict[str, Weights], run: Run
) -> Horizons:
    transitions = Transitions.fit(matrix, run.threads)
    return Horizons(Trend.of(matrix), forecast.weights, transitions, weights)


def _learnt(parts: list[Examples], case: str, moves: bool) -> Weights | None:
    """A case's weights, or none if nothing `moves` and interest alone does as well."""
    if sum(len(part.lengths) for part in parts) < FEWEST_LISTS:
        return FIXED_MIXES[case] if moves else None
    examples, penalties = Examples.joined(parts), PENALTIES.copy()
    if case == RESUMED:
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
