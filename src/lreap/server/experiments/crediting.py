"""Which events count as what, and the credit that a click passes on to a later purchase."""

from collections.abc import Callable

import pandas as pd

from lreap.data.kinds import Meaning, is_purchase, meaning_of

CLICK, PURCHASE = "click", "purchase"
WINDOW_DAYS = 7
DAY = 86_400


def is_click(kind: str) -> bool:
    return CLICK in kind and meaning_of(kind) == Meaning.TAKEN and not is_purchase(kind)


def is_shown(kind: str) -> bool:
    return meaning_of(kind) == Meaning.SHOWN


def matcher_of(goal: str) -> Callable[[str], bool]:
    """`click` and `purchase` stand for every kind that means so, and any other for itself."""
    return {CLICK: is_click, PURCHASE: is_purchase}.get(goal, lambda kind: kind == goal)


def credited(events: pd.DataFrame, goal: str) -> pd.DataFrame:
    """The events that have a list, with what each adds to each count.

    A purchase or a goal with no token takes the list and place of the user's last click on
    that item, if that was within the window.
    """
    codes, kinds = pd.factorize(events["kind"])
    tests = {
        "impressions": is_shown,
        "clicks": is_click,
        "purchases": is_purchase,
        "goals": matcher_of(goal),
    }
    counts = {
        name: events["count"] * pd.Series([*map(test, kinds)], dtype=bool).to_numpy()[codes]
        for name, test in tests.items()
    }
    events = events.drop(columns=["kind", "count"]).assign(**counts)
    events["value"] = events["value"].where(events["purchases"] > 0, 0)
    has_list = events["list"] >= 0
    is_result = (events["purchases"] > 0) | ((events["goals"] > 0) & (events["clicks"] == 0))
    later = events[~has_list & is_result].drop(columns=["list", "place"])
    is_lead = has_list & (events["clicks"] > 0) & events["user"].isin(later["user"])
    clicks = events.loc[is_lead, ["user", "item", "time", "list", "place"]]
    followed = pd.merge_asof(
        later.sort_values("time"),
        clicks.sort_values("time", kind="stable"),
        on="time",
        by=["user", "item"],
        tolerance=WINDOW_DAYS * DAY,
    ).dropna(subset="list")
    return pd.concat([events[has_list], followed.astype(events.dtypes)], ignore_index=True)
