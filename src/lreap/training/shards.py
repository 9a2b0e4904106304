"""Where the user side of a fit lives: in this process, or spread over a cluster."""

import logging
from collections.abc import Callable, Sequence
from typing import Any, Protocol, TypeVar

from lreap.errors import LreapError
from lreap.training.threads import Threads

Result = TypeVar("Result")

log = logging.getLogger(__name__)

# How often a job may lose a shard before the cause is taken to be lasting.
MOST_RESTARTS = 5


class ShardLostError(Exception):
    """A shard's state is gone."""


def restarting(job: Callable[[], Result]) -> Result:
    """The job's result. It is called again whenever a shard is lost."""
    for _ in range(MOST_RESTARTS + 1):
        try:
            return job()
        except ShardLostError as error:
            log.warning("A worker was lost. Doing its part again.")
            cause = str(error)
    raise LreapError(
        f"The job keeps losing workers ({cause}). Check their logs, and that they have the memory."
    )


class Shards(Protocol):
    """Objects that each hold the state of a range of users."""

    # How many shards to cut the users into.
    count: int

    def start(self, builders: Sequence[Callable[[Threads], Any]]) -> None:
        """Build one shard from each of `count` picklable builders, in place of any before."""

    def call(self, method: str, *arguments: Any) -> list[Any]:
        """Call a method of every shard with the same arguments, and return results in order."""

    def total(self, method: str, *arguments: Any) -> Any:
        """`add_up` of what `call` returns, which a cluster works out on the way back."""

    def call_each(self, method: str, arguments: Sequence[Any]) -> list[Any]:
        """Like `call`, with one argument that differs from shard to shard."""


Placement = Callable[[Threads], Shards]


def add_up(parts: Sequence[Any]) -> Any:
    """The sum of arrays, or of named tuples of them, taken pair by pair as a cluster takes it."""
    if isinstance(parts[0], tuple):
        return type(parts[0])(*map(add_up, zip(*parts, strict=True)))
    while len(parts) > 1:
        parts = [sum(parts[at + 1 : at + 2], start=parts[at]) for at in range(0, len(parts), 2)]
    return parts[0]


class LocalShards:
    """Shards in this process. One is enough, since each uses all the threads."""

    def __init__(self, threads: Threads, count: int = 1) -> None:
        self.count = count
        self._threads = threads
        self.members: list[Any] = []

    def start(self, builders: Sequence[Callable[[Threads], Any]]) -> None:
        self.members = [build(self._threads) for build in builders]

    def call(self, method: str, *arguments: Any) -> list[Any]:
        return [getattr(shard, method)(*arguments) for shard in self.members]

    def total(self, method: str, *arguments: Any) -> Any:
        return add_up(self.call(method, *arguments))

    def call_each(self, method: str, arguments: Sequence[Any]) -> list[Any]:
        pairs = zip(self.members, arguments, strict=True)
        return [getattr(shard, method)(argument) for shard, argument in pairs]
