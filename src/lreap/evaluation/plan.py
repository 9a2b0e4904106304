"""How models are compared: `evaluate`'s arguments, checked, and the splits that they ask for."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from lreap.checks import one_of, share, whole_number
from lreap.data.log import EventLog
from lreap.errors import LreapError
from lreap.evaluation import splits, time_splits
from lreap.evaluation.split import Split
from lreap.limits import MAX_ITEMS, MAX_REPEATS, MAX_SEED, MAX_TRIALS
from lreap.ranking.query import AUTO, HORIZONS, REPEATS

MAX_CUT_OFFS = 20
WAYS = ("given", "holdout", "by_time", "from_date", "leave_last", "next_basket", "test")
_IGNORES_TIME = "This split ignores time, so models learn from later events than they predict."


@dataclass(frozen=True, kw_only=True)
class Plan:
    """The fields are `evaluate`'s, and the settings that tuning leaves `fixed`.

    `repeats` is a number of seeds, the list control of that name, or one of each.
    """

    given: int | None = None
    holdout: float | None = None
    by_time: float | None = None
    from_date: Any = None
    folds: int = 1
    leave_last: bool = False
    next_basket: bool = False
    test: Any = None
    repeats: int | str | Iterable[int | str] = 1
    k: int | Iterable[int] = 10
    lists: bool = False
    horizon: str | None = None
    trials: int = 0
    seed: int = 0
    fixed: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        ways = [getattr(self, way) for way in WAYS]
        if sum(way is not None and way is not False for way in ways) != 1:
            raise LreapError(
                f"Choose exactly one way to split the ratings: {', '.join(WAYS)}. "
                "holdout=0.2 is a usual choice, or by_time=0.1 for lists."
            )
        if len(self._repeats(words=True)) > 1 or len(self._repeats(words=False)) > 1:
            raise LreapError(f"Give repeats one number of seeds, or one of {', '.join(REPEATS)}.")
        one_of("repeats", self.list_repeats, REPEATS)
        whole_number("repeats", self.runs, 1, MAX_REPEATS)
        whole_number("folds", self.folds, 1, MAX_REPEATS // self.runs)
        whole_number("The number of cut-offs k", len(self.cut_offs), 1, MAX_CUT_OFFS)
        whole_number("trials", self.trials, 0, MAX_TRIALS)
        whole_number("seed", self.seed, 0, MAX_SEED - self.runs + 1)
        if self.horizon is not None:
            one_of("horizon", self.horizon, HORIZONS)
        if self.folds > 1 and self.by_time is None and self.from_date is None:
            raise LreapError("Folds are windows of time. Split by time, or leave the folds out.")

    @cached_property
    def cut_offs(self) -> tuple[int, ...]:
        each = self.k if isinstance(self.k, Iterable) and not isinstance(self.k, str) else [self.k]
        return tuple(dict.fromkeys(whole_number("k", k, 1, MAX_ITEMS) for k in each))

    @property
    def runs(self) -> int:
        """How many seeds the figures are averaged over."""
        number: int = next(iter(self._repeats(words=False)), 1)
        return number

    @property
    def list_repeats(self) -> str:
        return str(next(iter(self._repeats(words=True)), AUTO))

    @property
    def seeds(self) -> range:
        return range(self.seed, self.seed + self.runs)

    def scores_lists(self, ratings: EventLog) -> bool:
        """Whether lists are asked for, or are all that some of the test can judge."""
        clicks = any(data and not data.starred.all() for data in (ratings, self.test))
        controlled = self.horizon is not None or bool(self._repeats(words=True))
        return self.lists or self.leave_last or self.next_basket or controlled or clicks

    def split(self, ratings: EventLog) -> tuple[list[tuple[Split, int]], str]:
        """Each split with the seed of its fits, and how they were made, in words."""
        if self.given is not None:
            n = whole_number("given", self.given, 1, MAX_ITEMS)
            return [(splits.given_n(ratings, n, seed), seed) for seed in self.seeds], (
                f"Given-{n}: train on {n} random ratings of each user who has at least "
                f"{n + splits.LEAST_TEST_RATINGS}, and test on their others. {_IGNORES_TIME}"
            )
        if self.holdout is not None:
            part = share("holdout", self.holdout, strict=True)
            made = [(splits.random_share(ratings, part, seed), seed) for seed in self.seeds]
            return made, f"Test on a random {100 * part:g}% of the ratings. {_IGNORES_TIME}"
        if self.leave_last:
            return [(time_splits.leave_last(ratings, seed), seed) for seed in self.seeds], (
                "Test on each user's last item, whatever its rating. Of several at one time, a "
                "random one is last."
            )
        if self.next_basket:
            windows = [time_splits.next_basket(ratings)]
            words = (
                "Train on the first nine tenths of the events, and test on each known user's first "
                "basket after them."
            )
        elif self.test is not None:
            windows, words = (
                [splits.own_test(ratings, self.test)],
                "Test on the given test ratings.",
            )
        else:
            windows = self._windows(ratings)
            words = time_splits.describe(windows)
        return [(split, seed) for seed in self.seeds for split in windows], words

    def controlled(self, split: Split) -> Split:
        """The split, with the controls that were asked for its lists."""
        return replace(split, horizon=self.horizon or split.horizon, list_repeats=self.list_repeats)

    def _repeats(self, words: bool) -> list[Any]:
        given = self.repeats
        each = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
        return [one for one in each if isinstance(one, str) == words]

    def _windows(self, ratings: EventLog) -> list[Split]:
        if self.from_date is not None:
            return time_splits.from_date(ratings, self.from_date, self.folds)
        return time_splits.latest(ratings, share("by_time", self.by_time, strict=True), self.folds)
