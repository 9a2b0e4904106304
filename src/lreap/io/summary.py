"""The facts that show whether ratings were read as meant."""

import logging
from typing import Any

import numpy as np

from lreap.arrays import Doubles, Indices
from lreap.data.catalogue import Catalogue, Column
from lreap.data.log import EventLog, latest_of_pairs, opens_pair
from lreap.data.origin import Origin
from lreap.data.views import repeat_share, to_matrix
from lreap.data.vocabulary import Vocabulary
from lreap.io.catalogue import count_matched

log = logging.getLogger(__name__)

# Enough for half stars from 0 to 10.
_MOST_LEVELS = 21


def summarise(ratings: EventLog) -> dict[str, Any]:
    """How the ratings were read and what they hold, in values that JSON can carry."""
    origin = ratings.origin or Origin("", "")
    firsts = np.flatnonzero(opens_pair(ratings))
    stars = latest_ratings(ratings)
    levels, counts = np.unique(stars, return_counts=True)
    warnings = list(origin.warnings)
    if len(levels) == 1 and len(stars) > 1:
        warnings.append(
            f"Every rating is {levels[0]:g}, so there are no preferences to learn from. If another "
            "column holds the ratings, choose it with --columns."
        )
        log.warning("%s", warnings[-1])
    times = ratings.times
    return {
        "source": origin.source,
        "form": origin.form,
        "columns": origin.columns,
        "unused_columns": list(origin.unused),
        "users": len(ratings.users),
        "items": len(ratings.items),
        "ratings": len(firsts),
        "duplicates": ratings.duplicates,
        "bad_rows": origin.bad_rows,
        "notes": origin.notes,
        "min": float(levels[0]) if len(stars) else None,
        "max": float(levels[-1]) if len(stars) else None,
        "mean": float(stars.mean()) if len(stars) else None,
        "density": len(firsts) / len(ratings.users) / len(ratings.items),
        "ratings_per_user": _spread(ratings.rows[firsts]),
        "ratings_per_item": _spread(ratings.columns[firsts]),
        "counts": {f"{level:.15g}": int(count) for level, count in zip(levels, counts, strict=True)}
        if len(levels) <= _MOST_LEVELS
        else None,
        "first_time": None if times is None else _date(times.min()),
        "last_time": None if times is None else _date(times.max()),
        "warnings": warnings,
        **(_event_facts(ratings, len(stars)) if ratings.implicit else {}),
    }


def latest_ratings(ratings: EventLog) -> Doubles:
    """The rating that counts, of each pair that has one."""
    if not (ratings.has_stars and ratings.duplicates):
        return ratings.values[ratings.starred]
    stars = ratings.values[latest_of_pairs(ratings.starred, np.flatnonzero(opens_pair(ratings)))]
    return np.asarray(stars[~np.isnan(stars)])


def summarise_catalogue(
    catalogue: Catalogue, origin: Origin, rated: Vocabulary | None
) -> dict[str, Any]:
    """How each column was read, and how many ids are those of `rated` items."""
    items = len(catalogue.items)
    matched = count_matched(catalogue, rated) if rated else 0
    counts = {"matched": matched, "new": items - matched, "unlisted": len(rated or ()) - matched}
    return {
        "source": origin.source,
        "form": origin.form,
        "items": items,
        **(counts if rated else dict.fromkeys(counts)),
        "columns": {
            name: {"kind": kind}
            | _column_facts(catalogue.columns.get("title" if kind == "title" else name))
            for name, kind in origin.columns.items()
        },
        "warnings": list(origin.warnings),
    }


def _column_facts(column: Column | None) -> dict[str, int]:
    if column is None:
        return {}
    kind, values = column
    if kind == "vector":
        return {"numbers each": values.shape[1], "empty": int(np.isnan(values[:, 0]).sum())}
    if kind in ("number", "date"):
        return {"empty": int(np.isnan(values).sum())}
    distinct = {tag for tags in values for tag in tags} if kind == "tags" else {*values} - {""}
    return {"distinct": len(distinct), "empty": sum(not cell for cell in values)}


def _event_facts(events: EventLog, starred: int) -> dict[str, Any]:
    """`kinds` counts the pairs that have an event of each kind."""
    pairs, codes = np.cumsum(opens_pair(events)), events.column("codes")
    named = list(enumerate(events.kinds.names))[1:]
    kinds = {name: len(np.unique(pairs[codes == code])) for code, name in named}
    return {
        "events": int(events.column("counts").sum()),
        "rows": len(events),
        "starred": starred,
        "kinds": kinds,
        "meanings": {
            name: events.kinds.meaning(name).name.lower().replace("_", " ") for name in kinds
        },
        "sessions": None if events.sessions is None else len(events.session_names),
        "repeat_share": repeat_share(to_matrix(events)),
        "value": None if events.amounts is None else float(np.nansum(events.amounts)),
    }


def _spread(positions: Indices) -> dict[str, float]:
    counts = np.bincount(positions)
    return {"min": int(counts.min()), "median": float(np.median(counts)), "max": int(counts.max())}


def _date(seconds: float) -> str:
    return f"{np.datetime64(int(np.clip(seconds, -1e15, 1e15)), 's')}Z"
