"""Gives each role a column."""

from collections.abc import Container

from lreap.data.origin import quoted
from lreap.errors import LreapError
from lreap.io.columns.asked import asked_columns, unwanted_roles
from lreap.io.columns.clocks import time_of_day
from lreap.io.columns.doubts import guesses, left_out, never_repeat
from lreap.io.columns.evidence import (
    FEWEST_ROWS,
    SAMPLE_ROWS,
    are_alike,
    are_dates,
    are_times_of_day,
    are_usual_events,
    are_years,
    repeats,
    role_of_values,
)
from lreap.io.columns.extras import kinds_elsewhere, session_column, with_extras
from lreap.io.columns.names import (
    is_label,
    is_row_counter,
    is_usual,
    likeliest,
    other_ids,
    plain,
)
from lreap.io.columns.rivals import named_columns
from lreap.io.columns.roles import EVENTS, IF_EVENTS, IF_ONE_PERSON, RATINGS, TIME_OF_DAY, Roles
from lreap.io.columns.statuses import STATUS, doubtful_statuses, status_columns
from lreap.io.options import Options
from lreap.io.table import Table

_RESHAPE = "To reshape it, pass --query 'SELECT ... AS user, ... AS item FROM data'."


def choose_columns(
    table: Table, roles: Roles, options: Options
) -> tuple[dict[str, int], list[str]]:
    """The position of each role's column, and warnings. One person's table has no user."""
    chosen, warnings = _main_columns(table, roles, options)
    decided = chosen.keys() | unwanted_roles(options.columns or ())
    if roles is EVENTS and STATUS not in decided:
        chosen |= status_columns(table, chosen)
        warnings += doubtful_statuses(table, chosen)
    if TIME_OF_DAY not in decided:
        clock, doubts = time_of_day(table, chosen)
        chosen |= clock
        warnings += doubts
    elif TIME_OF_DAY in chosen and "time" not in chosen:
        raise LreapError(f"{TIME_OF_DAY}= needs a column of dates. Name that too, with time=.")
    if options.columns is None:
        warnings += left_out(table, roles, chosen)
    return chosen, warnings


def _main_columns(table: Table, roles: Roles, options: Options) -> tuple[dict[str, int], list[str]]:
    if options.columns is None:
        chosen, warnings = _found(table, roles, options)
        chosen = with_extras(table, chosen, ()) if roles is EVENTS else chosen
        return chosen, warnings
    asked = asked_columns(table, roles, options.columns, options.one_person)
    if roles is not EVENTS:
        return asked, []
    named, warnings = named_columns(table, roles, asked)
    free = [at for at in range(table.width) if at not in named.values()]
    if table.header:
        named = _with_others(table, named, free)
    elif len(times := [at for at in free if _holds(table, at, "time")]) == 1:
        named.setdefault("time", times[0])
    # To name the columns without the stars is how ratings are read as plain events.
    unwanted = unwanted_roles(options.columns) | {"user", "rating"}
    others = {role: at for role, at in named.items() if role not in unwanted}
    warnings = [w for w in warnings if not any(f"for the {role}," in w for role in unwanted)]
    return with_extras(table, asked | others, unwanted), warnings


def _found(table: Table, roles: Roles, options: Options) -> tuple[dict[str, int], list[str]]:
    named, warnings = named_columns(table, roles)
    names = [plain(name) for name in table.header or []]
    if twice := [role for role, at in named.items() if names.count(names[at]) > 1]:
        raise LreapError(
            f"{table.shape}, and more than one could be the {twice[0]}. Choose with {roles.remedy}."
        )
    if "event" in named and (kinds := kinds_elsewhere(table, named)) is not None:
        named["event"] = kinds
    ids, personal = options.item_ids, None
    if options.one_person and "user" not in named:
        personal = _of_one_person(table, roles, named, ids)
    if roles is EVENTS and "user" not in named:
        named |= _session_as_user(table, named)
    try:
        chosen = _completed(table, roles, named, options)
    except LreapError:
        if personal is None:
            raise
        return personal, warnings
    if personal and _matched(table, personal["item"], ids) > _matched(table, chosen["item"], ids):
        numbered = table.header is None and _matched(table, chosen["item"], ids)
        if not numbered:  # users are often numbered as items are
            return personal, warnings
    if personal and _is_a_remark(table, chosen):
        other = quoted(table.label(chosen["user"]))
        doubt = f"took it for one person's. If {other} is the user, say so with {roles.remedy}"
        return personal, [*warnings, f"{table.source}: {doubt}."]
    if table.header:
        warnings += guesses(table, roles, chosen, named)
    return chosen, warnings


def _session_as_user(table: Table, named: dict[str, int]) -> dict[str, int]:
    """Unless the table starts with a column that may be the user, and then has the item."""
    session = session_column(table, named)
    is_first_free = 0 not in (session, *named.values()) and not is_row_counter(table.label(0))
    if session is None or (is_first_free and named.get("item", 1) == 1):
        return {}
    return {"user": session, "session": session}


def _completed(
    table: Table, roles: Roles, named: dict[str, int], options: Options
) -> dict[str, int]:
    """With a column for each needed role that no name gave, if its values allow it."""
    header, width = table.header, table.width
    usable = [
        at for at in range(width) if not (header and width > 3 and is_row_counter(header[at]))
    ]
    chosen = _by_place(named, usable, roles, has_header=bool(header))
    ids = [at for at in other_ids(header or []) if at not in named.values()]
    if "user" in named:
        ids = [at for at in ids if not _moves_with(table, at, named["user"])]
    if chosen is None and len(ids) == 1 and {*roles.needed} - {*named} == {"item"}:
        chosen = named | {"item": ids[0]}
    if chosen is None:
        raise LreapError(_why_not(table, roles, named))
    if header and "user" not in named and "item" in named and not _could_be_user(table, chosen):
        raise LreapError(
            f"{table.shape}, and no user column. {IF_ONE_PERSON} Otherwise name it with "
            f"{roles.remedy}."
        )
    if roles is EVENTS:
        others = [at for at in usable if at not in chosen.values()]
        guessed = [chosen[role] for role in roles.needed if role not in named]
        # The only column of dates is likelier the time than an id.
        is_dated = any(are_dates(table.sample(at)) for at in guessed) and "time" not in named
        if is_dated and others and not any(_holds(table, at, "time") for at in others):
            raise LreapError(_why_not(table, roles, named))
        return _with_others(table, chosen, others)
    if roles is RATINGS and "rating" not in named and not options.scale:
        role = role_of_values(table.sample(chosen["rating"]))
        if role == "time" and not header and _holds(table, chosen.get("time"), "rating"):
            return chosen | {"rating": chosen["time"], "time": chosen["rating"]}
        if role != "rating":
            raise LreapError(
                f"{table.source} has no rating column: {table.label(chosen['rating'])} holds "
                f"{'times' if role == 'time' else 'words'}. {IF_EVENTS} Otherwise choose the "
                f"columns with {roles.remedy}."
            )
    return chosen


def _moves_with(table: Table, at: int, user: int) -> bool:
    """Whether a column is another name for the user."""
    users = table.sample(user)
    return repeats(users) >= FEWEST_ROWS and are_alike(table.sample(at), users)


def _by_place(
    named: dict[str, int], usable: list[int], roles: Roles, has_header: bool
) -> dict[str, int] | None:
    """The needed roles go in the usual order, or to the columns that are left."""
    missing = [role for role in roles.needed if role not in named]
    if not missing:
        return named
    in_order = dict(zip(roles.all, usable, strict=False))
    fits = len(roles.needed) <= len(usable) and (
        len(usable) <= len(roles.all) or roles.ignores_rest
    )
    if roles is EVENTS:  # whose further columns have no usual order
        in_order |= {role: at for role, at in named.items() if at > 1 and role in roles.optional}
    placed = {role: at for role, at in named.items() if role in roles.all}
    if fits and placed.items() <= in_order.items():
        needed = {role: in_order[role] for role in roles.needed}
        # A fourth column with a name of its own is not a time.
        return needed | named if has_header or roles is EVENTS else in_order
    left = [at for at in usable if at not in named.values()]
    return named | {missing[0]: left[0]} if len(missing) == len(left) == 1 else None


def _why_not(table: Table, roles: Roles, named: dict[str, int]) -> str:
    missing = [role for role in roles.needed if role not in named]
    hints = [IF_EVENTS] * (roles is RATINGS and "rating" in missing and table.width > 1)
    if "user" in missing and (named.keys() & {"item", "rating"}):
        return " ".join(
            [
                f"{table.shape}, and no user column that lreap knows by name. {IF_ONE_PERSON}",
                f"Otherwise name it with {roles.remedy}.",
                *hints,
                *["A pandas index is ignored: reset_index() makes it a column."] * _is_frame(table),
            ]
        )
    if table.width >= len(roles.needed):
        unclear = f"so it is not clear which holds the {' or the '.join(missing)}"
        if missing == ["rating"]:
            return f"{table.shape}, {unclear}. {IF_EVENTS} Otherwise say so with {roles.remedy}."
        hints += _example(table, roles, named) if missing == ["item"] else []
        hints += ["If it is a users-by-items grid, pass --wide."] * (not roles.ignores_rest)
        hints.append(_RESHAPE)
        return " ".join([f"{table.shape}, {unclear}. Say so with {roles.remedy}.", *hints])
    if table.form.startswith("text"):
        hints.append("If cells have run together, name the separator with --sep.")
    elif _is_frame(table):
        hints.append("A pandas index is ignored: reset_index() makes it a column.")
    return " ".join([f"{table.shape}, and needs {', '.join(roles.needed)}.", *hints])


def _example(table: Table, roles: Roles, named: dict[str, int]) -> list[str]:
    """The flag for the likeliest item: the first free column whose words repeat."""
    for at in range(table.width):
        cells = table.sample(at)
        are_words = role_of_values(cells) == "event"
        if at not in named.values() and are_words and 1 < len({*cells}) < len(cells):
            places = [str((named | {"item": at})[role] + 1) for role in roles.needed]
            if roles is RATINGS and "time" in named:
                places.append(str(named["time"] + 1))
            return [f"If it is {quoted(table.label(at))}, pass --columns {','.join(places)}."]
    return []


def _is_frame(table: Table) -> bool:
    return table.form == "frame"


def _holds(table: Table, at: int | None, role: str) -> bool:
    return at is not None and role_of_values(table.sample(at)) == role


def _could_be_user(table: Table, chosen: dict[str, int]) -> bool:
    """Some user has several rows, or some item has. Else the column only describes the item."""
    name, cells = table.label(chosen["user"]), table.sample(chosen["user"], SAMPLE_ROWS)
    if any(is_usual(name, role) for role in ("item", "rating", "time")) or are_years(name, cells):
        return False
    enough = is_usual(name, "id") or len(cells) >= FEWEST_ROWS
    return not (enough and is_label(table.label(chosen["item"])) and never_repeat(table, chosen))


def _with_others(table: Table, chosen: dict[str, int], others: list[int]) -> dict[str, int]:
    """With the further columns of events, which their values give away."""
    found = dict(chosen)
    for at in others:
        cells = table.sample(at)
        if are_times_of_day(cells):
            continue
        role = role_of_values(cells)
        if table.header is None and role in found:
            raise LreapError(
                f"{table.source} has no header, and both {table.label(found[role])} and "
                f"{table.label(at)} could be the {role}. Choose with {EVENTS.remedy}."
            )
        # A column with a name of its own may hold anything, so its values must leave no doubt.
        if table.header is None or (
            not plain(table.header[at]).endswith(("id", "no", "number", "code", "phone"))
            and ((role == "time" and all(cells)) or (role == "event" and are_usual_events(cells)))
        ):
            found.setdefault(role, at)
    return found


def _matched(table: Table, at: int, ids: Container[str]) -> int:
    return sum(cell in ids for cell in {*table.sample(at)})


def _of_one_person(
    table: Table, roles: Roles, named: dict[str, int], ids: Container[str]
) -> dict[str, int] | None:
    """The columns of a table with no user, in which hardly an item comes twice."""
    chosen = {role: at for role, at in named.items() if role != "item"}
    left = [at for at in range(table.width) if at not in chosen.values()]
    if table.header is None:
        pool = left[:1]
    else:
        by_name = [*likeliest(table.header, "id"), *likeliest(table.header, "item")]
        pool = [named["item"], *by_name] if "item" in named else by_name
        if not any(_matched(table, at, ids) for at in pool):
            pool += [at for at in left if 2 * _matched(table, at, ids) >= len(table.sample(at))]
    if not pool:
        return None
    chosen["item"] = item = max(pool, key=lambda at: _matched(table, at, ids))
    left = [at for at in left if at != item]
    samples = [table.sample(at) for at in left]
    kinds = [role_of_values(cells) if all(cells) or not table.header else None for cells in samples]
    for role in ("rating", "time") if roles is RATINGS or not table.header else ("time",):
        if kinds.count(role) == 1:
            chosen.setdefault(role, left[kinds.index(role)])
    # Of events an item may well repeat, but then no column may be left that could be the user.
    spare = table.width > len(chosen)
    if spare and (table.header is None or 10 * repeats(cells := table.sample(item)) > len(cells)):
        return None
    return chosen if chosen.keys() >= {*roles.needed} - {"user"} else None


def _is_a_remark(table: Table, chosen: dict[str, int]) -> bool:
    """Whether the user's column is one left over after the item, and no id by its name."""
    if "session" in chosen:
        return False
    return chosen["user"] > chosen["item"] and not other_ids([table.label(chosen["user"])])
