"""The server's child processes: their log, their end, and the updates that they run."""

import logging
import logging.config
import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from lreap.errors import LreapError
from lreap.recommender.estimators import load
from lreap.server.live.folding import updated_from_store
from lreap.storage import locked

log = logging.getLogger(__name__)

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"timed": {"format": "%(asctime)s %(levelname)s %(message)s"}},
    "filters": {"faults": {"()": f"{__name__}._Faults"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "timed"}},
    "loggers": {
        "lreap": {"handlers": ["stderr"], "level": "INFO"},
        # Notes on one request's input are for its sender, and would let anyone fill the log.
        "lreap.recommender": {"level": "ERROR"},
        "uvicorn": {"handlers": ["stderr"], "level": "WARNING"},
        "uvicorn.error": {"level": "INFO", "filters": ["faults"]},
    },
}


class _Faults(logging.Filter):
    """Passes uvicorn's warnings, and a worker's death, which it reports as a mere note."""

    def filter(self, record: logging.LogRecord) -> bool:
        if record.getMessage().endswith("] died"):
            record.msg = f"{record.msg}. If it was killed, memory may be short. Starting another."
            record.levelno = logging.ERROR
            record.levelname = "ERROR"
        return record.levelno >= logging.WARNING


def leave_with_parent() -> None:
    """Have this child end when its parent does, even by `kill -9`."""

    def wait() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=wait, daemon=True).start()


@contextmanager
def updating(path: Path, store: str, seconds: float) -> Iterator[None]:
    """Fold the store into the model file every so often, during the block.

    Each update is a process of its own, so that it holds up no request, and gives its memory back.
    """
    stopped, context = threading.Event(), multiprocessing.get_context("spawn")

    def repeat() -> None:
        while not stopped.wait(seconds):
            update = context.Process(target=_update, args=(path, store))
            update.start()
            while update.is_alive() and not stopped.wait(0.2):
                pass
            update.terminate()
            update.join()
            if update.exitcode and not stopped.is_set():
                log.error("An update ended with code %d. The next will make up.", update.exitcode)

    thread = threading.Thread(target=repeat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopped.set()
        thread.join(10)


def _update(path: Path, store: str) -> None:
    logging.config.dictConfig(LOGGING)
    # So that it removes its draft on the way out.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    leave_with_parent()
    if hasattr(os, "nice"):
        os.nice(10)
    try:
        with suppress(KeyboardInterrupt), locked(path):
            old = load(path)
            if (new := updated_from_store(old, store, written=path.stat().st_mtime)) is not old:
                new.save(path)
    except (LreapError, OSError, MemoryError) as error:
        log.error("The update failed, and the store keeps its changes for the next. %s", error)
