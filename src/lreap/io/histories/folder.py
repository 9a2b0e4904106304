"""The files of a folder of histories, on any file system that fsspec knows.

A file is named by its content, and never changes. A model file names the files that are its own,
so the one atomic write of that file moves both from the old state to the new.
"""

import hashlib
import json
import os
import re
import secrets
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import fsspec
import pyarrow as pa
from fsspec.implementations.local import LocalFileSystem

from lreap.errors import LreapError, ModelFileError
from lreap.io.histories.parts import Part, encoded
from lreap.redaction import without_secrets
from lreap.storage import PathLike

_FILE = re.compile(r"part-\d{5}-[0-9a-f]{16}\.parquet|_users-[0-9a-f]{16}\.safetensors")
_DRAFT = re.compile(r"\.lreap-[0-9a-f]{12}")
# It is there once a model that needs the folder has been saved.
_NOTES = "_lreap"
# Ends the name of a file that only other models than the last one need. Whoever reads the folder
# as Parquet then finds each event once.
_KEPT = ".kept"


@dataclass(frozen=True)
class Manifest:
    """The files of one model: its `parts`, and perhaps one of users' `attributes`."""

    parts: tuple[Part, ...]
    attributes: str | None = None

    @property
    def names(self) -> set[str]:
        return {*(part.name for part in self.parts), *filter(None, [self.attributes])}

    @property
    def key(self) -> str:
        return hashlib.sha256(" ".join(sorted(self.names)).encode()).hexdigest()[:16]

    def total(self, count: str) -> int:
        """The `users`, `pairs` or `events` of all parts."""
        return sum(getattr(part, count) for part in self.parts)

    def as_json(self) -> dict[str, Any]:
        return {"parts": [part._asdict() for part in self.parts], "attributes": self.attributes}

    @classmethod
    def from_json(cls, stored: Any) -> "Manifest":
        manifest = cls(tuple(Part(**part) for part in stored["parts"]), stored["attributes"])
        if not (manifest.parts and all(map(_FILE.fullmatch, manifest.names))):
            raise ModelFileError("it names no files of histories, or other files")
        return manifest


class Notes(NamedTuple):
    """The directories that hold a folder's model files, and `substitutes` by a manifest's key.

    A substitute has the same users but for those who have been forgotten since.
    """

    places: set[Path]
    substitutes: dict[str, Manifest]


def file_system(location: PathLike) -> tuple[Any, str]:
    """The file system of a path or a URL, and the path within it."""
    try:
        found: tuple[Any, str] = fsspec.url_to_fs(os.fspath(location))
    except (ImportError, ValueError) as error:
        raise LreapError(f"Cannot open {without_secrets(location)}: {error}") from error
    return found


def _kept(name: str) -> str:
    return f"_{name}{_KEPT}"


def _name_of(file: str) -> str:
    is_kept = file.startswith("_") and file.endswith(_KEPT)
    return file[1:].removesuffix(_KEPT) if is_kept else file


class Folder:
    def __init__(self, location: PathLike) -> None:
        if not os.fspath(location):
            raise LreapError("The path of the histories is empty. Name a folder.")
        self.name = without_secrets(location)
        self._system, self._root = file_system(location)

    def prepare(self) -> None:
        """Make the folder, or check that it holds nothing but histories."""
        with self._reporting("write to"):
            self._system.makedirs(self._root, exist_ok=True)
        # Such as `.DS_Store`. They are left alone.
        names = (name for name in self._sizes() if not name.startswith("."))
        others = sorted(name for name in names if not (_FILE.fullmatch(name) or name == _NOTES))
        if others:
            raise LreapError(
                f"{self.name} holds {others[0][:60]!r}, which is not a file of histories. Give "
                "--histories a new or empty folder."
            )

    @property
    def is_in_use(self) -> bool:
        return _NOTES in self._sizes()

    def has_all(self, manifest: Manifest) -> bool:
        sizes = self._sizes()
        is_whole = all(sizes.get(part.name) == part.size for part in manifest.parts)
        return is_whole and manifest.names <= sizes.keys()

    def has_more(self, manifest: Manifest) -> bool:
        return any(_FILE.fullmatch(name) for name in self._listing().keys() - manifest.names)

    def notes(self) -> Notes:
        content = self.read(_NOTES) if self.is_in_use else b""
        if not content:
            return Notes(set(), {})
        try:
            stored = json.loads(content)
            places = {Path(self._base, place).resolve() for place in stored["places"]}
            substitutes = stored["substitutes"].items()
            return Notes(places, {key: Manifest.from_json(each) for key, each in substitutes})
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise ModelFileError(f"{_NOTES} in {self.name} is damaged. Delete it.") from error

    def write_notes(self, notes: Notes) -> None:
        # Relative, so that a folder can be moved or copied together with its models.
        places = sorted(os.path.relpath(place, self._base) for place in notes.places)
        substitutes = {key: each.as_json() for key, each in notes.substitutes.items()}
        stored = {"places": places, "substitutes": substitutes}
        with self._reporting("write to"):
            self._put(_NOTES, json.dumps(stored, sort_keys=True).encode())

    def resolved(self, manifest: Manifest) -> Manifest:
        """The files that serve a model whose file has this manifest."""
        if self.has_all(manifest):
            return manifest
        return self.notes().substitutes.get(manifest.key, manifest)

    def require(self, manifest: Manifest, model: PathLike) -> None:
        if not self._sizes():
            raise ModelFileError(f"There are no histories in {self.name}. Check the path.")
        if not self.has_all(manifest):
            raise ModelFileError(
                f"{model} and the histories in {self.name} do not belong together. The folder is "
                "another model's, was updated while this file was elsewhere, or has lost a file. "
                "Use the model that was last written with it."
            )

    def write_part(self, number: int, table: Any) -> Part:
        content, part = encoded(table)
        return part._replace(name=self.write(f"part-{number:05}", ".parquet", content))

    def write(self, prefix: str, suffix: str, content: bytes) -> str:
        """Store a file, unless it is there already, and return its name."""
        name = f"{prefix}-{hashlib.sha256(content).hexdigest()[:16]}{suffix}"
        path = self._path(name)
        with self._reporting("write to"):
            if not (self._system.exists(path) and self._system.size(path) == len(content)):
                self._put(name, content)
        return name

    def _put(self, name: str, content: bytes) -> None:
        draft = self._path(f".lreap-{secrets.token_hex(6)}")
        with self._system.open(draft, "wb") as file:
            file.write(content)
            if self._is_local:
                file.flush()
                os.fsync(file.fileno())
        self._system.mv(draft, self._path(name))

    def read(self, name: str) -> bytes:
        with self._reporting("read"):
            return bytes(self._system.cat_file(self._found(name)))

    def opened(self, name: str) -> Any:
        """A file to read parts of. A local one is mapped, and so outlives an update's sweep."""
        with self._reporting("read"):
            if not self._is_local:
                return self._system.open(self._found(name), cache_type="none")
            with pa.memory_map(self._found(name)) as file:
                return pa.BufferReader(file.read_buffer())

    def sweep(self, manifest: Manifest, kept: Collection[str]) -> None:
        """Delete all but a saved model's files, and those that are `kept` for other models."""
        listing = self._listing()
        own = manifest.names
        with self._reporting("tidy"):
            for file in listing:
                name = _name_of(file)
                wanted = name if name in own else _kept(name) if name in kept else None
                if file == wanted or not (_FILE.fullmatch(name) or _DRAFT.fullmatch(name)):
                    continue
                if wanted:
                    self._system.mv(self._path(file), self._path(wanted))
                else:
                    self._system.rm_file(self._path(file))

    def _sizes(self) -> dict[str, int]:
        return {_name_of(file): size for file, size in self._listing().items()}

    def _listing(self) -> dict[str, int]:
        with self._reporting("read"):
            self._system.invalidate_cache(self._root)
            if not self._system.isdir(self._root):
                return {}
            files = self._system.ls(self._root, detail=True)
        return {file["name"].rstrip("/").rpartition("/")[2]: file["size"] for file in files}

    def _path(self, name: str) -> str:
        return f"{self._root.rstrip('/')}/{name}"

    def _found(self, name: str) -> str:
        kept = self._path(_kept(name))
        return kept if self._system.exists(kept) else self._path(name)

    @property
    def _base(self) -> Path:
        return Path(self._root if self._is_local else "/").resolve()

    @property
    def _is_local(self) -> bool:
        return isinstance(self._system, LocalFileSystem)

    @contextmanager
    def _reporting(self, verb: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise LreapError(
                f"Cannot {verb} the histories in {self.name}: {error.strerror or error}. Check "
                "that it is a folder, and that every machine can reach it at this path."
            ) from error
