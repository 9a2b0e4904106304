"""A log whose files are read one by one, on any machine, and never put together."""

import logging
import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import fsspec
import numpy as np
import pandas as pd

from lreap.data.kinds import Kinds
from lreap.data.log import OPTIONAL, EventLog
from lreap.data.origin import Origin
from lreap.data.scale import Scale
from lreap.data.vocabulary import Vocabulary
from lreap.errors import LreapError
from lreap.io.entries import check_count
from lreap.io.events import SAME_ID
from lreap.io.files import find_files, is_database
from lreap.io.histories.folder import Manifest, file_system
from lreap.io.histories.parts import ORDER
from lreap.io.histories.tables import COLUMNS, schema_of, table_of
from lreap.io.options import Options
from lreap.io.reading import DIFFERENT_COLUMNS, SOME_TIMES, no_rows, read_file
from lreap.redaction import without_secrets

log = logging.getLogger(__name__)

# Each file may have its own, and there may be thousands.
_MOST_WARNINGS = 20


class LogFile(NamedTuple):
    """A `path` on an fsspec file `system`, or without one on every machine's own."""

    path: str
    system: Any = None


def log_files(source: object, options: Options) -> list[LogFile] | None:
    """The files behind a path, a pattern or a URL. None, if it can only be read as a whole."""
    if not isinstance(source, str | os.PathLike) or options.query is not None or options.wide:
        return None
    name = os.fspath(source)
    if "://" in name and name.partition("://")[0] in fsspec.available_protocols():
        return _remote_files(name)
    if is_database(source) or options.table is not None:
        return None
    files = find_files(source)
    paths = [LogFile(str(file.absolute())) for file in files if isinstance(file, Path)]
    return paths if len(paths) == len(files) else None


def _remote_files(url: str) -> list[LogFile]:
    system, path = file_system(url)
    try:
        paths = system.find(path) if system.isdir(path) else system.glob(path)
    except OSError as error:
        raise LreapError(f"Cannot read {without_secrets(url)}: {error}.") from error
    paths = sorted(path for path in paths if Path(path).name[0] not in "._")
    if not paths:
        raise LreapError(f"There is no file at {without_secrets(url)}. Check the URL.")
    return [LogFile(path, system) for path in paths]


@dataclass(frozen=True)
class Survey:
    """What must be known of some files before their events can be shuffled.

    `timed` counts the events that have times. `stars` is the range of the ratings, if any.
    """

    origin: Origin
    files: int = 1
    events: int = 0
    timed: int = 0
    present: frozenset[str] = frozenset()
    items: frozenset[str] = frozenset()
    kinds: frozenset[str] = frozenset()
    stars: Scale | None = None
    differ: bool = False

    @staticmethod
    def joined(surveys: Sequence["Survey"]) -> "Survey":
        filled = [each for each in surveys if each.events] or surveys[:1]
        origins = [each.origin for each in surveys]
        warnings = dict.fromkeys(warning for each in origins for warning in each.warnings)
        origin = replace(
            filled[0].origin,
            bad_rows=sum(each.bad_rows for each in origins),
            warnings=tuple(warnings)[:_MOST_WARNINGS],
            notes=dict(sum((Counter(each.notes) for each in origins), Counter())),
        )
        ends = [end for each in filled for end in each.stars or ()]
        return Survey(
            origin,
            sum(each.files for each in surveys),
            sum(each.events for each in filled),
            sum(each.timed for each in filled),
            frozenset().union(*(each.present for each in filled)),
            frozenset().union(*(each.items for each in filled)),
            frozenset().union(*(each.kinds for each in filled)),
            Scale(min(ends), max(ends)) if ends else None,
            any(each.differ or each.origin.columns != origin.columns for each in filled),
        )

    @property
    def columns(self) -> frozenset[str]:
        """The optional columns of the whole log."""
        return self.present - ({"time"} if self.timed < self.events else set())

    def finished(self, source: str, options: Options) -> tuple[EventLog, Origin]:
        """The outline of the whole log, which has no users yet. Warnings are logged here."""
        if not self.events:
            raise no_rows(source, self.origin.notes, options)
        check_count(source, "item", len(self.items))
        warnings = self.origin.warnings
        warnings += (SOME_TIMES.format(source),) * (0 < self.timed < self.events)
        warnings += (DIFFERENT_COLUMNS.format(source),) * self.differ
        for warning in warnings:
            log.warning("%s", warning)
        if self.origin.bad_rows and self.files > 1:
            log.warning("%s: skipped %s bad row(s) in all.", source, f"{self.origin.bad_rows:,}")
        names = self.columns - (set() if self.stars else {"rating"})
        fields: dict[str, Any] = {
            field: np.empty(0, OPTIONAL[field].dtype)
            for name, (field, *_) in COLUMNS.items()
            if name in names
        }
        nobody = np.empty(0, np.int32)
        outline = EventLog(
            Vocabulary([]),
            Vocabulary.sorted(self.items),
            nobody,
            nobody,
            implicit=options.implicit,
            kinds=Kinds().extended(self.kinds),
            declared_scale=options.scale or self.stars,
            is_outline=True,
            **fields,
        )
        return outline, replace(self.origin, source=source, warnings=warnings)

    def with_repeats(self, origin: Origin, manifest: Manifest) -> Origin:
        """With the events counted that repeated one of another file."""
        notes = Counter(origin.notes) + Counter({SAME_ID: self.events - manifest.total("events")})
        return replace(origin, notes=dict(notes))


class Piece(NamedTuple):
    """One file's events, as an Arrow table."""

    table: Any
    survey: Survey


def read_piece(file: LogFile, options: Options) -> Piece:
    events, origin = _read(file, options)
    if events is None:
        return Piece(schema_of([]).empty_table(), Survey(origin))
    table = table_of(events)
    survey = Survey(
        origin,
        events=len(events),
        timed=0 if events.times is None else len(events),
        present=frozenset(table.schema.names),
        items=frozenset(events.items),
        kinds=frozenset(events.kinds.named),
        stars=events.scale if events.has_stars else None,
    )
    return Piece(table, survey)


def _read(file: LogFile, options: Options) -> tuple[EventLog | None, Origin]:
    if file.system is None:
        return read_file(Path(file.path), options)
    with TemporaryDirectory(prefix="lreap-") as folder:
        # Under its own folders, whose names may be columns.
        copy = Path(folder, *(name for name in file.path.split("/") if name.strip(".")))
        name = without_secrets(file.system.unstrip_protocol(file.path))
        try:
            copy.parent.mkdir(parents=True, exist_ok=True)
            file.system.get_file(file.path, str(copy))
            events, origin = read_file(copy, options)
        except OSError as error:
            raise LreapError(f"Cannot read {name}: {error}.") from error
        except LreapError as error:
            raise LreapError(str(error).replace(str(copy), name)) from None
    warnings = tuple(warning.replace(str(copy), name) for warning in origin.warnings)
    return events, replace(origin, warnings=warnings)


def without_repeated_ids(frame: pd.DataFrame) -> pd.DataFrame:
    """Without the events that have the id, the user and the item of one in an earlier file."""
    if "id" not in frame:
        return frame
    files = frame[ORDER] // 2**32
    earliest = files.groupby([frame["id"], frame["user"], frame["item"]]).transform("min")
    return frame[(files == earliest) | (frame["id"] == "")]
