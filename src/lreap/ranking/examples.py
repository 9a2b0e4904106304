"""Lists for the ranker to learn from: candidates' features, and their labels."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lreap.arrays import Array, Floats, Mask

# A list keeps this many of its candidates.
KEPT = 40
# The offset of an empty place.
ABSENT = -1e4
# Weights for sampling: of a label, and the least of any other candidate.
_LABEL, _LEAST = 4.0, 0.2


class Examples(NamedTuple):
    """`inputs` are shaped (lists, candidates, inputs), and `users` say whose each list is.

    `offsets` are the scores that learning starts from, and `labels` what each is worth to its user.
    """

    inputs: Floats
    offsets: Floats
    labels: Floats
    users: Array

    @classmethod
    def sampled(
        cls,
        table: Floats,
        baseline: Floats,
        labels: Floats,
        listed: Mask,
        users: Array,
        random: np.random.Generator,
    ) -> "Examples":
        """The lists that have a label, each with a sample of its candidates that stands for all."""
        rows = np.flatnonzero(labels.any(axis=1))
        behind = baseline[rows] - baseline[rows].max(axis=1, keepdims=True)
        weights = np.where(labels[rows] > 0, _LABEL, np.exp(behind / 2) + _LEAST) * listed[rows]
        places, stands_for = _priority_sample(weights, random)
        cells = rows[:, None] * table.shape[2] + places
        offsets = baseline.take(cells) + np.log(np.maximum(stands_for, 1))
        inputs = table.reshape(len(table), -1).take(cells, axis=1)
        return cls(
            np.moveaxis(inputs, 0, -1).astype(np.float32, order="C"),
            np.where(stands_for > 0, offsets, ABSENT).astype(np.float32),
            (labels.take(cells) * stands_for).astype(np.float32),
            users[rows],
        )

    @classmethod
    def joined(cls, parts: Sequence["Examples"]) -> "Examples":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def take(self, lists: Array | slice) -> "Examples":
        return Examples(*(each[lists] for each in self))


def _priority_sample(weights: Array, random: np.random.Generator) -> tuple[Array, Array]:
    """`KEPT` places of each row, and how many each stands for (Duffield et al. 2007).

    A row with fewer places of any weight is filled up with ones that stand for none.
    """
    if weights.shape[1] <= KEPT:
        weights = np.pad(weights, [(0, 0), (0, KEPT + 1 - weights.shape[1])])
    priorities = weights / (1 - random.random(weights.shape))
    order = np.argsort(-priorities, axis=1)[:, : KEPT + 1]
    bars = np.take_along_axis(priorities, order[:, -1:], axis=1)
    weights = np.take_along_axis(weights, order[:, :-1], axis=1)
    stands_for = np.maximum(bars / np.maximum(weights, 1e-9), 1)
    return order[:, :-1] * (weights > 0), stands_for * (weights > 0)
