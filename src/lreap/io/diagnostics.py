"""Warnings about what was read as it stands, but is probably not what was meant."""

import re
from collections.abc import Iterable, Iterator
from unicodedata import normalize

import numpy as np

from lreap.data.dataset import Dataset
from lreap.data.origin import quoted

_WHOLE_FLOAT = re.compile(r"\d+\.0")
# The widest usual scales are -10..10 and 0..100.
_MOST_STARS, _MOST_POINTS = 10, 100


def id_diagnostics(source: str, role: str, names: Iterable[str]) -> Iterator[str]:
    """Ids are never merged, since `aB` and `ab` may be two; but they are seldom meant to be."""
    seen: dict[str, str] = {}
    for name in names:
        if name.isdigit() and name.isascii():
            continue
        if _WHOLE_FLOAT.fullmatch(name):
            yield (
                f"{source}: ids are text, so the {role} {quoted(name)} is not {quoted(name[:-2])}. "
                "If other files spell it so, save these ids as whole numbers."
            )
            return
        twin = seen.setdefault(normalize("NFKC", name).casefold().rstrip("."), name)
        if twin != name:
            yield (
                f"{source}: ids are text, so {quoted(twin)} and {quoted(name)} are two {role}s. "
                "If they are one, spell them alike."
            )
            return


def value_diagnostics(source: str, column: str, ratings: Dataset) -> Iterator[str]:
    """Numbers unlike any usual scale are often ids, counts, times or a mark for unrated."""
    low, high = ratings.scale
    where = f"{source}: the rating column ({column})"
    # As when the item and the rating have changed places.
    swapped = high > _MOST_STARS and all(
        name.isdecimal() and float(name) <= _MOST_STARS for name in ratings.items
    )
    if max(-low, high) > _MOST_POINTS or (swapped and len(np.unique(ratings.values)) > 20):
        yield (
            f"{where} does not look like ratings: it runs from {low:g} to {high:g}. Choose the "
            "columns with --columns, or confirm the range with --scale. If it counts events, "
            "pass --implicit and call it count."
        )
    elif high > 4 * _MOST_STARS:
        others = ratings.values[ratings.values < high]
        if len(others) > 1 and others.max() <= _MOST_STARS:
            yield (
                f"{where} has {high:g}, and otherwise nothing above {others.max():g}. If that is a "
                "slip or stands for unrated, leave it out with --scale and --skip-bad-rows, or in "
                "a grid with --missing."
            )
