"""Everything that an LREAP fit learns: how it starts, is stored and is carried into an update."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from lreap.arrays import UNKNOWN, Array, Floats, Indices
from lreap.data.matrix import RatingMatrix
from lreap.kernels.simd import padded
from lreap.models.anchors import Anchors
from lreap.models.defaults import mean_rating
from lreap.models.lreap.head import Head
from lreap.models.lreap.pretraining import Pretraining
from lreap.models.lreap.settings import Settings, Stream
from lreap.models.lreap.spectral_features import SpectralFeatures
from lreap.storage import StoredArrays, nested
from lreap.training.trainer import Run

# Rows that share a random stream.
_STREAM_ROWS = 1024


class Weights(NamedTuple):
    """The weights that have a row for each user, or for each item.

    A row's `encoder` weights carry its ratings into the *other* side's codes, and its `decoder`
    weights rebuild those ratings from them: the users hold the paper's E^U, D^U and c^U.
    """

    encoder: Floats
    decoder: Floats
    decoder_bias: Floats

    def reindexed(self, old_rows: Indices, mean: float) -> "Weights":
        """The given rows. An `UNKNOWN` one is new, and starts with no effect."""
        carried = Weights(*(array[old_rows] for array in self))
        for array, blank in zip(carried, (0, 0, _neutral_bias(mean)), strict=True):
            array[old_rows == UNKNOWN] = blank
        return carried


class Shared(NamedTuple):
    """The small weights. The hidden biases are the paper's b^U and b^I."""

    user_bias: Floats
    item_bias: Floats
    user_context: Floats
    item_context: Floats
    offsets: Floats
    fame_weight: Floats

    def dense(self, side: Literal["user", "item"]) -> Floats:
        """The weights of a side's dense inputs: a constant 1, and then the context."""
        return np.vstack([getattr(self, f"{side}_bias"), getattr(self, f"{side}_context")])


@dataclass(frozen=True, eq=False)
class Network:
    anchors: Anchors
    context: SpectralFeatures
    users: Weights
    items: Weights
    shared: Shared
    head: Head
    # Only before training.
    pretraining: Pretraining | None = None

    @classmethod
    def initial(cls, settings: Settings, matrix: RatingMatrix, run: Run) -> "Network":
        """The network before training, in which the users have no rows yet."""
        mean, n_items = mean_rating(matrix), matrix.n_columns
        neighbourhoods = settings.anchors, settings.kernel, settings.width
        users = random_weights(settings, run, Stream.USERS, 0, 0, mean)
        items = random_weights(settings, run, Stream.ITEMS, 0, n_items, mean)
        pretraining = None
        if settings.pretraining:
            pretraining = Pretraining.find(settings, matrix, run.random(Stream.PRETRAINING))
            pretraining.move_items(settings, items.encoder)
        lengths = settings.user_context, settings.item_context
        return cls(
            Anchors.draw(matrix, *neighbourhoods, run.random(Stream.ANCHORS)),
            SpectralFeatures.find(matrix, settings.context, lengths, run.random(Stream.CONTEXT)),
            users,
            items,
            Shared(*(np.zeros(shape, np.float32) for shape in _shared_shapes(settings, n_items))),
            Head.absent(),
            pretraining,
        )

    def reindexed(self, old_users: Indices, old_items: Indices, mean: float) -> "Network":
        """This network for other users and items, given their positions in it or `UNKNOWN`."""
        offsets = np.append(self.shared.offsets, np.float32(0))[old_items]
        return Network(
            self.anchors.reindexed(old_items),
            self.context.reindexed(old_items),
            self.users.reindexed(old_users, mean),
            self.items.reindexed(old_items, mean),
            self.shared._replace(offsets=offsets),
            self.head.reindexed(old_items),
        )

    def arrays(self) -> dict[str, Array]:
        return (
            nested("anchors", self.anchors.arrays())
            | nested("context", vars(self.context))
            | nested("items", self.items._asdict())
            | self.shared._asdict()
            | nested("head", self.head._asdict() if len(self.head.table) else {})
        )

    def user_arrays(self) -> dict[str, Array]:
        return nested("weights", self.users._asdict())

    @classmethod
    def load(
        cls, settings: Settings, stored: StoredArrays, by_user: StoredArrays, shape: tuple[int, int]
    ) -> "Network":
        models, n_items = padded(settings.anchors), shape[1]
        widths = settings.hidden * models, settings.hidden * models, models

        def weights(folder: StoredArrays, rows: int) -> "Weights":
            shapes = zip(Weights._fields, widths, strict=True)
            return Weights(*(folder.take(name, np.float32, rows, width) for name, width in shapes))

        neighbourhoods = settings.anchors, settings.kernel, settings.width
        shapes = zip(Shared._fields, _shared_shapes(settings, n_items), strict=True)
        head = Head.absent()
        if settings.head_share:
            head = Head.load(stored.under("head"), n_items, settings.context)
        return cls(
            Anchors.load(stored.under("anchors"), n_items, *neighbourhoods),
            SpectralFeatures.load(stored.under("context"), n_items, settings.context),
            weights(by_user.under("weights"), shape[0]),
            weights(stored.under("items"), n_items),
            Shared(*(stored.take(name, np.float32, *sizes) for name, sizes in shapes)),
            head,
        )


def row_normals(
    run: Run, key: tuple[int, ...], first: int, last: int, shape: tuple[int, ...]
) -> Floats:
    """Standard normal noise for rows `first` to `last`, the same in whichever shard a row falls."""
    noise = np.empty((last - first, *shape), np.float32)
    for start in range(first - first % _STREAM_ROWS, last, _STREAM_ROWS):
        low, high = max(start, first), min(start + _STREAM_ROWS, last)
        block = run.random(*key, start).standard_normal((high - start, *shape), np.float32)
        noise[low - first : high - first] = block[low - start :]
    return noise


def random_weights(
    settings: Settings, run: Run, stream: Stream, first: int, last: int, mean: float
) -> Weights:
    """Starting weights for rows `first` to `last`."""
    models = padded(settings.anchors)
    drawn = np.zeros((2, last - first, settings.hidden, models), np.float32)
    shape = 2, settings.hidden, settings.anchors
    drawn[..., : settings.anchors] = row_normals(run, (stream,), first, last, shape).swapaxes(0, 1)
    drawn *= settings.spread
    encoder, decoder = drawn.reshape(2, last - first, settings.hidden * models)
    bias = np.full((last - first, models), _neutral_bias(mean), np.float32)
    return Weights(encoder, decoder, bias)


def _neutral_bias(mean: float) -> float:
    """The decoder bias that rebuilds the mean rating."""
    target = np.clip(mean / 5, 0.01, 0.99)
    return float(np.log(target / (1 - target)))


def _shared_shapes(settings: Settings, n_items: int) -> list[tuple[int, ...]]:
    width = settings.hidden * padded(settings.anchors)
    context = (settings.context, width)
    return [(width,), (width,), context, context, (n_items,), (1,)]
