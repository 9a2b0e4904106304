"""How an item sinks for someone who is shown it again and again, and does not take it.

This is no feature of the network. People can only click what they are shown, so a network would
learn that an impression is interest.
"""

import numpy as np

from lreap.arrays import UNKNOWN, Array, Floats
from lreap.data.kinds import Meaning
from lreap.data.log import EventLog, opens_pair
from lreap.data.matrix import RatingMatrix
from lreap.data.views import meanings
from lreap.kernels.candidates import entries_of
from lreap.ranking.candidates import Candidates

# So many impressions may well have been overlooked.
OVERLOOKED = 2
# After that, the chance of taking the item falls with their number, to the power of minus this.
USUAL_FATIGUE = 0.8
# The powers that a log can choose from, and how far from the usual one they are expected to be.
FATIGUES = np.linspace(0.4, 2, 17)
_SPREAD = 0.3


def unheeded(shown: RatingMatrix, candidates: Candidates) -> Floats:
    """The log of how often each candidate was passed over. It is 0 for one that was taken."""
    entries = entries_of(shown.indptr, shown.indices, candidates.items)
    passes = np.append(_log_passes(shown.values), np.float32(0))[entries]
    return np.asarray(passes * (candidates.entries == UNKNOWN))


def fatigue_in(log: EventLog) -> float:
    """The power under which the log's impressions were likeliest to be followed as they were."""
    if Meaning.SHOWN not in log.kinds.present or log.times is None:
        return USUAL_FATIGUE
    kinds = meanings(log)
    opens = opens_pair(log)
    pairs = np.cumsum(opens) - 1
    taken_at = np.where(kinds == Meaning.TAKEN, log.times, np.inf)
    first_taken = np.minimum.reduceat(taken_at, np.flatnonzero(opens))
    before = (kinds == Meaning.SHOWN) & (log.times <= first_taken[pairs])
    counts = np.bincount(pairs, before, len(first_taken)).astype(np.int64)
    # By the number of impressions before it: how many impressions there were, and how many won.
    tried = np.cumsum(np.bincount(counts)[:0:-1])[::-1]
    won = np.bincount(counts, np.isfinite(first_taken))[1:]
    if not won.sum():
        return USUAL_FATIGUE
    falls = -FATIGUES[:, None] * _log_passes(np.arange(len(tried)))
    evidence = falls @ won - won.sum() * np.log(np.exp(falls) @ tried)
    prior = -0.5 * ((FATIGUES - USUAL_FATIGUE) / _SPREAD) ** 2
    return float(FATIGUES[np.argmax(evidence + prior)])


def _log_passes(counts: Array) -> Array:
    return np.asarray(np.log1p(np.maximum(counts - OVERLOOKED, 0)))
