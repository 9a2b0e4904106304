"""The paper's experiment: every model, on given-N splits of each data set."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

from lreap.data.log import EventLog
from lreap.errors import LreapError
from lreap.evaluation.assessment import Assessment
from lreap.evaluation.jobs import Result, Runner
from lreap.evaluation.splits import given_n
from lreap.training.algorithm import Algorithm

PAPER, DEFAULT = "lreap-paper", "lreap"
# The values at which each of LREAP's main settings is tried, with the rest at their defaults.
EFFECTS = {
    "anchors": (1, 4, 16, 64),
    "hidden": (2, 4, 8, 16, 32),
    "reconstruction": (0, 0.1, 1, 10),
}


class Cell(NamedTuple):
    """One entry of the paper's tables."""

    data: str
    given: int
    model: str


class Effect(NamedTuple):
    """One model with one setting changed. The setting "" stands for the model as it is."""

    data: str
    model: str
    setting: str
    value: float


@dataclass(frozen=True)
class Design:
    """What to run. `given` ascends, and there is one split for each seed."""

    data: Mapping[str, EventLog]
    models: Mapping[str, Algorithm]
    given: Sequence[int]
    seeds: Sequence[int]
    trials: int

    @property
    def effects_given(self) -> int:
        """The N at which single settings are varied."""
        return min(self.given, key=lambda n: abs(n - 20))


@dataclass(frozen=True)
class Findings:
    """A result for each seed, in every cell and for every effect."""

    design: Design
    cells: dict[Cell, list[Result]]
    effects: dict[Effect, list[Result]]
    counts: dict[tuple[str, int], list[dict[str, float]]]


def run_experiment(design: Design, runner: Runner) -> Findings:
    jobs: dict[Cell | Effect, list[Assessment]] = defaultdict(list)
    counts = defaultdict(list)
    if not all(ratings.starred.all() for ratings in design.data.values()):
        raise LreapError("The experiment ranks ratings, so every row needs one. Drop --implicit.")
    for (data, ratings), seed in product(design.data.items(), design.seeds):
        splits = {n: given_n(ratings, n, seed) for n in design.given}
        for n, split in splits.items():
            counts[data, n].append(split.counts())
            panel = given_n(ratings, n, seed, most=design.given[-1])
            for name, model in design.models.items():
                job = Assessment(name, model, split, seed, trials=design.trials, panel=panel)
                jobs[Cell(data, n, name)].append(job)
        # A setting at its default is the model as it is, and shares that job.
        shared: dict[Algorithm, Assessment] = {}
        for effect, model in _variants(data, design.models):
            job = Assessment(model.name, model, splits[design.effects_given], seed)
            jobs[effect].append(shared.setdefault(model, job))
    results = runner.run_groups(jobs).items()
    cells = {at: found for at, found in results if isinstance(at, Cell)}
    effects = {at: found for at, found in results if isinstance(at, Effect)}
    return Findings(design, cells, effects, dict(counts))


def _variants(data: str, models: Mapping[str, Algorithm]) -> Iterator[tuple[Effect, Algorithm]]:
    for name in filter(models.__contains__, (DEFAULT, PAPER)):
        yield Effect(data, name, "", 0), models[name]
        for setting, values in EFFECTS.items():
            for value in values:
                changed = models[name].with_settings({setting: value})
                yield Effect(data, name, setting, value), changed
