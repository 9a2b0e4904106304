"""The flags of every command that reads ratings."""

from __future__ import annotations

import logging
from collections.abc import Callable, Mapping
from functools import wraps
from typing import TYPE_CHECKING, Any

import click

from lreap.cli.options import Function
from lreap.errors import LreapError

if TYPE_CHECKING:
    from lreap.data.catalogue import Catalogue
    from lreap.data.log import EventLog
    from lreap.data.vocabulary import Vocabulary

log = logging.getLogger(__name__)

_SQL = ("table", "query")
# In the context of a command: the databases that have taken --table or --query.
_TAKEN = "lreap.databases"
# Likewise, the files that --query is for.
_QUERIED = "lreap.files"
# The parameters of commands that name something to read: tables of attributes, and the rest.
_TABLES = ("items_file", "users_file")
_INPUTS = ("source", "test", "ratings", "pairs", *_TABLES)
_FLAGS: dict[str, dict[str, Any]] = {
    "implicit": {
        "is_flag": True,
        "help": "Read events such as clicks and purchases: ratings may be absent, repeats are "
        "counted, and an event column gives the kind.",
    },
    "table": {
        "metavar": "NAME",
        "help": "The table or view to read, from a SQLite file or a database's URL.",
    },
    "query": {
        "metavar": "SQL",
        "help": "A SELECT statement to read, in place of --table. On a file, it is DuckDB's SQL "
        "over the table `data`.",
    },
    "sep": {
        "metavar": "TEXT",
        "help": "The separator: one character, '::', 'tab' or 'space'. Found if not given.",
    },
    "encoding": {"metavar": "NAME", "help": "The text's encoding if not UTF-8, such as latin-1."},
    "columns": {
        "metavar": "USER,ITEM,RATING[,TIME]",
        "help": "The columns to use, by name or by position from 1. Found if not given. With "
        "--implicit: USER,ITEM and any of rating=, time=, event=, count=, session=, value=, id=, "
        "label=, visitor=, status= and time_of_day=. "
        "A role with no column after it is left out.",
    },
    "scale": {
        "metavar": "LOW,HIGH",
        "help": "The lowest and highest possible rating. A rating outside them is a bad row.",
    },
    "skip_bad_rows": {"is_flag": True, "help": "Leave bad rows out and count them; do not stop."},
    "wide": {"is_flag": True, "help": "Read a grid: a row for each user, a column for each item."},
    "missing": {
        "metavar": "VALUE",
        "help": "With --wide or --implicit: what stands for unrated, besides an empty cell.",
    },
    "labelled": {
        "is_flag": True,
        "help": "With --wide: the first row and column are ids, even though they are numbers.",
    },
}


def reading_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the flags, and pass them on as `reading`, a dict of keywords for `read_ratings`."""

    @wraps(command)
    def gathered(*args: Any, **values: Any) -> Any:
        reading = {name: values.pop(name) for name in _FLAGS}
        if any(reading[name] is not None for name in _SQL):
            _note_inputs(reading, values)
        return command(*args, reading=reading, **values)

    for name, declaration in reversed(_FLAGS.items()):
        click.option("--" + name.replace("_", "-"), **declaration)(gathered)
    return gathered


def _note_inputs(reading: Mapping[str, Any], values: Mapping[str, object]) -> None:
    """--table and --query are for a database, if an input is one that has no flags of its own."""
    from lreap.io.files import is_database

    meta = click.get_current_context().meta
    inputs = {name: values[name] for name in _INPUTS if values.get(name) is not None}
    # `reproduce --data` names several.
    named = str(values.get("sources") or "").split(",")
    inputs |= {f"data {at}": name.strip() for at, name in enumerate(named) if name.strip()}
    free = [
        value
        for name, value in inputs.items()
        if not any(meta.get(f"lreap.{name.removesuffix('_file')}_{flag}") for flag in _SQL)
    ]
    if any(map(is_database, free)):
        return
    if reading["table"] is not None:
        raise LreapError(
            "--table chooses what to read from a SQLite file or a database's URL, and no input is "
            "one. Check the path, or leave it out."
        )
    if not free:
        raise LreapError("There is no input for --query to read. Name a file, or leave it out.")
    meta[_QUERIED] = [inputs[name] for name in inputs if name not in _TABLES] or free


def table_options(flag: str) -> Callable[[Function], Function]:
    """`--FLAG-table` and `--FLAG-query`, for a second input from SQL. `sql_flags` finds them."""

    def keep(context: click.Context, option: click.Parameter, value: str | None) -> None:
        context.meta[f"lreap.{option.name}"] = value

    def add(command: Function) -> Function:
        for name in reversed(_SQL):
            click.option(
                f"--{flag}-{name}",
                metavar=_FLAGS[name]["metavar"],
                help=f"Like --{name}, for --{flag} alone.",
                expose_value=False,
                callback=keep,
            )(command)
        return command

    return add


def sql_flags(source: str, reading: Mapping[str, Any], flag: str = "") -> dict[str, Any]:
    """The table or query for one input: its flag's own, or else --table or --query if free."""
    from lreap.io.files import is_database

    meta = click.get_current_context().meta
    own = {name: meta.get(f"lreap.{flag}_{name}") for name in _SQL}
    taken = meta.setdefault(_TAKEN, [])
    if any(own.values()):
        return own
    if not is_database(source):
        return own | {"query": reading["query"] if source in meta.get(_QUERIED, ()) else None}
    if flag and taken and (flag == "items" or source in taken):
        raise LreapError(
            f"--table or --query is for the ratings. Choose what --{flag} reads with "
            f"--{flag}-table or --{flag}-query."
        )
    taken.append(source)
    return {name: reading[name] for name in _SQL}


def read(
    source: str, reading: Mapping[str, Any], flag: str = "", for_items: Vocabulary | None = None
) -> EventLog:
    """Read ratings, and note the columns used and the range, where a wrong guess would show.

    `flag` is that of `table_options`. New users' ratings `for_items` of a model need no user.
    """
    from lreap.io.reading import read_histories, read_ratings

    reading = {**reading, **sql_flags(source, reading, flag)}
    if for_items is None:
        ratings = read_ratings(source, **reading)
    else:
        ratings = read_histories(source, for_items, **reading)
    note_origin(ratings, _amount(ratings))
    return ratings


def note_origin(ratings: EventLog, amount: str) -> None:
    from lreap.data.origin import Origin, quoted

    origin = ratings.origin or Origin("", "")
    log.info(
        "Read %s, by %s of %s (%s).",
        amount,
        _counted(len(ratings.users), "user"),
        _counted(len(ratings.items), "item"),
        ", ".join(f"{role}: {column}" for role, column in origin.columns.items()),
    )
    if origin.unused:
        log.info("Columns not used: %s.", ", ".join(map(quoted, origin.unused[:30])))
    for note, count in origin.notes.items():
        log.info("%s: %s.", note[0].upper() + note[1:], f"{count:,}")


def items_option(help: str) -> Callable[[Function], Function]:
    """The `--items` flag, passed on as `items_file`, for `read_items`."""
    option = click.option("--items", "items_file", metavar="FILE", help=help)
    return lambda command: option(table_options("items")(command))


def read_items(
    source: str,
    reading: Mapping[str, Any],
    rated: Vocabulary | None,
    known: Catalogue | None = None,
) -> Catalogue:
    """Read a catalogue, with those of the flags that apply to one."""
    from lreap.io.catalogue import read_catalogue

    return read_catalogue(source, rated, known=known, **item_flags(source, reading))


def item_flags(source: str, reading: Mapping[str, Any]) -> dict[str, Any]:
    shared = {name: reading[name] for name in ("encoding", "skip_bad_rows")}
    return shared | sql_flags(source, reading, "items")


def _amount(ratings: EventLog) -> str:
    from lreap.io.summary import latest_ratings

    stars = latest_ratings(ratings)
    rated = "no ratings"
    if len(stars):
        rated = f"{_counted(len(stars), 'rating')} from {stars.min():g} to {stars.max():g}"
    if not ratings.implicit:
        return rated
    amount = f"{_counted(len(ratings), 'row')} of events"
    if ratings.kinds.named:
        some = "" if ratings.column("codes").all() else "some of them "
        amount += f" ({some}{', '.join(ratings.kinds.named)})"
    if ratings.sessions is not None:
        amount += f" in {_counted(len(ratings.session_names), 'session')}"
    return f"{amount}, with {rated}"


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
