"""The results in sentences and tables, for a terminal and for a page."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from lreap.server.experiments.crediting import CLICK, PURCHASE, WINDOW_DAYS
from lreap.server.experiments.results import Figures, Results, timestamp
from lreap.server.experiments.sequences import LEAST_TAKERS, LEAST_USERS, Lift
from lreap.server.live.tokens import CHALLENGER, VARIANTS

_COUNT, _SHARE, _RATE, _AMOUNT = "{:,}", "{:.1%}", "{:.2%}", "{:,.2f}"
_FIGURES = {
    "users": ("Users", _COUNT),
    "lists": ("Lists", _COUNT),
    "impressions": ("Impressions", _COUNT),
    "clicks": ("Clicks", _COUNT),
    "click_rate": ("Click rate", _RATE),
    "goals": ("Goals", _COUNT),
    "goal_rate": ("Goal rate", "{:.3%}"),
    "purchases": ("Purchases", _COUNT),
    "conversion": ("Conversion", _RATE),
    "value": ("Value", _AMOUNT),
    "value_per_user": ("Value per user", _AMOUNT),
    "items": ("Items shown", _COUNT),
    "coverage": ("Coverage", _SHARE),
    "default_share": ("Default lists", _SHARE),
    "model": ("Model", "{}"),
    "model_age_days": ("Model's age", "{:.1f} days"),
}
DEFINITIONS = (
    "Click rate is clicks for each impression. Conversion is the share of users who bought from a "
    "list, and value is that of their purchases, before any refund.",
    f"A purchase counts if it brings a list's token, or comes within {WINDOW_DAYS} days of that "
    "user's click on the item. An event counts on the day when its list was served, in UTC.",
    "Coverage is the share that was shown of all items in the store's events. The model and its "
    "age are those of the last list.",
    "Intervals are of 95%, treat the user as the unit, and hold however often you look.",
)


class Table(NamedTuple):
    header: list[str]
    rows: list[list[str]]


def verdict(results: Results) -> str:
    """What to do, and why."""
    variants = results.variants.values()
    if results.span is None:
        return (
            "There is nothing to report: no event answers a list of this time. Send each list's "
            "request token back with its impressions and clicks."
        )
    if not any(figures["impressions"] for figures in variants):
        return "There are no rates yet. Send an impression for each item that a user is shown."
    if not results.period.share:
        (own,) = variants
        return (
            f"No test is running. {own['users']:,} users clicked {_cell(own, 'click_rate')} of "
            f"what they were shown, and {_cell(own, 'conversion')} of them bought. To compare a "
            "new model, serve it with --challenger."
        )
    if results.period.share == 1:
        return "Every user gets the challenger, so nothing is compared. Lower --share to test it."
    if results.is_split_off:
        return "Do not decide yet: the split of users is off its share. Find the cause first."
    return _comparison(results)


def _comparison(results: Results) -> str:
    lift = results.lifts["goal_rate"]
    events = goal_in_words(results.goal)
    if lift is None:
        return (
            f"Keep the test running: it is too early to compare. That takes {LEAST_USERS} users "
            f"with impressions in each variant, and {LEAST_TAKERS} users with {events}."
        )
    if math.isfinite(lift.estimate):
        change = f"{abs(lift.estimate):.1%} {'fewer' if lift.estimate < 0 else 'more'} {events}"
        facts = f"gets {change} for each impression than the champion (95%: {_range(lift)})."
    else:
        facts = f"gets {events}, and the champion gets none."
    if results.winner == CHALLENGER:
        return f"Promote the challenger: it {facts}"
    if results.winner:
        return f"Keep the champion: the challenger {facts}"
    if len({figures["model"] for figures in results.variants.values()}) == 1:
        return "Both variants serve the same model. Replace the challenger to begin a test."
    return f"Keep the test running: there is no clear winner. So far the challenger {facts}"


def goal_in_words(goal: str) -> str:
    return f"{goal}s" if goal in (CLICK, PURCHASE) else f"'{goal}' events"


def warnings(results: Results) -> list[str]:
    found = []
    if results.is_split_off:
        champions, challengers = (results.variants[name]["users"] for name in VARIANTS)
        found.append(
            f"The split is off: the challenger has {challengers / (champions + challengers):.1%} "
            f"of the users, and its share is {results.period.share:.1%}. Chance does not explain "
            "that. Look for errors, timeouts or a cache that lose one variant's lists or events."
        )
    if results.uncredited:
        found.append(
            f"{results.uncredited:,} impressions in the store have no valid request token, and "
            "count for no variant."
        )
    return found


def scope(results: Results) -> list[str]:
    """Which lists count."""
    period = results.period
    found = []
    if results.span:
        first, last = results.span
        split = f" The challenger's share is {period.share * 100:g}%." if period.share else ""
        found.append(f"Lists from {_moment(first)}, {period.cause}, to {_moment(last)}.{split}")
    if results.outside["impressions"] or results.outside["clicks"]:
        found.append(
            f"Left out: {results.outside['impressions']:,} impressions and "
            f"{results.outside['clicks']:,} clicks, of lists from another time"
            f"{' or for no named user' if period.share else ''}."
        )
    if period.earlier_test is not None:
        until = timestamp(period.earlier_test + 1)
        found.append(f"For the test before this, run lreap report with --until {until}.")
    return found


def summary(results: Results) -> Table:
    rows = [
        [_FIGURES[name][0], *(_cell(figures, name) for figures in results.variants.values())]
        for name in _names(results, _FIGURES.__contains__)
    ]
    return Table(["Figure", *map(str.capitalize, results.variants)], rows)


def lifts(results: Results) -> Table:
    rows = [
        [_FIGURES[name][0], _change(lift.estimate), _range(lift)]
        for name in _names(results, results.lifts.__contains__)
        if (lift := results.lifts[name])
    ]
    return Table(["Challenger's lift", "Change", "95% interval"], rows)


def breakdown(results: Results, variant: str, by: str) -> Table:
    """`by` is `day` or `place`."""
    parts = results.variants[variant][f"by_{by}"]
    names = _names(results, lambda name: any(name in part for part in parts[:1]))
    rows = [[str(part[by] or "later"), *(_cell(part, name) for name in names)] for part in parts]
    return Table([by.capitalize(), *(_FIGURES[name][0] for name in names)], rows)


def _names(results: Results, is_there: Callable[[str], bool]) -> list[str]:
    repeats = {CLICK: ("goals", "goal_rate"), PURCHASE: ("goals",)}.get(results.goal, ())
    return [name for name in _FIGURES if is_there(name) and name not in repeats]


def _cell(figures: Figures, name: str) -> str:
    value: Any = figures[name]
    return "-" if value is None else _FIGURES[name][1].format(value)


def _change(lift: float) -> str:
    return f"{lift:+.1%}" if math.isfinite(lift) else "-"


def _range(lift: Lift) -> str:
    end = f"to {lift.high:+.1%}" if math.isfinite(lift.high) else "or more"
    return f"{lift.low:+.1%} {end}"


def _moment(stamp: str) -> str:
    return f"{stamp[:10]} {stamp[11:16]} UTC"
