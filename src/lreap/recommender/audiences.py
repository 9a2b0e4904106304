"""The users most likely to take an item, with ids in place of positions."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from lreap.arrays import Array, Floats, Indices
from lreap.checks import one_of, whole_number
from lreap.ranking.audience.crowd import Crowd
from lreap.ranking.audience.features import Prospects
from lreap.ranking.audience.profiles import Profiler
from lreap.ranking.audience.scoring import best_users, user_scores
from lreap.ranking.model import Model
from lreap.ranking.query import AUTO, NEVER, REPEATS
from lreap.recommender.fitted import Fitted
from lreap.recommender.requests import id_list, known_positions


class Members(NamedTuple):
    """A crowd, and its users' ids. Those at the places `left_out` are in no audience."""

    names: Array
    crowd: Crowd
    left_out: Indices | None = None


def audience_frames(fitted: Fitted, items: Any, n: int, repeats: str) -> Iterator[pd.DataFrame]:
    """A frame for each item, made as it is read. What is asked is checked at once."""
    names = list(dict.fromkeys(id_list(items)))
    positions = known_positions(fitted.log.items, names, "item")
    n = whole_number("n", n, 1)
    repeats = one_of("repeats", repeats, REPEATS)
    fitted.require_users()
    if not names:
        return iter([_table("", np.zeros(0, object), np.zeros(0, np.float32))])
    everyone = [Members(fitted.log.users.names, fitted.crowd)]
    profiler = Profiler(fitted.crowd, fitted.model.features)
    return (
        _table(name, *audience_among(fitted.model, profiler, everyone, item, n, repeats))
        for name, item in zip(names, positions.tolist(), strict=True)
    )


def audience_among(
    model: Model, profiler: Profiler, crowds: list[Members], item: int, n: int, repeats: str
) -> tuple[Array, Floats]:
    """The ids and scores of the item's `n` best users, over all of the crowds."""
    profile = profiler.of(item)
    if repeats == AUTO and not model.repeats:
        repeats = NEVER
    names, scores = [], []
    for members in crowds:
        prospects = Prospects(members.crowd, profile)
        listed = prospects.listed(repeats)
        if members.left_out is not None:
            listed[members.left_out] = False
        own = user_scores(model.audience, prospects)
        best = best_users(own, listed, n)
        names.append(members.names[best])
        scores.append(own[best])
    order = np.argsort(-np.concatenate(scores), kind="stable")[:n]
    return np.concatenate(names)[order], np.concatenate(scores)[order]


def _table(item: str, users: Array, scores: Floats) -> pd.DataFrame:
    ranks = np.arange(1, len(users) + 1)
    table = pd.DataFrame({"item": item, "rank": ranks, "user": users, "score": scores})
    return table.astype({"item": str, "user": str, "score": np.float64})
