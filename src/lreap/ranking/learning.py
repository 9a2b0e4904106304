"""Training the ranker's network, by the cross-entropy of a softmax over each list's candidates."""

import os
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lreap.arrays import Array, Floats, Mask
from lreap.kernels.network import UNITS
from lreap.ranking.features import columns_of
from lreap.ranking.network import Network
from lreap.ranking.settings import ListSettings
from lreap.training.optimisers import Optimiser, Parameter
from lreap.training.threads import Threads

P = dict(
    keep=40,
    batch=64,
    rate=0.01,
    epochs=4,
    fewest=200,
    most=3000,
    pen=1.0,
    lin=0.3,
    second=16,
    avg=0.95,
    valid=0.15,
    hard=0.5,
)
# With fewer lists than this, there is nothing to learn from and judge by.
FEWEST_LISTS = 40
CHECKS = 8
_ABSENT = -1e4


class Examples(NamedTuple):
    """Lists of candidates. `inputs` are shaped (lists, candidates, inputs).

    `offsets` are the scores that learning starts from, and `labels` what each is worth to its user.
    """

    inputs: Array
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
        baseline, labels, listed = baseline[rows], labels[rows], listed[rows]
        size = int(P["keep"])
        # Priority sampling (Duffield et al. 2007), in which labels and high scores weigh most.
        weights = np.exp(P["hard"] * (baseline - baseline.max(axis=1, keepdims=True))) * listed
        weights = np.where(labels > 0, 4, weights + 0.2 * listed)
        weights = np.pad(weights, [(0, 0), (0, max(size + 1 - weights.shape[1], 0))])
        priorities = weights / (1 - random.random(weights.shape))
        order = np.argsort(-priorities, axis=1, kind="stable")[:, : size + 1]
        bars = np.take_along_axis(priorities, order[:, -1:], axis=1)
        weights = np.take_along_axis(weights, order[:, :-1], axis=1)
        places = order[:, :-1] * (weights > 0)
        stands_for = np.maximum(bars / np.maximum(weights, 1e-9), 1)
        lines = np.arange(len(rows))[:, None]
        offsets = np.where(weights > 0, baseline[lines, places] + np.log(stands_for), _ABSENT)
        labels = labels[lines, places] * stands_for * (weights > 0)
        inputs = table.reshape(len(table), -1).take(rows[:, None] * table.shape[2] + places, axis=1)
        inputs = np.moveaxis(inputs, 0, -1).astype(np.float32, order="C")
        return cls(inputs, offsets.astype(np.float32), labels.astype(np.float32), users[rows])

    @classmethod
    def joined(cls, parts: Sequence["Examples"]) -> "Examples":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def take(self, lists: Array) -> "Examples":
        return Examples(*(each[lists] for each in self))


def learn(
    names: Sequence[str], examples: Examples, settings: ListSettings, random: np.random.Generator
) -> Network | None:
    """The network at the step where held-out users' lists were likeliest. None, if that is none."""
    if len(examples.users) < FEWEST_LISTS:
        return None
    examples, bounds, centres, scales = _standardised(examples, random)
    users, owners = np.unique(examples.users, return_inverse=True)
    held_out = (random.permutation(len(users)) < max(P["valid"] * len(users), 1))[owners]
    training, validation = np.flatnonzero(~held_out), examples.take(np.flatnonzero(held_out)[:2000])
    if not len(training):
        return None
    penalty = settings.ranker_penalty / examples.labels[training].sum()
    parameters = _initial(len(centres), settings.ranker_hidden, penalty, random)
    optimiser = Optimiser(parameters, Threads(), averaging=P["avg"])
    steps = int(np.clip(P["epochs"] * len(training) // P["batch"], P["fewest"], P["most"]))
    values = {name: each.values for name, each in parameters.items()}
    best, lowest = None, list_loss(values, validation)
    trace = [lowest]
    order = np.concatenate(
        [random.permutation(training) for _ in range(steps * P["batch"] // len(training) + 1)]
    )
    for step in range(steps):
        batch = examples.take(order[step * P["batch"] :][: P["batch"]])
        list_loss(values, batch, {name: each.gradient for name, each in parameters.items()})
        optimiser.update(step, P["rate"] * min(1, 2 * (1 - step / steps)))
        if (step + 1) % (steps // CHECKS) == 0:
            loss = list_loss(optimiser.results(), validation)
            trace.append(loss)
            if loss < lowest:
                best, lowest = (
                    {name: each.copy() for name, each in optimiser.results().items()},
                    loss,
                )
    if os.environ.get("TRACE"):
        print(len(training), steps, np.round(trace, 3))
    if best is None:
        return None
    return _network(names, best, validation, bounds, centres, scales, random)


def list_loss(
    weights: dict[str, Floats], examples: Examples, gradients: dict[str, Floats] | None = None
) -> float:
    """The mean cross-entropy, for each unit of the labels. It fills in the `gradients`, if given."""
    inputs = examples.inputs.reshape(-1, examples.inputs.shape[2])
    middle, last, scores = _forward(weights, inputs)
    logits = scores.reshape(examples.offsets.shape) + examples.offsets
    logits -= logits.max(axis=1, keepdims=True)
    chances = np.exp(np.maximum(logits, -30))
    totals = chances.sum(axis=1, keepdims=True)
    labels = examples.labels / examples.labels.sum()
    if gradients is not None:
        errors = (chances * (labels.sum(axis=1, keepdims=True) / totals) - labels).ravel()
        gradients["linear"][:] = errors @ inputs
        gradients["outputs"][:] = errors @ last
        by_last = (last > 0) * weights["outputs"] * errors[:, None]
        gradients["second"][:-1] = middle.T @ by_last
        gradients["second"][-1] = np.ones_like(errors) @ by_last
        by_middle = by_last @ weights["second"][:-1].T
        by_middle *= middle > 0
        gradients["first"][:-1] = inputs.T @ by_middle
        gradients["first"][-1] = np.ones_like(errors) @ by_middle
    return float((labels * (np.log(totals) - logits)).sum(dtype=np.float64))


def _forward(weights: dict[str, Floats], inputs: Floats) -> tuple[Floats, Floats, Floats]:
    middle = _layer(inputs, weights["first"])
    last = _layer(middle, weights["second"])
    return middle, last, inputs @ weights["linear"] + last @ weights["outputs"]


def _layer(inputs: Floats, weights: Floats) -> Floats:
    sums = inputs @ weights[:-1]
    sums += weights[-1]
    return np.asarray(np.maximum(sums, 0, out=sums))


def _initial(
    size: int, hidden: int, penalty: float, random: np.random.Generator
) -> dict[str, Parameter]:
    """A network that adds nothing yet."""
    hidden = -(-hidden // UNITS) * UNITS
    narrow = -(-hidden // (2 * UNITS)) * UNITS

    def layer(inputs: int, units: int) -> Parameter:
        values = random.standard_normal((inputs + 1, units), np.float32) * (inputs + 1) ** -0.5
        return Parameter(values, penalty * P["pen"])

    return {
        "first": layer(size, hidden),
        "second": layer(hidden, narrow),
        "linear": Parameter(np.zeros(size, np.float32), penalty * P["lin"]),
        "outputs": Parameter(np.zeros(narrow, np.float32), penalty * P["pen"]),
    }


def _standardised(
    examples: Examples, random: np.random.Generator
) -> tuple[Examples, Floats, Floats, Floats]:
    """The examples, changed in place, and the inputs' bounds, centres and scales.

    A user's many lists count for less each.
    """
    sample = examples.take(random.permutation(len(examples.users))[:1000])
    inputs = sample.inputs[sample.offsets > _ABSENT]
    # Outside what it has seen, a network is not to be trusted.
    bounds = np.quantile(inputs, [1e-4, 1 - 1e-4], axis=0).astype(np.float32)
    inputs = inputs.clip(*bounds)
    centres, spreads = inputs.mean(axis=0, dtype=np.float64), inputs.std(axis=0, dtype=np.float64)
    scales = ((spreads > 1e-4) / np.maximum(spreads, 0.05)).astype(np.float32)
    centres = centres.astype(np.float32)
    inputs = examples.inputs
    np.clip(inputs, *bounds, out=inputs)
    inputs -= centres
    inputs *= scales
    _, owners, counts = np.unique(examples.users, return_inverse=True, return_counts=True)
    labels = examples.labels / np.sqrt(counts[owners, None], dtype=np.float32)
    return examples._replace(labels=labels), np.ascontiguousarray(bounds.T), centres, scales


def _network(
    names: Sequence[str],
    weights: dict[str, Floats],
    validation: Examples,
    bounds: Floats,
    centres: Floats,
    scales: Floats,
    random: np.random.Generator,
) -> Network:
    """The weights for inputs as they come. A typical list's scores are the logs of shares."""
    first = weights["first"].copy()
    first[:-1] *= scales[:, None]
    first[-1] -= centres @ first[:-1]
    linear = weights["linear"] * scales
    scores = _forward(weights, validation.inputs.reshape(-1, len(scales)))[2]
    logits = scores.reshape(validation.offsets.shape) + validation.offsets
    bias = -float(np.median(np.logaddexp.reduce(logits, axis=1)) + centres @ linear)
    importance = _importance(names, weights, validation.take(np.arange(len(logits))[:200]), random)
    return Network(
        tuple(names), bounds, first, weights["second"], linear, weights["outputs"], bias, importance
    )


def _importance(
    names: Sequence[str],
    weights: dict[str, Floats],
    examples: Examples,
    random: np.random.Generator,
) -> Floats:
    """Each feature's share of the loss that is added by setting it to its mean."""
    columns, whole = columns_of(names), list_loss(weights, examples)
    losses = []
    for name in names:
        kept = (columns != name).astype(np.float32)
        without = {
            "first": weights["first"] * np.append(kept, 1)[:, None].astype(np.float32),
            "linear": weights["linear"] * kept,
        }
        losses.append(max(list_loss(weights | without, examples) - whole, 0))
    return np.array(losses, np.float32) / np.float32(max(sum(losses), 1e-9))
