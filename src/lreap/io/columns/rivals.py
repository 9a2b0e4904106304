"""Where the names offer several columns for one role, the values choose among them."""

from collections.abc import Callable
from functools import cache

from lreap.data.origin import quoted
from lreap.io.columns.evidence import (
    FEWEST_REPEATS,
    SAMPLE_ROWS,
    are_alike,
    are_times_of_day,
    is_filled,
    repeats,
    role_of_values,
    varies_within,
)
from lreap.io.columns.names import (
    is_label,
    is_usual,
    likeliest,
    likeliest_fields,
    loosely_named,
    named_as_times,
    other_ids,
    stands_in_for_user,
)
from lreap.io.columns.roles import EVENTS, Roles
from lreap.io.table import Table

_Cells = Callable[[int], list[str]]


def named_columns(
    table: Table, roles: Roles, given: dict[str, int] | None = None
) -> tuple[dict[str, int], list[str]]:
    """A column for each role that some name suggests, and a warning for each that is in doubt."""
    header = table.header or []
    cells: _Cells = cache(lambda at: table.sample(at, SAMPLE_ROWS))
    chosen = dict(given or {})
    warnings = []
    for role in roles.all:
        if role in chosen:
            continue
        offered = [*likeliest(header, role), *loosely_named(header, role)]
        offered = offered or likeliest_fields(header, role)
        offered = [at for at in dict.fromkeys(offered) if at not in chosen.values()]
        if role == "item":
            offered = _without_false_ids(header, offered, cells)
        if role == "user" and roles is EVENTS:
            offered = _people_first(header, offered)
        labels = [at for at in offered if is_label(header[at])]
        if role == "item" and "user" in chosen and offered and offered == labels:
            others = [at for at in other_ids(header) if at not in (chosen["user"], *labels)]
            offered = [*_item_ids(others, cells(labels[0]), cells), *labels]
        if role == "rating" and roles is EVENTS:  # of events, `fraud_score` is likelier no rating
            offered = [at for at in offered if _could_be_stars(header[at])]
        if role == "time" and any(are_times_of_day(cells(at)) for at in offered):
            # Beside `Time`, the date may be under any name.
            dates = [at for at in named_as_times(header) if role_of_values(cells(at)) == "time"]
            days = [at for at in offered if not are_times_of_day(cells(at))]
            offered = days or dates or offered
        if len(offered) < 2:
            chosen |= zip([role], offered, strict=False)
            continue
        if role in ("user", "item"):
            best, rivals = _best_id(header, role, offered, cells)
        else:
            keys = [cells(chosen[key]) for key in ("item", "user") if key in chosen]
            best, rivals = _best_value(header, role, offered, cells, keys)
        chosen[role] = best
        warnings += [
            f"{table.source}: took {quoted(header[best])} for the {role}, but "
            f"{quoted(header[at])} could be it too. Choose with {roles.remedy}."
            for at in rivals[:1]
        ]
    return chosen, warnings


def _people_first(header: list[str], offered: list[int]) -> list[int]:
    """A user's id wins even if it is mostly empty, since a visitor or a session fills its gaps."""
    people = [at for at in offered if not stands_in_for_user(header[at])]
    has_id = any(is_usual(header[at], "user") and not is_label(header[at]) for at in people)
    return people if has_id else offered


def _narrowed(offered: list[int], cells: _Cells, *tests: Callable[[list[str]], bool]) -> list[int]:
    """A test that every column fails tells nothing."""
    for test in tests:
        offered = [at for at in offered if test(cells(at))] or offered
    return offered


def _without_false_ids(header: list[str], offered: list[int], cells: _Cells) -> list[int]:
    """Without an empty column, or one such as `Item #` that numbers the lines of an order."""
    offered = _narrowed(offered, cells, any)
    titles = [cells(at) for at in offered if is_label(header[at])]
    ids = [at for at in offered if not is_label(header[at])]
    if not titles or repeats(titles[0]) < FEWEST_REPEATS:
        return offered
    # An item is seldom renamed, so there are hardly more titles than ids.
    sound = _narrowed(ids, cells, lambda values: 2 * len({*values}) > len({*titles[0]}))
    return [at for at in offered if at in sound or at not in ids]


def _could_be_stars(name: str) -> bool:
    return is_usual(name, "rating") or "score" not in name.lower()


def _item_ids(ids: list[int], titles: list[str], cells: _Cells) -> list[int]:
    """Which columns such as `course_id` could be the ids of these titles."""

    def could_be(values: list[str]) -> bool:
        is_of_rows = not repeats(values)
        is_of_titles = not varies_within(values, titles) and not are_alike(values, titles)
        # Titles that never repeat may be those of reviews, and say nothing against any id.
        return not (repeats(titles) and (is_of_rows or is_of_titles))

    return [at for at in ids if could_be(cells(at))]


def _best_id(
    header: list[str], role: str, offered: list[int], cells: _Cells
) -> tuple[int, list[int]]:
    """An id beats a name or a title, and stands in several rows but not in all."""
    offered = sorted(offered, key=lambda at: is_label(header[at]))
    filled = _narrowed(offered, cells, is_filled)
    left = [at for at in filled if is_label(header[at]) == is_label(header[filled[0]])]
    if len(cells(left[0])) >= FEWEST_REPEATS:
        left = _narrowed(left, cells, lambda values: 0 < repeats(values) < len(values) - 1)
    best, *rivals = left
    if best != offered[0]:
        return best, offered[:1]
    if is_label(header[best]):
        return best, []
    if not (is_usual(header[best], role) or loosely_named([header[best]], role)):
        rivals = filled[1:]
    return best, [at for at in rivals if not are_alike(cells(best), cells(at))]


def _best_value(
    header: list[str], role: str, offered: list[int], cells: _Cells, keys: list[list[str]]
) -> tuple[int, list[int]]:
    """A rating or a time belongs to the pair, where an average or a release date does not."""
    kind = "rating" if role == "count" else role
    left = _narrowed(offered, cells, lambda values: role_of_values(values) == kind, is_filled)
    doubted = []
    for key in keys:
        varying = [at for at in left if varies_within(cells(at), key)] or left
        if repeats(key) >= FEWEST_REPEATS:
            left = varying
        elif left[0] not in varying:
            doubted += varying
    best, *rivals = left
    if is_usual(header[best], role):
        rivals = [at for at in rivals if is_usual(header[at], role) or at in doubted]
    # One that follows from the other, as a day does from a time, is the same reading.
    return best, [
        at
        for at in rivals
        if at in doubted
        or (varies_within(cells(at), cells(best)) and varies_within(cells(best), cells(at)))
        or (role == "rating" and cells(at) != cells(best))
    ]
