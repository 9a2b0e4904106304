"""LREAP's hyperparameters, and its presets."""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

from lreap.arrays import Indices
from lreap.data.matrix import RatingMatrix
from lreap.kernels.simd import padded
from lreap.models.anchors import KERNELS
from lreap.models.defaults import filled, mean_rating
from lreap.models.lreap import boldness
from lreap.models.lreap.network import Network
from lreap.models.lreap.scorer import LocalScorer
from lreap.models.lreap.streams import Stream
from lreap.models.lreap.trainer import LocalTrainer
from lreap.storage import StoredArrays
from lreap.training.algorithm import Algorithm
from lreap.training.loop import train
from lreap.training.scorer import Scorer
from lreap.training.settings import setting
from lreap.training.threads import Threads
from lreap.training.trainer import Run, Trainer

# The most that a validation fit may have of these.
_TRIAL_HIDDEN, _TRIAL_STEPS = 4, 60
# A warm start takes this share of the steps, at this share of the rate.
_WARM_STEPS, _WARM_RATE = 0.125, 0.33


@dataclass(frozen=True, kw_only=True)
class LREAP(Algorithm):
    """An ensemble of local autoencoders under a pairwise ranking loss (Zhuang, Luo and He 2018).

    A setting that is left out follows `boldness`, which is chosen from the data.
    """

    name: ClassVar[str] = "lreap"

    boldness: float = setting(
        float,
        None,
        "From 0, nearly one order for everyone, to 2, strong personal tastes. "
        "It sets every other value that comes from the data.",
        bounds=(0, 2),
    )
    validation: bool = setting(
        bool, True, "On dense data, choose boldness by three quick fits, and not by density alone."
    )

    anchors: int = setting(
        int,
        16,
        "Number of local models (q). Time and memory grow in steps of 16.",
        bounds=(1, 1024),
    )
    hidden: int = setting(
        int, None, "Length of each local model's code (k).", bounds=(1, 512), search=(2, 12)
    )
    kernel: str = setting(str, "gaussian", "Shape of a neighbourhood.", choices=KERNELS)
    width: float = setting(
        float, None, "Width of a neighbourhood (h), on distances of 0 to 2.", bounds=(0.01, 100)
    )
    margin: float = setting(float, 0.0, "Margin of the pairwise loss (c).", bounds=(0, 10))
    reconstruction: float = setting(
        float, None, "Weight of the reconstruction term (α).", bounds=(0, 1e4), search=(0.1, 5)
    )
    penalty: float = setting(
        float, None, "Weight of the L2 penalty (γ).", bounds=(0, 1e6), search=(1, 12)
    )

    optimiser: str = setting(
        str,
        "adam",
        "Adam, or the paper's plain descent on one block after another.",
        choices=("adam", "descent"),
    )
    rate: float = setting(float, None, "Learning rate (η).", bounds=(1e-9, 1e4))
    steps: int = setting(int, None, "The most steps to take.", bounds=(1, 1e6))
    tolerance: float = setting(
        float,
        1e-5,
        "Stop once the loss moves by less than this share over 50 steps.",
        bounds=(0, 1),
    )
    spread: float = setting(
        float, None, "Standard deviation of the starting weights.", bounds=(0, 10)
    )
    averaging: float = setting(
        float,
        0.94,
        "Predict from a running mean of the weights, of which each step keeps this share.",
        bounds=(0, 0.9999),
    )
    reconstruction_share: float = setting(
        float,
        0.03,
        "Share of the ratings from which a step estimates the reconstruction term.",
        bounds=(0.001, 1),
    )

    dropout: float = setting(
        float, None, "Share of the ratings that a step hides from the encoders.", bounds=(0, 0.95)
    )
    contrast: float = setting(
        float,
        None,
        "How much of a rating's distance from its user's mean joins the encoder's input.",
        bounds=(0, 100),
    )
    midpoint: float = setting(float, None, "Subtracted from every encoder input.", bounds=(-10, 10))
    row_scaling: float = setting(
        float,
        None,
        "A row's inputs are divided by its length, in tens, to this power.",
        bounds=(0, 1),
    )
    context: int = setting(
        int, None, "Number of extra encoder inputs, from an SVD of who rated what.", bounds=(0, 256)
    )
    user_context: float = setting(
        float, None, "Typical length of a user's extra inputs.", bounds=(0, 100)
    )
    item_context: float = setting(
        float, None, "Typical length of an item's extra inputs.", bounds=(0, 100)
    )

    centre: float = setting(
        float, None, "Subtracted from the codes before they are multiplied.", bounds=(0, 1)
    )
    scale: float = setting(float, None, "Factor on the codes' product.", bounds=(0.01, 100))
    offsets: bool = setting(bool, True, "Give each item an offset of its own.")
    offset_penalty: float = setting(
        float, None, "Weight of the L2 penalty on the offsets and on fame.", bounds=(0, 1e6)
    )
    fame: bool = setting(bool, True, "Let an item's score rise or fall with its number of ratings.")
    user_weight: float = setting(
        float,
        1.0,
        "A user's ranking term is multiplied by their number of ratings, in tens, to this power.",
        bounds=(0, 2),
    )
    gain: float = setting(
        float,
        0.6,
        "A rating's worth, from 0, its stars, to 1, NDCG's exponential gain.",
        bounds=(0, 1),
    )
    level: float = setting(
        float,
        None,
        "Weight of a squared error between score and gain, after a user offset.",
        bounds=(0, 100),
    )

    def resolved(self, matrix: RatingMatrix, run: Run) -> Self:
        if self.boldness is not None:
            return filled(self, **boldness.settings_at(self.boldness, matrix))
        if self.validation and boldness.density(matrix) > boldness.AMBIGUOUS:

            def quick_fit(level: float, ratings: RatingMatrix) -> Scorer:
                trial = replace(self, boldness=level).resolved(ratings, run)
                hidden, steps = min(trial.hidden, _TRIAL_HIDDEN), min(trial.steps, _TRIAL_STEPS)
                report = run.progress
                progress = report and (lambda _, *count: report("choosing settings", *count))
                return train(replace(trial, hidden=hidden, steps=steps), ratings, run, progress)

            level = boldness.by_validation(matrix, quick_fit, run.random(Stream.VALIDATION))
        else:
            level = round(boldness.by_density(matrix), 2)
        return replace(self, boldness=level).resolved(matrix, run)

    def memory(self, matrix: RatingMatrix) -> int:
        row = 4 * self.hidden * padded(self.anchors)
        return 15 * row * matrix.n_rows + 18 * row * matrix.n_columns + 64 * len(matrix)

    def trainer(self, matrix: RatingMatrix, run: Run) -> LocalTrainer:
        return LocalTrainer(self, matrix, run, Network.initial(self, matrix, run))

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
        brief = replace(self, steps=steps, rate=max(self.rate * _WARM_RATE, 1e-9))
        start = old.network.carried_over(old_users, old_items, mean_rating(matrix))
        return LocalTrainer(brief, matrix, run, start)

    def load_scorer(self, stored: StoredArrays, matrix: RatingMatrix) -> LocalScorer:
        return LocalScorer.build(self, Network.load(self, stored, matrix), matrix, Threads())


@dataclass(frozen=True, kw_only=True)
class PaperLREAP(LREAP):
    """LREAP as published, with none of this library's changes."""

    name: ClassVar[str] = "lreap-paper"

    boldness: float = LREAP.preset("boldness", 0.0)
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


@dataclass(frozen=True, kw_only=True)
class REAP(PaperLREAP):
    """The paper's model with a single autoencoder, as its authors had it in 2017."""

    name: ClassVar[str] = "reap"

    anchors: int = LREAP.preset("anchors", 1)


@dataclass(frozen=True, kw_only=True)
class FastLREAP(LREAP):
    """LREAP with short codes, in fewer and larger steps, with no validation."""

    name: ClassVar[str] = "lreap-fast"

    validation: bool = LREAP.preset("validation", False)
    hidden: int = LREAP.preset("hidden", 4)
    steps: int = LREAP.preset("steps", 45)
    centre: float = LREAP.preset("centre", 0.5)
    rate: float = LREAP.preset("rate", 0.04)
    averaging: float = LREAP.preset("averaging", 0.87)
