"""Keeps the secrets of URLs and connection strings out of messages, and out of files' names."""

import os
import re

from lreap.errors import LreapError

_URL = re.compile(r"(jdbc:)?\w[\w+]+:/")
# As libpq and ODBC write them. `host=h` alone could be a partition's folder.
_CONNECTION_STRING = re.compile(
    r"(^|[\s;])(\w*password|pwd|dbname|dsn)\s*=|^(host|hostaddr|server|driver)\s*=.*[\s;]\w+\s*=",
    re.IGNORECASE,
)
_BARE_LOGIN = re.compile(r"^([\w.-]{2,}:)(?!/).*(?=@)", re.DOTALL)
_HARMLESS = "user|host|port|dbname|sslmode|application_name|connect_timeout|driver|mode|uri"
# A secret may hold any character, so each of these hides all that could belong to it.
_SECRETS = (
    re.compile(
        rf"(\w:/[^?]*\?(?:(?:{_HARMLESS})=[^&;]*&)*+(?!(?:{_HARMLESS})=[^&]*$)\w*=?).+", re.S
    ),
    re.compile(r"((?:password|passwd|pwd|token|secret)\w*\s*=\s*).+", re.IGNORECASE | re.DOTALL),
    re.compile(r"(\w:/+[^:/]*:).*(?=@)", re.DOTALL),
    re.compile(r"(https?:/+)[^/]*(?=@)"),
    _BARE_LOGIN,
)


def without_secrets(text: object) -> str:
    """A URL or a connection string, with stars for whatever could be a password or a token."""
    whole = str(text)
    # Found in the whole text, since one secret may hold the mark at which another ends.
    spans = [(found.end(1), found.end()) for each in _SECRETS if (found := each.search(whole))]
    shown = ""
    at = 0
    for start, end in sorted(spans):
        if start > at:
            shown += whole[at:start] + "***"
        at = max(at, end)
    return shown + whole[at:]


def refuse_address(name: str | os.PathLike[str]) -> None:
    """Refuse a URL or a connection string that was given in the place of a file's path."""
    text = os.fspath(name)
    if _URL.match(text):
        what = "a URL, and a file is needed here. Give the path of a file on this machine"
    elif _CONNECTION_STRING.search(text) or _BARE_LOGIN.match(text):
        what = (
            "a connection string. Give a file's path or, where a database is taken, a URL such as "
            "postgresql://USER@HOST/DATABASE"
        )
    else:
        return
    if not os.path.exists(text):  # noqa: PTH110 - never raises
        raise LreapError(f"{without_secrets(text)} is {what}.")
