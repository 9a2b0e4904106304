"""How alike items are by their features, which stands in until both have ratings."""

import numpy as np

from lreap.arrays import Doubles
from lreap.ranking.model import Model
from lreap.ranking.sources.content import ContentSource

# Features' cosines run higher than those of ratings, which say more.
FEATURES_WEIGHT = 0.6
# How many of a proven item's neighbours come before any that is only like it on paper.
PROVEN_LEAD = 20


def with_shared_features(scores: Doubles, item: int, model: Model) -> Doubles:
    """An item's similarity to each, raised by shared features as far as it is little known itself.

    Of two with the same features, the one that more people took is ahead. One that nobody took
    follows the item's proven neighbours.
    """
    if not (features := model.features):
        return scores
    content = model.ranker and model.ranker.sources.get(ContentSource.name)
    # A column that was penalised is noise, and a feature that most items have says little.
    trust = np.ones(len(features.encoders))
    if isinstance(content, ContentSource):
        trust = content.penalties.min() / content.penalties
    matrix = features.matrix
    rarity = np.log1p(matrix.n_rows / (matrix.column_counts + 1))
    weights = np.append(trust, 0)[features.owners] * rarity**2
    own = matrix.slice_rows(item, item + 1).csr().toarray()[0]
    norms = np.sqrt(matrix.csr(matrix.values**2) @ weights)
    cosines = matrix.csr() @ (own * weights) / np.maximum(norms * norms[item], 1e-12)
    counts = model.counts
    shared = cosines * (1 - 0.5 / np.sqrt(1 + counts))
    raised: Doubles = scores + FEATURES_WEIGHT * shared / (1 + counts[item]) * (1 - np.abs(scores))
    proven = np.sort(np.delete(raised, item)[np.delete(scores, item) > 0])[-PROVEN_LEAD:]
    if len(proven):
        raised[model.is_new] = shared[model.is_new] * proven[0]
    return raised
