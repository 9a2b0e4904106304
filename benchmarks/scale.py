"""How a step's time and a fit's memory grow, on generated long-tailed ratings. One thread.

`python -m benchmarks.scale MILLIONS [STEPS]` fits that many ratings on all cores instead.
"""

import subprocess
import sys
import time

import numpy as np

from benchmarks.report import check
from benchmarks.speed import SIZE, peak_gigabytes, step_seconds
from lreap import LREAP
from lreap.data.matrix import RatingMatrix
from lreap.data.views import to_matrix
from tests.long_tailed import long_tailed


def even_users(users, ratings=50_000):
    """Each item rated once, by one of so many users with equal shares."""
    random = np.random.default_rng(0)
    rows = np.arange(ratings) // (ratings // users)
    stars = random.integers(1, 6, ratings)
    return RatingMatrix.from_entries(rows, random.permutation(ratings), stars, (users, ratings))


def whole_fit(millions, steps=None):
    ratings = long_tailed(millions * 10**6)
    start = time.perf_counter()
    (LREAP(steps=steps) if steps else LREAP()).fit(ratings)
    print(f"{ratings}: fitted in {time.perf_counter() - start:.0f} s, with a peak in GB of")
    print(f"{peak_gigabytes():.2f}")


def main():
    # First, while this process is small: a child starts with its parent's peak.
    command = [sys.executable, "-m", "benchmarks.scale", "10", "10"]
    peak = float(subprocess.check_output(command, text=True).split()[-1])
    check("Peak of a 10-step fit of 10 million ratings, GB", peak, most=2.5)
    algorithm = LREAP(**SIZE)
    one, many = (step_seconds(algorithm, even_users(users)) for users in (1, 500))
    check("A user with 50,000 ratings, against 500 with 100", one / many, most=3)
    small, large = (
        step_seconds(algorithm, to_matrix(long_tailed(size)), steps=5) for size in (10**6, 10**7)
    )
    print(f"A step: {small:.3f} s at 1 million ratings, {large:.3f} s at 10 million")
    check("A step at 10 million ratings, against one at 1 million", large / small, most=14)


if __name__ == "__main__":
    whole_fit(*map(int, sys.argv[1:])) if sys.argv[1:] else main()
