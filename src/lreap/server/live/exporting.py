"""A store's events as a table that a fit reads."""

from collections.abc import Iterator

import pandas as pd

from lreap.server.live.changes import VERSION_DIGITS
from lreap.server.live.store import Store

# In the order of `statements.EXPORTED`. A block of empty cells must have its column's type too.
_TYPES = {
    **dict.fromkeys(["user", "item"], "string"),
    "time": "float64",
    "event": "string",
    "rating": "float64",
    "session": "string",
    "count": "Int64",
    "value": "float64",
    **dict.fromkeys(["id", "variant", "model"], "string"),
    "place": "Int64",
}


def exported(store: Store) -> Iterator[pd.DataFrame]:
    """In blocks, the oldest first. An empty store gives one with no rows."""
    for rows in store.exported():
        events = pd.DataFrame(rows, columns=[*_TYPES], dtype=object).astype(_TYPES)
        yield events.assign(model=events["model"].str[:VERSION_DIGITS])
