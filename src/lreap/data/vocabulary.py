"""The user's own names for users and items."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import filterfalse, repeat
from typing import Any
from unicodedata import normalize

import numpy as np

from lreap.arrays import UNKNOWN, Array, Indices

_FLOATS = (float, np.floating)


def as_text(name: object) -> str:
    """An id as text, so that 7, 7.0, "7" and numpy.int64(7) are one id, and "007" is another.

    Spaces around it do not count, nor whether an accent is stored apart from its letter.
    """
    if isinstance(name, _FLOATS) and name.is_integer():
        return str(int(name))
    return normalize("NFC", str(name).strip())


class Vocabulary:
    """Distinct ids, each at a fixed position. New ones are only ever appended."""

    def __init__(self, names: Iterable[str]) -> None:
        self.names: Array = np.array(list(names), dtype=object)

    @classmethod
    def sorted(cls, names: Iterable[str]) -> "Vocabulary":
        """The distinct names, numbers first and by size, in an order that ignores the input's."""
        # Two plain sorts are several times as quick as one whose keys are tuples.
        distinct = sorted(set(names))
        numbers = sorted(filter(str.isdigit, distinct), key=len)
        return cls([*numbers, *filterfalse(str.isdigit, distinct)])

    def extended(self, names: Iterable[str]) -> "Vocabulary":
        """These ids where they are, and then those of `names` that are new, in sorted order."""
        new = Vocabulary.sorted(name for name in names if name not in self._position)
        return Vocabulary([*self.names, *new.names]) if len(new) else self

    @cached_property
    def _position(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.names)}

    def positions(self, names: Iterable[object]) -> Indices:
        """Where each id stands, or `UNKNOWN`."""
        # Most ids come spelled as they are kept, and tidying one costs more than finding it.
        names, find = list(names), self._position.get
        kinds = set(map(type, names))
        texts: Iterable[Any] = names if kinds == {str} else map(str, names)
        found = np.fromiter(map(find, texts, repeat(UNKNOWN)), np.int32, len(names))
        if any(issubclass(kind, _FLOATS) for kind in kinds):
            found[:] = UNKNOWN  # 7.0 is "7", even if there is a "7.0"
        for at in (found == UNKNOWN).nonzero()[0].tolist():
            found[at] = find(as_text(names[at]), UNKNOWN)
        return found

    def __len__(self) -> int:
        return len(self.names)

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __contains__(self, name: object) -> bool:
        return as_text(name) in self._position
