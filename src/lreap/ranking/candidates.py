"""The items that a query's lists are drawn from, and what each source makes of them."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from lreap.arrays import UNKNOWN, Array, Floats, Indices, Mask, Offsets
from lreap.data.views import repeatable
from lreap.kernels.candidates import (
    distinct,
    entries_of,
    floored_sum,
    positive_means,
    with_references,
)
from lreap.kernels.top_k import top_k
from lreap.ranking.people import People
from lreap.ranking.query import ALWAYS, NEVER, ONLY
from lreap.ranking.source import Source

# A source's scale for a person is the mean of their this many best scores.
SCALE_ITEMS = 5
# Below this, a scale is noise.
FAINTEST = 1e-4
# The source that orders a person's own items.
OWN = "own"
# What the ranker starts from for an item that no source cares for.
FLOOR = 0.01
# How far the items most like a dislike fall, as a logarithm, for someone who likes nothing.
AVERSION = 3.0


class Retrieval:
    """Each source's scores for some people."""

    def __init__(self, people: People, sources: Mapping[str, Source], every_item: Mask) -> None:
        self.people = people
        self.sources = sources
        self.scores: dict[str, Any] = {}
        for name, source in sources.items():
            self.scores[name] = source.scores(people, self.scores)
        self._every_item = every_item
        self._best: dict[str, Indices] = {}
        self._scales: dict[str, Floats] = {}

    def offers(self, allowed: Mask, depth: int, n: int, repeats: str) -> list[Indices]:
        """Rows of items from each source: its share of `depth`, and at least `n`."""
        offers = []
        if repeats != NEVER:
            offers.append(self._own(allowed, depth, n, repeats))
        if repeats == ONLY:
            return offers
        for name, source in self.sources.items():
            if name != OWN:
                count = max(round(source.depth * depth), n, SCALE_ITEMS)
                offers.append(self.scores[name].top(allowed, count))
                if allowed is self._every_item:
                    self._best[name] = offers[-1][:, :SCALE_ITEMS].copy()
        return offers

    def best(self, name: str) -> Indices:
        """A source's few best items for each person, whatever the filters."""
        if name not in self._best:
            self._best[name] = self.scores[name].top(self._every_item, SCALE_ITEMS)
        return self._best[name]

    def scale(self, name: str) -> Floats:
        """What a source gives each person's best items, whatever the filters, as a column."""
        if name not in self._scales:
            self._scales[name] = positive_means(self.scores[name].of(self.best(name)), FAINTEST)
        return self._scales[name]

    def _own(self, allowed: Mask, depth: int, n: int, repeats: str) -> Indices:
        """The items of each history that may be listed again: all, or the likeliest."""
        histories = self.people.histories
        eligible = allowed[histories.indices] & ~self.people.query.in_cart
        if repeats == ONLY:
            eligible &= self.people.signed.values > 0
        elif repeats != ALWAYS:
            eligible &= repeatable(histories)
        longest = int(histories.row_counts.max(initial=0))
        rows = self.people.rows[eligible]
        places = eligible.nonzero()[0] - histories.indptr[rows]
        items = np.full((len(self.people), longest + 1), UNKNOWN, np.int32)
        items[rows, places] = histories.indices[eligible]
        if OWN not in self.sources:
            return items
        count = max(round(self.sources[OWN].depth * depth), n)
        if longest <= count:
            return items
        scores = np.full(items.shape, -np.inf, np.float32)
        scores[rows, places] = self.scores[OWN].by_entry[eligible]
        nothing = np.zeros(len(items) + 1, np.int64), items[0, :0]
        best = top_k(scores, np.ones(longest + 1, np.bool_), *nothing, count)
        return np.take_along_axis(items, best, axis=1)


class Candidates:
    """A row of distinct `items` for each person, some of which may be `UNKNOWN`.

    Only the first `width` were asked for. `references` are the places of the sources' best items,
    by which a person's scores are put on one scale whatever the filters.
    """

    def __init__(
        self, retrieval: Retrieval, items: Indices, width: int, references: Indices
    ) -> None:
        self.width = width
        self.references = references
        self.people = retrieval.people
        self.sources: Mapping[str, Any] = retrieval.sources
        self.scores = retrieval.scores
        self.scale = retrieval.scale
        self.items = items
        # By name, as far as they have been worked out.
        self.features: dict[str, Array] = {}
        self._raw: dict[str, Floats] = {}
        self._relative: dict[str, Floats] = {}

    @classmethod
    def of(cls, retrieval: Retrieval, offers: list[Indices]) -> "Candidates":
        items, most = distinct(np.concatenate(offers, axis=1), retrieval.people.histories.n_columns)
        return cls.given(retrieval, items[:, :most])

    @classmethod
    def given(cls, retrieval: Retrieval, items: Indices) -> "Candidates":
        """These items where they stand, and then any of the sources' best that they lack."""
        n_items = retrieval.people.histories.n_columns
        items = np.ascontiguousarray(items)
        best = [retrieval.best(name) for name, each in retrieval.sources.items() if each.share]
        filled, places, width = with_references(items, np.concatenate(best, axis=1), n_items)
        return cls(retrieval, np.ascontiguousarray(filled[:, :width]), items.shape[1], places)

    def score(self, source: str) -> Floats:
        """A source's own scores."""
        if source not in self._raw:
            self._raw[source] = self.scores[source].of(self.items)
        return self._raw[source]

    def relative(self, source: str) -> Floats:
        """A source's scores, where each person's best items get about 1."""
        if source not in self._relative:
            self._relative[source] = self.score(source) / self.scale(source)
        return self._relative[source]

    @cached_property
    def entries(self) -> Offsets:
        """Where each candidate stands among the entries of the histories, or `UNKNOWN`."""
        histories = self.people.histories
        return entries_of(histories.indptr, histories.indices, self.items)

    def own(self, values: Array) -> Floats:
        """From values for each entry of the histories, on the last axis. Other items get 0."""
        table = np.zeros((*values.shape[:-1], values.shape[-1] + 1), np.float32)
        table[..., :-1] = values
        return table.take(self.entries, axis=-1)

    @cached_property
    def baseline(self) -> Floats:
        """The log of the sources' weighted mean: the score that the ranker starts from.

        For someone who likes nothing yet it is popularity, less what they dislike.
        """
        names = [name for name, source in self.sources.items() if source.share]
        shares = np.array([self.sources[name].share for name in names], np.float32)
        baseline: Floats = np.log(
            floored_sum(np.array([*map(self.relative, names)]), shares, FLOOR)
        )
        if self.people.all_like_something:
            return baseline
        return np.where(self.people.likes_something[:, None], baseline, self._default())

    @cached_property
    def content_baseline(self) -> Floats:
        """The same for an item that has no events, from the catalogue alone."""
        liking = np.where(self.people.likes_something, 1, -1).astype(np.float32)[:, None]
        popularity = self.sources["content"].popularity[1].take(self.items)
        total = liking * self.score("content") + np.float32(0.1) * popularity
        return np.asarray(np.arcsinh(total * np.float32(5)) - np.float32(6))

    def _default(self) -> Floats:
        likeness = np.zeros(self.items.shape, np.float32)
        for name, source in self.sources.items():
            if not source.personal:
                # Of several such sources, the last knows most.
                popularity = np.log(self.score(name) + 1e-9)
            elif source.share:
                likeness += np.maximum(self.relative(name), 0)
        # Without a bound, a hit that goes with everything would fall below the most obscure item.
        return np.asarray(popularity - AVERSION * np.minimum(likeness, 1))
