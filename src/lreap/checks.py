"""Refusals of arguments that are out of range."""

import math
from numbers import Integral, Real
from typing import Any

from lreap.errors import LreapError

# The plain types come first, since the abstract ones are slow to test for.
_WHOLE, _REAL = (int, Integral), (float, Real)


def whole_number(name: str, value: object, low: int, high: int | None = None) -> int:
    """The value, if it is a whole number within the bounds."""
    number = int(value) if isinstance(value, _WHOLE) else None
    if number is not None and low <= number <= (number if high is None else high):
        return number
    bounds = f", {low} or more" if high is None else f" from {low} to {high:,}"
    raise LreapError(f"{name} must be a whole number{bounds}, not {value!r}.")


def share(name: str, value: object, *, strict: bool = False) -> float:
    """The value, if it lies from 0 to 1, or with `strict` between them."""
    if isinstance(value, _REAL) and 0 <= float(value) <= 1 and not (strict and value in (0, 1)):
        return float(value)
    bounds = "share between 0 and 1, such as 0.2" if strict else "number from 0 to 1"
    raise LreapError(f"{name} must be a {bounds}, not {value!r}.")


def finite_number(name: str, value: Any) -> float:
    """The value as a float, if it is a finite number or the text of one."""
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        number = math.nan
    if not math.isfinite(number):
        raise LreapError(f"{name} must be a number, not {value!r}.")
    return number


def one_of(name: str, value: object, choices: tuple[str, ...]) -> str:
    if isinstance(value, str) and value in choices:
        return value
    raise LreapError(f"{name} must be {' or '.join(map(repr, choices))}, not {value!r}.")
