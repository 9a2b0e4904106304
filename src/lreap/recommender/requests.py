"""What callers ask with, checked and turned into positions."""

import logging
import math
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from lreap.arrays import UNKNOWN, Array, Indices
from lreap.data.matrix import RatingMatrix
from lreap.data.scale import Scale
from lreap.data.vocabulary import Vocabulary, as_text
from lreap.errors import LreapError, UnknownIdError
from lreap.io.reading import read_ratings
from lreap.ranking.query import Audience
from lreap.recommender.fitted import Fitted

log = logging.getLogger(__name__)

# What the `user` column calls someone who came as a dict of ratings.
NEW_USER = "new"


class Newcomers(NamedTuple):
    """New users' ratings of known items, and how many ratings of other items were `skipped`."""

    names: Array
    histories: RatingMatrix
    skipped: int

    def audience(self, fitted: Fitted, rows: Indices) -> Audience:
        """Those in an ascending block of rows, folded in."""
        everyone = len(rows) == len(self.names)
        histories = self.histories if everyone else self.histories.take_rows(rows)
        return Audience.folded_in(fitted.scorer, histories)


def id_list(ids: Any) -> list[str]:
    """One id or many, as text."""
    if isinstance(ids, str) or not isinstance(ids, Iterable):
        return [as_text(ids)]
    return [as_text(name) for name in ids]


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


def newcomers(fitted: Fitted, ratings: Any) -> Newcomers:
    """One person's {item: rating}, or anything that `read_ratings` takes."""
    items, scale = fitted.ratings.items, fitted.ratings.scale
    if is_history(ratings):
        given = {as_text(item): _rating(item, value) for item, value in ratings.items()}
        names, rows = np.array([NEW_USER], dtype=object), np.zeros(len(given), np.int32)
        columns, values = items.positions(given), np.array([*given.values()], np.float64)
    else:
        table = read_ratings(ratings)
        names, rows = table.users.names, table.rows
        columns, values = items.positions(table.items)[table.columns], table.values
    if scale.low < scale.high:
        check_scale(values, scale)
    known = columns != UNKNOWN
    histories = RatingMatrix.from_entries(
        rows[known], columns[known], scale.to_stars(values[known]), (len(names), len(items))
    )
    return Newcomers(names, histories, len(values) - len(histories))


def note_skipped(people: Newcomers) -> None:
    if people.skipped:
        log.warning("Skipped %d rating(s) of items that the model has never seen.", people.skipped)


def one_person(fitted: Fitted, person: Any) -> tuple[str, Audience]:
    """A training user's id, or anyone's {item: rating}, as a name and an audience of one."""
    if is_history(person):
        people = newcomers(fitted, person)
        note_skipped(people)
        return NEW_USER, Audience.folded_in(fitted.scorer, people.histories)
    name = as_text(person)
    return name, fitted.audience(known_positions(fitted.ratings.users, [name], "user"))


def is_history(person: object) -> bool:
    return isinstance(person, Mapping | pd.Series)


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
