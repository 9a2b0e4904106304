"""The web application: the API, its docs, health checks, metrics and the page."""

import asyncio
import mimetypes
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.responses import FileResponse, PlainTextResponse
from fastapi.routing import APIRoute
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline
from prometheus_client import CONTENT_TYPE_LATEST
from starlette.types import ASGIApp, Receive, Scope, Send

from lreap._version import __version__
from lreap.server import api, audiences, catalogue, writes
from lreap.server.access import Access, AccessMiddleware
from lreap.server.answers import Health
from lreap.server.description import examples
from lreap.server.experiments import dashboard
from lreap.server.routing import BEARER, refusal
from lreap.server.variants import Variants
from lreap.server.watcher import ModelWatcher

_PAGE = Path(__file__).with_name("page")
# The browser itself then refuses anything from outside, and any script hidden in a title.
_PAGE_POLICY = "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
# On Windows, Python takes these from the registry, where .js can be text/plain.
_MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
_ROUTERS = api.router, audiences.router, catalogue.router, writes.router
_ROUTES = [r for router in _ROUTERS for r in router.routes if isinstance(r, APIRoute)]

_operations = APIRouter(tags=["Operations"])


@_operations.head("/health/live", include_in_schema=False)
@_operations.get("/health/live")
async def is_live() -> Health:
    """Whether the process answers at all."""
    return {"status": "live"}


@_operations.head("/health/ready", include_in_schema=False)
@_operations.get("/health/ready", responses={503: {"model": Health, "description": "Not yet."}})
async def is_ready(request: Request, response: Response) -> Health:
    """Whether the kernels are warm. Until they are, other requests wait."""
    watcher = request.app.state.watcher
    is_ready = request.app.state.variants.is_ready
    health: Health = {"status": "ready" if is_ready else "warming"}
    if watcher.feed:
        health["store"] = "up" if watcher.feed.up else "down"
    response.status_code = 200 if is_ready else 503
    return health


@_operations.get("/metrics", response_class=PlainTextResponse, dependencies=[BEARER])
def metrics(request: Request) -> Response:
    """Counts and timings, for Prometheus. Needs the API key, if there is one."""
    return Response(request.app.state.watcher.metrics.exposition(), media_type=CONTENT_TYPE_LATEST)


@_operations.get("/docs", include_in_schema=False)
async def docs() -> Response:
    """Every path is relative, so that it works under any prefix that a proxy adds."""
    return get_swagger_ui_html(
        title="lreap's API",
        openapi_url="openapi.json",
        swagger_js_url="docs/files/swagger-ui-bundle.js",
        swagger_css_url="docs/files/swagger-ui.css",
        swagger_favicon_url="page/icon.svg",
        swagger_ui_parameters={"validatorUrl": None, "tryItOutEnabled": True},
    )


@_operations.api_route("/", methods=["GET", "HEAD"], include_in_schema=False)
async def page() -> Response:
    return FileResponse(_PAGE / "index.html", headers={"Content-Security-Policy": _PAGE_POLICY})


async def _wrong_method(request: Request, error: Exception) -> Response:
    """Starlette would name the methods of the path's first route only."""
    here = [route for route in _ROUTES if route.path == request.scope["path"]]
    methods = [method for route in here for method in route.methods or ()] or ["GET"]
    return refusal(405, f"Use {' or '.join(methods)} on this route.", {"Allow": ", ".join(methods)})


@asynccontextmanager
async def _watching(app: FastAPI) -> AsyncIterator[None]:
    task = asyncio.create_task(app.state.variants.watch())
    yield
    task.cancel()


def _with_shortcuts(app: FastAPI) -> ASGIApp:
    """Lists and feedback skip FastAPI's middleware and router, which would add a fifth to each."""
    busy = [route for route in _ROUTES if route.path in ("/recommend", "/feedback")]
    handlers = {(r.path, method): r.get_route_handler() for r in busy for method in r.methods or ()}

    async def asgi(scope: Scope, receive: Receive, send: Send) -> None:
        handler = handlers.get((scope.get("path", ""), scope.get("method", "")))
        respond = await handler(Request({**scope, "app": app}, receive)) if handler else app
        await respond(scope, receive, send)

    return asgi


def _add_examples(app: FastAPI, watcher: ModelWatcher, placeholders: bool) -> None:
    describe = app.openapi

    def with_examples() -> dict[str, Any]:
        description = describe()
        for name, body in examples(watcher.latest.fitted, placeholders).items():
            description["components"]["schemas"][name]["examples"] = [body]
        for methods in description["paths"].values():
            for operation in methods.values():
                # FastAPI's own summary is the function's name.
                operation["summary"] = operation["description"].partition(". ")[0].rstrip(".")
        return description

    app.openapi = with_examples  # type: ignore[method-assign]


def create_app(
    watcher: ModelWatcher, access: Access, challenger: ModelWatcher | None = None, share: float = 0
) -> ASGIApp:
    """An app that serves a model file, and a challenger to a share of the users."""
    app = FastAPIOffline(
        title="lreap",
        summary="Lists, rankings and their reasons, and feedback that counts at once.",
        version=__version__,
        exception_handlers={405: _wrong_method},
        lifespan=_watching,
        docs_url=None,
        redoc_url=None,
        static_url="/docs/files",
        redirect_slashes=False,
        servers=[{"url": "."}],
    )
    app.state.watcher = watcher
    app.state.variants = Variants(watcher, challenger, share)
    for router in (*_ROUTERS, dashboard.router, _operations):
        # `include_router` would build each route again at the first request, and stall all lists.
        app.router.routes.extend(router.routes)
    # Anyone may read the description, and a key guards even item ids.
    _add_examples(app, watcher, placeholders=access.needs_key)
    for suffix, media_type in _MEDIA_TYPES.items():
        mimetypes.add_type(media_type, suffix)
    app.mount("/page", StaticFiles(directory=_PAGE))
    counted = {"/metrics", dashboard.PATH, *(route.path for route in _ROUTES)}
    guarded = AccessMiddleware(_with_shortcuts(app), access, counted, watcher.metrics)
    return dashboard.with_password_prompt(guarded)
