"""What the default LREAP loses when one part is switched off. The rest is not tuned again."""

import numpy as np

from benchmarks.accuracy import metrics, run_ours
from benchmarks.protocol import REPORT_SEEDS, as_frame, label, split
from benchmarks.report import lead, pair, table
from lreap import LREAP

CELLS = [("ml-100k", 5), ("ml-100k", 20), ("netflix-3m1k", 20), ("ml-100k", None), ("ml-1m", None)]
CHANGES = [
    {"head_share": 0},
    {"pretraining": 0},
    {"contrast": 0},
    {"row_scaling": 0},
    {"dropout": 0},
    {"context": 0},
    {"centre": 0},
    {"offsets": False},
    {"fame": False},
    {"gain": 0},
    {"user_weight": 0},
    {"level": 0},
    {"averaging": 0},
    {"reconstruction": 0},
    {"anchors": 1},
]


def measure(cell):
    """Mean metrics of the defaults and then of each change, with the other settings held."""
    found = []
    # One 80/20 split holds as many training ratings as several of the others.
    for seed in REPORT_SEEDS if cell[1] else REPORT_SEEDS[:1]:
        rows = split(*cell, seed)
        chosen = LREAP().fit(as_frame(rows[0]), threads=1, interest=False).algorithm
        variants = (chosen.with_settings(change) for change in [{}, *CHANGES])
        found.append([metrics(*rows, run_ours(variant, *rows)[0]) for variant in variants])
    return np.mean(found, axis=0)


def main():
    defaults, *changed = np.stack([measure(cell) for cell in CELLS], axis=1)
    rows = [("defaults", *map(pair, defaults), "")]
    for change, found in zip(CHANGES, changed, strict=True):
        ((name, value),) = change.items()
        losses = found - defaults
        rows.append((f"`{name}={str(value).lower()}`", *map(lead, losses), lead(losses.mean(0))))
    table(("Change", *(label(*cell) for cell in CELLS), "Mean"), rows)


if __name__ == "__main__":
    main()
