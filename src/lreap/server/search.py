"""Finding items and users by a few typed words."""

import re
import unicodedata
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lreap.arrays import UNKNOWN, Array
from lreap.data.vocabulary import Vocabulary

_MOST_WORDS = 12
# Labels are searched this many at a time, so that a common word needs only the first few.
_BLOCK = 32_768
# Fewer letters than this would often be met by chance, where one word ends and the next begins.
_SHORTEST_JOINED = 4
_SEPARATOR = r"[^\pL\pN\pM]"
# What people leave out when they name "Matrix, The (1999)".
_TRIMMINGS = r"^(the|an?) |(, (the|an?))?( [(\[].*)?$"


def _folded(texts: Iterable[str]) -> pa.Array:
    """Without case, accents or apostrophes, so that "amelies" finds "Amélie's"."""
    spelled_out = [unicodedata.normalize("NFKD", text).casefold() for text in texts]
    return pc.replace_substring_regex(pa.array(spelled_out, pa.large_string()), r"[\p{Mn}'’]", "")


def _joined(folded: pa.Array) -> pa.Array:
    """Only the letters and digits, so that "spiderman" finds "Spider-Man"."""
    # Most separators are spaces, which go far quicker without a pattern.
    return pc.replace_substring_regex(pc.replace_substring(folded, " ", ""), _SEPARATOR, "")


def _names(folded: pa.Array) -> pa.Array:
    return _joined(pc.replace_substring_regex(folded, _TRIMMINGS, ""))


class Index:
    """Ids by their labels. Equally good matches come in the given `order` of positions."""

    def __init__(self, ids: Vocabulary, labels: Array, order: Array) -> None:
        self._ids = ids
        self._order = order
        self._labels = _folded(labels[order])
        self._joined = _joined(self._labels)
        self._names = _names(self._labels)

    def find(self, text: str, n: int) -> list[int]:
        """Up to `n` positions: labels that `text` names, the id `text`, labels with its words."""
        words = _folded([text])[0].as_py().split()[:_MOST_WORDS]
        (own,) = self._ids.positions([text]).tolist()
        named = sorted(self._order[self._named(" ".join(words))].tolist(), key=own.__ne__)
        found = [*named[:n], own, *self._order[self._holding(words, n)].tolist()]
        return [position for position in dict.fromkeys(found) if position != UNKNOWN][:n]

    def _named(self, text: str) -> Array:
        """The places of labels that are `text`, with or without their trimmings."""
        folded = pa.array([text], pa.large_string())
        whole = _joined(folded)[0]
        if not whole.as_py():
            return np.empty(0, np.intp)
        # With a year, `text` names one film, and not its remakes too.
        places = np.flatnonzero(pc.equal(self._joined, whole))
        if text.endswith((")", "]")):
            return places
        return np.append(places, np.flatnonzero(pc.equal(self._names, _names(folded)[0])))

    def _holding(self, words: list[str], n: int) -> list[int]:
        """The places of labels that hold all the words: first where each begins a word."""
        joined = _joined(pa.array(words, pa.string())).to_pylist()
        parts = [
            (self._joined, letters) if len(letters) >= _SHORTEST_JOINED else (self._labels, word)
            for word, letters in zip(words, joined, strict=True)
        ]
        beginnings = [f"(^|{_SEPARATOR}){re.escape(word)}" for word in words]
        best: list[int] = []
        others: list[int] = []
        for start in range(0, len(self._order), _BLOCK):
            places = np.arange(start, min(start + _BLOCK, len(self._order)))
            for texts, part in parts:
                places = places[np.asarray(pc.match_substring(texts.take(places), part))]
            others += places[:n].tolist()
            for pattern in beginnings if len(places) else ():
                labels = self._labels.take(places)
                places = places[np.asarray(pc.match_substring_regex(labels, pattern))]
            best += places[:n].tolist()
            if len(best) >= n:
                break
        return best + others
