"""Events that came by two ways, such as a live store and an export, and must count once."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from lreap.arrays import UNKNOWN, Mask
from lreap.data.histories import Histories
from lreap.data.log import EventLog, appended, merged, select, taken


def already_in(new: EventLog, old: EventLog, by_fields: bool = True) -> Mask:
    """Which events of `new` are in `old`.

    Two events of one user and item are the same if their ids are. Where either has no id, they are
    the same if their times, kinds and ratings are, and each old event matches one new one.
    """
    found = np.zeros(len(new), np.bool_)
    by_ids = new.ids is not None and old.ids is not None
    by_fields = by_fields and new.times is not None and old.times is not None
    if not (by_ids or by_fields):
        return found
    users = old.users.positions(new.users)
    old = taken(old, Histories(old).events_of(users[users != UNKNOWN])[0])
    both = appended(old, new)
    table = pd.DataFrame({"user": both.rows, "item": both.columns})
    table["id"] = both.column("ids").astype(object)
    is_new = np.arange(len(both)) >= len(old)
    has_id = (table["id"] != "").to_numpy()
    matched = _matched(table, has_id & is_new, has_id & ~is_new)
    if by_fields:
        table = table.drop(columns="id").assign(kind=both.column("codes"))
        table["rating"] = np.nan_to_num(both.values, nan=np.inf)
        # An export rounds times, so they are compared in whole seconds.
        table["time"] = np.floor(both.column("times"))
        matched |= _matched(table, ~matched & is_new & has_id, ~matched & ~is_new & ~has_id)
        matched |= _matched(table, ~matched & is_new & ~has_id, ~matched & ~is_new)
    found[:] = matched[len(old) :]
    return found


def _matched(table: pd.DataFrame, ours: Mask, theirs: Mask) -> Mask:
    """The marked rows of either side that have an equal on the other, one for one."""
    matched = np.zeros(len(table), np.bool_)
    if ours.any() and theirs.any():
        names = list(table.columns)
        sides = [table[side] for side in (ours, theirs)]
        sides = [side.assign(nth=side.groupby(names).cumcount()).reset_index() for side in sides]
        equal = sides[0].merge(sides[1], on=[*names, "nth"])
        matched[equal[["index_x", "index_y"]].to_numpy()] = True
    return matched


def amended(log: EventLog, more: EventLog | None, forget: Sequence[str]) -> EventLog:
    """With those of `more` events that it lacks, and without the users to forget."""
    if more is not None:
        log = merged(log, taken(more, ~already_in(more, log, by_fields=False)))
    if forget:
        log = select(log, ~np.isin(log.rows, log.users.positions(forget)))
    return log
