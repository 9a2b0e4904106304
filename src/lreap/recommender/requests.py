"""What callers ask with, checked and turned into positions."""

import logging
import math
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from lreap.arrays import UNKNOWN, Array, Indices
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
    if (positions == UNKNOWN).any():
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
    known = fitted.ratings
    table = _history(ratings, known) if is_history(ratings) else _histories(ratings, known)
    columns = known.items.positions(table.items)[table.columns]
    # A model of events alone has no scale to read stars on.
    starred = table.starred & known.has_stars
    if known.scale.low < known.scale.high:
        check_scale(table.values[starred], known.scale)
    values, times = known.scale.to_stars(table.values), table.times
    if not (every_star := starred.all()):
        events = table.events or Events.single(len(table))
        weights = known.events.weights if known.events else None
        values = np.where(starred, values, events.strengths(weights))
    if times is None and fitted.matrix.times is not None:
        # They come after all that the model knows, in the order given.
        order = np.zeros(len(table)) if table.order is None else table.order
        times = fitted.matrix.newest + 1e-3 * (order + 1)
    kept = columns != UNKNOWN
    histories = RatingMatrix.from_entries(
        *(table.rows[kept], columns[kept], values[kept], (len(table.users), len(known.items))),
        times=None if times is None else times[kept],
        starred=None if every_star else starred[kept],
    )
    return People(table.users.names, QueryBatch(histories), len(table) - len(histories))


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
    return isinstance(person, Mapping | pd.Series)


def _history(ratings: Any, like: Dataset) -> Dataset:
    """In a model of events, a rating of `None` is an event without stars."""
    given = {
        item: math.nan if value is None and like.events else _rating(item, value)
        for item, (_, value) in zip(id_list(ratings.keys()), ratings.items(), strict=True)
    }
    places, values = np.arange(len(given), dtype=np.int32), np.array([*given.values()], np.float64)
    ids = Vocabulary([NEW_USER]), Vocabulary(given)
    return Dataset(*ids, np.zeros_like(places), places, values, order=places.astype(np.int64))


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
