"""The sources and the networks over them: how likely someone is to take each candidate."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from lreap.arrays import Array, Floats, Mask
from lreap.data.matrix import RatingMatrix
from lreap.errors import ModelFileError
from lreap.kernels.scores import levelled
from lreap.models.content.features import ItemFeatures
from lreap.models.content.ridge import USUAL_PENALTY
from lreap.models.implicit.trend import Trend
from lreap.ranking.candidates import OWN, Candidates, Retrieval
from lreap.ranking.features import FEATURES, feature_names, feature_table
from lreap.ranking.impressions import USUAL_FATIGUE, unheeded
from lreap.ranking.network import Network
from lreap.ranking.people import People
from lreap.ranking.query import EVER, NEXT, SOON, Query
from lreap.ranking.source import Source
from lreap.ranking.sources.baskets import BasketSource
from lreap.ranking.sources.content import ContentSource
from lreap.ranking.sources.registry import SOURCES
from lreap.ranking.sources.trend import PopularitySource, TrendSource
from lreap.storage import StoredArrays, nested

# Besides the horizons: the next item after a history that stopped long ago, of which today's trend
# says nothing; items that have no events; and the rest of a basket.
RESUMED = "resumed"
NEW_ITEMS = "new-items"
CART = "cart"
TASKS = (SOON, NEXT, RESUMED, EVER, NEW_ITEMS, CART)
# The share of the log that has come since a history stopped, from which it is long ago.
LONG_AGO = 0.2
# How much of `soon` is `next`, for a history that reaches the end of the log.
VISIT_SHARE = 0.6
# A log need not show how soon new items are taken up, so they get at least this share.
LEAST_NEW_SHARE = 0.02
# The network for new items learns from trials, in each of which one in so many items is new.
NEW_ITEM_FOLDS = 5
_FACTS = {
    "width": int,
    "newest": float,
    "dislikes": bool,
    "depth": int,
    "learnt_at": int,
    "new_share": float,
    "fatigue": float,
}


@dataclass(frozen=True, eq=False)
class Ranker:
    """A task that has no network goes by the sources' mean.

    The sources know the first `width` items, and a log that ends at `newest`. The networks were
    learnt when it had `learnt_at` events. `new_share` of the events go to items that had none.
    `fatigue` is how fast an item sinks that is shown and not taken.
    """

    sources: Mapping[str, Source]
    networks: Mapping[str, Network]
    width: int
    newest: float
    dislikes: bool
    depth: int
    learnt_at: int = 0
    new_share: float = 0.0
    fatigue: float = USUAL_FATIGUE

    @property
    def timed(self) -> bool:
        return TrendSource.name in self.sources

    @property
    def popularity(self) -> PopularitySource:
        """The source that knows most of what everybody takes."""
        source = self.sources.get(TrendSource.name) or self.sources[PopularitySource.name]
        assert isinstance(source, PopularitySource)
        return source

    @property
    def all_time(self) -> Trend:
        """Which no live event moves."""
        source = self.sources[PopularitySource.name]
        assert isinstance(source, PopularitySource)
        return source.trend

    def sources_for(self, task: str) -> Mapping[str, Source]:
        return self._sources_by_task[task]

    @cached_property
    def _sources_by_task(self) -> dict[str, Mapping[str, Source]]:
        usual = {name: each for name, each in self.sources.items() if not each.for_carts}
        by_task = dict.fromkeys(TASKS, usual) | {CART: self.sources}
        if self.timed:
            # With times, `ever` is about what someone has not tried, whenever they try it.
            by_task[EVER] = {
                name: each for name, each in usual.items() if not each.timed and name != OWN
            }
        return by_task

    def features_for(self, task: str) -> list[str]:
        sources = {ContentSource.name} if task == NEW_ITEMS else set(self.sources_for(task))
        if task == RESUMED:
            sources.discard(TrendSource.name)
        return feature_names(sources, task)

    def task_of(self, query: Query, horizon: str) -> str:
        if query.cart is not None and BasketSource.name in self.sources:
            return CART
        return horizon if self.timed else EVER

    def retrieval(self, query: Query, horizon: str, every_item: Mask) -> Retrieval:
        people = People(query, self.width, self.newest, self.dislikes)
        return Retrieval(people, self.sources_for(self.task_of(query, horizon)), every_item)

    def logits(self, candidates: Candidates, horizon: str) -> Floats:
        """The log of each candidate's chance, against the sum of its person's best few."""
        people = candidates.people
        task = self.task_of(people.query, horizon)
        logits = self._corrected(candidates, task)
        if task == NEXT and RESUMED in self.networks:
            # For a recent history either network is right, and their mean is steadier than each.
            resumed = self._corrected(candidates, RESUMED)
            logits = np.where(self._is_stale(people)[:, None], resumed, (logits + resumed) / 2)
        if task == SOON and (in_visit := people.query.latest >= self.newest).any():
            # Over the coming days everybody takes the same hits. A visitor is after something now.
            very_next = self._corrected(candidates, NEXT)
            logits = np.where(
                in_visit[:, None], logits + VISIT_SHARE * (very_next - logits), logits
            )
        if ContentSource.name in self.sources:
            is_new = self._is_new.take(candidates.items)
            logits = (
                np.where(is_new, self._of_new_items(candidates), logits) if is_new.any() else logits
            )
        # A softmax leaves each person's level free, and reasons compare scores across histories.
        levels = levelled(logits, candidates.references)
        if not people.all_like_something:
            # The default list's scores are shares of everybody's events.
            shares = logits - np.log(self.popularity.forecast.sum())
            levels = np.where(people.likes_something[:, None], levels, shares)
        logits = levels
        if people.query.shown is not None:
            logits = logits - self.fatigue * unheeded(people.query.shown, candidates)
        return logits

    def _corrected(self, candidates: Candidates, task: str) -> Floats:
        baseline = candidates.baseline
        if not (network := self.networks.get(task)):
            return baseline
        corrections = network.scores(feature_table(network.features, candidates))
        if not candidates.people.all_like_something:
            # No list that it learnt from was for someone who likes nothing.
            corrections *= candidates.people.likes_something[:, None]
        return baseline + corrections

    def _of_new_items(self, candidates: Candidates) -> Floats:
        logits = candidates.content_baseline
        if network := self.networks.get(NEW_ITEMS):
            logits = logits + network.scores(feature_table(network.features, candidates))
        return np.asarray(logits + self._new_level)

    @cached_property
    def _is_new(self) -> Mask:
        return np.append(self.popularity.trend.counts == 0, False)

    @cached_property
    def _new_level(self) -> np.float32:
        """The log of a new item's share of the events, against that of a trial's new items."""
        # By the items of the fit, so that adding one changes no other's score.
        counts = self.all_time.counts[: self.width]
        on_trial = np.count_nonzero(counts) / NEW_ITEM_FOLDS
        thinning = on_trial / max(np.count_nonzero(counts == 0), on_trial)
        return np.float32(np.log(max(self.new_share, LEAST_NEW_SHARE) * thinning))

    def _is_stale(self, people: People) -> Mask:
        ages = self.popularity.trend.age_at(people.query.latest)
        return np.asarray(ages > LONG_AGO)

    def with_events(self, later: RatingMatrix) -> "Ranker":
        """With a trend that has moved on by all that has come since the fit. No refit."""
        trend = self.sources.get(TrendSource.name)
        if not isinstance(trend, TrendSource):
            return self
        return replace(self, sources={**self.sources, trend.name: trend.with_events(later)})

    def with_items(self, n_items: int, features: ItemFeatures | None) -> "Ranker":
        sources = {name: each.with_items(n_items, features) for name, each in self.sources.items()}
        return replace(self, sources=sources)

    def with_first_features(self, features: ItemFeatures) -> "Ranker":
        """For a model that had no catalogue. It is quick, since no network is learnt."""
        penalties = np.full(len(features.encoders), USUAL_PENALTY)
        content = ContentSource.of(features, penalties, self.all_time.counts)
        return replace(self, sources={**self.sources, content.name: content})

    def arrays(self) -> dict[str, Array]:
        arrays = {name: np.array([getattr(self, name)], np.float64) for name in _FACTS}
        for name, source in self.sources.items():
            arrays |= nested(f"sources/{name}", source.arrays())
        for task, network in self.networks.items():
            arrays |= nested(f"networks/{task}", network.arrays())
        return arrays

    @classmethod
    def load(cls, stored: StoredArrays, n_items: int, features: ItemFeatures | None) -> "Ranker":
        facts = {
            name: kind(stored.take(name, np.float64, 1).item()) for name, kind in _FACTS.items()
        }
        sources = {
            kind.name: kind.load(stored.under(f"sources/{kind.name}"), facts["width"], features)
            for kind in SOURCES
            if stored.has_folder(f"sources/{kind.name}")
        }
        networks = {
            task: Network.load(stored.under(f"networks/{task}"))
            for task in TASKS
            if stored.has_folder(f"networks/{task}")
        }
        ranker = cls(sources, networks, **facts)
        ranker._check(n_items)
        return ranker

    def _check(self, n_items: int) -> None:
        counted = [each for each in self.sources.values() if isinstance(each, PopularitySource)]
        if not (
            self.sources.keys() >= {"als", "ease", PopularitySource.name}
            and all(len(each.trend.counts) == n_items for each in counted)
            and 0 < self.width <= n_items
            and 0 < self.depth <= 10_000
            and 0 <= self.new_share <= 1
        ):
            raise ModelFileError("its sources do not match its items")
        for task, network in self.networks.items():
            present = self.sources_for(EVER if task == NEW_ITEMS else task).keys()
            if not all(present >= set(FEATURES[name].sources) for name in network.features):
                raise ModelFileError("its ranker needs a source that it lacks")
