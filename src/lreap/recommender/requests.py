"""What callers ask with, checked and turned into positions."""

import logging
import math
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from lreap.arrays import UNKNOWN, Array, Doubles, Floats, Indices, Mask
from lreap.checks import finite_number, one_of
from lreap.data.log import EventLog, in_order, taken
from lreap.data.matrix import RatingMatrix
from lreap.data.scale import Scale
from lreap.data.vocabulary import Vocabulary, as_text
from lreap.errors import LreapError, UnknownIdError
from lreap.limits import MAX_ID_CHARACTERS
from lreap.ranking.query import Query
from lreap.recommender.fitted import GIVE_FOLDER, NO_FOLDER, Fitted

log = logging.getLogger(__name__)

# What the `user` column calls someone who came as a dict of ratings.
NEW_USER = "new"
_NEW_USERS = np.array([NEW_USER], object)
_UNKNOWN_USER_REMEDY = 'For the default list, give --unknown fallback or unknown="fallback".'


class People(NamedTuple):
    """Whose lists are wanted, and how many of their ratings were `skipped` as of unknown items."""

    names: Array
    query: Query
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
        hint = f"Ids are text, spelled as in the ratings, such as {_quoted(islice(ids, 1))}."
        raise UnknownIdError(
            f"The model has no {kind} {_quoted(missing[:5])}{more}. "
            f"{hint if len(ids) else NO_FOLDER} {remedy}".rstrip(),
            remedy="" if len(ids) else GIVE_FOLDER,
        )
    return positions


def check_scale(values: Array, scale: Scale) -> None:
    """Refuse new ratings that lie outside the scale that the model was trained on."""
    outside = values[(values < scale.low) | (values > scale.high)]
    if len(outside):
        raise LreapError(
            f"The rating {outside[0]:g} is outside the model's scale, {scale.low:g} to "
            f"{scale.high:g}. Give ratings on that scale.",
            remedy="Or fit again with a wider --scale.",
        )


def wants_fallback(unknown: str) -> bool:
    return one_of("unknown", unknown, ("error", "fallback")) == "fallback"


def training_users(fitted: Fitted, users: Any, unknown: str = "error") -> People:
    """One id or many."""
    names, known = id_list(users), fitted.all_users
    if wants_fallback(unknown):
        positions = known.positions(names)
    else:
        positions = known_positions(known, names, "user", _UNKNOWN_USER_REMEDY)
    return people_at(fitted, np.array(names, dtype=object), positions)


def people_at(fitted: Fitted, names: Array, positions: Indices) -> People:
    """By their positions among `Fitted.all_users`."""
    if fitted.attributes:
        positions = np.where(positions < len(fitted.log.users), positions, np.int32(UNKNOWN))
    return People(names, fitted.with_attributes(fitted.query(positions), names))


def strangers(fitted: Fitted, ratings: Any) -> People:
    """One person's {item: rating}, or anything that `read_ratings` takes."""
    if is_history(ratings):
        return _stranger(fitted, ratings)
    if isinstance(ratings, list) and not ratings:
        return _stranger(fitted, {})
    table = _histories(ratings, fitted.log)
    events = under_model(fitted, table)
    skipped = len(table) - table.duplicates - (len(events) - events.duplicates)
    query = fitted.with_attributes(Query.of(events, len(table.users)), table.users.names)
    return People(table.users.names, query, skipped)


def under_model(fitted: Fitted, log: EventLog) -> EventLog:
    """The events of the model's items, under its items, scale and kinds."""
    known = fitted.log
    if known.has_stars and known.scale.low < known.scale.high:
        check_scale(log.values, known.scale)
    kinds = known.kinds.extended(log.kinds.named)
    times = log.times
    if times is None or known.times is None:
        times = _just_now(fitted, np.zeros(len(log)) if log.order is None else log.order)
    log = replace(
        log,
        items=known.items,
        columns=known.items.positions(log.items)[log.columns],
        # A model of events alone has no scale to read stars on.
        ratings=log.ratings if known.has_stars else None,
        times=times,
        codes=None if log.codes is None else kinds.codes(log.kinds.names)[log.codes],
        implicit=known.implicit or log.implicit,
        kinds=kinds,
        declared_scale=known.scale,
    )
    return in_order(taken(log, log.columns != UNKNOWN))


def _stranger(fitted: Fitted, ratings: Any) -> People:
    """Straight from the dict, since a `EventLog` of it would cost as much as the list."""
    known, names = fitted.log, list(ratings.keys())
    columns, values = known.items.positions(names), _ratings(ratings, known.implicit)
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
    stars, starred = _strengths(known, values)
    history = RatingMatrix(
        *(np.array([0, len(order)], np.int64), items, stars[order], len(known.items)),
        _just_now(fitted, order),
        None if starred is None else starred[order],
    )
    return People(_NEW_USERS, Query(history), skipped)


def _strengths(known: EventLog, values: Array) -> tuple[Floats, Mask | None]:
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
    return np.where(starred, stars, np.float32(5 * known.kinds.weight(""))), starred


def _extremes(values: Array) -> tuple[float, float]:
    """The least and the greatest, or NaN if there is one. `min` and `max` are slow to start."""
    if not len(values):
        return math.nan, math.nan
    return values.item(values.argmin()), values.item(values.argmax())


def _just_now(fitted: Fitted, order: Array) -> Doubles | None:
    """Times after all that the model knows, in the given order, if it has any."""
    return None if fitted.log.times is None else fitted.model.newest + 1e-3 * (order + 1)


def as_log(source: Any, like: EventLog) -> EventLog:
    """More data for a model, which may be events if the model's own were."""
    if isinstance(source, EventLog):
        return source
    from lreap.io.reading import read_ratings  # slow to import, and a list does without it

    return read_ratings(source, implicit=like.implicit)


def _histories(source: Any, like: EventLog) -> EventLog:
    """Like `as_log`, but a table with no user column is one person's."""
    if isinstance(source, EventLog):
        return source
    from lreap.io.reading import read_histories

    return read_histories(source, like.items, implicit=like.implicit)


def note_skipped(people: People) -> None:
    if people.skipped:
        log.warning("Skipped %d rating(s) of items that the model has never seen.", people.skipped)


def one_person(fitted: Fitted, person: Any) -> People:
    """A training user's id, or anyone's {item: rating}."""
    if not is_history(person):
        names = [as_text(person)]
        position = known_positions(fitted.all_users, names, "user")
        return people_at(fitted, np.array(names, dtype=object), position)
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
    return finite_number(f"The rating of {_quoted([as_text(item)])}", value)


def _quoted(names: Iterable[str]) -> str:
    return ", ".join(repr(name[:60]) for name in names)
