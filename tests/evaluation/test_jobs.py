import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import numpy as np
import pytest

from lreap import LreapError
from lreap.evaluation.jobs import Result, Runner


@dataclass
class Square:
    number: int
    started: list = field(default_factory=list)
    gate: threading.Event | None = None
    name = "square"

    def identity(self):
        return self.number

    def run(self, threads, progress):
        self.started.append(self.number)
        if self.number < 0:
            raise LreapError("Negative.")
        if self.gate:
            self.gate.wait()
        return Result({"number": self.number}, {"square": np.array([self.number**2, np.nan])})


def test_jobs_that_finished_before_a_failure_are_kept(tmp_path):
    started, runner = [], Runner(folder=tmp_path / "jobs")
    with pytest.raises(LreapError):
        runner.run([Square(number, started) for number in (2, -1, 3)])
    results = runner.run([Square(number, started) for number in (3, 2)])
    assert started == [2, -1, 3]
    assert [result.facts for result in results] == [{"number": 3}, {"number": 2}]
    np.testing.assert_array_equal(results[1].arrays["square"], [4, np.nan])


def test_a_failure_leaves_no_work_queued_on_the_callers_executor():
    started, gate = [], threading.Event()
    with ThreadPoolExecutor(1) as executor:
        with pytest.raises(LreapError):
            Runner(executor).run([Square(number, started, gate) for number in range(-1, 9)])
        gate.set()
    assert len(started) <= 2


UNGUARDED_SCRIPT = """
import os, time
from lreap.evaluation.jobs import Result, Runner

class Nap(float):
    def run(self, threads, progress):
        time.sleep(self)
        return Result({"process": os.getpid()}, {})

def interrupt(stage, done, total):
    if done:
        raise KeyboardInterrupt

print("started")
try:
    print(Runner(processes=2).run([Nap(0)])[0].facts["process"] != os.getpid())
    Runner(processes=2, progress=interrupt).run([Nap(0), *[Nap(1000)] * 30])
except KeyboardInterrupt:
    print("stopped")
"""


def test_processes_run_a_script_once_and_stop_when_interrupted(tmp_path):
    (tmp_path / "script.py").write_text(UNGUARDED_SCRIPT)
    command = [sys.executable, tmp_path / "script.py"]
    finished = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert (finished.stdout.split(), finished.stderr) == (["started", "True", "stopped"], "")


def test_a_worker_that_dies_is_named():
    class Fatal:
        def run(self, threads, progress):
            os._exit(1)

    with pytest.raises(LreapError, match="worker process died"):
        Runner(processes=2).run([Fatal()])


def test_a_job_in_two_groups_runs_once():
    started = []
    two, three = Square(2, started), Square(3, started)
    results = Runner().run_groups({"a": [two], "b": [three, two]})
    assert started == [2, 3]
    assert [result.facts["number"] for result in results["b"]] == [3, 2]
