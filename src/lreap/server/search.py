"""Finding items and users by a few typed words."""

import unicodedata
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lreap.arrays import UNKNOWN, Array
from lreap.data.vocabulary import Vocabulary

_MOST_WORDS = 12


def _folded(texts: Iterable[str]) -> pa.Array:
    """Without case, accents or apostrophes, so that "amelies" finds "Amélie's"."""
    spelled_out = [unicodedata.normalize("NFKD", text).casefold() for text in texts]
    return pc.replace_substring_regex(pa.array(spelled_out, pa.large_string()), r"[\p{Mn}'’]", "")


class Index:
    """Ids by their labels. Matches come in the given `order` of positions."""

    def __init__(self, ids: Vocabulary, labels: Array, order: Array) -> None:
        self._ids = ids
        self._order = order
        self._labels = _folded(labels[self._order])

    def find(self, text: str, n: int) -> list[int]:
        """The position of the id `text`, if any, and then of labels that hold all its words."""
        matches = np.ones(len(self._order), np.bool_)
        for word in _folded([text])[0].as_py().split()[:_MOST_WORDS]:
            matches &= np.asarray(pc.match_substring(self._labels, word))
        found = [*self._ids.positions([text.strip()]).tolist(), *self._order[matches][:n].tolist()]
        return [position for position in dict.fromkeys(found) if position != UNKNOWN][:n]
