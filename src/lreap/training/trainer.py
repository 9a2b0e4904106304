"""A trainer: the mutable state of one fit."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from lreap.arrays import Array
from lreap.checks import whole_number
from lreap.limits import MAX_SEED
from lreap.storage import StoredArrays
from lreap.training.scorer import Scorer
from lreap.training.shards import LocalShards, Placement
from lreap.training.threads import Threads

# Called with a stage's name, the steps done and the most that there will be.
Progress = Callable[[str, int, int], None]


@dataclass(frozen=True)
class Run:
    """What a fit is given besides its ratings and its settings."""

    seed: int
    threads: Threads
    placement: Placement = LocalShards
    # For the trial fits by which an algorithm may choose its settings.
    progress: Progress | None = None

    def __post_init__(self) -> None:
        whole_number("The seed", self.seed, 0, MAX_SEED)

    def report(self, stage: str, done: int, total: int) -> None:
        if self.progress:
            self.progress(stage, done, total)

    def random(self, *key: int) -> np.random.Generator:
        """The random stream for a key, such as a step's number, which a resumed fit finds again."""
        return np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=key))


class Trainer(ABC):
    """Takes one step at a time. The shared loop does the rest."""

    # The most steps to take.
    steps: int
    # Stop once the measured loss changes by less than this share. Zero never stops early.
    tolerance: float = 0.0

    @abstractmethod
    def step(self, number: int) -> float | None:
        """Take step `number`, counted from 0, and return the loss if this step measured it."""

    @abstractmethod
    def state(self) -> dict[str, Array]:
        """The live arrays that steps change: all that a checkpoint must hold."""

    def restore(self, stored: StoredArrays) -> None:
        """Go back to an earlier `state()`."""
        for name, array in self.state().items():
            array[...] = stored.take(name, array.dtype, *array.shape)

    @abstractmethod
    def scorer(self) -> Scorer:
        """The trained model. Called once, after the last step."""
