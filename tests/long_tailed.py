"""Made-up ratings of any size, for tests and benchmarks."""

from itertools import pairwise

import numpy as np

from lreap.arrays import Array, Doubles, Indices, Offsets
from lreap.data.log import EventLog
from lreap.data.matrix import indptr_of
from lreap.data.scale import Scale
from lreap.data.vocabulary import Vocabulary
from lreap.errors import LreapError

_STARS = Scale(1.0, 5.0)


def long_tailed(
    n_ratings: int, users: int | None = None, items: int | None = None, seed: int = 0
) -> EventLog:
    """Exactly `n_ratings` distinct ratings, with long-tailed counts and low-rank tastes.

    Every user and item has a rating. Their numbers default to MovieLens's proportions.
    """
    users = users or max(n_ratings // 160, int(np.sqrt(n_ratings)) * 3)
    items = items or int(3_700 * (n_ratings / 1e6) ** (0.65 if n_ratings > 1e6 else 0.5))
    if not max(users, items) <= n_ratings <= users * items:
        raise LreapError(
            f"{users:,} users and {items:,} items need from {max(users, items):,} to "
            f"{users * items:,} ratings, not {n_ratings:,}."
        )
    random = np.random.default_rng(seed)
    camps = random.normal(size=(12, 6))
    camp = random.integers(len(camps), size=users)
    tastes = (0.8 * camps[camp] + random.normal(0, 0.6, (users, 6))).astype(np.float32)
    traits = random.normal(0, 0.2, (items, 6)).astype(np.float32)
    fame = random.normal(size=items)
    quality = 0.2 * fame + random.normal(0, 0.35, items)
    generosity = random.normal(3.2, 0.4, users)
    # Each camp has its own order of popularity, which leans to what it likes.
    charts = np.argsort(-(fame + camps @ traits.T)).astype(np.int32)

    counts = _user_counts(n_ratings, users, items, random)
    indptr = indptr_of(counts)
    rows = np.repeat(np.arange(users, dtype=np.int32), counts)
    cuts = np.unique(indptr[np.searchsorted(indptr, np.arange(0, n_ratings, 250_000))])
    blocks = [slice(*ends) for ends in pairwise([*cuts[cuts < n_ratings], n_ratings])]

    columns, values = np.empty(n_ratings, np.int32), np.empty(n_ratings)
    for block in blocks:
        block_counts = counts[rows[block.start] : rows[block.stop - 1] + 1]
        columns[block] = charts[camp[rows[block]], _chart_places(block_counts, items, random)]
    _rate_every_item(columns, items, random)
    for block in blocks:
        user = rows[block]
        item = columns[block] = np.sort(user.astype(np.int64) * items + columns[block]) % items
        fit = np.einsum("ij,ij->i", tastes.take(user, 0), traits.take(item, 0))
        values[block] = _noisy_stars(generosity[user] + quality[item] + fit, 0.75, random)
    return EventLog(
        _numbered(users), _numbered(items), rows, columns, values, declared_scale=_STARS
    )


def _numbered(count: int) -> Vocabulary:
    return Vocabulary(map(str, range(1, count + 1)))


def _noisy_stars(liking: Array, noise: float, random: np.random.Generator) -> Doubles:
    stars: Doubles = np.clip(np.rint(random.normal(liking, noise)), *_STARS)
    return stars


def _user_counts(total: int, users: int, items: int, random: np.random.Generator) -> Offsets:
    """Log-normal counts from 1 to `items` that add up to `total`."""
    activity, counts = random.lognormal(0, 1, users), np.ones(users, np.int64)
    while missing := total - counts.sum():
        share = activity * (counts < items)
        counts = np.minimum(counts + random.multinomial(missing, share / share.sum()), items)
    return counts


def _chart_places(counts: Offsets, items: int, random: np.random.Generator) -> Offsets:
    """For each user in turn, `count` distinct places in a chart, most of them near its top."""
    user = np.repeat(np.arange(len(counts)), counts)
    count = counts[user]
    nth = np.arange(len(user)) - indptr_of(counts)[user]
    # One draw from each of `count` equal slices of a power law, so they come out in order.
    quantile = (nth + random.random(len(user))) / count
    head = min(items / 20, 200)
    places = (head * np.expm1(quantile * np.log1p(items / head))).astype(np.int64)
    # A repeat moves down to the next free place. The offset keeps the users' running maxima apart.
    offset = 2 * items * user
    skipped = np.maximum.accumulate(places - nth + offset) - offset
    distinct: Offsets = np.minimum(skipped, items - count) + nth
    return distinct


def _rate_every_item(columns: Indices, items: int, random: np.random.Generator) -> None:
    """Hand each unrated item one rating from an item that can spare it."""
    rated = np.zeros(items, bool)
    rated[columns] = True
    unrated = np.flatnonzero(~rated)
    # Among `items` entries, there are at least as many repeats as there are unrated items.
    sample = random.choice(len(columns), items, replace=False)
    repeats = np.delete(sample, np.unique(columns[sample], return_index=True)[1])
    columns[repeats[: len(unrated)]] = unrated
