"""The Recommender: all that users call on a fitted model."""

import logging
from collections.abc import Callable, Iterator, Mapping
from types import MappingProxyType
from typing import Any, Literal, Unpack

import numpy as np
import pandas as pd

from lreap.arrays import Doubles, Floats
from lreap.checks import whole_number
from lreap.data.log import latest_of_pairs, opens_pair
from lreap.data.views import standing
from lreap.data.vocabulary import Vocabulary, as_text
from lreap.errors import LreapError
from lreap.ranking.feature_similarity import with_shared_features
from lreap.recommender import explanations, predictions, requests, updating
from lreap.recommender.all_lists import all_frames, write_all
from lreap.recommender.attributes import with_given_attributes
from lreap.recommender.audiences import audience_frames
from lreap.recommender.carts import checked_carts, with_carts
from lreap.recommender.controls import Horizon, ListControls, Rules, checked_controls
from lreap.recommender.fitted import Fitted
from lreap.recommender.model_file import write_model
from lreap.recommender.requests import id_list, known_positions, one_person, wants_fallback
from lreap.recommender.tables import gets_default, item_table, list_table
from lreap.storage import PathLike
from lreap.training.algorithm import Algorithm
from lreap.training.trainer import Progress

log = logging.getLogger(__name__)

Repeats = Literal["auto", "never", "only"]
Unknown = Literal["error", "fallback"]


class Recommender:
    """A fitted model, from `fit` or `load`. It never changes, so threads may share it.

    Ids are text: 7 and "7" are one id. A frame with an `item` column also has a `title` column
    if the model has titles.
    """

    def __init__(self, fitted: Fitted) -> None:
        self._fitted = fitted

    def __repr__(self) -> str:
        return f"Recommender({self.algorithm.name}, {self._fitted.log!r})"

    @property
    def algorithm(self) -> Algorithm:
        """The model's settings, with those that were chosen from the data filled in."""
        return self._fitted.algorithm

    @property
    def users(self) -> Vocabulary:
        """The ids of the training users, for `len`, `in` and iteration."""
        return self._fitted.log.users

    @property
    def items(self) -> Vocabulary:
        """The ids of all items, rated or not, in the order of `predict_matrix`'s columns."""
        return self._fitted.log.items

    @property
    def titles(self) -> Mapping[str, str]:
        """Titles by item id. Empty if the model has none."""
        return MappingProxyType(self._fitted.titles)

    @property
    def event_weights(self) -> Mapping[str, float]:
        """How much each kind of event counts, where 1 is a purchase or a top rating."""
        kinds = self._fitted.log.kinds
        return {kind: kinds.weight(kind) for kind in (*kinds.named, *kinds.weights) if kind}

    def predict(self, users: Any, items: Any, *, stars: bool = False) -> Doubles:
        """How much each user would like the item beside them, if they tried it.

        One user may stand beside many items, or one item beside many users. An unknown id is
        scored as one with no ratings. A score is only an order; `stars` makes it an expected
        rating on the scale of the training ratings.
        """
        return predictions.predict(self._fitted, id_list(users), id_list(items), stars)

    def predict_matrix(self, users: Any) -> Floats:
        """The scores of `predict` for every item, shaped (users, items)."""
        return predictions.predict_matrix(self._fitted, id_list(users))

    def recommend(
        self,
        users: Any = None,
        n: int = 10,
        *,
        cart: Any = None,
        attributes: Any = None,
        unknown: Unknown = "error",
        **controls: Unpack[ListControls],
    ) -> pd.DataFrame:
        """Up to `n` items for one user or many, as columns `user`, `rank`, `item` and `score`.

        With item ids as `cart`, the list holds what goes with them. It then needs no `users`.
        `cart` may also be a frame with the columns `user` and `item`, or a {user: items}. Unknown
        items are skipped, and counted in the frame's `attrs["skipped"]`.

        `unknown="fallback"` gives unknown users the default list, of what is popular or trending.
        A `fallback` column marks them.

        `attributes` describe someone with few events or none, for a model that was fitted with
        `users`. They are a {column: value}, or one or more of `"COLUMN=VALUE"`.

        The `controls` are these keywords. Each is off, or the model's own choice, unless given.

        - `love`: from 0, what a user is likely to take, to 1, what they would rate highest.
        - `horizon`: what the list predicts: the `"next"` item, what they will take `"soon"`, or
          anything `"ever"`. If the model has times it is `"soon"`, or with a cart `"next"`.
        - `repeats`: for items that the user has had. `"auto"` lists one when they are likely to
          take it again, `"never"` lists none, and `"only"` nothing else.
        - `include_seen`: also list any item that the user has had.
        - `allow`, `block`: ids. List only those, or never those.
        - `min_ratings`: list only items that at least this many users have taken or rated.
        - `where`: one or more rules on the catalogue's columns, such as `"price<=20"`, which must
          all hold.
        - `boost`: one or more of `"RULE:FACTOR"`. It multiplies the chance of the items that pass.
        - `diversity`: from 0 to 1. It prefers items that are unlike those above them.
        - `explore`: the share of each list that goes to items with no events yet, which an
          `explored` column marks.
        - `pin`: one or more of `"ID"` or `"ID@RANK"`. It fixes an item's place.
        - `cap`: one or more of `"COLUMN=N"`. At most N items of a list have the same value there.
        - `reasons`: add a `reason` sentence, and `because`, the id of the user's item behind it.
        """
        fitted = self._fitted
        carts = checked_carts(cart)
        if users is None and cart is None and attributes is None:
            raise LreapError("Say whose list to make: give users, a cart or attributes.")
        if users is None and not isinstance(carts, dict):
            return self.recommend_for(
                {}, n, cart=carts, attributes=attributes, unknown=unknown, **controls
            )
        checked = checked_controls(fitted, n, has_cart=bool(carts), **controls)
        if users is None:
            people = requests.training_users(fitted, list(carts), "fallback")
        else:
            people = requests.training_users(fitted, users, unknown)
        people = people._replace(query=with_given_attributes(fitted, people.query, attributes))
        people = with_carts(fitted, people, carts)
        table = list_table(fitted, people, checked, wants_fallback(unknown))
        if carts:
            table.attrs["skipped"] = people.skipped
        return table

    def recommend_for(
        self,
        ratings: Any = None,
        n: int = 10,
        *,
        cart: Any = None,
        attributes: Any = None,
        unknown: Unknown = "error",
        **controls: Unpack[ListControls],
    ) -> pd.DataFrame:
        """Like `recommend`, for people whom the model has never seen. There is no training.

        `ratings` is one person's {item: rating}, or a table of many people's ratings or events.
        In a model of events, a rating may be `None`.

        Unknown items are skipped, and counted in the frame's `attrs["skipped"]`. Anyone who is left
        with no items gets the default list, and a `fallback` column marks them.
        """
        fitted = self._fitted
        carts = checked_carts(cart)
        checked = checked_controls(fitted, n, has_cart=bool(carts), **controls)
        people = requests.strangers(fitted, {} if ratings is None else ratings)
        requests.note_skipped(people)
        people = people._replace(query=with_given_attributes(fitted, people.query, attributes))
        people = with_carts(fitted, people, carts)
        unrated = int(gets_default(people.query).sum())
        if unrated and people.skipped:
            log.warning("%d user(s) have no known item, and get the default list.", unrated)
        table = list_table(fitted, people, checked, wants_fallback(unknown) or unrated > 0)
        table.attrs["skipped"] = people.skipped
        return table

    def recommend_all(
        self,
        n: int = 10,
        *,
        client: Any = None,
        **controls: Unpack[ListControls],
    ) -> Iterator[pd.DataFrame]:
        """Like `recommend`, for every training user, in frames that are made as they are read.

        With a `distributed.Client` as `client`, a Dask cluster makes the same frames.
        """
        return all_frames(self._fitted, checked_controls(self._fitted, n, **controls), client)

    def save_lists(
        self,
        folder: PathLike,
        n: int = 10,
        *,
        client: Any = None,
        progress: Progress | None = None,
        **controls: Unpack[ListControls],
    ) -> int:
        """Write the lists of `recommend_all` to a folder of Parquet files, and count their rows.

        With a `client`, the workers write them. The folder may be any URL that fsspec knows.
        """
        checked = checked_controls(self._fitted, n, **controls)
        return write_all(self._fitted, checked, folder, client, progress)

    def rank(
        self, user: Any, items: Any, *, love: float | None = None, horizon: Horizon | None = None
    ) -> pd.DataFrame:
        """Put `items` in order, for a user id or an {item: rating}. Hidden items are left out."""
        fitted = self._fitted
        controls = checked_controls(fitted, love=love, horizon=horizon)
        return predictions.rank(fitted, one_person(fitted, user), id_list(items), controls)

    def similar(self, item: Any, n: int = 10, *, where: Rules = None) -> pd.DataFrame:
        """The items most like this one, as columns `rank`, `item` and `score`, from -1 to 1."""
        position, model = self._item(item), self._fitted.model
        scores = with_shared_features(
            model.similarity.to(position, len(self.items)), position, model
        )
        others = checked_controls(self._fitted, n, where=where).allowed.copy()
        others[position] = False
        best = np.flatnonzero(others)[explanations.highest(scores[others], n)]
        ranks = np.arange(1, len(best) + 1)
        return item_table(self._fitted, rank=ranks, item=best, score=scores[best])

    def audience(self, items: Any, n: int = 100, *, repeats: Repeats = "auto") -> pd.DataFrame:
        """The `n` users most likely to take each item soon, as `item`, `rank`, `user` and `score`.

        `repeats` is for users who have had the item. `"auto"` lists one when they are likely to
        take it again, `"never"` lists none, and `"only"` nobody else.
        """
        return pd.concat(audience_frames(self._fitted, items, n, repeats), ignore_index=True)

    def explain(
        self,
        user: Any,
        item: Any,
        n: int = 5,
        *,
        love: float | None = None,
        horizon: Horizon | None = None,
    ) -> pd.DataFrame:
        """The items of a history that move an item's score most, for an id or an {item: rating}.

        Columns are `item`, `rating` and `effect`: how far the item's score in a list would fall
        without that item. The highest effect comes first. For LREAP on ratings it is the score of
        `predict`, unless `love` or `horizon` says which list is meant.
        """
        person = one_person(self._fitted, user).query
        asked = self._item(item), whole_number("n", n, 1), love, horizon
        return explanations.explain(self._fitted, person, *asked)

    def neighbourhoods(self, n: int = 5) -> pd.DataFrame:
        """Each local model's `n` typical and `n` favourite items. LREAP only.

        Columns are `neighbourhood` (from 1), `kind` ("typical" or "favourite"), `rank` and `item`.
        """
        return explanations.neighbourhoods(self._fitted, whole_number("n", n, 1))

    def neighbourhood_weights(self, user: Any) -> pd.DataFrame:
        """Columns `neighbourhood` and `weight`, which sums to 1, for an id or an {item: rating}."""
        return explanations.neighbourhood_weights(
            self._fitted, one_person(self._fitted, user).query
        )

    def ratings_of(self, user: Any) -> pd.DataFrame:
        """A user's training ratings, highest first, as columns `item` and `rating`."""
        position = known_positions(self.users, [as_text(user)], "user")
        ratings = standing(self._fitted.histories.of(position))
        entries = latest_of_pairs(ratings.starred, np.flatnonzero(opens_pair(ratings)))
        entries = entries[explanations.highest(ratings.values[entries], len(entries))]
        return item_table(
            self._fitted, item=ratings.columns[entries], rating=ratings.values[entries]
        )

    def update(
        self,
        ratings: Any = None,
        *,
        forget: Any = (),
        items: Any = None,
        users: Any = None,
        seed: int = 0,
        threads: int | None = None,
        progress: Progress | None = None,
        client: Any = None,
    ) -> "Recommender":
        """A new model that has also learnt `ratings`, and lacks the users in `forget`.

        `ratings` may be events too. If a user rated an item twice, the later rating counts. LREAP
        starts from this model, which is quicker than a fit. Other models are fitted again.

        `items` is a table of rows to add to the catalogue or to change in it. Given alone, it
        needs no refit. `users` is the same for users' attributes.

        A model with a folder of histories may be updated on a cluster, through a `client`. Its
        folder keeps the old events too, until the new model is saved.
        """
        return Recommender(
            updating.update(
                self._fitted, ratings, forget, items, seed, threads, progress, users, client
            )
        )

    def save(self, path: PathLike) -> None:
        """Write one model file, whole or not at all. It holds every event, unless a folder does."""
        write_model(self._fitted, path)

    def _item(self, item: Any) -> int:
        return int(known_positions(self.items, [as_text(item)], "item")[0])


def parts_of(model: Recommender) -> Fitted:
    """A model's insides, for the rest of this package."""
    return model._fitted


def in_memory(model: Recommender, change: Callable[[Recommender], Recommender]) -> Recommender:
    """Apply a change that needs all of a model's events, even if they are in a folder."""
    fitted = parts_of(model)
    if not fitted.apart:
        return change(model)
    from lreap.recommender.apart import changed

    new = changed(fitted, lambda whole: parts_of(change(Recommender(whole))))
    return model if new is fitted else Recommender(new)
