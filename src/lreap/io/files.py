"""From what the user named to the files that hold it, and from a file to its text."""

import bz2
import glob
import gzip
import io
import lzma
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePath
from typing import IO, Any, TypeAlias
from urllib.parse import unquote

from lreap import limits
from lreap.errors import LreapError
from lreap.io.downloads import DATA_SETS, data_set_path, local_path
from lreap.redaction import refuse_address
from lreap.storage import PathLike

File: TypeAlias = Path | zipfile.Path

# What MovieLens, MovieTweetings and PREA call their files, in order of preference.
RATING_FILES = ("ratings.csv", "ratings.csv.gz", "ratings.dat", "u.data", "netflix_3m1k.arff")
TITLE_FILES = ("movies.csv", "movies.dat", "u.item", "titles.csv", "netflix_3m1k.arff")

_UNPACKERS: dict[str, Callable[[IO[bytes]], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
}
_DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)
_IF_BINARY = "If it is Parquet, a spreadsheet or compressed, give it that extension."
_URL = re.compile(r"(?!https?:)\w[\w+]+:/")
# A folder that names a column and its value, as Spark writes them.
PARTITION = re.compile(r"([^=]+)=(.*)")
_SQLITE = b"SQLite format 3\0"
# Few enough characters that no line inside a block can pass the limit.
_BLOCK = limits.MAX_LINE_BYTES // 4


def find_files(source: PathLike, usual_names: Collection[str] = RATING_FILES) -> list[File]:
    """The files behind a path, a glob, a folder, a zip or a data set's name."""
    path = resolve(source)
    with _reporting_damage(path):
        if not path.exists():
            return _matches(str(path))
        if not is_collection(path):
            return [path]
        inside = contents(path)
    if usual := usual_file(inside, usual_names):
        # Every partition may have a file of that name.
        is_partition = PARTITION.fullmatch(PurePath(str(usual)).parent.name)
        return [file for file in inside if file.name == usual.name] if is_partition else [usual]
    is_part = [kind_of(file) == ".parquet" or file.name.startswith("part") for file in inside]
    if len(inside) == 1 or (inside and all(is_part)):
        return _not_empty(inside)
    raise LreapError(
        f"{path} holds none of {', '.join(usual_names)}. Name the file to read (unzip it first if "
        "need be), or several with a quoted pattern such as 'parts/*.csv'."
    )


def is_database(source: object) -> bool:
    """Whether this is a database's URL, or a SQLite file."""
    if not isinstance(source, str | os.PathLike):
        return False
    if _URL.match(name := os.fspath(source)) and not os.path.exists(name):  # noqa: PTH110
        return True
    with suppress(OSError, ValueError):
        if (path := _expanded(name)).is_file():  # a pipe can be read only once
            with path.open("rb") as file:
                return file.read(len(_SQLITE)) == _SQLITE
    return False


def sqlite_file(database: PathLike) -> Path | None:
    """The file behind a path or a `sqlite:///` URL, and None for a server."""
    name = os.fspath(database)
    if in_url := re.match(r"sqlite[\w+]*:///(?:file:)?([^?]+)", name):
        return Path(unquote(in_url[1]))
    return None if _URL.match(name) else _expanded(name)


def _expanded(name: str) -> Path:
    return Path(os.path.expanduser(name))  # noqa: PTH111 - Path's own fails on an unknown user


def files_named(source: PathLike) -> list[Path]:
    """Every file on disk that reading this source opens: its ratings, and titles beside them."""
    name = os.fspath(source)
    is_data_set = name in DATA_SETS and not Path(name).exists()
    path = local_path(name) if is_data_set else sqlite_file(name)
    if path is None or not name:
        return []
    found: list[File] = [path]
    for usual_names in (RATING_FILES, TITLE_FILES):
        with suppress(LreapError):  # the read itself will say what is wrong
            found += find_files(path, usual_names)
    return [file for file in found if isinstance(file, Path)]


def resolve(source: PathLike) -> Path:
    """The path that a name stands for. A file or folder of that name comes before a data set."""
    name = os.fspath(source)
    if not name:
        raise LreapError("The path is empty. Name a file or a data set.")
    refuse_address(name)
    if name in DATA_SETS and not Path(name).exists():
        return data_set_path(name)
    return _expanded(name)


def is_collection(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() == ".zip"


def contents(path: Path) -> list[File]:
    """The files of a folder or a zip, without hidden ones and markers such as `_SUCCESS`."""
    files: list[File]
    if path.is_dir():
        files = list(_with_partitions(path))
    else:
        with _reporting_damage(path):
            whole = zipfile.Path(path)
        files = [whole / member for member in whole.root.namelist()]
    return sorted((f for f in files if f.is_file() and f.name[0] not in "._"), key=str)


def _with_partitions(folder: Path) -> Iterator[Path]:
    for path in folder.iterdir():
        if path.is_dir() and PARTITION.fullmatch(path.name):
            yield from _with_partitions(path)
        else:
            yield path


def usual_file(files: list[File], usual_names: Collection[str]) -> File | None:
    return next((f for name in usual_names for f in files if f.name.lower() == name), None)


def _matches(pattern: str) -> list[File]:
    paths = map(Path, sorted(glob.glob(pattern, recursive=True)))  # noqa: PTH207 - may be absolute
    if files := [path for path in paths if path.is_file()]:
        return _not_empty(list(files))
    raise LreapError(
        f"There is no file at {pattern!r}. Check the path, or name a data set: "
        f"{', '.join(DATA_SETS)}."
    )


def _not_empty(files: list[File]) -> list[File]:
    """Spark and its kin leave empty parts and markers among the others."""
    return [f for f in files if not isinstance(f, Path) or f.stat().st_size] or files


def kind_of(file: File) -> str:
    """The extension that tells the form, looking through that of any compression."""
    name = PurePath(file.name.lower())
    return PurePath(name.stem).suffix if name.suffix in _UNPACKERS else name.suffix


@contextmanager
def _reporting_damage(file: File) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        reason = getattr(error, "strerror", None) or error
        raise LreapError(
            f"Cannot read {file}: {reason}. Check that it is whole, readable and what its "
            "extension says."
        ) from error


@contextmanager
def open_bytes(file: File) -> Iterator[IO[bytes]]:
    """The file's content, unpacked."""
    unpack = _UNPACKERS.get(file.suffix.lower())
    with _reporting_damage(file):
        try:
            packed = file.open("rb")
        except RuntimeError as error:  # a zip with a password, or an unknown compression
            raise LreapError(f"Cannot read {file}: {error}. Unzip it first.") from error
        with packed:
            yield unpack(packed) if unpack else packed


def text_blocks(file: File, encoding: str | None) -> Iterator[str]:
    """The file's text in blocks of whole lines, each ended by a line feed. Reads a pipe too."""
    lines = 0
    with open_bytes(file) as content:
        try:
            text = io.TextIOWrapper(content, encoding or "utf-8")
            while block := text.read(_BLOCK):
                block += text.readline(limits.MAX_LINE_BYTES)
                block = block.removeprefix("\ufeff").removesuffix("\n") + "\n"
                _check_block(file, block, lines)
                lines += block.count("\n")
                yield block
        except LookupError as error:
            raise LreapError(
                f"--encoding {encoding!r} is not known. Try utf-8, latin-1, cp1252 or utf-16."
            ) from error
        except UnicodeError as error:
            raise LreapError(
                f"{file} is not {encoding or 'UTF-8'} text. Save it as UTF-8, or name its encoding "
                f"with --encoding, such as latin-1, cp1252 or utf-16. {_IF_BINARY}"
            ) from error


def _check_block(file: File, block: str, lines_before: int) -> None:
    if "\0" in block:
        line = lines_before + block.count("\n", 0, block.index("\0")) + 1
        raise LreapError(
            f"{file}, line {line} holds a NUL character, so it is not text. {_IF_BINARY} If it is "
            "UTF-16, pass --encoding utf-16-le."
        )
    last_line = block[block.rfind("\n", 0, -1) + 1 : -1]
    if len(last_line.encode()) > limits.MAX_LINE_BYTES:
        line = lines_before + block.count("\n")
        raise LreapError(
            f"{file}, line {line} is longer than the limit of {limits.MAX_LINE_BYTES:,} bytes. "
            "Write one record a line."
        )
