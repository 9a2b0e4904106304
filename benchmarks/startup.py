"""How long `lreap --help` takes, and `lreap demo` from an empty and from a warm kernel cache."""

import os
import statistics
import subprocess
import tempfile
import time

from tests.processes import LREAP


def timed(*arguments, **variables):
    """Wall-clock seconds, and whether the command said that it was compiling."""
    start = time.perf_counter()
    result = subprocess.run(
        [LREAP, *arguments], env=os.environ | variables, capture_output=True, text=True, check=True
    )
    return time.perf_counter() - start, "Compiling" in result.stderr


def main():
    seconds = statistics.median(timed("--help")[0] for _ in range(9))
    print(f"lreap --help, median of 9: {seconds:.2f} s")
    with tempfile.TemporaryDirectory() as cache:
        seconds, compiling = timed("demo", NUMBA_CACHE_DIR=cache)
        print(f"lreap demo, empty cache: {seconds:.1f} s")
        print(f"  says that it compiles: {compiling}")
        seconds, compiling = timed("demo", NUMBA_CACHE_DIR=cache)
        print(f"lreap demo, warm cache: {seconds:.1f} s")
        print(f"  compiles again: {compiling}")


if __name__ == "__main__":
    main()
