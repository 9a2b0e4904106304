"""Warnings about columns that were taken, or left out, on little evidence."""

from collections.abc import Iterator

from lreap.data.origin import quoted
from lreap.io.cells import has_digit, is_number
from lreap.io.columns.evidence import FEWEST_ROWS, SAMPLE_ROWS, repeats, role_of_values
from lreap.io.columns.names import (
    is_usual,
    likeliest,
    loosely_named,
    named_as_times,
    other_ids,
)
from lreap.io.columns.roles import EVENTS, IF_EVENTS, IF_ONE_PERSON, RATINGS, Roles
from lreap.io.table import Table


def guesses(
    table: Table, roles: Roles, chosen: dict[str, int], named: dict[str, int]
) -> Iterator[str]:
    """Warnings of a column with no usual name, unless it is an id in the only likely place."""
    places = [chosen[role] for role in roles.needed]
    # Among further columns of events, the first two may as well be an order and its customer.
    has_rivals = roles is EVENTS and "item" not in named and table.width > len({*chosen.values()})
    if table.warnings and not has_rivals:  # they already show the header that was taken
        return
    if "user" not in named and len(table.sample(0)) >= FEWEST_ROWS and never_repeat(table, chosen):
        taken = f"took {quoted(table.label(chosen['user']))} for the user"
        yield f"{table.source}: {taken}, but neither it nor an item repeats. {IF_ONE_PERSON}"
    if roles is RATINGS and _is_passed_over(table, chosen):
        taken = f"took {quoted(table.label(chosen['rating']))} for the rating"
        other = f"{quoted(table.label(2))} could be it too"
        yield f"{table.source}: {taken}, but {other}. Choose with {roles.remedy}."
    are_plain = places == sorted(places) and not (has_rivals and _has_no_id_name(table, chosen))
    for role in roles.needed[2:] if are_plain else roles.needed:
        if role not in named:
            taken = f"took {quoted(table.label(chosen[role]))} for the {role}, by its place"
            hint = f" {IF_EVENTS}" * (role == "rating")
            yield f"{table.source}: {taken}. Choose the columns with {roles.remedy}.{hint}"


def left_out(table: Table, roles: Roles, chosen: dict[str, int]) -> Iterator[str]:
    """Warnings of unused columns that would change the result."""
    if "time" in chosen or "time" not in roles.all:
        return
    for at in named_as_times(table.header or []):
        cells = [cell for cell in table.sample(at) if cell]
        if at in chosen.values() or not cells:
            continue
        start = f"{table.source}: left out {quoted(table.label(at))}"
        if role_of_values(cells) == "time":
            yield f"{start}. If it is the time of each row, say so with {roles.remedy}."
            return
        if all(has_digit(cell) and not is_number(cell) for cell in cells):
            yield f"{start}, since {quoted(cells[0])} is not a known date. Write it as YYYY-MM-DD."
            return


def never_repeat(table: Table, chosen: dict[str, int]) -> bool:
    return not any(repeats(table.sample(chosen[role], SAMPLE_ROWS)) for role in ("user", "item"))


def _has_no_id_name(table: Table, chosen: dict[str, int]) -> bool:
    return not other_ids([table.label(chosen["item"])])


def _is_passed_over(table: Table, chosen: dict[str, int]) -> bool:
    """Whether a rating in its usual place has lost to no more than a name such as `spam_score`."""
    if (chosen["user"], chosen["item"]) != (0, 1) or 2 in chosen.values():
        return False
    third = [table.label(2)]
    is_unknown = not (
        likeliest(third, "rating") or loosely_named(third, "rating") or other_ids(third)
    )
    is_loose = not is_usual(table.label(chosen["rating"]), "rating")
    return is_loose and is_unknown and role_of_values(table.sample(2)) == "rating"
