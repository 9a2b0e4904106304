"""Why an item scores as it does, and what LREAP's local models stand for."""

import numpy as np
import pandas as pd

from lreap.arrays import Array
from lreap.data.matrix import RatingMatrix
from lreap.errors import LreapError
from lreap.ranking.effects import effects, suspects
from lreap.ranking.query import Query
from lreap.recommender.controls import Horizon, checked_controls
from lreap.recommender.fitted import Fitted
from lreap.recommender.tables import item_table
from lreap.training.abilities import Explains, HasNeighbourhoods

# The most users whose scores are averaged to find a neighbourhood's favourites.
SAMPLED_USERS = 1_000
# In a longer history, only this many entries are tried: those that do most alone.
SUSPECTS = 100


def has_neighbourhoods(fitted: Fitted) -> bool:
    taste = fitted.model.rating_model
    return taste is not None and isinstance(taste.scorer, HasNeighbourhoods)


def explain(
    fitted: Fitted,
    person: Query,
    item: int,
    n: int,
    love: float | None = None,
    horizon: Horizon | None = None,
) -> pd.DataFrame:
    """The `n` items of a history that move an item's score most, the best reason first."""
    taste = fitted.model.rating_model
    is_of_taste = love == 1 or (love is None and horizon is None and fitted.log.has_stars)
    if is_of_taste and taste and isinstance(taste.scorer, Explains):
        history = taste.training.like(person.histories)
        falls: Array = taste.scorer.contributions(history, taste.training.item_columns[item])
        items = taste.training.items[history.indices]
    else:
        controls = checked_controls(fitted, love=love, horizon=horizon)
        asked = fitted.model, person, controls, np.array([item], np.int32)
        entries = suspects(*asked, max(SUSPECTS, n))
        falls = effects(*asked, entries)[:, 0]
        items = person.histories.indices[entries]
    sizes = np.abs(falls)
    # The best reason in favour is never crowded out by reasons against.
    sizes[falls == falls.max(initial=np.finfo(np.float32).tiny)] = np.inf
    chosen = highest(sizes, n)
    chosen = chosen[highest(falls[chosen], n)]
    ratings = _given_ratings(fitted, person.histories, items[chosen])
    falls = falls[chosen].astype(np.float64)
    return item_table(fitted, item=items[chosen], rating=ratings, effect=falls)


def neighbourhoods(fitted: Fitted, n: int) -> pd.DataFrame:
    """The items most at home in each neighbourhood, and those that its users like most."""
    taste = fitted.model.rating_model
    if not (taste and isinstance(scorer := taste.scorer, HasNeighbourhoods)):
        raise _unable(fitted, "neighbourhoods")
    counts = taste.training.column_counts
    # Items with few ratings land anywhere, and tell a reader nothing.
    familiar = highest(counts, len(counts))
    familiar = familiar[fitted.visible[taste.training.items[familiar]]][: max(n, len(counts) // 4)]
    kinds = {"typical": scorer.item_closeness().T}
    if taste.training.has_users:
        n_users = taste.training.shape[0]
        users = np.arange(0, n_users, -(-n_users // SAMPLED_USERS), dtype=np.int32)
        kinds["favourite"] = scorer.local_scores(users)
    elif n_users := min(len(fitted.log.users), SAMPLED_USERS):
        # A folder's first users are a random sample of them all.
        raters = taste.of(fitted.query(np.arange(n_users, dtype=np.int32))).raters
        assert isinstance(raters.scorer, HasNeighbourhoods)
        kinds["favourite"] = raters.scorer.local_scores(raters.positions)
    rows = [
        (number + 1, kind, rank, item)
        for number in range(len(kinds["typical"]))
        for kind, values in kinds.items()
        for rank, item in enumerate(familiar[highest(values[number, familiar], n)], 1)
    ]
    number, kind, rank, column = map(np.array, zip(*rows, strict=True))
    item = taste.training.items[column]
    return item_table(fitted, neighbourhood=number, kind=kind, rank=rank, item=item)


def neighbourhood_weights(fitted: Fitted, person: Query) -> pd.DataFrame:
    raters = fitted.model.rating_model and fitted.model.rating_model.of(person).raters
    if not (raters and isinstance(raters.scorer, HasNeighbourhoods)):
        raise _unable(fitted, "neighbourhoods")
    weights = raters.scorer.neighbourhood_weights(raters.positions)[0].astype(np.float64)
    return pd.DataFrame({"neighbourhood": np.arange(1, len(weights) + 1), "weight": weights})


def _unable(fitted: Fitted, feature: str) -> LreapError:
    if not fitted.model.rating_model:
        return LreapError(f"{feature} needs ratings, and this model learnt from events alone.")
    return LreapError(
        f"{feature} needs an LREAP model, and this one is {fitted.algorithm.name}.",
        remedy="Fit again with --model lreap.",
    )


def highest(values: Array, n: int) -> Array:
    """The positions of the `n` highest values, highest first, with ties in order."""
    return np.argsort(-values, kind="stable")[:n]


def _given_ratings(fitted: Fitted, history: RatingMatrix, items: Array) -> Array:
    """As they were given, without the noise of single precision. An event's strength is none."""
    scale, entries = fitted.log.scale, history.indices.searchsorted(items)
    digits = 5 - int(np.floor(np.log10(scale.high - scale.low or 1)))
    ratings = np.round(scale.from_stars(history.values[entries]), digits) + 0.0
    starred = True if history.starred is None else history.starred[entries]
    return np.where(starred, ratings, np.nan)
