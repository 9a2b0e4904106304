"""Models that are fitted already, and one test for them all."""

import os
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np

from lreap.data.log import EventLog, merged, select
from lreap.errors import LreapError
from lreap.evaluation.split import Split
from lreap.evaluation.splits import joined, trained_on
from lreap.ranking.query import SOON
from lreap.recommender.estimators import load
from lreap.recommender.recommender import Recommender, parts_of


def named_saved(fitted: Any) -> dict[str, Recommender]:
    """One model or model file, a list, or a dict by the names to show."""
    if not isinstance(fitted, Mapping):
        several = isinstance(fitted, Iterable) and not isinstance(fitted, str)
        each = enumerate(fitted if several else [fitted], 1)
        fitted = {f"fitted {at}" if isinstance(one, Recommender) else one: one for at, one in each}
    return {str(name): _loaded(model) for name, model in fitted.items()}


def training_data(model: Recommender) -> EventLog:
    fitted = parts_of(model)
    return fitted.stored_histories.whole() if fitted.apart else fitted.log


def unseen_test(models: Mapping[str, Recommender], test: EventLog) -> tuple[EventLog, str]:
    """The test without the rows that any of the models was trained on, and a note of those."""
    seen = {name: trained_on(test, training_data(model)) for name, model in models.items()}
    left_out = np.any(list(seen.values()), axis=0)
    counts = " ".join(
        f"{rows.sum():,} of the {len(test):,} test rows were in the training data of {name}."
        for name, rows in seen.items()
        if rows.any()
    )
    if left_out.all():
        raise LreapError(f"{counts} That leaves none to test on. Give what happened since.")
    if not counts:
        return test, ""
    rest = replace(select(test, ~left_out), origin=test.origin)
    return rest, f"{counts} They are left out for every model."


def common_split(models: Collection[Recommender], test: EventLog) -> Split:
    """A user has a history if any model knows them, so that all are scored on the same users."""
    known = [training_data(model) for model in models]
    scales = {data.declared_scale for data in known if data.has_stars}
    if len(scales) > 1:
        raise LreapError(
            "These models have different rating scales. Fit them with the same --scale."
        )
    catalogues = [data.catalogue for data in known if data.catalogue]
    train = replace(
        reduce(merged, known),
        declared_scale=next(iter(scales), test.declared_scale),
        catalogue=max(catalogues, key=lambda each: len(each.items), default=None),
    )
    split = joined(train, test, any(parts_of(model).model.repeats for model in models))
    # Where no times say otherwise, lists are scored as they are served.
    return replace(split, horizon=SOON) if test.times is None and train.times is not None else split


def _loaded(model: Any) -> Recommender:
    if isinstance(model, str | os.PathLike):
        return load(model)
    if not isinstance(model, Recommender):
        raise LreapError(f"fitted takes model files or fitted models, not {model!r}.")
    return model
