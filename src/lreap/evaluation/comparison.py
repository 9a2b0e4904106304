"""`evaluate`: several models, on the same splits."""

import logging
from collections.abc import Iterable, Mapping
from concurrent.futures import Executor
from dataclasses import replace
from typing import Any

import pandas as pd

from lreap.data.log import EventLog
from lreap.data.sessions import has_sessions
from lreap.data.views import to_matrix
from lreap.data.weights import with_given_weights
from lreap.errors import LreapError
from lreap.evaluation import aggregates, definitions, saved
from lreap.evaluation.assessment import Assessment
from lreap.evaluation.jobs import Runner
from lreap.evaluation.notes import WARNINGS, caveats, describe_lists, describe_run
from lreap.evaluation.outcome import Evaluation
from lreap.evaluation.plan import Plan
from lreap.evaluation.split import Split, has_repeats
from lreap.evaluation.tuned_on import refuse_tuned_on_test
from lreap.evaluation.tuning import with_attributes, with_items
from lreap.io.diagnostics import note_few_ratings
from lreap.io.reading import read_ratings
from lreap.recommender.estimators import algorithm_named
from lreap.recommender.recommender import Recommender
from lreap.training.algorithm import Algorithm
from lreap.training.loop import Progress

log = logging.getLogger(__name__)

DEFAULT_MODELS = ("lreap", "bpmf", "rsvd", "bias", "popularity")
LIST_MODELS = ("trending", "ease", "als")
EVENT_MODELS = ("lreap", *LIST_MODELS, "item-knn", "popularity")


def evaluate(
    ratings: Any = None,
    models: Any = None,
    *,
    implicit: bool = False,
    items: Any = None,
    users: Any = None,
    event_weights: Mapping[str, float] | None = None,
    given: int | None = None,
    holdout: float | None = None,
    by_time: float | None = None,
    from_date: Any = None,
    folds: int = 1,
    leave_last: bool = False,
    next_basket: bool = False,
    test: Any = None,
    fitted: Any = (),
    repeats: int | str | Iterable[int | str] = 1,
    k: int | Iterable[int] = 10,
    lists: bool = False,
    horizon: str | None = None,
    trials: int = 0,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress | None = None,
    executor: Executor | None = None,
) -> Evaluation:
    """Fit each model on one part of `ratings`, and test it on the rest.

    `models` is one model, a list, or a dict by the names to show. A model is a name, an algorithm
    such as `LREAP(anchors=4)`, or your own object. Yours needs `fit(frame)`. It, or what `fit`
    returns, also needs `predict(users, items)`.

    Choose one way to split the data:

    - `by_time`: test on this latest share.
    - `from_date`: test on everything from this date on.
    - `next_basket`: test on each known user's first basket after nine tenths of the events.
    - `leave_last`: test on each user's last item.
    - `holdout`: test on this random share.
    - `given`: train on this many random ratings of each user, and test on the rest.
    - `test`: test on these ratings.

    The others are optional:

    - `implicit`, `items`, `users`, `event_weights`: as for `fit`.
    - `lists`: also score lists from the whole catalogue. Events without ratings always are.
    - `k`: how many places of a list to score. It may be a list of lengths.
    - `horizon`: make lists for this horizon, and not for the one that suits the split.
    - `folds`: test on this many periods of time in turn.
    - `repeats`: a number averages over that many seeds, from `seed` on. "auto", "never" or "only"
      is the list control of that name. A pair gives both.
    - `fitted`: models or model files, given like `models`. They are scored on `test` as they are,
      and need no `ratings`.
    - `trials`: first tune each built-in model on the training part, in this many trials.
    - `executor`: a `concurrent.futures` executor to run the fits on. The results are the same.
    """
    ready = saved.named_saved(fitted)
    data = None if ratings is None else with_items(read_ratings(ratings, implicit=implicit), items)
    if (items is not None or event_weights) and (data is None or (ready and models is None)):
        raise LreapError("A fitted model has its own catalogue and event weights. Leave them out.")
    if users is not None and (data is None or (ready and models is None)):
        raise LreapError("A fitted model has its own attributes of users. Leave them out.")
    data = data and with_given_weights(with_attributes(data, users), event_weights)
    if test is not None:
        test = read_ratings(test, implicit=implicit or has_events(data, ready))
    plan = Plan(
        given=given,
        holdout=holdout,
        by_time=by_time,
        from_date=from_date,
        folds=folds,
        leave_last=leave_last,
        next_basket=next_basket,
        test=test,
        repeats=repeats,
        k=k,
        lists=lists,
        horizon=horizon,
        trials=trials,
        seed=seed,
    )
    if models is None and data and not ready:
        models = default_models(data, plan)
    unfitted = {} if models is None else named_models(models)
    return compare(unfitted, ready, data, plan, Runner(executor, threads, progress=progress))


def has_events(ratings: EventLog | None, fitted: Mapping[str, Recommender]) -> bool:
    """Whether a test for these may hold events without stars."""
    return any(
        data and data.implicit for data in (ratings, *map(saved.training_data, fitted.values()))
    )


def default_models(ratings: EventLog, plan: Plan) -> tuple[str, ...]:
    if not plan.scores_lists(ratings):
        return DEFAULT_MODELS
    models: tuple[str, ...] = (*DEFAULT_MODELS, *LIST_MODELS) if ratings.has_stars else EVENT_MODELS
    repeats = has_repeats(ratings)
    if repeats:
        models += ("personal-popularity",)
    if ratings.sessions is not None or (repeats and has_sessions(to_matrix(ratings))):
        models += ("covisit",)
    return models


def compare(
    unfitted: Mapping[str, Any],
    fitted: Mapping[str, Recommender],
    ratings: EventLog | None,
    plan: Plan,
    runner: Runner,
) -> Evaluation:
    overlap = ""
    if fitted and plan.test is not None:
        test, overlap = saved.unseen_test(fitted, plan.test)
        plan = replace(plan, test=test)
    made, how = _splits(unfitted, fitted, ratings, plan)
    made = [(plan.controlled(split), seed) for split, seed in made]
    refuse_tuned_on_test(unfitted, [split for split, _ in made])
    models, splits = {**unfitted, **fitted}, [split for split, _ in made]
    options: dict[str, Any] = {
        "lists": bool(fitted) or plan.scores_lists(splits[0].ratings),
        "unaided": not all(isinstance(each, Algorithm) for each in unfitted.values()),
        "groups": True,
    }
    by_model = runner.run_groups(
        {
            name: [
                Assessment(name, model, *each, plan.cut_offs, plan.trials, plan.fixed, **options)
                for each in made
            ]
            for name, model in models.items()
        }
    )
    results, k = aggregates.results_table(by_model), plan.cut_offs[0]
    counts, first = [split.counts() for split in splits], next(iter(by_model.values()))
    meanings = definitions.metric_definitions(
        splits[0].ratings, k, splits[0].any_rating, splits[0].repeats
    )
    notes = {
        "run": describe_run(ratings if unfitted else None, plan),
        "split": how,
        "horizon": describe_lists(splits[0]) if options["lists"] else "",
        "repeats": definitions.describe_repeats(counts),
        "counts": definitions.describe_counts(counts, "ndcg" in results),
        **{metric: meaning for metric, meaning in meanings.items() if metric in results},
        "groups": definitions.GROUPS_MEANING,
        "unknown_ids": definitions.UNKNOWN_IDS,
        "intervals": definitions.INTERVALS,
        **dict(caveats(first, splits, k)),
        "overlap": overlap,
    }
    for warning in filter(None, map(notes.get, WARNINGS)):
        log.warning("%s", warning)
    headline = "list_ndcg" if options["lists"] else "ndcg"
    return Evaluation(
        results,
        aggregates.comparisons_table(by_model),
        pd.DataFrame(counts),
        {name: [each.facts["settings"] for each in found] for name, found in by_model.items()},
        {name: text for name, text in notes.items() if text},
        k,
        aggregates.groups_table(by_model, headline, splits[0].groups),
        aggregates.per_user_table(by_model, splits),
        aggregates.examples_table(by_model),
    )


def _splits(
    unfitted: Mapping[str, Any], fitted: Mapping[str, Any], ratings: EventLog | None, plan: Plan
) -> tuple[list[tuple[Split, int]], str]:
    if fitted and plan.test is None:
        raise LreapError("Fitted models are scored on a test table. Split in no other way.")
    if twice := unfitted.keys() & fitted.keys():
        raise LreapError(f"Two models are called {min(twice)}. Rename the fitted one.")
    if fitted and not unfitted:
        if ratings:
            log.warning("No model to fit is named, so the training ratings are not used.")
        split = saved.common_split(fitted.values(), plan.test)
        return [(split, plan.seed)], "Test the models as they are, on the given test ratings."
    if ratings is None:
        raise LreapError("Give the ratings to fit models on, or fitted models alone.")
    made, how = plan.split(ratings)
    note_few_ratings(ratings)
    if plan.runs > 1:
        how += f" Figures are means of {plan.runs} repeats."
    if plan.trials:
        how += (
            f" Built-in models are tuned in {plan.trials} trials on a part of the training "
            "ratings, then fitted on all of them."
        )
    return made, how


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
            "fit method, such as lreap.LREAP(). A fitted model goes in `fitted`."
        )
    return model
