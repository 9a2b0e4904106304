from contextlib import closing
from functools import partial

import numpy as np
import pytest
from distributed import Status

from lreap import LreapError
from lreap.cluster import shard_actor
from lreap.cluster.serialization import pack
from lreap.cluster.shards import DaskShards
from lreap.training.shards import LocalShards, ShardLostError
from lreap.training.threads import Threads
from tests.cluster.probes import Probe, live_actors
from tests.processes import wait_for

VALUES = np.random.default_rng(0).normal(size=50_001).astype(np.float32)


def started(shards, count=None):
    shards.count = count or shards.count
    shards.start([partial(Probe, 1.1**at) for at in range(shards.count)])
    return shards


@pytest.mark.parametrize("count", [1, 2, 3, 7])
def test_results_and_sums_have_the_bits_of_local_shards(client, count):
    here = started(LocalShards(Threads()), count)
    with closing(started(DaskShards(client), count)) as there:
        first = there.call("scaled", VALUES)
        np.testing.assert_equal(there.total("scaled", -VALUES), here.total("scaled", -VALUES))
        np.testing.assert_equal(first, here.call("scaled", VALUES))
        own = [VALUES + at for at in range(count)]
        np.testing.assert_equal(there.call_each("scaled", own), here.call_each("scaled", own))


@pytest.mark.parametrize("size", [5, len(VALUES)])
def test_arrays_are_fit_for_kernels_at_both_ends(client, size):
    with closing(started(DaskShards(client))) as shards:
        assert shards.call("flags", [VALUES[:size], VALUES[1:size]]) == [[(True, 0)] * 2] * 2
        assert Probe(1, None).flags(shards.call("scaled", VALUES)) == [(True, 0)] * 2


def test_each_worker_holds_one_shard_until_it_is_closed(client):
    with closing(started(started(DaskShards(client)))):
        wait_for(lambda: list(client.run(live_actors).values()) == [1, 1], 30)
    wait_for(lambda: list(client.run(live_actors).values()) == [0, 0], 30)


def test_a_fault_in_a_shard_is_not_taken_for_a_lost_worker(client):
    with closing(started(DaskShards(client))) as shards, pytest.raises(ZeroDivisionError):
        shards.call("fail")


def test_a_repeated_task_is_refused():
    home = shard_actor.ShardActor("repeated", 1)
    shard_actor.call("repeated", 0, None, pack((partial(Probe, 2),)))
    shard_actor.call("repeated", 1, "scaled", pack((VALUES,)))
    with pytest.raises(ShardLostError):
        shard_actor.call("repeated", 1, "scaled", pack((VALUES,)))
    del home
    with pytest.raises(ShardLostError):
        shard_actor.call("repeated", 2, "scaled", pack((VALUES,)))


def test_a_paused_worker_is_an_error_and_not_a_hang(client, monkeypatch):
    monkeypatch.setattr("lreap.cluster.shards.PAUSE_SECONDS", 0)

    def set_status(status, dask_worker):
        dask_worker.status = status

    with closing(started(DaskShards(client))) as shards:
        client.run(set_status, Status.paused)
        try:
            with pytest.raises(LreapError, match="short of memory"):
                shards.call("flags", [])
        finally:
            client.run(set_status, Status.running)
