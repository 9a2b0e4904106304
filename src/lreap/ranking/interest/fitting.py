"""Choosing the interest model's size and mix by validation, and fitting it.

No one part wins everywhere. Links lead once users have a few dozen ratings, strongly penalised ALS
when they have about ten, and popularity when that is all the pattern there is.
"""

import logging
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lreap.arrays import UNKNOWN, Doubles, Floats, Indices
from lreap.data.matrix import RatingMatrix
from lreap.data.splitters import Holdout
from lreap.data.tails import LARGE_CATALOGUE, modelled_items
from lreap.kernels.simd import LANES
from lreap.models.content.features import ItemFeatures
from lreap.models.implicit import als
from lreap.models.implicit.als import ImplicitALS, ItemFactors
from lreap.ranking.interest import content_fitting
from lreap.ranking.interest.links import (
    DAMPED,
    PLAIN,
    WIDE,
    Linking,
    Links,
    fit_links,
    head_share,
    head_size,
)
from lreap.ranking.interest.model import Interest, Mix
from lreap.ranking.interest.signals import SIGNALS, Signal
from lreap.ranking.interest.validation import HoldoutEvaluator, Trial, lead, pooled, scores_of
from lreap.training.trainer import Progress, Run

log = logging.getLogger(__name__)

TRIAL_SWEEPS, FINAL_SWEEPS, UPDATE_SWEEPS = 4, 4, 2
# Penalties to try, as multiples of the level of noise.
SHRINKAGES = (0.2, 0.3, 0.42, 0.56, 0.75, 1.0, 1.3, 1.65, 2.2, 3.0)
# The lead, in standard errors, that it takes to move on from a first guess.
CLEAR_LEAD = 1.0
# Shares of ALS, links and popularity. Popularity always has some, for users with no ratings.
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
UNVALIDATED = Mix(0.56, als=0.5, links=1, popularity=0.05)
# The shares of the ratings in EASE's head at which it is worth trying, the first guess, and sure.
HEAD_TRIED, HEAD_GUESSED, HEAD_SURE = 0.5, 0.6, 0.9
# From this mean length of a history, wide neighbourhoods are the first guess.
LONG_HISTORY = 20
# A large catalogue may have more niches than the usual factors can hold.
LARGE_RANK = 256


class _Candidate(NamedTuple):
    model: Interest
    trial: Trial

    def beats(self, rival: "_Candidate") -> bool:
        return lead(self.trial.quality, rival.trial.quality) > CLEAR_LEAD


def fit_interest(
    matrix: RatingMatrix,
    holdout: Holdout,
    run: Run,
    progress: Progress | None = None,
    features: ItemFeatures | None = None,
) -> Interest:
    """Choose a mix on the holdout, and then fit it to all the ratings."""
    if len(holdout.users) < FEWEST_VALIDATED:
        interest = _fit(UNVALIDATED, None, (), matrix, run, FINAL_SWEEPS)
        return content_fitting.with_content(interest, None, features, matrix, run)
    evaluator, report = HoldoutEvaluator(holdout), progress or (lambda *_: None)
    report("interest", 0, 3)
    best = _best_als(holdout.rest, evaluator, run)
    report("interest", 1, 3)
    model = _with_signals(_best_mix(best, holdout.rest, evaluator, run), holdout, evaluator, run)
    if features:
        content = content_fitting.best_for_new_items(model, features, holdout.rest, run)
        model = content_fitting.best_for_rare_items(replace(model, content=content), evaluator)
    report("interest", 2, 3)
    # Short histories get a high confidence, under which the factors settle more slowly.
    sweeps = round(FINAL_SWEEPS * (1 + 3 * als.shortness(matrix)))
    interest = _fit(model.mix, model.als.items, model.signals, matrix, run, sweeps)
    report("interest", 3, 3)
    return content_fitting.with_content(interest, model.content, features, matrix, run)


def refit_interest(
    old: Interest,
    old_items: Indices,
    matrix: RatingMatrix,
    run: Run,
    features: ItemFeatures | None = None,
) -> Interest:
    """Fit the old mix to changed ratings. `old_items` are the items' old positions."""
    start = old.als.items[old_items] * (old_items != UNKNOWN)[:, None]
    interest = _fit(old.mix, start, old.signals, matrix, run, UPDATE_SWEEPS)
    earlier = np.append(old.content.counts, 0)[old_items] if old.content else None
    return content_fitting.with_content(interest, old.content, features, matrix, run, earlier)


def fit_interest_like(model: Interest, matrix: RatingMatrix, run: Run) -> Interest:
    """Fit a model's mix to other entries from nothing, so that it keeps no trace of its own."""
    rank = int(model.als.items.any(axis=0).sum())
    start = _Factoriser(matrix, run).start(max(rank, 1))
    return _fit(model.mix, start, model.signals, matrix, run, TRIAL_SWEEPS)


def links_alone(matrix: RatingMatrix, run: Run) -> Interest:
    """The quickest model that is good, for trials of other things."""
    how = Linking() if head_share(matrix) > HEAD_GUESSED else PLAIN
    links = fit_links(matrix, how, run.threads, with_tail=not how.head)
    return Interest.mixed(Mix(1, links=1), _idle_als(matrix), links, matrix)


def interest_memory(matrix: RatingMatrix) -> int:
    """About how many bytes `fit_interest` takes, beyond the matrix itself."""
    items = 3 * matrix.n_columns + 5 * int(modelled_items(matrix).sum())
    vectors = 4 * max(_ranks(matrix)) * (items + 4 * matrix.n_rows)
    links = 16 * head_size(matrix) ** 2 + 40 * min(25 * len(matrix), 300 * matrix.n_columns)
    return vectors + links + 48 * len(matrix)


def _ranks(matrix: RatingMatrix) -> list[int]:
    """The first guess at the number of factors, and then its rivals."""
    usual, large = als.default_rank(matrix), modelled_items(matrix).sum() >= LARGE_CATALOGUE
    return [usual, usual // 4, usual // 8, *[LARGE_RANK] * bool(large)]


class _Factoriser:
    """ALS on the items that are worth a vector. The others get zeros."""

    def __init__(self, matrix: RatingMatrix, run: Run) -> None:
        self._items = modelled_items(matrix)
        core = matrix.of_columns(self._items)
        confidence, self._noise = als.confidence_and_noise(core)
        self._solver = ImplicitALS(core, confidence, run)

    def start(self, rank: int) -> Floats:
        return als.spread(self._solver.start(rank), self._items)

    def fit(self, start: Floats, shrinkage: float, sweeps: int) -> ItemFactors:
        factors = self._solver.fit(start[self._items], shrinkage * self._noise, sweeps)
        return replace(factors, items=als.spread(factors.items, self._items))


def _fit(
    mix: Mix,
    start: Floats | None,
    signals: tuple[Signal, ...],
    matrix: RatingMatrix,
    run: Run,
    sweeps: int,
) -> Interest:
    solver = _Factoriser(matrix, run)
    factors = solver.fit(solver.start(LANES) if start is None else start, mix.shrinkage, sweeps)
    links = fit_links(matrix, mix.linking, run.threads)
    refitted = tuple(Signal.fit(each.algorithm, each.weight, matrix, run) for each in signals)
    return replace(Interest.mixed(mix, factors, links, matrix), signals=refitted)


def _best_als(matrix: RatingMatrix, evaluator: HoldoutEvaluator, run: Run) -> _Candidate:
    """The best penalty, and then the best rank. Few factors win when the pattern is plain."""
    solver, (usual, *ranks) = _Factoriser(matrix, run), _ranks(matrix)
    start, no_links = solver.start(max(usual, *ranks)), Links.none(matrix.n_columns)

    def candidate(rank: int, rung: int) -> _Candidate:
        factors = solver.fit(start[:, :rank], SHRINKAGES[rung], TRIAL_SWEEPS)
        model = Interest.mixed(Mix(SHRINKAGES[rung], als=1), factors, no_links, matrix)
        return _Candidate(model, evaluator.trial(model))

    first = rung = int(np.abs(np.array(SHRINKAGES) - als.default_shrinkage(matrix)).argmin())
    best = candidate(usual, rung)
    for step in (1, -1):
        while rung + step in range(len(SHRINKAGES)):
            if not (rival := candidate(usual, rung + step)).beats(best):
                break
            best, rung = rival, rung + step
        if rung != first:
            break
    for rank in ranks:
        rival = candidate(rank, max(rung - 2, 0) if rank < usual else rung)
        best = rival if rival.beats(best) else best
    return best


def _best_links(matrix: RatingMatrix, evaluator: HoldoutEvaluator, run: Run) -> _Candidate:
    """EASE for the head wins where few items have most of the ratings."""
    share, idle = head_share(matrix), _idle_als(matrix)

    def candidate(how: Linking) -> _Candidate:
        # A thin tail is in too few lists to change the verdict.
        links = fit_links(matrix, how, run.threads, with_tail=share < HEAD_SURE)
        model = Interest.mixed(Mix(1, links=1, linking=how), idle, links, matrix)
        return _Candidate(model, evaluator.trial(model))

    if share > HEAD_GUESSED:
        choices = [Linking(), PLAIN][: 1 + (share < HEAD_SURE)]
    else:
        long = len(matrix) >= LONG_HISTORY * np.count_nonzero(matrix.row_counts)
        choices = [*[WIDE] * bool(long), PLAIN, Linking() if share > HEAD_TRIED else DAMPED]
    candidates = map(candidate, choices)
    best = next(candidates)
    for rival in candidates:
        best = rival if rival.beats(best) else best
    return best


def _best_mix(
    best: _Candidate, matrix: RatingMatrix, evaluator: HoldoutEvaluator, run: Run
) -> Interest:
    """The mean of the mixes that validation cannot tell from the best, which is steadier."""
    linked = _best_links(matrix, evaluator, run)
    popular = Interest.mixed(Mix(1, popularity=1), _idle_als(matrix), best.model.links, matrix)
    trials = [best.trial, linked.trial, evaluator.trial(popular)]
    units, pool = np.array([*map(_unit, trials)]), pooled([one.lists for one in trials])
    parts = np.array([scores_of(one, pool) for one in trials]) * units[:, None, None]
    gains, absent = evaluator.gains(pool), np.where(pool == UNKNOWN, np.inf, 0)

    def quality(shares: Doubles) -> Doubles:
        order = np.argsort(absent - np.tensordot(shares, parts, 1))
        return evaluator.quality(np.take_along_axis(gains, order, 1))

    qualities = [quality(shares) for shares in SHARES]
    top = max(qualities, key=np.mean)
    # If no history is long, ALS leads by more than so few hidden ratings can show.
    typical_length = np.average(matrix.row_counts, weights=matrix.row_counts)
    prior = 30 * min(10 / typical_length, 1) ** 2 * (1 - SHARES[:, 0])
    if not linked.model.mix.linking.head and trials[2].quality.mean() < qualities[0].mean() / 2:
        # Where popularity says this little, it is not worth burying the tail for.
        prior += 20 * SHARES[:, 2]
    odds = np.exp([-0.5 * lead(top, one) ** 2 for one in qualities] - prior)
    # Links keep a trace of weight, since the features learn from them.
    shares = np.maximum(odds / odds.sum() @ SHARES, [0, 1e-4, 0])
    weights = dict(zip(("als", "links", "popularity"), (shares * units).tolist(), strict=True))
    mix = linked.model.mix._replace(shrinkage=best.model.mix.shrinkage, **weights)
    return Interest.mixed(mix, best.model.als, linked.model.links, matrix)


def _with_signals(
    model: Interest, holdout: Holdout, evaluator: HoldoutEvaluator, run: Run
) -> Interest:
    """The model, with each further signal at the weight that helps most, if one clearly does."""
    matrix, no_links = holdout.rest, Links.none(holdout.rest.n_columns)
    for algorithm in SIGNALS:
        signal = Signal.fit(algorithm, 1.0, matrix, run)
        nothing = Interest.mixed(Mix(1), _idle_als(matrix), no_links, matrix)
        unit = _unit(evaluator.trial(replace(nothing, signals=(signal,))))
        weighted = (signal._replace(weight=weight * unit) for weight in SIGNAL_WEIGHTS)
        rivals = (replace(model, signals=(*model.signals, each)) for each in weighted)
        tried = (_Candidate(rival, evaluator.trial(rival)) for rival in rivals)
        best = max(tried, key=lambda candidate: candidate.trial.quality.mean())
        helps = best.beats(_Candidate(model, evaluator.trial(model)))
        log.info(
            "The signal %s %s.", algorithm.name, "is kept" if helps else "does not clearly help"
        )
        model = best.model if helps else model
    return model


def _unit(trial: Trial) -> float:
    """The weight at which a part's top items score 1."""
    return float(1 / max(scores_of(trial, trial.lists).mean(), 1e-6))


def _idle_als(matrix: RatingMatrix) -> ItemFactors:
    items = np.zeros((matrix.n_columns, LANES), np.float32)
    return ItemFactors(items, np.ones(LANES, np.float32), 1.0)
