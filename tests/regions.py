"""Views in which a user's region decides their taste, and their other attributes say nothing."""

from functools import cache

import numpy as np
import pandas as pd

from lreap import LREAP

REGIONS = "north", "east", "south", "west"
USERS = 300


def region_of(item):
    return item.partition("-")[0]


def people():
    """Each region also has one user who has no events. The ids are not the first column."""
    random = np.random.default_rng(1)
    users = [f"u{at}" for at in range(USERS)] + [f"quiet-{region}" for region in REGIONS]
    return pd.DataFrame(
        {
            "region": np.resize(REGIONS, len(users)),
            "user": users,
            "age": random.integers(18, 80, len(users)),
            "plan": random.choice(["free", "paid", "trial"], len(users)),
        }
    )


def views():
    random, rows = np.random.default_rng(0), []
    for user in range(USERS):
        for item in random.choice(30, 8, replace=False):
            region = REGIONS[user % 4] if random.random() < 0.85 else random.choice(REGIONS)
            rows.append((f"u{user}", f"{region}-{item}"))
    return pd.DataFrame(rows, columns=["user", "item"])


@cache
def region_model():
    return LREAP().fit(views(), implicit=True, users=people(), threads=1)
