"""Which lists belong to the latest test, told from their shares and their models' versions.

A version changes at every update, so a new one alone does not begin a test. A new fit does.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from lreap.arrays import Array, Mask

# Lists that name no user are in no test, even while one runs. So it has stopped only if lists
# outside it come in a row for this long, and this many, and this many times as many as usual.
_PAUSE_SECONDS = 3_600
_PAUSE_LISTS = 1_000
_PAUSE_FACTOR = 50
_FIRST = "the first on record"


class Period(NamedTuple):
    """`chosen` marks its lists. `share` is 0 if it is no test. `cause` is what began it."""

    chosen: Mask
    share: float
    cause: str
    # When the last list of an earlier test was served.
    earlier_test: float | None = None


def latest_period(lists: pd.DataFrame, since: float | None, until: float | None) -> Period:
    """Of the lists before `until`. Given `since`, only a change of share begins a later period."""
    times = lists["time"].to_numpy()
    shares = lists["share"].to_numpy()
    end = len(times) if until is None else int(times.searchsorted(until))
    start = 0 if since is None else int(times.searchsorted(since))
    tested = start + np.flatnonzero(shares[start:end] > 0)
    starts = {start: _FIRST if since is None else "as asked"}
    pauses = _pauses(times[:end], tested) if len(tested) and since is None else []
    share = 0.0
    if len(tested) - 1 in pauses:
        starts[tested[-1] + 1] = "after a test ended"
    elif len(tested):
        share = float(shares[tested[-1]])
        # In a rolling restart, or within one second, lists of the old share come among the new.
        changes = tested[shares[tested] != share]
        for last in changes[-1:]:
            starts[int(times.searchsorted(times[last]))] = "after a change of share"
        for at in pauses:
            starts[tested[at + 1]] = "after a time with no challenger"
        if since is None:
            starts |= _last_change_of_model(lists.take(tested))
    first = max(starts)
    chosen = shares == share
    chosen[:first] = chosen[end:] = False
    earlier = np.flatnonzero((shares[:end] > 0) & ~chosen[:end])
    return Period(chosen, share, starts[first], float(times[earlier[-1]]) if len(earlier) else None)


def _pauses(times: Array, tested: Array) -> list[int]:
    """Which of the tested lists, counted among them, were the last before a time with no test."""
    gaps = np.diff(tested, append=len(times))
    seconds = times[tested + gaps - 1] - times[tested]
    is_many = gaps > max(_PAUSE_LISTS, _PAUSE_FACTOR * float(np.median(gaps)))
    return [*np.flatnonzero(is_many & (seconds > _PAUSE_SECONDS)).tolist()]


def _last_change_of_model(lists: pd.DataFrame) -> dict[int, str]:
    """The position of the list with which another pair of models took over, if any, and why."""
    champion = lists[~lists["is_challenger"]]
    challenger = lists[lists["is_challenger"]]
    versions = _switches(challenger)
    starts = _new_champions(champion, versions) | _new_challengers(champion, versions)
    if not starts:
        return {}
    # The test began when its files were in place, which may be before one of them was asked.
    position = max(starts)
    pair = pd.concat([own.loc[position:].head(1) for own in (champion, challenger)])
    before = lists.loc[: position - 1]
    is_older = before["time"] < pair["model_time"].max()
    for is_challenger, model in zip(pair["is_challenger"], pair["model"], strict=True):
        is_older |= (before["is_challenger"] == is_challenger) & (before["model"] != model)
    return {int(max(before.index[is_older], default=position - 1)) + 1: starts[position]}


def _new_champions(champion: pd.DataFrame, challengers: pd.DataFrame) -> dict[int, str]:
    versions = _switches(champion)
    tried_since = challengers.groupby("model")["model_time"].min()
    # Two copies of one file may be updated alike. The champion's is then written first.
    is_promoted = versions["model_time"] >= versions["model"].map(tried_since).astype(float)
    returns = dict.fromkeys(versions.index[versions["model"].duplicated()], "after a step back")
    promotions = dict.fromkeys(versions.index[1:][is_promoted.to_numpy()[1:]], "after a promotion")
    return dict.fromkeys(_new_fits(versions), "after a change of champion") | returns | promotions


def _new_challengers(champion: pd.DataFrame, versions: pd.DataFrame) -> dict[int, str]:
    """Where both variants come from one fit, the fit does not tell an update from a change.

    An update writes the champion and then the challenger, so the champion does. It is no
    update if the champion beside it is a file that is older than the last challenger's
    first list, or is a copy of that challenger.
    """
    changes = [*_new_fits(versions), *versions.index[versions["model"].duplicated()]]
    limits = np.append(champion.index.searchsorted(versions.index[1:]), len(champion))
    written = champion["model_time"].to_numpy()
    models = champion["model"].to_numpy()
    fits = champion["fit"].to_numpy()
    lasts = versions[["time", "model", "fit"]].iloc[:-1].itertuples(index=False)
    for position, (first, end), (served, model, fit) in zip(
        versions.index[1:], pairwise(limits), lasts, strict=True
    ):
        # Any list of the champion's will do, but the first few may come before a worker's switch.
        middle = (first + end) // 2
        if 0 < first < end and fits[middle] == fit:
            is_unchanged = models[middle] == models[first - 1] and written[middle] <= served
            if is_unchanged or models[middle] == model:
                changes.append(position)
    return dict.fromkeys(changes, "after a change of challenger")


def _new_fits(versions: pd.DataFrame) -> list[int]:
    """The positions of the versions that are no updates of the ones before them."""
    fits = versions["fit"].to_numpy()
    return [*versions.index[1:][fits[1:] != fits[:-1]]]


def _switches(lists: pd.DataFrame) -> pd.DataFrame:
    """The first list of each version, and again if it is copied back after another."""
    files = lists.drop_duplicates(["model", "model_time"])
    return files[files["model"] != files["model"].shift()]
