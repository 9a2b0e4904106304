"""Lists that heed time in simple ways. Each rival yields scores for every one of its settings."""

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

DAY = 86_400
# A trend's half-life is the span of the log over one of these.
SPAN_DIVISORS = (3, 12, 48, 192, 768)


class Log:
    """Rows of (user, item, rating, time), each user's in order. Ids are positions."""

    def __init__(self, rows, shape):
        rows = rows[np.lexsort((rows[:, 3], rows[:, 0]))]
        self.users, self.items = rows[:, :2].astype(int).T
        self.times, self.shape = rows[:, 3], shape
        self.counts = np.bincount(self.items, minlength=shape[1])
        ends = np.searchsorted(self.users, self.users, side="right")
        self.places_back = ends - 1 - np.arange(len(rows))

    def matrix(self, decay=np.inf):
        """Users by items, weighted e^(-places back / decay)."""
        weights = np.exp(-np.minimum(self.places_back / decay, 30), dtype=np.float32)
        return sparse.csr_array((weights, (self.users, self.items)), self.shape)

    def trend(self, divisor):
        ages = (self.times.max() - self.times) / np.ptp(self.times)
        return np.bincount(self.items, 0.5 ** (ages * divisor), self.shape[1]).astype(np.float32)


def inverse_gram(matrix, penalty):
    gram = (matrix.T @ matrix).toarray()
    gram[np.diag_indices_from(gram)] += penalty
    root, _ = lapack.spotrf(np.asfortranarray(gram), lower=True, overwrite_a=True)
    lower, _ = lapack.spotri(root, lower=True, overwrite_c=True)
    return np.ascontiguousarray(lower + np.tril(lower, -1).T)


def ease(log):
    weights = inverse_gram(log.matrix(), 300)
    weights /= -weights.diagonal().copy()
    np.fill_diagonal(weights, 0)
    return weights


def sequential_ridge(log):
    """After TALE (Park et al. 2025): each event's item, regressed on the 20 before it."""
    events, items, weights = [], [], []
    for back in range(1, 21):
        later = back + np.flatnonzero(log.users[back:] == log.users[:-back])
        events.append(later)
        items.append(log.items[later - back])
        by_time = np.exp((log.times[later - back] - log.times[later]) / (DAY / 2))
        weights.append(np.maximum(by_time, 0.4) * np.exp((1 - back) / 4))
    shape, every = (len(log.items), log.shape[1]), np.arange(len(log.items))
    weights = np.concatenate(weights).astype(np.float32)
    sources = sparse.csr_array((weights, (np.concatenate(events), np.concatenate(items))), shape)
    targets = sparse.csr_array((np.ones(len(every), np.float32), (every, log.items)), shape)
    return np.ascontiguousarray(((targets.T @ sources).tocsr() @ inverse_gram(sources, 100)).T)


def soon_rivals(log, shown):
    """Yields a rival's name, a setting, and what scores a block of users."""

    def same_for_all(scores):
        return lambda users: np.tile(scores, (len(users), 1))

    def times_trend(histories, lift):
        def scores(users):
            own = np.maximum(histories[users] @ weights, 0) * (seen[users].toarray() == 0)
            return (own / np.maximum(own.max(axis=1, keepdims=True), 1e-9) + 0.02) * lift

        return scores

    weights, seen = ease(log), shown.matrix()
    yield "Popularity", (), same_for_all(log.counts.astype(np.float32))
    for divisor in SPAN_DIVISORS:
        yield "Trending", (divisor,), same_for_all(log.trend(divisor))
    for decay in np.inf, 8:
        histories = shown.matrix(decay)
        yield "EASE", (decay,), _linear(histories, weights)
        for divisor in SPAN_DIVISORS:
            for power in 0.5, 1:
                lift = ((log.trend(divisor) + 0.5) / np.sqrt(log.counts + 1)) ** power
                score = times_trend(histories, lift.astype(np.float32))
                yield "EASE x trending", (decay, divisor, power), score


def next_rivals(log, shown):
    """Like `soon_rivals`."""
    weights = ease(log)
    yield "EASE", (), _linear(shown.matrix(), weights)
    for decay in 1, 2, 4:
        yield "EASE, recent history", (decay,), _linear(shown.matrix(decay), weights)
    weights = sequential_ridge(log)
    for decay in 1, 2, 4:
        yield "Sequential ridge", (decay,), _linear(shown.matrix(decay), weights)


def _linear(histories, weights):
    return lambda users: histories[users] @ weights
