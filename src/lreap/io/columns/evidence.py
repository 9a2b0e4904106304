"""What a column's values say about its role."""

import re
from collections.abc import Sequence

from lreap.io.cells import NO_VALUE, is_number, number
from lreap.io.times import is_date

_USUAL_EVENTS = re.compile(r"view|click|cart|basket|purchase|buy|order|transaction|^pv$", re.I)
# No rating is this large, and no time is smaller, be it in Unix seconds or as in 19700101.
_EARLIEST = 19_700_101


def role_of_values(cells: Sequence[str]) -> str:
    """Which of time, event and rating most of these cells could be. Gaps alone are ratings."""
    filled = [cell for cell in cells if cell.lower() not in NO_VALUE]
    if 2 * sum(number(cell) >= _EARLIEST or is_date(cell) for cell in filled) > len(filled):
        return "time"
    # One number is enough, so that a word among ratings stays a bad row.
    return "event" if filled and not any(map(is_number, filled)) else "rating"


def are_usual_events(cells: Sequence[str]) -> bool:
    """Whether most cells are short, and say view, purchase or the like."""
    return 2 * sum(len(c) < 20 and bool(_USUAL_EVENTS.search(c)) for c in cells) > len(cells)
