"""A trained LREAP: its network, and the vectors that score."""

from dataclasses import dataclass, replace

import numpy as np

from lreap.arrays import Array, Floats, Indices
from lreap.data.matrix import Counts, RatingMatrix
from lreap.kernels.autoencoder import activate
from lreap.kernels.folding import Encoder, Head, Neighbourhoods, encode_users
from lreap.kernels.sampling import EVERYTHING
from lreap.kernels.simd import LANES, aligned, aligned_zeros, padded
from lreap.kernels.sparse import sampled_product
from lreap.models.anchors import MixtureScorer
from lreap.models.defaults import mean_rating, rating_std
from lreap.models.lreap import inputs
from lreap.models.lreap.network import Network, Weights
from lreap.models.lreap.settings import Settings
from lreap.storage import StoredArrays
from lreap.training.scorer import no_histories
from lreap.training.threads import Threads, spans

# The most ratings that `contributions` leaves out in one call.
_ROWS_AT_ONCE = 2048
_NO_SUMS = np.zeros(0, np.float32)
_USER_TABLES = "table", "closeness", "factors"

# What `encode_users` needs of the network.
UserModel = tuple[Encoder, Neighbourhoods, Head]


@dataclass(frozen=True, eq=False)
class LocalScorer(MixtureScorer):
    """The autoencoders' score, plus <user factors, head table>. A new user needs no training.

    Trained and new users take one path, `encode_users`, so they agree to the bit.
    """

    user_factors: Floats
    head_table: Floats
    settings: Settings
    network: Network
    user_model: UserModel
    # The training ratings' mean and standard deviation.
    moments: tuple[float, float]

    @classmethod
    def build(
        cls, settings: Settings, network: Network, matrix: RatingMatrix, threads: Threads
    ) -> "LocalScorer":
        """Encode every user and item of the training `matrix`."""
        moments = mean_rating(matrix), rating_std(matrix)
        sums = _item_sums(settings, network, matrix, threads)
        scorer = cls.of_items(settings, network, matrix, sums, moments)
        return scorer.with_users(network.users, matrix, threads)

    @classmethod
    def of_items(
        cls,
        settings: Settings,
        network: Network,
        matrix: Counts,
        sums: Floats,
        moments: tuple[float, float],
    ) -> "LocalScorer":
        """A scorer that has only the unknown user, given each item's encoder sum."""
        shared, share = network.shared, settings.head_share
        items = _encode_items(settings, network, matrix, sums)
        items *= settings.scale * (1 - share)
        fame = inputs.fame(matrix, np.append(matrix.column_counts, 0))
        offsets = np.append(shared.offsets, np.float32(0)) + shared.fame_weight * fame
        offsets *= 1 - share
        users = tuple(aligned_zeros(0, each) for each in _user_widths(settings))
        return cls._of_tables(settings, network, moments, users, items, offsets).without_users()

    def with_users(self, weights: Weights, matrix: RatingMatrix, threads: Threads) -> "LocalScorer":
        """With these training users in place of its own."""
        widths = _user_widths(self.settings)
        users = tuple(aligned_zeros(matrix.n_rows + 1, each) for each in widths)
        rows = matrix.indptr, matrix.indices, matrix.values
        cuts = [*spans(matrix.indptr), (matrix.n_rows, matrix.n_rows + 1)]
        threads.map(encode_users, cuts, *rows, *self.user_model, _NO_SUMS, users)
        network = replace(self.network, users=weights)
        items = self.item_table, self.item_offsets
        return self._of_tables(self.settings, network, self.moments, users, *items)

    def without_users(self) -> "LocalScorer":
        weights = Weights(*(array[:0].copy() for array in self.network.users))
        nobody = no_histories(len(self.item_table) - 1).slice_rows(0, 0)
        return self.with_users(weights, nobody, Threads())

    @classmethod
    def load(
        cls, settings: Settings, stored: StoredArrays, by_user: StoredArrays, shape: tuple[int, int]
    ) -> "LocalScorer":
        network, widths = Network.load(settings, stored, by_user, shape), _user_widths(settings)
        users = tuple(
            aligned(by_user.take(name, np.float32, shape[0] + 1, width))
            for name, width in zip(_USER_TABLES, widths, strict=True)
        )
        items = aligned(stored.take("item_table", np.float32, shape[1] + 1, widths[0]))
        offsets = stored.take("item_offsets", np.float32, shape[1] + 1)
        mean, spread = stored.take("moments", np.float64, 2).tolist()
        return cls._of_tables(settings, network, (mean, spread), users, items, offsets)

    @classmethod
    def _of_tables(
        cls,
        settings: Settings,
        network: Network,
        moments: tuple[float, float],
        users: tuple[Floats, ...],
        items: Floats,
        offsets: Floats,
    ) -> "LocalScorer":
        mean, spread = moments
        table, closeness, factors = users
        # Normal scores go back to stars by the ratings' standard deviation.
        head_table = aligned(network.head.table * (settings.head_share * spread))
        mixture = network.anchors, table, closeness, items, offsets
        model = _user_model(settings, network, mean)
        return cls(*mixture, factors, head_table, settings, network, model, moments)

    def score_pairs(self, users: Indices, items: Indices) -> Floats:
        return self._with_factors(users, items, self.user_factors, self.head_table)

    def score_users(self, users: Indices) -> Floats:
        scores = super().score_users(users)
        if len(self.head_table):
            scores += self.user_factors[users] @ self.head_table[:-1].T
        return scores

    def fold_in(self, histories: RatingMatrix) -> "LocalScorer":
        return self._encoded(histories, histories.n_rows + 1, _NO_SUMS)[0]

    def contributions(self, history: RatingMatrix, item: int) -> Floats:
        """For each rating of a one-row `history`, the item's score less its score without it."""
        whole, sums = self._encoded(history, 1, _NO_SUMS)
        effects = whole.score_pairs(*np.array([[0], [item]], np.int32)).repeat(len(history))
        singles = RatingMatrix(np.arange(len(history) + 1), history.indices, history.values, 0)
        for first in range(0, len(history), _ROWS_AT_ONCE):
            part = singles.slice_rows(first, min(first + _ROWS_AT_ONCE, len(history)))
            without, rows = self._encoded(part, len(part), sums)[0], part.rows()
            effects[first : first + len(part)] -= without.score_pairs(
                rows, np.full_like(rows, item)
            )
        return effects

    def _encoded(
        self, histories: RatingMatrix, count: int, whole: Floats
    ) -> tuple["LocalScorer", Floats]:
        """A scorer of the first `count` rows, and the last one's sums. See `encode_users`."""
        table = np.empty((count, self.user_table.shape[1]), np.float32)
        closeness = np.zeros((count, self.user_closeness.shape[1]), np.float32)
        factors = np.empty((count, LANES), np.float32)
        rows = histories.indptr, histories.indices, histories.values
        sums = encode_users(0, count, *rows, *self.user_model, whole, (table, closeness, factors))
        mixture = self.anchors, table, closeness, self.item_table, self.item_offsets
        rest = self.head_table, self.settings, self.network, self.user_model, self.moments
        return LocalScorer(*mixture, factors, *rest), sums

    def item_vectors(self) -> Floats:
        """The items' codes, less their mean, which every item would otherwise have in common."""
        codes = self._local(self.item_table[:-1]) / self.item_closeness()[:, None]
        centred: Floats = (codes - codes.mean(axis=0)).reshape(len(codes), -1)
        return centred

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
        if len(self.head_table):
            factors = (closeness / closeness.sum(axis=0)).T @ self.user_factors[users]
            scores += factors @ self.head_table[:-1].T
        return scores

    def _local(self, vectors: Floats) -> Floats:
        """Rows as (rows, hidden, anchors), without the padding."""
        return vectors.reshape(len(vectors), self.settings.hidden, -1)[..., : self.settings.anchors]

    def arrays(self) -> dict[str, Array]:
        tables = {"item_table": self.item_table, "item_offsets": self.item_offsets}
        return self.network.arrays() | tables | {"moments": np.array(self.moments)}

    def user_arrays(self) -> dict[str, Array]:
        tables = self.user_table, self.user_closeness, self.user_factors
        return self.network.user_arrays() | dict(zip(_USER_TABLES, tables, strict=True))


def _user_widths(settings: Settings) -> tuple[int, int, int]:
    """The columns of each of `_USER_TABLES`."""
    return settings.hidden * padded(settings.anchors), padded(settings.anchors), LANES


def _user_model(settings: Settings, network: Network, mean: float) -> UserModel:
    anchors, plain = network.anchors, np.ascontiguousarray
    dense = network.shared.dense("user")
    weights = network.items.encoder, dense, plain(network.context.projection)
    rules = mean, settings.contrast, settings.midpoint, settings.row_scaling, settings.centre
    shape = anchors.least_norm, anchors.width, anchors.kernel == "gaussian"
    neighbourhoods = plain(anchors.projection), plain(anchors.user_anchors), *shape
    return (*weights, *rules), neighbourhoods, (*network.head,)


def _item_sums(
    settings: Settings, network: Network, matrix: RatingMatrix, threads: Threads
) -> Floats:
    values = inputs.encoder_inputs(settings, matrix, mean_rating(matrix))
    signal = replace(matrix, values=values).transposed()
    sums = aligned_zeros(matrix.n_columns, network.users.encoder.shape[1])
    every = signal.indptr, False, signal.indices, np.zeros(len(signal), np.uint32), EVERYTHING
    threads.map(
        sampled_product, spans(signal.indptr), *every, signal.values, network.users.encoder, sums
    )
    return sums


def _encode_items(settings: Settings, network: Network, matrix: Counts, sums: Floats) -> Floats:
    """The vector of each item, and then that of an unknown one."""
    vectors = aligned(np.pad(sums, [(0, 1), (0, 0)]))
    scales = inputs.row_scales(settings, np.append(matrix.column_counts, 0))
    dense = inputs.with_one(network.context.item_features), network.shared.dense("item")
    closeness = network.anchors.item_closeness
    activate(0, len(vectors), scales, *dense, closeness, settings.centre, vectors, vectors)
    return vectors
