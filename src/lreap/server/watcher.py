"""The model in service, which follows its file."""

import asyncio
import logging
from collections.abc import Callable
from pathlib import Path

from lreap.errors import LreapError
from lreap.server.metrics import Metrics
from lreap.server.served import Served

log = logging.getLogger(__name__)

POLL_SECONDS = 0.2


class ModelWatcher:
    """Holds the `current` model. A new one is loaded and warmed aside, then put in its place."""

    def __init__(self, path: Path, on_ready: Callable[[], object] | None = None) -> None:
        self.ready = asyncio.Event()
        self.metrics = Metrics()
        self._path = path
        self._on_ready = on_ready
        self._tried = self._signature()
        self.current = Served.read(path)

    async def watch(self) -> None:
        """Warm the first model, and then watch the file until cancelled."""
        try:
            await asyncio.to_thread(self.current.warm)
        except Exception:
            # Requests wait for `ready`, and should get an answer or an error, not silence.
            log.exception("The model failed a trial request.")
        self.ready.set()
        self.metrics.model_loaded.set_to_current_time()
        log.info("Ready, with %s.", self._named())
        if self._on_ready:
            await asyncio.to_thread(self._on_ready)
        seen = self._tried
        while True:
            await asyncio.sleep(POLL_SECONDS)
            before, seen = seen, self._signature()
            # A file that changed since the last look may still be being copied.
            if seen == before != self._tried:
                self._tried = seen
                self.metrics.count_swap(await asyncio.to_thread(self._swap))

    def _swap(self) -> bool:
        try:
            new = Served.read(self._path)
            new.warm()
        except Exception as error:  # whatever is wrong with the new model, the old one still works
            expected = isinstance(error, LreapError | OSError | MemoryError)
            log.error("Keeping %s. %s", self._named(), error, exc_info=not expected)
            return False
        self.current = new
        log.info("Switched to %s.", self._named())
        return True

    def _signature(self) -> tuple[int, ...]:
        try:
            status = self._path.stat()
        except OSError:
            return ()
        return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns

    def _named(self) -> str:
        description = self.current.description
        return f"the {description['model']} model {description['sha256'][:12]}"
