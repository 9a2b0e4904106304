"""The model file: one safetensors file, which holds no code. docs/model-file.md has its layout."""

from collections.abc import Callable

from lreap.data.stored import load_log, log_arrays
from lreap.errors import ModelFileError
from lreap.ranking.model import Model
from lreap.recommender.fitted import Fitted
from lreap.recommender.migrations import FORMAT, migrate
from lreap.storage import PathLike, StoredArrays, as_json, reading_arrays, write_arrays
from lreap.training.algorithm import Algorithm

KIND = "model"


def write_model(fitted: Fitted, path: PathLike) -> None:
    header = {
        "model": fitted.algorithm.name,
        "settings": fitted.algorithm.settings(),
        "provenance": dict(fitted.provenance),
    }
    arrays = {"titles": as_json(dict(fitted.titles))} | log_arrays(fitted.log)
    write_arrays(path, KIND, FORMAT, header, arrays | fitted.model.arrays())


def read_model(path: PathLike, algorithm_named: Callable[[str], Algorithm]) -> Fitted:
    """Load a model. The checksum notices damage; the other checks hold even if it was redone."""
    with reading_arrays(path, KIND, FORMAT) as (header, stored):
        arrays = dict(stored.arrays)
        migrate(header, arrays)
        stored = StoredArrays(arrays)
        algorithm = algorithm_named(header["model"]).restored(header["settings"])
        data, titles = load_log(stored), stored.take_json("titles")
        if not all(isinstance(title, str) for title in titles.values()):
            raise ModelFileError("a title is not text")
        model = Model.load(stored, algorithm, (len(data.users), len(data.items)), data.catalogue)
        return Fitted(algorithm, data, titles, model, dict(header["provenance"].items()))
