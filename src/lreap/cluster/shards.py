"""Shards on the workers of a Dask cluster.

No link carries more than a few copies of an array, however many workers there are. What all shards
need is sent once, a piece to each worker, and they fetch the rest from one another. What they
return is added up pair by pair on the way back.
"""

import asyncio
import concurrent.futures
import time
from collections.abc import Callable, Coroutine, Sequence
from itertools import cycle, islice
from typing import Any
from uuid import uuid4

from distributed import Client, Future, KilledWorker

from lreap.cluster import shard_actor
from lreap.cluster.serialization import Frames, pack, split, unpack
from lreap.cluster.workers import present_workers, ready_workers
from lreap.errors import LreapError
from lreap.training.shards import ShardLostError, add_up
from lreap.training.threads import Threads

# How long to wait for a lost worker to be replaced, before the others take its shard.
REPLACEMENT_SECONDS = 15.0
# How long a worker may be paused for lack of memory. Its shard will not shrink.
PAUSE_SECONDS = 30.0
_WATCH_SECONDS = 0.5
# Smaller arguments travel inside the task, which saves two round trips.
_INLINE_BYTES = 100_000


def replacement_wait(client: Client) -> Callable[[], object]:
    """A function that waits a while until there are again as many workers as there are now.

    Otherwise a worker that was lost before training would get no shard.
    """
    count = len(ready_workers(client))
    return lambda: ready_workers(client, count, REPLACEMENT_SECONDS)


class DaskShards:
    """A shard for each worker that there is now. The count never changes, so nor do the bits."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self.workers = ready_workers(client)
        self.count = len(self.workers)
        # Each shard's name, its worker's address, and the future that keeps it alive there.
        self._names: list[str] = []
        self._hosts: list[str] = []
        self._actors: list[Future[Any]] = []
        self._turn = 0

    def start(self, builders: Sequence[Callable[[Threads], Any]]) -> None:
        if self._names:
            self.close()
            self.workers = ready_workers(self._client, self.count, REPLACEMENT_SECONDS)
        hosts = list(islice(cycle(self.workers), self.count))
        self._names = [f"lreap-shard-{uuid4().hex}" for _ in hosts]
        self._hosts, self._turn = [host.address for host in hosts], 0
        self._actors = [
            self._submit(host.address, shard_actor.ShardActor, name, host.threads, actor=True)
            for name, host in zip(self._names, hosts, strict=True)
        ]
        self._watched(_all_done(self._actors))
        self.call_each(None, builders)

    def call(self, method: str, *arguments: Any) -> list[Any]:
        return self._gather(self._call_all(method, arguments))

    def total(self, method: str, *arguments: Any) -> Any:
        sums, hosts = self._call_all(method, arguments), self._hosts
        # The order is `add_up`'s own, which is left the last pair.
        while len(sums) > 2:
            pairs = [sums[at : at + 2] for at in range(0, len(sums), 2)]
            hosts = hosts[::2]
            sums = [
                self._submit(host, shard_actor.add, *pair)
                for host, pair in zip(hosts, pairs, strict=True)
            ]
        return add_up(self._gather(sums))

    def call_each(self, method: str | None, arguments: Sequence[Any]) -> list[Any]:
        pairs = zip(arguments, self._hosts, strict=True)
        sent = [self._send((argument,), [host]) for argument, host in pairs]
        return self._gather(self._call(method, sent))

    def close(self) -> None:
        """Free the workers' memory."""
        for actor in self._actors:
            actor.release()
        self._actors = []

    def _call_all(self, method: str, arguments: tuple[Any, ...]) -> "list[Future[Frames]]":
        return self._call(method, [self._send(arguments, self._hosts)] * self.count)

    def _call(self, method: str | None, sent: list[list[Any]]) -> "list[Future[Frames]]":
        turn, self._turn = self._turn, self._turn + 1
        return [
            self._submit(host, shard_actor.call, name, turn, method, *pieces)
            for host, name, pieces in zip(self._hosts, self._names, sent, strict=True)
        ]

    def _submit(self, host: str, task: Any, *arguments: Any, actor: bool = False) -> "Future[Any]":
        if self._client.status != "running":
            raise ShardLostError("the scheduler is gone")
        future: Future[Any] = self._client.submit(
            task, *arguments, workers=[host], pure=False, actor=actor
        )
        return future

    def _send(self, arguments: tuple[Any, ...], hosts: list[str]) -> list[Any]:
        """Pieces of the arguments, or futures of them, dealt out among the hosts."""
        frames = pack(arguments)
        if sum(map(len, frames)) < _INLINE_BYTES:
            return [frames]
        pieces = split(frames, len(hosts))
        sending = self._client.scatter(pieces, workers=hosts, hash=False, asynchronous=True)
        return list(self._watched(sending))

    def _gather(self, futures: "list[Future[Frames]]") -> list[Any]:
        try:
            results = self._watched(self._client.gather(futures, asynchronous=True))
        finally:
            # This also ends a gathering that was given up.
            for future in futures:
                future.release()
        # A checkpoint is large, so each result is dropped as soon as it is copied.
        return [unpack(results.pop(0)) for _ in futures]

    def _watched(self, work: Coroutine[Any, Any, Any]) -> Any:
        """The work's result. By itself, Dask would wait for ever for a worker that is gone."""
        loop: Any = self._client.loop
        outcome = asyncio.run_coroutine_threadsafe(work, loop.asyncio_loop)
        last_running = time.monotonic()
        try:
            while not concurrent.futures.wait([outcome], _WATCH_SECONDS).done:
                if not (paused := self._check_hosts()):
                    last_running = time.monotonic()
                elif time.monotonic() - last_running > PAUSE_SECONDS:
                    raise LreapError(
                        f"Dask has paused the worker {paused[0]}, which is short of memory. "
                        "Use more workers, or raise their --memory-limit."
                    )
            if outcome.exception():
                # A worker's death takes many forms, such as a KeyError in the scheduler.
                self._check_hosts()
            return outcome.result()
        except (OSError, KilledWorker, concurrent.futures.CancelledError) as error:
            raise ShardLostError(str(error)) from error

    def _check_hosts(self) -> list[str]:
        """Raise if a host is gone, and return those that are paused."""
        paused = {worker.address: worker.paused for worker in present_workers(self._client)}
        for host in self._hosts:
            if host not in paused:
                raise ShardLostError(f"{host} has left the cluster")
        return [host for host in self._hosts if paused[host]]


async def _all_done(futures: "list[Future[Any]]") -> None:
    """Like `distributed.wait`, which serves only the default client."""
    while not all(future.done() for future in futures):
        await asyncio.sleep(0.01)
