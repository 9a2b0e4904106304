"""Work that requests share: all who wait at one moment get one read, or one commit."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

# Turns of the event loop before a round, in which more requests can join. Lists that share a read
# share a batch too, and without this wait each write would split one.
_TURNS = 12


class Rounds:
    """Runs `work`, one round at a time, on all that was submitted before the round began.

    Each request waits on a future of its own, so one that is cancelled stops no other. That costs
    a fraction of what `asyncio.shield` does.
    """

    def __init__(self, work: Callable[[list[Any]], Awaitable[Any]]) -> None:
        self.lock = asyncio.Lock()
        self._work = work
        self._parts: list[Any] = []
        self._waiters: list[asyncio.Future[Any]] = []
        # The event loop keeps no task alive.
        self._tasks: set[asyncio.Task[None]] = set()

    @property
    def has_next(self) -> bool:
        return bool(self._parts)

    def submit(self, part: object) -> int:
        """Add to the next round. Returns the part's place in it."""
        if not self._parts:
            task = asyncio.create_task(self._run())
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)
        self._parts.append(part)
        return len(self._parts) - 1

    def next_result(self) -> asyncio.Future[Any]:
        """Of the round that has been submitted to."""
        self._waiters.append(asyncio.get_running_loop().create_future())
        return self._waiters[-1]

    async def _run(self) -> None:
        async with self.lock:
            for _ in range(_TURNS):
                await asyncio.sleep(0)
            parts, self._parts = self._parts, []
            waiters, self._waiters = self._waiters, []
            try:
                result = await self._work(parts)
            except Exception as error:
                for waiter in waiters:
                    if not waiter.done():
                        waiter.set_exception(error)
            else:
                for waiter in waiters:
                    if not waiter.done():
                        waiter.set_result(result)
