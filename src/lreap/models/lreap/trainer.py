"""LREAP's trainer. It holds the item side, and adds up what the shards of users send."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from lreap.arrays import Array, Floats
from lreap.data.matrix import RatingMatrix
from lreap.kernels.sampling import new_sample
from lreap.models.defaults import mean_rating
from lreap.models.lreap import inputs
from lreap.models.lreap.gibbs import USER_STATE, HeadSampler
from lreap.models.lreap.head import Head, normal_scores
from lreap.models.lreap.network import Network, Shared, Weights
from lreap.models.lreap.scorer import LocalScorer
from lreap.models.lreap.settings import Settings, Stream
from lreap.models.lreap.shard import ItemGradients, ItemTables, ShardPlan, StepSamples
from lreap.models.lreap.tower import Tower
from lreap.storage import StoredArrays, nested
from lreap.training.optimisers import Optimiser, Parameter
from lreap.training.trainer import Run, Trainer

# The paper's descent takes W, b, W' and b' in turn, each from a fresh gradient.
_BLOCKS = (
    ("encoder", "user_context", "item_context"),
    ("user_bias", "item_bias", "offsets", "fame_weight"),
    ("decoder",),
    ("decoder_bias",),
)
# The loss costs a logarithm a pair, so only some steps measure it.
MEASURE_EVERY = 25


class LocalTrainer(Trainer):
    """Trains the network `start`. If that has no users yet, each shard draws its own."""

    def __init__(self, settings: Settings, matrix: RatingMatrix, run: Run, start: Network) -> None:
        self._settings, self._matrix, self._run = settings, matrix, run
        self.steps, self.tolerance = settings.steps, settings.tolerance
        self._anchors, self._context = start.anchors, start.context
        counts = matrix.column_counts
        # A training rating must not count towards the fame that is to explain it.
        self._fame = inputs.fame(matrix, counts - 1)

        closeness, features = start.anchors.item_closeness[:-1], start.context.item_features[:-1]
        self.items = Tower(settings, start.items, closeness, features, counts, run.threads)
        penalties = dict.fromkeys(("user_context", "item_context"), self.items.encoder.penalty)
        # Unpenalised, the weight of fame would follow a single famous item in a small catalogue.
        penalties |= dict.fromkeys(("offsets", "fame_weight"), settings.offset_penalty)
        self.parameters = self.items.parameters() | {
            name: Parameter(values, penalties.get(name, 0))
            for name, values in start.shared._asdict().items()
        }
        self._optimiser = Optimiser(
            self.parameters,
            run.threads,
            use_adam=settings.optimiser == "adam",
            averaging=settings.averaging,
        )
        self._sampler = HeadSampler(settings, matrix, run, start) if settings.head_share else None
        self.shards = run.placement(run.threads)
        self._bounds = _even_bounds(matrix, self.shards.count)
        self._start_shards(start.users if len(start.users.encoder) else None)

    def step(self, number: int) -> float | None:
        settings = self._settings
        samples = self.samples(number)
        measure = number % MEASURE_EVERY == MEASURE_EVERY - 1
        blocks = [sum(_BLOCKS, ())] if settings.optimiser == "adam" else _BLOCKS
        for names in blocks:
            loss, sum_gradients = self.gradient(samples, measure)
            of_users = tuple(name for name in names if name in Weights._fields)
            self.shards.call("update", samples, sum_gradients, number, settings.rate, of_users)
            self._optimiser.update(number, settings.rate, names)
        if self._sampler:
            for sweep in range(number * settings.head_sweeps, (number + 1) * settings.head_sweeps):
                self._sampler.sweep(sweep, self.shards)
        return loss if measure else None

    def gradient(self, samples: StepSamples, measure: bool) -> tuple[float, Floats]:
        """Set the item side's gradients. Returns the loss, and the gradients that shards await."""
        items, parameters = self.items, self.parameters
        items.codes = self.shards.total("item_sums", samples)
        shared = Shared(*(parameters[name].values for name in Shared._fields))
        items.activate(shared.dense("item"))
        tables = ItemTables(
            items.codes,
            items.vectors,
            shared.offsets + shared.fame_weight * self._fame,
            items.encoder.values,
            items.decoder.values,
            items.decoder_bias.values,
            shared.dense("user"),
        )
        gradients: ItemGradients = self.shards.total("gradient", samples, tables, measure)
        for name in Weights._fields:
            parameters[name].gradient = getattr(gradients, name)
        for side, dense in (
            ("user", gradients.user_dense),
            ("item", items.backpropagate(gradients.codes)),
        ):
            parameters[f"{side}_bias"].gradient = dense[0]
            parameters[f"{side}_context"].gradient = dense[1:]
        if self._settings.offsets:
            parameters["offsets"].gradient = gradients.offsets
        if self._settings.fame:
            parameters["fame_weight"].gradient[0] = gradients.offsets @ self._fame
        loss = float(gradients.loss) + self._optimiser.penalty() if measure else 0.0
        return loss, gradients.codes

    def state(self) -> dict[str, Array]:
        """The same arrays however the users are sharded."""
        parts = self.shards.call("state")
        users = {name: _stack([part.pop(name) for part in parts]) for name in list(parts[0])}
        return self._own_state() | nested("users", users)

    def _own_state(self) -> dict[str, Array]:
        return self._optimiser.state() | nested(
            "head", self._sampler.state() if self._sampler else {}
        )

    def restore(self, stored: StoredArrays) -> None:
        state = self._own_state()
        for name, array in state.items():
            array[...] = stored.take(name, array.dtype, *array.shape)
        # The users' weights have the names and widths of the items' own.
        widths = {
            name: array.shape[1]
            for name, array in state.items()
            if name.partition(".")[0] in Weights._fields
        }
        users = {
            name: stored.take(f"users/{name}", np.float32, self._matrix.n_rows, width)
            for name, width in (widths | (USER_STATE if self._sampler else {})).items()
        }
        ranges = pairwise(self._bounds)
        parts = [{name: rows[first:last] for name, rows in users.items()} for first, last in ranges]
        self.shards.call_each("restore", parts)

    def scorer(self) -> LocalScorer:
        results = self._optimiser.results()
        users = Weights(*map(_stack, zip(*self.shards.call("weights"), strict=True)))
        items = Weights(*(results[name] for name in Weights._fields))
        shared = Shared(*(results[name] for name in Shared._fields))
        head = self._sampler.head() if self._sampler else Head.absent()
        network = Network(self._anchors, self._context, users, items, shared, head)
        return LocalScorer.build(self._settings, network, self._matrix, self._run.threads)

    def samples(self, number: int) -> StepSamples:
        settings, random = self._settings, self._run.random(Stream.STEPS, number)
        seen = new_sample(random, 1 - settings.dropout)
        return StepSamples(seen, new_sample(random, settings.reconstruction_share))

    def _start_shards(self, weights: Weights | None) -> None:
        matrix, settings = self._matrix, self._settings
        mean = mean_rating(matrix)
        mean_gain = float(inputs.gains(settings, matrix.values).mean(dtype=np.float64))
        plans, scores = [], normal_scores(matrix)
        for first, last in pairwise(self._bounds):
            rows, start = matrix.slice_rows(first, last), int(matrix.indptr[first])
            warm = weights and Weights(*(array[first:last] for array in weights))
            common = self._anchors, self._context, mean, mean_gain, self._run.seed
            plans.append(ShardPlan(settings, rows, first, start, *common, scores, warm))
        self.shards.start(plans)


def _even_bounds(matrix: RatingMatrix, count: int) -> list[int]:
    """Cut the users into ranges of about equal work. A user's weights cost as 20 ratings do."""
    work = matrix.indptr + 20 * np.arange(len(matrix.indptr))
    bounds: list[int] = np.searchsorted(work, np.linspace(0, work[-1], count + 1)).tolist()
    return bounds


def _stack(arrays: Sequence[Array]) -> Array:
    return arrays[0] if len(arrays) == 1 else np.vstack(arrays)
