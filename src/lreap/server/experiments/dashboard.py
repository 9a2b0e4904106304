"""The route that shows the report, and the way for a browser to send it the key."""

import asyncio
import base64
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import HTMLResponse
from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from lreap.errors import LreapError
from lreap.server.live.database import Database, StoreError
from lreap.server.routing import BEARER, refusal, unless_client_leaves

PATH = "/dashboard"
# A report reads the whole store, so they queue here, and leave the shared threads free.
_REPORTER = ThreadPoolExecutor(1, "lreap-report")
_HEADERS = {"Cache-Control": "no-store", "Content-Security-Policy": "frame-ancestors 'none'"}
_JSON = {"application/json": {"schema": {"$ref": "#/components/schemas/Problem"}}}
_PROBLEMS = {
    401: "The server has an API key, and the request lacks it.",
    403: "The key is only for lists, or a server with no key was not addressed as localhost.",
    409: "The server has no store.",
    422: "No event is of the goal's kind.",
    503: "The store's database is down.",
}

router = APIRouter(tags=["Operations"], dependencies=[BEARER])


@router.get(
    PATH,
    response_class=HTMLResponse,
    responses={status: {"description": why, "content": _JSON} for status, why in _PROBLEMS.items()},
)
async def dashboard(
    request: Request,
    goal: Annotated[str, Query(description="The kind of event that decides a test.")] = "click",
) -> Response:
    """The page of `lreap report`. A browser asks for the API key, as the password of any name."""
    feed = request.app.state.watcher.feed
    if not feed:
        return refusal(409, "This server has nothing to report: it was started without --store.")
    job = asyncio.wrap_future(_REPORTER.submit(_page, feed.store.database, goal))
    try:
        return HTMLResponse(await unless_client_leaves(request, job), headers=_HEADERS)
    except LreapError as error:
        return refusal(503 if isinstance(error, StoreError) else 422, error.problem)
    except ClientDisconnect:
        return refusal(422, "The request was cut short. Send it again.")


def _page(database: Database, goal: str) -> str:
    # Only a worker that is asked for the page pays for matplotlib.
    from lreap.server.experiments.page import page_of
    from lreap.server.experiments.reading import read_traffic
    from lreap.server.experiments.results import results_of

    return page_of(results_of(read_traffic(database), goal))


def with_password_prompt(app: ASGIApp) -> ASGIApp:
    """On this route, a Basic password counts as the key, and a 401 makes a browser ask for one.

    A browser then adds the password to other sites' requests too, so no other route takes it.
    """

    async def asgi(scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("path") != PATH:
            await app(scope, receive, send)
            return

        async def send_asking(message: Message) -> None:
            if message.get("status") == 401:
                challenge = 'Basic realm="lreap", charset="UTF-8"'
                MutableHeaders(scope=message).append("WWW-Authenticate", challenge)
            await send(message)

        headers = [
            (name, _as_bearer(value) if name == b"authorization" else value)
            for name, value in scope["headers"]
        ]
        await app({**scope, "headers": headers}, receive, send_asking)

    return asgi


def _as_bearer(authorization: bytes) -> bytes:
    scheme, _, encoded = authorization.partition(b" ")
    if scheme.lower() != b"basic":
        return authorization
    try:
        return b"Bearer " + base64.b64decode(encoded).partition(b":")[2]
    except ValueError:
        return authorization
