"""From a request to its schema, and from a result or an error to JSON."""

import asyncio
from collections.abc import Callable, Coroutine
from functools import partial
from inspect import iscoroutinefunction
from typing import Annotated, Any, get_type_hints
from urllib.parse import parse_qs

from fastapi import Depends, Request, Response
from fastapi.routing import APIRoute
from pydantic import BaseModel, ValidationError
from pydantic_core import to_json
from starlette.requests import ClientDisconnect

from lreap.errors import LreapError, UnknownIdError
from lreap.limits import MAX_BODY_BYTES
from lreap.server.served import Served


class _TooLongError(LreapError):
    pass


_REPEATABLE = ("allow", "block")
_STATUSES = {UnknownIdError: 404, _TooLongError: 413}


def refusal(status: int, detail: str, headers: dict[str, str] | None = None) -> Response:
    return Response(to_json({"detail": detail}), status, headers, "application/json")


async def current_model(request: Request) -> Served:
    watcher = request.app.state.watcher
    await watcher.ready.wait()
    served: Served = watcher.current
    return served


Current = Annotated[Served, Depends(current_model)]


class StrictRoute(APIRoute):
    """A route to `endpoint(served, asked)`, whose whole input is one pydantic call.

    FastAPI's own handler converts loosely, and field by field, which costs as much as a list.
    """

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        schema, call = get_type_hints(self.endpoint)["asked"], self.endpoint
        if not iscoroutinefunction(call):
            call = partial(asyncio.to_thread, call)

        async def handler(request: Request) -> Response:
            try:
                asked = await _validated(schema, request)
                result = await call(await current_model(request), asked)
                return Response(to_json(result), media_type="application/json")
            except ValidationError as error:
                return refusal(422, _in_words(error))
            except LreapError as error:
                return refusal(_STATUSES.get(type(error), 422), str(error))
            except ClientDisconnect:
                return refusal(422, "The body was cut short. Send it again.")

        return handler


async def _validated(schema: type[BaseModel], request: Request) -> BaseModel:
    text = request.scope["query_string"].decode(errors="replace")
    if request.method == "POST":
        if text:
            raise LreapError("A POST takes no query. Put every field in its JSON body.")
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
