"""The truncated SVD, and the scalings of a rating matrix that it is taken of."""

import numpy as np
from scipy import sparse

from lreap.arrays import Array, Doubles, Floats
from lreap.data.matrix import RatingMatrix
from lreap.models.defaults import mean_rating

# Added to an item's count, so that one stray rating does not shape the embedding.
_DAMPING = 5
# Offsets are shrunk as if by so many average ratings.
_SHRINKAGE = 4
_ROUNDS, _OVERSAMPLING = 8, 7


def item_scales(matrix: RatingMatrix) -> Doubles:
    return np.asarray((matrix.column_counts + _DAMPING) ** -0.5, np.float64)


def principal_axes(vectors: Array) -> tuple[Floats, Floats]:
    """The eigenvalues of the Gram matrix, largest first, and its eigenvectors as columns."""
    powers, axes = np.linalg.eigh((vectors.T @ vectors).astype(np.float64))
    return powers[::-1].astype(np.float32), axes[:, ::-1].astype(np.float32, order="C")


def leading_vectors(
    matrix: sparse.csr_array, width: int, rounds: int, random: np.random.Generator
) -> tuple[Floats, Floats]:
    """About the `width` largest singular values and their right vectors, by subspace iteration.

    Any beyond the matrix's rank come out near zero. SciPy's `svds` refuses tiny matrices, and
    restarts from an unseeded vector on those of low rank.
    """
    vectors = random.standard_normal((matrix.shape[1], width), np.float32)
    for _ in range(rounds):
        vectors = matrix.T @ (matrix @ vectors)
        powers, rotation = principal_axes(vectors)
        powers = np.maximum(powers, 1e-7 * powers[0] + 1e-30)
        vectors = vectors @ (rotation / np.sqrt(powers))
    return powers**0.25, vectors


def offset_residuals(matrix: RatingMatrix) -> Array:
    """What the mean, and then shrunk offsets of the users and the items, leave of the ratings."""
    residuals: Array = matrix.values - mean_rating(matrix)
    for ids, counts in (matrix.rows(), matrix.row_counts), (matrix.indices, matrix.column_counts):
        offsets = np.bincount(ids, residuals, len(counts)) / (counts + _SHRINKAGE)
        residuals = residuals - offsets[ids]
    return residuals


def balanced(matrix: RatingMatrix, values: Array) -> sparse.csr_array:
    """The values in the matrix's places, scaled so that long rows and columns do not dominate."""
    lengths = (matrix.row_counts + 5.0).repeat(matrix.row_counts)
    lengths *= matrix.column_counts[matrix.indices] + 5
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
