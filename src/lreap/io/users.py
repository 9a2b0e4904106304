"""Users' attributes, from a table with a row for each. It is read like a catalogue."""

import logging
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from lreap.data.catalogue import Catalogue
from lreap.data.origin import Origin, quoted
from lreap.data.vocabulary import Vocabulary
from lreap.errors import LreapError
from lreap.io.catalogue import _catalogue, count_matched
from lreap.io.columns.names import likeliest, loosely_named
from lreap.io.diagnostics import id_diagnostics
from lreap.io.item_table import ItemTable, id_column, read_item_table, texts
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
    table = read_item_table(source, replace(options, item_ids=active or ()))
    if not table.columns or not len(table.columns[0]):
        raise LreapError(f"{table.source} holds no users. Check the step that wrote it.")
    at, doubts = _id_column(table, active, known)
    ids = table.columns[at]
    if active is not None and known is None and not any(user in active for user in ids):
        raise LreapError(
            f"No column of {table.source} matches the users of the events. Ids are text: "
            f"{quoted(table.label(at))} has {quoted(ids[0])}, and the events have "
            f"{quoted(active.names[0])}. Spell them alike, or name another table."
        )
    if options.skip_bad_rows and (missing := (ids == "").sum()):
        table = replace(table, columns=[column[ids != ""] for column in table.columns])
        doubts.append(f"{table.source}: rows skipped for having no id: {missing:,}.")
    _check_ids(table, at)
    users, origin = _catalogue(table, at, known)
    doubts += id_diagnostics(table.source, "user", users.items)
    origin = replace(origin, warnings=(*table.warnings, *doubts, *origin.warnings))
    for warning in origin.warnings:
        log.warning("%s", warning)
    return users, origin


def user_of_cells(cells: Mapping[str, object], known: Catalogue) -> Catalogue:
    """One new user, whose cells are read as those of the `known` columns were."""
    columns = [texts([cell]) for cell in ("new", *cells.values())]
    return _catalogue(ItemTable("The attributes", "records", ["", *cells], columns), 0, known)[0]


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


def _check_ids(table: ItemTable, at: int) -> None:
    counts = Counter(table.columns[at])
    if "" in counts:
        raise LreapError(
            f"{table.source}: {counts['']:,} row(s) have no user in {quoted(table.label(at))}. "
            "Give each one, or delete the rows."
        )
    for user, count in counts.most_common(1):
        if count > 1:
            raise LreapError(
                f"{table.source}: the user {quoted(user)} has {count:,} rows. Give each user one."
            )
