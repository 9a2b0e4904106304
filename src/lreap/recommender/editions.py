"""Which catalogues a model has read, so that a live store can tell which of its cells are older.

An edition has a name and no time, since equal fits give equal files.
"""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

from lreap.data.catalogue import Catalogue
from lreap.data.log import EventLog

# Each can list its items, and so the oldest are dropped.
_MOST_EDITIONS = 10


def editions_of(provenance: Mapping[str, Any]) -> list[dict[str, Any]]:
    """The oldest first. Each has a `name`, its `columns`, and its `items`, or None for all."""
    return list(provenance.get("editions", ()))


def with_edition(provenance: Mapping[str, Any], read: Catalogue, data: EventLog) -> dict[str, Any]:
    """The provenance of a model of `data` that has also read this catalogue."""
    earlier = editions_of(provenance)
    newest = None if data.times is None or data.is_outline else float(data.times.max())
    facts = [earlier[-1:], len(data), newest, [*read.items], [*read.columns]]
    digest = hashlib.blake2b(json.dumps(facts).encode(), digest_size=8)
    for _, cells in read.columns.values():
        is_text = cells.dtype == object
        digest.update(json.dumps(cells.tolist()).encode() if is_text else cells.tobytes())
    has_all = not data.catalogue or all(item in read.items for item in data.catalogue.items)
    edition = {
        "name": digest.hexdigest(),
        "columns": [*read.columns],
        "items": None if has_all else [*read.items],
    }
    return {**provenance, "editions": [*earlier, edition][-_MOST_EDITIONS:]}
