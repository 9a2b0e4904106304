"""The `--users` flag."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import click

from lreap.cli.options import Function
from lreap.cli.reading import sql_flags, table_options

if TYPE_CHECKING:
    from lreap.data.catalogue import Catalogue
    from lreap.data.vocabulary import Vocabulary
    from lreap.recommender.recommender import Recommender

USERS_HELP = "Users' attributes: a table with a row for each user, and columns such as region."


def users_option(help: str = USERS_HELP) -> Callable[[Function], Function]:
    """Passed on as `users_file`, for `read_user_table`."""
    option = click.option("--users", "users_file", metavar="FILE", help=help)
    return lambda command: option(table_options("users")(command))


def read_user_table(
    source: str | None,
    reading: Mapping[str, Any],
    active: Vocabulary,
    known: Catalogue | None = None,
) -> Catalogue | None:
    from lreap.io.users import read_users

    return read_users(source, active, known, **user_flags(source, reading)) if source else None


def user_flags(source: str, reading: Mapping[str, Any]) -> dict[str, Any]:
    shared = {name: reading[name] for name in ("encoding", "skip_bad_rows")}
    return shared | sql_flags(source, reading, "users")


def without_forgotten(
    model: Recommender, location: str, old: Recommender | None, seed: int, threads: int | None
) -> Recommender:
    """Without the attributes of the users whom a store has forgotten since the `old` model."""
    from lreap.recommender.attributes import with_users, without_users
    from lreap.recommender.recommender import Recommender, parts_of
    from lreap.server.live.folding import folded_up_to
    from lreap.server.live.store import Store
    from lreap.training.threads import thread_pool
    from lreap.training.trainer import Run

    fitted = parts_of(model)
    if not fitted.attributes:
        return model
    table, store = fitted.attributes.table, Store(location, create=False)
    first = folded_up_to(parts_of(old), store) if old else 0
    changes = store.others_between(first, folded_up_to(fitted, store))
    keys = {change.user_key for change in changes if change.kind == "forget"}
    gone = [user for user in table.items if store.key.of_id(user) in keys] if keys else []
    if not gone:
        return model
    with thread_pool(threads) as pool:
        return Recommender(with_users(fitted, without_users(table, gone), Run(seed, pool)))
