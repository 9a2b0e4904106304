"""Folding a store's changes into a model.

The model file records how far it got, and the store is only read. So the one atomic write of the
file decides whether a change was folded in, whatever is killed and when.
"""

import logging
import math
import time
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from lreap.data.dataset import select
from lreap.data.vocabulary import as_text
from lreap.errors import LreapError
from lreap.recommender.fitted import Fitted
from lreap.recommender.recommender import Recommender, parts_of
from lreap.recommender.updating import refitted
from lreap.server.live.changes import Change, applied, erasure, fitting
from lreap.server.live.hashes import Names
from lreap.server.live.items import with_item_changes, without_outdated_cells
from lreap.server.live.store import NoStoreError, Store
from lreap.training.threads import thread_pool
from lreap.training.trainer import Progress, Run

log = logging.getLogger(__name__)

_OWN_STORE = (
    "The model has folded in another store, so give that one. To begin a new store in its place, "
    "first run: lreap update MODEL --store STORE --new-store"
)
# How long an update waits for another program to finish reading a SQLite store.
_READER_SECONDS = 10


def folded_up_to(fitted: Fitted, store: Store) -> int:
    """The number of the store's last change that the model holds."""
    return int(_stores(fitted).get(store.identity, {}).get("number", 0))


def store_to_serve(fitted: Fitted, location: str) -> Store:
    """The model's store. It is made only for a model that has had none."""
    try:
        store = Store(location, create=not _stores(fitted))
    except NoStoreError as error:
        raise LreapError(f"{error} {_OWN_STORE}") from None
    require_own_store(fitted, store)
    return store


def require_own_store(fitted: Fitted, store: Store) -> None:
    """With another store, all that was written since the model's last update would be missing."""
    if _stores(fitted) and store.identity not in _stores(fitted):
        raise LreapError(f"{store.name} is not this model's store. {_OWN_STORE}")


class Reader:
    """Turns a store's changes, in their order, into those that count for one model.

    `written` is when the model's file was, in Unix seconds.
    """

    def __init__(self, fitted: Fitted, store: Store, written: float) -> None:
        self._fitted = fitted
        self._written = written
        self._names = Names(store.key, fitted.ratings)

    def read(self, changes: Sequence[Change]) -> list[Change]:
        changes = fitting(self._names.restored(changes), self._fitted.ratings)
        if any(change.kind == "item" for change in changes):
            return without_outdated_cells(changes, self._fitted, self._written)
        return changes


def folded(
    fitted: Fitted,
    store: Store,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress | None = None,
    written: float = math.inf,
) -> Fitted:
    """The model with every change that it lacks, or `fitted` itself if there is none."""
    number, changes = store.all_after(folded_up_to(fitted, store))
    if not changes:
        return fitted
    changes = Reader(fitted, store, written).read(changes)
    with thread_pool(threads) as pool:
        fitted, hidden = with_item_changes(fitted, fitted.hidden, changes, Run(seed, pool))
    data = applied(fitted.ratings, changes)
    if not len(data):
        raise LreapError("The store's changes would leave no ratings. Fit a new model instead.")
    if data is not fitted.ratings:
        fitted = refitted(fitted, select(data, np.ones(len(data), bool)), seed, threads, progress)
    log.info("Folded in %s change(s) from %s.", f"{len(changes):,}", store.name)
    return _noted(fitted, store, number, hidden)


def updated_from_store(
    model: Recommender,
    location: str,
    ratings: Any = None,
    items: Any = None,
    forget: Iterable[str] = (),
    written: float = math.inf,
    is_new: bool = False,
    **run: Any,
) -> Recommender:
    """`model.update`, and then the store's changes. It is `model` itself if nothing is new.

    Users are forgotten by way of the store, or their events there would bring them back.
    """
    store = Store(location, create=is_new)
    if not is_new:
        require_own_store(parts_of(model), store)
    store.check(at_least=folded_up_to(parts_of(model), store))
    if items is not None:
        written = time.time()
    if ratings is not None or items is not None:
        model = model.update(ratings, items=items, **run)
    fitted = parts_of(model)
    if erasures := [erasure(fitted.ratings, as_text(user)) for user in forget]:
        store.append([erasures])
        _wait_for_readers(store)
    fitted = folded(fitted, store, written=written, **run)
    if is_new and store.identity not in _stores(fitted):
        fitted = _noted(fitted, store, 0, fitted.hidden)
    return model if fitted is parts_of(model) else Recommender(fitted)


def _wait_for_readers(store: Store) -> None:
    deadline = time.monotonic() + _READER_SECONDS
    while store.has_traces and time.monotonic() < deadline:
        time.sleep(0.1)
        store.remove_traces()
    if store.has_traces:
        log.warning(
            "Another program is reading %s, so the erased rows are still in its files. Once that "
            "has finished, a running server or the next update removes them.",
            store.name,
        )


def _stores(fitted: Fitted) -> dict[str, Any]:
    return dict(fitted.provenance.get("stores", {}))


def _noted(fitted: Fitted, store: Store, number: int, hidden: frozenset[str]) -> Fitted:
    """The last store to be folded in takes over all the hidden items, and so can show them."""
    stores = {identity: {**mark, "hidden": []} for identity, mark in _stores(fitted).items()}
    stores[store.identity] = {"number": number, "hidden": sorted(hidden)}
    return replace(fitted, provenance={**fitted.provenance, "stores": stores})
