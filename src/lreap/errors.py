"""The errors that a caller can cause. Each message names the cause and the remedy."""


class LreapError(ValueError):
    """Something that the caller can put right: a bad file, setting or request.

    A `remedy` that takes a command or Python is given apart from the `problem`. The message has
    both. A server sends only the problem, since its client can run neither.
    """

    def __init__(self, problem: str = "", *, remedy: str = "") -> None:
        super().__init__(f"{problem} {remedy}" if remedy else problem)
        self.problem = problem
        self.remedy = remedy


class UnknownIdError(LreapError):
    """A user or an item that the model has never seen."""


class ModelFileError(LreapError):
    """A model file or checkpoint that is damaged, or too new for this release."""
