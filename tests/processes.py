"""`lreap` as a real process, for the benchmarks and tests that need one."""

import re
import shutil
import subprocess
import sysconfig
import time
from contextlib import contextmanager
from typing import NamedTuple

LREAP = shutil.which("lreap", path=sysconfig.get_path("scripts"))


class Server(NamedTuple):
    url: str
    process: subprocess.Popen


def wait_for(condition, seconds=180):
    """The condition's first true value. The limit leaves room for compiling on a busy machine."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Still false after {seconds} s: {condition}")
        time.sleep(0.02)
    return value


@contextmanager
def running_server(log, *arguments, workers=1, **options):
    """Run `lreap ARGUMENTS` on a free loopback port, and yield once every worker is ready."""
    more = ["--workers", str(workers)] if workers > 1 else []
    with log.open("w") as file:
        command = [LREAP, *arguments, "--port", "0", *more]
        process = subprocess.Popen(command, stdout=file, stderr=file, **options)
    try:
        wait_for(lambda: log.read_text().count("Ready") >= workers or process.poll() is not None)
        if process.poll() is not None:
            raise RuntimeError(log.read_text())
        yield Server(re.search(r"http://127\.0\.0\.1:\d+", log.read_text())[0], process)
    finally:
        process.terminate()
        process.wait(60)
