"""The server's child processes: their log, their end, and the updates that they run."""

import logging
import logging.config
import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from lreap.errors import LreapError
from lreap.recommender.recommender import Recommender, in_memory
from lreap.server.live.folding import updated_from_store
from lreap.server.logs import LOGGING
from lreap.server.served import read_served
from lreap.storage import locked

log = logging.getLogger(__name__)


def leave_with_parent() -> None:
    """Have this child end when its parent does, even by `kill -9`."""

    def wait() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=wait, daemon=True).start()


@contextmanager
def updating(
    paths: Sequence[Path],
    folders: Sequence[str],
    store: str,
    seconds: float,
    impression_seconds: float | None,
) -> Iterator[None]:
    """Fold the store into the model files every so often, during the block.

    Each update is a process of its own, so that it holds up no request, and gives its memory back.
    """
    stopped, context = threading.Event(), multiprocessing.get_context("spawn")

    def repeat() -> None:
        while not stopped.wait(seconds):
            update = context.Process(
                target=_update, args=(paths, folders, store, impression_seconds)
            )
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


def _update(
    paths: Sequence[Path], folders: Sequence[str], store: str, impression_seconds: float | None
) -> None:
    logging.config.dictConfig(LOGGING)
    # So that it removes its draft on the way out.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    leave_with_parent()
    if hasattr(os, "nice"):
        os.nice(10)
    with suppress(KeyboardInterrupt):
        for path in paths:
            try:
                _fold(path, folders, store, impression_seconds)
            except (LreapError, OSError, MemoryError) as error:
                log.error("The update failed, and the store keeps its changes. %s", error)


def _fold(path: Path, folders: Sequence[str], store: str, impression_seconds: float | None) -> None:
    with locked(path):
        old = Recommender(read_served(path, folders))
        written = path.stat().st_mtime
        fold = partial(
            updated_from_store,
            location=store,
            written=written,
            impression_seconds=impression_seconds,
        )
        new = in_memory(old, fold)
        if new is not old:
            new.save(path)
