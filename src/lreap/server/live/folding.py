"""Folding a store's changes into a model.

The model file records how far it got, and the store is only read. So the one atomic write of the
file decides whether a change was folded in, whatever is killed and when.
"""

import logging
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from lreap.data.dataset import select
from lreap.data.vocabulary import as_text
from lreap.errors import LreapError
from lreap.recommender.fitted import Fitted
from lreap.recommender.recommender import Recommender, parts_of
from lreap.recommender.updating import refitted
from lreap.server.live.changes import Change, applied, fitting
from lreap.server.live.items import with_item_changes
from lreap.server.live.store import Store
from lreap.training.threads import thread_pool
from lreap.training.trainer import Progress, Run

log = logging.getLogger(__name__)


class Watermark(NamedTuple):
    """The `number` of a store's last change that a model holds, and the items `hidden` by then."""

    number: int
    hidden: frozenset[str]

    @classmethod
    def of(cls, fitted: Fitted, store: Store) -> "Watermark":
        noted = fitted.provenance.get("stores", {}).get(store.identity, {})
        return cls(noted.get("number", 0), frozenset(noted.get("hidden", ())))

    def noted_in(self, fitted: Fitted, store: Store) -> Fitted:
        mark = {store.identity: {"number": self.number, "hidden": sorted(self.hidden)}}
        stores = {**fitted.provenance.get("stores", {}), **mark}
        return replace(fitted, provenance={**fitted.provenance, "stores": stores})


def folded(
    fitted: Fitted,
    store: Store,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Fitted:
    """The model with every change that it lacks, or `fitted` itself if there is none."""
    before = Watermark.of(fitted, store)
    number, changes = store.all_after(before.number)
    if not changes:
        return fitted
    changes = fitting(changes, fitted.ratings)
    with thread_pool(threads) as pool:
        fitted, hidden = with_item_changes(fitted, before.hidden, changes, Run(seed, pool))
    data = applied(fitted.ratings, changes)
    if not len(data):
        raise LreapError("The store's changes would leave no ratings. Fit a new model instead.")
    if data is not fitted.ratings:
        fitted = refitted(fitted, select(data, np.ones(len(data), bool)), seed, threads, progress)
    log.info("Folded in %s change(s) from %s.", f"{len(changes):,}", store.name)
    return Watermark(number, hidden).noted_in(fitted, store)


def updated_from_store(
    model: Recommender,
    location: str,
    ratings: Any = None,
    items: Any = None,
    forget: Iterable[str] = (),
    **run: Any,
) -> Recommender:
    """`model.update`, and then the store's changes. It is `model` itself if nothing is new.

    Users are forgotten by way of the store, or their events there would bring them back.
    """
    store = Store(location, create=False)
    if erasures := [Change("forget", as_text(user)) for user in forget]:
        store.append([erasures])
    if ratings is not None or items is not None:
        model = model.update(ratings, items=items, **run)
    fitted = folded(parts_of(model), store, **run)
    return model if fitted is parts_of(model) else Recommender(fitted)
