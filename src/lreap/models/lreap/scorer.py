"""A trained LREAP: its network, and the vectors that score."""

from dataclasses import dataclass, replace

import numpy as np

from lreap.arrays import Array, Floats, Indices
from lreap.data.matrix import RatingMatrix, indptr_of
from lreap.kernels.autoencoder import activate
from lreap.kernels.sampling import EVERYTHING
from lreap.kernels.simd import aligned_zeros
from lreap.kernels.sparse import sampled_product
from lreap.models.anchors import MixtureScorer
from lreap.models.defaults import mean_rating
from lreap.models.lreap import inputs
from lreap.models.lreap.network import Network
from lreap.models.lreap.settings import Settings
from lreap.training.threads import Threads, spans

# The most entries that `contributions` lays out at once.
_ENTRIES_AT_ONCE = 1_000_000


@dataclass(frozen=True, eq=False)
class LocalScorer(MixtureScorer):
    """The tables hold the encoders' codes, so a new user needs no training."""

    settings: Settings
    network: Network
    mean: float

    @classmethod
    def build(
        cls, settings: Settings, network: Network, matrix: RatingMatrix, threads: Threads
    ) -> "LocalScorer":
        mean, shared = mean_rating(matrix), network.shared
        signal = replace(matrix, values=inputs.encoder_inputs(settings, matrix, mean))
        items = _encode(
            settings,
            signal.transposed(),
            network.users.encoder,
            network.context.item_features,
            shared.dense("item"),
            network.anchors.item_closeness,
            threads,
        )
        items *= settings.scale
        fame = inputs.fame(matrix, np.append(matrix.column_counts, 0))
        offsets = np.append(shared.offsets, np.float32(0)) + shared.fame_weight * fame
        users = _encode_users(settings, network, mean, matrix, threads)
        return cls(network.anchors, *users, items, offsets, settings, network, mean)

    def fold_in(self, histories: RatingMatrix) -> "LocalScorer":
        vectors, closeness = _encode_users(
            self.settings, self.network, self.mean, histories, Threads()
        )
        return replace(self, user_table=vectors, user_closeness=closeness)

    def item_vectors(self) -> Floats:
        """The items' codes, less their mean, which every item would otherwise have in common."""
        codes = self._local(self.item_table[:-1]) / self.item_closeness()[:, None]
        centred: Floats = (codes - codes.mean(axis=0)).reshape(len(codes), -1)
        return centred

    def contributions(self, history: RatingMatrix, item: int) -> Floats:
        """For each rating of a one-row `history`, the item's score less its score without it."""
        size = len(history)
        whole = self.fold_in(history).score_pairs(*np.array([[0], [item]], np.int32))
        without = np.empty(size, np.float32)
        batch = max(_ENTRIES_AT_ONCE // max(size, 1), 1)
        for first in range(0, size, batch):
            left_out = np.arange(first, min(first + batch, size))
            kept = np.arange(size - 1)
            entries = (kept + (kept >= left_out[:, None])).ravel()
            indptr = indptr_of(np.full(len(left_out), size - 1))
            others = RatingMatrix(
                indptr, history.indices[entries], history.values[entries], history.n_columns
            )
            rows = np.arange(len(left_out), dtype=np.int32)
            without[left_out] = self.fold_in(others).score_pairs(rows, np.full_like(rows, item))
        return whole - without

    def neighbourhood_weights(self, users: Indices) -> Floats:
        """How much each user belongs to each neighbourhood, shaped (users, anchors)."""
        closeness = self.user_closeness[users, : self.settings.anchors]
        weights: Floats = closeness / closeness.sum(axis=1, keepdims=True)
        return weights

    def item_closeness(self) -> Floats:
        """Each item's kernel value in each neighbourhood, shaped (items, anchors)."""
        return self.anchors.item_closeness[:-1, : self.settings.anchors]

    def local_scores(self, users: Indices) -> Floats:
        """Each local model's score for every item, averaged over `users` by their closeness."""
        closeness = self.user_closeness[users, : self.settings.anchors]
        member = self._local(self.user_table[users]).sum(axis=0) / closeness.sum(axis=0)
        matches = np.einsum("kt,ikt->ti", member, self._local(self.item_table[:-1]))
        scores: Floats = matches / self.item_closeness().T + self.item_offsets[:-1]
        return scores

    def _local(self, vectors: Floats) -> Floats:
        """Rows as (rows, hidden, anchors), without the padding."""
        return vectors.reshape(len(vectors), self.settings.hidden, -1)[..., : self.settings.anchors]

    def arrays(self) -> dict[str, Array]:
        return self.network.arrays()


def _encode_users(
    settings: Settings, network: Network, mean: float, histories: RatingMatrix, threads: Threads
) -> tuple[Floats, Floats]:
    """Vectors and closeness. Trained and new users take this one path, so they agree to the bit."""
    signal = replace(histories, values=inputs.encoder_inputs(settings, histories, mean))
    closeness = network.anchors.user_closeness(histories)
    features, dense = network.context.user_features(histories), network.shared.dense("user")
    encoder = network.items.encoder
    return _encode(settings, signal, encoder, features, dense, closeness, threads), closeness


def _encode(
    settings: Settings,
    signal: RatingMatrix,
    encoder: Floats,
    features: Floats,
    dense: Floats,
    closeness: Floats,
    threads: Threads,
) -> Floats:
    """The vector of each row of encoder inputs, and then that of an empty row."""
    rows = signal.n_rows + 1
    vectors = aligned_zeros(rows, dense.shape[1])
    drawn = signal.indptr, False, signal.indices, np.zeros(len(signal), np.uint32), EVERYTHING
    cuts = spans(signal.indptr) if threads.count > 1 else [(0, signal.n_rows)]
    threads.map(sampled_product, cuts, *drawn, signal.values, encoder, vectors)
    scales = inputs.row_scales(settings, np.append(signal.row_counts, 0))
    features = inputs.with_one(features)
    activate(0, rows, scales, features, dense, closeness, settings.centre, vectors, vectors)
    return vectors
