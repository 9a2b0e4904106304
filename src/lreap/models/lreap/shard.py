"""The part of an LREAP fit that belongs to a range of users.

Their ratings, weights and optimiser state stay here. Only item-side arrays come in and go out.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lreap.arrays import Array, Floats
from lreap.kernels.autoencoder import scale_by_closeness
from lreap.kernels.folding import TYPICAL_COUNT
from lreap.kernels.reconstruction import reconstruct
from lreap.kernels.sampling import EVERYTHING, Sample
from lreap.kernels.simd import aligned, aligned_zeros
from lreap.kernels.sparse import sampled_product
from lreap.models.anchors import Anchors, normalisers
from lreap.models.layout import Layout, View
from lreap.models.lreap import inputs
from lreap.models.lreap.gibbs import Prior, UserSampler, UserSums
from lreap.models.lreap.network import Weights, random_weights
from lreap.models.lreap.pretraining import Pretraining
from lreap.models.lreap.settings import Settings, Stream
from lreap.models.lreap.spectral_features import SpectralFeatures
from lreap.models.lreap.tower import Tower
from lreap.models.ranking_loss import RankingTerm
from lreap.training.optimisers import Optimiser
from lreap.training.partitioned import RowRange
from lreap.training.threads import Threads
from lreap.training.trainer import Run


class StepSamples(NamedTuple):
    """The ratings that a step's encoders see, and those that it reconstructs."""

    seen: Sample
    reconstructed: Sample


class ItemTables(NamedTuple):
    """What a shard needs of the item side for one step."""

    codes: Floats
    vectors: Floats
    offsets: Floats
    encoder: Floats
    decoder: Floats
    decoder_bias: Floats
    user_dense: Floats


class ItemGradients(NamedTuple):
    """A shard's share of the loss, and of its gradient for the `ItemTables`."""

    loss: Array
    codes: Floats
    offsets: Floats
    encoder: Floats
    decoder: Floats
    decoder_bias: Floats
    user_dense: Floats


@dataclass(frozen=True)
class ShardPlan:
    """All that it takes to build a shard. `weights` are given only for a warm start."""

    settings: Settings
    rows: RowRange
    anchors: Anchors
    context: SpectralFeatures
    mean: float
    mean_gain: float
    seed: int
    normal_scores: Floats
    pretraining: Pretraining | None
    weights: Weights | None

    def __call__(self, threads: Threads) -> "Shard":
        return Shard(self, threads)


class Shard:
    """A step calls `item_sums`, `gradient` and `update`, in that order, and `sweep` for the head.

    The arrays that they return are overwritten by the next step.
    """

    def __init__(self, plan: ShardPlan, threads: Threads) -> None:
        settings = self._settings = plan.settings
        self._threads = threads
        ratings = plan.rows.load()
        layout = self._layout = Layout(ratings, plan.rows.first_entry)
        matrix = layout.matrix
        closeness = plan.anchors.user_closeness(ratings)[:-1]
        self._item_closeness = aligned(plan.anchors.item_closeness[:-1])

        self._inputs = inputs.encoder_inputs(settings, matrix, plan.mean)
        self._item_inputs = self._inputs[layout.item_order]
        self._targets = matrix.values / 5
        self._item_targets = self._targets[layout.item_order]
        user_weights = (matrix.row_counts / TYPICAL_COUNT) ** settings.user_weight
        self._ranking = RankingTerm(
            layout,
            threads,
            inputs.gains(settings, matrix.values) - np.float32(plan.mean_gain),
            margin=settings.margin,
            multipliers=settings.scale * normalisers(closeness, self._item_closeness, matrix),
            user_weights=user_weights,
            level=settings.level,
            shrinkage=inputs.LEVEL_SHRINKAGE,
        )

        first, run = plan.rows.first_row, Run(plan.seed, threads)
        weights = plan.weights or random_weights(
            settings, run, Stream.USERS, first, first + matrix.n_rows, plan.mean
        )
        if plan.pretraining:
            plan.pretraining.move_users(settings, weights.encoder, ratings)
        features = plan.context.user_features(ratings)[:-1]
        self.users = Tower(settings, weights, closeness, features, matrix.row_counts, threads)
        self._optimiser = Optimiser(
            self.users.parameters(),
            threads,
            use_adam=settings.optimiser == "adam",
            averaging=settings.averaging,
        )
        self._sampler = None
        if settings.head_share:
            scaled = inputs.with_one(features / (settings.user_context or 1.0))
            self._sampler = UserSampler(layout, scaled, plan.normal_scores, first, run)
        n_items, width = matrix.n_columns, weights.encoder.shape[1]
        self._item_sums = aligned_zeros(n_items, width)
        self._gradients = ItemGradients(
            loss=np.zeros(()),
            codes=aligned_zeros(n_items, width),
            offsets=aligned_zeros(n_items),
            encoder=aligned_zeros(n_items, width),
            decoder=aligned_zeros(n_items, width),
            decoder_bias=aligned_zeros(*self._item_closeness.shape),
            user_dense=aligned_zeros(settings.context + 1, width),
        )

    def item_sums(self, samples: StepSamples) -> Floats:
        """These users' part of each item's encoder sum."""
        encoder = self.users.encoder.values
        self._product(
            self._layout.by_item, samples.seen, self._item_inputs, encoder, self._item_sums
        )
        return self._item_sums

    def final_item_sums(self) -> Floats:
        """The same of every rating, with the weights to predict from."""
        encoder = self.weights().encoder
        self._product(self._layout.by_item, EVERYTHING, self._item_inputs, encoder, self._item_sums)
        return self._item_sums

    def gradient(self, samples: StepSamples, items: ItemTables, measure: bool) -> ItemGradients:
        """Every gradient but that of the users' encoder, which waits for the other shards."""
        users, gradients, layout = self.users, self._gradients, self._layout
        self._product(layout.by_user, samples.seen, self._inputs, items.encoder, users.codes)
        users.activate(items.user_dense)
        loss = self._ranking.gradient(
            (users.vectors, items.vectors, items.offsets),
            (users.gradients, gradients.codes, gradients.offsets),
            measure=measure,
        )
        self._threads.map(
            scale_by_closeness, layout.by_user.spans, users.closeness, users.gradients
        )
        self._threads.map(
            scale_by_closeness, layout.by_item.spans, self._item_closeness, gradients.codes
        )
        if self._settings.reconstruction:
            loss += self._reconstruct(samples.reconstructed, items)
        gradients.user_dense[:] = users.backpropagate(users.gradients)
        self._product(
            layout.by_item, samples.seen, self._item_inputs, users.gradients, gradients.encoder
        )
        gradients.loss[...] = loss + self._optimiser.penalty() if measure else 0
        return gradients

    def update(
        self,
        samples: StepSamples,
        sum_gradients: Floats,
        number: int,
        rate: float,
        names: tuple[str, ...],
    ) -> None:
        """Finish the gradient, given that of the items' encoder sums, and step `names`."""
        gradient = self.users.encoder.gradient
        self._product(self._layout.by_user, samples.seen, self._inputs, sum_gradients, gradient)
        self._optimiser.update(number, rate, names)

    def sweep(self, number: int, items: Floats, prior: Prior, precision: float) -> UserSums:
        assert self._sampler
        return self._sampler.sweep(number, items, prior, precision)

    def weights(self) -> Weights:
        """The weights to predict from."""
        return Weights(**self._optimiser.results())

    def state(self) -> dict[str, Array]:
        return self._optimiser.state() | (self._sampler.state if self._sampler else {})

    def restore(self, state: dict[str, Array]) -> None:
        for name, array in self.state().items():
            array[...] = state[name]

    def _product(
        self, view: View, sample: Sample, values: Floats, table: Floats, out: Floats
    ) -> None:
        view.map(self._threads, sampled_product, view.hashes, sample, values, table, out)

    def _reconstruct(self, sample: Sample, tables: ItemTables) -> float:
        users, gradients = self.users, self._gradients
        # Dividing by the chance that a rating is sampled keeps the estimate unbiased.
        weight = self._settings.reconstruction / self._settings.reconstruction_share
        user_side = users.for_reconstruction()
        item_side = self._item_closeness, tables.codes, tables.decoder, tables.decoder_bias
        user_gradients = users.gradients, users.decoder.gradient, users.decoder_bias.gradient
        item_gradients = gradients.codes, gradients.decoder, gradients.decoder_bias
        loss = 0.0
        for view, targets, *arrays in (
            (self._layout.by_user, self._targets, user_side, item_side, user_gradients),
            (self._layout.by_item, self._item_targets, item_side, user_side, item_gradients),
        ):
            arguments = view.indptr, view.indices, view.hashes, sample, targets, weight, *arrays
            loss += sum(self._threads.map(reconstruct, view.spans, *arguments))
        return loss
