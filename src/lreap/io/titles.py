"""The names of items."""

import logging
import os

from lreap import limits
from lreap.data.vocabulary import Vocabulary
from lreap.errors import LreapError
from lreap.io.diagnostics import id_diagnostics
from lreap.io.files import (
    TITLE_FILES,
    File,
    contents,
    is_collection,
    is_database,
    kind_of,
    resolve,
    usual_file,
)
from lreap.io.item_table import ItemTable, id_column, read_item_file, read_item_table, title_column
from lreap.io.options import Options

log = logging.getLogger(__name__)


def read_titles(
    source: object, encoding: str | None = None, rated: Vocabulary | None = None
) -> dict[str, str]:
    """Titles by item id, from a table of the two, PREA's ARFF, or a data set's name or folder.

    The ids are the column that matches the `rated` items.
    """
    if is_database(source):
        raise LreapError("Titles cannot come from a database. Read them there with --items.")
    table = read_item_table(source, _options(encoding, rated))
    if titles := _titles(table, rated):
        return titles
    raise LreapError(
        f"{table.source} holds no titles. Give a file with an id and a title on each line."
    )


def titles_with(
    source: object, encoding: str | None = None, rated: Vocabulary | None = None
) -> dict[str, str] | None:
    """The titles that come with these ratings: those in a data set, a folder, a zip or an ARFF."""
    if not isinstance(source, str | os.PathLike) or is_database(source):
        return None
    path = resolve(source)
    file: File | None = path if kind_of(path) == ".arff" and path.is_file() else None
    try:
        if path.exists() and is_collection(path):
            file = usual_file(contents(path), TITLE_FILES)
        return (file and _titles(read_item_file(file, _options(encoding, rated)), rated)) or None
    except LreapError as error:  # nobody asked for them, so they must not stop a fit
        log.warning("Going on without titles. %s", error)
        return None


def _options(encoding: str | None, rated: Vocabulary | None) -> Options:
    # An item without its title still works, so a bad row earns a warning and no more.
    return Options(encoding=encoding, skip_bad_rows=True, item_ids=rated or ())


def _titles(table: ItemTable, rated: Vocabulary | None) -> dict[str, str]:
    ids_at, warnings = id_column(table, rated)
    at = title_column(table, ids_at)
    at = ids_at + 1 if at is None else at
    if at == len(table.columns) or table.columns[at].ndim > 1:
        raise LreapError(f"{table.source} needs a comma or a tab between each id and its title.")
    ids, names = table.columns[ids_at], table.columns[at]
    if len(names) > 20 and all(name.isdecimal() for name in names[:100]):
        raise LreapError(
            f"{table.source}: {table.label(at)} holds numbers, not titles. Put the titles in the "
            "second column, or give the columns the names id and title."
        )
    rows = [(item, name) for item, name in zip(ids, names, strict=True) if name]
    good = [row for row in rows if row[0] and max(map(len, row)) <= limits.MAX_ID_CHARACTERS]
    if len(good) < len(rows):
        warnings.append(
            f"{table.source}: skipped {len(rows) - len(good):,} title(s) with no id, or past the "
            f"limit of {limits.MAX_ID_CHARACTERS:,} characters."
        )
    for warning in (*table.warnings, *warnings, *id_diagnostics(table.source, "item", ids)):
        log.warning("%s", warning)
    titles = dict(good)
    if rated is not None:
        matched = f"{sum(item in titles for item in rated):,} of the {len(rated):,} rated items"
        log.info("Read titles for %s (id: %s).", matched, table.label(ids_at))
    return titles
