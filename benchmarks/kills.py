"""Kill a server under load again and again, and count the events that are lost or counted twice.

`python -m benchmarks.kills [KILLS]`. The server folds its store into the model all the while, and
every fifth kill is aimed at the end of an update. A client sends again what got no answer.
Once in five kills the store is restored from an older backup, under the running server. The model
is updated just before, since a backup cannot bring back what only the lost store had.
"""

import os
import random
import signal
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

import httpx

import lreap
from lreap.data.synthetic import demo_ratings
from lreap.recommender.recommender import parts_of
from lreap.server.live.folding import folded, updated_from_store
from lreap.server.live.store import Store
from tests.postgres import back_up, restore, running_postgres
from tests.processes import running_server, wait_for

CLIENTS, BATCH = 4, 5


class Client:
    """Each event is of a pair of its own, so a pair's count shows how often the event counted."""

    def __init__(self, name, items):
        self.events = (
            {"user": f"{name}-{at // len(items)}", "item": items[at % len(items)], "time": 1e9 + at}
            for at in count()
        )
        self.acknowledged, self.unanswered = [], []

    def send_until_killed(self, url):
        with httpx.Client(base_url=url, trust_env=False, timeout=60) as client:
            while True:
                self.unanswered = self.unanswered or [next(self.events) for _ in range(BATCH)]
                try:
                    answer = client.post("/feedback", json={"events": self.unanswered})
                    if answer.status_code == 503:  # as it may be, just after a restore
                        continue
                    answer.raise_for_status()
                    self.acknowledged += self.unanswered
                    user, self.unanswered = self.unanswered[0]["user"], []
                    client.get("/recommend", params={"user": user}).raise_for_status()
                except httpx.TransportError:
                    return


def measure(folder, store, kills):
    path, log, folds = folder / "model.lreap", folder / "log", 0
    table = demo_ratings()[0].to_frame()[["user", "item", "time"]]
    lreap.ItemKNN().fit(table, implicit=True).save(path)
    clients = [Client(f"client{at}", [*lreap.load(path).items]) for at in range(CLIENTS)]
    serve = "serve", path, "--store", store, "--update-every", "0.1s"
    backup, restores = folder / "backup", 0
    backup.unlink(missing_ok=True)
    for kill in range(kills):
        if kill % 5 == 1:
            back_up(store, backup)
        if kill % 5 == 3:
            updated_from_store(lreap.load(path), store).save(path)
        before = path.stat().st_mtime_ns
        with (
            ThreadPoolExecutor(CLIENTS) as pool,
            running_server(log, *serve, start_new_session=True) as server,
        ):
            if kill % 5 == 3:
                restore(store, backup)
                restores += 1
            jobs = [pool.submit(client.send_until_killed, server.url) for client in clients]
            if kill % 5:
                time.sleep(random.uniform(0.1, 1))
            else:  # an update logs this just before it saves, and the server then switches
                wait_for(lambda: "Folded in" in log.read_text())
                time.sleep(random.expovariate(5))
            os.killpg(server.process.pid, signal.SIGKILL)
        for job in jobs:
            job.result()
        folds += path.stat().st_mtime_ns != before
    table = folded(parts_of(lreap.load(path)), Store(store)).log.to_frame()
    counts = table.set_index(["user", "item"])["count"].to_dict()
    found = [
        counts.get((e["user"], e["item"]), 0) for client in clients for e in client.acknowledged
    ]
    return (
        f"{kills} kills, {folds} updates and {restores} restores between them, "
        f"{len(found):,} events acknowledged, {found.count(0)} missing, "
        f"{sum(times > 1 for times in found)} counted twice"
    )


if __name__ == "__main__":
    random.seed(0)
    kills = int(sys.argv[1]) if sys.argv[1:] else 100
    with tempfile.TemporaryDirectory() as scratch, running_postgres(durable=True) as postgres:
        stores = {"SQLite": str(Path(scratch, "live.db")), "PostgreSQL": postgres.new_database()}
        for name, store in stores.items():
            print(f"{name}: {measure(Path(scratch), store, kills)}", flush=True)
