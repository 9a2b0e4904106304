"""How well top-k lists, drawn from the whole catalogue, find the held-out items that users like."""

import numpy as np
import pandas as pd

from lreap.arrays import Doubles, Mask
from lreap.data.scale import Scale
from lreap.errors import LreapError
from lreap.evaluation.metrics import discounts, disliked, mean_where_defined, ratio, relevant


class ListHits:
    """Lists (`user`, `item`; each user's best first) set against a test (`user`, `item`, `rating`).

    `wanted` marks the test rows to find, by default the relevant ones. Only `users` count: those
    with such a row. One who got no list scores 0.
    """

    def __init__(
        self,
        lists: pd.DataFrame,
        test: pd.DataFrame,
        scale: Scale,
        k: int,
        wanted: Mask | None = None,
    ) -> None:
        wanted = relevant(test["rating"].to_numpy(), scale) if wanted is None else wanted
        test = test[["user", "item", "rating"]].assign(wanted=wanted)
        likes = test["user"][wanted].value_counts(sort=False)
        lists = lists.loc[lists["user"].isin(likes.index), ["user", "item"]]
        if lists.duplicated().any():
            raise LreapError("A list holds the same item twice. Recommend each item once.")
        lists = lists.assign(place=lists.groupby("user").cumcount())
        self._lists = lists[lists["place"] < k]
        self._hits = self._lists.merge(test, on=["user", "item"])
        self.users = likes.index
        self._likes, self._scale, self._k = likes.to_numpy(), scale, k

    def by_user(self) -> dict[str, Doubles]:
        """Binary `list_ndcg`, and `recall`: the share of the relevant items that the list holds."""
        found = self._hits[self._hits["wanted"]]
        owners = self.users.get_indexer(pd.Index(found["user"]))
        gain = np.bincount(owners, discounts(found["place"].to_numpy(), self._k), len(self.users))
        ideal = np.cumsum(discounts(np.arange(self._likes.max(initial=0)), self._k))
        return {
            "list_ndcg": ratio(gain, ideal[self._likes - 1]),
            "recall": ratio(np.bincount(owners, minlength=len(self.users)), self._likes),
        }

    def overall(self, catalogue: int) -> dict[str, float]:
        """The share of starred hits that were `disliked`, and the `coverage` of the items."""
        unwanted = disliked(self._hits["rating"].dropna().to_numpy(), self._scale)
        return {
            "disliked": mean_where_defined(unwanted.astype(np.float64)),
            "coverage": self._lists["item"].nunique() / catalogue,
        }
