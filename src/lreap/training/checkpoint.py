"""A trainer's state on disk, from which a killed fit goes on to the same bits."""

import hashlib
import time
from dataclasses import replace
from pathlib import Path

from lreap.data.matrix import RatingMatrix
from lreap.errors import LreapError, ModelFileError
from lreap.redaction import refuse_address
from lreap.storage import PathLike, reading_arrays, write_arrays
from lreap.training.algorithm import Algorithm
from lreap.training.trainer import Trainer

FORMAT = 2
_KIND = "checkpoint"
# Saves are at least this many seconds apart, and take at most this share of the fit's time.
_LEAST_INTERVAL, _MOST_SHARE = 1.0, 0.05


def _is_begun(path: PathLike) -> bool:
    """An empty file, as `mktemp` makes, is no checkpoint yet."""
    refuse_address(path)
    file = Path(path)
    return file.exists() and not (file.is_file() and file.stat().st_size == 0)


def as_begun(algorithm: Algorithm, path: PathLike) -> Algorithm:
    """The algorithm, but for defaults that came after the release that wrote this checkpoint."""
    if not _is_begun(path):
        return algorithm
    with reading_arrays(path, _KIND, FORMAT) as (header, _):
        declared = algorithm.all_declared()
        later = {
            name: declared[name].legacy
            for name, value in algorithm.training_settings().items()
            if name not in header["settings"] and value == declared[name].default
        }
        return replace(algorithm, **later) if header["model"] == algorithm.name else algorithm


class Checkpoint:
    """The file of one fit, which is known by its ratings, settings and seed."""

    def __init__(self, path: PathLike, algorithm: Algorithm, matrix: RatingMatrix, seed: int):
        self._path, self._algorithm = Path(path), algorithm
        digest = hashlib.sha256()
        for array in (matrix.indptr, matrix.indices, matrix.values):
            digest.update(array.data)
        self._fit = {
            "model": algorithm.name,
            "settings": algorithm.training_settings(),
            "seed": int(seed),
            "ratings": digest.hexdigest(),
        }
        self._due = 0.0

    def load(self, trainer: Trainer) -> list[float | None]:
        """Restore the trainer, if there is a file. Returns what each step so far returned."""
        if not _is_begun(self._path):
            return []
        with reading_arrays(self._path, _KIND, FORMAT) as (header, stored):
            if header["model"] == self._algorithm.name:
                begun = self._algorithm.restored(header["settings"])
                header["settings"] = begun.training_settings()
            differences = [name for name, value in self._fit.items() if header[name] != value]
            if not differences:
                losses = [None if loss is None else float(loss) for loss in header["losses"]]
                if len(losses) > trainer.steps:
                    raise ModelFileError("it has more steps than the fit")
                trainer.restore(stored)
                return losses
        raise LreapError(
            f"The checkpoint {self._path} belongs to another fit: it differs in its "
            f"{' and '.join(differences)}. Repeat that fit's command, or name a new file."
        )

    def save_if_due(self, trainer: Trainer, losses: list[float | None]) -> None:
        start = time.monotonic()
        if start >= self._due:
            write_arrays(self._path, _KIND, FORMAT, self._fit | {"losses": losses}, trainer.state())
            end = time.monotonic()
            self._due = end + max(_LEAST_INTERVAL, (end - start) / _MOST_SHARE)
