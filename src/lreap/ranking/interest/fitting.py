"""Choosing the interest model's size and mix by validation, and fitting it.

No one part wins everywhere. EASE leads once users have a few dozen ratings, strongly penalised ALS
when they have about ten, and popularity when that is all the pattern there is.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lreap.arrays import UNKNOWN, Doubles, Floats, Indices
from lreap.data.matrix import RatingMatrix
from lreap.data.splitters import Holdout
from lreap.kernels.simd import LANES
from lreap.models.implicit import als
from lreap.models.implicit.als import ImplicitALS, ItemFactors
from lreap.models.implicit.ease import ItemWeights, default_penalty, fit_ease
from lreap.ranking.interest.model import Interest, Mix
from lreap.ranking.interest.signals import SIGNALS, Signal
from lreap.ranking.interest.validation import HoldoutEvaluator, Trial, lead, pooled, scores_of
from lreap.training.trainer import Progress, Run

TRIAL_SWEEPS, FINAL_SWEEPS, UPDATE_SWEEPS = 4, 4, 2
# Penalties to try, as multiples of the level of noise.
SHRINKAGES = (0.2, 0.3, 0.42, 0.56, 0.75, 1.0, 1.3, 1.65, 2.2, 3.0)
# The lead, in standard errors, that it takes to move on from a first guess.
CLEAR_LEAD = 1.0
# Shares of ALS, EASE and popularity. Popularity always has some, for users with no ratings.
SHARES = np.array(
    [
        (factors * (1 - popular), (1 - factors) * (1 - popular), popular)
        for popular in (0.005, 0.2, 0.5, 0.8)
        for factors in (0, 0.25, 0.5, 0.75, 1)
    ]
    + [(0, 0, 1)]
)
# Weights to try for a further signal, whose top items score 1.
SIGNAL_WEIGHTS = (0.1, 0.3, 1.0, 3.0)
# With fewer users than this to judge by, validation is noise.
FEWEST_VALIDATED = 50
UNVALIDATED = Mix(0.56, head_als=0.5, tail_als=1, ease=1, popularity=0.05)
# EASE's table takes this squared in space and cubed in time.
LARGEST_HEAD = 4096


class _Candidate(NamedTuple):
    model: Interest
    trial: Trial

    def beats(self, rival: "_Candidate") -> bool:
        return lead(self.trial.quality, rival.trial.quality) > CLEAR_LEAD


def fit_interest(
    matrix: RatingMatrix, holdout: Holdout, run: Run, progress: Progress | None = None
) -> Interest:
    """Choose a mix on the holdout, and then fit it to all the ratings."""
    if len(holdout.users) < FEWEST_VALIDATED:
        return _fit(UNVALIDATED, None, (), matrix, run, FINAL_SWEEPS)
    evaluator, report = HoldoutEvaluator(holdout), progress or (lambda *_: None)
    report("interest", 0, 3)
    best = _best_als(holdout.rest, evaluator, run)
    report("interest", 1, 3)
    model = _with_signals(_best_mix(best, holdout.rest, evaluator, run), holdout, evaluator, run)
    report("interest", 2, 3)
    # Short histories get a high confidence, under which the factors settle more slowly.
    sweeps = round(FINAL_SWEEPS * (1 + 3 * als.shortness(matrix)))
    interest = _fit(model.mix, model.als.items, model.signals, matrix, run, sweeps)
    report("interest", 3, 3)
    return interest


def refit_interest(old: Interest, old_items: Indices, matrix: RatingMatrix, run: Run) -> Interest:
    """Fit the old mix to changed ratings. `old_items` are the items' old positions."""
    start = old.als.items[old_items] * (old_items != UNKNOWN)[:, None]
    return _fit(old.mix, start, old.signals, matrix, run, UPDATE_SWEEPS)


def fit_interest_like(model: Interest, matrix: RatingMatrix, run: Run) -> Interest:
    """Fit a model's mix to other entries from nothing, so that it keeps no trace of its own."""
    rank = int(model.als.items.any(axis=0).sum())
    start = ImplicitALS(matrix, model.als.confidence, run).start(max(rank, 1))
    return _fit(model.mix, start, model.signals, matrix, run, TRIAL_SWEEPS)


def interest_memory(matrix: RatingMatrix) -> int:
    """About how many bytes `fit_interest` takes, beyond the matrix itself."""
    vectors = 4 * als.default_rank(matrix) * (7 * matrix.n_columns + 4 * matrix.n_rows)
    return vectors + 16 * _head_size(matrix) ** 2 + 48 * len(matrix)


def _head_size(matrix: RatingMatrix) -> int:
    """How many items EASE takes: about 1,300 for 100,000 ratings, and 2,000 for a million."""
    return min(64 * round(2 * float(len(matrix) ** 0.2)), LARGEST_HEAD, matrix.n_columns)


def _ease(matrix: RatingMatrix, run: Run) -> ItemWeights:
    return fit_ease(matrix, _head_size(matrix), default_penalty(matrix), run.threads)


def _fit(
    mix: Mix,
    start: Floats | None,
    signals: tuple[Signal, ...],
    matrix: RatingMatrix,
    run: Run,
    sweeps: int,
) -> Interest:
    confidence, noise = als.confidence_and_noise(matrix)
    solver = ImplicitALS(matrix, confidence, run)
    start = solver.start(LANES) if start is None else start
    factors = solver.fit(start, mix.shrinkage * noise, sweeps)
    refitted = tuple(Signal.fit(each.algorithm, each.weight, matrix, run) for each in signals)
    return replace(Interest.mixed(mix, factors, _ease(matrix, run), matrix), signals=refitted)


def _best_als(matrix: RatingMatrix, evaluator: HoldoutEvaluator, run: Run) -> _Candidate:
    """The best penalty for many factors and for few: few win when the pattern is plain."""
    confidence, noise = als.confidence_and_noise(matrix)
    solver, widest = ImplicitALS(matrix, confidence, run), als.default_rank(matrix)
    start, no_ease = solver.start(widest), ItemWeights.none(matrix.n_columns)

    def candidate(rank: int, rung: int) -> _Candidate:
        factors = solver.fit(start[:, :rank], SHRINKAGES[rung] * noise, TRIAL_SWEEPS)
        model = Interest.mixed(Mix(SHRINKAGES[rung], tail_als=1), factors, no_ease, matrix)
        return _Candidate(model, evaluator.trial(model))

    first = rung = int(np.abs(np.array(SHRINKAGES) - als.default_shrinkage(matrix)).argmin())
    best = candidate(widest, rung)
    for step in (1, -1):
        while rung + step in range(len(SHRINKAGES)):
            if not (rival := candidate(widest, rung + step)).beats(best):
                break
            best, rung = rival, rung + step
        if rung != first:
            break
    for rank in (widest // 4, widest // 8):
        narrow = candidate(rank, max(rung - 2, 0))
        best = narrow if narrow.beats(best) else best
    return best


def _best_mix(
    best: _Candidate, matrix: RatingMatrix, evaluator: HoldoutEvaluator, run: Run
) -> Interest:
    """The mean of the mixes that validation cannot tell from the best, which is steadier."""
    ease, idle = _ease(matrix, run), _idle_als(matrix)
    trials = [
        best.trial,
        evaluator.trial(Interest.mixed(Mix(1, ease=1), idle, ease, matrix)),
        evaluator.trial(Interest.mixed(Mix(1, popularity=1), idle, best.model.ease, matrix)),
    ]
    units, pool = np.array([*map(_unit, trials)]), pooled([one.lists for one in trials])
    parts = np.array([scores_of(one, pool) for one in trials]) * units[:, None, None]
    parts[1] = np.where(ease.slots[pool] == UNKNOWN, parts[0], parts[1])
    gains, absent = evaluator.gains(pool), np.where(pool == UNKNOWN, np.inf, 0)

    def quality(shares: Doubles) -> Doubles:
        order = np.argsort(absent - np.tensordot(shares, parts, 1))
        return evaluator.quality(np.take_along_axis(gains, order, 1))

    qualities = [quality(shares) for shares in SHARES]
    top = max(qualities, key=np.mean)
    # If no history is long, ALS leads by more than so few hidden ratings can show.
    typical_length = np.average(matrix.row_counts, weights=matrix.row_counts)
    prior = 30 * min(10 / typical_length, 1) ** 2 * (1 - SHARES[:, 0])
    odds = np.exp([-0.5 * lead(top, one) ** 2 for one in qualities] - prior)
    shares = odds / odds.sum() @ SHARES
    head_als, eased, popular = (shares * units).tolist()
    mix = Mix(best.model.mix.shrinkage, head_als, (1 - shares[2]) * units[0], eased, popular)
    return Interest.mixed(mix, best.model.als, ease, matrix)


def _with_signals(
    model: Interest, holdout: Holdout, evaluator: HoldoutEvaluator, run: Run
) -> Interest:
    """The model, with each further signal at the weight that helps most, if one clearly does."""
    matrix, no_ease = holdout.rest, ItemWeights.none(holdout.rest.n_columns)
    for algorithm in SIGNALS:
        signal = Signal.fit(algorithm, 1.0, matrix, run)
        nothing = Interest.mixed(Mix(1), _idle_als(matrix), no_ease, matrix)
        unit = _unit(evaluator.trial(replace(nothing, signals=(signal,))))
        weighted = (signal._replace(weight=weight * unit) for weight in SIGNAL_WEIGHTS)
        rivals = (replace(model, signals=(*model.signals, each)) for each in weighted)
        tried = (_Candidate(rival, evaluator.trial(rival)) for rival in rivals)
        best = max(tried, key=lambda candidate: candidate.trial.quality.mean())
        model = best.model if best.beats(_Candidate(model, evaluator.trial(model))) else model
    return model


def _unit(trial: Trial) -> float:
    """The weight at which a part's top items score 1."""
    return float(1 / max(scores_of(trial, trial.lists).mean(), 1e-6))


def _idle_als(matrix: RatingMatrix) -> ItemFactors:
    items = np.zeros((matrix.n_columns, LANES), np.float32)
    return ItemFactors(items, np.ones(LANES, np.float32), 1.0)
