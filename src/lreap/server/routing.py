"""From a request to its schema, and from a result or an error to JSON."""

import asyncio
from collections.abc import Callable, Coroutine
from functools import partial
from inspect import iscoroutinefunction
from typing import Annotated, Any, NamedTuple, TypeVar, get_args, get_type_hints
from urllib.parse import parse_qs

from fastapi import APIRouter, Depends, Request, Response
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer
from pydantic import BaseModel, ValidationError
from pydantic_core import to_json
from starlette.requests import ClientDisconnect

from lreap.errors import LreapError, UnknownIdError
from lreap.limits import MAX_BODY_BYTES
from lreap.server.answers import Problem
from lreap.server.feed import Feed
from lreap.server.live.database import StoreError, UnknownOutcomeError
from lreap.server.variants import Variants, Visit

T = TypeVar("T")


class _TooLongError(LreapError):
    pass


class _NoStoreError(LreapError):
    pass


_KEYS = "LREAP_API_KEY, if it is set. LREAP_LIST_KEY is good for lists and POST /feedback."
BEARER = Depends(HTTPBearer(auto_error=False, description=_KEYS))
_PROBLEMS = {
    401: "The server has an API key, and the request lacks it.",
    403: "The key is only for lists, a server with no key was not addressed as localhost, or "
    "another site sent a write.",
    413: "The body is past its limit.",
    422: "A bad request.",
}
_USER = "lreap.user"
_REPEATABLE = ("allow", "block", "where", "boost", "pin", "cap", "cart", "attributes")
_STATUSES = {
    UnknownIdError: 404,
    _NoStoreError: 409,
    _TooLongError: 413,
    StoreError: 503,
    UnknownOutcomeError: 504,
}


def refusal(status: int, detail: str, headers: dict[str, str] | None = None) -> Response:
    return Response(to_json({"detail": detail}), status, headers, "application/json")


class Writer(NamedTuple):
    feed: Feed
    variants: Variants


async def _visit(request: Request) -> Any:
    return await request.app.state.variants.visit(request.scope.get(_USER))


async def _writer(request: Request) -> Any:
    variants = request.app.state.variants
    if feed := variants.champion.feed:
        return Writer(feed, variants)
    raise _NoStoreError("This server only reads: it was started without --store.")


Current = Annotated[Visit, Depends(_visit)]
Live = Annotated[Writer, Depends(_writer)]


class StrictRoute(APIRoute):
    """A route to `endpoint(dependency, asked[, request])`, whose input is one pydantic call.

    FastAPI's own handler converts loosely, and field by field, which costs as much as a list.
    """

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        first, *_ = get_type_hints(self.endpoint, include_extras=True).values()
        hints, dependency = get_type_hints(self.endpoint), get_args(first)[1].dependency
        call = self.endpoint
        if not iscoroutinefunction(call):
            call = partial(asyncio.to_thread, call)

        async def handler(request: Request) -> Response:
            try:
                asked = await _validated(hints["asked"], request)
                request.scope[_USER] = getattr(asked, "user", None)
                more = [request] if "request" in hints else []
                result = await call(await dependency(request), asked, *more)
                return Response(to_json(result), media_type="application/json")
            except ValidationError as error:
                return refusal(422, _in_words(error))
            except LreapError as error:
                return refusal(_STATUSES.get(type(error), 422), error.problem)
            except ClientDisconnect:
                return refusal(422, "The request was cut short. Send it again.")

        return handler


def api_router(problems: dict[int, str]) -> APIRouter:
    """A router of `StrictRoute`s, which can meet `problems` besides those of every route."""
    described = sorted((_PROBLEMS | problems).items())
    return APIRouter(
        route_class=StrictRoute,
        dependencies=[BEARER],
        responses={status: {"model": Problem, "description": why} for status, why in described},
    )


async def unless_client_leaves(request: Request, job: "asyncio.Future[T]") -> T:
    """The job's result. It is cancelled as soon as nobody waits for it."""

    async def cancel_on_disconnect() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass
        job.cancel()

    watch = asyncio.create_task(cancel_on_disconnect())
    try:
        await asyncio.wait([job])
    finally:
        watch.cancel()
    if job.cancelled():
        raise ClientDisconnect
    return job.result()


async def _validated(schema: type[BaseModel], request: Request) -> BaseModel:
    text = request.scope["query_string"].decode(errors="replace")
    if request.method in ("POST", "PUT"):
        if text:
            raise LreapError(
                f"A {request.method} takes no query. Put every field in its JSON body."
            )
        return schema.model_validate_json(await _body(request), strict=True)
    query = parse_qs(text, keep_blank_values=True)
    for name, values in query.items():
        if len(values) > 1 and name not in _REPEATABLE:
            raise LreapError(f"{name[:60]} is given {len(values)} times. Give it once.")
    return schema.model_validate(
        {name: values if name in _REPEATABLE else values[0] for name, values in query.items()}
    )


async def _body(request: Request) -> bytearray:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_BODY_BYTES:
            raise _TooLongError(f"The body is over {MAX_BODY_BYTES:,} bytes. Send less.")
    return body


def _in_words(error: ValidationError) -> str:
    return " ".join(
        f"{'.'.join(map(str, fault['loc']))[:100] or 'The request'}: "
        f"{fault['msg'].removeprefix('Value error, ')}."
        for fault in error.errors(include_input=False)[:5]
    )
