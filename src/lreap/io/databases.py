"""Connections to SQL databases, and messages about them that hold no password."""

import re
from typing import Any

from sqlalchemy import URL, Engine, create_engine, make_url
from sqlalchemy.exc import ArgumentError, NoSuchModuleError

from lreap.errors import LreapError
from lreap.redaction import refuse_address, without_secrets
from lreap.storage import PathLike

# Without these, a server that has dropped off the network is waited for for many minutes.
_POSTGRESQL_TIMEOUTS = {"connect_timeout": 5, "keepalives_idle": 5, "tcp_user_timeout": 15_000}


def engine_for(database: PathLike, **options: Any) -> Engine:
    """An engine for a URL, or for the path of a SQLite file. It has not connected yet."""
    text = str(database)
    is_url = re.match(r"\w[\w+]+:/", text)
    if not is_url:
        refuse_address(text)
    try:
        url = make_url(text) if is_url else URL.create("sqlite", database=text)
        # The end of a password with a bare @ in it would be quoted in errors, as the host.
        if is_url and "@" in f"{url.host}{url.database if url.password else ''}":
            raise ArgumentError
        if url.drivername in ("postgres", "postgresql"):
            url = url.set(drivername="postgresql+psycopg")
        if url.get_backend_name() == "postgresql":
            unset = {k: str(v) for k, v in _POSTGRESQL_TIMEOUTS.items() if k not in url.query}
            url = url.update_query_dict(unset) if url.get_driver_name() == "psycopg" else url
        return create_engine(url, hide_parameters=True, **options)
    except (ArgumentError, NoSuchModuleError, ValueError):
        raise LreapError(
            f"{without_secrets(text)} is not a database URL that SQLAlchemy knows. One looks like "
            "postgresql://USER@HOST:5432/DATABASE. In a password, write @ as %40."
        ) from None


def cause_of(error: Exception) -> str:
    """The driver's own first line, without SQLAlchemy's copy of the statement."""
    first_line = str(getattr(error, "orig", None) or error).strip().partition("\n")[0]
    return without_secrets(first_line).rstrip(".")
