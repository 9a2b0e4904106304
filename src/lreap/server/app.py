"""The web application: the API, its docs, health checks, metrics and the page."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.responses import FileResponse, PlainTextResponse
from fastapi.routing import APIRoute
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline
from prometheus_client import CONTENT_TYPE_LATEST
from starlette.types import ASGIApp, Receive, Scope, Send

from lreap._version import __version__
from lreap.server import api
from lreap.server.access import Access, AccessMiddleware
from lreap.server.routing import refusal
from lreap.server.schemas import Health
from lreap.server.watcher import ModelWatcher

_PAGE = Path(__file__).with_name("page")
# The browser itself then refuses anything from outside, and any script hidden in a title.
_PAGE_POLICY = "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
_ROUTES = [route for route in api.router.routes if isinstance(route, APIRoute)]

_operations = APIRouter(tags=["Operations"])


@_operations.get("/health/live")
async def is_live() -> Health:
    """Whether the process answers at all."""
    return {"status": "live"}


@_operations.get("/health/ready", responses={503: {"model": Health, "description": "Not yet."}})
async def is_ready(request: Request, response: Response) -> Health:
    """Whether the kernels are warm. Until they are, other requests wait."""
    ready = request.app.state.watcher.ready.is_set()
    response.status_code = 200 if ready else 503
    return {"status": "ready" if ready else "warming"}


@_operations.get("/metrics", response_class=PlainTextResponse)
def metrics(request: Request) -> Response:
    """Counts and timings, for Prometheus. Needs the API key, if there is one."""
    return Response(request.app.state.watcher.metrics.exposition(), media_type=CONTENT_TYPE_LATEST)


@_operations.get("/", include_in_schema=False)
async def page() -> Response:
    return FileResponse(_PAGE / "index.html", headers={"Content-Security-Policy": _PAGE_POLICY})


async def _wrong_method(request: Request, error: Exception) -> Response:
    """Starlette would name the methods of the path's first route only."""
    here = [route for route in _ROUTES if route.path == request.scope["path"]]
    methods = [method for route in here for method in route.methods or ()] or ["GET"]
    return refusal(405, f"Use {' or '.join(methods)} on this route.", {"Allow": ", ".join(methods)})


@asynccontextmanager
async def _watching(app: FastAPI) -> AsyncIterator[None]:
    task = asyncio.create_task(app.state.watcher.watch())
    yield
    task.cancel()


def _lists_first(app: FastAPI) -> ASGIApp:
    """Lists skip FastAPI's middleware and router, which would make them a fifth slower."""
    lists = [route for route in _ROUTES if route.path == "/recommend"]
    handlers = {method: r.get_route_handler() for r in lists for method in r.methods or ()}

    async def asgi(scope: Scope, receive: Receive, send: Send) -> None:
        handler = scope.get("path") == "/recommend" and handlers.get(scope["method"])
        respond = await handler(Request({**scope, "app": app}, receive)) if handler else app
        await respond(scope, receive, send)

    return asgi


def create_app(watcher: ModelWatcher, access: Access) -> ASGIApp:
    """An app that serves one model file."""
    app = FastAPIOffline(
        title="lreap",
        summary="Lists, rankings and their reasons, from one model file.",
        version=__version__,
        exception_handlers={405: _wrong_method},
        lifespan=_watching,
        redoc_url=None,
        static_url="/docs/files",
        redirect_slashes=False,
        swagger_ui_parameters={"validatorUrl": None, "tryItOutEnabled": True},
    )
    app.state.watcher = watcher
    app.include_router(api.router)
    app.include_router(_operations)
    app.mount("/page", StaticFiles(directory=_PAGE))
    counted = {"/metrics", *(route.path for route in _ROUTES)}
    return AccessMiddleware(_lists_first(app), access, counted, watcher.metrics)
