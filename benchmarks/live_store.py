"""The live store on SQLite and PostgreSQL, beside the same server with none. Needs wrk on PATH.

`python -m benchmarks.live_store [lists] [starts] [writes] [MODEL.lreap]`, by default all parts,
with a model that it fits to MovieLens-1M.
"""

import json
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import median

import httpx
import numpy as np
import psutil

import lreap
from benchmarks.protocol import as_frame, rows_of
from benchmarks.serving import finished, start_load
from lreap.recommender.recommender import parts_of
from lreap.server.live.changes import Change
from lreap.server.live.database import Cursor
from lreap.server.live.store import Store
from lreap.server.overlay import Overlay
from lreap.server.served import Served
from tests.postgres import running_postgres
from tests.processes import running_server

ROUNDS, SECONDS, WRITE_SHARE = 9, 2, 0.1
BATCH, BATCHES = 1_000, 30
BACKLOG, STARTS = 1_000_000, 3


def events_of(model, random, count):
    users, items = (random.choice(ids.names, count) for ids in (model.users, model.items))
    ratings, now = random.integers(1, 6, count).tolist(), time.time()
    return [
        {"user": user, "item": item, "rating": rating, "time": now + at / 1e3}
        for at, (user, item, rating) in enumerate(zip(users, items, ratings, strict=True))
    ]


def requests_file(path, model, random, write_share):
    """Lists for users drawn at random, and among them writes of one event each."""
    lines = []
    for event in events_of(model, random, 20_000):
        is_write = random.random() < write_share
        lines.append(
            json.dumps({"events": [event]}) if is_write else f"/recommend?user={event['user']}"
        )
    path.write_text("\n".join(lines))
    return path


def processor_seconds(server):
    return sum(psutil.Process(server.process.pid).cpu_times()[:2])


def measure_lists(servers, postgres, model, folder, random, label):
    rates = {name: [] for name in servers}
    costs = {name: [] for name in servers}
    database_costs = []
    for _ in range(ROUNDS):
        for name, server in servers.items():
            share = WRITE_SHARE if name != "no store" else 0
            requests = requests_file(folder / "requests.txt", model, random, share)
            before = processor_seconds(server)
            database_before = postgres.processor_seconds()
            load = finished(start_load(server, requests, SECONDS))
            assert not load.errors
            listed = (1 - share) * load.requests
            rates[name].append(listed / load.seconds)
            costs[name].append((processor_seconds(server) - before) / listed)
            if name == "PostgreSQL":
                database_costs.append((postgres.processor_seconds() - database_before) / listed)
    print(f"Lists a second, a tenth of the requests to a store being writes, {label}:")
    for name, rate in rates.items():
        ratios = np.divide(rate, rates["no store"])  # by round, since the machine's speed drifts
        spread = f"{ratios.min():.2f} to {ratios.max():.2f}"
        by_cost = median(np.divide(costs["no store"], costs[name]))
        print(f"  {name}: {median(rate):,.0f}, or {median(ratios):.2f} ({spread})", end="; ")
        print(f"{by_cost:.2f} for a second of the worker's processor time")
    with_database = np.divide(costs["no store"], np.add(costs["PostgreSQL"], database_costs))
    print(f"  PostgreSQL, with its own processor time too: {median(with_database):.2f}", flush=True)


def events_a_second(server, model, random):
    events = events_of(model, random, BATCH * BATCHES)
    bodies = [
        json.dumps({"events": events[at : at + BATCH]}) for at in range(0, len(events), BATCH)
    ]
    with httpx.Client(base_url=server.url, trust_env=False) as client:
        start = time.perf_counter()
        stored = sum(client.post("/feedback", content=body).json()["stored"] for body in bodies)
        return stored / (time.perf_counter() - start)


class ConnectionCursor(Cursor):
    """Runs the store's statements the usual way, on a `Connection` of SQLAlchemy."""

    def __init__(self, connection):
        super().__init__(connection.connection, None, is_local=True)  # so that nothing waits
        self._connection = connection

    def run(self, statement, **values):
        return self._connection.execute(statement, values)

    def run_for_each(self, statement, rows):
        names = [*statement.compile().params]
        self._connection.execute(statement, [dict(zip(names, row, strict=True)) for row in rows])


def share_through_a_connection(location, size):
    """Of the writes a second, of `size` events each, that the driver's own cursor makes."""
    own, usual = Store(location), Store(location)

    @contextmanager
    def cursor():
        with usual.database.engine.connect() as connection:
            yield ConnectionCursor(connection)

    def seconds(store):
        now = time.time()
        events = [Change("event", f"u{at}", "i", 3.0, time=now).digested() for at in range(BATCH)]
        start = time.perf_counter()
        for first in range(0, min(BATCH, 50 * size), size):
            store.append([events[first : first + size]])
        return time.perf_counter() - start

    usual.database.cursor = cursor
    return median(seconds(own) / seconds(usual) for _ in range(ROUNDS))


def fill(store, model, random):
    """Returns the processor time that storing an event takes."""
    seconds = 0
    for _ in range(BACKLOG // 10_000):
        changes = [
            Change("event", **event).digested() for event in events_of(model, random, 10_000)
        ]
        start = time.process_time()
        store.append([changes])
        seconds += time.process_time() - start
    return seconds / BACKLOG


def start_up(log, path, store, user):
    """The seconds, and those of the processor, up to a server's first list."""
    start = time.perf_counter()
    with running_server(log, "serve", path, "--store", store) as server:
        httpx.get(f"{server.url}/recommend?user={user}", trust_env=False).raise_for_status()
        return time.perf_counter() - start, processor_seconds(server)


def measure_starts(folder, path, model, random, name, empty, full):
    seconds = fill(Store(full), model, random)
    print(f"{name}: storing an event takes {1e6 * seconds:.0f} µs of processor time")
    log, user = folder / "log", model.users.names[0]
    rounds = [[start_up(log, path, store, user) for store in (empty, full)] for _ in range(STARTS)]
    (short, short_cost), (long, long_cost) = np.median(rounds, axis=0)
    print(
        f"  A start takes {short:.1f} s with an empty store, and {long / short:.2f} times that "
        f"with {BACKLOG:,} events ({long_cost / short_cost:.2f} in processor time)"
    )
    start = time.process_time()
    overlay = Overlay(Served(parts_of(model), ""), Store(full))
    while not overlay.backlog.is_loaded:
        overlay.backlog.load_more()
    loaded = time.process_time()
    overlay.trending(overlay.plain)
    print(
        f"  In the background, reading them takes {loaded - start:.1f} s, and a move of the trend "
        f"{time.process_time() - loaded:.2f} s",
        flush=True,
    )


def lists(folder, postgres, path, model, random):
    stores = {"SQLite": str(folder / "live.db"), "PostgreSQL": postgres.new_database()}
    flags = {"no store": [], **{name: ["--store", store] for name, store in stores.items()}}
    with ExitStack() as stack:
        servers = {
            name: stack.enter_context(running_server(folder / name, "serve", path, *more))
            for name, more in flags.items()
        }
        measure_lists(servers, postgres, model, folder, random, "from an empty store")
        for name in stores:
            rate = events_a_second(servers[name], model, random)
            print(f"{name}: {rate:,.0f} events a second, in batches of {BATCH:,} from one client")
        measure_lists(servers, postgres, model, folder, random, "once every user has changes")


def starts(folder, postgres, path, model, random):
    stores = {
        "SQLite": [str(folder / f"{at}.db") for at in range(2)],
        "PostgreSQL": [postgres.new_database() for _ in range(2)],
    }
    for name, (empty, full) in stores.items():
        measure_starts(folder, path, model, random, name, empty, full)


def writes(folder, postgres, path, model, random):
    stores = {"SQLite": str(folder / "writes.db"), "PostgreSQL": postgres.new_database()}
    for name, store in stores.items():
        one, many = (share_through_a_connection(store, size) for size in (1, BATCH))
        print(f"{name}, by SQLAlchemy's Connection: {one:.2f} of the writes, {many:.2f} in batches")


def main(folder, postgres, arguments):
    path = next((Path(one) for one in arguments if one.endswith(".lreap")), None)
    if path is None:
        path = folder / "model.lreap"
        lreap.LREAP().fit(as_frame(rows_of("ml-1m"))).save(path)
    model = lreap.load(path)
    random = np.random.default_rng(0)
    parts = [lists, starts, writes]
    for part in [one for one in parts if one.__name__ in arguments] or parts:
        part(folder, postgres, path, model, random)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, running_postgres(durable=True) as server:
        main(Path(scratch), server, sys.argv[1:])
