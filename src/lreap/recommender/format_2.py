"""From format 2, which has an entry for each pair of a user and an item, and not each event."""

from dataclasses import replace
from statistics import median_low

import numpy as np

from lreap.arrays import Array
from lreap.data.kinds import LEAST, PLAIN, Kinds, Meaning, meaning_of
from lreap.data.log import EventLog, split_by_kind
from lreap.data.matrix import RatingMatrix, indptr_of
from lreap.data.stored import load_log, log_arrays
from lreap.data.views import to_matrix
from lreap.errors import ModelFileError
from lreap.models.explicit.rank_density import RankDensity
from lreap.models.implicit.base import ImplicitAlgorithm, popularity
from lreap.models.implicit.trending import Trending
from lreap.models.lreap.algorithm import LREAP
from lreap.models.lreap.network import Network
from lreap.models.lreap.scorer import LocalScorer
from lreap.ranking.rating_model import BY_USER
from lreap.ranking.training_set import TrainingSet
from lreap.storage import StoredArrays, nested
from lreap.training.algorithm import Algorithm
from lreap.training.threads import Threads
from lreap.training.trainer import Run

# An array whose name starts in one of these ways moves. The first that fits counts.
_MOVES = {
    "ratings/values": "log/ratings",
    "ratings/": "log/",
    "events/counts": "log/counts",
    "events/": "kinds/",
    "scorer/users/": f"{BY_USER}/weights/",
    "scorer/users": f"{BY_USER}/factors",
    "scorer/closeness": f"{BY_USER}/closeness",
}


def from_2(arrays: dict[str, Array], algorithm: Algorithm) -> None:
    """Bring the data and the rating model up to date. Nothing is made of the list stage."""
    for name in list(arrays):
        if start := next(filter(name.startswith, _MOVES), None):
            arrays[_MOVES[start] + name.removeprefix(start)] = arrays.pop(name)
    stored = StoredArrays(arrays)
    pairs = load_log(stored)
    if pairs.duplicates:
        raise ModelFileError("its ratings do not match its users and items")
    if pairs.implicit:
        masks = stored.take("kinds/kinds", np.uint32, len(pairs))
        if pairs.column("counts").min() < 1 or int(masks.max()) >> len(pairs.kinds.named):
            raise ModelFileError("its events have a count or a kind that is out of range")
        pairs = replace(pairs, kinds=_with_every_weight(pairs.kinds))
        matrix = _old_matrix(pairs, masks)
        del arrays["log/ratings"]
        arrays |= log_arrays(_events(pairs, masks))
    else:
        matrix = to_matrix(pairs)

    items = None
    if "taste/items" in stored:
        items = stored.take("taste/items", np.bool_, matrix.n_columns)
    elif isinstance(algorithm, LREAP):
        items = np.ones(matrix.n_columns, np.bool_)
    training = TrainingSet.of(algorithm, matrix, "taste/graded" in stored, items)
    if len(training.matrix):
        arrays |= nested("taste", training.arrays()) | nested(BY_USER, training.user_arrays())
        arrays |= _scorer_arrays(stored, algorithm, training.matrix)


def _with_every_weight(kinds: Kinds) -> Kinds:
    """In format 2, a kind with no weight counts as no kind, or else as the middle one."""
    usual = kinds.weights.get("", median_low(kinds.weights.values() or [PLAIN]))
    names = kinds.named if usual == PLAIN else kinds.names
    return replace(kinds, weights=dict.fromkeys(names, usual) | dict(kinds.weights))


def _old_matrix(pairs: EventLog, masks: Array) -> RatingMatrix:
    """What the model learnt from, in which every kind of event was taken."""
    kinds, worth = pairs.kinds, np.zeros(len(pairs))
    for code, name in enumerate(kinds.names):
        has = (masks >> (code - 1)) & 1 if code else masks == 0
        worth = np.maximum(worth, has * max(kinds.weights.get(name, PLAIN), LEAST))
    strengths = 5 - 5 * (1 - worth) * pairs.column("counts") ** -kinds.repeats
    stars = pairs.scale.to_stars(pairs.values)
    values = np.where(pairs.starred, stars, strengths.astype(np.float32))
    indptr = indptr_of(np.bincount(pairs.rows))
    return RatingMatrix(indptr, pairs.columns, values, len(pairs.items), pairs.times, pairs.starred)


def _events(pairs: EventLog, masks: Array) -> EventLog:
    """An event for each kind of each pair. A kind that is not taken loses its weight."""
    kinds, events = pairs.kinds, pairs
    if kinds.named:
        distinct, places = np.unique(masks, return_inverse=True)
        named = list(enumerate(kinds.named))
        labels = [[name for bit, name in named if mask >> bit & 1] for mask in distinct.tolist()]
        events = split_by_kind(pairs, labels, places)
    if not events.has_stars:
        events = replace(events, ratings=None)
    weights = {
        name: weight for name, weight in kinds.weights.items() if meaning_of(name) == Meaning.TAKEN
    }
    by_name = replace(events, kinds=replace(kinds, weights=weights))
    if (to_matrix(by_name).values > 0).any():
        return by_name
    # The names would leave nothing to recommend from.
    weights = {name: max(weight, LEAST) for name, weight in kinds.weights.items()}
    return replace(events, kinds=replace(kinds, weights=weights))


def _scorer_arrays(
    stored: StoredArrays, algorithm: Algorithm, matrix: RatingMatrix
) -> dict[str, Array]:
    """What format 2 left to be worked out from the training `matrix`."""
    own, by_user = stored.under("scorer"), stored.under(BY_USER)
    if isinstance(algorithm, LREAP):
        network = Network.load(algorithm, own, by_user, matrix.shape)
        scorer = LocalScorer.build(algorithm, network, matrix, Threads())
        return nested("scorer", scorer.arrays()) | nested(BY_USER, scorer.user_arrays())
    if isinstance(algorithm, RankDensity):
        return nested(BY_USER, algorithm.scorer(matrix).user_arrays())
    if isinstance(algorithm, Trending):
        shares = own.take("shares", np.float32, matrix.n_columns)
        demand = replace(algorithm.learn(matrix, Run(0, Threads())), shares=shares)
        return nested("scorer", demand.arrays() | {"default": shares})
    if isinstance(algorithm, ImplicitAlgorithm):
        return {"scorer/default": popularity(matrix)}
    return {}
