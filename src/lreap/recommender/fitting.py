"""From ratings to a Recommender."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from lreap.data.log import EventLog
from lreap.data.vocabulary import as_text
from lreap.data.weights import with_fitted_weights, with_given_weights
from lreap.io.catalogue import read_catalogue
from lreap.io.diagnostics import note_few_ratings
from lreap.io.reading import read_ratings
from lreap.io.titles import read_titles, titles_with
from lreap.io.users import read_users
from lreap.ranking.fitting import fit_model
from lreap.recommender.attributes import with_users
from lreap.recommender.editions import with_edition
from lreap.recommender.fitted import Fitted
from lreap.recommender.items import with_catalogue
from lreap.recommender.recommender import Recommender
from lreap.storage import PathLike
from lreap.training.algorithm import Algorithm
from lreap.training.checkpoint import as_begun
from lreap.training.loop import train
from lreap.training.scorer import Scorer
from lreap.training.threads import Threads, thread_pool
from lreap.training.trainer import Progress, Run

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
) -> Recommender:
    """What `Estimator.fit` does, but the checkpoint stays for the caller to delete."""
    if checkpoint is not None:
        algorithm = as_begun(algorithm, checkpoint)
    loop: Callable[..., Scorer] = train
    pool_of: Callable[[int], Threads] = Threads
    if client is not None:
        from lreap.cluster.mapping import ClusterThreads
        from lreap.cluster.training import require_sharded, train_on
        from lreap.cluster.workers import ready_workers

        # What will not do is refused now, before any ratings are read.
        require_sharded(algorithm)
        ready_workers(client)
        loop, pool_of = partial(train_on, client), partial(ClusterThreads, client)
    data = read_ratings(ratings, implicit=implicit).with_fixed_scale()
    note_few_ratings(data)
    catalogue = None if items is None else read_catalogue(items, data.items)
    provenance = with_edition({}, catalogue, data) if catalogue else {}
    data = with_catalogue(data, catalogue)
    attributes = data.attributes if users is None else read_users(users, data.users)
    data = replace(data, attributes=None)
    if titles is None:
        titles = (data.catalogue and data.catalogue.titles) or titles_with(
            ratings, rated=data.items
        )
    named = _titles(titles, data)
    if data.has_stars and (lowest := np.nanmin(data.values)) == np.nanmax(data.values):
        log.warning(
            "Every rating is %g, so there are no preferences to learn. Lists can only follow "
            "who rated what.",
            lowest,
        )
    with thread_pool(threads, pool_of) as pool:
        run = Run(seed, pool, progress=progress)
        loop = partial(loop, progress=progress, checkpoint=checkpoint)
        data = with_fitted_weights(with_given_weights(data, event_weights))
        algorithm, model = fit_model(algorithm, data, run, interest, loop)
        fitted = with_users(Fitted(algorithm, data, named, model, provenance), attributes, run)
    return Recommender(fitted)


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
