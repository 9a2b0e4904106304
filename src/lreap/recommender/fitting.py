"""From ratings to a Recommender."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from lreap.data.log import EventLog
from lreap.data.vocabulary import as_text
from lreap.data.weights import with_fitted_weights, with_given_weights
from lreap.io.catalogue import read_catalogue
from lreap.io.columns.names import are_purchases
from lreap.io.diagnostics import note_few_ratings
from lreap.io.reading import read_ratings
from lreap.io.titles import read_titles, titles_with
from lreap.io.users import read_users
from lreap.ranking.fitting import fit_model
from lreap.ranking.training_set import TrainingSet
from lreap.recommender.attributes import with_users
from lreap.recommender.editions import with_edition
from lreap.recommender.fitted import FIT, PURCHASES, Fitted, fit_name
from lreap.recommender.items import with_catalogue
from lreap.recommender.recommender import Recommender
from lreap.storage import PathLike
from lreap.training.algorithm import Algorithm
from lreap.training.checkpoint import as_begun
from lreap.training.loop import train
from lreap.training.scorer import Scorer
from lreap.training.threads import Threads, thread_pool
from lreap.training.trainer import Progress, Run

if TYPE_CHECKING:
    from lreap.io.histories.folder import Folder

log = logging.getLogger(__name__)


def fit(
    algorithm: Algorithm,
    ratings: Any,
    *,
    implicit: bool = False,
    seed: int = 0,
    threads: int | None = None,
    interest: bool = True,
    titles: Mapping[Any, str] | PathLike | None = None,
    items: Any = None,
    users: Any = None,
    event_weights: Mapping[str, float] | None = None,
    checkpoint: PathLike | None = None,
    progress: Progress | None = None,
    client: Any = None,
    histories: "PathLike | Folder | None" = None,
) -> Recommender:
    """What `Estimator.fit` does, but the checkpoint stays for the caller to delete."""
    if checkpoint is not None:
        algorithm = as_begun(algorithm, checkpoint)
    # What will not do is refused now, before any ratings are read.
    if client is not None:
        from lreap.cluster.training import require_sharded
        from lreap.cluster.workers import ready_workers

        require_sharded(algorithm)
        ready_workers(client)
    folder = None
    if histories is not None:
        from lreap.recommender.apart import folder_for, kept_in

        folder = folder_for(algorithm, histories, checkpoint, client is not None)
    if folder and client is not None:
        from lreap.recommender.spread import fit_spread, read_into

        data = read_into(client, ratings, folder, progress, implicit=implicit)
    else:
        data = read_ratings(ratings, implicit=implicit).with_fixed_scale()
        _note_faults(data)
    catalogue = None if items is None else read_catalogue(items, data.items)
    provenance = with_edition({}, catalogue, data) if catalogue else {}
    if data.origin and are_purchases(data.origin.columns):
        provenance[PURCHASES] = True
    data = with_catalogue(data, catalogue)
    attributes = data.attributes if users is None else read_users(users, data.users)
    data = replace(data, attributes=None)
    if titles is None:
        own = data.catalogue.titles if data.catalogue else None
        titles = own or titles_with(ratings, rated=data.items)
    named = _titles(titles, data)
    data = with_given_weights(data, event_weights)
    with thread_pool(threads, _pool_of(None if folder else client)) as pool:
        run = Run(seed, pool, progress=progress)
        if data.is_outline:
            algorithm, model, sample = fit_spread(client, algorithm, data, run, interest)
            _note_faults(sample)
        else:
            sample = with_fitted_weights(data)
            loop = partial(_trained, client, checkpoint)
            algorithm, model = fit_model(algorithm, sample, run, interest, loop)
        fitted = with_users(Fitted(algorithm, sample, named, model, provenance), attributes, run)
    provenance[FIT] = fit_name(algorithm.settings(), fitted.model.arrays())
    fitted = replace(fitted, log=replace(data, kinds=sample.kinds), provenance=provenance)
    return Recommender(kept_in(folder, fitted) if folder else fitted)


def _pool_of(client: Any) -> Callable[[int], Threads]:
    if client is None:
        return Threads
    from lreap.cluster.mapping import ClusterThreads

    return partial(ClusterThreads, client)


def _trained(
    client: Any, checkpoint: PathLike | None, algorithm: Algorithm, training: TrainingSet, run: Run
) -> Scorer:
    if client is None:
        return train(algorithm, training.matrix, run, run.progress, checkpoint)
    from lreap.cluster.training import train_on

    return train_on(client, algorithm, training.matrix, run, run.progress, checkpoint)


def _note_faults(data: EventLog) -> None:
    note_few_ratings(data)
    if data.has_stars and (lowest := np.nanmin(data.values)) == np.nanmax(data.values):
        log.warning(
            "Every rating is %g, so there are no preferences to learn. Lists can only follow "
            "who rated what.",
            lowest,
        )


def _titles(titles: Mapping[Any, str] | PathLike | None, ratings: EventLog) -> dict[str, str]:
    """Titles by id. Those of unrated items are kept, since an update may bring the items in."""
    if titles is None:
        return {}
    if not hasattr(titles, "items") or hasattr(titles, "columns"):
        titles = read_titles(titles, rated=ratings.items)
    named = {as_text(item): str(title) for item, title in titles.items()}
    if untitled := sum(item not in named for item in ratings.items):
        log.warning("%d of the %d items have no title.", untitled, len(ratings.items))
    return named
