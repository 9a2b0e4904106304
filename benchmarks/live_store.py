"""The live store on SQLite and PostgreSQL, beside the same server with none. Needs wrk on PATH."""

import json
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import median

import httpx
import numpy as np

import lreap
from benchmarks.protocol import as_frame, rows_of
from benchmarks.serving import finished, start_load
from lreap.recommender.recommender import parts_of
from lreap.server.live.changes import Change
from lreap.server.live.folding import folded
from lreap.server.live.store import Store
from lreap.server.overlay import Overlay
from lreap.server.served import Served
from tests.postgres import running_postgres
from tests.processes import running_server

ROUNDS, SECONDS, WRITE_SHARE = 9, 2, 0.1
BATCH, BATCHES = 1_000, 100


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


def measure_lists(servers, model, folder, random, label):
    rates = {name: [] for name in servers}
    for _ in range(ROUNDS):
        for name, server in servers.items():
            share = WRITE_SHARE if name != "no store" else 0
            requests = requests_file(folder / "requests.txt", model, random, share)
            load = finished(start_load(server, requests, SECONDS))
            assert not load.errors
            rates[name].append((1 - share) * load.requests / load.seconds)
    print(f"Lists a second, a tenth of the requests to a store being writes, {label}:")
    for name, rate in rates.items():
        ratios = np.divide(rate, rates["no store"])  # by round, since the machine's speed drifts
        spread = f"{ratios.min():.2f} to {ratios.max():.2f}"
        print(f"  {name}: {median(rate):,.0f}, or {median(ratios):.2f} ({spread})")


def events_a_second(server, model, random):
    events = events_of(model, random, BATCH * BATCHES)
    bodies = [
        json.dumps({"events": events[at : at + BATCH]}) for at in range(0, len(events), BATCH)
    ]
    with httpx.Client(base_url=server.url, trust_env=False) as client:
        start = time.perf_counter()
        stored = sum(client.post("/feedback", content=body).json()["stored"] for body in bodies)
        return stored / (time.perf_counter() - start)


class ConnectionCursor:
    """Runs the store's statements the usual way, on a `Connection` of SQLAlchemy."""

    def __init__(self, connection):
        self.driver, self._connection = connection.connection.cursor(), connection

    def run(self, statement, **values):
        return self._connection.execute(statement, values)

    def run_for_each(self, statement, rows):
        self._connection.execute(statement, rows)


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


def start_up_seconds(fitted, store):
    """All that the store adds to a server's start."""
    start = time.perf_counter()
    Overlay(Served(fitted, ""), Store(store))
    return time.perf_counter() - start


def main(folder, postgres, path=None):
    if path is None:
        lreap.LREAP().fit(as_frame(rows_of("ml-1m"))).save(path := folder / "model.lreap")
    model, random = lreap.load(path), np.random.default_rng(0)
    stores = {"SQLite": str(folder / "live.db"), "PostgreSQL": postgres.new_database()}
    flags = {"no store": [], **{name: ["--store", store] for name, store in stores.items()}}
    with ExitStack() as stack:
        servers = {
            name: stack.enter_context(running_server(folder / name, "serve", path, *more))
            for name, more in flags.items()
        }
        empty = {name: start_up_seconds(parts_of(model), store) for name, store in stores.items()}
        measure_lists(servers, model, folder, random, "from an empty store")
        for name in stores:
            rate = events_a_second(servers[name], model, random)
            print(f"{name}: {rate:,.0f} events a second, in batches of {BATCH:,} from one client")
            # A user's changes are applied when they are first asked for, which is no steady load.
            everyone = folder / "everyone.txt"
            everyone.write_text("\n".join(f"/recommend?user={user}" for user in model.users))
            finished(start_load(servers[name], everyone, 8))
        measure_lists(servers, model, folder, random, "once every user has changes")
    for name, store in stores.items():
        stored = len(Store(store).all_after(0)[1])
        before = start_up_seconds(parts_of(model), store)
        after = start_up_seconds(folded(parts_of(model), Store(store)), store)
        print(
            f"{name}'s part of a start: {1e3 * empty[name]:.0f} ms empty, {1e3 * before:.0f} ms "
            f"with {stored:,} events, {1e3 * after:.0f} ms once they are folded in"
        )
        one, many = (share_through_a_connection(store, size) for size in (1, BATCH))
        print(f"  Through SQLAlchemy's Connection: {one:.2f} of the writes, {many:.2f} in batches")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, running_postgres(durable=True) as server:
        main(Path(scratch), server, *sys.argv[1:])
