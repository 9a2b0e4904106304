"""What each kind of event means, and how much interest it shows."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import cached_property, lru_cache

import numpy as np

from lreap.arrays import Array, Doubles, Mask
from lreap.errors import LreapError
from lreap.limits import MAX_EVENT_KINDS

# The weight of an event of no kind, and the least weight, which still marks an item as seen.
PLAIN = 0.8
LEAST = 0.01
# The kinds that readers give to a label of 0, and to a negative quantity.
IMPRESSION = "impression"
RETURN = "return"


class Meaning(IntEnum):
    TAKEN = 0
    NEGATIVE = 1
    TAKEN_BACK = 2
    SHOWN = 3
    # A kind that the fit never met. It may be a typing slip, so it counts for nothing.
    UNKNOWN = 4


# These are matched against a name's letters alone, so `Not Interested` is `notinterested`.
_PURCHASE = re.compile("purchas|buy|bought|order|transaction|paid|sale|sold|booking|conver")
_REFUND = re.compile("return(?!ing)|refund|cancel|chargeback")
_REMOVAL = re.compile("remove?d?(from)?|delete?d?(from)?|^un(?=like|follow|fav|subs|sav|star|book)")
_NEGATIVE = re.compile(
    "dislik|notinterest|uninterest|notforme|thumbs?down|downvot|votedown|dismiss|reject|negative"
    "|^(item|product|track|song|video)?(skip|skipped|hide|hidden|report|reported|block|blocked)"
    "(item|product|track|song|video)?$"
)
_SHOWN = re.compile(
    "impression|exposure|viewitemlist|viewpromotion|(list|promotion)viewed"
    "|^(item|product)?(show|shown|display|displayed|exposed|served)$"
)
_COMMON = re.compile("(view|click|play|watch|listen|like|read|rate|rating|(addto)?cart)(e?d)?")


@lru_cache(maxsize=1024)  # a server asks for each event
def meaning_of(name: str) -> Meaning:
    """What a kind means, by its name alone."""
    letters = _letters(name)
    if _SHOWN.search(letters):
        return Meaning.SHOWN
    if _REFUND.search(letters) or _REMOVAL.search(letters):
        return Meaning.TAKEN_BACK
    return Meaning.NEGATIVE if _NEGATIVE.search(letters) else Meaning.TAKEN


def is_purchase(name: str) -> bool:
    return meaning_of(name) == Meaning.TAKEN and bool(_PURCHASE.search(_letters(name)))


def is_refund(name: str) -> bool:
    return bool(_REFUND.search(_letters(name)))


@dataclass(frozen=True)
class Kinds:
    """The kinds of a log's events. An event's code is its kind's place in `names`, and 0 for none.

    `weights` say what some kinds are worth, where 1 is a top rating and below 0 is a dislike. They
    may name kinds that have not come yet. Once they are `fitted`, any other kind is unknown.
    Of a pair's kinds the weightiest counts, and its shortfall from 1 shrinks by count^-`repeats`.
    """

    names: tuple[str, ...] = ("",)
    weights: Mapping[str, float] = field(default_factory=dict)
    fitted: bool = False
    repeats: float = 0.3

    def __post_init__(self) -> None:
        if len(self.named) > MAX_EVENT_KINDS:
            raise LreapError(
                f"There are {len(self.named):,} kinds of event, and the limit is "
                f"{MAX_EVENT_KINDS}. Check the event column, or merge the rare kinds."
            )

    @property
    def named(self) -> tuple[str, ...]:
        return self.names[1:]

    def extended(self, labels: Iterable[str]) -> "Kinds":
        """With those of the labels that are new. Letter case does not count."""
        new = sorted({label.casefold() for label in labels} - set(self.names))
        return replace(self, names=(*self.names, *new)) if new else self

    def codes(self, labels: Iterable[str]) -> Array:
        return np.array([self.names.index(label.casefold()) for label in labels], np.uint8)

    def meaning(self, name: str) -> Meaning:
        """A weight that was given wins over the name."""
        weight = self.weights.get(name, 0)
        if weight:
            return Meaning.TAKEN if weight > 0 else Meaning.NEGATIVE
        meaning = meaning_of(name)
        if meaning == Meaning.TAKEN and not self._knows(name):
            return Meaning.UNKNOWN
        return meaning

    def weight(self, name: str) -> float:
        """What a kind is worth. It is 0 for one that shows no interest, and -1 for a dislike."""
        meaning = self.meaning(name)
        if meaning != Meaning.TAKEN:
            return -1.0 if meaning == Meaning.NEGATIVE else 0.0
        return max(self.weights.get(name, 1.0 if is_purchase(name) else PLAIN), LEAST)

    @cached_property
    def meanings(self) -> Array:
        """By code."""
        return np.array([self.meaning(name) for name in self.names], np.uint8)

    @cached_property
    def weights_by_code(self) -> Doubles:
        return np.array([self.weight(name) for name in self.names])

    @cached_property
    def present(self) -> frozenset[Meaning]:
        """The meanings that these kinds have."""
        return frozenset(map(Meaning, self.meanings.tolist()))

    @property
    def graded(self) -> bool:
        """Whether some kinds are worth more than others."""
        return len({self.weight(name) for name in self.named} - {0}) > 1

    def undone_by(self, code: int) -> Mask:
        """The kinds that an event of a kind that is `TAKEN_BACK` undoes, by code."""
        letters = _letters(self.names[code])
        taken = self.meanings == Meaning.TAKEN
        if _REFUND.search(letters):
            purchases = np.array([is_purchase(name) for name in self.names])
            if not purchases.any():
                return np.asarray(taken)
            purchases[0] = True
            return np.asarray(taken & purchases)
        # `remove_from_cart` undoes `add_to_cart`, and never a purchase.
        subject = _REMOVAL.sub("", letters)
        return np.asarray(taken & [subject in _letters(name) for name in self.names])

    def _knows(self, name: str) -> bool:
        if not (self.fitted and name) or name in self.weights or is_purchase(name):
            return True
        # A model that learnt no kinds has nothing to tell a common one from.
        return not any(self.weights) and bool(_COMMON.fullmatch(_letters(name)))


def _letters(name: str) -> str:
    return "".join(filter(str.isalpha, name))
