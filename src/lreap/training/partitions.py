"""Values that are cut up by user. A fit in one process has one partition; a cluster has many."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Generic, TypeAlias, TypeVar

from lreap.training.shards import add_up

Value = TypeVar("Value")
Result = TypeVar("Result")
Adder: TypeAlias = Callable[[Sequence[Any]], Any]


class Partitions(Generic[Value]):
    """Partitions in this process. Those of a cluster have the same methods.

    Each method calls `function(value, *arguments)` for every partition. An argument that is itself
    `Partitions` gives each call its own value. A function must be picklable, and change no input.
    """

    def __init__(self, values: Iterable[Value]) -> None:
        self.values = list(values)

    def __len__(self) -> int:
        return len(self.values)

    def map(self, function: Callable[..., Result], *arguments: Any) -> "Partitions[Result]":
        """The results, which stay where they were made."""
        return Partitions(self.gather(function, *arguments))

    def gather(self, function: Callable[..., Result], *arguments: Any) -> list[Result]:
        """The results, in order. They should be small."""
        return [
            function(value, *arguments_of(at, arguments)) for at, value in enumerate(self.values)
        ]

    def total(
        self, function: Callable[..., Result], *arguments: Any, add: Adder = add_up
    ) -> Result:
        """The sum of the results. `add` sums a few, and a lone result is its own sum."""
        results = self.gather(function, *arguments)
        total: Result = results[0] if len(results) == 1 else add(results)
        return total

    def take(self, places: Sequence[int]) -> "Partitions[Value]":
        return Partitions(self.values[at] for at in places)

    def loaders(self) -> list[Callable[[], Value]]:
        """For each partition, a picklable function that gives its value on any machine."""
        return [Constant(value) for value in self.values]


class Constant(Generic[Value]):
    def __init__(self, value: Value) -> None:
        self._value = value

    def __call__(self) -> Value:
        return self._value


def arguments_of(place: int, arguments: Sequence[Any]) -> list[Any]:
    return [each.values[place] if isinstance(each, Partitions) else each for each in arguments]
