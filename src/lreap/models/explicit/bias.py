"""A user's offset plus an item's."""

from dataclasses import dataclass

from lreap.data.matrix import RatingMatrix
from lreap.models.defaults import mean_rating
from lreap.models.explicit.ridge import Prior, RidgeAlgorithm, RidgeTrainer
from lreap.training.settings import setting
from lreap.training.trainer import Run, Trainer


@dataclass(frozen=True, kw_only=True)
class Bias(RidgeAlgorithm):
    """The mean rating plus shrunk user and item offsets. Everyone gets the same order."""

    name = "bias"
    predicts_ratings = True

    item_penalty: float = setting(
        float,
        10.0,
        "Shrinks an item's offset as this many average ratings would.",
        bounds=(1e-3, 1e6),
        search=(2.0, 50.0),
    )
    user_penalty: float = setting(
        float,
        5.0,
        "Shrinks a user's offset as this many average ratings would.",
        bounds=(1e-3, 1e6),
        search=(1.0, 30.0),
    )
    steps: int = setting(int, 10, "Rounds of alternating least squares.", bounds=(1, 10_000))

    @property
    def width(self) -> int:
        return 1

    def priors(self) -> tuple[Prior, Prior]:
        return Prior.ridge(0, 0, self.user_penalty), Prior.ridge(0, 0, self.item_penalty)

    def trainer(self, matrix: RatingMatrix, run: Run) -> Trainer:
        return RidgeTrainer(self, matrix, run, self.steps, mean_rating(matrix))
