"""A model's name and settings as flat TOML: what `tune` writes and `fit --settings` reads."""

import tomllib
from pathlib import Path

import tomli_w

from lreap.errors import LreapError
from lreap.recommender.estimators import Estimator, algorithm_named
from lreap.redaction import refuse_address
from lreap.storage import PathLike, replacing
from lreap.training.algorithm import Algorithm


def read_settings(path: PathLike, model: str | None = None) -> Estimator:
    """The algorithm that a file describes. If `model` is given, the file must not name another."""
    refuse_address(path)
    try:
        settings = tomllib.loads(Path(path).read_text("utf-8-sig"))
    except OSError as error:
        raise LreapError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except ValueError as error:
        raise LreapError(
            f"{path} is not TOML in UTF-8 ({error}). It should hold lines such as "
            'model = "lreap" and anchors = 16.'
        ) from error
    try:
        algorithm = algorithm_named(str(settings.pop("model", model or "lreap")))
        if model and algorithm_named(model).name != algorithm.name:
            raise LreapError(
                f"These settings are for {algorithm.name}, not {model}. Leave out --model, or "
                "use another file."
            )
        return algorithm.restored(settings)
    except LreapError as error:
        raise LreapError(f"{path}: {error}") from error


def write_settings(path: PathLike, algorithm: Algorithm) -> None:
    """Write every setting, so that a later change of defaults does not change the model."""
    with replacing(path) as draft:
        draft.write_text(tomli_w.dumps({"model": algorithm.name, **spelled(algorithm)}), "utf-8")


def spelled(algorithm: Algorithm) -> dict[str, object]:
    """The settings as users type them, with `auto` for those chosen from the data."""
    return {
        name: "auto" if value is None else value for name, value in algorithm.settings().items()
    }
