"""Choosing a model's settings on a validation part of its training ratings."""

import logging
from collections.abc import Collection, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from lreap.arrays import Array
from lreap.checks import whole_number
from lreap.data.dataset import Dataset, select
from lreap.data.matrix import RatingMatrix
from lreap.errors import LreapError
from lreap.evaluation.fits import fit_on
from lreap.evaluation.jobs import Result, Runner, staged
from lreap.evaluation.measures import list_figures
from lreap.evaluation.splits import Split, validation
from lreap.evaluation.validation import CUT_OFF, LIST_NDCG, measure_for, validation_scores, winner
from lreap.io.reading import read_ratings
from lreap.limits import MAX_SEED, MAX_TRIALS
from lreap.ranking.taste import TrainingSet
from lreap.recommender.estimators import algorithm_named
from lreap.storage import PathLike
from lreap.training.algorithm import Algorithm
from lreap.training.loop import Progress, train
from lreap.training.settings import Setting, Value
from lreap.training.threads import thread_pool
from lreap.training.trainer import Run

log = logging.getLogger(__name__)

# Trials that are proposed together, and so can run at once. Were it the number of workers, the
# result would depend on that number.
_ROUND = 4


@dataclass(frozen=True)
class Trial:
    """The job of scoring one choice of settings. A fit that is refused or diverges has no score."""

    algorithm: Algorithm
    split: Split
    measure: str
    seed: int

    @property
    def name(self) -> str:
        return self.algorithm.name

    def identity(self) -> object:
        return [self.algorithm.settings(), self.split.digest, self.measure, self.seed]

    def run(self, threads: int, progress: Progress | None) -> Result:
        facts: dict[str, Any] = {"settings": self.algorithm.settings(), "score": None}
        try:
            with thread_pool(threads) as pool:
                run, algorithm = Run(self.seed, pool), self.algorithm
                if len(matrix := _learnt_from(algorithm, self.split)):
                    algorithm = algorithm.resolved(matrix, run)
                facts["settings"] = algorithm.settings()
                if self.measure == LIST_NDCG:
                    by_user = self._list_scores(threads, progress)
                else:
                    scorer = train(algorithm, matrix, run, progress)
                    by_user = validation_scores(scorer, self.split, self.measure)
        except LreapError as error:
            return Result(facts | {"error": str(error)}, {})
        return Result(facts | {"score": float(by_user.mean())}, {"by_user": by_user})

    def _list_scores(self, threads: int, progress: Progress | None) -> Array:
        fit = fit_on(self.split, self.algorithm, True, self.seed, threads, progress)
        by_user = list_figures(fit, self.split, CUT_OFF).arrays["list_ndcg"]
        if np.isnan(by_user).all():
            raise LreapError("No user with a history likes a held-out item, so no list can score.")
        return np.asarray(by_user[~np.isnan(by_user)])


class Search(NamedTuple):
    """The `best` algorithm, its place in `trials`, and each one's `settings` and `score`."""

    best: Algorithm
    winner: int
    measure: str
    trials: list[dict[str, Any]]

    def summary(self) -> str:
        first, chosen = self.trials[0]["score"], self.trials[self.winner]["score"]
        score = f"validation {self.measure} of {chosen:.4f}"
        if self.winner == 0:
            return f"No trial is clearly above the starting settings' {score}, so they stay."
        start = "failed" if first is None else f"score {first:.4f}"
        return f"Trial {self.winner + 1} wins, with a {score}. The starting settings {start}."


def tune(
    ratings: Any,
    model: str | Algorithm = "lreap",
    *,
    implicit: bool = False,
    trials: int = 20,
    seed: int = 0,
    threads: int | None = None,
    folder: PathLike | None = None,
    progress: Progress | None = None,
    executor: Executor | None = None,
) -> Algorithm:
    """The model with the settings that best rank a held-out fifth of `ratings`, ready to `fit`.

    With `implicit`, they may be events without stars. There, and for models such as `als`, the
    settings are those that make the best lists.

    The first of the `trials` is the model as given, and it wins unless another is clearly better.
    Settings that differ from their defaults stay fixed. Trials are kept in `folder`, if there is
    one, so that a search that was stopped, or is given more trials, goes on. They run on a
    `concurrent.futures` `executor` if there is one. The result depends on the `seed`, and not on
    `threads` or the executor.
    """
    algorithm = algorithm_named(model) if isinstance(model, str) else model
    if not isinstance(algorithm, Algorithm):
        raise LreapError(f"tune takes a model's name or an lreap algorithm, not {model!r}.")
    ratings = read_ratings(ratings, implicit=implicit)
    runner = Runner(executor, threads, Path(folder) if folder else None, progress)
    found = search(algorithm, ratings, trials, seed, runner)
    log.info("%s", found.summary())
    return found.best


def search_space(algorithm: Algorithm, fixed: Collection[str] = ()) -> dict[str, Setting]:
    """The settings that declare a range, less those that are `fixed` or off their defaults."""
    return {
        name: declared
        for name, declared in algorithm.offered().items()
        if declared.search and name not in fixed and getattr(algorithm, name) == declared.default
    }


def search(
    algorithm: Algorithm,
    ratings: Dataset,
    trials: int,
    seed: int,
    runner: Runner,
    fixed: Collection[str] = (),
) -> Search:
    """Try the algorithm as it is, then random settings, then those that Optuna's TPE proposes."""
    trials, seed = (
        whole_number("trials", trials, 1, MAX_TRIALS),
        whole_number("seed", seed, 0, MAX_SEED),
    )
    space = search_space(algorithm, fixed)
    if not space:
        raise LreapError(
            f"The model {algorithm.name} has no free setting to tune. Fit it as it is."
        )
    if algorithm.implicit or not ratings.has_stars:
        split, measure = validation(ratings, seed), LIST_NDCG
    else:
        split = validation(replace(select(ratings, ratings.starred), events=None), seed)
        measure = measure_for(split)
    if not (len(_learnt_from(algorithm, split)) or algorithm.needs_stars):
        log.warning(
            "The settings of %s act on ratings, and these events have none, so only the first "
            "trial is run. Each fit learns the weights of its lists. als and ease can be tuned.",
            algorithm.name,
        )
        trials = 1
    jobs: list[Trial] = []
    results: list[Result] = []
    for first in range(0, trials, _ROUND):
        last = min(first + _ROUND, trials)
        for number in range(first, last):
            changes = _propose(space, results, seed, number) if number else {}
            jobs.append(Trial(algorithm.with_settings(changes), split, measure, seed))
        stage = staged(runner.progress, f"Trials {first + 1}-{last} of {trials}")
        results += replace(runner, progress=stage).run(jobs[first:])
    if not any(result.arrays for result in results):
        raise LreapError(f"Every trial failed. The first said: {results[0].facts['error']}")
    best = winner([result.arrays.get("by_user") for result in results])
    return Search(jobs[best].algorithm, best, measure, [result.facts for result in results])


def _learnt_from(algorithm: Algorithm, split: Split) -> RatingMatrix:
    return TrainingSet.of(algorithm, split.matrix).matrix


def _propose(
    space: dict[str, Setting], history: Sequence[Result], seed: int, number: int
) -> dict[str, Value]:
    """Settings for one trial. A fresh study each time makes them a pure function of the history."""
    import optuna  # slow to import, and an untuned evaluation does without it

    ranges = {name: _distribution(declared) for name, declared in space.items()}
    own_seed = int(np.random.SeedSequence([seed, number]).generate_state(1)[0])
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    try:
        sampler = optuna.samplers.TPESampler(n_startup_trials=_ROUND, seed=own_seed)
        study = optuna.create_study(direction="maximize", sampler=sampler)
    finally:
        optuna.logging.set_verbosity(verbosity)
    for outcome, _ in history:
        point = {name: _nearest(space[name], outcome["settings"][name]) for name in space}
        score = outcome["score"] or 0.0
        study.add_trial(optuna.trial.create_trial(params=point, distributions=ranges, value=score))
    return {
        name: float(f"{value:.3g}") if isinstance(value, float) else value
        for name, value in study.ask(ranges).params.items()
    }


def _distribution(declared: Setting) -> Any:
    from optuna import distributions

    if declared.kind in (str, bool):
        return distributions.CategoricalDistribution(declared.search)
    low, high = declared.search
    if declared.kind is int:
        return distributions.IntDistribution(low, high, log=low > 0)
    return distributions.FloatDistribution(low, high, log=low > 0)


def _nearest(declared: Setting, value: Any) -> Any:
    """The closest point of the search range, outside which a default may lie."""
    if value is None or declared.kind in (str, bool):
        return value if value in declared.search else declared.search[0]
    return min(max(value, declared.search[0]), declared.search[1])
