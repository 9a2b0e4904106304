"""The counts and kinds of implicit feedback."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import median_low

import numpy as np

from lreap.arrays import Array, Floats, Mask, Offsets
from lreap.errors import LreapError
from lreap.limits import MAX_EVENT_KINDS

# The weight of an event when nothing says otherwise, and the least, which still marks it as seen.
PLAIN, LEAST = 0.8, 0.01


@dataclass(frozen=True)
class EventWeights:
    """What each of the `kinds` is worth, where 1 is a top rating. The empty name is for no kind.

    Of a pair's kinds the weightiest counts. Its shortfall from 1 shrinks by count^-`repeats`, so
    that no number of clicks is worth more than a top rating.
    """

    kinds: Mapping[str, float] = field(default_factory=dict)
    repeats: float = 0.3

    def of(self, kind: str) -> float:
        """A kind that the fit never met counts as no kind, or else as the middle one."""
        middle = median_low(self.kinds.values() or [PLAIN])
        return max(self.kinds.get(kind, self.kinds.get("", middle)), LEAST)


@dataclass(frozen=True, eq=False)
class Events:
    """For each entry, its number of events, and a bit for each of the `names` among their kinds."""

    counts: Offsets
    kinds: Array
    names: tuple[str, ...] = ()
    weights: EventWeights = field(default_factory=EventWeights)

    def __post_init__(self) -> None:
        if len(self.names) > MAX_EVENT_KINDS:
            raise LreapError(
                f"There are {len(self.names):,} kinds of event, and the limit is "
                f"{MAX_EVENT_KINDS}. Check the event column, or merge the rare kinds."
            )

    @classmethod
    def single(cls, size: int) -> "Events":
        """One event an entry, of no kind."""
        return cls(np.ones(size, np.int64), np.zeros(size, np.uint32))

    @classmethod
    def of_kinds(cls, labels: Sequence[str], codes: Array) -> "Events":
        """One event an entry, of the kind `labels[code]`. Letter case does not count."""
        names = tuple(sorted({label.casefold() for label in labels} - {""}))
        events = cls(np.ones(len(codes), np.int64), np.zeros(len(codes), np.uint32), names)
        bits = [1 << names.index(label.casefold()) if label else 0 for label in labels]
        events.kinds[:] = np.array(bits, np.uint32)[codes]
        return events

    @classmethod
    def joined(cls, parts: Sequence["Events"]) -> "Events":
        """The parts, end to end. The first part's kinds keep their bits, and its weights hold."""
        names = tuple(dict.fromkeys(name for part in parts for name in part.names))
        counts = np.concatenate([part.counts for part in parts])
        events, first = cls(counts, np.zeros(len(counts), np.uint32), names, parts[0].weights), 0
        for part in parts:
            kinds = events.kinds[first : first + len(part.kinds)]
            for bit, name in enumerate(part.names):
                kinds |= (part.kinds >> bit & 1) << names.index(name)
            first += len(kinds)
        return events

    def take(self, entries: Array) -> "Events":
        return replace(self, counts=self.counts[entries], kinds=self.kinds[entries])

    def summed(self, firsts: Offsets) -> "Events":
        """One entry for each run of entries, given where the runs start."""
        counts = np.add.reduceat(self.counts, firsts)
        return replace(self, counts=counts, kinds=np.bitwise_or.reduceat(self.kinds, firsts))

    def has(self, kind: str) -> Mask:
        """The entries of a kind, or with the empty name those of none."""
        has: Mask = self.kinds >> self.names.index(kind) & 1 > 0 if kind else self.kinds == 0
        return has

    def strengths(self, weights: EventWeights | None = None) -> Floats:
        """How much interest each entry shows, where 5 is a top rating."""
        weights, worth = weights or self.weights, np.zeros(len(self.counts))
        for kind in ("", *self.names):
            worth = np.maximum(worth, self.has(kind) * weights.of(kind))
        strengths: Floats = (5 - 5 * (1 - worth) * self.counts**-weights.repeats).astype(np.float32)
        return strengths

    @property
    def graded(self) -> bool:
        """Whether some kinds are worth more than others."""
        return len({self.weights.kinds.get(name) for name in self.names} - {None}) > 1

    def columns(self) -> dict[str, Array]:
        """`count`, and `event` if there are kinds: those of each entry, joined by `|`."""
        if not self.names:
            return {"count": self.counts}
        masks, codes = np.unique(self.kinds, return_inverse=True)
        labels = [[name for at, name in enumerate(self.names) if mask >> at & 1] for mask in masks]
        return {"count": self.counts, "event": np.array([*map("|".join, labels)], object)[codes]}
