"""LREAP's trainer. It holds the item side, and adds up what the shards of users send."""

from collections.abc import Sequence

import numpy as np

from lreap.arrays import Array, Floats
from lreap.data.matrix import RatingMatrix
from lreap.kernels.sampling import new_sample
from lreap.models.defaults import rating_std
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
from lreap.training.partitioned import PartitionedMatrix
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
    """Trains the network `start`. If that has no users yet, each shard draws its own.

    The `sample` is some or all rows of `matrix`, and tells how the ratings are distributed.
    """

    def __init__(
        self,
        settings: Settings,
        matrix: PartitionedMatrix,
        sample: RatingMatrix,
        run: Run,
        start: Network,
    ) -> None:
        self._settings, self._matrix, self._run = settings, matrix, run
        self._moments = matrix.mean, rating_std(sample)
        self._no_users = Weights(*(array[:0].copy() for array in start.users))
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
        scores = normal_scores(sample)
        self._sampler = None
        if settings.head_share:
            self._sampler = HeadSampler(settings, matrix, scores, run, start)
        self.shards = run.placement(run.threads)
        self._ranges = matrix.ranges(self.shards.count)
        mean_gain = float(inputs.gains(settings, sample.values).mean(dtype=np.float64))
        self._start_shards(start, mean_gain, scores)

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
        parts = [{name: rows[own.span] for name, rows in users.items()} for own in self._ranges]
        self.shards.call_each("restore", parts)

    def scorer(self) -> LocalScorer:
        """It has the training users only if their ratings are in this process."""
        results = self._optimiser.results()
        items = Weights(*(results[name] for name in Weights._fields))
        shared = Shared(*(results[name] for name in Shared._fields))
        head = self._sampler.head() if self._sampler else Head.absent()
        network = Network(self._anchors, self._context, self._no_users, items, shared, head)
        sums = self.shards.total("final_item_sums")
        scorer = LocalScorer.of_items(self._settings, network, self._matrix, sums, self._moments)
        if self._matrix.whole is None:
            return scorer
        users = Weights(*map(_stack, zip(*self.shards.call("weights"), strict=True)))
        return scorer.with_users(users, self._matrix.whole, self._run.threads)

    def samples(self, number: int) -> StepSamples:
        settings, random = self._settings, self._run.random(Stream.STEPS, number)
        seen = new_sample(random, 1 - settings.dropout)
        return StepSamples(seen, new_sample(random, settings.reconstruction_share))

    def _start_shards(self, start: Network, mean_gain: float, scores: Floats) -> None:
        common = self._anchors, self._context, self._matrix.mean, mean_gain, self._run.seed, scores
        plans = []
        for rows in self._ranges:
            warm = None
            if len(start.users.encoder):
                warm = Weights(*(array[rows.span] for array in start.users))
            plans.append(ShardPlan(self._settings, rows, *common, start.pretraining, warm))
        self.shards.start(plans)


def _stack(arrays: Sequence[Array]) -> Array:
    return arrays[0] if len(arrays) == 1 else np.vstack(arrays)
