"""Model files that share a folder of histories: a copy, a backup, or the one an update began from.

A copy is made without lreap, so they are found by looking where the folder's models were kept.
"""

import os
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import safetensors.numpy

from lreap.arrays import UNKNOWN
from lreap.data.stored import load_catalogue
from lreap.errors import ModelFileError
from lreap.io.histories.folder import Folder, Manifest, Notes
from lreap.io.histories.lookup import StoredUsers
from lreap.io.histories.parts import part_numbers
from lreap.ranking.model import stored_features
from lreap.recommender.attributes import without_users
from lreap.recommender.user_table import UserTable
from lreap.storage import PathLike, StoredArrays, read_header


def stored_manifest(path: PathLike) -> Manifest | None:
    """None, if it is no model file with a folder."""
    try:
        return Manifest.from_json(read_header(Path(path))["histories"])
    except (ModelFileError, KeyError, TypeError):
        return None


def forget_in_siblings(
    folder: Folder, users: Collection[str], path: PathLike, source: Path | None
) -> None:
    """Before `path` is written, give the other models files without these users.

    The next `tidy` deletes the files that have them, even if this process is killed first.
    """
    notes = _with_places(folder.notes(), path, source)
    substitutes = dict(notes.substitutes)
    if users:
        others = {
            key: manifest
            for file, key, manifest in _siblings(folder, notes)
            if file != Path(path).resolve()
        }
        for key, manifest in others.items():
            substitutes[key] = _without(folder, manifest, users)
    # Notes mark a folder as in use, which a first fit must not do until it is saved.
    if users or folder.is_in_use:
        folder.write_notes(Notes(notes.places, substitutes))


def tidy(folder: Folder, manifest: Manifest, path: PathLike) -> None:
    """Delete the files that neither the model at `path` nor a sibling needs."""
    notes = _with_places(folder.notes(), path)
    # A model that has just been saved is the last word on its own files.
    notes.substitutes.pop(manifest.key, None)
    siblings = list(_siblings(folder, notes))
    places = {file.parent for file, _, _ in siblings}
    needed = {key: own for _, key, own in siblings}
    substitutes = {key: own for key, own in needed.items() if key != own.key}
    folder.write_notes(_with_places(Notes(places, substitutes), path))
    folder.sweep(manifest, {name for own in needed.values() for name in own.names})


def _with_places(notes: Notes, *paths: PathLike | None) -> Notes:
    places = {Path(path).resolve().parent for path in paths if path}
    return notes._replace(places=notes.places | places)


def _siblings(folder: Folder, notes: Notes) -> Iterator[tuple[Path, str, Manifest]]:
    """Each model file that the folder can serve, its manifest's key, and the files for it."""
    for file in _files_in(notes.places):
        stored = stored_manifest(file)
        if stored:
            manifest = notes.substitutes.get(stored.key, stored)
            if folder.has_all(manifest):
                yield file, stored.key, manifest


def _files_in(places: Collection[Path]) -> Iterator[Path]:
    for place in places:
        # It may have been deleted, or be on another machine.
        with suppress(OSError):
            files = (file for file in place.iterdir() if not file.name.startswith(".lreap-"))
            yield from filter(os.path.isfile, files)


def _without(folder: Folder, manifest: Manifest, users: Collection[str]) -> Manifest:
    stored = StoredUsers(folder, manifest)
    parts = list(manifest.parts)
    known = [user for user in users if user in stored]
    for number in set(part_numbers(known, len(parts)).tolist()):
        table = stored.table(number)
        is_gone = pc.is_in(table["user"], pa.array(known, pa.string()))
        parts[number] = folder.write_part(number, table.filter(pc.invert(is_gone)))
    attributes = manifest.attributes and _attributes_without(folder, manifest.attributes, users)
    return Manifest(tuple(parts), attributes)


def _attributes_without(folder: Folder, name: str, users: Collection[str]) -> str | None:
    stored = StoredArrays(safetensors.numpy.load(folder.read(name)))
    table = load_catalogue(stored)
    if (table.items.positions(users) == UNKNOWN).all():
        return name
    rest = without_users(table, users)
    if rest is None:
        return None
    features = stored_features(stored, table, len(table.items))
    if features:
        rows = table.items.positions(rest.items)
        features = replace(features, matrix=features.matrix.take_rows(rows))
    return write_attributes(folder, UserTable(rest, features))


def write_attributes(folder: Folder, users: UserTable) -> str:
    return folder.write("_users", ".safetensors", safetensors.numpy.save(users.arrays()))
