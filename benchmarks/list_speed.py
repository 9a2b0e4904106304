"""The speed of lists on one thread, with times and without, beside implicit's ALS.

Training is cut to a few steps, which changes what is listed and not what that costs.
`--large` takes generated ratings of a large catalogue in place of MovieLens.
"""

import sys
import time
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.list_peers import Table, fit_als
from benchmarks.protocol import as_frame, rows_of, timed_rows_of
from benchmarks.report import table
from lreap import LREAP
from tests.long_tailed import long_tailed

BRIEF = LREAP(steps=10, validation=False)
USERS, ITEMS, RATINGS = 200_000, 50_000, 4_000_000
SAMPLED_USERS = 5_000


def least_seconds(jobs, rounds=5):
    """They take turns, so that the machine's drift meets them alike."""
    seconds = np.zeros((rounds, len(jobs)))
    with threadpool_limits(1):
        for turn, at in np.ndindex(seconds.shape):
            start = time.process_time()
            jobs[at]()
            seconds[turn, at] = time.process_time() - start
    return seconds.min(axis=0)


def peer_lists(ratings, rank, count):
    matrix = Table(ratings).matrix
    peer = fit_als(matrix, rank, 40, 3, sweeps=1)
    return lambda: peer.recommend(np.arange(count), matrix[:count], N=10)


def on_movielens():
    sets = {name: as_frame(rows_of(name)) for name in ("ml-1m", "ml-100k")}
    sets["ml-100k, with times"] = sets["ml-100k"].assign(time=timed_rows_of("ml-100k")[:, 3])
    rows = []
    for kind, ratings in sets.items():
        model = BRIEF.fit(ratings)
        users = model.users.names[::20]
        histories = [model.ratings_of(user).set_index("item").rating.to_dict() for user in users]
        theirs, ours, new, known = least_seconds(
            [
                peer_lists(ratings, 64, len(model.users)),
                lambda model=model: list(model.recommend_all()),
                lambda model=model, them=histories: [model.recommend_for(one) for one in them],
                lambda model=model, them=users: [model.recommend(one) for one in them],
            ]
        )
        singles = (f"{1e3 * seconds / len(users):.2f} ms" for seconds in (new, known))
        rows.append((kind, f"{ours:.2f} s", f"{ours / theirs:.1f}", *singles))
    table(("Data", "All users", "Times implicit's", "A stranger", "A known user"), rows)


def on_a_large_catalogue():
    plain, rows = long_tailed(RATINGS, USERS, ITEMS), []
    timed = replace(plain, times=np.random.default_rng(0).random(RATINGS) * 1e7)
    theirs = peer_lists(plain.to_frame(), 128, SAMPLED_USERS)
    for kind, ratings in ("without times", plain), ("random times", timed):
        model = BRIEF.fit(ratings)
        users = model.users.names[:SAMPLED_USERS]
        ours, peer = least_seconds(
            [lambda model=model, users=users: model.recommend(users), theirs], 3
        )
        rows.append((kind, f"{1e3 * ours / len(users):.2f} ms", f"{ours / peer:.2f}"))
    table(("Generated", "A user, in a batch", "Times implicit's"), rows)


if __name__ == "__main__":
    on_a_large_catalogue() if "--large" in sys.argv else on_movielens()
