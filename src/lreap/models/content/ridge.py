"""A ridge regression from items' features to their scores, for any number of people at once."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lreap.arrays import Array, Doubles, Floats, Indices
from lreap.data.matrix import RatingMatrix
from lreap.errors import ModelFileError
from lreap.kernels.features import add_feature_scores, dense_product, feature_scores_at
from lreap.models.content.features import ItemFeatures
from lreap.models.implicit.sparse_ridge import triple
from lreap.storage import StoredArrays

# The features that are solved for together. Its square is the cost of a person's profile.
LARGEST_HEAD = 768
USUAL_PENALTY = 8.0
_ROUNDS = 4


class Gram(NamedTuple):
    """FᵀF over some items: whole among the commonest features, and the diagonal for all."""

    head: Indices
    table: Floats
    diagonal: Floats

    @classmethod
    def of(cls, features: RatingMatrix) -> "Gram":
        diagonal = np.bincount(features.indices, features.values**2, features.n_columns)
        head = np.sort(np.argsort(-diagonal, kind="stable")[:LARGEST_HEAD]).astype(np.int32)
        common = features.csr()[:, head]
        return cls(head, (common.T @ common).toarray(), diagonal.astype(np.float32))

    def ridge(self, penalties: Array) -> "FeatureRidge":
        from scipy.linalg import lapack  # slow to import, and a loaded model does without it

        # The second term keeps single precision enough for the inverse.
        penalties = (penalties + 1e-4 * self.diagonal).astype(np.float32)
        root, _ = lapack.spotrf(self.table + np.diag(penalties[self.head]), lower=True)
        half, _ = lapack.spotri(root, lower=True, overwrite_c=True)
        inverse = np.add(half, np.tril(half, -1).T, order="C")
        return FeatureRidge(self.head, inverse, 1 / (self.diagonal + penalties))


@dataclass(frozen=True, eq=False)
class FeatureRidge:
    """(FᵀF + penalties)⁻¹. Features outside the `head` seldom meet, so each is solved alone."""

    head: Indices
    inverse: Floats
    reciprocals: Floats

    def solve(self, sums: Floats) -> Floats:
        """Each person's weights on the features, from their row of scores @ F."""
        profiles: Floats = sums * self.reciprocals
        profiles[:, self.head] = dense_product(sums.take(self.head, axis=1), self.inverse)
        return profiles

    def arrays(self) -> dict[str, Array]:
        return {"head": self.head, "inverse": self.inverse, "reciprocals": self.reciprocals}

    @classmethod
    def load(cls, stored: StoredArrays, width: int) -> "FeatureRidge":
        head = stored.take("head", np.int32, None)
        if ((head < 0) | (head >= width)).any():
            raise ModelFileError("its ridge does not match its features")
        inverse = stored.take("inverse", np.float32, len(head), len(head))
        return cls(head, inverse, stored.take("reciprocals", np.float32, width))


class FeatureScores(NamedTuple):
    """Some people's scores from their `profiles`, times each item's gain."""

    profiles: Floats
    features: RatingMatrix
    gains: Floats

    def add_to(self, scores: Floats, rows: Indices) -> None:
        add_feature_scores(self.profiles, rows, triple(self.features), self.gains, scores)

    def of_pairs(self, rows: Indices, items: Indices) -> Floats:
        return feature_scores_at(self.profiles, rows, triple(self.features), self.gains, items)


def by_feature(penalties: Doubles, features: ItemFeatures) -> Doubles:
    """From a penalty for each encoder. The constant's owner is the last, and all but free."""
    spread: Doubles = np.append(penalties, 0.1)[features.owners]
    return spread


def column_penalties(features: ItemFeatures, vectors: Floats) -> Doubles:
    """For each encoder, the penalty under which the items' vectors are likeliest (MacKay 1992).

    A column of noise explains nothing of who takes an item, and so is shrunk away.
    """
    items = np.flatnonzero(vectors.any(axis=1))
    penalties = np.full(len(features.encoders), USUAL_PENALTY)
    if len(items) < 50:
        return penalties
    # Directions alone, or a few popular items would decide.
    targets = vectors[items] / np.linalg.norm(vectors[items], axis=1, keepdims=True)
    targets -= targets.mean(axis=0)
    matrix = features.matrix.take_rows(items)
    gram, sums = Gram.of(matrix), np.ascontiguousarray(targets.T @ matrix.csr())
    owners, count = features.owners[1:], len(penalties)
    for _ in range(_ROUNDS):
        spread = by_feature(penalties, features)
        ridge = gram.ridge(spread)
        weights = ridge.solve(sums)
        variances = ridge.reciprocals.copy()
        variances[ridge.head] = ridge.inverse.diagonal()
        degrees = np.maximum(1 - spread * variances, 0)
        squares = np.square(targets - matrix.csr() @ weights.T).sum(dtype=np.float64)
        noise = squares / max(len(items) - degrees.sum(), len(items) / 4)
        sizes = np.bincount(owners, np.square(weights).sum(axis=0)[1:], count)
        penalties = np.clip(
            noise * np.bincount(owners, degrees[1:], count) / (sizes + 1e-12), 1, 1e4
        )
    return penalties


def fading(counts: Array, half: float) -> Floats:
    """1 for an item with no ratings, and a half for one with `half` of them.

    It ends at zero, so that well-known items cost no time.
    """
    shares: Floats = (np.maximum(half / (half + counts) - 0.02, 0) / 0.98).astype(np.float32)
    return shares
