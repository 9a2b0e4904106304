"""Giving new items a share of each list, so that they can earn ratings of their own."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from lreap.arrays import UNKNOWN, Mask
from lreap.ranking.query import Controls, Lists


def with_new_items(best: Callable[[Controls], Lists], controls: Controls, is_new: Mask) -> Lists:
    """The `best` new items, spread evenly among the best others. Either fills in for the other."""
    n = controls.n
    share = max(int(controls.explore * n + 0.5), 1)
    slots = np.arange(1, share + 1) * n // share - 1
    spare = n + np.arange(n)
    places = [*np.setdiff1d(np.arange(n), slots), *spare[:share], *slots, *spare[share:]]
    parts = [best(replace(controls, allowed=controls.allowed & kind)) for kind in (~is_new, is_new)]
    both = Lists(*map(np.hstack, zip(*parts, strict=True)))
    return both.at(np.argsort(np.where(both.items == UNKNOWN, 2 * n, places), kind="stable")[:, :n])
