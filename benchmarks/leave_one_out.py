"""Settings chosen on all data sets but one, and scored on that one. It uses development seeds."""

import logging
from itertools import product

import numpy as np
import pandas as pd

from benchmarks.accuracy import metrics, run_ours
from benchmarks.protocol import rows_of, split_rows
from benchmarks.report import lead, table
from lreap import LREAP

DATA = "ml-100k", "netflix-3m1k", "filmtrust", "ml-latest-small", "movietweetings-100k"
GIVEN, SEEDS = (5, 10, 20), (10, 11)
# The first is the model without a head.
CHOICES = [(0, 1), (0.5, 1), (0.35, 4), (0.5, 4), (0.65, 4)]


def measure(name):
    """Each choice's mean metrics, less the first's."""
    rows, found = pd.DataFrame(rows_of(name)).drop_duplicates([0, 1]).to_numpy(), []
    for given, seed in product(GIVEN, SEEDS):
        parts = split_rows(rows, given, seed)
        models = (LREAP(head_share=share, head_sweeps=sweeps) for share, sweeps in CHOICES)
        found.append([metrics(*parts, run_ours(model, *parts)[0]) for model in models])
    means = np.mean(found, axis=0)
    return means - means[0]


def main():
    logging.disable(logging.WARNING)
    gains, rows = np.array([measure(name) for name in DATA]), []
    for at, name in enumerate(DATA):
        chosen = np.delete(gains, at, axis=0).mean(axis=(0, 2)).argmax()
        rows.append((name, str(CHOICES[chosen]), *map(lead, gains[at, [chosen, *range(1, 5)]])))
    table(("Left out", "Chosen share, sweeps", "Its gain", *map(str, CHOICES[1:])), rows)


if __name__ == "__main__":
    main()
