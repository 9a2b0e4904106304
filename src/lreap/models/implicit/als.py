"""Implicit alternating least squares (Hu, Koren and Volinsky 2008).

A rated pair has target 1 and confidence a · stars / 5; any other has target 0 and confidence 1.
"""

from dataclasses import dataclass

import numpy as np

from lreap.arrays import Floats, Indices, Offsets
from lreap.data.matrix import RatingMatrix
from lreap.kernels.interest import refine_rows
from lreap.kernels.simd import aligned, aligned_zeros
from lreap.models.svd import leading_vectors, principal_axes
from lreap.training.threads import Threads, spans
from lreap.training.trainer import Run

# Steps of conjugate gradients, from the last sweep's vector and from nothing.
WARM_STEPS, COLD_STEPS = 2, 5
_START_STREAM = 7001


@dataclass(frozen=True, eq=False)
class Factors:
    """Item vectors, rotated so that their penalised Gram matrix is the diagonal `spectrum`.

    Users' vectors are not kept: solving for one is as quick as scoring the catalogue with it.
    """

    items: Floats
    spectrum: Floats
    confidence: float

    def users(self, histories: RatingMatrix) -> Floats:
        """The vector of each user with such a history."""
        vectors = np.zeros((histories.n_rows, self.items.shape[1]), np.float32)
        refine_rows(0, histories.n_rows, *self._problem(histories), COLD_STEPS, vectors)
        return vectors

    def refine(self, side: RatingMatrix, vectors: Floats, threads: Threads) -> None:
        threads.map(refine_rows, spans(side.indptr), *self._problem(side), WARM_STEPS, vectors)

    def _problem(
        self, side: RatingMatrix
    ) -> tuple[Offsets, Indices, Floats, float, Floats, Floats]:
        return side.indptr, side.indices, side.values, self.confidence, self.items, self.spectrum


def shortness(matrix: RatingMatrix) -> float:
    """1 if users have ten ratings or fewer on average, and falling towards 0 as they have more."""
    return min(10 * matrix.n_rows / len(matrix), 1.0) ** 2


class ImplicitALS:
    """Fits `Factors` to one matrix, with the confidence and the level of noise that suit it."""

    def __init__(self, matrix: RatingMatrix, run: Run) -> None:
        self._matrix, self._by_item, self._run = matrix, matrix.transposed(), run
        counts = matrix.column_counts.astype(np.float64)
        # The share of users who rated a typical rating's item. The rarer, the more a rating says.
        reach = counts @ counts / len(matrix) / matrix.n_rows
        plain = float(np.clip(1.3 / np.sqrt(reach), 2, 40))
        # A short history leaves out most of what its user has tried, so its zeros say less.
        boost = min(1 + 7 * shortness(matrix), 80 / plain)
        self.confidence = plain * boost
        # The penalty removes the components whose singular value is below it. This is about the
        # largest singular value of a matrix with the same counts and no pattern.
        lengths = np.sqrt(len(matrix) / np.array(matrix.shape))
        self._noise = float(plain * boost**0.65 * matrix.values.mean() / 5 * lengths.sum())

    def start(self, width: int) -> Floats:
        """Item vectors near the leading singular vectors, strongest first."""
        weights = self._matrix.csr(self._matrix.values * np.float32(self.confidence / 5))
        sizes, vectors = leading_vectors(weights, width, 2, self._run.random(_START_STREAM))
        start: Floats = vectors * np.sqrt(sizes / self.confidence)
        return start

    def fit(self, items: Floats, shrinkage: float, sweeps: int) -> Factors:
        """Improve item vectors, under a penalty of `shrinkage` times the level of noise."""
        users = aligned_zeros(self._matrix.n_rows, items.shape[1])
        for _ in range(sweeps):
            fixed, users = self._rotated(items, users, shrinkage)
            fixed.refine(self._matrix, users, self._run.threads)
            fixed, items = self._rotated(users, fixed.items, shrinkage)
            fixed.refine(self._by_item, items, self._run.threads)
            users = fixed.items
        return self._rotated(items, users[:0], shrinkage)[0]

    def _rotated(self, fixed: Floats, free: Floats, shrinkage: float) -> tuple[Factors, Floats]:
        powers, rotation = principal_axes(fixed)
        # Components that the penalty has all but removed would decay into slow subnormal numbers.
        rotation *= powers > 1e-9 * powers[0]
        spectrum = np.maximum(powers, 0) + np.float32(shrinkage * self._noise)
        return Factors(aligned(fixed @ rotation), spectrum, self.confidence), free @ rotation
