"""A worker's link to the store: it writes changes, reads everyone's, and rides out outages."""

import asyncio
import logging
import threading
import time
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from lreap.arrays import UNKNOWN
from lreap.server.live.changes import Change
from lreap.server.live.database import StoreError, UnknownOutcomeError, UnstorableError
from lreap.server.live.histories import History
from lreap.server.live.statements import CHUNK
from lreap.server.live.store import Store
from lreap.server.metrics import StoreMetrics
from lreap.server.overlay import Overlay
from lreap.server.rounds import Rounds
from lreap.server.served import Served

log = logging.getLogger(__name__)

T = TypeVar("T")

# Between checks of the database, and moves of the trend.
TICK_SECONDS = 1.0
# A move of the trend costs more as the backlog grows, so moves get this share of the time at most.
_TREND_SHARE = 0.03
# The longest that a list, and a write, wait for a database that does not answer.
READ_SECONDS, WRITE_SECONDS = 2.0, 10.0
# A full disk often has room for a small write. So the store is back only once it has taken as much
# as the write that it refused, by this estimate.
_BYTES_A_WRITE, _BYTES_A_CHANGE = 64_000, 500


class Feed:
    """For one event loop. Requests that wait together share a read, or a commit.

    One without `metrics` is only read from.
    """

    def __init__(self, store: Store, served: Served, metrics: StoreMetrics | None) -> None:
        self.overlay = Overlay(served, store)
        self.up = True
        self._readable = True
        self._refused_bytes = _BYTES_A_WRITE
        self.store, self._metrics = store, metrics
        self._reads = Rounds(self._read)
        self._writes = Rounds(self._commit)
        # Of their own, so that a database that hangs holds up nothing else.
        self._threads = ThreadPoolExecutor(3, "lreap-store")

    async def current(self, users: Sequence[str] = ()) -> tuple[Served, list[History | None]]:
        """The model and some histories, with every change that any worker has acknowledged.

        While the store is down, they are as this worker last knew them.
        """
        if self._readable:
            self._reads.submit(users)
            await self._reads.next_result()
        overlay = self.overlay
        histories = [overlay.history_of(user, overlay.key.of_id(user)) for user in users]
        served = overlay.served
        # Or those who came a moment later would stay a batch of their own.
        if self._reads.has_next:
            await self._reads.next_result()
        return served, histories

    async def write(self, changes: Sequence[Change]) -> int:
        """Store changes durably, or raise `StoreError`. Returns how many are new."""
        place = self._writes.submit(changes)
        counts = await self._writes.next_result()
        if isinstance(counts[place], Exception):
            raise counts[place]
        if self._metrics:
            self._metrics.stored.labels(changes[0].kind if changes else "event").inc(counts[place])
        return int(counts[place])

    async def switch(self, served: Served) -> None:
        """Go over to another model, once it has the changes that it lacks."""
        if not self._readable:
            raise StoreError("The store is down.")
        overlay = await asyncio.to_thread(Overlay, served, self.store)
        await self._move_trend(overlay)
        async with self._reads.lock:
            await self._catch_up(overlay)
            self.overlay = overlay

    async def watch(self) -> None:
        """Keep up with the store while no list is asked for, and notice when it is back."""
        await asyncio.gather(self._repeat(self._tick), self._repeat(self._follow_trend))

    async def _repeat(self, step: Callable[[], Awaitable[None]]) -> None:
        while True:
            await asyncio.sleep(TICK_SECONDS)
            try:
                await step()
            except StoreError as error:
                self._note_outage(error)
            except Exception:  # or there would be no recovery from the next outage
                log.exception("Failed to follow the store.")
            if self._metrics:
                self._metrics.up.set(self.up)
                self._metrics.unfolded.set(self.overlay.unfolded)

    async def _follow_trend(self) -> None:
        if self._readable:
            seconds = await self._move_trend(self.overlay)
            await asyncio.sleep(max(seconds / _TREND_SHARE - TICK_SECONDS, 0))

    async def _move_trend(self, overlay: Overlay) -> float:
        """Bring the backlog and the trend up to date. Returns the processor time of the trend."""
        backlog = overlay.backlog
        while not backlog.is_loaded:
            await asyncio.to_thread(backlog.load_more)
        if not overlay.is_surveyed:
            await asyncio.to_thread(overlay.survey)
        if recent := [*overlay.recent]:
            await asyncio.to_thread(backlog.take_in, recent, overlay.number)
            del overlay.recent[: len(recent)]
        elif overlay.has_trend:
            return 0
        if UNKNOWN in overlay.plain.log.items.positions(backlog.items):
            async with self._reads.lock:
                overlay.install(await asyncio.to_thread(overlay.prepared, [], backlog.items))
        plain = overlay.plain
        trended, seconds = await asyncio.to_thread(_timed, overlay.trending, plain)
        async with self._reads.lock:
            if overlay.plain is not plain:  # its items changed meanwhile
                trended = await asyncio.to_thread(overlay.trending, overlay.plain)
            overlay.set_trend(trended)
        return seconds

    async def _tick(self) -> None:
        await self._call(WRITE_SECONDS, self.store.check, self.overlay.number)
        self._readable = True
        if self.store.identity != self.overlay.identity:
            log.warning("The store %s is a new one, and is read from its start.", self.store.name)
            await self.switch(self.overlay.base)
        await self.current()
        if self.store.has_traces:
            await self._call(WRITE_SECONDS, self.store.remove_traces)
        if not self.up:
            await self._call(WRITE_SECONDS, self.store.try_writing, self._refused_bytes)
            self._note_recovery()

    async def _read(self, asked: list[Sequence[str]]) -> None:
        try:
            if self._readable:
                await self._catch_up(self.overlay, [user for users in asked for user in users])
        except StoreError as error:
            self._readable = False
            self._note_outage(error)

    async def _catch_up(self, overlay: Overlay, users: Sequence[str] = ()) -> None:
        by_key = {overlay.key.of_id(user): user for user in users}
        size = CHUNK
        while size == CHUNK:
            if self.store.is_local:  # where a reader never waits, and a thread would cost more
                reading = overlay.read(by_key)
            else:
                reading = await self._call(READ_SECONDS, overlay.read, by_key)
            items = overlay.new_items(reading)
            if items or any(change.kind != "event" for change in reading.changes):
                overlay.install(await asyncio.to_thread(overlay.prepared, reading.changes, items))
            overlay.advance(reading)
            size = len(reading.changes)

    async def _commit(self, batches: list[Sequence[Change]]) -> Sequence[int | UnstorableError]:
        # The causes are for the log: they name the database.
        try:
            counts = await self._append(batches)
        except UnstorableError as error:
            return [error] if len(batches) == 1 else await self._commit_each(batches)
        except UnknownOutcomeError as error:
            self._note_outage(error)
            raise UnknownOutcomeError(
                "The store's database fell silent, and may have stored this. Send it again later: "
                "an event with an id or a time counts once, however often it is sent."
            ) from None
        except StoreError as error:
            sizes = (_BYTES_A_CHANGE + len(one.cells or "") for batch in batches for one in batch)
            self._refused_bytes = _BYTES_A_WRITE + sum(sizes)
            self._note_outage(error)
            raise StoreError(
                "The store's database is down, and nothing was stored. Send it again later."
            ) from None
        if any(counts):
            self._note_recovery()
        # So that this worker has its own writes, should the database go down now.
        self._reads.submit(())
        await self._reads.next_result()
        return counts

    async def _commit_each(self, batches: list[Sequence[Change]]) -> list[Any]:
        """So that one request's bad value fails no other. A result is a count or an error."""
        results: list[Any] = []
        for batch in batches:
            try:
                results += await self._commit([batch])
            except StoreError as error:
                results.append(error)
        return results

    async def _append(self, batches: list[Sequence[Change]]) -> list[int]:
        if not self._readable:
            raise StoreError("It does not answer.")
        # Whoever takes this first decides: the thread that it commits, or we that it does not.
        decide = partial(threading.Lock().acquire, blocking=False)
        loop = asyncio.get_running_loop()
        job = loop.run_in_executor(self._threads, self.store.append, batches, decide)
        silence = f"The store {self.store.name} did not answer in {WRITE_SECONDS:g} s."
        await asyncio.wait([job], timeout=WRITE_SECONDS)
        if not job.done() and not decide():
            await asyncio.wait([job], timeout=WRITE_SECONDS)
            if job.cancel():
                raise UnknownOutcomeError(silence)
        if job.cancel():
            raise StoreError(silence)
        return job.result()

    async def _call(self, seconds: float, function: Callable[..., T], *arguments: Any) -> T:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                loop = asyncio.get_running_loop()
                return await loop.run_in_executor(self._threads, function, *arguments)
        raise StoreError(f"The store {self.store.name} did not answer in {seconds:g} s.")

    def _note_recovery(self) -> None:
        if not self.up:
            log.info("The store %s is back.", self.store.name)
            self.up = True
            self._refused_bytes = _BYTES_A_WRITE
            if self._metrics:
                self._metrics.up.set(True)

    def _note_outage(self, error: StoreError) -> None:
        if self.up:
            log.error("%s Lists go on, and writes are refused until it is back.", error)
        self.up = False
        if self._metrics:
            self._metrics.up.set(False)


def _timed(function: Callable[..., T], *arguments: Any) -> tuple[T, float]:
    start = time.thread_time()
    result = function(*arguments)
    return result, time.thread_time() - start
