"""Starting the server, in one process or several."""

import gc
import json
import logging
import os
import signal
import socket
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import uvicorn
from starlette.types import ASGIApp
from threadpoolctl import threadpool_limits

from lreap.errors import LreapError
from lreap.server.access import KEY_VARIABLE, Access, is_loopback
from lreap.server.app import create_app
from lreap.server.metrics import SHARED_FOLDER_VARIABLE
from lreap.server.served import Served
from lreap.server.watcher import ModelWatcher

log = logging.getLogger(__name__)

LOOPBACK = "127.0.0.1"
# Workers are new processes, and uvicorn passes them no arguments.
_WORKER_VARIABLE = "LREAP_WORKER_ARGUMENTS"
_LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"timed": {"format": "%(asctime)s %(levelname)s %(message)s"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "timed"}},
    "loggers": {
        "lreap": {"handlers": ["stderr"], "level": "INFO"},
        # Notes on one request's input are for its sender, and would let anyone fill the log.
        "lreap.recommend": {"level": "ERROR"},
        "uvicorn": {"handlers": ["stderr"], "level": "WARNING"},
    },
}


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
    path: Path, address: Address, workers: int = 1, on_ready: Callable[[str], object] | None = None
) -> None:
    """Answer until Ctrl-C or SIGTERM. With one worker, `on_ready` is given the page's address."""
    # So that SIGTERM too removes the scratch folders on its way out.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if workers == 1:
        _run(_app(path, address.access, on_ready and partial(on_ready, address.url)), address)
        return
    Served.read(path)  # one plain error for a bad file, and not a traceback from each worker
    with tempfile.TemporaryDirectory() as scratch:
        os.environ[SHARED_FOLDER_VARIABLE] = scratch
        os.environ[_WORKER_VARIABLE] = json.dumps([str(path), address.access.anonymous])
        _run(f"{__name__}:worker_app", address, factory=True, workers=workers)


def worker_app() -> ASGIApp:
    path, anonymous = json.loads(os.environ[_WORKER_VARIABLE])
    return _app(Path(path), Access.from_environment(anonymous))


def _app(path: Path, access: Access, on_ready: Callable[[], object] | None = None) -> ASGIApp:
    # Or each full collection would stall requests while it walks every imported module.
    gc.freeze()
    watcher = ModelWatcher(path, on_ready)
    # One list is too small a job to share out. More cores are used by more workers.
    threadpool_limits(1, "blas")
    return create_app(watcher, access)


def _run(app: ASGIApp | str, address: Address, workers: int = 1, **options: Any) -> None:
    log.info("Serving at %s, with the API's docs at /docs. Ctrl-C stops it.", address.url)
    uvicorn.run(
        app,
        host=address.host,
        port=address.port,
        workers=workers,
        log_config=_LOGGING,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        ws="none",
        timeout_graceful_shutdown=5,
        **options,
    )
