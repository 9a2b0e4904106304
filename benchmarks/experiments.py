"""Whether `lreap report` can be trusted, with simulated visitors.

`python -m benchmarks.experiments [verdicts] [counts] [speed]`, by default all three:
how often daily looks name a winner, whether the counts equal what was sent to a server that is
killed again and again, and the time for 10 million impressions.
"""

import json
import os
import random
import re
import resource
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import httpx
import numpy as np

import lreap
from lreap.data.synthetic import demo_ratings
from lreap.server.experiments.sequences import lift_of
from tests.postgres import connected, running_postgres
from tests.processes import LREAP, wait_for
from tests.server.visitors import PLACES, daily_samples, fill

TESTS, KILLS, CLIENTS = 200, 3, 4
IMPRESSIONS = 10_000_000


def verdicts():
    """Each test has 28 looks, and ends at the first that names a winner."""
    print("lift  share  users seen  challenger wins  champion wins")
    rng = np.random.default_rng(0)
    cases = [(0, share, users) for share in (0.5, 0.1) for users in (500, 5_000, 20_000)]
    cases += [(0.2, 0.5, 20_000), (0.2, 0.5, 40_000), (0.2, 0.1, 120_000)]
    for lift, share, users in cases:
        wins, seen = Counter(), []
        for _ in range(TESTS):
            looks = [*daily_samples(rng, users, share, lift)]
            seen.append(sum(len(sample.denominators) for sample in looks[-1]))
            found = filter(None, (lift_of(*samples) for samples in looks))
            wins[next((one.low > 0 for one in found if not one.low <= 0 <= one.high), None)] += 1
        shares = f"{wins[True] / TESTS:15.1%}  {wins[False] / TESTS:13.1%}"
        print(f"{lift:4.0%}  {share:5.0%}  {np.mean(seen):10,.0f}  {shares}", flush=True)


class Visitors:
    """They send again what got no answer, and at times what did."""

    def __init__(self, name):
        self.name = name
        self.dice = random.Random(name)
        self.ids = count()
        self.unanswered = []
        self.retries = 0
        self.sent = Counter()
        self.users = set()

    def visit(self, client):
        user = f"{self.name}-{int(self.dice.paretovariate(0.3))}"
        asked = {"user": user, "unknown": "fallback", "include_seen": True}
        reply = client.get("/recommend", params=asked).raise_for_status().json()
        variant, events = reply["variant"], []
        self.users.add((variant, user))
        for row in reply["items"]:
            shown = {"user": user, "item": row["item"], "request": reply["request"]}
            events.append(shown | {"event": "impression"})
            self.sent[variant, "impressions"] += 1
            if self.dice.random() < 0.2:
                events.append(shown | {"event": "click"})
                self.sent[variant, "clicks"] += 1
                if self.dice.random() < 0.3:  # with no token, so the click must pass its credit on
                    events.append({"user": user, "item": row["item"], "event": "order", "value": 7})
                    self.sent.update({(variant, "purchases"): 1, (variant, "value"): 7})
        return [event | {"id": f"{self.name}-{next(self.ids)}"} for event in events]

    def send(self, url, until_killed):
        with httpx.Client(base_url=url, trust_env=False, timeout=60) as client:
            while self.unanswered or until_killed:
                try:
                    self.retries += bool(self.unanswered)
                    self.unanswered = self.unanswered or self.visit(client)
                    client.post("/feedback", json={"events": self.unanswered}).raise_for_status()
                except httpx.TransportError:
                    return
                if self.dice.random() < 0.9:
                    self.unanswered = []


def report(store, *flags):
    command = [LREAP, "report", "--store", store, "--json", *flags]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


@contextmanager
def killed_server(log, *arguments):
    """Yields the URL once both models are ready, and ends with `kill -9`."""
    with log.open("w") as file:
        process = subprocess.Popen([LREAP, *arguments, "--port", "0"], stdout=file, stderr=file)
    try:
        wait_for(lambda: log.read_text().count("Ready") == 2 or process.poll() is not None)
        yield re.search(r"http://127\.0\.0\.1:\d+", log.read_text())[0]
    finally:
        process.kill()
        process.wait()


def counts(folder, store, postgres):
    table = demo_ratings()[0].to_frame()[["user", "item", "time"]]
    paths = folder / "champion.lreap", folder / "challenger.lreap"
    for model, path in zip((lreap.Popularity(), lreap.ItemKNN()), paths, strict=True):
        model.fit(table, implicit=True).save(path)
    serve = "serve", paths[0], "--store", store, "--challenger", paths[1], "--share", "0.5"
    clients = [Visitors(f"client{at}") for at in range(CLIENTS)]
    for is_killed in [True] * KILLS + [False]:
        with ThreadPoolExecutor(CLIENTS) as pool, killed_server(folder / "log", *serve) as url:
            jobs = [pool.submit(client.send, url, is_killed) for client in clients]
            wait(jobs, timeout=random.uniform(1, 3) if is_killed else None)
        for job in jobs:
            job.result()
    sent = sum((client.sent for client in clients), Counter())
    sent.update((variant, "users") for client in clients for variant, _ in client.users)
    variants = report(store)["variants"]
    print(f"  {KILLS} kills, {sum(client.retries for client in clients)} requests sent again")
    for (variant, name), number in sorted(sent.items()):
        print(f"  {variant} {name}: {number:,} sent, {variants[variant][name]:,.0f} reported")


def speed(folder, store, postgres):
    fill(store, IMPRESSIONS // PLACES, users=200_000)
    if store.startswith("postgresql"):
        with connected(store) as connection:
            connection.execute("VACUUM ANALYZE lreap_changes")  # as autovacuum would have
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    database_before = postgres.processor_seconds()
    start = time.perf_counter()
    variants = report(store, "-o", folder / "report.html")["variants"].values()
    seconds = time.perf_counter() - start
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    database_cpu = postgres.processor_seconds() - database_before
    print(
        f"  {sum(own['impressions'] for own in variants):,} impressions of "
        f"{sum(own['users'] for own in variants):,} users: {seconds:.1f} s, {cpu:.1f} s of the "
        f"command's CPU and {database_cpu:.1f} s of PostgreSQL's, "
        f"{after.ru_maxrss / 1024:,.0f} MiB, load {os.getloadavg()[0]:.1f}"
    )


if __name__ == "__main__":
    parts = sys.argv[1:] or ["verdicts", "counts", "speed"]
    if "verdicts" in parts:
        verdicts()
    for measure in (part for part in (counts, speed) if part.__name__ in parts):
        with tempfile.TemporaryDirectory() as scratch, running_postgres() as postgres:
            sqlite = str(Path(scratch, "live.db"))
            for name, store in {"SQLite": sqlite, "PostgreSQL": postgres.new_database()}.items():
                print(name, flush=True)
                measure(Path(scratch), store, postgres)
                sys.stdout.flush()
