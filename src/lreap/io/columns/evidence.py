"""What a column's values say about its role."""

import re
from collections.abc import Sequence

from lreap.io.cells import NO_VALUE, is_number, number
from lreap.io.times import is_date, is_time_of_day

# The first rows, by which a column is judged.
SAMPLE_ROWS = 10_000
# In fewer rows than this, an id may never repeat by chance.
FEWEST_ROWS = 5
# In fewer repeats than this, a value may stay the same by chance.
FEWEST_REPEATS = 10
_USUAL_EVENTS = re.compile(
    r"view|click|cart|basket|purchase|buy|order|transaction|^(pv|like|share|play|watch|fav)$", re.I
)
# No rating is this large, and no time is smaller, be it in Unix seconds or as in 19700101.
_EARLIEST = 19_700_101


def role_of_values(cells: Sequence[str]) -> str:
    """Which of time, event and rating most of these cells could be. Gaps alone are ratings."""
    filled = [cell for cell in cells if cell.lower() not in NO_VALUE]
    if 2 * sum(number(cell) >= _EARLIEST or is_date(cell) for cell in filled) > len(filled):
        return "time"
    # One number is enough, so that a word among ratings stays a bad row.
    return "event" if filled and not any(map(is_number, filled)) else "rating"


def is_filled(cells: Sequence[str]) -> bool:
    return 2 * sum(map(bool, cells)) > len(cells)


def repeats(cells: Sequence[str]) -> int:
    """How many cells say what an earlier one did."""
    filled = [cell for cell in cells if cell]
    return len(filled) - len({*filled})


def varies_within(cells: Sequence[str], keys: Sequence[str]) -> bool:
    """Whether rows with one key differ in these cells, as the ratings of an item do."""
    pairs = {(key, cell) for key, cell in zip(keys, cells, strict=True) if key and cell}
    return len(pairs) > len({key for key, _ in pairs})


def are_alike(cells: Sequence[str], others: Sequence[str]) -> bool:
    """Whether two columns are nearly one to one, as an item's id and its title are."""
    pairs = {pair for pair in zip(cells, others, strict=True) if all(pair)}
    return all(len(pairs) <= 1.05 * len({*side}) for side in zip(*pairs, strict=True))


def are_years(name: str, cells: Sequence[str]) -> bool:
    """Or dates. Numbers alone could as well be ids."""
    return "year" in name.lower() or are_dates(cells)


def are_dates(cells: Sequence[str]) -> bool:
    return 2 * sum(map(is_date, cells[:200])) > len(cells[:200])


def are_times_of_day(cells: Sequence[str]) -> bool:
    filled = [cell for cell in cells[:200] if cell.lower() not in NO_VALUE]
    return sum(map(is_time_of_day, filled)) > 0.9 * len(filled)


def are_usual_events(cells: Sequence[str]) -> bool:
    """Whether most cells are short, and say view, purchase or the like."""
    return 2 * sum(len(c) < 20 and bool(_USUAL_EVENTS.search(c)) for c in cells) > len(cells)
