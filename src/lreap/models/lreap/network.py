"""Everything that an LREAP fit learns: how it starts, is stored and is carried into an update."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from lreap.arrays import UNKNOWN, Array, Floats, Indices
from lreap.data.matrix import RatingMatrix
from lreap.kernels.simd import padded
from lreap.models.anchors import Anchors
from lreap.models.defaults import mean_rating
from lreap.models.lreap.settings import Settings, Stream
from lreap.models.lreap.spectral_features import SpectralFeatures
from lreap.storage import StoredArrays, nested
from lreap.training.trainer import Run

# Rows that share a random stream, so that a row starts the same in whichever shard it falls.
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

    @classmethod
    def initial(cls, settings: Settings, matrix: RatingMatrix, run: Run) -> "Network":
        """The network before training, with no rows for the users: those belong to the shards."""
        mean, n_items = mean_rating(matrix), matrix.n_columns
        neighbourhoods = settings.anchors, settings.kernel, settings.width
        lengths = settings.user_context, settings.item_context
        return cls(
            Anchors.draw(matrix, *neighbourhoods, run.random(Stream.ANCHORS)),
            SpectralFeatures.find(matrix, settings.context, lengths, run.random(Stream.CONTEXT)),
            random_weights(settings, run, Stream.USERS, 0, 0, mean),
            random_weights(settings, run, Stream.ITEMS, 0, n_items, mean),
            Shared(*(np.zeros(shape, np.float32) for shape in _shared_shapes(settings, n_items))),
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
        )

    def arrays(self) -> dict[str, Array]:
        return (
            nested("anchors", self.anchors.arrays())
            | nested("context", vars(self.context))
            | nested("users", self.users._asdict())
            | nested("items", self.items._asdict())
            | self.shared._asdict()
        )

    @classmethod
    def load(cls, settings: Settings, stored: StoredArrays, matrix: RatingMatrix) -> "Network":
        models, n_items = padded(settings.anchors), matrix.n_columns
        widths = settings.hidden * models, settings.hidden * models, models

        def weights(folder: str, rows: int) -> "Weights":
            take, shapes = stored.under(folder).take, zip(Weights._fields, widths, strict=True)
            return Weights(*(take(name, np.float32, rows, width) for name, width in shapes))

        neighbourhoods = settings.anchors, settings.kernel, settings.width
        shapes = zip(Shared._fields, _shared_shapes(settings, n_items), strict=True)
        return cls(
            Anchors.load(stored.under("anchors"), n_items, *neighbourhoods),
            SpectralFeatures.load(stored.under("context"), n_items, settings.context),
            weights("users", matrix.n_rows),
            weights("items", n_items),
            Shared(*(stored.take(name, np.float32, *shape) for name, shape in shapes)),
        )


def random_weights(
    settings: Settings, run: Run, stream: Stream, first: int, last: int, mean: float
) -> Weights:
    """Starting weights for rows `first` to `last`."""
    models = padded(settings.anchors)
    drawn = np.zeros((2, last - first, settings.hidden, models), np.float32)
    for start in range(first - first % _STREAM_ROWS, last, _STREAM_ROWS):
        low, high = max(start, first), min(start + _STREAM_ROWS, last)
        shape = (high - start, 2, settings.hidden, settings.anchors)
        block = run.random(stream, start).standard_normal(shape, np.float32)[low - start :]
        drawn[:, low - first : high - first, :, : settings.anchors] = block.swapaxes(0, 1)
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
