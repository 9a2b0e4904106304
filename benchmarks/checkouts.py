"""The same jobs on several checkouts, turn about, as ratios to the first.

    python -m benchmarks.checkouts ../an-earlier-checkout .

Each runs in a process of its own, on one thread, and uses only the public API and command.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

# How often each job is timed. A job leaves what the later ones need.
JOBS = {
    "read": 5,
    "fit": 2,
    "update": 2,
    "a stranger's top 10": 15,
    "a stranger's top 10, from 20 ratings": 15,
    "a known user's top 10": 7,
    "top 10 for all users": 7,
    "a new process to its first list": 9,
    "the command for one list": 9,
}
LISTS = 200
FIRST_LIST = "import lreap, sys; m = lreap.load(sys.argv[1]); m.recommend(m.users.names[0])"
COMMAND = "from lreap.cli.main import main; main()"


def serve(source, folder):
    """Do each job that is named on standard input, and print the seconds that it took."""
    import lreap

    path, ratings = Path(folder, "model"), lreap.read_ratings(source)
    frame = ratings.to_frame()
    users = frame.user.unique()[:: max(len(ratings.users) // LISTS, 1)][:LISTS]
    own = frame[frame.user.isin(users)].set_index("item").groupby("user").rating
    histories, new = [each.to_dict() for _, each in own], frame.sample(frac=0.05, random_state=0)
    brief = [dict(list(history.items())[:20]) for history in histories]
    # This loads the kernels.
    model = lreap.LREAP(steps=2).fit(frame.sample(20_000, random_state=0), threads=1)
    for job in map(str.strip, sys.stdin):
        start = time.perf_counter()
        match job.split()[:2]:
            case ["read"]:
                lreap.read_ratings(source)
            case ["fit"]:
                model = lreap.LREAP().fit(ratings, threads=1)
            case ["update"]:
                model.update(new, threads=1)
            case ["a", "stranger's"]:
                for history in brief if "20" in job else histories:
                    model.recommend_for(history)
            case ["a", "known"]:
                for user in users:
                    model.recommend(user)
            case ["top", _]:
                list(model.recommend_all())
            case ["the", "command"]:
                line = [sys.executable, "-c", COMMAND, "recommend", path, "--user", users[0]]
                subprocess.run(line, check=True, capture_output=True)
            case _:
                subprocess.run([sys.executable, "-c", FIRST_LIST, path], check=True)
        seconds = time.perf_counter() - start
        if job == "fit":
            model.save(path)
        print(seconds / (len(users) if "'s top 10" in job else 1), flush=True)


def started(checkout, source, folder):
    variables = {"PYTHONPATH": str(Path(checkout, "src").resolve()), "OPENBLAS_NUM_THREADS": "1"}
    command = [sys.executable, "-P", __file__, "--serve", tempfile.mkdtemp(dir=folder)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    return subprocess.Popen([*command, "--data", source], env=os.environ | variables, **pipes)


def timed(worker, job):
    print(job, file=worker.stdin, flush=True)
    return float(worker.stdout.readline())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkouts", nargs="*")
    parser.add_argument("--data", default="ml-1m")
    parser.add_argument("--serve", help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.serve:
        return serve(given.data, given.serve)
    with tempfile.TemporaryDirectory() as folder:
        workers = [started(checkout, given.data, folder) for checkout in given.checkouts]
        for worker in workers:
            timed(worker, "read")
        for job, repeats in JOBS.items():
            turns = [[timed(worker, job) for worker in workers] for _ in range(repeats)]
            pick = min if repeats < 3 else statistics.median
            first, *others = map(pick, zip(*turns, strict=True))
            ratios = (f"{seconds:.3g} s ({seconds / first:.2f})" for seconds in others)
            print(job, f"{first:.3g} s", *ratios, sep=" | ", flush=True)
        for worker in workers:
            worker.communicate()
    return None


if __name__ == "__main__":
    main()
