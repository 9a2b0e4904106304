"""The truncated SVD, and the scalings of a rating matrix that it is taken of."""

import numpy as np
from scipy import sparse

from lreap.arrays import Array, Doubles, Floats, Offsets
from lreap.data.matrix import RatingMatrix
from lreap.training.partitioned import PartitionedMatrix

# Added to an item's count, so that one stray rating does not shape the embedding.
_DAMPING = 5
# Offsets are shrunk as if by so many average ratings.
_SHRINKAGE = 4
_ROUNDS, _OVERSAMPLING = 8, 7


def item_scales(matrix: RatingMatrix) -> Doubles:
    return np.asarray((matrix.column_counts + _DAMPING) ** -0.5, np.float64)


def principal_axes(vectors: Array) -> tuple[Floats, Floats]:
    """The eigenvalues of the Gram matrix, largest first, and its eigenvectors as columns."""
    return axes_of(gram_of(vectors))


def gram_of(vectors: Array) -> Array:
    gram: Array = vectors.T @ vectors
    return gram


def axes_of(gram: Array) -> tuple[Floats, Floats]:
    """`principal_axes`, given the Gram matrix."""
    powers, axes = np.linalg.eigh(gram.astype(np.float64))
    return powers[::-1].astype(np.float32), axes[:, ::-1].astype(np.float32, order="C")


def leading_vectors(
    matrix: sparse.csr_array | PartitionedMatrix,
    width: int,
    rounds: int,
    random: np.random.Generator,
) -> tuple[Floats, Floats]:
    """About the `width` largest singular values and their right vectors, by subspace iteration.

    Any beyond the matrix's rank come out near zero. SciPy's `svds` refuses tiny matrices, and
    restarts from an unseeded vector on those of low rank.
    """
    vectors = random.standard_normal((matrix.shape[1], width), np.float32)
    for _ in range(rounds):
        if isinstance(matrix, PartitionedMatrix):
            vectors = matrix.gram_times(vectors)
        else:
            vectors = matrix.T @ (matrix @ vectors)
        powers, rotation = principal_axes(vectors)
        powers = np.maximum(powers, 1e-7 * powers[0] + 1e-30)
        vectors = vectors @ (rotation / np.sqrt(powers))
    return powers**0.25, vectors


def user_residuals(matrix: RatingMatrix, mean: float) -> Array:
    """What the mean, and then a shrunk offset of each user, leave of the ratings."""
    residuals: Array = matrix.values - mean
    rows = matrix.rows()
    offsets = np.bincount(rows, residuals, matrix.n_rows) / (matrix.row_counts + _SHRINKAGE)
    return np.asarray(residuals - offsets[rows])


def item_offsets(matrix: RatingMatrix, residuals: Array) -> Doubles:
    """Each item's mean residual, shrunk."""
    totals = np.bincount(matrix.indices, residuals, matrix.n_columns)
    return np.asarray(totals / (matrix.column_counts + _SHRINKAGE))


def balanced(
    matrix: RatingMatrix, values: Array, counts: Offsets | None = None
) -> sparse.csr_array:
    """The values in the matrix's places, scaled so that long rows and columns do not dominate.

    `counts` are the columns' lengths, if the matrix is part of a larger one.
    """
    counts = matrix.column_counts if counts is None else counts
    lengths = (matrix.row_counts + 5.0).repeat(matrix.row_counts)
    lengths *= counts[matrix.indices] + 5
    return matrix.csr((values / np.sqrt(lengths)).astype(np.float32))


def normalised_svd(
    matrix: RatingMatrix, values: Array | float, rank: int, random: np.random.Generator
) -> tuple[Doubles, Doubles]:
    """Σ and Q of the SVD PΣQᵀ of values / sqrt(n_u (n_i + 5)), of at most `rank`."""
    entries = item_scales(matrix).astype(np.float32)[matrix.indices]
    user_scales = (np.maximum(matrix.row_counts, 1) ** -0.5).astype(np.float32)
    scaled = matrix.csr(entries * (user_scales.repeat(matrix.row_counts) * values))
    basis = leading_vectors(scaled, min(rank + _OVERSAMPLING, *matrix.shape), _ROUNDS, random)[1]
    # The Rayleigh-Ritz step, which finds the best vectors within the subspace.
    basis = np.linalg.qr(basis).Q
    squares, rotation = principal_axes((scaled @ basis).astype(np.float64))
    vectors = (basis @ rotation[:, :rank]).astype(np.float64)
    # Signs are LAPACK's choice, and a checkpoint's weights must mean the same on every machine.
    largest = vectors[np.abs(vectors).argmax(axis=0), np.arange(vectors.shape[1])]
    return np.sqrt(np.maximum(squares[:rank], 0), dtype=np.float64), vectors * np.sign(largest)
