"""Taking in new ratings, and forgetting users, without a full fit."""

import logging
from dataclasses import replace
from typing import Any

from lreap.arrays import UNKNOWN
from lreap.data.catalogue import NO_CATALOGUE, Catalogue
from lreap.data.log import EventLog
from lreap.data.overlap import amended
from lreap.data.weights import with_fitted_weights
from lreap.errors import LreapError
from lreap.ranking.fitting import update_model
from lreap.recommender.attributes import with_users, without_users
from lreap.recommender.editions import with_edition
from lreap.recommender.fitted import Fitted
from lreap.recommender.items import retitled, with_catalogue, with_items
from lreap.recommender.requests import as_log, check_scale, id_list, known_positions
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
    users: Any = None,
    client: Any = None,
) -> Fitted:
    """What `Recommender.update` does."""
    forget = id_list(forget)
    if client is not None:
        return _update_on(client, old, new, forget, items, users, seed, threads, progress)
    if old.apart:
        from lreap.recommender.apart import changed

        return changed(
            old, lambda whole: update(whole, new, forget, items, seed, threads, progress, users)
        )
    table = _changed_users(old, users)
    if not table:
        return _update(old, new, forget, items, seed, threads, progress)
    changes_table = users is not None or any(user in table.items for user in forget)
    # Those who have attributes and no events are forgotten with no refit.
    rest = forget
    if new is None and changes_table:
        rest = [user for user in forget if user in old.log.users]
    fitted = replace(old, attributes=None)
    if new is not None or rest or items is not None or not changes_table:
        fitted = _update(fitted, new, rest, items, seed, threads, progress)
    with thread_pool(threads) as pool:
        return with_users(fitted, without_users(table, forget), Run(seed, pool))


def _update_on(
    client: Any,
    old: Fitted,
    new: Any,
    forget: list[str],
    items: Any,
    users: Any,
    seed: int,
    threads: int | None,
    progress: Progress | None,
) -> Fitted:
    """The changed parts of the folder are written here, and the workers learn from all of it."""
    if not old.apart:
        raise LreapError("Only a model that was fitted with --histories is updated on a cluster.")
    from lreap.recommender.apart import folder_of, kept_in
    from lreap.recommender.spread import fit_spread, rewritten

    folder = folder_of(old)
    table = _changed_users(old, users)
    changes = None if items is None else _read_changes(items, old.log)
    has_others = changes or users is not None or (table and any(u in table.items for u in forget))
    more = _checked(old.log, new, forget) if new is not None or not has_others else None
    provenance = with_edition(old.provenance, changes, old.log) if changes else old.provenance
    data = with_catalogue(rewritten(old.log, more, forget, old.model.newest), changes)
    with thread_pool(threads) as pool:
        run = Run(seed, pool, progress=progress)
        with_ranker = old.model.ranker is not None
        algorithm, model, sample = fit_spread(
            client, old.algorithm, data, run, with_ranker, old.model
        )
        fitted = Fitted(algorithm, sample, retitled(old, changes), model, provenance)
        fitted = with_users(fitted, without_users(table, forget) if table else None, run)
    return kept_in(folder, replace(fitted, log=replace(data, kinds=sample.kinds)), old)


def _changed_users(old: Fitted, users: Any) -> Catalogue | None:
    table = old.attributes.table if old.attributes else None
    if users is None:
        return table
    from lreap.io.users import read_users  # slow to import, and a list does without it

    rows = read_users(users, old.log.users, table)
    return table.updated(rows) if table else rows


def _update(
    old: Fitted,
    new: Any,
    forget: list[str],
    items: Any,
    seed: int,
    threads: int | None,
    progress: Progress | None,
) -> Fitted:
    changes = None if items is None else _read_changes(items, old.log)
    if old.migrated and new is None and not (forget or changes):
        return replace(old, migrated=False)
    if changes:
        old = replace(old, provenance=with_edition(old.provenance, changes, old.log))
    if changes and new is None and not forget:
        with thread_pool(threads) as pool:
            return with_items(old, changes, run=Run(seed, pool))
    data = with_catalogue(_changed(old.log, new, forget), changes)
    return refitted(replace(old, titles=retitled(old, changes)), data, seed, threads, progress)


def refitted(
    old: Fitted, data: EventLog, seed: int, threads: int | None, progress: Progress | None
) -> Fitted:
    """The model, moved on to data that is mostly what it was fitted on."""
    data = with_fitted_weights(with_catalogue(data.with_fixed_scale(), None))
    old_ids = old.log.users.positions(data.users), old.log.items.positions(data.items)
    with thread_pool(threads) as pool:
        run = Run(seed, pool)
        algorithm, model = update_model(old.algorithm, old.model, data, old_ids, run, progress)
        gone = (user for user in old.log.users if user not in data.users)
        table = without_users(old.attributes.table, gone) if old.attributes else None
        return with_users(replace(old, algorithm=algorithm, log=data, model=model), table, run)


def _read_changes(items: Any, data: EventLog) -> Catalogue:
    from lreap.io.catalogue import read_catalogue  # slow to import, and a list does without it

    return read_catalogue(items, data.items, known=data.catalogue or NO_CATALOGUE)


def _checked(data: EventLog, new: Any, forget: list[str]) -> EventLog | None:
    """The new events, if there are any. It refuses an update that would change nothing."""
    if new is None and not forget:
        raise LreapError(
            "There is nothing to update. Give new ratings or items, or users to forget."
        )
    more = None if new is None else as_log(new, data)
    if more is not None and data.declared_scale:
        check_scale(more.values, data.declared_scale)
    names = [name for name in dict.fromkeys(forget) if more is None or name not in more.users]
    unknown = int((data.users.positions(names) == UNKNOWN).sum())
    if more is None and unknown == len(names):
        known_positions(data.users, forget, "user", "Nothing was changed.")
    if unknown:
        log.warning(
            "The model does not have %d of the %d users to forget.", unknown, len({*forget})
        )
    return more


def _changed(data: EventLog, new: Any, forget: list[str]) -> EventLog:
    data = amended(data, _checked(data, new, forget), forget)
    if not len(data):
        raise LreapError("That would forget every user. Delete the model file instead.")
    return data
