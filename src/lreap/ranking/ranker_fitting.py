"""Fitting the sources, and learning the ranker on folds of the log that they have not seen."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from lreap.arrays import UNKNOWN, Mask
from lreap.data.log import EventLog, taken
from lreap.data.matrix import Counts, RatingMatrix
from lreap.data.tails import without_robots
from lreap.data.views import to_matrix
from lreap.kernels.candidates import entries_of
from lreap.models.content.features import ItemFeatures
from lreap.models.implicit.trending import fit_forecaster
from lreap.ranking.candidates import OWN, Candidates
from lreap.ranking.examples import Examples
from lreap.ranking.features import feature_table
from lreap.ranking.impressions import fatigue_in
from lreap.ranking.labels import SLICES, Batch, Labeller
from lreap.ranking.learning import learn
from lreap.ranking.network import Network
from lreap.ranking.people import has_dislikes
from lreap.ranking.query import AUTO, EVER, NEVER, NEXT, SOON, Query
from lreap.ranking.ranker import CART, NEW_ITEM_FOLDS, NEW_ITEMS, RESUMED, Ranker
from lreap.ranking.settings import ListSettings
from lreap.ranking.source import Source, Training
from lreap.ranking.sources.baskets import BasketSource
from lreap.ranking.sources.content import ContentSource
from lreap.ranking.sources.registry import SOURCES
from lreap.ranking.sources.trend import TrendSource
from lreap.training.partitioned import PartitionedLog, PartitionedMatrix
from lreap.training.partitions import Partitions
from lreap.training.threads import Piece, Result
from lreap.training.trainer import Run

# A small log gives few lists in a window, and so up to this many are used.
MOST_WINDOWS = 3
WINDOW_EVENTS = 500_000
# A basket gives one list for all its events, so a log of baskets is small up to a larger size.
BASKET_WINDOW_EVENTS = 1_200_000
# For `ever`, sources are fitted again to about this many events in all, and at least once.
HOLD_OUT_EVENTS = 250_000
# One list for so many events or so many users, each up to a limit. Short histories are cheap.
EVENTS_A_LIST, MOST_BY_EVENTS = 80, 30_000
USERS_A_LIST, MOST_BY_USERS = 2, 60_000
FEWEST_LISTS = 6_000
# For `ever`, whose lists have many labels each, and for each trial of new items.
EVER_LISTS = 6_000
NEW_ITEM_LISTS = 500
# The most scores to hold at once.
_BLOCK_CELLS = 2**21
_STREAM = 7003


def fit_ranker(
    log: PartitionedLog,
    matrix: PartitionedMatrix,
    sample: RatingMatrix,
    features: ItemFeatures | None,
    repeats: bool,
    settings: ListSettings,
    run: Run,
    old: Ranker | None = None,
) -> Ranker:
    """Fit the sources to all of the log. The networks are `old`'s, if those still suit it.

    `matrix` is the whole log's, and `sample` is its sample's.
    """
    human = _of_people(sample)
    ordered = human.times is not None and human.times.min() < human.newest
    before = old.sources.get(TrendSource.name) if old else None
    forecaster = before.forecaster if isinstance(before, TrendSource) else None
    # An import shows no trend, but the events that follow it may.
    if not (ordered and forecaster and forecaster.moves):
        earlier_forecaster = forecaster
        forecaster = fit_forecaster(human) if ordered else None
        old = None if earlier_forecaster and forecaster and forecaster.moves else old
    span = float(np.ptp(log.sample.column("times"))) if ordered else 1.0
    earlier = dict(old.sources) if old else {}
    everyone = PartitionedMatrix.of(human) if log.is_whole else matrix.map(_of_people)
    sampled = len(log.sample) / len(log)
    training = Training(
        everyone, settings, run, forecaster, span, repeats, features, {}, earlier, sampled
    )
    sources = _fitted(training, SOURCES, "Fitting sources")
    dislikes = has_dislikes(sample)
    ranker = Ranker(sources, {}, matrix.n_columns, matrix.newest, dislikes, settings.candidates)
    ranker = replace(ranker, fatigue=fatigue_in(log.sample))
    if old and old.sources.keys() == sources.keys() and len(log) < 2 * old.learnt_at:
        return replace(
            ranker, networks=old.networks, learnt_at=old.learnt_at, new_share=old.new_share
        )
    folds = _Folds(ranker, log, replace(training, earlier=sources))
    return folds.learnt()


def ranker_memory(matrix: Counts) -> int:
    """About how many bytes `fit_ranker` takes, beyond the log and the matrix."""
    vectors = 4 * 128 * (8 * matrix.n_columns + 4 * matrix.n_rows)
    return vectors + 40 * min(25 * len(matrix), 300 * matrix.n_columns) + 150 * len(matrix)


def _fitted(
    training: Training, kinds: Sequence[type[Source]], stage: str | None = None
) -> dict[str, Source]:
    training = replace(training, sources={})
    for done, kind in enumerate(kinds, 1):
        if source := kind.fit(training):
            training.sources[kind.name] = source
        if stage:
            training.run.report(stage, done, len(kinds))
    return training.sources


def _of_people(matrix: RatingMatrix) -> RatingMatrix:
    return without_robots(matrix.positive())


def _unhidden(log: EventLog, hidden: Mask | None) -> RatingMatrix:
    return _of_people(to_matrix(log if hidden is None else taken(log, ~hidden)))


def _until(log: EventLog, time: float) -> RatingMatrix:
    return _unhidden(log, log.column("times") > time)


class _Folds:
    """Gathers examples for each task, from sources that were fitted without their labels.

    The examples are of the sample's users. The sources learn from everybody, so that their scores
    are on the scale of those that the ranker will be given.
    """

    def __init__(self, ranker: Ranker, whole: PartitionedLog, training: Training) -> None:
        log = whole.sample
        self._whole = whole
        self._ranker = ranker
        self._training = training
        self._random = training.run.random(_STREAM)
        self._labeller = Labeller(log, training.repeats, self._random)
        self._examples: dict[str, list[Examples]] = defaultdict(list)
        self._new_share = 0.0
        by_events = min(len(log) // EVENTS_A_LIST, MOST_BY_EVENTS)
        by_users = min(len(log.users) // USERS_A_LIST, MOST_BY_USERS)
        usual = max(by_events, by_users, FEWEST_LISTS)
        asked = training.settings.ranker_lists
        self._count = usual if asked is None else asked

    def learnt(self) -> Ranker:
        ranker, run = self._ranker, self._training.run
        stages = [self._hold_out]
        if ranker.timed:
            stages.append(self._windows)
        # Where people come back to items, they also come back after a long time.
        if ranker.timed and OWN not in ranker.sources:
            stages.append(self._last_steps)
        if ContentSource.name in ranker.sources:
            stages.append(self._new_items)
        for done, stage in enumerate(stages if self._count else ()):
            run.report("Making training examples", done, len(stages))
            stage()
        run.report("Making training examples", len(stages), len(stages))
        tasks = list(self._examples)
        run.report("Training the ranker", 0, 1)
        learnt = zip(tasks, self._each(self._learn, tasks), strict=True)
        networks = {task: network for task, network in learnt if network}
        run.report("Training the ranker", 1, 1)
        learnt_at = len(self._whole)
        return replace(ranker, networks=networks, learnt_at=learnt_at, new_share=self._new_share)

    def _learn(self, task: str, random: np.random.Generator) -> Network | None:
        examples = Examples.joined(self._examples.pop(task))
        return learn(self._ranker.features_for(task), examples, self._training.settings, random)

    def _hold_out(self) -> None:
        """A small log gives its lists in several rounds."""
        count = min(self._count, EVER_LISTS)
        rounds = max(HOLD_OUT_EVENTS // len(self._labeller.log), 1)
        for hidden in islice(self._labeller.hold_outs(count), rounds):
            ranker = self._without(hidden, self._ranker.sources_for(EVER))
            if ranker:
                self._note_new_items(ranker, hidden)
                self._add(ranker, self._labeller.finding(hidden, count), EVER, {EVER: EVER})

    def _windows(self) -> None:
        """A small log has few users and few changes of fashion in one window, and so uses more."""
        log = self._labeller.log
        has_baskets = BasketSource.name in self._ranker.sources
        events = BASKET_WINDOW_EVENTS if has_baskets else WINDOW_EVENTS
        windows = int(np.clip(events // len(log), 1, MOST_WINDOWS))
        count = self._count // (windows * SLICES)
        for back in range(windows):
            slices = self._labeller.slices(back)
            cut = slices[0][0] if slices else np.inf
            later = log.column("times") > cut
            if not later.any():
                return
            ranker = self._refitted(self._whole.parts.map(_until, cut), self._ranker.sources)
            if not ranker:
                return
            if back == 0:
                self._note_new_items(ranker, later)
            for at, (start, end, horizon) in enumerate(slices):
                ranker = self._with_trend_at(ranker, start) if at else ranker
                batches = self._labeller.following(start, end, horizon, count)
                self._add(ranker, batches, SOON, {SOON: SOON, NEXT: NEXT})
                if has_baskets:
                    carts = self._labeller.carts(start, end, count // 2)
                    self._add(ranker, carts, NEXT, {CART: NEXT})

    def _with_trend_at(self, ranker: Ranker, time: float) -> Ranker:
        matrix = PartitionedMatrix.counted(self._whole.parts.map(_until, time))
        trend = TrendSource.fit(replace(self._training, matrix=matrix))
        assert trend
        return replace(ranker, sources={**ranker.sources, trend.name: trend})

    def _last_steps(self) -> None:
        hidden, batches = self._labeller.last_steps(self._count)
        ranker = self._without(hidden, self._ranker.sources_for(NEXT).keys() - {TrendSource.name})
        if ranker:
            self._add(ranker, batches, NEXT, {RESUMED: NEXT})

    def _new_items(self) -> None:
        """Items are made new by hiding them from the histories and from the regression."""
        matrix, ranker = self._training.matrix, self._ranker
        content = ranker.sources[ContentSource.name]
        assert isinstance(content, ContentSource)
        totals = matrix.column_sums()
        folds = self._random.permutation(matrix.n_columns) % NEW_ITEM_FOLDS
        for fold in range(NEW_ITEM_FOLDS):
            new = (folds == fold) & (totals > 0)
            if not (totals * ~new).any():
                continue
            cold = ContentSource.of(content.features, content.penalties, totals * ~new)
            trial = replace(ranker, sources={**ranker.sources, cold.name: cold})
            batches = self._labeller.finding(
                new[self._labeller.log.columns], min(self._count, NEW_ITEM_LISTS)
            )
            self._add(trial, batches, EVER, {NEW_ITEMS: EVER}, new)

    def _without(self, hidden: Mask, names: Iterable[str]) -> Ranker | None:
        """The named sources, fitted again without some of the sample's events."""
        if not hidden.any():
            return None
        return self._refitted(self._whole.parts.map(_unhidden, self._whole.spread(hidden)), names)

    def _refitted(self, parts: Partitions[RatingMatrix], names: Iterable[str]) -> Ranker | None:
        matrix = PartitionedMatrix.counted(parts)
        if not len(matrix):
            return None
        kinds = [kind for kind in SOURCES if kind.name in names]
        return replace(self._ranker, sources=_fitted(replace(self._training, matrix=matrix), kinds))

    def _note_new_items(self, ranker: Ranker, hidden: Mask) -> None:
        items = self._labeller.log.columns[hidden & self._labeller.wanted]
        self._new_share = float(
            (ranker.popularity.trend.counts[items] == 0).sum() / max(len(items), 1)
        )

    def _add(
        self,
        ranker: Ranker,
        batches: Iterable[Batch],
        horizon: str,
        tasks: Mapping[str, str],
        new: Mask | None = None,
    ) -> None:
        """Add examples for each task, which maps to the horizon of its labels."""
        size = int(np.clip(_BLOCK_CELLS // ranker.width, 16, 256))
        names = {task: self._ranker.features_for(task) for task in tasks}

        def examples_of(block: Batch, random: np.random.Generator) -> list[Examples]:
            candidates = _candidates(ranker, block.query, horizon, new)
            baseline = candidates.baseline if new is None else candidates.content_baseline
            listed = (candidates.items != UNKNOWN) & candidates.people.likes_something[:, None]
            listed[:, candidates.width :] = False
            if new is None:
                # An item that came after the sources' fit would be told by its zeros alone.
                listed &= ranker.all_time.counts[candidates.items] > 0
            examples = []
            for task, kind in tasks.items():
                wanted = block.labels[kind]
                entries = entries_of(wanted.indptr, wanted.indices, candidates.items)
                worth = np.append(wanted.values, np.float32(0))[entries] * listed
                table = feature_table(names[task], candidates)
                examples += [Examples.sampled(table, baseline, worth, listed, block.users, random)]
            return examples

        for batch in batches:
            for examples in self._each(examples_of, batch.blocks(size)):
                for task, part in zip(tasks, examples, strict=True):
                    self._examples[task].append(part)

    def _each(
        self, job: Callable[[Piece, np.random.Generator], Result], pieces: Sequence[Piece]
    ) -> list[Result]:
        """Each piece has a random stream of its own, so that the thread count changes nothing."""
        streams = self._random.spawn(len(pieces))
        threads = self._training.run.threads
        return threads.each(lambda at: job(pieces[at], streams[at]), range(len(pieces)))


def _candidates(ranker: Ranker, query: Query, horizon: str, new: Mask | None) -> Candidates:
    every_item = np.ones(ranker.width, np.bool_)
    retrieval = ranker.retrieval(query, horizon, every_item)
    if new is not None:
        return Candidates.of(
            retrieval, [retrieval.scores[ContentSource.name].top(new, 4 * ranker.depth)]
        )
    repeats = AUTO if OWN in retrieval.sources else NEVER
    return Candidates.of(retrieval, retrieval.offers(every_item, ranker.depth, 1, repeats))
