"""Models that are fitted already, and one test for them all."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import reduce
from typing import Any

from lreap.data.log import EventLog, merged, select
from lreap.errors import LreapError
from lreap.evaluation.splits import Split, joined, shared_pairs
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
    return parts_of(model).log


def common_split(models: Iterable[Recommender], test: EventLog) -> Split:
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
    split = joined(select(train, ~shared_pairs(train, test)), test)
    # Where no times say otherwise, lists are scored as they are served.
    horizon = "soon" if test.times is None and train.times is not None else split.horizon
    return replace(split, training=shared_pairs(split.ratings, train), horizon=horizon)


def overlaps(models: Mapping[str, Recommender], test: EventLog) -> str:
    """A warning for each model that was trained on some of the test."""
    counts = {name: shared_pairs(test, training_data(m)).sum() for name, m in models.items()}
    return " ".join(
        f"{count:,} of the {len(test):,} test rows were in the training data of {name}. That "
        "flatters its ranking figures, and its lists, which leave out seen items, cannot find them."
        for name, count in counts.items()
        if count
    )


def _loaded(model: Any) -> Recommender:
    if isinstance(model, str | os.PathLike):
        return load(model)
    if not isinstance(model, Recommender):
        raise LreapError(f"fitted takes model files or fitted models, not {model!r}.")
    return model
