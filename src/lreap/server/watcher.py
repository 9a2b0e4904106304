"""The model in service, which follows its file."""

import asyncio
import logging
import math
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from lreap.errors import LreapError
from lreap.server.feed import Feed
from lreap.server.live.folding import require_own_store, store_to_serve
from lreap.server.live.histories import History
from lreap.server.metrics import Metrics, StoreMetrics
from lreap.server.served import Served

log = logging.getLogger(__name__)

POLL_SECONDS = 0.2
# The first and the longest wait before a file that was refused is tried again.
RETRY_SECONDS, LONGEST_RETRY_SECONDS = 1.0, 30.0


class ModelWatcher:
    """A new model is loaded and warmed aside, and then takes the old one's place.

    A challenger's watcher is given the `metrics` of the champion's.
    """

    def __init__(
        self,
        path: Path,
        store: str | None = None,
        on_ready: Callable[[], object] | None = None,
        metrics: Metrics | None = None,
        folders: Sequence[str] = (),
    ) -> None:
        self.ready = asyncio.Event()
        self.metrics = metrics or Metrics()
        self._path = path
        self._folders = folders
        self._on_ready = on_ready
        self._tried = self._signature()
        self._served = Served.read(path, folders)
        self.feed: Feed | None = None
        if store is not None:
            opened = store_to_serve(self._served.fitted, store)
            store_metrics = None if metrics else StoreMetrics(self.metrics.registry)
            self.feed = Feed(opened, self._served, store_metrics)

    async def current(self, users: Sequence[str] = ()) -> tuple[Served, list[History | None]]:
        """The model to answer with, once it is warm, and the histories that it lacks part of."""
        await self.ready.wait()
        return await self.feed.current(users) if self.feed else (self._served, [None] * len(users))

    @property
    def latest(self) -> Served:
        """The same with no wait, and so perhaps without the store's last changes."""
        return self.feed.overlay.served if self.feed else self._served

    async def watch(self) -> None:
        """Warm the first model, and then follow the file and the store until cancelled."""
        try:
            await asyncio.to_thread(self.latest.warm)
        except Exception:
            # Requests wait for `ready`, and should get an answer or an error, not silence.
            log.exception("The model failed a trial request.")
        self.ready.set()
        self.metrics.model_loaded.set_to_current_time()
        log.info("Ready, with %s.", self._named())
        if self._served.fitted.apart and not self._folders:
            log.warning("It knows none of its users. To serve them too, give --histories.")
        if self._on_ready:
            await asyncio.to_thread(self._on_ready)
        await asyncio.gather(self._follow_file(), *([self.feed.watch()] if self.feed else []))

    async def _follow_file(self) -> None:
        seen, retry_at, wait = self._tried, math.inf, RETRY_SECONDS
        while True:
            await asyncio.sleep(POLL_SECONDS)
            before, seen = seen, self._signature()
            is_new = seen != self._tried
            # A file that changed since the last look may still be being copied.
            if seen == before and (is_new or time.monotonic() >= retry_at):
                self._tried = seen
                # What stopped it may pass: a full disk, too little memory, a database that is down.
                wait = RETRY_SECONDS if is_new else min(2 * wait, LONGEST_RETRY_SECONDS)
                retry_at = math.inf if await self._swap(is_new) else time.monotonic() + wait

    async def _swap(self, first_try: bool) -> bool:
        try:
            new = await asyncio.to_thread(Served.read, self._path, self._folders)
            await asyncio.to_thread(new.warm)
            if self.feed:
                require_own_store(new.fitted, self.feed.store)
                await self.feed.switch(new)
        except Exception as error:  # whatever is wrong with the new model, the old one still works
            if first_try:
                expected = isinstance(error, LreapError | OSError | MemoryError)
                log.error("Keeping %s for now. %s", self._named(), error, exc_info=not expected)
                self.metrics.count_swap(False)
            return False
        self._served = new
        log.info("Switched to %s.", self._named())
        self.metrics.count_swap(True)
        return True

    def _signature(self) -> tuple[int, ...]:
        try:
            status = self._path.stat()
        except OSError:
            return ()
        return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns

    def _named(self) -> str:
        return f"the {self._served.fitted.algorithm.name} model {self._served.version}"
