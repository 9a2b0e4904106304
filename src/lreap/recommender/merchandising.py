"""Boosts, pins and caps, from the text that callers give."""

import math
from collections.abc import Iterable, Mapping
from itertools import count
from typing import Any

import numpy as np
from scipy import sparse

from lreap.arrays import Mask
from lreap.data.matrix import RatingMatrix
from lreap.data.rules import RuleIndex
from lreap.data.vocabulary import Vocabulary, as_text
from lreap.errors import LreapError
from lreap.limits import MAX_BOOST_FACTOR, MAX_BOOSTS, MAX_CAPS, MAX_PINS, MAX_RULE_CHARACTERS
from lreap.ranking.query import Boosts, Caps, Pins
from lreap.recommender.requests import known_positions

_MOST_DIGITS = 9


def checked_boosts(rules: RuleIndex, boost: Any) -> Boosts | None:
    """From `RULE:FACTOR`, several of those, or a {rule: factor}."""
    texts = _texts("boost", boost, ":", MAX_BOOSTS)
    return rules.kept(_boosts, texts) if texts else None


def checked_caps(rules: RuleIndex, cap: Any) -> Caps | None:
    """From `COLUMN=N`, several of those, or a {column: n}."""
    texts = _texts("cap", cap, "=", MAX_CAPS)
    return rules.kept(_caps, texts) if texts else None


def checked_pins(items: Vocabulary, pin: Any, n: int, allowed: Mask) -> Pins | None:
    """From `ID` or `ID@RANK`, several of those, or an {id: rank}. Those not `allowed` drop out."""
    texts = _texts("pin", pin, "@", MAX_PINS)
    if not texts:
        return None
    names, ranks = zip(*(_pin(text, items, n) for text in texts), strict=True)
    positions = known_positions(items, list(names), "item", "Leave it out of the pins.").tolist()
    given = [rank for rank in ranks if rank]
    if len(set(names)) < len(names) or len(set(given)) < len(given):
        raise LreapError("Two pins have the same item or the same rank. Leave one out.")
    if len(names) > n:
        raise LreapError(f"There are {len(names)} pins for a list of {n}. Ask for a longer list.")
    free = (rank for rank in count(1) if rank not in given)
    kept = sorted(
        ((rank or next(free)) - 1, item)
        for item, rank in zip(positions, ranks, strict=True)
        if allowed[item]
    )
    if not kept:
        return None
    places, pinned = np.array([*zip(*kept, strict=True)], np.int32)
    return Pins(pinned, places)


def _texts(name: str, given: Any, joint: str, most: int) -> tuple[str, ...]:
    if given is None:
        return ()
    if isinstance(given, Mapping):
        given = [f"{as_text(key)}{joint}{value}" for key, value in given.items()]
    elif isinstance(given, str | bytes) or not isinstance(given, Iterable):
        given = [given]
    texts = tuple(map(as_text, given))
    if len(texts) > most:
        raise LreapError(f"There are {len(texts):,} {name}s, and the limit is {most}.")
    if any(len(text) > MAX_RULE_CHARACTERS for text in texts):
        raise LreapError(f"A {name} may have at most {MAX_RULE_CHARACTERS:,} characters.")
    return texts


def _boosts(rules: RuleIndex, texts: tuple[str, ...]) -> Boosts:
    each = []
    for text in texts:
        rule, _, number = text.rpartition(":")
        try:
            factor = float(number)
        except ValueError:
            factor = math.nan
        if not rule or not 1 / MAX_BOOST_FACTOR <= factor <= MAX_BOOST_FACTOR:
            raise LreapError(
                f"Cannot read the boost {text[:60]!r}. Write RULE:FACTOR, such as brand=Acme:2, "
                f"with a factor from {1 / MAX_BOOST_FACTOR:g} to {MAX_BOOST_FACTOR:g}."
            )
        passing = rules.passing(rule)
        assert passing is not None
        each.append(np.where(passing, factor, 1.0))
    factors = np.prod(each, axis=0)
    return Boosts(factors, np.unique(factors))


def _caps(rules: RuleIndex, texts: tuple[str, ...]) -> Caps:
    tables, limits = [], []
    for text in texts:
        column, _, number = text.rpartition("=")
        if not column.strip() or not _whole(number):
            raise LreapError(
                f"Cannot read the cap {text[:60]!r}. Write COLUMN=N, such as brand=2, with a "
                "whole number of 1 or more."
            )
        values = rules.values(as_text(column))
        tables.append(values.csr())
        limits.append(np.full(values.n_columns, _whole(number), np.int32))
    together = RatingMatrix.from_scipy(sparse.hstack(tables, format="csr"))
    return Caps(together, np.concatenate(limits))


def _pin(text: str, items: Vocabulary, n: int) -> tuple[str, int]:
    """An id and its rank, or 0 for none. An id may itself hold an `@`."""
    name, at, number = text.rpartition("@")
    if text in items or not at:
        return text, 0
    if not 1 <= _whole(number) <= n:
        raise LreapError(
            f"Cannot read the pin {text[:60]!r}. Write an item's ID, or ID@RANK with a rank from "
            f"1 to the length of the list, {n:,}."
        )
    return as_text(name), _whole(number)


def _whole(text: str) -> int:
    """The number that the text spells, or 0."""
    text = text.strip()
    return int(text) if text.isdecimal() and len(text) <= _MOST_DIGITS else 0
