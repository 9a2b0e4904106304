"""The column that holds the time of day, where the time's own holds only the date."""

import re

from lreap.data.origin import quoted
from lreap.io.cells import has_digit
from lreap.io.columns.evidence import are_times_of_day
from lreap.io.columns.names import plain
from lreap.io.columns.roles import TIME_OF_DAY
from lreap.io.table import Table
from lreap.io.times import are_days

_DATE = re.compile("date|day|datum|fecha|data")
_TIME = re.compile("time(ofday|stamp)?|hour|(uhr)?zeit|heure|hora|^ora|tijd")
# Words for the row's own event, which add nothing to `date` or `time`.
_OWN = re.compile("order|transaction|trans|txn|event|purchase|sales?|invoice|created|local|utc|of")


def time_of_day(table: Table, chosen: dict[str, int]) -> tuple[dict[str, int], list[str]]:
    """Its role, if just one column goes with the date. Otherwise a warning, if one might."""
    if "time" not in chosen:
        return {}, []
    date = table.label(chosen["time"])
    free = [at for at in range(table.width) if at not in chosen.values()]
    named = [at for at in free if not table.header or _TIME.search(plain(table.label(at)))]
    clocks = [at for at in named if are_times_of_day(table.sample(at))]
    own = [at for at in named if not table.header or _goes_with(table.label(at), date)]
    sure = [at for at in own if at in clocks]
    doubtful = sure or clocks or [at for at in own if any(map(has_digit, table.sample(at)))]
    if not (doubtful and are_days(table.sample(chosen["time"]))):
        return {}, []
    if len(sure) == 1:
        return {TIME_OF_DAY: sure[0]}, []
    return {}, [
        f"{table.source}: {quoted(date)} has no time of day, and it is not clear that "
        f"{quoted(table.label(doubtful[0]))} holds it. If it does, write it as HH:MM and name it "
        f"in --columns, as {TIME_OF_DAY}={doubtful[0] + 1}. If not, add {TIME_OF_DAY}= there."
    ]


def _goes_with(time: str, date: str) -> bool:
    """`Ship Time` goes with `Ship Date` alone, and `watch_time` beside `date` may be a duration."""
    subject = _OWN.sub("", _TIME.sub("", plain(time)))
    return subject in ("", _OWN.sub("", _DATE.sub("", plain(date))))
