"""Serial kernels on a thread pool, cut up so that the thread count cannot change the result."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from itertools import pairwise
from threading import Lock
from typing import Any, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

from lreap.arrays import Offsets
from lreap.checks import whole_number
from lreap.limits import MAX_THREADS

Piece = TypeVar("Piece")
Result = TypeVar("Result")
Span = tuple[int, int]


def thread_count(asked: int | None) -> int:
    """The number asked for, or else the cores that affinity and container limits allow."""
    from joblib import cpu_count  # slow to import, and a loaded model does without it

    return int(cpu_count()) if asked is None else whole_number("threads", asked, 1, MAX_THREADS)


def spans(indptr: Offsets, size: int = 16_384, row_cost: int = 4) -> list[Span]:
    """Cut CSR rows into (first, last + 1) spans of about `size` entries' worth of work."""
    work = indptr + row_cost * np.arange(len(indptr))
    cuts = np.searchsorted(work, np.arange(0, work[-1], size))
    return list(pairwise(np.unique(np.append(cuts, len(indptr) - 1)).tolist()))


class Threads:
    """Runs a kernel over spans. With a count of 1 it starts no thread, and needs no closing."""

    def __init__(self, count: int = 1) -> None:
        self.count = count
        self._pool = ThreadPoolExecutor(count - 1, "lreap") if count > 1 else None

    def __reduce__(self) -> tuple[Any, ...]:
        """On a cluster, a worker's threads each take a partition of their own."""
        return Threads, ()

    def map(
        self, kernel: Callable[..., Result], spans: Sequence[Span], *arguments: Any
    ) -> list[Result]:
        """`kernel(first, last, *arguments)` for each span, with results in the spans' order."""
        return self.each(lambda span: kernel(*span, *arguments), spans)

    def distribute(
        self,
        kernel: Callable[..., Result],
        spans: Sequence[Span],
        *arguments: Any,
        indptr: Offsets | None = None,
    ) -> list[Result]:
        """Like `map`, for a kernel that other machines may run.

        It may change only its span's rows of the last argument, or its entries by `indptr`.
        """
        return self.map(kernel, spans, *arguments)

    def each(self, job: Callable[[Piece], Result], pieces: Sequence[Piece]) -> list[Result]:
        """`job(piece)` for each piece, with results in the pieces' order."""
        if self._pool is None or len(pieces) < 2:
            return [job(piece) for piece in pieces]
        results: list[Any] = [None] * len(pieces)
        waiting = iter(range(len(pieces)))

        def work() -> None:
            try:
                for place in waiting:
                    results[place] = job(pieces[place])
            finally:
                # After an error or Ctrl-C, leave the other threads nothing more to start.
                list(waiting)

        helpers = [self._pool.submit(work) for _ in range(min(self.count, len(pieces)) - 1)]
        work()
        for helper in helpers:
            helper.result()
        return results

    def close(self) -> None:
        if self._pool is not None:
            self._pool.shutdown()


class _SerialBlas:
    """One limit for all the jobs in a process, whose own would undo one another out of order."""

    def __init__(self) -> None:
        self._lock, self._limit, self._holders = Lock(), ExitStack(), 0

    @contextmanager
    def __call__(self, libraries: ThreadpoolController) -> Iterator[None]:
        with self._lock:
            if not self._holders:
                self._limit.enter_context(libraries.limit(limits=1, user_api="blas"))
            self._holders += 1
        try:
            yield
        finally:
            with self._lock:
                self._holders -= 1
                if not self._holders:
                    self._limit.close()


serial_blas = _SerialBlas()


@contextmanager
def thread_pool(count: int | None, kind: Callable[[int], Threads] = Threads) -> Iterator[Threads]:
    """A pool for one job. BLAS is held to one thread: no nested pools, and no change of bits."""
    threads = kind(thread_count(count))
    try:
        with serial_blas(ThreadpoolController()):
            yield threads
    finally:
        threads.close()
