"""What `/model` says of a model, and the examples that `/docs` takes from it."""

from collections import Counter
from itertools import chain
from typing import Any

import numpy as np

from lreap.data.catalogue import Column
from lreap.ranking.query import EVER, HORIZONS
from lreap.ranking.sources.baskets import BasketSource
from lreap.recommender.explanations import has_neighbourhoods, highest
from lreap.recommender.fitted import Fitted
from lreap.server import answers

_COMMONEST_VALUES = 50


def described(fitted: Fitted, sha256: str, store: bool) -> answers.Description:
    data = fitted.log
    model = fitted.model
    columns = data.catalogue.columns if data.catalogue else {}
    return answers.Description(
        model=fitted.algorithm.name,
        settings=fitted.algorithm.settings(),
        sha256=sha256,
        users=len(data.users),
        items=len(data.items),
        ratings=fitted.apart.manifest.total("pairs")
        if fitted.apart
        else len(data) - data.duplicates,
        scale={"low": data.scale.low, "high": data.scale.high} if data.has_stars else None,
        implicit=data.implicit,
        event_kinds=[*data.kinds.named],
        newest_event=None if data.times is None else model.newest,
        horizons=[*HORIZONS] if model.timed else [EVER],
        horizon=model.default_horizon,
        love=model.default_love if model.ranker and model.rating_model else None,
        reasons=has_neighbourhoods(fitted),
        repeats=model.repeats,
        carts=bool(model.ranker and BasketSource.name in model.ranker.sources),
        store=store,
        columns=[_column(name, column) for name, column in columns.items()],
    )


def examples(fitted: Fitted, placeholders: bool) -> dict[str, Any]:
    """A body that works on this model, by the name of its schema. `placeholders` name no item."""
    data = fitted.log
    first, *others = data.items.names[highest(fitted.model.counts, 3)]
    if placeholders:
        first, *others = "an-item", "another-item"
    rating = data.scale.high if data.has_stars else None
    someone = {"ratings": {first: rating}}
    return {
        "ByAnyone": someone,
        "ListForAnyone": someone | {"n": 10},
        "Candidates": someone | {"items": others, "unknown": "fallback"},
        "ReasonsForAnyone": someone | {"item": (others or [first])[0]},
        "Feedback": {"events": [{"user": "a-new-user", "item": first, "rating": rating}]},
        "Merge": {"from": "a-visitor", "into": "a-new-user"},
        "WholeHistory": {"user": "a-new-user", "events": [{"item": first, "rating": rating}]},
        "SomeItems": {"items": [first]},
        # Hidden, a placeholder that is sent as it stands is in no list.
        "ItemRows": {"items": [{"item": first, "hidden": placeholders}]},
    }


def _column(name: str, column: Column) -> answers.Column:
    kind, cells = column
    counts: Counter[str] = Counter()
    low = high = None
    if kind in ("tags", "category"):
        counts.update(filter(None, chain.from_iterable(cells) if kind == "tags" else cells))
    elif kind in ("number", "date") and not np.isnan(cells).all():
        low, high = float(np.nanmin(cells)), float(np.nanmax(cells))
    values = [value for value, _ in counts.most_common(_COMMONEST_VALUES)]
    return {"name": name, "kind": kind, "values": values, "low": low, "high": high}
