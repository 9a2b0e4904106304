"""Item-based nearest neighbours (Deshpande and Karypis 2004), by shrunk cosine."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from lreap.data.matrix import RatingMatrix
from lreap.models.implicit.base import ImplicitAlgorithm
from lreap.models.implicit.sparse_ridge import Neighbours
from lreap.storage import StoredArrays
from lreap.training.settings import setting
from lreap.training.threads import spans
from lreap.training.trainer import Run


@dataclass(frozen=True, kw_only=True)
class ItemKNN(ImplicitAlgorithm):
    """Each item of a history votes for the items that are most often taken with it."""

    name = "item-knn"

    neighbours: int = setting(
        int, 200, "How many items each item votes for.", bounds=(1, 100_000), search=(10, 1000)
    )
    shrinkage: float = setting(
        float,
        20.0,
        "Added to the cosine's denominator, so that a rare coincidence counts for less.",
        bounds=(0, 1e6),
        search=(1.0, 500.0),
    )

    def memory(self, matrix: RatingMatrix) -> int:
        return 24 * matrix.n_columns * min(self.neighbours, matrix.n_columns) + 24 * len(matrix)

    def learn(self, matrix: RatingMatrix, run: Run) -> Neighbours:
        by_user = matrix.csr(matrix.values / np.float32(5))
        by_item = by_user.T.tocsr()
        norms = np.sqrt(by_item.power(2).sum(axis=1))

        def nearest(first: int, last: int) -> sparse.csr_array:
            block = by_item[first:last] @ by_user
            block.sort_indices()
            for row, item in enumerate(range(first, last)):
                entries = slice(*block.indptr[row : row + 2])
                others, cosines = block.indices[entries], block.data[entries]
                cosines *= (others != item) / (norms[item] * norms[others] + self.shrinkage) / 5
                cosines[np.argsort(-cosines, kind="stable")[self.neighbours :]] = 0
            block.eliminate_zeros()
            return block.copy()  # which frees the room that the zeros took

        blocks = run.threads.map(nearest, spans(by_item.indptr))
        return Neighbours(RatingMatrix.from_scipy(sparse.vstack(blocks, format="csr")))

    def restore(self, stored: StoredArrays, n_items: int) -> Neighbours:
        return Neighbours.load(stored, n_items)
