"""An algorithm: frozen hyperparameters that know how to start training."""

from abc import ABC, abstractmethod
from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from difflib import get_close_matches
from typing import Any, ClassVar, Self

from lreap.data.matrix import RatingMatrix
from lreap.errors import LreapError
from lreap.storage import StoredArrays
from lreap.training.scorer import Scorer
from lreap.training.settings import Setting, Value
from lreap.training.trainer import Run, Trainer


@dataclass(frozen=True, kw_only=True)
class Algorithm(ABC):
    """Hyperparameters, each declared by `setting`. None of its methods is public."""

    # What `--model` and the model file call it.
    name: ClassVar[str]
    # Whether scores are ratings on 1..5, so that RMSE means something.
    predicts_ratings: ClassVar[bool] = False
    # Whether it learns who took what, from every event, and not how they rated it.
    implicit: ClassVar[bool] = False
    # Whether its trainer spreads the users over `Run.placement`, which may be a cluster.
    sharded: ClassVar[bool] = False
    # Whether it is refused on events alone. If not, the ranker then makes the lists.
    needs_stars: ClassVar[bool] = True
    # The settings that act on lists alone, and so have no part in training or in `predict`.
    list_settings: ClassVar[frozenset[str]] = frozenset()
    # Hashes of some of the events that `tune` chose the settings on. Set by `with_tuned_on`.
    tuned_on: ClassVar[frozenset[int]] = frozenset()

    def __post_init__(self) -> None:
        for name, declared in self.all_declared().items():
            object.__setattr__(self, name, declared.check(name, getattr(self, name)))

    @classmethod
    def declared(cls) -> dict[str, Setting]:
        """The declaration of each hyperparameter that a caller can set, by name."""
        return {name: each for name, each in cls.all_declared().items() if not each.fixed}

    @classmethod
    def all_declared(cls) -> dict[str, Setting]:
        """Like `declared`, with those that a preset has fixed."""
        return {each.name: each.metadata["setting"] for each in fields(cls)}

    @classmethod
    def preset(cls, name: str, default: Value, **changes: Any) -> Any:
        """Declare, in a subclass, the same hyperparameter with another default."""
        declared = replace(cls.declared()[name], default=default, **changes)
        return field(default=default, metadata={"setting": declared})

    def settings(self) -> dict[str, Value]:
        """Each hyperparameter's value, by name, as files store them."""
        return {name: getattr(self, name) for name in self.all_declared()}

    def training_settings(self) -> dict[str, Value]:
        """Like `settings`, without those of lists."""
        settings = self.settings()
        return {name: settings[name] for name in settings if name not in self.list_settings}

    def with_settings(self, settings: Mapping[str, object]) -> Self:
        """A copy with some values changed. They may be text, as typed on a command line."""
        self._require_known(settings, self.declared())
        return replace(self, **settings).with_tuned_on(self.tuned_on)

    def with_tuned_on(self, sample: frozenset[int]) -> Self:
        """An equal copy that remembers this sample."""
        copy = replace(self)
        object.__setattr__(copy, "tuned_on", sample)
        return copy

    def restored(self, settings: Mapping[str, object]) -> Self:
        """A copy with a file's values. A full set from an older release gives that one's model."""
        stored = self.all_declared()
        self._require_known(settings, stored)
        own = self.training_settings()
        absent = {name: stored[name].legacy for name in own if name not in settings}
        return replace(self, **{**({} if None in absent.values() else absent), **settings})

    def _require_known(self, names: Iterable[str], known: Container[str]) -> None:
        for name in names:
            if name not in known:
                close = get_close_matches(name, self.declared(), n=1)
                hint = f"Did you mean {close[0]}? " if close else ""
                raise LreapError(
                    f"The model {self.name} has no setting {name!r}. {hint}"
                    f"Its settings are: {', '.join(self.declared()) or 'none'}."
                )

    def resolved(self, matrix: RatingMatrix, run: Run) -> Self:
        """A copy in which every value left at `None` has been chosen from the data."""
        return self

    @abstractmethod
    def memory(self, matrix: RatingMatrix) -> int:
        """About how many bytes training takes, beyond the matrix itself."""

    @abstractmethod
    def trainer(self, matrix: RatingMatrix, run: Run) -> Trainer:
        """The state before the first step. Called on a resolved algorithm."""

    @abstractmethod
    def load_scorer(
        self, stored: StoredArrays, by_user: StoredArrays, shape: tuple[int, int]
    ) -> Scorer:
        """Rebuild and check what `Scorer.arrays` and `user_arrays` gave for a matrix of `shape`."""
