"""The head's Gibbs sampler. A shard draws its users, and the trainer draws everything else.

A row is `RANK` factors and then an offset.
"""

from typing import NamedTuple

import numpy as np

from lreap.arrays import Array, Doubles, Floats, Offsets
from lreap.data.matrix import Counts
from lreap.kernels.regression import PACKED, gram_rows, sample_rows
from lreap.kernels.simd import LANES, aligned_zeros
from lreap.models.layout import Layout
from lreap.models.lreap.head import RANK, Head, grades, regression_table
from lreap.models.lreap.inputs import with_one
from lreap.models.lreap.network import Network, row_normals
from lreap.models.lreap.settings import Settings, Stream
from lreap.models.svd import principal_axes
from lreap.storage import nested
from lreap.training.shards import Shards
from lreap.training.threads import Threads
from lreap.training.trainer import Run

# The widths of what a user hands on to the next sweep: the row, and its ratings' weight.
USER_STATE = {"draws": RANK + 1, "noise_weights": 1}
# Over-relaxed draws explore about as much as three times as many plain ones.
_RELAXATION = 0.75
# The hyperpriors count as one row, and one feature's weight, with these squares.
_ROW_SCATTER, _WEIGHT_SCATTER = 0.15, 0.08
# A user's noise level is shrunk towards everyone's as if by so many ratings.
_NOISE_SHRINKAGE = 10
_START_PRECISION = 10.0
# The priors stay as they start for so many sweeps, or they would shrink to fit random factors.
_SETTLING = 3
_MOST_BURN_IN = 40
_SPAN_ROWS = 1024


class Prior(NamedTuple):
    """row ~ N(features @ weights, 1 / precisions), and weights ~ N(0, 1 / weight_precisions)."""

    weights: Doubles
    precisions: Doubles
    weight_precisions: Doubles

    @classmethod
    def initial(cls, n_features: int) -> "Prior":
        return cls(np.zeros((n_features, RANK + 1)), *np.full((2, RANK + 1), _START_PRECISION))

    def redraw(self, moments: Doubles, random: np.random.Generator) -> None:
        """Draw it again in place, given the Gram matrix of the rows' (features, factors)."""
        size = len(self.weights)
        features, cross = moments[:size, :size], moments[:size, size:]
        # The first feature is 1, and its weight has a fixed, wide prior.
        ridges = np.where(np.arange(size) > 0, self.weight_precisions[:, None], 1.0)
        system = self.precisions[:, None, None] * features + ridges[:, :, None] * np.eye(size)
        noise = np.linalg.cholesky(system) @ random.standard_normal((RANK + 1, size, 1))
        weights = np.linalg.solve(system, (cross * self.precisions).T[..., None] + noise)[..., 0].T
        residuals = np.diag(moments)[size:] + (weights * (features @ weights - 2 * cross)).sum(0)
        squares = np.square(weights[1:]).sum(axis=0)
        self.weights[:] = weights
        self.precisions[:] = random.chisquare(moments[0, 0] + 1, RANK + 1) / (
            residuals + _ROW_SCATTER
        )
        self.weight_precisions[:] = random.chisquare(size, RANK + 1) / (squares + _WEIGHT_SCATTER)

    def redraw_rows(
        self,
        number: int,
        features: Floats,
        grams: Floats,
        weights: Floats,
        noise: Floats,
        draws: Floats,
        threads: Threads,
    ) -> tuple[Floats, Floats]:
        """Draw `draws` again in place. Returns their posterior means and their squared errors."""
        means, squares = features @ self.weights.astype(np.float32), np.empty_like(weights)
        cuts = [(at, min(at + _SPAN_ROWS, len(means))) for at in range(0, len(means), _SPAN_ROWS)]
        rule = self.precisions.astype(np.float32), _RELAXATION if number >= _SETTLING else 0.0
        threads.map(sample_rows, cuts, grams, weights, *rule, noise, means, draws, squares)
        return means, squares


class UserSums(NamedTuple):
    """What the rest of a sweep needs of a shard's users."""

    item_grams: Floats
    moments: Doubles
    squares: Doubles


class UserSampler:
    def __init__(
        self, layout: Layout, features: Floats, scores: Floats, first_user: int, run: Run
    ) -> None:
        self._layout, self._features, self._first, self._run = layout, features, first_user, run
        self._targets = scores[grades(layout.matrix.values)]
        self._item_targets = self._targets[layout.item_order]
        self._grams = aligned_zeros(len(features), PACKED)
        self._item_grams = aligned_zeros(layout.matrix.n_columns + 1, PACKED)
        shapes = USER_STATE.items()
        self.state = {name: np.ones((len(features), width), np.float32) for name, width in shapes}

    def sweep(self, number: int, items: Floats, prior: Prior, precision: float) -> UserSums:
        layout, threads, first = self._layout, self._run.threads, self._first
        key, last = (Stream.HEAD_USERS, number), first + len(self._features)
        noise = row_normals(self._run, key, first, last, (RANK + 2,))
        draws, weights = self.state["draws"], self.state["noise_weights"][:, 0]
        layout.by_user.map(threads, gram_rows, self._targets, regression_table(items), self._grams)
        rows = self._features, self._grams, precision * weights, noise, draws
        squares = prior.redraw_rows(number, *rows, threads)[1]
        if number >= _SETTLING:
            counts = layout.matrix.row_counts + _NOISE_SHRINKAGE
            weights[:] = _chisquare(counts, noise[:, -1]) / (precision * squares + _NOISE_SHRINKAGE)
        table = regression_table(draws)
        table *= np.sqrt(weights)[:, None]
        layout.by_item.map(threads, gram_rows, self._item_targets, table, self._item_grams)
        total = np.array([weights.astype(np.float64) @ squares])
        return UserSums(self._item_grams, _moments(self._features, draws), total)


class HeadSampler:
    """Draws the items and the priors, and keeps a running summary of the samples."""

    def __init__(
        self, settings: Settings, matrix: Counts, scores: Floats, run: Run, start: Network
    ) -> None:
        self._run, self._n_ratings = run, len(matrix)
        self._burn_in = min(settings.steps * settings.head_sweeps // 5, _MOST_BURN_IN)
        self.normal_scores = scores
        self._user_scale = settings.user_context or 1.0
        roots = np.sqrt(np.append(matrix.column_counts, 0))
        popularity = roots * len(matrix) / (roots**3).sum()
        spectral = start.context.item_features / (settings.item_context or 1.0)
        self._features = with_one(np.column_stack([spectral, popularity]).astype(np.float32))
        self._user_prior = Prior.initial(settings.context + 1)
        self._item_prior = Prior.initial(settings.context + 2)
        self._precision = np.ones(1)

        size = matrix.n_columns + 1
        self._items = 0.3 * run.random(Stream.HEAD).standard_normal((size, RANK + 1), np.float32)
        self._items[:, RANK] = 0
        if len(old := start.head.table):
            self._items[:, :RANK] = 0.1 * self._items[:, :RANK] + 2 * old[:, :RANK]
            self._items[:, RANK] = -old[:, -1]
        # Sums over the samples: a root of the covariance of a new user's scores, the weights of
        # their features in the scores' mean, and (1, the noise's variance, the offset's variance).
        self._root = np.zeros((size, RANK), np.float32)
        self._mean = np.zeros((size, settings.context + 1), np.float32)
        self._totals = np.zeros(3)

    def sweep(self, number: int, shards: Shards) -> None:
        random, users = self._run.random(Stream.HEAD, number), self._user_prior
        sums: UserSums = shards.total("sweep", number, self._items, users, self._precision.item())
        if number >= _SETTLING:
            self._precision[:] = random.chisquare(self._n_ratings + 1) / (sums.squares + 1)
            users.redraw(sums.moments, random)
        noise = random.standard_normal(self._items.shape, np.float32)
        weights = np.full(len(noise), self._precision.item(), np.float32)
        rows = self._features, sums.item_grams, weights, noise, self._items
        means = self._item_prior.redraw_rows(number, *rows, self._run.threads)[0]
        if number >= _SETTLING:
            self._item_prior.redraw(_moments(self._features[:-1], self._items[:-1]), random)
        if number >= self._burn_in:
            self._keep(means)

    def _keep(self, items: Floats) -> None:
        """Add a sample to the sums. Samples differ by rotations, to which these are blind."""
        prior, factors = self._user_prior, items[:, :RANK]
        weights, deviations = prior.weights.astype(np.float32), prior.precisions[:RANK] ** -0.5
        self._mean += factors @ weights[:, :RANK].T + weights[:, RANK]
        self._mean[:, 0] += items[:, RANK]
        root = np.hstack([self._root, factors * deviations.astype(np.float32)])
        self._root[:] = root @ principal_axes(root)[1][:, :RANK]
        self._totals += 1, 1 / self._precision.item(), 1 / prior.precisions[RANK]

    def state(self) -> dict[str, Array]:
        return {
            "draw": self._items,
            "precision": self._precision,
            "root": self._root,
            "mean": self._mean,
            "totals": self._totals,
            **nested("users", self._user_prior._asdict()),
            **nested("items", self._item_prior._asdict()),
        }

    def head(self) -> Head:
        count, noise, offset_variance = self._totals
        mean = self._mean / count
        table = regression_table(np.column_stack([self._root / np.sqrt(count), mean[:, 0]]))
        weights = np.zeros((mean.shape[1] - 1, LANES), np.float32)
        weights[:, :-1] = np.linalg.lstsq(table[:, :-1], mean[:, 1:], rcond=1e-3)[0].T
        precisions = np.append(np.full(RANK, noise / count), noise / offset_variance)
        weights /= self._user_scale
        return Head(table, self.normal_scores, weights, precisions.astype(np.float32))


def _moments(features: Floats, rows: Floats) -> Doubles:
    both = np.hstack([features, rows], dtype=np.float64)
    return both.T @ both


def _chisquare(degrees: Offsets, normal: Floats) -> Doubles:
    """By Wilson and Hilferty's cube, which takes one normal a user, whatever the shard."""
    variance = 2 / (9 * degrees)
    return np.asarray(degrees * np.maximum(1 - variance + normal * np.sqrt(variance), 0.1) ** 3)
