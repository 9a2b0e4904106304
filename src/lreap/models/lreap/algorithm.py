"""LREAP and its presets."""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

from lreap.arrays import Indices
from lreap.data.matrix import Counts, RatingMatrix
from lreap.kernels.simd import padded
from lreap.models.defaults import filled, mean_rating
from lreap.models.lreap import boldness
from lreap.models.lreap.network import Network
from lreap.models.lreap.scorer import LocalScorer
from lreap.models.lreap.settings import Settings, Stream
from lreap.models.lreap.trainer import LocalTrainer
from lreap.storage import StoredArrays
from lreap.training.loop import train
from lreap.training.partitioned import PartitionedMatrix
from lreap.training.scorer import Scorer
from lreap.training.trainer import Run, Trainer

# The most that a validation fit may have of these.
_TRIAL_HIDDEN, _TRIAL_STEPS, _PRETRAINED_TRIAL_STEPS = 4, 60, 24
# A warm start takes this share of the steps, at this share of the rate.
_WARM_STEPS, _WARM_RATE = 0.125, 0.33
# The head averages its samples anew, so each of those steps has more sweeps.
_WARM_SWEEPS = 3


@dataclass(frozen=True, kw_only=True)
class LREAP(Settings):
    """An ensemble of local autoencoders under a pairwise ranking loss (Zhuang, Luo and He 2018).

    A setting that is left out follows `boldness`, which is chosen from the data.
    """

    name: ClassVar[str] = "lreap"

    def resolved(self, matrix: RatingMatrix, run: Run) -> Self:
        if self.boldness is not None:
            return filled(self, **boldness.settings_at(self.boldness, matrix, self.pretraining > 0))
        if self.validation and boldness.density(matrix) > boldness.AMBIGUOUS:

            def quick_fit(level: float, ratings: RatingMatrix) -> Scorer:
                trial = replace(self, boldness=level).resolved(ratings, run)
                hidden = min(trial.hidden, _TRIAL_HIDDEN)
                steps = min(
                    trial.steps, _PRETRAINED_TRIAL_STEPS if self.pretraining else _TRIAL_STEPS
                )
                report = run.progress
                progress = report and (lambda _, *count: report("Choosing settings", *count))
                brief = replace(trial, hidden=hidden, steps=steps, head_share=0)
                return train(brief, ratings, run, progress)

            level = boldness.by_validation(matrix, quick_fit, run.random(Stream.VALIDATION))
        else:
            level = round(boldness.by_density(matrix), 2)
        return replace(self, boldness=level).resolved(matrix, run)

    def memory(self, matrix: Counts) -> int:
        row = 4 * self.hidden * padded(self.anchors)
        head = 1600 * sum(matrix.shape) + 8 * len(matrix) if self.head_share else 0
        return 15 * row * matrix.n_rows + 18 * row * matrix.n_columns + 64 * len(matrix) + head

    def trainer(self, matrix: RatingMatrix, run: Run) -> LocalTrainer:
        return self.sharded_trainer(PartitionedMatrix.of(matrix), matrix, run)

    def sharded_trainer(
        self, matrix: PartitionedMatrix, sample: RatingMatrix, run: Run
    ) -> LocalTrainer:
        """The network starts from the `sample`, and is trained on all of the matrix."""
        return LocalTrainer(self, matrix, sample, run, Network.initial(self, sample, run))

    def warm_trainer(
        self,
        old: LocalScorer,
        matrix: RatingMatrix,
        old_users: Indices,
        old_items: Indices,
        run: Run,
    ) -> Trainer:
        """A short, gentle fit from `old`, in which the rows and columns had these positions."""
        steps = max(round(self.steps * _WARM_STEPS), 1)
        sweeps = min(self.head_sweeps * _WARM_SWEEPS, 100)
        brief = replace(
            self, steps=steps, rate=max(self.rate * _WARM_RATE, 1e-9), head_sweeps=sweeps
        )
        start = old.network.reindexed(old_users, old_items, mean_rating(matrix))
        return LocalTrainer(brief, PartitionedMatrix.of(matrix), matrix, run, start)

    def load_scorer(
        self, stored: StoredArrays, by_user: StoredArrays, shape: tuple[int, int]
    ) -> LocalScorer:
        return LocalScorer.load(self, stored, by_user, shape)


@dataclass(frozen=True, kw_only=True)
class PaperLREAP(LREAP):
    """LREAP as published, with none of this library's changes."""

    name: ClassVar[str] = "lreap-paper"

    boldness: float = LREAP.preset("boldness", 0.0, fixed=True)
    validation: bool = LREAP.preset("validation", True, fixed=True)
    user_context: float = LREAP.preset("user_context", None, fixed=True)
    item_context: float = LREAP.preset("item_context", None, fixed=True)
    offset_penalty: float = LREAP.preset("offset_penalty", None, fixed=True)
    hidden: int = LREAP.preset("hidden", 8)
    width: float = LREAP.preset("width", 1.0)
    reconstruction: float = LREAP.preset("reconstruction", 1.0)
    penalty: float = LREAP.preset("penalty", 0.5, search=(0.1, 2))
    rate: float = LREAP.preset("rate", 0.04)
    steps: int = LREAP.preset("steps", 150)
    spread: float = LREAP.preset("spread", 0.05)
    averaging: float = LREAP.preset("averaging", 0.0)
    reconstruction_share: float = LREAP.preset("reconstruction_share", 1.0)
    dropout: float = LREAP.preset("dropout", 0.0)
    contrast: float = LREAP.preset("contrast", 0.0)
    midpoint: float = LREAP.preset("midpoint", 0.0)
    row_scaling: float = LREAP.preset("row_scaling", 0.0)
    context: int = LREAP.preset("context", 0)
    centre: float = LREAP.preset("centre", 0.0)
    scale: float = LREAP.preset("scale", 1.0)
    offsets: bool = LREAP.preset("offsets", False)
    fame: bool = LREAP.preset("fame", False)
    user_weight: float = LREAP.preset("user_weight", 0.0)
    gain: float = LREAP.preset("gain", 0.0)
    level: float = LREAP.preset("level", 0.0)
    pretraining: float = LREAP.preset("pretraining", 0.0)
    head_share: float = LREAP.preset("head_share", 0.0)
    head_sweeps: int = LREAP.preset("head_sweeps", 1, fixed=True)


@dataclass(frozen=True, kw_only=True)
class REAP(PaperLREAP):
    """The paper's model with a single autoencoder, as its authors had it in 2017."""

    name: ClassVar[str] = "reap"

    anchors: int = LREAP.preset("anchors", 1)
    kernel: str = LREAP.preset("kernel", "gaussian", fixed=True)
    width: float = LREAP.preset("width", 1.0, fixed=True)


@dataclass(frozen=True, kw_only=True)
class FastLREAP(LREAP):
    """LREAP with short codes, in fewer and larger steps, with no validation."""

    name: ClassVar[str] = "lreap-fast"

    validation: bool = LREAP.preset("validation", False)
    hidden: int = LREAP.preset("hidden", 4)
    steps: int = LREAP.preset("steps", 30)
    centre: float = LREAP.preset("centre", 0.5)
    rate: float = LREAP.preset("rate", 0.04)
    averaging: float = LREAP.preset("averaging", 0.8)
    head_share: float = LREAP.preset("head_share", 0.5)
    head_sweeps: int = LREAP.preset("head_sweeps", 1)
