"""Finding users in a folder of histories, without loading the others."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, lru_cache
from itertools import accumulate, chain
from threading import RLock
from typing import Any

import numpy as np
import pyarrow as pa

from lreap.arrays import UNKNOWN, Array, Indices
from lreap.data.histories import Histories
from lreap.data.log import EventLog, in_order
from lreap.data.vocabulary import Vocabulary, as_text
from lreap.errors import ModelFileError
from lreap.io.histories.folder import Folder, Manifest
from lreap.io.histories.parts import Group, PartReader, part_numbers
from lreap.io.histories.tables import columns_of, conformed, log_of, schema_of

# A request finds its user and then reads their events, and a batch has neighbours.
_KEPT_GROUPS = 256


class StoredUsers(Vocabulary):
    """The users of a folder, in the order of its parts. Only `names` loads all their ids."""

    def __init__(self, folder: Folder, manifest: Manifest) -> None:
        self.folder = folder
        self.manifest = manifest
        # The position of each part's first user, and then the number of users.
        self.starts = list(accumulate((part.users for part in manifest.parts), initial=0))
        self._sources: dict[int, Any] = {}
        self._readers: dict[int, PartReader] = {}
        self._lock = RLock()
        self._group = lru_cache(_KEPT_GROUPS)(self._read_group)

    def __reduce__(self) -> tuple[Any, ...]:
        return StoredUsers, (self.folder, self.manifest)

    def hold_files(self) -> None:
        """Open all parts now, so that an update of the folder cannot take one away."""
        for number in range(len(self.manifest.parts)):
            self._source(number)

    @cached_property
    def names(self) -> Array:  # type: ignore[override]
        return np.array(list(self), object)

    def __len__(self) -> int:
        return self.starts[-1]

    def __iter__(self) -> Iterator[str]:
        return chain.from_iterable(map(self.of_part, range(len(self.manifest.parts))))

    def __contains__(self, name: object) -> bool:
        return self.positions([name]).item() != UNKNOWN

    def of_part(self, number: int) -> list[str]:
        with self._reading(number) as reader:
            return reader.users()

    def positions(self, names: Iterable[object]) -> Indices:
        texts = [as_text(name) for name in names]
        numbers = part_numbers(texts, len(self.manifest.parts)).tolist()
        found = np.empty(len(texts), np.int32)
        # In the files' order, so that no group is read twice.
        for number, name, at in sorted(zip(numbers, texts, range(len(texts)), strict=True)):
            found[at] = self._position_in(number, name)
        return found

    def _position_in(self, number: int, name: str) -> int:
        with self._reading(number) as reader:
            place = reader.group_of_name(name)
            if place < 0:
                return UNKNOWN
            group = self._group(number, place)
        at = bisect_left(group.users, name)
        return (
            self.starts[number] + group.start + at if name in group.users[at : at + 1] else UNKNOWN
        )

    def events_of(self, user: int) -> Any:
        """The table of the user at a position."""
        number = bisect_right(self.starts, user) - 1
        place = user - self.starts[number]
        with self._reading(number) as reader:
            return self._group(number, reader.group_of_place(place)).events_of(place)

    def table(self, number: int) -> Any:
        """All the events of a part."""
        with self._reading(number) as reader:
            return reader.whole()

    def _read_group(self, number: int, place: int) -> Group:
        return self._readers[number].group(place)

    def _source(self, number: int) -> Any:
        if number not in self._sources:
            self._sources[number] = self.folder.opened(self.manifest.parts[number].name)
        return self._sources[number]

    @contextmanager
    def _reading(self, number: int) -> Iterator[PartReader]:
        try:
            with self._lock:
                if number not in self._readers:
                    self._readers[number] = PartReader(self._source(number))
                yield self._readers[number]
        except (OSError, pa.ArrowInvalid) as error:
            raise ModelFileError(
                f"{self.manifest.parts[number].name} in {self.folder.name} is damaged or out of "
                f"reach ({error}). Restore it from a copy, or fit again."
            ) from error


class StoredHistories(Histories):
    """The histories of an outline whose users are `StoredUsers`."""

    def __init__(self, outline: EventLog) -> None:
        assert isinstance(outline.users, StoredUsers)
        super().__init__(outline)
        self._users = outline.users
        self._schema = schema_of(columns_of(outline))

    def of(self, users: Indices) -> EventLog:
        known = np.flatnonzero(users != UNKNOWN).astype(np.int32)
        if not len(known):
            return self.log
        known = known[np.argsort(users[known], kind="stable")]
        tables = [self._users.events_of(user) for user in users[known].tolist()]
        rows = known.repeat([len(table) for table in tables])
        return log_of(self._joined(tables), self.log, rows)

    def ratings_of(self, user: int) -> None:
        return None

    def of_parts(self, numbers: Sequence[int]) -> EventLog:
        """A log of its own, of all the users of some parts."""
        log = log_of(self._joined([self._users.table(number) for number in numbers]), self.log)
        return replace(log, is_outline=False)

    def whole(self) -> EventLog:
        """With its users in the order of a log that was just read."""
        log = self.of_parts(range(len(self._users.manifest.parts)))
        users = Vocabulary.sorted(log.users)
        log = in_order(replace(log, users=users, rows=users.positions(log.users)[log.rows]))
        return replace(log, order=None)

    def _joined(self, tables: Sequence[Any]) -> Any:
        return pa.concat_tables([conformed(table, self._schema) for table in tables])
