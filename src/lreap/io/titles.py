"""The names of items."""

import logging
import os
from pathlib import Path

from lreap.errors import LreapError
from lreap.io.arff import arff_titles
from lreap.io.columns.roles import TITLES
from lreap.io.diagnostics import id_diagnostics
from lreap.io.files import (
    TITLE_FILES,
    File,
    contents,
    find_files,
    is_collection,
    kind_of,
    resolve,
    usual_file,
)
from lreap.io.formats import scan_file
from lreap.io.options import Options
from lreap.storage import PathLike

log = logging.getLogger(__name__)


def read_titles(path: PathLike, encoding: str | None = None) -> dict[str, str]:
    """Titles by item id, from a table of the two, PREA's ARFF, or a data set's name or folder."""
    titles: dict[str, str] = {}
    for file in find_files(path, TITLE_FILES):
        titles |= _read(file, encoding)
    if not titles:
        raise LreapError(
            f"{path} holds no titles. Give a file with an id and a title on each line."
        )
    return titles


def titles_with(source: object, encoding: str | None = None) -> dict[str, str] | None:
    """The titles that come with these ratings: those in a data set, a folder, a zip or an ARFF."""
    if not isinstance(source, str | os.PathLike):
        return None
    path = resolve(source)
    file: File | None = path if kind_of(path) == ".arff" and path.is_file() else None
    try:
        if path.exists() and is_collection(path):
            file = usual_file(contents(path), TITLE_FILES)
        return (_read(file, encoding) or None) if file else None
    except LreapError as error:  # nobody asked for them, so they must not stop a fit
        log.warning("Going on without titles. %s", error)
        return None


def _read(file: File, encoding: str | None) -> dict[str, str]:
    if kind_of(file) == ".arff":
        return arff_titles(file, encoding)
    # An item without its title still works, so a bad row earns a warning and no more.
    options = Options(encoding=encoding or _published_encoding(file), skip_bad_rows=True)
    entries = scan_file(file, TITLES, options)
    ids, titles = (entries.texts[role].texts() for role in TITLES.needed)
    if len(titles) > 20 and all(title.isdecimal() for title in titles[:100]):
        raise LreapError(
            f"{file}: {entries.origin.columns['title']} holds numbers, not titles. Put the titles "
            "in the second column, or give the columns the names id and title."
        )
    for warning in (*entries.origin.warnings, *id_diagnostics(str(file), "item", ids)):
        log.warning("%s", warning)
    return {item: title for item, title in zip(ids, titles, strict=True) if title}


def _published_encoding(file: File) -> str | None:
    """The encoding that a MovieLens file has by its format."""
    folder = Path(str(file)).resolve().parent.name
    is_latin = file.name.lower() == "u.item" or (folder, file.name) == ("ml-1m", "movies.dat")
    return "latin-1" if is_latin else None
