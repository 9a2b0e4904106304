"""A model's name and settings as flat TOML: what `tune` writes and `fit --settings` reads."""

import re
import tomllib
from pathlib import Path

import tomli_w

from lreap.errors import LreapError
from lreap.recommender.estimators import Estimator, algorithm_named
from lreap.redaction import refuse_address
from lreap.storage import PathLike, replacing
from lreap.training.algorithm import Algorithm

# It is a comment, so that the keys of the file stay the model's name and its settings.
_TUNED_ON = "# Hashes of some of the events that these were tuned on:"


def read_settings(path: PathLike, model: str | None = None) -> Estimator:
    """The algorithm that a file describes. If `model` is given, the file must not name another."""
    refuse_address(path)
    try:
        text = Path(path).read_text("utf-8-sig")
        settings = tomllib.loads(text)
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
        hashes = re.findall("[0-9a-f]{16}", text.partition(_TUNED_ON)[2].partition("\n")[0])
        sample = frozenset(int(each, 16) for each in hashes)
        return algorithm.restored(settings).with_tuned_on(sample)
    except LreapError as error:
        raise LreapError(f"{path}: {error}") from error


def write_settings(path: PathLike, algorithm: Algorithm) -> None:
    """Write every setting, so that a later change of defaults does not change the model."""
    text = tomli_w.dumps({"model": algorithm.name, **spelled(algorithm)})
    if algorithm.tuned_on:
        text += f"\n{_TUNED_ON} {' '.join(f'{each:016x}' for each in sorted(algorithm.tuned_on))}\n"
    with replacing(path) as draft:
        draft.write_text(text, "utf-8")


def spelled(algorithm: Algorithm) -> dict[str, object]:
    """The settings as users type them, with `auto` for those chosen from the data."""
    return {
        name: "auto" if value is None else value for name, value in algorithm.settings().items()
    }
