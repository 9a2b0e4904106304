"""Bayesian probabilistic matrix factorisation (Salakhutdinov and Mnih 2008)."""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from lreap.arrays import Array, Doubles, Floats
from lreap.data.matrix import RatingMatrix
from lreap.kernels.least_squares import score_factor_pairs
from lreap.models.defaults import by_density, filled, mean_rating, rating_std
from lreap.models.explicit.ridge import Prior, posterior_means
from lreap.models.factors import (
    FactorScorer,
    rated_part,
    starting_factors,
    stored_factors,
    with_empty_row,
)
from lreap.storage import StoredArrays
from lreap.training.algorithm import Algorithm
from lreap.training.scorer import Scorer
from lreap.training.settings import setting
from lreap.training.threads import Threads
from lreap.training.trainer import Run, Trainer

# The paper's β₀: how many rows the hyperprior's mean is worth.
_MEAN_STRENGTH = 2.0


@dataclass(frozen=True, kw_only=True)
class BPMF(Algorithm):
    """PMF with Normal-Wishart hyperpriors, by Gibbs sampling. Predictions average the samples."""

    name = "bpmf"
    predicts_ratings = True

    rank: int = setting(int, None, "Factors a user or item.", bounds=(1, 128), search=(2, 12))
    prior_scale: float = setting(
        float,
        None,
        "The hyperprior's W₀⁻¹, as a multiple of the identity. More allows larger factors.",
        bounds=(1e-3, 1e4),
        search=(0.03, 5.0),
    )
    samples: int = setting(
        int, 32, "Samples kept. The model's size grows with them.", bounds=(1, 1_000)
    )
    thinning: int = setting(int, 2, "Gibbs sweeps for each sample kept.", bounds=(1, 1_000))
    burn_in: int = setting(int, 20, "Gibbs sweeps before any is kept.", bounds=(0, 10_000))

    def resolved(self, matrix: RatingMatrix, run: Run) -> Self:
        return filled(
            self,
            rank=by_density(matrix, 5, 12),
            prior_scale=by_density(matrix, 0.2, 0.5) * rating_std(matrix),
        )

    def memory(self, matrix: RatingMatrix) -> int:
        return 32 * len(matrix) + 8 * (self.samples + 4) * (self.rank + 1) * sum(matrix.shape)

    def trainer(self, matrix: RatingMatrix, run: Run) -> Trainer:
        return _Sampler(self, matrix, run)

    def load_scorer(
        self, stored: StoredArrays, by_user: StoredArrays, shape: tuple[int, int]
    ) -> Scorer:
        count, size = self.samples, self.rank + 1
        users, items = stored_factors(stored, by_user, shape, count * self.rank + 1)
        samples = _Samples(
            items,
            stored.take("offsets", np.float32, count, shape[1] + 1),
            stored.take("prior_means", np.float64, count, size),
            stored.take("prior_precisions", np.float64, count, size, size),
        )
        np.linalg.cholesky(samples.prior_precisions)  # refuses what no sampler could have drawn
        return samples.scorer(users)


@dataclass(frozen=True)
class _Samples:
    """StepSamples of the items and of the users' prior. Users are integrated out, draw by draw.

    `items` has the draws' weights side by side, so that one dot product sums over them, and then
    the expected offset. `offsets` are the offsets as they were drawn.
    """

    items: Floats
    offsets: Floats
    prior_means: Doubles
    prior_precisions: Doubles

    def weights(self, number: int) -> slice:
        rank = self.prior_means.shape[1] - 1
        return slice(number * rank, (number + 1) * rank)

    def solve_users(self, histories: RatingMatrix, threads: Threads) -> Floats:
        """Each user's posterior mean under each draw, over the number of draws."""
        rated, rows = rated_part(with_empty_row(histories))
        count = len(self.offsets)
        users = np.zeros((rows.n_rows, self.items.shape[1]), np.float32)
        for number in range(count):
            weights = self.weights(number)
            items = np.column_stack([self.items[rated, weights], self.offsets[number, rated]])
            prior = Prior(self.prior_means[number], self.prior_precisions[number])
            means = posterior_means(rows, items, prior, threads) / count
            users[:, weights] = means[:, :-1]
            users[:, -1] += means[:, -1]
        return users

    def scorer(self, users: Floats) -> FactorScorer:
        return FactorScorer(
            users, self.items, partial(self.solve_users, threads=Threads()), vars(self)
        )


def draw_prior(
    rows: Floats, centre: Doubles, scatter: float, random: np.random.Generator
) -> tuple[Doubles, Doubles]:
    """A mean and a precision for `rows`, from their Normal-Wishart posterior (equation 14)."""
    count, size = rows.shape
    average = rows.mean(axis=0, dtype=np.float64)
    deviations, strength = rows - average, _MEAN_STRENGTH + count
    inverse_scale = scatter * np.eye(size) + deviations.T @ deviations
    inverse_scale += (
        _MEAN_STRENGTH * count / strength * np.outer(average - centre, average - centre)
    )
    # Bartlett's construction of a Wishart draw, with size + count degrees of freedom.
    bartlett = np.tril(random.standard_normal((size, size)), -1)
    np.fill_diagonal(bartlett, np.sqrt(random.chisquare(size + count - np.arange(size))))
    root = np.linalg.cholesky(np.linalg.inv(inverse_scale)) @ bartlett
    mean = (_MEAN_STRENGTH * centre + count * average) / strength
    mean += np.linalg.solve(root.T, random.standard_normal(size)) / np.sqrt(strength)
    return mean, root @ root.T


class _Sampler(Trainer):
    """A step is one Gibbs sweep: the noise, the items' prior, the items, the users' prior, them."""

    def __init__(self, algorithm: BPMF, matrix: RatingMatrix, run: Run) -> None:
        self.steps = algorithm.burn_in + algorithm.samples * algorithm.thinning
        self._algorithm, self._matrix, self._run = algorithm, matrix, run
        self._rows = matrix.rows()
        self._by_user, self._by_item = with_empty_row(matrix), with_empty_row(matrix.transposed())
        rank, count = algorithm.rank, algorithm.samples
        self._item_centre = np.append(np.zeros(rank), mean_rating(matrix))
        self._users = starting_factors(matrix.n_rows, rank, run.random(0))
        self._items = starting_factors(matrix.n_columns, rank, run.random(1))
        self._start_from_pmf()
        self._kept = _Samples(
            np.zeros((matrix.n_columns + 1, count * rank + 1), np.float32),
            np.zeros((count, matrix.n_columns + 1), np.float32),
            np.zeros((count, rank + 1)),
            np.zeros((count, rank + 1, rank + 1)),
        )

    def _start_from_pmf(self) -> None:
        """As the paper does. A chain that starts from noise takes long to find the factors."""
        prior = Prior.ridge(self._algorithm.rank, 5 * rating_std(self._matrix), 5.0)
        item_prior, threads = prior.around(self._item_centre[-1]), self._run.threads
        for _ in range(6):
            self._items = posterior_means(self._by_item, self._users, item_prior, threads)
            self._users = posterior_means(self._by_user, self._items, prior, threads)

    def step(self, number: int) -> None:
        random, matrix, algorithm = self._run.random(2, number), self._matrix, self._algorithm
        errors = matrix.values - score_factor_pairs(
            self._users, self._items, self._rows, matrix.indices
        )
        variance = (1 + np.square(errors).sum(dtype=np.float64)) / random.chisquare(1 + len(errors))

        def draw(
            side: Floats, rows: RatingMatrix, others: Floats, centre: Doubles
        ) -> tuple[Prior, Floats]:
            mean, precision = draw_prior(side[:-1], centre, algorithm.prior_scale, random)
            prior = Prior(mean, precision * variance)
            random.standard_normal(dtype=np.float32, out=side)
            side *= np.sqrt(variance)
            return prior, posterior_means(rows, others, prior, self._run.threads, side)

        _, expected = draw(self._items, self._by_item, self._users, self._item_centre)
        prior, _ = draw(self._users, self._by_user, self._items, np.zeros(algorithm.rank + 1))
        if number < algorithm.burn_in:
            return
        kept = self._kept
        # An offset's conditional mean has the expectation of its draw, with less noise.
        kept.items[:, -1] += expected[:, -1] / (self.steps - algorithm.burn_in)
        sample, phase = divmod(number - algorithm.burn_in, algorithm.thinning)
        if phase == algorithm.thinning - 1:
            kept.items[:, kept.weights(sample)] = self._items[:, :-1]
            kept.offsets[sample] = self._items[:, -1]
            kept.prior_means[sample], kept.prior_precisions[sample] = prior

    def state(self) -> dict[str, Array]:
        return {"user_draw": self._users, "item_draw": self._items, **vars(self._kept)}

    def scorer(self) -> Scorer:
        return self._kept.scorer(self._kept.solve_users(self._matrix, self._run.threads))
