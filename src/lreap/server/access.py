"""Who may ask, and the count of what was answered."""

import hashlib
import hmac
import ipaddress
import os
import time
from collections.abc import Collection
from functools import lru_cache
from typing import NamedTuple

from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from lreap.errors import LreapError
from lreap.server.metrics import Metrics
from lreap.server.routing import refusal

KEY_VARIABLE = "LREAP_API_KEY"
LIST_KEY_VARIABLE = "LREAP_LIST_KEY"
# Paths that begin so tell nothing about the model. Every other one is guarded.
_OPEN = ("/docs", "/health/", "/openapi.json", "/page/")
_WRITABLE = ("/feedback", "/items", "/users")
# All that the list key opens. A new route stays closed to it until it is named here.
_FOR_LISTS = ("GET /recommend", "POST /recommend", "POST /rank", "GET /similar", "POST /feedback")


class Access(NamedTuple):
    """With neither a key nor `anonymous`, only this machine is answered."""

    key: str = ""
    anonymous: bool = False
    list_key: str = ""

    @classmethod
    def from_environment(cls, anonymous: bool) -> "Access":
        key = os.environ.get(KEY_VARIABLE, "").strip()
        list_key = os.environ.get(LIST_KEY_VARIABLE, "").strip()
        if key and key == list_key:
            raise LreapError(
                f"{LIST_KEY_VARIABLE} is the same as {KEY_VARIABLE}, so it would open every "
                "route. Give it a secret of its own."
            )
        return cls(key, anonymous, list_key)

    @property
    def needs_key(self) -> bool:
        return bool(self.key or self.list_key)

    @property
    def local_only(self) -> bool:
        return not self.needs_key and not self.anonymous


@lru_cache(maxsize=16)
def is_loopback(host: str) -> bool:
    """Whether a name or an address is this machine's own. No name is looked up."""
    address = _address(host)
    return address.is_loopback if address else host.lower() == "localhost"


class AccessMiddleware:
    """Plain ASGI middleware. Requests are counted under their path if it is one of `routes`."""

    def __init__(
        self, app: ASGIApp, access: Access, routes: Collection[str], metrics: Metrics
    ) -> None:
        self._app = app
        self._local_only = access.local_only
        self._key = _digest(os.fsencode(access.key)) if access.key else None
        self._list_key = _digest(os.fsencode(access.list_key)) if access.list_key else None
        self._needs_key = access.needs_key
        self._routes = routes
        self._metrics = metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["path"] == "/" or scope["path"].startswith(_OPEN):
            await self._app(scope, receive, send)
            return
        start, status = time.perf_counter(), 500

        async def send_noting_status(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            app = self._refusal(scope) or self._app
            await app(scope, receive, send_noting_status)
        finally:
            route = scope["path"] if scope["path"] in self._routes else "other"
            self._metrics.count_request(route, status, time.perf_counter() - start)

    def _refusal(self, scope: Scope) -> Response | None:
        headers = dict(scope["headers"])
        if self._needs_key and (refused := self._refusal_of_key(scope, _offered_key(headers))):
            return refused
        # Any web site could point a name of its own at 127.0.0.1, and read users' ratings.
        if self._local_only and not is_loopback(_host_name(headers)):
            detail = f"This server answers only to localhost. Behind a proxy, set {KEY_VARIABLE}."
            return refusal(403, detail)
        writes = scope["method"] != "GET" and scope["path"].startswith(_WRITABLE)
        if writes and self._is_from_another_site(headers):
            detail = "A web site may not write here. Send application/json, from your own server."
            return refusal(403, detail)
        return None

    def _refusal_of_key(self, scope: Scope, key: bytes) -> Response | None:
        offered = _digest(key)
        if self._key and hmac.compare_digest(offered, self._key):
            return None
        if not (self._list_key and hmac.compare_digest(offered, self._list_key)):
            detail = "The API key is missing or wrong. Send the header 'Authorization: Bearer KEY'."
            return refusal(401, detail, {"WWW-Authenticate": "Bearer"})
        if f"{scope['method']} {scope['path']}" in _FOR_LISTS:
            return None
        return refusal(403, f"This key is only for lists and POST /feedback. Send {KEY_VARIABLE}.")

    def _is_from_another_site(self, headers: dict[bytes, bytes]) -> bool:
        """By the headers that a browser sets, and that a page cannot."""
        # An older browser marks a form's request in no way, but a form can send JSON only as this.
        if headers.get(b"content-type", b"").lower().startswith(b"text/plain"):
            return True
        site, origin = headers.get(b"sec-fetch-site"), headers.get(b"origin")
        if not (site or origin):
            return False
        # To a browser, a site that points its own name at this server is the same origin.
        host = _host_name(headers)
        if not (self._needs_key or is_loopback(host) or _address(host)):
            return True
        if site:
            return site != b"same-origin"
        return (origin or b"").partition(b"://")[2] != headers.get(b"host")


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def _digest(key: bytes) -> bytes:
    """Of equal length for every key, so that a comparison's time does not tell the length."""
    return hashlib.sha256(key).digest()


def _offered_key(headers: dict[bytes, bytes]) -> bytes:
    scheme, _, token = headers.get(b"authorization", b"").partition(b" ")
    return token.strip() if scheme.lower() == b"bearer" else headers.get(b"x-api-key", b"")


def _host_name(headers: dict[bytes, bytes]) -> str:
    host = headers.get(b"host", b"localhost").decode("latin-1")
    return host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
