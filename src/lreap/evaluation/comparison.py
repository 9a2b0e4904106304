"""`evaluate`: several models, on the same splits."""

import logging
from collections.abc import Iterable, Mapping
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any

from lreap.checks import share, whole_number
from lreap.data.dataset import Dataset
from lreap.errors import LreapError
from lreap.evaluation import splits
from lreap.evaluation.assessment import Assessment
from lreap.evaluation.jobs import Runner
from lreap.evaluation.outcome import Evaluation, summarise
from lreap.evaluation.splits import Split
from lreap.io.diagnostics import note_few_ratings
from lreap.io.reading import read_ratings
from lreap.limits import MAX_ITEMS, MAX_REPEATS, MAX_SEED, MAX_TRIALS
from lreap.recommender.estimators import algorithm_named
from lreap.training.algorithm import Algorithm
from lreap.training.loop import Progress

log = logging.getLogger(__name__)

DEFAULT_MODELS = ("lreap", "bpmf", "rsvd", "bias", "popularity")
EVENT_MODELS = ("lreap", "ease", "als", "item-knn", "popularity")


def evaluate(
    ratings: Any,
    models: Any = None,
    *,
    implicit: bool = False,
    given: int | None = None,
    holdout: float | None = None,
    by_time: float | None = None,
    test: Any = None,
    repeats: int = 1,
    k: int = 10,
    lists: bool = False,
    trials: int = 0,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress | None = None,
    executor: Executor | None = None,
) -> Evaluation:
    """Fit each model on a part of `ratings`, and measure how well it ranks the rest.

    `models` is one model, a list, or a dict by the names to show. A model is a name, an algorithm
    such as `LREAP(anchors=4)`, or your own object: one whose `fit(frame)` returns, or leaves it as,
    something with `predict(users, items)`. With `implicit`, ratings may be events without stars,
    and lists are scored.

    Choose one split: `given` training ratings a user, a random `holdout` share, the latest
    `by_time` share, or your own `test` ratings. Repeat r uses `seed` + r for its split and fits.
    NDCG is cut off at `k`. `lists` also scores top-`k` lists from the whole catalogue. With
    `trials`, each built-in model is first tuned on the training part. Fits run on a
    `concurrent.futures` `executor` if there is one, with the same results.
    """
    data = read_ratings(ratings, implicit=implicit)
    note_few_ratings(data)
    test = None if test is None else read_ratings(test, implicit=data.events is not None)
    plan = Plan(given, holdout, by_time, test, repeats, k, lists, trials, seed)
    runner = Runner(executor, threads, progress=progress)
    return compare(
        named_models(default_models(data) if models is None else models), data, plan, runner
    )


def default_models(ratings: Dataset) -> tuple[str, ...]:
    return DEFAULT_MODELS if ratings.has_stars else EVENT_MODELS


@dataclass(frozen=True)
class Plan:
    """How models are compared. The fields are `evaluate`'s, and the settings not to tune."""

    given: int | None
    holdout: float | None
    by_time: float | None
    test: Any
    repeats: int
    k: int
    lists: bool
    trials: int
    seed: int
    fixed: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if sum(way is not None for way in (self.given, self.holdout, self.by_time, self.test)) != 1:
            raise LreapError(
                "Choose exactly one way to split the ratings: given, holdout, by_time or test. "
                "holdout=0.2 is a usual choice."
            )
        whole_number("repeats", self.repeats, 1, MAX_REPEATS)
        whole_number("k", self.k, 1, MAX_ITEMS)
        whole_number("trials", self.trials, 0, MAX_TRIALS)
        whole_number("seed", self.seed, 0, MAX_SEED - self.repeats + 1)

    @property
    def seeds(self) -> range:
        return range(self.seed, self.seed + self.repeats)

    def split(self, ratings: Dataset) -> tuple[list[Split], str]:
        """A split for each seed, and how they were made, in words."""
        if self.given is not None:
            n = whole_number("given", self.given, 1, MAX_ITEMS)
            return [splits.given_n(ratings, n, seed) for seed in self.seeds], (
                f"Given-{n}: train on {n} random ratings of each user who has at least "
                f"{n + splits.LEAST_TEST_RATINGS}, and test on their others."
            )
        if self.holdout is not None:
            part = share("holdout", self.holdout, strict=True)
            made = [splits.random_share(ratings, part, seed) for seed in self.seeds]
            return made, f"Test on a random {100 * part:g}% of the ratings."
        if self.by_time is not None:
            split = splits.latest_share(ratings, share("by_time", self.by_time, strict=True))
            words = f"Test on the latest {split.testing.mean():.1%} of the ratings."
            return [split] * self.repeats, words
        split = splits.own_test(ratings, self.test)
        return [split] * self.repeats, "Test on the given test ratings."


def compare(models: Mapping[str, Any], ratings: Dataset, plan: Plan, runner: Runner) -> Evaluation:
    made, how = plan.split(ratings)
    counts = [split.counts() for split in made]
    lists = plan.lists or not made[0].ratings.starred.all()
    unordered = any(count["users_with_nothing_to_order"] == count["users"] for count in counts)
    if unordered and made[0].test.has_stars:
        log.warning(
            "No user has two different test ratings, so there are no preferences to test, and "
            "every model's NDCG is 1."
        )
    by_model = runner.run_groups(
        {
            name: [
                Assessment(name, model, split, seed, plan.k, plan.trials, plan.fixed, lists)
                for split, seed in zip(made, plan.seeds, strict=True)
            ]
            for name, model in models.items()
        }
    )
    if plan.repeats > 1:
        how += f" Figures are means of {plan.repeats} repeats."
    if plan.trials:
        how += (
            f" Built-in models are tuned in {plan.trials} trials on a fifth of the training "
            "ratings, then fitted on all of them."
        )
    return summarise(by_model, counts, how, made[0].ratings.scale, plan.k)


def named_models(models: Any) -> dict[str, Any]:
    """The models by the names to show, with each built-in name turned into its algorithm."""
    if isinstance(models, Mapping):
        named = {str(name): _model(model) for name, model in models.items()}
    else:
        several = isinstance(models, Iterable) and not isinstance(models, str)
        named = {}
        for model in map(_model, models if several and not hasattr(models, "fit") else [models]):
            name = model.name if isinstance(model, Algorithm) else type(model).__name__
            if name in named:
                raise LreapError(
                    f"Two models are called {name}. List it once or, in Python, pass a dict that "
                    "gives each its own name."
                )
            named[name] = model
    if not named:
        raise LreapError("There are no models to evaluate. Name at least one.")
    return named


def _model(model: Any) -> Any:
    if isinstance(model, str):
        return algorithm_named(model)
    if isinstance(model, type) or not hasattr(model, "fit"):
        raise LreapError(
            f"{model!r} cannot be evaluated. Pass a model's name, or an unfitted object with a "
            "fit method, such as lreap.LREAP()."
        )
    return model
