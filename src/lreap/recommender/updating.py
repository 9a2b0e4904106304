"""Taking in new ratings, and forgetting users, without a full fit."""

import logging
from dataclasses import replace
from typing import Any

import numpy as np

from lreap.arrays import UNKNOWN
from lreap.data.catalogue import NO_CATALOGUE, Catalogue
from lreap.data.dataset import Dataset, merged, select, to_matrix
from lreap.errors import LreapError
from lreap.models.content.features import ItemFeatures
from lreap.ranking.fitting import update_ranker
from lreap.recommender.editions import with_edition
from lreap.recommender.fitted import Fitted
from lreap.recommender.items import retitled, with_catalogue, with_items
from lreap.recommender.requests import as_dataset, check_scale, id_list, known_positions
from lreap.training.threads import thread_pool
from lreap.training.trainer import Progress, Run

log = logging.getLogger(__name__)


def update(
    old: Fitted,
    new: Any,
    forget: Any,
    items: Any,
    seed: int,
    threads: int | None,
    progress: Progress | None,
) -> Fitted:
    """What `Recommender.update` does."""
    forget = id_list(forget)
    changes = None if items is None else _read_changes(items, old.ratings)
    if changes:
        old = replace(old, provenance=with_edition(old.provenance, changes, old.ratings))
    if changes and new is None and not forget:
        with thread_pool(threads) as pool:
            return with_items(old, changes, run=Run(seed, pool))
    data = with_catalogue(_changed(old.ratings, new, forget), changes)
    return refitted(replace(old, titles=retitled(old, changes)), data, seed, threads, progress)


def refitted(
    old: Fitted, data: Dataset, seed: int, threads: int | None, progress: Progress | None
) -> Fitted:
    """The model, moved on to data that is mostly what it was fitted on."""
    data = with_catalogue(data.with_fixed_scale(), None)
    if data.events and old.ratings.events:
        data = replace(data, events=replace(data.events, weights=old.ratings.events.weights))
    old_ids = old.ratings.users.positions(data.users), old.ratings.items.positions(data.items)
    with thread_pool(threads) as pool:
        features = ItemFeatures.learn(data.catalogue, data.items)
        algorithm, ranker = update_ranker(
            old.algorithm, old.ranker, to_matrix(data), old_ids, Run(seed, pool), progress, features
        )
    return replace(old, algorithm=algorithm, ratings=data, ranker=ranker)


def _read_changes(items: Any, data: Dataset) -> Catalogue:
    from lreap.io.catalogue import read_catalogue  # slow to import, and a list does without it

    return read_catalogue(items, data.items, known=data.catalogue or NO_CATALOGUE)


def _changed(data: Dataset, new: Any, forget: list[str]) -> Dataset:
    if new is None and not forget:
        raise LreapError(
            "There is nothing to update. Give new ratings or items, or users to forget."
        )
    if new is not None:
        more = as_dataset(new, data)
        if data.declared_scale:
            check_scale(more.values, data.declared_scale)
        data = merged(data, more)
    if forget:
        users = data.users.positions(dict.fromkeys(forget))
        if new is None and (users == UNKNOWN).all():
            known_positions(data.users, forget, "user", "Nothing was changed.")
        if unknown := int((users == UNKNOWN).sum()):
            log.warning(
                "The model does not have %d of the %d users to forget.", unknown, len(users)
            )
        kept = ~np.isin(data.rows, users)
        if not kept.any():
            raise LreapError("That would forget every user. Delete the model file instead.")
        data = select(data, kept)
    return data
