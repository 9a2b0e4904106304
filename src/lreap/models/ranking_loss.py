"""The ranking term that LREAP, LCR and RSVD share."""

import numpy as np

from lreap.arrays import Array, Floats
from lreap.kernels.ranking import rank_items, rank_users
from lreap.models.layout import Layout
from lreap.training.threads import Threads


class RankingTerm:
    """Σ_u weight_u / pairs_u Σ (gain_a - gain_b) ln(1 + exp(margin - f_a + f_b)), and its gradient.

    f(u,i) = multiplier(u,i) <users[u], items[i]> + offsets[i], with tables whose width is a
    multiple of `LANES`. `gains` must rise with the rating. `level` weighs a squared error
    between f and the gain, after a user offset that `shrinkage` holds towards zero.
    """

    def __init__(
        self,
        layout: Layout,
        threads: Threads,
        gains: Floats,
        *,
        margin: float = 0.0,
        multipliers: Floats | None = None,
        user_weights: Array | float = 1.0,
        level: float = 0.0,
        shrinkage: float = 0.0,
    ) -> None:
        self._layout, self._threads, self._gains = layout, threads, gains
        self._margin, self._level, self._shrinkage = float(margin), float(level), float(shrinkage)
        self._multipliers = np.ones_like(gains) if multipliers is None else multipliers
        self._item_multipliers = self._multipliers[layout.item_order]
        self._pair_weights = (user_weights / np.maximum(layout.pair_counts(), 1)).astype(np.float32)
        self._gradients = np.zeros_like(gains)

    def gradient(
        self,
        tables: tuple[Floats, Floats, Floats],
        gradients: tuple[Floats, Floats, Floats],
        *,
        measure: bool = False,
    ) -> float:
        """Set `gradients` for the `tables` (users, items, offsets).

        The value returned is the loss only if `measure` is set.
        """
        by_user, by_item = self._layout.by_user, self._layout.by_item
        losses = self._threads.map(
            rank_users,
            by_user.spans,
            self._layout.matrix.indptr,
            by_user.indices,
            self._gains,
            self._multipliers,
            self._pair_weights,
            *tables,
            self._margin,
            self._level,
            self._shrinkage,
            measure,
            self._gradients,
            gradients[0],
        )
        by_item.map(
            self._threads,
            rank_items,
            self._layout.item_order,
            self._item_multipliers,
            self._gradients,
            tables[0],
            *gradients[1:],
        )
        return sum(losses)
