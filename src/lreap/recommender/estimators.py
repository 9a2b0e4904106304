"""Every model as users meet it: with a `fit`, and by the name that `--model` and files use."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from lreap.errors import LreapError
from lreap.models.explicit import bias, bpmf, cofirank, lcr, nmf, pmf, rank_density, rsvd
from lreap.models.implicit import (
    als,
    covisit,
    ease,
    item_knn,
    personal_popularity,
    popularity,
    trending,
)
from lreap.models.lreap import algorithm as lreap
from lreap.ranking.settings import ListSettings
from lreap.recommender.model_file import read_model, with_histories
from lreap.recommender.recommender import Recommender
from lreap.storage import PathLike
from lreap.training.algorithm import Algorithm
from lreap.training.trainer import Progress

_DECLARED: list[Any] = []


class Estimator(Algorithm):
    """Gives an algorithm its `fit`, which takes ids and files, and so lies above the models."""

    def __init_subclass__(cls) -> None:
        if cls.__module__ == __name__ and hasattr(cls, "name"):
            cls.__doc__ = next(b.__doc__ for b in cls.__bases__ if b.__module__ != __name__)
            _DECLARED.append(cls)

    def fit(
        self,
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
        histories: PathLike | None = None,
    ) -> Recommender:
        """Train on `ratings`, which may be anything that `read_ratings` takes.

        - `implicit`: read events such as clicks and purchases, which need no rating.
        - `items`: the catalogue, a table with a row for each item.
        - `users`: a table with a row for each user. It helps those with few events or none.
        - `titles`: an {item: title}, or a file of them.
        - `event_weights`: how much some kinds of event count, where 1 is a purchase or a top
          rating. Other kinds are weighted by how rare they are.
        - `interest`: `False` leaves out the ranker, so that lists follow `predict`.
        - `seed`: the same seed gives the same model, at any number of `threads`.
        - `threads`: by default, one for each core allowed.
        - `checkpoint`: a file from which a killed fit goes on where it stopped.
        - `progress`: called as `progress(stage, done, total)` after each step.
        - `client`: a `distributed.Client`, to train on a Dask cluster.
        - `histories`: a folder that keeps users' events, so that the model file holds none.
        """
        from lreap.recommender.fitting import fit  # a loaded model does without the readers

        model = fit(
            self,
            ratings,
            implicit=implicit,
            seed=seed,
            threads=threads,
            interest=interest,
            titles=titles,
            items=items,
            users=users,
            event_weights=event_weights,
            checkpoint=checkpoint,
            progress=progress,
            client=client,
            histories=histories,
        )
        if checkpoint is not None:
            Path(checkpoint).unlink(missing_ok=True)
        return model


@dataclass(frozen=True, kw_only=True)
class RankedEstimator(ListSettings, Estimator):
    """A model whose lists come from the ranker, and which has the ranker's settings too."""

    list_settings = frozenset(each.name for each in fields(ListSettings))


@dataclass(frozen=True, kw_only=True)
class LREAP(RankedEstimator, lreap.LREAP):
    needs_stars = False
    sharded = True


# A preset comes first among its bases, so that its defaults win.
# fmt: off
@dataclass(frozen=True, kw_only=True)
class FastLREAP(lreap.FastLREAP, LREAP): ...
@dataclass(frozen=True, kw_only=True)
class PaperLREAP(lreap.PaperLREAP, LREAP): ...
@dataclass(frozen=True, kw_only=True)
class REAP(lreap.REAP, LREAP): ...
@dataclass(frozen=True, kw_only=True)
class NMF(RankedEstimator, nmf.NMF): ...
@dataclass(frozen=True, kw_only=True)
class PMF(RankedEstimator, pmf.PMF): ...
@dataclass(frozen=True, kw_only=True)
class BPMF(RankedEstimator, bpmf.BPMF): ...
@dataclass(frozen=True, kw_only=True)
class RSVD(RankedEstimator, rsvd.RSVD): ...
@dataclass(frozen=True, kw_only=True)
class CofiRank(RankedEstimator, cofirank.CofiRank): ...
@dataclass(frozen=True, kw_only=True)
class RankDensity(RankedEstimator, rank_density.RankDensity): ...
@dataclass(frozen=True, kw_only=True)
class LCR(RankedEstimator, lcr.LCR): ...
@dataclass(frozen=True, kw_only=True)
class Bias(RankedEstimator, bias.Bias): ...
class Popularity(Estimator, popularity.Popularity): ...
class ALS(Estimator, als.ALS): ...
class EASE(Estimator, ease.EASE): ...
class ItemKNN(Estimator, item_knn.ItemKNN): ...
class Trending(Estimator, trending.Trending): ...
class PersonalPopularity(Estimator, personal_popularity.PersonalPopularity): ...
class Covisit(Estimator, covisit.Covisit): ...
# fmt: on


MODELS: dict[str, Estimator] = {kind.name: kind() for kind in _DECLARED}


def load(path: PathLike, histories: PathLike | None = None) -> Recommender:
    """Read a model file. It runs no code, and a damaged file raises `ModelFileError`.

    `histories` is the folder that the model was fitted with, if any. Without its folder, such a
    model makes lists for new users only.
    """
    fitted = read_model(path, algorithm_named)
    return Recommender(fitted if histories is None else with_histories(fitted, [histories], path))


def algorithm_named(name: str) -> Estimator:
    """The named model, with its default settings."""
    wanted = name.strip().lower()
    if wanted not in MODELS:
        close = get_close_matches(wanted, MODELS, n=1)
        hint = f"Did you mean {close[0]}? " if close else ""
        raise LreapError(f"There is no model {name!r}. {hint}The models are: {', '.join(MODELS)}.")
    return MODELS[wanted]
