"""What callers ask with, checked and turned into positions."""

import logging
import math
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from lreap.arrays import UNKNOWN, Array, Doubles, Floats, Indices, Mask
from lreap.checks import one_of
from lreap.data.dataset import Dataset
from lreap.data.events import Events
from lreap.data.matrix import RatingMatrix
from lreap.data.scale import Scale
from lreap.data.vocabulary import Vocabulary, as_text
from lreap.errors import LreapError, UnknownIdError
from lreap.limits import MAX_ID_CHARACTERS
from lreap.ranking.query import QueryBatch
from lreap.recommender.fitted import Fitted

log = logging.getLogger(__name__)

# What the `user` column calls someone who came as a dict of ratings.
NEW_USER = "new"
_NEW_USERS = np.array([NEW_USER], object)
_UNKNOWN_USER_REMEDY = 'For the default list, give --unknown fallback or unknown="fallback".'


class People(NamedTuple):
    """Whose lists are wanted, and how many of their ratings were `skipped` as of unknown items."""

    names: Array
    batch: QueryBatch
    skipped: int = 0


def id_list(ids: Any) -> list[str]:
    """One id or many, as text. A table of one column stands for its values."""
    shape: tuple[int, ...] = getattr(ids, "shape", ())
    if isinstance(ids, str | bytes) or not (isinstance(ids, Iterable) or shape):
        ids = [ids]
    elif len(shape) > 1:
        if shape[1:] != (1,):
            raise LreapError(f"Ids must be one column, and this table has {shape[1]}. Choose one.")
        ids = ids.iloc[:, 0] if isinstance(ids, pd.DataFrame) else np.asarray(ids, object)[:, 0]
    # The first form is `as_text` for plain text, at a third of its cost.
    names = [n.strip() if type(n) is str and n.isascii() else _id(n) for n in ids]
    if len(longest := max(names, key=len, default="")) > MAX_ID_CHARACTERS:
        raise LreapError(
            f"The id {_quoted([longest])} is past the limit of {MAX_ID_CHARACTERS:,} characters."
        )
    return names


def _id(cell: Any) -> str:
    """A database's cursor gives each id as a row of one cell."""
    return as_text(cell[0] if isinstance(cell, tuple | list) and len(cell) == 1 else cell)


def known_positions(ids: Vocabulary, names: list[str], kind: str, remedy: str = "") -> Indices:
    """Where each name stands, or an error that names those that training never saw."""
    positions = ids.positions(names)
    if np.count_nonzero(positions == UNKNOWN):
        missing = list(dict.fromkeys(name for name in names if name not in ids))
        more = f" and {len(missing) - 5:,} more" if len(missing) > 5 else ""
        raise UnknownIdError(
            f"The model has no {kind} {_quoted(missing[:5])}{more}. Ids are text, spelled as in "
            f"the ratings, such as {_quoted(ids.names[:1])}. {remedy}".rstrip()
        )
    return positions


def check_scale(values: Array, scale: Scale) -> None:
    """Refuse new ratings that lie outside the scale that the model was trained on."""
    outside = values[(values < scale.low) | (values > scale.high)]
    if len(outside):
        raise LreapError(
            f"The rating {outside[0]:g} is outside the model's scale, {scale.low:g} to "
            f"{scale.high:g}. Give ratings on that scale, or fit again with a wider --scale."
        )


def wants_fallback(unknown: str) -> bool:
    return one_of("unknown", unknown, ("error", "fallback")) == "fallback"


def training_users(fitted: Fitted, users: Any, unknown: str = "error") -> People:
    """One id or many."""
    names, known = id_list(users), fitted.ratings.users
    if wants_fallback(unknown):
        positions = known.positions(names)
    else:
        positions = known_positions(known, names, "user", _UNKNOWN_USER_REMEDY)
    return People(np.array(names, dtype=object), fitted.batch(positions))


def strangers(fitted: Fitted, ratings: Any) -> People:
    """One person's {item: rating}, or anything that `read_ratings` takes."""
    if is_history(ratings):
        return _stranger(fitted, ratings)
    known, table = fitted.ratings, _histories(ratings, fitted.ratings)
    columns = known.items.positions(table.items)[table.columns]
    stars, starred = _strengths(known, table.values, table.events)
    times = table.times
    if times is None:
        times = _just_now(fitted, np.zeros(len(table)) if table.order is None else table.order)
    kept = columns != UNKNOWN
    histories = RatingMatrix.from_entries(
        *(table.rows[kept], columns[kept], stars[kept], (len(table.users), len(known.items))),
        times=None if times is None else times[kept],
        starred=None if starred is None else starred[kept],
    )
    return People(table.users.names, QueryBatch(histories), len(table) - len(histories))


def _stranger(fitted: Fitted, ratings: Any) -> People:
    """Straight from the dict, since a `Dataset` of it would cost as much as the list."""
    known, names = fitted.ratings, list(ratings.keys())
    columns, values = known.items.positions(names), _ratings(ratings, bool(known.events))
    order = columns.argsort(kind="stable")
    items, skipped = columns[order], 0
    # Unknown items come first. Of two spellings of an id, the later counts.
    if names and items.item(0) == UNKNOWN:
        unknown = items.searchsorted(0)
        skipped = len(set(id_list([names[at] for at in order[:unknown]])))
        order, items = order[unknown:], items[unknown:]
    if len(repeated := (items[:-1] == items[1:]).nonzero()[0]):
        order = np.delete(order, repeated)
        items = columns[order]
    stars, starred = _strengths(known, values, None)
    history = RatingMatrix(
        *(np.array([0, len(order)], np.int64), items, stars[order], len(known.items)),
        _just_now(fitted, order),
        None if starred is None else starred[order],
    )
    return People(_NEW_USERS, QueryBatch(history), skipped)


def _strengths(known: Dataset, values: Array, events: Events | None) -> tuple[Floats, Mask | None]:
    """Ratings, or NaN for events, on 1..5, and which of them are stars if not all are."""
    scale, (lowest, highest) = known.scale, _extremes(values)
    if known.has_stars and scale.low <= lowest and highest <= scale.high:
        return scale.to_stars(values), None
    if scale.low < scale.high and known.has_stars:
        check_scale(values, scale)
    # A model of events alone has no scale to read stars on.
    stars, starred = scale.to_stars(values), ~np.isnan(values) & known.has_stars
    if starred.all():
        return stars, None
    weights = known.events.weights if known.events else None
    others = (events or Events.single(len(values))).strengths(weights)
    return np.where(starred, stars, others), starred


def _extremes(values: Array) -> tuple[float, float]:
    """The least and the greatest, or NaN if there is one. `min` and `max` are slow to start."""
    if not len(values):
        return math.nan, math.nan
    return values.item(values.argmin()), values.item(values.argmax())


def _just_now(fitted: Fitted, order: Array) -> Doubles | None:
    """Times after all that the model knows, in the given order, if it has any."""
    return None if fitted.matrix.times is None else fitted.matrix.newest + 1e-3 * (order + 1)


def as_dataset(source: Any, like: Dataset) -> Dataset:
    """More data for a model, which may be events if the model's own were."""
    if isinstance(source, Dataset):
        return source
    from lreap.io.reading import read_ratings  # slow to import, and a list does without it

    return read_ratings(source, implicit=like.events is not None)


def _histories(source: Any, like: Dataset) -> Dataset:
    """Like `as_dataset`, but a table with no user column is one person's."""
    if isinstance(source, Dataset):
        return source
    from lreap.io.reading import read_histories

    return read_histories(source, like.items, implicit=like.events is not None)


def note_skipped(people: People) -> None:
    if people.skipped:
        log.warning("Skipped %d rating(s) of items that the model has never seen.", people.skipped)


def one_person(fitted: Fitted, person: Any) -> People:
    """A training user's id, or anyone's {item: rating}."""
    if not is_history(person):
        names = [as_text(person)]
        position = known_positions(fitted.ratings.users, names, "user")
        return People(np.array(names, dtype=object), fitted.batch(position))
    people = strangers(fitted, person)
    note_skipped(people)
    return people


def is_history(person: object) -> bool:
    return isinstance(person, (dict, Mapping, pd.Series))  # a dict is quicker to tell


def _ratings(given: Any, with_events: bool) -> Doubles:
    """The values of an {item: rating}. In a model of events, `None` is an event without stars."""
    plain = given if isinstance(given, pd.Series) else given.values()
    with suppress(TypeError, ValueError, OverflowError):
        if math.isfinite(sum(_extremes(values := np.fromiter(plain, float, len(given))))):
            return values
    return np.array(
        [math.nan if one is None and with_events else _rating(i, one) for i, one in given.items()]
    )


def _rating(item: object, value: Any) -> float:
    try:
        rating = float(value)
    except (TypeError, ValueError, OverflowError):
        rating = math.nan
    if not math.isfinite(rating):
        raise LreapError(f"The rating of {_quoted([as_text(item)])} must be a number.")
    return rating


def _quoted(names: Iterable[str]) -> str:
    return ", ".join(repr(name[:60]) for name in names)
