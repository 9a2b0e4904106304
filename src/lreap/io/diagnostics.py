"""Warnings about what was read as it stands, but is probably not what was meant."""

import logging
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from unicodedata import normalize

import numpy as np

from lreap.arrays import Doubles
from lreap.data.catalogue import Column
from lreap.data.log import EventLog
from lreap.data.origin import quoted
from lreap.data.scale import Scale
from lreap.io.cells import NO_VALUE

log = logging.getLogger(__name__)

_WHOLE_FLOAT = re.compile(r"\d+\.0")
_ROUNDED = re.compile(r"\d[.,]\d+[eE]\+\d+")
_NO_ID = (NO_VALUE - {"na", ""}) | {"undefined"}
_TOTALS = ("total", "totals", "grand total")
# The widest usual scales are -10..10 and 0..100.
_MOST_STARS, _MOST_POINTS = 10, 100


def loosely_spelled(name: str) -> str:
    """Alike for `Ann`, `ann` and `ann.`."""
    return normalize("NFKC", name).casefold().rstrip(".")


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
        if _ROUNDED.fullmatch(name):
            yield (
                f"{source}: the {role} {quoted(name)} is a long number that has been rounded, so "
                "ids may have been merged. Export them again, as text."
            )
            return
        if (spelling := loosely_spelled(name)) in _NO_ID or spelling in _TOTALS:
            meant = "is a sum" if spelling in _TOTALS else "stands for a missing id"
            read = f"{source}: {quoted(name)} was read as one more {role}"
            yield f"{read}. If it {meant}, delete its rows."
            return
        twin = seen.setdefault(spelling, name)
        if twin != name:
            yield (
                f"{source}: ids are text, so {quoted(twin)} and {quoted(name)} are two {role}s. "
                "If they are one, spell them alike."
            )
            return


def label_diagnostics(source: str, name: str, column: Column) -> Iterator[str]:
    """Tags or categories that are one in all but their spelling."""
    if column.kind in ("tags", "category"):
        labels = chain.from_iterable(column.values) if column.kind == "tags" else column.values
        seen: dict[str, str] = {}
        for label in dict.fromkeys(labels):
            if (twin := seen.setdefault(loosely_spelled(label), label)) != label:
                yield (
                    f"{source}: in {quoted(name)}, {quoted(twin)} and {quoted(label)} are two "
                    "values. If they are one, spell them alike."
                )
                return


def value_diagnostics(source: str, column: str, ratings: EventLog) -> Iterator[str]:
    """Numbers unlike any usual scale are often ids, counts, times or a mark for unrated."""
    low, high = ratings.scale
    stars = ratings.values[ratings.starred] if ratings.implicit else ratings.values
    where = f"{source}: the rating column ({column})"
    # As when the item and the rating have changed places.
    swapped = high > _MOST_STARS and all(
        name.isdecimal() and float(name) <= _MOST_STARS for name in ratings.items
    )
    if mark := _unrated_mark(stars, low, high):
        value, share, rest = mark
        side = f"below {rest.low:g}" if value == low else f"above {rest.high:g}"
        yield (
            f"{where} has {value:g}, and otherwise nothing {side} ({100 * share:.2g}% of the "
            "rows). If that is a slip or stands for unrated, leave it out with --scale "
            f"{rest.low:g},{rest.high:g} --skip-bad-rows, or give it to --missing, with --wide or "
            f"--implicit. If it is a rating, confirm that with --scale {low:g},{high:g}."
        )
    elif max(-low, high) > _MOST_POINTS or (swapped and len(np.unique(ratings.values)) > 20):
        yield (
            f"{where} does not look like ratings: it runs from {low:g} to {high:g}. Choose the "
            "columns with --columns, or confirm the range with --scale. If it counts events, "
            "pass --implicit and call it count."
        )
    elif _are_averages(ratings):
        yield (
            f"{where} never differs within an item, as if it were the item's average. Choose the "
            "users' own ratings with --columns, or confirm these with --scale."
        )


def _unrated_mark(values: Doubles, low: float, high: float) -> tuple[float, float, Scale] | None:
    """An end of the range that stands apart from the other ratings, its share, and their range."""
    above = values[values > low] if low <= 0 else values[:0]
    below = values[values < high] if high > 4 * _MOST_STARS else ()
    if len(above):
        share, rest = 1 - len(above) / len(values), Scale(np.min(above), high)
        # -1 beside 1 is a thumb down, and some zeros are ratings like any other.
        is_apart = low < 0 <= rest.low and high >= 3 and (-low <= 1 or -low > high)
        is_common = low == 0 and share > (0.4 if high > 1 else 0.8) and len(values) > 3
        # As a rating, the lowest of all would not outnumber the rest of the lower half.
        is_peak = low == 0 and high >= 3 and share > max(0.1, 2 * np.mean(above < high / 2))
        if (is_apart or is_common or (is_peak and len(values) >= 20)) and high <= _MOST_POINTS:
            return low, share, rest
    is_nines = high <= _MOST_POINTS or not f"{high:.0f}".strip("9")
    if len(below) > 1 and np.max(below) <= _MOST_STARS and is_nines:
        return high, 1 - len(below) / len(values), Scale(low, np.max(below))
    return None


def _are_averages(ratings: EventLog) -> bool:
    if len(ratings) < len(ratings.items) + 10 or not (ratings.values[:1_000] % 0.5 > 0).any():
        return False
    of_item = np.empty(len(ratings.items))
    of_item[ratings.columns] = ratings.values
    return bool((of_item[ratings.columns] == ratings.values).all())


def note_few_ratings(ratings: EventLog) -> None:
    """A hint for those who train on data from which lists can hardly be personal."""
    share = float((np.bincount(ratings.rows) <= 2).mean())
    if share > 0.5 and len(ratings.users) >= 20:
        log.warning(
            "%s of the users have only one or two %s. Their lists will be close to the default "
            "list, and in a test many will get just that. %s would help.",
            f"{share:.0%}",
            "items" if ratings.implicit else "ratings",
            "A longer period" if ratings.implicit else "Their clicks, read with --implicit,",
        )
