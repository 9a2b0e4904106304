"""The counts and kinds of implicit feedback."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lreap.arrays import Array, Floats, Offsets
from lreap.errors import LreapError
from lreap.limits import MAX_EVENT_KINDS

# What an event without stars is worth, on the scale of 1..5.
STRENGTH = 4.0


@dataclass(frozen=True, eq=False)
class Events:
    """For each entry, its number of events, and a bit for each of the `names` among their kinds."""

    counts: Offsets
    kinds: Array
    names: tuple[str, ...] = ()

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
        """The parts, end to end. The first part's kinds keep their bits."""
        names = tuple(dict.fromkeys(name for part in parts for name in part.names))
        counts = np.concatenate([part.counts for part in parts])
        events, first = cls(counts, np.zeros(len(counts), np.uint32), names), 0
        for part in parts:
            kinds = events.kinds[first : first + len(part.kinds)]
            for bit, name in enumerate(part.names):
                kinds |= (part.kinds >> bit & 1) << names.index(name)
            first += len(kinds)
        return events

    def take(self, entries: Array) -> "Events":
        return Events(self.counts[entries], self.kinds[entries], self.names)

    def summed(self, firsts: Offsets) -> "Events":
        """One entry for each run of entries, given where the runs start."""
        counts = np.add.reduceat(self.counts, firsts)
        return Events(counts, np.bitwise_or.reduceat(self.kinds, firsts), self.names)

    def strengths(self) -> Floats:
        """How much interest each entry shows, on the scale of 1..5."""
        return np.full(len(self.counts), STRENGTH, np.float32)

    def columns(self) -> dict[str, Array]:
        """`count`, and `event` if there are kinds: those of each entry, joined by `|`."""
        if not self.names:
            return {"count": self.counts}
        masks, codes = np.unique(self.kinds, return_inverse=True)
        labels = [[name for at, name in enumerate(self.names) if mask >> at & 1] for mask in masks]
        return {"count": self.counts, "event": np.array([*map("|".join, labels)], object)[codes]}
