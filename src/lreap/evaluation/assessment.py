"""The job of fitting one model on one split, and measuring it there."""

from dataclasses import dataclass
from typing import Any

from lreap.errors import LreapError
from lreap.evaluation.fits import fit_on
from lreap.evaluation.jobs import Result, Runner
from lreap.evaluation.measures import list_figures, ranking_figures
from lreap.evaluation.split import Split
from lreap.evaluation.tuning import search, search_space
from lreap.evaluation.validation import Aim, on_lists
from lreap.recommender.estimators import Estimator
from lreap.training.loop import Progress


@dataclass(frozen=True)
class Assessment:
    """Tune `model` if there are `trials`, fit it, and test it.

    The result's arrays have an entry for each of the ratings' users, which is NaN if undefined.
    `groups` adds the figures of the split's groups, and `unaided` those of lists by scores alone.
    With a `panel`, the chosen settings are fitted and tested there too, as `panel_ndcg` and so on.
    """

    name: str
    model: Any
    split: Split
    seed: int
    cut_offs: tuple[int, ...] = (10,)
    trials: int = 0
    fixed: tuple[str, ...] = ()
    lists: bool = False
    groups: bool = False
    unaided: bool = False
    panel: Split | None = None

    def identity(self) -> object:
        space = search_space(self.model, self.fixed, self._tunes_lists) if self.trials else {}
        return [
            self.model.settings(),
            {name: declared.search for name, declared in space.items()},
            [self.split.digest, self.panel.digest if self.panel else None],
            [self.seed, self.cut_offs, self.trials if space else 0],
            [self.lists, self.groups, self.unaided],
        ]

    def run(self, threads: int, progress: Progress | None) -> Result:
        try:
            return self._assess(threads, progress)
        except LreapError as error:
            raise LreapError(f"{self.name}: {error}") from error

    @property
    def _tunes_lists(self) -> bool:
        return on_lists(self.model, self.split.train) or self.split.any_rating

    @property
    def _has_free_settings(self) -> bool:
        if not isinstance(self.model, Estimator):
            return False
        return bool(search_space(self.model, self.fixed, self._tunes_lists))

    def _assess(self, threads: int, progress: Progress | None) -> Result:
        model, split = self.model, self.split
        if self.trials and self._has_free_settings:
            runner = Runner(threads=threads, progress=progress)
            aim = Aim.like(split) if self._tunes_lists else Aim()
            model = search(model, split.train, self.trials, self.seed, runner, self.fixed, aim).best
        fit = fit_on(split, model, self.lists, self.seed, threads, progress)
        facts, arrays = ranking_figures(fit, split, self.cut_offs, self.groups)
        facts["settings"] = fit.settings
        if fit.seconds is not None:
            facts["fit_seconds"] = fit.seconds
        if self.lists:
            listed = list_figures(fit, split, self.cut_offs, self.groups, self.unaided)
            facts, arrays = facts | listed.facts, arrays | listed.arrays
        if self.panel:
            if self.panel.digest != split.digest:
                fit = fit_on(self.panel, model, False, self.seed, threads, progress)
            there = ranking_figures(fit, self.panel, self.cut_offs).arrays
            arrays |= {f"panel_{name}": there[name] for name in ("ndcg", "ap")}
        return Result(facts, arrays)
