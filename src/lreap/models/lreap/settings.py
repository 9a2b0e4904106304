"""LREAP's hyperparameters, and the keys of its random streams."""

from dataclasses import dataclass
from enum import IntEnum

from lreap.models.anchors import KERNELS
from lreap.training.algorithm import Algorithm
from lreap.training.settings import setting

Stream = IntEnum(
    "Stream", "ANCHORS USERS ITEMS STEPS CONTEXT VALIDATION HEAD HEAD_USERS PRETRAINING", start=0
)


@dataclass(frozen=True, kw_only=True)
class Settings(Algorithm):
    boldness: float = setting(
        float,
        None,
        "The model's capacity: from 0, nearly one order for everyone, to 2, strongly personal. "
        "It sets every other value that comes from the data.",
        bounds=(0, 2),
    )
    validation: bool = setting(
        bool, True, "On dense data, choose `boldness` by three quick fits, not by density alone."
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
    pretraining: float = setting(
        float,
        1.0,
        "Size, in spreads, of the part of the starting encoders that is an SVD of the ratings.",
        bounds=(0, 10),
        legacy=0.0,
    )
    averaging: float = setting(
        float,
        None,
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
        float, None, "Weight of the L2 penalty on the offsets and on `fame`.", bounds=(0, 1e6)
    )
    fame: bool = setting(
        bool, True, "A popularity bias: let an item's score follow its number of ratings."
    )
    user_weight: float = setting(
        float,
        1.0,
        "A user's ranking term is multiplied by their number of ratings, in tens, to this power.",
        bounds=(0, 2),
    )
    gain: float = setting(
        float,
        0.6,
        "A rating's relevance in the loss: from 0, its stars, to 1, NDCG's exponential gain.",
        bounds=(0, 1),
    )
    level: float = setting(
        float,
        None,
        "Weight of a squared error between score and gain, after a user offset.",
        bounds=(0, 100),
    )

    head_share: float = setting(
        float,
        0.4,
        "Share of the score that comes from the Bayesian head. 0 leaves the head out.",
        bounds=(0, 0.95),
        legacy=0.0,
    )
    head_sweeps: int = setting(
        int, None, "Gibbs sweeps of the head in each step.", bounds=(1, 100), legacy=1
    )
