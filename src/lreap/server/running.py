"""Starting the server, in one process or several."""

import gc
import json
import logging
import multiprocessing
import os
import signal
import socket
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import uvicorn
from starlette.types import ASGIApp
from threadpoolctl import threadpool_limits

from lreap.errors import LreapError
from lreap.server.access import KEY_VARIABLE, Access, is_loopback
from lreap.server.app import create_app
from lreap.server.children import leave_with_parent, updating
from lreap.server.live.folding import store_to_serve
from lreap.server.live.store import StoreError
from lreap.server.logs import LOGGING
from lreap.server.metrics import SHARED_FOLDER_VARIABLE
from lreap.server.protocol import LimitedProtocol
from lreap.server.served import Served
from lreap.server.watcher import ModelWatcher
from lreap.storage import read_header

log = logging.getLogger(__name__)

LOOPBACK = "127.0.0.1"
# Workers are new processes, and uvicorn passes them no arguments.
_WORKER_VARIABLE = "LREAP_WORKER_ARGUMENTS"
_FAILURE_FILE = "failure"
_STORE_RETRY_SECONDS = 5
# Longer than load balancers keep an idle connection, or they would send on one that is closing.
_KEEP_ALIVE_SECONDS = 620
# A worker that is silent for this long is replaced. On a busy machine, a start takes many seconds.
_WORKER_SILENCE_SECONDS = 60


class Models(NamedTuple):
    """What is served. The `challenger` gets a `share` of the users."""

    champion: Path
    store: str | None
    challenger: Path | None
    share: float
    folders: Sequence[str]

    @property
    def paths(self) -> list[Path]:
        return [self.champion, *filter(None, [self.challenger])]


class Address(NamedTuple):
    """Where to listen, and whom to answer there."""

    host: str
    port: int
    access: Access

    @property
    def url(self) -> str:
        return f"http://{f'[{self.host}]' if ':' in self.host else self.host}:{self.port}"


def claim(host: str, port: int, anonymous: bool = False) -> Address:
    """Check that the address is allowed and free, before anything slow is done."""
    access = Access.from_environment(anonymous)
    if access.local_only and not is_loopback(host):
        raise LreapError(
            f"On {host!r}, other machines could read every user's ratings. Set {KEY_VARIABLE} to "
            "a long secret, or pass --allow-anonymous."
        )
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        with socket.create_server((host, port), family=family) as trial:
            return Address(host, trial.getsockname()[1], access)
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else "Unknown host"
        raise LreapError(
            f"Cannot listen on {host}, port {port}: {reason}. Choose another with --port or --host."
        ) from error


def serve(
    path: Path,
    address: Address,
    workers: int = 1,
    on_ready: Callable[[str], object] | None = None,
    store: str | None = None,
    update_seconds: float | None = None,
    impression_seconds: float | None = None,
    challenger: Path | None = None,
    share: float = 0,
    folders: Sequence[str] = (),
) -> None:
    """Answer until Ctrl-C or SIGTERM. With one worker, `on_ready` is given the page's address."""
    # So that SIGTERM too removes the scratch folders on its way out.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    models = Models(path, store, challenger, share, folders)
    if folders and not any("histories" in read_header(each) for each in models.paths):
        raise LreapError(f"{path} holds its users' events itself. Leave out --histories.")
    with ExitStack() as stack:
        if store and update_seconds:
            stack.enter_context(
                updating(models.paths, folders, store, update_seconds, impression_seconds)
            )
        if workers > 1:
            _run_workers(models, address, workers)
        else:
            announce = on_ready and partial(on_ready, address.url)
            _run(_app(models, address.access, announce), address)


def worker_app() -> ASGIApp:
    leave_with_parent()
    path, store, challenger, share, folders, anonymous = json.loads(os.environ[_WORKER_VARIABLE])
    models = Models(Path(path), store, challenger and Path(challenger), share, folders)
    while True:
        try:
            return _app(models, Access.from_environment(anonymous))
        except StoreError as error:  # the other workers serve on, and this one joins them later
            log.error("%s", error)
            time.sleep(_STORE_RETRY_SECONDS)
        except (LreapError, OSError) as error:
            # uvicorn would start one worker after another, so the parent is told to give up.
            if parent := multiprocessing.parent_process():
                Path(os.environ[SHARED_FOLDER_VARIABLE], _FAILURE_FILE).write_text(
                    str(error), "utf-8"
                )
                os.kill(parent.pid or os.getpid(), signal.SIGTERM)
            sys.exit(1)


def _run_workers(models: Models, address: Address, workers: int) -> None:
    for path in models.paths:
        _check(path, models)
    with tempfile.TemporaryDirectory() as scratch:
        os.environ[SHARED_FOLDER_VARIABLE] = scratch
        os.environ[_WORKER_VARIABLE] = json.dumps([*models, address.access.anonymous], default=str)
        _run(f"{__name__}:worker_app", address, factory=True, workers=workers)
        if (failure := Path(scratch, _FAILURE_FILE)).exists():
            raise LreapError(f"A worker could not start. {failure.read_text('utf-8')}")


def _check(path: Path, models: Models) -> None:
    """So that a bad file or store is refused before anything listens."""
    fitted = Served.read(path, models.folders).fitted
    if models.store is not None:
        store_to_serve(fitted, models.store)


def _app(models: Models, access: Access, on_ready: Callable[[], object] | None = None) -> ASGIApp:
    # Or each full collection would stall requests while it walks every imported module.
    gc.freeze()
    watcher = ModelWatcher(models.champion, models.store, on_ready, folders=models.folders)
    challenger = None
    if models.challenger:
        challenger = ModelWatcher(
            models.challenger, models.store, metrics=watcher.metrics, folders=models.folders
        )
    # One list is too small a job to share out. More cores are used by more workers.
    threadpool_limits(1, "blas")
    return create_app(watcher, access, challenger, models.share)


def _run(app: ASGIApp | str, address: Address, workers: int = 1, **options: Any) -> None:
    log.info("Serving at %s, with the API's docs at /docs. Ctrl-C stops it.", address.url)
    uvicorn.run(
        app,
        host=address.host,
        port=address.port,
        workers=workers,
        http=LimitedProtocol,
        log_config=LOGGING,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        ws="none",
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        timeout_worker_healthcheck=_WORKER_SILENCE_SECONDS,
        timeout_graceful_shutdown=5,
        **options,
    )
