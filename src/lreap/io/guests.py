"""Rows of a log that name no user or no item, or leave the user and the time to their order."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from lreap.arrays import Doubles, Indices, Mask
from lreap.io.entries import TextColumn

# What exporters write in place of an id. `NA` and `None` may be an item's name.
_NOTHING = frozenset(
    {"(not set)", "(none)", "(other)", "null", "<null>", "undefined", "nan", "n/a", "<na>", "\\n"}
    | {"00000000-0000-0000-0000-000000000000"}
)
_NOBODY = _NOTHING | {"none", "guest", "anonymous", "unknown", "-"}
# These are also ids like any other, unless they have far more rows than anyone else.
_NOBODY_IF_BUSY = ("0", "0.0", "-1", "-1.0")
_BUSIER = 5
_FEWEST_ROWS = 20
_GUEST = "guest:"

NO_USER = "rows left out for a placeholder in place of the user"
NO_ITEM = "rows left out for a placeholder in place of the item"
NOT_OF_ITEMS = "rows left out for being of a kind that never has an item"
INHERITED = "rows with no user, given the one user of their {}"
GUESTS = "guests' rows, whose {} stands in for the user"


def with_users(
    texts: dict[str, TextColumn], live: Mask
) -> tuple[dict[str, TextColumn], dict[str, Mask], dict[str, int]]:
    """The columns with a user wherever one can be had, the rows to leave out, and what was done.

    `live` marks the rows that hold data.
    """
    texts = dict(texts)
    for role in texts.keys() & {"session", "visitor", "id"}:
        names, codes = texts[role]
        blank = _among(texts[role], _NOTHING if role == "id" else _NOBODY) | _too_busy(texts[role])
        texts[role] = TextColumn(np.where(blank, "", names), codes)
    left_out: dict[str, Mask] = {}
    notes: dict[str, int] = {}
    no_item = _among(texts["item"], _NOTHING)
    if no_item.any():
        left_out[NO_ITEM] = no_item[texts["item"].codes]
    if "event" in texts and (blank := texts["item"].names == "").any():
        kinds = texts["event"]
        with_items = np.bincount(kinds.codes[~blank[texts["item"].codes]], None, len(kinds.names))
        left_out[NOT_OF_ITEMS] = ((with_items == 0) & (kinds.names != ""))[kinds.codes]
    users = texts.get("user")
    if users is None:
        return texts, left_out, notes
    placeholders = _among(users, _NOBODY) | _too_busy(users)
    nobody = placeholders | (users.names == "")
    # The one user of a table may well be called `guest`.
    if not nobody.any() or (len(nobody) == 1 and not texts.keys() & {"session", "visitor"}):
        return texts, left_out, notes
    lacking = nobody[users.codes] & live
    for role in ("session", "visitor"):
        if role in texts:
            owners = _owners(texts[role], users.codes, live & ~lacking)
            known = lacking & (owners >= 0)
            users = TextColumn(users.names, np.where(known, owners, users.codes))
            lacking &= ~known
            notes[INHERITED.format(role)] = int(known.sum())
    placeheld = placeholders[users.codes]
    for role in ("visitor", "session"):
        if role in texts:
            guests = lacking & (texts[role].names != "")[texts[role].codes]
            users = _standing_in(users, texts[role], guests, {*texts["user"].names})
            lacking &= ~guests
            notes[GUESTS.format(role)] = int(guests.sum())
    left_out[NO_USER] = lacking & placeheld
    return texts | {"user": users}, left_out, notes


def with_session_times(times: Doubles, blank: Mask, sessions: TextColumn) -> Doubles:
    """An order's further lines often leave its time blank."""
    first = pd.Series(times).groupby(sessions.codes).transform("min").to_numpy()
    return np.where(blank & (sessions.names != "")[sessions.codes], first, times)


def _among(column: TextColumn, words: Collection[str]) -> Mask:
    return np.fromiter((name.lower() in words for name in column.names), bool, len(column.names))


def _too_busy(users: TextColumn) -> Mask:
    suspects = _among(users, _NOBODY_IF_BUSY)
    if not suspects.any():
        return suspects
    rows = np.bincount(users.codes, minlength=len(users.names))
    others = rows[~suspects & (users.names != "")]
    if len(others) < _BUSIER:
        return np.zeros_like(suspects)
    return np.asarray(suspects & (rows >= max(_BUSIER * others.max(), _FEWEST_ROWS)))


def _owners(groups: TextColumn, users: Indices, known: Mask) -> Indices:
    """For each row, the user of its group's `known` rows if they have just one, or else -1."""
    lowest = np.full(len(groups.names), np.iinfo(np.int32).max, np.int32)
    highest = np.full(len(groups.names), -1, np.int32)
    np.minimum.at(lowest, groups.codes[known], users[known])
    np.maximum.at(highest, groups.codes[known], users[known])
    owners: Indices = np.where((lowest == highest) & (groups.names != ""), highest, -1)
    return owners[groups.codes]


def _standing_in(
    users: TextColumn, others: TextColumn, guests: Mask, taken: Collection[str]
) -> TextColumn:
    """Order 17 is not customer 17, so an id that is `taken` gets a mark."""
    if not guests.any():
        return users
    names = [_GUEST + name if name in taken else name for name in others.names]
    codes = np.where(guests, others.codes + len(users.names), users.codes)
    return TextColumn(np.append(users.names, np.array(names, object)), codes.astype(np.int32))
