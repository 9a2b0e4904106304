"""Files that are written whole or not at all, and arrays that are checked as they are read."""

import json
import logging
import os
import secrets
import stat
import sys
import zlib
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from lreap.arrays import Array
from lreap.errors import LreapError, ModelFileError
from lreap.overwriting import kind_of_file, refuse_other_file
from lreap.redaction import refuse_address

log = logging.getLogger(__name__)

PathLike: TypeAlias = str | os.PathLike[str]

_DAMAGE = (SafetensorError, ValueError, LookupError, TypeError, AttributeError, RecursionError)


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a path to write to, which takes the place of `path` only if the block succeeds.

    An older file must be empty, or of the kind that the block wrote.
    """
    refuse_address(path)
    target = Path(path).resolve()
    # Not after the target, whose name may already be as long as a name can be.
    draft = target.with_name(f".lreap-{secrets.token_hex(6)}")
    try:
        if target.exists() and not target.is_file():
            raise OSError("it is not a plain file")
        draft.touch()
        # safetensors puts a private file in the draft's place, so the mode is noted first.
        mode = (target if target.exists() else draft).stat().st_mode
        yield draft
        if target.exists():
            refuse_other_file(Path(path), kind_of_file(draft, Path(path).suffix))
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        draft.chmod(stat.S_IMODE(mode))
        draft.replace(target)
    except (OSError, SafetensorError) as error:
        reason = getattr(error, "strerror", None) or error
        raise LreapError(
            f"Cannot write {path}: {reason}. Check that its folder exists, is writable and has "
            "room. Any older file of that name is unchanged."
        ) from error
    finally:
        with suppress(OSError):
            draft.unlink()


@contextmanager
def locked(path: PathLike) -> Iterator[None]:
    """Wait until no other process is changing this file, and keep them waiting for the block."""
    refuse_address(path)
    target = Path(path).resolve()
    lock_file = target.with_name(f".lreap-{zlib.crc32(os.fsencode(target.name)):08x}.lock")
    with ExitStack() as held:
        try:
            held.enter_context(_holding(lock_file, path))
        except PermissionError:
            if sys.platform == "win32" or not lock_file.exists():
                raise
            import fcntl

            # Another account made it. To lock a file, it is enough to read it.
            fcntl.flock(held.enter_context(lock_file.open("rb")), fcntl.LOCK_EX)
        yield


def _holding(lock_file: Path, path: PathLike) -> AbstractContextManager[object]:
    from filelock import FileLock, Timeout  # a loaded model does without it

    # It stays empty, and every account that may update the model must be able to lock it.
    lock = FileLock(lock_file, mode=0o666)
    try:
        return lock.acquire(timeout=0)
    except Timeout:
        log.info("Waiting for another process to finish with %s.", path)
        return lock.acquire()


@dataclass(frozen=True)
class StoredArrays:
    """Arrays from a file. None comes out without a check of its type, shape and values."""

    arrays: Mapping[str, Array]
    prefix: str = ""

    def __contains__(self, name: str) -> bool:
        return self.prefix + name in self.arrays

    def has_folder(self, folder: str) -> bool:
        start = f"{self.prefix}{folder}/"
        return any(name.startswith(start) for name in self.arrays)

    def under(self, folder: str) -> "StoredArrays":
        """The arrays that `nested(folder, ...)` stored."""
        return StoredArrays(self.arrays, f"{self.prefix}{folder}/")

    def take(self, name: str, dtype: DTypeLike, *shape: int | None, gaps: bool = False) -> Array:
        """The named array, if as described and finite but for `gaps`. `None` is any length."""
        name = self.prefix + name
        array = self.arrays.get(name)
        if array is None:
            raise ModelFileError(f"the array {name!r} is missing")
        fits = array.ndim == len(shape) and all(
            wanted in (None, found) for wanted, found in zip(shape, array.shape, strict=True)
        )
        if array.dtype != dtype or not fits:
            raise ModelFileError(f"the array {name!r} has the wrong type or shape")
        if array.dtype.kind == "f" and (np.isinf(array) if gaps else ~np.isfinite(array)).any():
            raise ModelFileError(f"the array {name!r} holds values that are not finite")
        return array

    def take_json(self, name: str) -> Any:
        """What `as_json` stored."""
        return json.loads(self.take(name, np.uint8, None).tobytes())

    def take_texts(self, name: str, length: int | None = None) -> list[str]:
        texts = self.take_json(name)
        is_text = isinstance(texts, list) and all(isinstance(text, str) for text in texts)
        if not is_text or length not in (None, len(texts)):
            raise ModelFileError(
                f"{self.prefix + name!r} is not a list of text of the right length"
            )
        return list(texts)


def as_json(value: object) -> Array:
    """Text, or anything else that JSON can hold, as an array of bytes."""
    return np.frombuffer(json.dumps(value, sort_keys=True).encode(), np.uint8)


def crc32(facts: list[object], arrays: Mapping[str, Array]) -> int:
    """The checksum of some facts, and of each array's name, type, shape and bytes."""
    layout = {name: [array.dtype.name, array.shape] for name, array in arrays.items()}
    total = zlib.crc32(as_json([*facts, layout]).data)
    for name in sorted(arrays):
        total = zlib.crc32(np.ascontiguousarray(arrays[name]).data, total)
    return total


def nested(folder: str, arrays: Mapping[str, Array]) -> dict[str, Array]:
    """Prefix the arrays' names, so that several owners can share one file."""
    return {f"{folder}/{name}": array for name, array in arrays.items()}


def write_arrays(
    path: PathLike, kind: str, version: int, header: Mapping[str, Any], arrays: Mapping[str, Array]
) -> None:
    """Store arrays and a JSON header as one safetensors file, atomically."""
    packed = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    header = {"kind": kind, "version": version, **header}
    # One key, since safetensors writes several in no fixed order.
    metadata = {"lreap": json.dumps({**header, "crc32": crc32([header], packed)}, sort_keys=True)}
    with replacing(path) as draft:
        save_file(packed, draft, metadata)


def read_header(path: Path) -> dict[str, Any]:
    """Just the header of a file from `write_arrays`, unchecked."""
    try:
        with safe_open(path, framework="numpy") as file:
            return dict(json.loads((file.metadata() or {})["lreap"]))
    except (OSError, *_DAMAGE) as error:
        raise ModelFileError(f"Cannot read {path}: {error}.") from error


@contextmanager
def reading_arrays(
    path: PathLike, kind: str, newest_version: int
) -> Iterator[tuple[dict[str, Any], StoredArrays]]:
    """Yield the header and arrays of a file from `write_arrays`.

    A bad value met inside the block is reported as damage to that file.
    """
    refuse_address(path)
    if not Path(path).is_file():
        raise ModelFileError(f"There is no {kind} file at {path}. Check the path.")
    try:
        with safe_open(path, framework="numpy") as file:
            header = json.loads((file.metadata() or {})["lreap"])
            if header["kind"] != kind:
                raise ModelFileError(f"it holds a {header['kind']!r}")
            if header["version"] <= newest_version:
                names = file.keys()
                arrays = {name: file.get_tensor(name) for name in names}
                # Files of format 1 may lack the checksum.
                checked = "crc32" in header or header["version"] != 1
                if checked and header.pop("crc32") != crc32([header], arrays):
                    raise ModelFileError("its checksum does not match")
                yield header, StoredArrays(arrays)
                return
    except OSError as error:
        raise ModelFileError(f"Cannot read {path}: {error}.") from error
    except _DAMAGE as error:
        raise ModelFileError(
            f"{path} is damaged, or is not an lreap {kind} file ({error}). "
            "Restore it from a copy, or fit again."
        ) from error
    raise ModelFileError(
        f"{path} has {kind} format {header['version']}, and this release reads up to format "
        f"{newest_version}. Upgrade lreap."
    )
