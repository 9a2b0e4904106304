"""Work that keeps no state on the workers, so that a lost part is simply done again."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import partial
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np
from distributed import Client

from lreap.arrays import Offsets
from lreap.cluster.shards import DaskShards
from lreap.training.shards import restarting
from lreap.training.threads import Span, Threads

Result = TypeVar("Result")

# With fewer spans than this for each worker, a round trip costs more than it saves.
FEWEST_SPANS = 8


class _Worker:
    def __init__(self, number: int, function: Any, threads: Threads) -> None:
        self._number, self._function, self._threads = number, function, threads

    def map(self, arguments: Sequence[Any]) -> list[Any]:
        return self._threads.each(self._function, arguments)

    def run(self, kernel: Any, shares: list[tuple[Sequence[Span], slice]], *arguments: Any) -> Any:
        spans, rows = shares[self._number]
        results, out = self._threads.map(kernel, spans, *arguments), arguments[-1]
        return results, out[rows] if isinstance(out, np.ndarray) else None


class _Pool:
    """A `_Worker` on each of a cluster's workers, started when it is first needed."""

    def __init__(self, client: Client, function: Any = None) -> None:
        self.shards, self._ready = DaskShards(client), False
        self._builders = [partial(_Worker, at, function) for at in range(self.shards.count)]

    def do(self, call: Callable[..., list[Any]], *arguments: Any) -> list[Any]:
        def attempt() -> list[Any]:
            if not self._ready:
                self.shards.start(self._builders)
            self._ready = False
            results = call(*arguments)
            self._ready = True
            return results

        return restarting(attempt)


def map_on(
    client: Client, function: Callable[[Any], Result], arguments: Sequence[Any]
) -> Iterator[Result]:
    """Like `map`. The function goes to each worker once, and results come as they are read."""
    return _results(_Pool(client, function), arguments)


def _results(pool: _Pool, arguments: Sequence[Any]) -> Iterator[Any]:
    with closing(pool.shards) as shards:
        width = min(worker.threads for worker in shards.workers)
        for first in range(0, len(arguments), shards.count * width):
            turn = [arguments[first + at * width :][:width] for at in range(shards.count)]
            for results in pool.do(shards.call_each, "map", turn):
                yield from results


class ClusterThreads(Threads):
    """Threads that hand what may be distributed to a cluster, with no change of bits."""

    def __init__(self, client: Client, count: int) -> None:
        super().__init__(count)
        self._workers = _Pool(client)

    def distribute(
        self,
        kernel: Callable[..., Result],
        spans: Sequence[Span],
        *arguments: Any,
        indptr: Offsets | None = None,
    ) -> list[Result]:
        shards = self._workers.shards
        if len(spans) < FEWEST_SPANS * shards.count:
            return self.map(kernel, spans, *arguments)
        shares = []
        for first, last in pairwise(np.linspace(0, len(spans), shards.count + 1, dtype=int)):
            ends = [spans[first][0], spans[last - 1][1]]
            shares.append((spans[first:last], slice(*(ends if indptr is None else indptr[ends]))))
        parts = self._workers.do(shards.call, "run", kernel, shares, *arguments)
        for (_, rows), (_, changed) in zip(shares, parts, strict=True):
            if changed is not None:
                arguments[-1][rows] = changed
        return [result for results, _ in parts for result in results]

    def close(self) -> None:
        self._workers.shards.close()
        super().close()
