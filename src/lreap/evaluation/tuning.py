"""Choosing a model's settings on a validation part of its training ratings."""

import logging
from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from lreap.arrays import Array
from lreap.checks import whole_number
from lreap.data.log import EventLog
from lreap.data.weights import with_given_weights
from lreap.errors import LreapError
from lreap.evaluation.fits import fit_on, fit_scorer, has_training_data
from lreap.evaluation.jobs import Result, Runner, staged
from lreap.evaluation.measures import list_figures
from lreap.evaluation.split import Split
from lreap.evaluation.tuned_on import sample_of
from lreap.evaluation.validation import CUT_OFF, LIST_NDCG, Aim, validation_scores, winner
from lreap.io.catalogue import read_catalogue
from lreap.io.reading import read_ratings
from lreap.io.users import read_users
from lreap.limits import MAX_SEED, MAX_TRIALS
from lreap.recommender.estimators import algorithm_named
from lreap.storage import PathLike
from lreap.training.algorithm import Algorithm
from lreap.training.loop import Progress
from lreap.training.settings import Setting, Value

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
        try:
            algorithm, by_user = self._scores(threads, progress)
        except LreapError as error:
            failure = {"settings": self.algorithm.settings(), "score": None, "error": str(error)}
            return Result(failure, {})
        facts = {"settings": algorithm.settings(), "score": float(by_user.mean())}
        return Result(facts, {"by_user": by_user})

    def _scores(self, threads: int, progress: Progress | None) -> tuple[Algorithm, Array]:
        """The settings as filled in, and each user's score."""
        split = self.split
        if self.measure != LIST_NDCG:
            algorithm, score, _ = fit_scorer(split, self.algorithm, self.seed, threads, progress)
            return algorithm, validation_scores(score, split, self.measure)
        fit = fit_on(split, self.algorithm, True, self.seed, threads, progress)
        by_user = list_figures(fit, split, [CUT_OFF]).arrays["list_ndcg"]
        if np.isnan(by_user).all():
            raise LreapError("No user with a history likes a held-out item, so no list can score.")
        return fit.model.algorithm, by_user[~np.isnan(by_user)]


class Search(NamedTuple):
    """The `best` algorithm, its place in `trials`, and each one's `settings` and `score`.

    `searched` names the settings that the trials varied.
    """

    best: Algorithm
    winner: int
    measure: str
    trials: list[dict[str, Any]]
    searched: list[str]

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
    items: Any = None,
    users: Any = None,
    event_weights: Mapping[str, float] | None = None,
    lists: bool = False,
    by_time: float | None = None,
    leave_last: bool = False,
    next_basket: bool = False,
    trials: int = 20,
    seed: int = 0,
    threads: int | None = None,
    folder: PathLike | None = None,
    progress: Progress | None = None,
    executor: Executor | None = None,
) -> Algorithm:
    """Search for a model's best settings, and return the model with them, ready to `fit`.

    Each of the `trials` fits one choice of settings. The first is the model as given, and it wins
    unless another is clearly better. Settings that differ from their defaults stay fixed.

    By default, a trial is scored on how well it orders a held-back fifth of `ratings`. These score
    its lists instead:

    - `lists`: for that fifth.
    - `by_time`: for this latest share of the events.
    - `leave_last`: for each user's last item.
    - `next_basket`: for each user's next basket.

    Models such as `als` are always tuned on lists, and so are events without ratings. The ranker's
    settings are searched only for lists. `implicit`, `items`, `users` and `event_weights` are as
    for `fit`.

    A `folder` keeps the finished trials, so that a search can go on after a stop, or with more
    trials. A `concurrent.futures` `executor` runs them side by side. The result depends on the
    `seed` and on Optuna's version, but not on `threads` or the executor.
    """
    algorithm = algorithm_named(model) if isinstance(model, str) else model
    if not isinstance(algorithm, Algorithm):
        raise LreapError(f"tune takes a model's name or an lreap algorithm, not {model!r}.")
    ratings = with_items(read_ratings(ratings, implicit=implicit), items)
    ratings = with_given_weights(with_attributes(ratings, users), event_weights)
    runner = Runner(executor, threads, Path(folder) if folder else None, progress)
    aim = Aim(lists, by_time, leave_last, next_basket)
    found = search(algorithm, ratings, trials, seed, runner, aim=aim)
    log.info("%s", found.summary())
    return found.best


def with_attributes(ratings: EventLog, users: Any) -> EventLog:
    """The ratings with users' attributes, which then go with every part of them."""
    if users is None:
        return ratings
    return replace(ratings, attributes=read_users(users, ratings.users))


def with_items(ratings: EventLog, items: Any) -> EventLog:
    """The ratings with a catalogue, which then goes with every part of them."""
    return (
        ratings
        if items is None
        else replace(ratings, catalogue=read_catalogue(items, ratings.items))
    )


def search_space(
    algorithm: Algorithm, fixed: Collection[str] = (), lists: bool = False
) -> dict[str, Setting]:
    """The settings that declare a range, less those that are `fixed` or off their defaults.

    The ranker's are among them only when tuning for `lists`.
    """
    left_out = {*fixed, *(() if lists else algorithm.list_settings)}
    return {
        name: declared
        for name, declared in algorithm.declared().items()
        if declared.search and name not in left_out and getattr(algorithm, name) == declared.default
    }


def search(
    algorithm: Algorithm,
    ratings: EventLog,
    trials: int,
    seed: int,
    runner: Runner,
    fixed: Collection[str] = (),
    aim: Aim | None = None,
) -> Search:
    """Try the algorithm as it is, then random settings, then those that Optuna's TPE proposes."""
    trials, seed = (
        whole_number("trials", trials, 1, MAX_TRIALS),
        whole_number("seed", seed, 0, MAX_SEED),
    )
    split, measure = (aim or Aim()).validation(algorithm, ratings, seed)
    if not has_training_data(split, algorithm):
        fixed = {*fixed, *algorithm.training_settings()}
    space = search_space(algorithm, fixed, lists=measure == LIST_NDCG)
    if not space:
        raise LreapError(
            f"The model {algorithm.name} has no free setting to tune. Fit it as it is."
        )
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
    # Settings that stay as they were owe nothing to these ratings.
    chosen = jobs[best].algorithm.with_tuned_on(sample_of(ratings)) if best else algorithm
    return Search(chosen, best, measure, [result.facts for result in results], list(space))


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
