"""From ratings to a Recommender."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from lreap.data.dataset import Dataset, to_matrix
from lreap.data.splitters import Holdout
from lreap.data.vocabulary import as_text
from lreap.io.reading import read_ratings
from lreap.io.titles import read_titles, titles_with
from lreap.ranking.calibration import calibrate
from lreap.ranking.interest.fitting import fit_interest, interest_memory
from lreap.recommender.fitted import Fitted
from lreap.recommender.recommender import Recommender
from lreap.storage import PathLike
from lreap.training.algorithm import Algorithm
from lreap.training.loop import Progress, train
from lreap.training.memory import require_memory
from lreap.training.scorer import Scorer
from lreap.training.threads import thread_pool
from lreap.training.trainer import Run

log = logging.getLogger(__name__)


def fit(
    algorithm: Algorithm,
    ratings: Any,
    *,
    seed: int = 0,
    threads: int | None = None,
    interest: bool = True,
    titles: Mapping[Any, str] | PathLike | None = None,
    checkpoint: PathLike | None = None,
    progress: Progress | None = None,
    client: Any = None,
) -> Recommender:
    """What `Algorithm.fit` does, but the checkpoint stays for the caller to delete."""
    loop: Callable[..., Scorer] = train
    if client is not None:
        from lreap.cluster.training import cluster_loop

        loop = cluster_loop(client, algorithm)
    titles = titles_with(ratings) if titles is None else titles
    ratings = read_ratings(ratings)
    ratings = replace(ratings, times=None, declared_scale=ratings.scale)
    named = _titles(titles, ratings)
    matrix = to_matrix(ratings)
    if ratings.values.min() == ratings.values.max():
        log.warning(
            "Every rating is %g, so there are no preferences to learn. Lists can only follow "
            "who rated what.",
            ratings.values[0],
        )
    if wanted := interest and algorithm.personalised:
        require_memory(interest_memory(matrix), "Fitting the interest model")
    with thread_pool(threads) as pool:
        run = Run(seed, pool, progress=progress)
        algorithm = algorithm.resolved(matrix, run)
        scorer = loop(algorithm, matrix, run, progress, checkpoint)
        holdout = Holdout.draw(matrix, run.random(7000))
        tried = fit_interest(matrix, holdout, run, progress) if wanted else None
        calibration = calibrate(scorer, matrix, holdout, run)
    return Recommender(Fitted(algorithm, ratings, matrix, named, scorer, tried, calibration))


def _titles(titles: Mapping[Any, str] | PathLike | None, ratings: Dataset) -> dict[str, str]:
    """Titles by id. Those of unrated items are kept, since an update may bring the items in."""
    if titles is None:
        return {}
    if not hasattr(titles, "items"):
        titles = read_titles(titles)
    named = {as_text(item): str(title) for item, title in titles.items()}
    if untitled := sum(item not in named for item in ratings.items):
        log.warning("%d of the %d items have no title.", untitled, len(ratings.items))
    return named
