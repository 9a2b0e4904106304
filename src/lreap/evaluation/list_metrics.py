"""How well top-k lists, drawn from the whole catalogue, find the held-out items that users like."""

import numpy as np
import pandas as pd

from lreap.arrays import Doubles, Mask
from lreap.data.scale import Scale
from lreap.errors import LreapError
from lreap.evaluation.metrics import disliked, mean_where_defined, ndcg, ratio, relevant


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
        self._wanted = test[wanted]
        self._scale = scale
        self._k = k

    def by_user(self) -> dict[str, Doubles]:
        """Binary `list_ndcg`, and `recall`: the share of the relevant items that the list holds."""
        wanted = self._wanted.merge(self._lists, how="left", on=["user", "item"])
        owners = self.users.get_indexer(pd.Index(wanted["user"]))
        order = np.argsort(owners, kind="stable")
        owners = owners[order]
        places = wanted["place"].fillna(self._k).to_numpy(np.int64)[order]
        return {
            "list_ndcg": ndcg(owners, np.ones(len(owners)), places, self._k),
            "recall": ratio(np.bincount(owners, places < self._k), np.bincount(owners)),
        }

    def overall(self, catalogue: int) -> dict[str, float]:
        """The share of starred hits that were `disliked`, and the `coverage` of the items."""
        unwanted = disliked(self._hits["rating"].dropna().to_numpy(), self._scale)
        return {
            "disliked": mean_where_defined(unwanted.astype(np.float64)),
            "coverage": self._lists["item"].nunique() / catalogue,
        }
