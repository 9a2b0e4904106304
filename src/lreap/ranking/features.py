"""Named features of candidates. The same functions serve training, batches and the server.

A feature gives an array that broadcasts to (people, candidates), or a stack of such arrays. Those
that rest on one source stand in its file.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from lreap.arrays import Array, Floats
from lreap.kernels.network import soft_logs
from lreap.ranking.candidates import Candidates
from lreap.ranking.people import People

Function: TypeAlias = Callable[[People, Candidates], Array]


class Feature(NamedTuple):
    """It is there if its `sources` are. `width` is how many arrays it stacks."""

    function: Function
    sources: tuple[str, ...]
    width: int
    # The tasks of the ranker that do without it.
    unless: tuple[str, ...]


FEATURES: dict[str, Feature] = {}


def feature(
    *sources: str, width: int = 1, unless: tuple[str, ...] = ()
) -> Callable[[Function], Function]:
    """Declare a feature, under its function's name."""

    def declare(function: Function) -> Function:
        FEATURES[function.__name__] = Feature(function, sources, width, unless)
        return function

    return declare


def feature_names(sources: Iterable[str], task: str) -> list[str]:
    """The features that some sources give for a task, in an order that imports cannot change."""
    present = set(sources)
    return sorted(
        name
        for name, each in FEATURES.items()
        if present.issuperset(each.sources) and task not in each.unless
    )


def feature_table(names: Sequence[str], candidates: Candidates) -> Floats:
    """Shaped (the features' widths, people, candidates)."""
    features = [FEATURES[name] for name in names]
    table = np.empty((sum(each.width for each in features), *candidates.items.shape), np.float32)
    first = 0
    for name, (function, _, width, _) in zip(names, features, strict=True):
        if name not in candidates.features:
            candidates.features[name] = function(candidates.people, candidates)
        table[first : first + width] = candidates.features[name]
        first += width
    return table


def columns_of(names: Sequence[str]) -> Array:
    """The name of the feature in each row of their table."""
    return np.repeat(names, [FEATURES[name].width for name in names])


def soft_log(values: Array, knee: float = 0.05) -> Array:
    """Like the logarithm above the knee, and straight below it, so that a sign survives."""
    return soft_logs(values.astype(np.float32, copy=False).ravel(), knee).reshape(values.shape)


@feature("als")
def all_sources(people: People, candidates: Candidates) -> Array:
    """The score that the ranker starts from."""
    return candidates.baseline


@feature()
def history_length(people: People, candidates: Candidates) -> Array:
    return np.log1p(people.histories.row_counts)[:, None]
