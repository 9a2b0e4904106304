"""Rankings and recommendations from explicit ratings. The names in `__all__` are the public API."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from lreap._version import __version__
from lreap.errors import LreapError, ModelFileError, UnknownIdError

if TYPE_CHECKING:
    from lreap.data.dataset import Ratings as Ratings
    from lreap.evaluation.comparison import evaluate as evaluate
    from lreap.evaluation.outcome import Evaluation as Evaluation
    from lreap.evaluation.tuning import tune as tune
    from lreap.io.reading import read_ratings as read_ratings
    from lreap.recommender.estimators import ALS as ALS
    from lreap.recommender.estimators import BPMF as BPMF
    from lreap.recommender.estimators import EASE as EASE
    from lreap.recommender.estimators import LCR as LCR
    from lreap.recommender.estimators import LREAP as LREAP
    from lreap.recommender.estimators import NMF as NMF
    from lreap.recommender.estimators import PMF as PMF
    from lreap.recommender.estimators import RSVD as RSVD
    from lreap.recommender.estimators import Bias as Bias
    from lreap.recommender.estimators import CofiRank as CofiRank
    from lreap.recommender.estimators import ItemKNN as ItemKNN
    from lreap.recommender.estimators import Popularity as Popularity
    from lreap.recommender.estimators import RankDensity as RankDensity
    from lreap.recommender.estimators import Trending as Trending
    from lreap.recommender.estimators import load as load
    from lreap.recommender.recommender import Recommender as Recommender

# Imported on first use, so that `lreap --help` does not wait for NumPy, pandas or numba.
_HOMES = {
    "Ratings": "data.dataset",
    "read_ratings": "io.reading",
    **dict.fromkeys(("LREAP", "NMF", "PMF", "BPMF", "RSVD", "CofiRank"), "recommender.estimators"),
    **dict.fromkeys(("RankDensity", "LCR", "Bias", "Popularity", "load"), "recommender.estimators"),
    **dict.fromkeys(("ALS", "EASE", "ItemKNN", "Trending"), "recommender.estimators"),
    "Recommender": "recommender.recommender",
    "evaluate": "evaluation.comparison",
    "Evaluation": "evaluation.outcome",
    "tune": "evaluation.tuning",
}

__all__ = ["LreapError", "ModelFileError", "UnknownIdError", "__version__"]
__all__ += list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'lreap' has no attribute {name!r}")
    return getattr(import_module(f"lreap.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
