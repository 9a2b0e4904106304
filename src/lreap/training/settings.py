"""A hyperparameter is declared once, here, for the CLI, TOML, tuner, docs and model file."""

import math
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import Any, TypeAlias

import numpy as np

from lreap.errors import LreapError

Value: TypeAlias = bool | int | float | str | None

_WORDS = {"true": True, "on": True, "yes": True, "false": False, "off": False, "no": False}


@dataclass(frozen=True)
class Setting:
    """One hyperparameter. A default of `None` means that it is chosen from the data.

    `search` is the tuner's range, on a log scale if it is above zero; for a setting with
    `choices`, it is the choices to try.
    """

    kind: type[bool | int | float | str]
    default: Value
    help: str
    bounds: tuple[float, float] = (-math.inf, math.inf)
    choices: tuple[str, ...] = ()
    search: tuple[Any, ...] = ()
    # For a setting that came after a release: the value that gives that release's model.
    legacy: Value = None
    # Whether it belongs to a part that a preset leaves out, so that callers cannot set it.
    fixed: bool = False

    @property
    def allowed(self) -> str:
        """The values that it takes, in words."""
        if self.kind is bool:
            return "true or false"
        if self.kind is str:
            return "one of " + ", ".join(self.choices)
        number = "a whole number" if self.kind is int else "a number"
        return f"{number} from {self.bounds[0]:g} to {self.bounds[1]:g}"

    def check(self, name: str, value: object) -> Value:
        """The value as a plain Python object, if it is allowed. Text is parsed."""
        parsed = self._parse(value) if isinstance(value, str) else value
        if parsed is None and self.default is None:
            return None
        if isinstance(parsed, bool | np.bool_):
            if self.kind is bool:
                return bool(parsed)
        elif isinstance(parsed, str):
            if parsed in self.choices:
                return parsed
        elif isinstance(parsed, Real) and self.bounds[0] <= parsed <= self.bounds[1]:  # type: ignore[operator]
            if self.kind is float:
                return float(parsed)
            if self.kind is int and (isinstance(parsed, Integral) or float(parsed).is_integer()):
                return int(float(parsed))
        raise LreapError(f"The setting {name} must be {self.allowed}, not {value!r}.")

    def _parse(self, text: str) -> object:
        word = text.strip().lower()
        if word == "auto":
            return None
        if self.kind is bool:
            return _WORDS.get(word, word)
        try:
            return word if self.kind is str else float(word)
        except ValueError:
            return word


def setting(
    kind: type[bool | int | float | str],
    default: Value,
    help: str,
    *,
    bounds: tuple[float, float] = (-math.inf, math.inf),
    choices: tuple[str, ...] = (),
    search: tuple[Any, ...] = (),
    legacy: Value = None,
) -> Any:
    """Declare a field of an `Algorithm`."""
    declared = Setting(kind, default, help, bounds, choices, search, legacy)
    return field(default=default, metadata={"setting": declared})
