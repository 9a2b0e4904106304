"""Carts, from the ids that callers give."""

import logging
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from lreap.arrays import UNKNOWN
from lreap.data.matrix import RatingMatrix
from lreap.data.vocabulary import as_text
from lreap.errors import LreapError
from lreap.recommender.fitted import Fitted
from lreap.recommender.requests import People, id_list

log = logging.getLogger(__name__)

# One cart for everyone who is asked about, or one for each user.
Carts = list[str] | dict[str, list[str]]


def checked_carts(cart: Any) -> Carts:
    """From ids, a {user: ids}, or a frame with the columns `user` and `item`."""
    if cart is None:
        return []
    if isinstance(cart, Mapping):
        return {as_text(user): id_list(items) for user, items in cart.items()}
    if not isinstance(cart, pd.DataFrame) or cart.shape[1] == 1:
        return id_list(cart)
    if not {"user", "item"} <= set(cart.columns):
        raise LreapError("A table of carts needs the columns user and item.")
    carts: dict[str, list[str]] = {}
    for user, item in zip(id_list(cart["user"]), id_list(cart["item"]), strict=True):
        carts.setdefault(user, []).append(item)
    return carts


def cart_matrix(fitted: Fitted, carts: list[list[str]]) -> tuple[RatingMatrix, int]:
    """A row for each cart, and how many of their items the model has never seen."""
    known = fitted.log.items
    indptr, items, skipped = [0], [], 0
    for cart in carts:
        positions = known.positions(set(cart)).tolist()
        skipped += positions.count(UNKNOWN)
        items += sorted(item for item in positions if item != UNKNOWN)
        indptr.append(len(items))
    entries = np.array(items, np.int32), np.ones(len(items), np.float32)
    return RatingMatrix(np.array(indptr, np.int64), *entries, len(known)), skipped


def with_carts(fitted: Fitted, people: People, carts: Carts) -> People:
    if not carts:
        return people
    if isinstance(carts, dict):
        matrix, skipped = cart_matrix(fitted, [carts.get(name, []) for name in people.names])
    else:
        matrix, skipped = cart_matrix(fitted, [carts])
        if len(people.names) != 1:
            matrix = matrix.take_rows(np.zeros(len(people.names), np.int64))
    if skipped:
        log.warning("Skipped %d item(s) of a cart that the model has never seen.", skipped)
    query = people.query.with_cart(matrix, fitted.model.newest)
    return People(people.names, query, people.skipped + skipped)
