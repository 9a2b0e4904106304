"""Users' attributes, from a table with a row for each. It is read like a catalogue."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from lreap.data.catalogue import Catalogue
from lreap.data.origin import Origin
from lreap.data.vocabulary import Vocabulary
from lreap.io.attributes import attributes, checked_attributes, read_rows, require_match
from lreap.io.catalogue import count_matched
from lreap.io.columns.names import likeliest, loosely_named
from lreap.io.item_table import ItemTable, id_column, texts
from lreap.io.options import Options

log = logging.getLogger(__name__)


def read_users(
    source: object, active: Vocabulary, known: Catalogue | None = None, **options: Any
) -> Catalogue:
    """`active` are the users who have events. `known` is the table that this one will add to."""
    if isinstance(source, Catalogue):
        return source
    users, origin = users_and_origin(source, active, known, Options.checked(**options))
    log.info(
        "Read the attributes of %s user(s), of whom %s have events (%s).",
        f"{len(users.items):,}",
        f"{count_matched(users, active):,}",
        ", ".join(f"{name}: {kind}" for name, kind in origin.columns.items()),
    )
    return users


def users_and_origin(
    source: object, active: Vocabulary | None, known: Catalogue | None, options: Options
) -> tuple[Catalogue, Origin]:
    """The origin's `columns` say how each column of the source was read."""
    table = read_rows(source, "user", active, options)
    at, doubts = _id_column(table, active, known)
    if active is not None and known is None:
        require_match(table, at, "user", active)
    table = replace(table, warnings=(*table.warnings, *doubts))
    return checked_attributes(table, at, "user", known, options.skip_bad_rows)


def user_of_cells(cells: Mapping[str, object], known: Catalogue) -> Catalogue:
    """One new user, whose cells are read as those of the `known` columns were."""
    columns = [texts([cell]) for cell in ("new", *cells.values())]
    table = ItemTable("The attributes", "records", ["", *cells], columns)
    return attributes(table, 0, "user", known)[0]


def _id_column(
    table: ItemTable, active: Vocabulary | None, known: Catalogue | None
) -> tuple[int, list[str]]:
    """Of the columns named as users are, the one that matches the most."""
    header = table.header or []
    named = [*likeliest(header, "user"), *loosely_named(header, "user")]
    named += [at for at, name in enumerate(header) if name.casefold() == "id"]
    columns = {
        at: set(table.columns[at])
        for at in named
        if table.columns[at].ndim == 1 and not (known and table.label(at) in known.columns)
    }
    matched = {at: sum(user in (active or ()) for user in ids) for at, ids in columns.items()}
    if matched and (any(matched.values()) or known or active is None):
        return max(matched, key=matched.__getitem__), []
    return id_column(table, active, known.columns.keys() if known else None)
