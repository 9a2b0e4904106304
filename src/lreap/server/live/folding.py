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

from lreap.data.kinds import Meaning
from lreap.data.log import EventLog, select, taken
from lreap.data.views import meanings
from lreap.data.vocabulary import as_text
from lreap.errors import LreapError
from lreap.recommender.fitted import Fitted
from lreap.recommender.recommender import Recommender, parts_of
from lreap.recommender.requests import as_log
from lreap.recommender.updating import refitted
from lreap.server.live.applying import applied, counted_in, fits, is_impression
from lreap.server.live.changes import Change, erasure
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
        self._names = Names(store.key, fitted.all_users, fitted.log.items)

    def read(self, changes: Sequence[Change]) -> list[Change]:
        changes = self._names.restored(changes)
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
    shown_since: float | None = None,
) -> Fitted:
    """The model with every change that it lacks, or `fitted` itself if there is none.

    With `shown_since`, it loses the impressions from before that time.
    """
    number, changes = store.all_after(folded_up_to(fitted, store))
    recent = _without_impressions(fitted.log, shown_since)
    if not changes and recent is fitted.log:
        return fitted
    changes = Reader(fitted, store, written).read(changes)
    with thread_pool(threads) as pool:
        fitted, hidden = with_item_changes(fitted, fitted.hidden, changes, Run(seed, pool))
    data = _with_changes(_without_impressions(fitted.log, shown_since), changes, store, written)
    if data is not fitted.log:
        fitted = refitted(fitted, data, seed, threads, progress)
    log.info("Folded in %s change(s) from %s.", f"{len(changes):,}", store.name)
    return _noted(fitted, store, number, hidden)


class Refit:
    """A store as it was at one moment, for a fit: `data` is the fit's own with the store's."""

    def __init__(self, location: str, data: EventLog) -> None:
        self._store = Store(location, create=False)
        self._read_at = time.time()
        self._number, changes = self._store.all_after(0)
        changes = Names(self._store.key, data.users, data.items).restored(changes)
        both = _with_changes(data, changes, self._store, self._read_at)
        # The names of its columns tell the fit whether these are purchases.
        self.data = replace(both, origin=data.origin)
        self._items = [change for change in changes if change.kind == "item"]
        log.info("Read %s change(s) from %s.", f"{len(changes):,}", self._store.name)

    def finished(self, model: Recommender, seed: int, threads: int | None) -> Recommender:
        """The fit of `data`, with the store's items, and a note of how much of the store it has."""
        fitted = parts_of(model)
        changes = without_outdated_cells(self._items, fitted, self._read_at)
        with thread_pool(threads) as pool:
            fitted, hidden = with_item_changes(fitted, frozenset(), changes, Run(seed, pool))
        return Recommender(_noted(fitted, self._store, self._number, hidden))


def _with_changes(old: EventLog, changes: list[Change], store: Store, written: float) -> EventLog:
    """The log itself, or a changed one without the ids that are left unused."""
    kept = []
    skipped = 0
    for change in changes:
        if change.kind != "event":
            kept.append(change)
        elif is_impression(change, old.kinds):
            # They are many, and an id or a session would cost more than all the rest of one.
            kept += [change._replace(id=None, session=None)] if old.implicit else []
        elif fits(change, old):
            kept.append(change)
        else:
            skipped += 1
    if skipped:
        log.warning("Skipped %d stored event(s) with no rating on this model's scale.", skipped)
    data = applied(old, kept, store.key, written)
    if not len(data):
        raise LreapError("The store's changes would leave no ratings. Fit a new model instead.")
    return old if data is old else select(data, np.ones(len(data), np.bool_))


def _without_impressions(data: EventLog, before: float | None) -> EventLog:
    if before is None or data.times is None:
        return data
    is_old = (meanings(data) == Meaning.SHOWN) & (data.times < before)
    return taken(data, ~is_old) if is_old.any() else data


def updated_from_store(
    model: Recommender,
    location: str,
    ratings: Any = None,
    items: Any = None,
    forget: Iterable[str] = (),
    written: float = math.inf,
    is_new: bool = False,
    impression_seconds: float | None = None,
    **run: Any,
) -> Recommender:
    """`model.update`, and then the store's changes. It is `model` itself if nothing is new.

    Users are forgotten by way of the store, or their events there would bring them back.
    Impressions that are older than `impression_seconds` are dropped from the store and the model.
    """
    store = Store(location, create=is_new)
    if not is_new:
        require_own_store(parts_of(model), store)
    store.check(at_least=folded_up_to(parts_of(model), store))
    if ratings is not None and _stores(parts_of(model)):
        # They may have come by way of the store before.
        ratings = as_log(ratings, parts_of(model).log)
        is_known = counted_in(ratings, parts_of(model).log)
        ratings = None if is_known.all() else select(ratings, ~is_known)
    if items is not None:
        written = time.time()
    if ratings is not None or items is not None:
        model = model.update(ratings, items=items, **run)
    fitted = parts_of(model)
    if erasures := [erasure([fitted.log], as_text(user)) for user in forget]:
        store.append([erasures])
        _wait_for_readers(store)
    shown_since = None if impression_seconds is None else time.time() - impression_seconds
    if shown_since is not None:
        log.info("Dropped %s old impression(s).", f"{store.drop_impressions(shown_since):,}")
    fitted = folded(fitted, store, written=written, shown_since=shown_since, **run)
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
