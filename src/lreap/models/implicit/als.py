"""Implicit alternating least squares (Hu, Koren and Volinsky 2008).

A rated pair has target 1 and confidence a · stars / 5; any other has target 0 and confidence 1.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from lreap.arrays import Array, Floats, Indices, Mask, Offsets
from lreap.data.matrix import Counts, RatingMatrix
from lreap.errors import ModelFileError
from lreap.kernels.implicit import apply_rows, refine_rows
from lreap.kernels.simd import LANES, aligned, aligned_zeros, padded
from lreap.kernels.sparse import pair_dots
from lreap.models.defaults import filled
from lreap.models.implicit.base import ImplicitAlgorithm, ItemModel
from lreap.models.svd import axes_of, gram_of, leading_vectors
from lreap.storage import StoredArrays
from lreap.training.partitioned import PartitionedMatrix
from lreap.training.partitions import Partitions
from lreap.training.settings import setting
from lreap.training.threads import Threads, spans
from lreap.training.trainer import Run

# Steps of conjugate gradients, from the last sweep's vector and from nothing.
WARM_STEPS, COLD_STEPS = 2, 5
_START_STREAM = 7001


@dataclass(frozen=True, eq=False)
class ItemFactors(ItemModel):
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
        problem = *self._problem(side), WARM_STEPS, vectors
        threads.distribute(refine_rows, spans(side.indptr), *problem)

    def scores(self, histories: RatingMatrix) -> Floats:
        return self.users(histories) @ self.items.T

    def pair_scores(self, histories: RatingMatrix, rows: Indices, items: Indices) -> Floats:
        return pair_dots(self.users(histories), rows, self.items, items)

    def arrays(self) -> dict[str, Array]:
        confidence = np.array([self.confidence])
        arrays = {"items": self.items, "spectrum": self.spectrum, "confidence": confidence}
        has_vector = np.count_nonzero(self.items, axis=1) > 0
        if has_vector.all():
            return arrays
        return arrays | {"items": self.items[has_vector], "has_vector": has_vector}

    def widened(self, n_items: int) -> "ItemFactors":
        return replace(self, items=spread(self.items, np.arange(n_items) < len(self.items)))

    @classmethod
    def load(cls, stored: StoredArrays, n_items: int) -> "ItemFactors":
        has_vector = np.ones(n_items, np.bool_)
        if "has_vector" in stored:
            has_vector = stored.take("has_vector", np.bool_, n_items)
        items = stored.take("items", np.float32, int(has_vector.sum()), None)
        spectrum = stored.take("spectrum", np.float32, items.shape[1])
        (confidence,) = stored.take("confidence", np.float64, 1).tolist()
        if not len(spectrum) or len(spectrum) % LANES or min(spectrum.min(), confidence) <= 0:
            raise ModelFileError("its item factors have the wrong width, or a weight below zero")
        return cls(spread(items, has_vector), spectrum, confidence)

    def _problem(
        self, side: RatingMatrix
    ) -> tuple[Offsets, Indices, Floats, float, Floats, Floats]:
        return side.indptr, side.indices, side.values, self.confidence, self.items, self.spectrum


def spread(vectors: Floats, places: Mask) -> Floats:
    """An aligned table with the vectors in the marked rows, and zeros in the others."""
    table = aligned_zeros(len(places), vectors.shape[1])
    table[places] = vectors
    return table


def shortness(matrix: Counts) -> float:
    """1 if users have ten ratings or fewer on average, and falling towards 0 as they have more."""
    return min(10 * matrix.n_rows / len(matrix), 1.0) ** 2


def default_rank(n_pairs: float) -> int:
    return LANES if n_pairs < 20_000 else 64 if n_pairs < 3_000_000 else 128


def default_shrinkage(matrix: Counts) -> float:
    """The usual penalty, as a multiple of the level of noise."""
    return float(0.75 + 0.55 * shortness(matrix) ** 0.5)


def confidence_and_noise(matrix: PartitionedMatrix) -> tuple[float, float]:
    """The confidence that suits a matrix, and the penalty that would remove pure noise from it."""
    counts = matrix.column_counts.astype(np.float64)
    # The share of users who rated a typical rating's item. The rarer, the more a rating says.
    reach = counts @ counts / len(matrix) / matrix.n_rows
    plain = float(np.clip(1.3 / np.sqrt(reach), 2, 40))
    # A short history leaves out most of what its user has tried, so its zeros say less.
    boost = min(1 + 7 * shortness(matrix), 80 / plain)
    # The penalty removes the components whose singular value is below it. This is about the
    # largest singular value of a matrix with the same counts and no pattern.
    lengths = np.sqrt(len(matrix) / np.array(matrix.shape))
    return plain * boost, float(plain * boost**0.65 * matrix.mean / 5 * lengths.sum())


class ImplicitALS:
    """Fits `ItemFactors` to one matrix. Users' vectors stay with their partitions."""

    def __init__(self, matrix: PartitionedMatrix, confidence: float, run: Run) -> None:
        self._matrix = matrix
        self._by_item = matrix.parts.map(RatingMatrix.transposed)
        self._confidence = confidence
        self._run = run

    def start(self, rank: int) -> Floats:
        """Item vectors near the leading singular vectors, strongest first."""
        sizes, vectors = leading_vectors(self._matrix, rank, 2, self._run.random(_START_STREAM))
        # Those of the confidences, which are stars / 5 times that of a top rating, are so scaled.
        start: Floats = vectors * np.sqrt(sizes / 5)
        return start

    def fit(self, items: Floats, penalty: float, sweeps: int) -> ItemFactors:
        """Improve item vectors. Zero columns fill them up to a multiple of `LANES`."""
        items = np.pad(items, [(0, 0), (0, padded(items.shape[1]) - items.shape[1])])
        users: Partitions[Floats] | None = None
        for _ in range(sweeps):
            factors, rotation = self._factors(items, penalty)
            users = self._matrix.parts.map(_refined, users, rotation, factors, self._run.threads)
            spectrum, rotation = _diagonalised(users.total(gram_of), penalty)
            users = users.map(_rotated, rotation)
            items = self._refined_items(factors.items @ rotation, users, spectrum)
        return self._factors(items, penalty)[0]

    def _factors(self, items: Floats, penalty: float) -> tuple[ItemFactors, Floats]:
        spectrum, rotation = _diagonalised(gram_of(items), penalty)
        return ItemFactors(_rotated(items, rotation), spectrum, self._confidence), rotation

    def _refined_items(self, items: Floats, users: Partitions[Floats], spectrum: Floats) -> Floats:
        """The conjugate gradients of `refine_rows`, with each pass a sum over the partitions."""

        def image_of(vectors: Floats, pull: float) -> Floats:
            problem = users, self._confidence, pull, vectors, self._run.threads
            image = self._by_item.total(_applied, *problem)
            image += spectrum * vectors
            return image

        residual = -image_of(items, 1.0)
        direction = np.zeros_like(items)
        previous = np.ones((len(items), 1), np.float32)
        for _ in range(WARM_STEPS):
            eased = residual / spectrum
            error = _row_dots(residual, eased)
            direction *= _ratio(error, previous)
            direction += eased
            image = image_of(direction, 0.0)
            length = _ratio(error, _row_dots(direction, image))
            items += length * direction
            residual -= length * image
            previous = error
        return items


def _diagonalised(gram: Array, penalty: float) -> tuple[Floats, Floats]:
    """The penalised Gram matrix as a diagonal, and the rotation that makes it one."""
    powers, rotation = axes_of(gram)
    # Components that the penalty has all but removed would decay into slow subnormal numbers.
    rotation *= powers > 1e-9 * powers[0]
    return np.maximum(powers, 0) + np.float32(penalty), rotation


def _rotated(vectors: Floats, rotation: Floats) -> Floats:
    return aligned(vectors @ rotation)


def _refined(
    matrix: RatingMatrix,
    users: Floats | None,
    rotation: Floats,
    factors: ItemFactors,
    threads: Threads,
) -> Floats:
    vectors = aligned_zeros(matrix.n_rows, len(rotation)) if users is None else users @ rotation
    factors.refine(matrix, vectors, threads)
    return vectors


def _applied(
    by_item: RatingMatrix,
    users: Floats,
    confidence: float,
    pull: float,
    items: Floats,
    threads: Threads,
) -> Floats:
    images = np.empty_like(items)
    rows = by_item.indptr, by_item.indices, by_item.values
    threads.map(apply_rows, spans(by_item.indptr), *rows, confidence, users, pull, items, images)
    return images


def _row_dots(left: Floats, right: Floats) -> Floats:
    return np.asarray(np.einsum("ik,ik->i", left, right)[:, None])


def _ratio(top: Floats, bottom: Floats) -> Floats:
    """It is 0 for a row that is solved already."""
    return np.asarray(np.divide(top, bottom, out=np.zeros_like(top), where=bottom > 1e-14))


@dataclass(frozen=True, kw_only=True)
class ALS(ImplicitAlgorithm):
    """Implicit alternating least squares, with more confidence in higher ratings."""

    name = "als"

    rank: int = setting(int, None, "Factors a user or item.", bounds=(1, 1024), search=(8, 256))
    confidence: float = setting(
        float,
        None,
        "The weight of a top rating, against 1 for an unrated pair.",
        bounds=(1, 1e4),
        search=(1.0, 100.0),
    )
    penalty: float = setting(
        float, None, "L2 penalty on the factors.", bounds=(1e-3, 1e7), search=(1.0, 1000.0)
    )
    steps: int = setting(int, 12, "Rounds of alternating least squares.", bounds=(1, 10_000))

    def resolved(self, matrix: RatingMatrix, run: Run) -> Self:
        confidence, noise = confidence_and_noise(PartitionedMatrix.of(matrix))
        penalty = noise * default_shrinkage(matrix) * (self.confidence or confidence) / confidence
        return filled(self, rank=default_rank(len(matrix)), confidence=confidence, penalty=penalty)

    def memory(self, matrix: RatingMatrix) -> int:
        return 28 * padded(self.rank) * sum(matrix.shape) + 24 * len(matrix)

    def learn(self, matrix: RatingMatrix, run: Run) -> ItemFactors:
        solver = ImplicitALS(PartitionedMatrix.of(matrix), self.confidence, run)
        return solver.fit(solver.start(self.rank), self.penalty, self.steps)

    def restore(self, stored: StoredArrays, n_items: int) -> ItemFactors:
        return ItemFactors.load(stored, n_items)
