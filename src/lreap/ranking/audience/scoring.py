"""Who is most likely to take an item."""

import numpy as np

from lreap.arrays import Floats, Mask, Offsets
from lreap.errors import ModelFileError
from lreap.ranking.audience.features import OF_USERS, Prospects
from lreap.ranking.network import Network
from lreap.storage import StoredArrays


def user_scores(network: Network | None, prospects: Prospects) -> Floats:
    """A score for each user of the crowd. It follows from their history, whoever else is there."""
    # The network learns from items that have users, and says nothing sound of one with none.
    if not (network and prospects.profile.n_users):
        return prospects.baseline
    corrections = network.scores(prospects.table(network.features))
    return prospects.baseline + corrections[: len(prospects.crowd)]


def best_users(scores: Floats, listed: Mask, n: int) -> Offsets:
    """The `n` listed users with the highest scores, best first, with ties in order."""
    users = np.flatnonzero(listed)
    if len(users) > n:
        users = users[scores[users] >= np.partition(scores[users], -n)[-n]]
    return users[np.argsort(-scores[users], kind="stable")[:n]]


def stored_network(stored: StoredArrays) -> Network | None:
    """The network of audiences, if a model file has one."""
    if not stored.has_folder("audience"):
        return None
    network = Network.load(stored.under("audience"))
    if not OF_USERS.keys() >= set(network.features):
        raise ModelFileError("its ranker of audiences has a feature of lists")
    return network
