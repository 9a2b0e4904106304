"""What runs on a worker: the shards that live there, and the tasks that use them."""

from typing import Any
from weakref import WeakValueDictionary

import numpy as np
from threadpoolctl import ThreadpoolController

from lreap.cluster.serialization import Frames, pack, peek, unpack
from lreap.training.shards import ShardLostError, add_up
from lreap.training.threads import Threads, serial_blas

_actors: "WeakValueDictionary[str, ShardActor]" = WeakValueDictionary()


class ShardActor:
    """Holds one shard.

    It is made as a Dask actor, which Dask never moves or spills, and frees when the client lets go
    of it or dies. It is used by ordinary tasks, since only those can pass data between workers.
    """

    def __init__(self, name: str, threads: int) -> None:
        self.threads = Threads(threads)
        self.libraries = ThreadpoolController()
        self.shard: Any = None
        self.turn = 0
        _actors[name] = self


def call(name: str, turn: int, method: str | None, *arguments: Frames) -> Frames:
    """Call a shard's method, or with `None` build the shard from its one argument."""
    actor = _actors.get(name)
    # Dask repeats a task whose result it has lost, and a step taken twice would go unnoticed.
    if actor is None or actor.turn != turn:
        raise ShardLostError("a worker no longer has its state")
    actor.turn += 1
    # As in a local fit: no change of bits from BLAS, and an overflow is reported as divergence.
    with serial_blas(actor.libraries), np.errstate(all="ignore"):
        if method is None:
            (build,) = unpack(*arguments)
            actor.shard = build(actor.threads)
            return pack(None)
        return pack(getattr(actor.shard, method)(*unpack(*arguments)))


def add(*parts: Frames) -> Frames:
    with np.errstate(all="ignore"):
        return pack(add_up([peek(part) for part in parts]))
