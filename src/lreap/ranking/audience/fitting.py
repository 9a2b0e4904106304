"""Learning who takes an item in the last window of a log, from what came before it."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from lreap.arrays import Array, Floats, Mask
from lreap.data.kinds import Meaning
from lreap.data.log import EventLog, opens_pair, taken
from lreap.data.matrix import RatingMatrix
from lreap.data.splitters import WINDOW_SHARE, cut_times
from lreap.data.views import meanings, stands, to_matrix
from lreap.data.vocabulary import Vocabulary
from lreap.models.content.features import ItemFeatures
from lreap.models.implicit.trending import liked_worth
from lreap.ranking.audience.crowd import Crowd
from lreap.ranking.audience.features import OF_USERS, Prospects
from lreap.ranking.audience.profiles import Profiler
from lreap.ranking.examples import Examples
from lreap.ranking.learning import learn
from lreap.ranking.network import Network
from lreap.ranking.query import AUTO, NEVER
from lreap.ranking.settings import ListSettings
from lreap.training.trainer import Run

# A larger log is learnt from by a sample of its users, with about this many events.
MOST_EVENTS = 2_000_000
# Windows overlap by half. From one alone, the ranker would learn who happened to come in it.
WINDOWS = 4
# The most candidates among the users who came in a window, and among the others.
MOST_CANDIDATES = 2_500
# One item for so many events, within these bounds. Habits take more items to learn.
EVENTS_AN_ITEM, EVENTS_AN_ITEM_WITH_REPEATS = 1000, 330
FEWEST_ITEMS, MOST_ITEMS = 150, 1000
# Users are dealt into groups. Each gives an item one list, and `learn` holds whole groups out.
GROUPS = 12
# Of the ranker's penalty. A list has many labels here, which together count as one.
PENALTY_SHARE = 0.1
_STREAM = 7021


def fit_audience(
    log: EventLog, features: ItemFeatures | None, repeats: bool, settings: ListSettings, run: Run
) -> Network | None:
    """None, if the log is too small to do better than the baseline."""
    if settings.ranker_lists == 0:
        return None
    random = run.random(_STREAM)
    events = EVENTS_AN_ITEM_WITH_REPEATS if repeats else EVENTS_AN_ITEM
    count = int(np.clip(len(log) // events, FEWEST_ITEMS, MOST_ITEMS))
    log = _sample(log, random)
    groups = random.permutation(len(log.users)) % GROUPS
    can_be_label = stands(log) & (meanings(log) == Meaning.TAKEN)
    names = sorted(OF_USERS)
    parts: list[Examples] = []
    windows = list(_windows(log, repeats, random))
    for before, within in windows:
        past = Crowd.of(taken(log, before))
        labels = _labels(taken(log, within & can_be_label))
        parts += _examples(
            names, past, labels, groups, features, repeats, count // len(windows), random
        )
    settings = replace(settings, ranker_penalty=PENALTY_SHARE * settings.ranker_penalty)
    return learn(names, Examples.joined(parts), settings, random) if parts else None


def _sample(log: EventLog, random: np.random.Generator) -> EventLog:
    if len(log) <= MOST_EVENTS:
        return log
    kept = random.random(len(log.users)) < MOST_EVENTS / len(log)
    events = np.flatnonzero(kept[log.rows])
    rows = (np.cumsum(kept, dtype=np.int32) - 1)[log.rows[events]]
    return taken(log, events, rows=rows, users=Vocabulary(log.users.names[kept]))


def _windows(
    log: EventLog, repeats: bool, random: np.random.Generator
) -> Iterator[tuple[Mask, Mask]]:
    """The events before and within each of the last windows. Without times, they are drawn."""
    times = log.times
    if times is not None and np.ptp(times) > 0:
        starts = 1 - WINDOW_SHARE * (1 + np.arange(WINDOWS) / 2)
        for start in cut_times(times, starts).tolist():
            before = times <= start
            end = np.quantile(times, min(before.mean() + WINDOW_SHARE, 1), method="higher")
            yield before, ~before & (times <= end)
        return
    hidden = random.random(len(log)) < WINDOW_SHARE
    hidden = hidden if repeats else hidden[np.cumsum(opens_pair(log)) - 1]
    yield ~hidden, hidden


def _labels(coming: EventLog) -> RatingMatrix:
    """Taking an item often says more of a user's chance than taking it once does."""
    pairs = to_matrix(coming)
    worth = liked_worth(pairs.values) * np.sqrt(pairs.pair_events().counts)
    return pairs.plain().with_values(worth.astype(np.float32))


def _candidates(
    past: Crowd, labels: RatingMatrix, groups: Array, random: np.random.Generator
) -> tuple[Array, Floats]:
    """As many users of each group, and the log of how many users each stands for."""
    known = past.histories.row_counts > 0
    came = labels.row_counts > 0
    sides = [random.permutation(np.flatnonzero(known & each)) for each in (came, ~came)]
    users = random.permutation(np.concatenate([each[:MOST_CANDIDATES] for each in sides]))
    rows = [users[groups[users] == group] for group in range(GROUPS)]
    users = np.concatenate([row[: min(map(len, rows))] for row in rows])
    rates = np.maximum([len(each) / MOST_CANDIDATES for each in sides], 1)
    return users, (np.log(rates[1] / rates[0]) * ~came[users]).astype(np.float32)


def _examples(
    names: list[str],
    past: Crowd,
    labels: RatingMatrix,
    groups: Array,
    features: ItemFeatures | None,
    repeats: bool,
    count: int,
    random: np.random.Generator,
) -> Iterator[Examples]:
    users, offsets = _candidates(past, labels, groups, random)
    size = len(users)
    if not size:
        return
    crowd = Crowd(past.histories.take_rows(users), past.now, past.span)
    by_item = labels.take_rows(users).transposed()
    # Audiences are mostly asked for of items that sell.
    items = np.flatnonzero(by_item.row_counts * past.histories.column_counts)
    draws = random.exponential(size=len(items)) / by_item.row_counts[items] ** 1.5
    items = items[np.argsort(draws, kind="stable")[:count]]
    profiler = Profiler(past, features)
    shape = GROUPS, size // GROUPS
    for item in items.tolist():
        prospects = Prospects(crowd, profiler.of(item))
        listed = prospects.listed(AUTO if repeats else NEVER)
        row = by_item.slice_rows(item, item + 1)
        worth = np.zeros(size, np.float32)
        worth[row.indices] = row.values
        worth *= listed
        # Each item counts the same, however many take it.
        worth *= GROUPS / max(worth.sum(), 1e-9)
        yield Examples.sampled(
            prospects.table(names)[:, :size].reshape(-1, *shape),
            (prospects.baseline + offsets).reshape(shape),
            worth.reshape(shape),
            listed.reshape(shape),
            np.arange(GROUPS),
            random,
        )
