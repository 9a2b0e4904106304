"""The figures of each variant in the latest test, and which of them wins."""

import math
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import numpy as np
import pandas as pd

from lreap.arrays import Array, Mask
from lreap.data.kinds import Meaning, meaning_of
from lreap.errors import LreapError
from lreap.server.experiments.crediting import CLICK, DAY, PURCHASE, WINDOW_DAYS, credited, is_shown
from lreap.server.experiments.periods import Period, latest_period
from lreap.server.experiments.reading import Traffic
from lreap.server.experiments.sequences import Lift, Sample, is_split_off, lift_of
from lreap.server.live.tokens import CHALLENGER, CHAMPION, MOST_PLACES, VARIANTS

_SUMS = ["impressions", "clicks", "purchases", "value", "goals"]

Figures = dict[str, Any]


@dataclass(frozen=True)
class Results:
    """`lifts` are by figure. `outside` has the sums of the lists that are not in the period."""

    goal: str
    period: Period
    span: tuple[str, str] | None
    variants: dict[str, Figures]
    lifts: dict[str, Lift | None]
    outside: Figures
    uncredited: int

    @property
    def is_split_off(self) -> bool:
        if not self.period.share:
            return False
        champions, challengers = (self.variants[name]["users"] for name in VARIANTS)
        return is_split_off(champions, challengers, self.period.share)

    @property
    def winner(self) -> str | None:
        """Nobody wins while the split is off, since some users' events are then missing."""
        lift = self.lifts.get("goal_rate")
        if lift is None or lift.low <= 0 <= lift.high or self.is_split_off:
            return None
        is_unwanted = meaning_of(self.goal) in (Meaning.NEGATIVE, Meaning.TAKEN_BACK)
        return CHALLENGER if (lift.low > 0) != is_unwanted else CHAMPION

    def to_dict(self) -> dict[str, Any]:
        first, last = self.span or (None, None)
        return {
            "variants": self.variants,
            "winner": self.winner,
            "goal": self.goal,
            "lifts": {name: lift and _finite(lift) for name, lift in self.lifts.items()},
            "share": self.period.share,
            "split_is_off": self.is_split_off,
            "first_list": first,
            "last_list": last,
            "window_days": WINDOW_DAYS,
            "outside": self.outside,
            "uncredited_impressions": self.uncredited,
        }


def results_of(
    traffic: Traffic, goal: str = CLICK, since: float | None = None, until: float | None = None
) -> Results:
    goal = _checked(goal, traffic.events)
    period = latest_period(traffic.lists, since, until)
    events = credited(traffic.events, goal)
    lists = traffic.lists.assign(
        **_sums_by("list", traffic.impressions, events, len(traffic.lists))
    )
    items = pd.unique(np.append(traffic.impressions["item"].unique(), traffic.events["item"]))
    variants, users = {}, {}
    for name in VARIANTS if period.share else [CHAMPION]:
        is_own = period.chosen & (lists["is_challenger"].to_numpy() == (name == CHALLENGER))
        own = lists[is_own]
        users[name] = own.groupby("unit", sort=False)[_SUMS].sum()
        variants[name] = {
            **_of_users(users[name]),
            **_of_lists(own),
            **_of_places(traffic.impressions, events, is_own, len(items)),
        }
    times = lists["time"][period.chosen]
    stray = traffic.events[traffic.events["list"] < 0].groupby("kind")["count"].sum()
    return Results(
        goal,
        period,
        (timestamp(times.min()), timestamp(times.max())) if len(times) else None,
        variants,
        _lifts(users) if period.share else {},
        {name: lists[name][~period.chosen].sum().item() for name in _SUMS},
        sum(int(count) for kind, count in stray.items() if is_shown(str(kind))),
    )


def timestamp(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%dT%H:%M:%SZ}"


def _checked(goal: str, events: pd.DataFrame) -> str:
    goal = goal.casefold()
    if is_shown(goal):
        raise LreapError("A goal is counted for each impression, so name another kind of event.")
    if goal not in (CLICK, PURCHASE):
        kinds = sorted(kind for kind in events["kind"].unique() if kind and not is_shown(kind))
        if goal not in kinds:
            known = ", ".join(repr(kind[:40]) for kind in kinds[:20]) or "none"
            raise LreapError(f"No event is of the kind {goal[:60]!r}. The store's kinds: {known}.")
    return goal


def _sums_by(
    column: str, impressions: pd.DataFrame, events: pd.DataFrame, size: int
) -> dict[str, Array]:
    sums = {name: np.bincount(events[column], events[name], size) for name in _SUMS}
    shown = np.bincount(impressions[column], impressions["count"], size)
    sums["impressions"] = sums["impressions"] + shown
    return {name: s.astype(float if name == "value" else np.int64) for name, s in sums.items()}


def _of_users(users: pd.DataFrame) -> Figures:
    sums = _with_rates({name: users[name].sum().item() for name in _SUMS})
    return {
        "users": len(users),
        **sums,
        "conversion": _share(int((users["purchases"] > 0).sum()), len(users)),
        "value_per_user": _share(sums["value"], len(users)),
    }


def _of_lists(lists: pd.DataFrame) -> Figures:
    """An event counts on the day when its list was served, so that a day's rates are of it."""
    day = (lists["time"] // DAY).rename("day")
    users = lists.groupby([day, "unit"], sort=False)[_SUMS].sum()
    by_day = users.groupby("day")
    latest = lists.iloc[-1] if len(lists) else None
    return {
        "lists": len(lists),
        "default_share": _share(int(lists["fallback"].sum()), len(lists)),
        "model": None if latest is None else latest["model"],
        "model_age_days": None if latest is None else (latest["time"] - latest["model_time"]) / DAY,
        "by_day": [
            {"day": timestamp(own.index[0][0] * DAY)[:10], **_of_users(own)} for _, own in by_day
        ],
    }


def _of_places(impressions: pd.DataFrame, events: pd.DataFrame, lists: Mask, known: int) -> Figures:
    impressions = impressions.loc[lists[impressions["list"]], ["place", "item", "count"]]
    events = events[lists[events["list"]]]
    shown = np.append(impressions["item"].unique(), events["item"][events["impressions"] > 0])
    items = len(pd.unique(shown))
    sums = pd.DataFrame(_sums_by("place", impressions, events, MOST_PLACES + 1))
    # Place 0 stands for all that are past the last known one.
    places = sums.take([*range(1, MOST_PLACES + 1), 0])
    rows: dict[Any, Any] = places[places.any(axis=1)].to_dict("index")
    return {
        "items": items,
        "coverage": _share(items, known),
        "by_place": [{"place": place or None, **_with_rates(row)} for place, row in rows.items()],
    }


def _lifts(users: dict[str, pd.DataFrame]) -> dict[str, Lift | None]:
    def samples(own: pd.DataFrame) -> dict[str, Sample]:
        column = {name: own[name].to_numpy(float) for name in _SUMS}
        each = np.ones(len(own))
        return {
            "goal_rate": Sample(column["goals"], column["impressions"]),
            "click_rate": Sample(column["clicks"], column["impressions"]),
            "conversion": Sample(np.sign(column["purchases"]), each),
            "value_per_user": Sample(column["value"], each),
        }

    old, new = (samples(users[name]) for name in VARIANTS)
    return {name: lift_of(old[name], new[name]) for name in old}


def _with_rates(sums: Figures) -> Figures:
    return {
        **sums,
        "click_rate": _share(sums["clicks"], sums["impressions"]),
        "goal_rate": _share(sums["goals"], sums["impressions"]),
    }


def _share(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def _finite(lift: Lift) -> dict[str, float | None]:
    """JSON has no infinity."""
    return {name: value if math.isfinite(value) else None for name, value in lift._asdict().items()}
