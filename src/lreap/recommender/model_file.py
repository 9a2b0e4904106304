"""The model file: one safetensors file, which holds no code. docs/model-file.md has its layout."""

import logging
import re
import shlex
from collections.abc import Callable, Sequence

from lreap.data.stored import load_log, log_arrays
from lreap.errors import ModelFileError
from lreap.ranking.fitting import Fitting, with_lists
from lreap.ranking.model import Model, stored_features
from lreap.ranking.rating_model import BY_USER, RatingModel
from lreap.recommender.fitted import FIT, Apart, Fitted, fit_name
from lreap.recommender.migrations import FIRST_WITH_RANKER, FORMAT, migrate
from lreap.recommender.user_table import UserTable
from lreap.storage import PathLike, StoredArrays, as_json, nested, reading_arrays, write_arrays
from lreap.training.algorithm import Algorithm
from lreap.training.threads import thread_pool
from lreap.training.trainer import Run

log = logging.getLogger(__name__)

KIND = "model"


def write_model(fitted: Fitted, path: PathLike) -> None:
    if not fitted.apart:
        return _write(fitted, path)
    from lreap.recommender.apart import saving, without_folder  # slow to import

    with saving(fitted, path):
        return _write(without_folder(fitted), path)


def _write(fitted: Fitted, path: PathLike) -> None:
    header = {
        "model": fitted.algorithm.name,
        "settings": fitted.algorithm.settings(),
        "provenance": dict(fitted.provenance),
    }
    if fitted.apart:
        header["histories"] = fitted.apart.manifest.as_json()
    arrays = {"titles": as_json(dict(fitted.titles))} | log_arrays(fitted.log)
    if fitted.attributes:
        arrays |= nested("attributes", fitted.attributes.arrays())
    write_arrays(path, KIND, FORMAT, header, arrays | fitted.model.arrays())


def with_histories(fitted: Fitted, folders: Sequence[PathLike], path: PathLike) -> Fitted:
    """The model of the file at `path`, with its users from whichever of the folders is its own."""
    if not fitted.apart:
        raise ModelFileError(
            f"{path} holds its users' events itself, so it and a folder of histories do not belong "
            "together. Leave out --histories."
        )
    from lreap.recommender.apart import with_folder  # slow to import

    return with_folder(fitted, folders, path)


def read_model(path: PathLike, algorithm_named: Callable[[str], Algorithm]) -> Fitted:
    """Load a model. The checksum notices damage; the other checks hold even if it was redone."""
    with reading_arrays(path, KIND, FORMAT) as (header, stored):
        algorithm = algorithm_named(header["model"]).restored(header["settings"])
        arrays = dict(stored.arrays)
        migrate(header, arrays, algorithm)
        stored = StoredArrays(arrays)
        apart = _apart(header["histories"]) if "histories" in header else None
        data = load_log(stored, is_outline=apart is not None)
        titles = stored.take_json("titles")
        if not all(isinstance(title, str) for title in titles.values()):
            raise ModelFileError("a title is not text")
        provenance = dict(header["provenance"].items())
        if FIT not in provenance:
            provenance[FIT] = fit_name(header["settings"], arrays)
        if not re.fullmatch("[0-9a-f]{8}", provenance[FIT]):
            raise ModelFileError("the name of its fit is not a checksum")
        shape = len(data.users), len(data.items)
        if header["version"] >= FIRST_WITH_RANKER:
            model = Model.load(stored, algorithm, shape, data.catalogue)
            users = None
            if stored.has_folder("attributes"):
                users = UserTable.load(stored.under("attributes"), model)
            return Fitted(algorithm, data, titles, model, provenance, attributes=users, apart=apart)
        features = stored_features(stored, data.catalogue, len(data.items))
        with_ranker, rating_model = stored.has_folder("interest"), None
        if stored.has_folder(BY_USER) or not with_ranker:
            rating_model = RatingModel.load(stored, algorithm, shape, features)
    if with_ranker:
        log.warning(
            "%s is from an earlier release, so its lists are learnt again from the data in it "
            "each time that it is opened. To store the result, run: lreap update %s -o %s",
            path,
            *[shlex.quote(str(path))] * 2,
        )
    # Outside the block, since what goes wrong from here on is no damage to the file.
    with thread_pool(None) as pool:
        parts = rating_model, features, with_ranker
        model = with_lists(algorithm, Fitting.of(data), *parts, Run(0, pool))
    return Fitted(algorithm, data, titles, model, provenance, migrated=True)


def _apart(stored: object) -> Apart:
    from lreap.io.histories.folder import Manifest  # slow to import

    return Apart(Manifest.from_json(stored))
