"""One worker with the MovieLens-1M model, under load from wrk on loopback. Needs wrk on PATH."""

import hashlib
import json
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import httpx
import numpy as np
import psutil

import lreap
from benchmarks.protocol import as_frame, rows_of
from tests.processes import running_server, wait_for

CONNECTIONS, SWAPS, REQUESTS = 16, 10, 100_000
# Each line of the file is a whole request: a path, or else a body to post. No request is cached.
WRK_SCRIPT = """
local requests, turn = {}, 0
function init(arguments)
  for line in io.lines(arguments[1]) do
    local posted = line:sub(1, 1) == "{"
    local route = line:sub(1, 9) == '{"events"' and "/feedback" or "/recommend"
    requests[#requests + 1] = posted and wrk.format("POST", route, {}, line)
      or wrk.format("GET", line)
  end
end
function request()
  turn = turn % #requests + 1
  return requests[turn]
end
function done(summary, latency)
  local e = summary.errors
  print(summary.requests, summary.duration / 1e6, latency:percentile(99) / 1e3,
    e.connect + e.read + e.write + e.status + e.timeout)
end
"""


class Load(NamedTuple):
    requests: float
    seconds: float
    p99: float
    errors: float

    def __str__(self):
        rate = self.requests / self.seconds
        return f"{rate:,.0f} lists a second, p99 {self.p99:.1f} ms, {self.errors:.0f} errors"


def start_load(server, requests_file, seconds):
    script = requests_file.with_suffix(".lua")
    script.write_text(WRK_SCRIPT)
    options = ["-t1", f"-c{CONNECTIONS}", f"-d{seconds}s", "-s", script]
    command = ["wrk", *options, server.url, "--", requests_file]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


def finished(wrk):
    return Load(*map(float, wrk.communicate()[0].splitlines()[-1].split()))


def count_same_lists(client, model, users, histories):
    asked = [(client.get("/recommend", params={"user": u}), model.recommend(u)) for u in users]
    asked += [
        (client.post("/recommend", json={"ratings": h}), model.recommend_for(h)) for h in histories
    ]
    return sum(
        [(entry["item"], entry["score"]) for entry in response.json()["items"]]
        == list(zip(table["item"], table["score"], strict=True))
        for response, table in asked
    )


def measure_memory(server, requests_file):
    process, done = psutil.Process(server.process.pid), 0
    before = process.memory_info().rss / 1e6
    while done < REQUESTS:
        done += finished(start_load(server, requests_file, 5)).requests
    after = process.memory_info().rss / 1e6
    print(f"Memory over {done:,.0f} requests: {before:.1f} MB, then {after:.1f}")


def measure_swaps(server, client, requests_file, served_file, editions):
    wrk = start_load(server, requests_file, 300)
    try:
        for swap in range(1, SWAPS + 1):
            content = editions[swap % 2].read_bytes()
            draft = served_file.with_suffix(".new")
            draft.write_bytes(content)
            draft.replace(served_file)
            digest = hashlib.sha256(content).hexdigest()
            wait_for(lambda digest=digest: client.get("/model").json()["sha256"] == digest, 30)
        time.sleep(0.5)
    finally:
        wrk.send_signal(signal.SIGINT)
    print(f"Across {SWAPS} swaps: {finished(wrk)}")


def main(folder):
    if not shutil.which("wrk"):
        sys.exit("Install wrk, the load generator.")
    model = lreap.LREAP().fit(as_frame(rows_of("ml-1m")))
    random = np.random.default_rng(0)
    users = random.permutation(list(model.users)).tolist()
    editions, served_file = [folder / "first", folder / "second"], folder / "served.lreap"
    model.save(editions[0])
    model.update(forget=users.pop()).save(editions[1])
    shutil.copyfile(editions[0], served_file)

    samples = (model.ratings_of(user).sample(20, random_state=random) for user in users[:1000])
    histories = [dict(zip(rows["item"], rows["rating"], strict=True)) for rows in samples]
    known, new = folder / "known.txt", folder / "new.txt"
    known.write_text("\n".join(f"/recommend?user={user}&n=10" for user in users))
    new.write_text("\n".join(json.dumps({"ratings": history}) for history in histories))

    with (
        running_server(folder / "log", "serve", served_file) as server,
        httpx.Client(base_url=server.url, trust_env=False) as client,
    ):
        same = count_same_lists(client, model, users[:200], histories[:200])
        print(f"Lists equal to the library's, scores included: {same} of 400")
        load = finished(start_load(server, known, 10))
        print(f"Known users: {load}")
        print(f"New users with 20 ratings: {finished(start_load(server, new, 5))}")
        measure_memory(server, known)
        measure_swaps(server, client, known, served_file, editions)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
