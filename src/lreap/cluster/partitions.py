"""Partitions on a Dask cluster. Dask places them, spills them to disk, and remakes a lost one."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from typing import Any

import dask
from dask.delayed import delayed
from distributed import Client
from threadpoolctl import ThreadpoolController

from lreap.cluster.serialization import Frames, pack, unpack
from lreap.training.partitions import Adder, Constant, Partitions, Result, Value
from lreap.training.shards import add_up
from lreap.training.threads import serial_blas

# How many results one task adds up.
_FAN_IN = 4
# Item tables, and an evaluation's ratings, travel inside the graph. So Dask can run a task again
# whichever worker dies.
LARGE_GRAPHS = {"distributed.admin.large-graph-warning-threshold": "1TB"}


class DaskPartitions(Partitions[Value]):
    """Its `values` are futures of packed values, whose size Dask can tell."""

    def __init__(
        self, client: Client, futures: Sequence[Any], loaders: Sequence[Callable[[], Value]]
    ) -> None:
        super().__init__(futures)
        self._client = client
        self._loaders = list(loaders)

    @classmethod
    def loaded(
        cls, client: Client, loaders: Sequence[Callable[[], Value]]
    ) -> "DaskPartitions[Value]":
        """What each of some picklable functions returns on a worker."""
        tasks = [_task(_called, _literal(load)) for load in loaders]
        return cls(client, _started(client, tasks), loaders)

    def map(self, function: Callable[..., Result], *arguments: Any) -> "DaskPartitions[Result]":
        futures = _started(self._client, self.tasks(function, *arguments))
        inputs = [_loaders_of(each, len(self)) for each in (self, *arguments)]
        loaders = [partial(_derived, function, own) for own in zip(*inputs, strict=True)]
        return DaskPartitions(self._client, futures, loaders)

    def gather(self, function: Callable[..., Result], *arguments: Any) -> list[Result]:
        futures = _started(self._client, self.tasks(function, *arguments))
        return [unpack(future.result()) for future in futures]

    def total(
        self, function: Callable[..., Result], *arguments: Any, add: Adder = add_up
    ) -> Result:
        sums = self.tasks(function, *arguments)
        adder = _literal(add)
        while len(sums) > 1:
            groups = [sums[at : at + _FAN_IN] for at in range(0, len(sums), _FAN_IN)]
            sums = [_task(_added, adder, *group) if group[1:] else group[0] for group in groups]
        total: Result = unpack(_started(self._client, sums)[0].result())
        return total

    def take(self, places: Sequence[int]) -> "DaskPartitions[Value]":
        futures = [self.values[at] for at in places]
        return DaskPartitions(self._client, futures, [self._loaders[at] for at in places])

    def loaders(self) -> list[Callable[[], Value]]:
        return self._loaders

    def tasks(self, function: Callable[..., Any], *arguments: Any) -> list[Any]:
        """A delayed call for each partition, whose result is packed."""
        inputs = [_inputs_of(each, len(self)) for each in (self, *arguments)]
        return [_task(function, *own) for own in zip(*inputs, strict=True)]


def _inputs_of(argument: Any, count: int) -> Sequence[Any]:
    if isinstance(argument, DaskPartitions):
        return argument.values
    if isinstance(argument, Partitions):
        return [_literal(value) for value in argument.values]
    return [_literal(argument)] * count


def _loaders_of(argument: Any, count: int) -> Sequence[Callable[[], Any]]:
    return argument.loaders() if isinstance(argument, Partitions) else [Constant(argument)] * count


def _literal(value: Any) -> Any:
    """A large value is one node of the graph, which each worker fetches once."""
    frames = pack(value)
    if sum(map(len, frames)) < 10_000:
        return frames
    return delayed(frames, traverse=False, pure=False)


def _task(function: Callable[..., Any], *inputs: Any) -> Any:
    name = "lreap-" + getattr(function, "__name__", "task").strip("_")
    return delayed(_run, name=name, pure=False)(function, *inputs)


def _started(client: Client, tasks: list[Any]) -> list[Any]:
    with dask.config.set(LARGE_GRAPHS):
        futures: list[Any] = client.compute(tasks, optimize_graph=False)
    return futures


def _run(function: Callable[..., Any], *inputs: Frames) -> Frames:
    with as_a_local_fit():
        return pack(function(*map(unpack, inputs)))


@contextmanager
def as_a_local_fit() -> Iterator[None]:
    """With BLAS on one thread, so that a worker's threads change no bits."""
    with serial_blas(_libraries()):
        yield


@cache
def _libraries() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401 - its BLAS is found only once it is loaded

    return ThreadpoolController()


def _called(load: Callable[[], Value]) -> Value:
    return load()


def _added(add: Adder, *parts: Any) -> Any:
    return add(parts)


def _derived(function: Callable[..., Result], loaders: Sequence[Callable[[], Any]]) -> Result:
    return function(*(load() for load in loaders))
