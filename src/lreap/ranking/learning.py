"""Training the ranker's network, by the cross-entropy of a softmax over each list's candidates."""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from lreap.arrays import Array, Floats
from lreap.kernels.network import UNITS
from lreap.ranking.examples import ABSENT, Examples
from lreap.ranking.features import columns_of
from lreap.ranking.network import Network
from lreap.ranking.settings import ListSettings
from lreap.training.optimisers import Optimiser, Parameter
from lreap.training.threads import Threads

Weights: TypeAlias = dict[str, Floats]

# With fewer lists than this, there is nothing to learn from and judge by.
FEWEST_LISTS = 40
# With fewer than this, held-out users share the quirks of the others, so the network counts less.
TRUSTED_LISTS = 700
# This many users are held out, within these shares of all. Their lists are checked so often.
HELD_OUT, HELD_OUT_SHARES = 150, (0.08, 0.15)
CHECKS = 6
# Lists in a step, and passes over them all, within these numbers of steps.
BATCH = 32
EPOCHS = 3
FEWEST_STEPS, MOST_STEPS = 300, 6_000
RATE = 0.004
AVERAGING = 0.99
# The linear term's penalty, against the layers'.
LINEAR_PENALTY = 0.3
# The most lists to judge by, to find the inputs' range from, and to weigh the features on.
_JUDGED, _SAMPLED, _WEIGHED = 2_000, 500, 200


class _Scaling(NamedTuple):
    """Each input's lowest and highest value, its mean, and one over its spread."""

    bounds: Floats
    centres: Floats
    scales: Floats


def learn(
    names: Sequence[str], examples: Examples, settings: ListSettings, random: np.random.Generator
) -> Network | None:
    """The network at the step where held-out users' lists were likeliest. None, if none helped.

    The examples' inputs are standardised in place.
    """
    users, owners, counts = np.unique(examples.users, return_inverse=True, return_counts=True)
    if len(examples.users) < FEWEST_LISTS or len(users) < 2:
        return None
    scaling = _standardise(examples, random)
    # A user's many lists count for less each.
    labels = examples.labels / np.sqrt(counts[owners, None], dtype=np.float32)
    examples = examples._replace(labels=labels.astype(np.float32))
    share = np.clip(HELD_OUT / len(users), *HELD_OUT_SHARES)
    held_out = (random.permutation(len(users)) < share * len(users))[owners]
    validation = examples.take(random.permutation(np.flatnonzero(held_out))[:_JUDGED])
    weights = _trained(examples, np.flatnonzero(~held_out), validation, settings, random)
    if weights is None:
        return None
    trust = np.float32(min(len(examples.users) / TRUSTED_LISTS, 1))
    weights |= {name: weights[name] * trust for name in ("linear", "outputs")}
    return _network(names, weights, validation, scaling)


def list_loss(weights: Weights, examples: Examples, gradients: Weights | None = None) -> float:
    """The cross-entropy for each unit of the labels. It fills in any `gradients`."""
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


def _trained(
    examples: Examples,
    lists: Array,
    validation: Examples,
    settings: ListSettings,
    random: np.random.Generator,
) -> Weights | None:
    penalty = settings.ranker_penalty / examples.labels[lists].sum()
    parameters = _initial(examples.inputs.shape[2], settings.ranker_hidden, penalty, random)
    optimiser = Optimiser(parameters, Threads(), averaging=AVERAGING)
    values = {name: each.values for name, each in parameters.items()}
    gradients = {name: each.gradient for name, each in parameters.items()}
    steps = min(max(EPOCHS * len(lists) // BATCH, FEWEST_STEPS), MOST_STEPS)
    passes = [random.permutation(lists) for _ in range(steps * BATCH // len(lists) + 1)]
    batches = np.concatenate(passes)[: steps * BATCH].reshape(steps, BATCH)
    best = None
    lowest = list_loss(values, validation)
    for step, batch in enumerate(batches):
        list_loss(values, examples.take(batch), gradients)
        optimiser.update(step, RATE * min(1, 2 * (1 - step / steps)))
        is_checked = (steps - 1 - step) % (steps // CHECKS + 1) == 0
        if is_checked and (loss := list_loss(optimiser.results(), validation)) < lowest:
            best = {name: each.copy() for name, each in optimiser.results().items()}
            lowest = loss
    return best


def _forward(weights: Weights, inputs: Floats) -> tuple[Floats, Floats, Floats]:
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
        return Parameter(values, penalty)

    return {
        "first": layer(size, hidden),
        "second": layer(hidden, narrow),
        "linear": Parameter(np.zeros(size, np.float32), penalty * LINEAR_PENALTY),
        "outputs": Parameter(np.zeros(narrow, np.float32), penalty),
    }


def _standardise(examples: Examples, random: np.random.Generator) -> _Scaling:
    sample = examples.take(random.permutation(len(examples.users))[:_SAMPLED])
    present = sample.inputs[sample.offsets > ABSENT]
    # Outside what it has seen, a network is not to be trusted.
    low, high = present.min(axis=0), present.max(axis=0)
    centres = present.mean(axis=0, dtype=np.float64).astype(np.float32)
    spreads = present.std(axis=0, dtype=np.float64)
    scales = ((spreads > 1e-4) / np.maximum(spreads, 0.05)).astype(np.float32)
    inputs = examples.inputs
    np.clip(inputs, low, high, out=inputs)
    inputs -= centres
    inputs *= scales
    return _Scaling(np.column_stack([low, high]), centres, scales)


def _network(
    names: Sequence[str], weights: Weights, validation: Examples, scaling: _Scaling
) -> Network:
    """The weights for inputs as they come. A typical list's scores are the logs of shares."""
    bounds, centres, scales = scaling
    first = weights["first"].copy()
    first[:-1] *= scales[:, None]
    first[-1] -= centres @ first[:-1]
    linear = weights["linear"] * scales
    scores = _forward(weights, validation.inputs.reshape(-1, len(scales)))[2]
    logits = scores.reshape(validation.offsets.shape) + validation.offsets
    bias = -float(np.median(np.logaddexp.reduce(logits, axis=1)) + centres @ linear)
    importance = _importance(names, weights, validation.take(slice(_WEIGHED)))
    layers = first, weights["second"], linear, weights["outputs"]
    return Network(tuple(names), bounds, *layers, bias, importance)


def _importance(names: Sequence[str], weights: Weights, examples: Examples) -> Floats:
    """Each feature's share of the loss that is added by holding it at its mean."""
    columns = columns_of(names)
    whole = list_loss(weights, examples)
    losses = []
    for name in names:
        kept = np.append(columns != name, True)
        first = weights["first"] * kept[:, None]
        without = weights | {"first": first, "linear": weights["linear"] * kept[:-1]}
        losses.append(max(list_loss(without, examples) - whole, 0))
    return np.array(losses, np.float32) / np.float32(max(sum(losses), 1e-9))
