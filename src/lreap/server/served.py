"""One edition of the model file, with what the server works out from it once."""

import copy
import hashlib
import math
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from lreap.arrays import UNKNOWN, Mask
from lreap.errors import ModelFileError
from lreap.recommender.estimators import algorithm_named
from lreap.recommender.explanations import has_neighbourhoods
from lreap.recommender.fitted import FIT, Fitted
from lreap.recommender.model_file import read_model, with_histories
from lreap.recommender.recommender import Recommender
from lreap.server.answers import Description, Item
from lreap.server.batches import Batches
from lreap.server.description import described
from lreap.server.live.changes import VERSION_DIGITS
from lreap.server.search import Index

_ITEMS_A_NEIGHBOURHOOD = 3


class Served:
    """A model, which one request uses from start to end whatever happens to its file.

    With a store, a change of its items or its trend makes a copy.
    """

    def __init__(self, fitted: Fitted, sha256: str, written: float = math.inf) -> None:
        self.fitted, self.sha256 = fitted, sha256
        self.written = written
        self.hidden = fitted.hidden
        self._has_store = False

    @classmethod
    def read(cls, path: Path, folders: Sequence[str] = ()) -> "Served":
        """Load a model file and any of the `folders` that is its own, or raise `ModelFileError`."""
        if not path.is_file():
            raise ModelFileError(f"There is no model file at {path}. Check the path.")
        # Loading maps the file into memory, so a `cp` over it meanwhile would kill the process.
        with tempfile.TemporaryDirectory() as scratch:
            own = Path(shutil.copyfile(path, Path(scratch, "model")))
            with own.open("rb") as file:
                sha256 = hashlib.file_digest(file, "sha256").hexdigest()
            try:
                return cls(read_served(own, folders), sha256, path.stat().st_mtime)
            except ModelFileError as error:
                raise ModelFileError(str(error).replace(str(own), str(path))) from error

    def for_a_store(self) -> "Served":
        """The store can show an item again, so `hidden` alone says which are, and not the model."""
        fitted = self.fitted
        if fitted.hidden:
            fitted = replace(fitted, provenance={**fitted.provenance, "stores": {}})
        changes = {"fitted": fitted, "_has_store": True}
        return self._copy(changes, "visible", "description")

    def with_items(self, fitted: Fitted, hidden: frozenset[str]) -> "Served":
        stale = () if fitted is self.fitted else ("description", "item_index")
        return self._copy({"fitted": fitted, "hidden": hidden}, "visible", *stale)

    def with_trend(self, fitted: Fitted) -> "Served":
        return self._copy({"fitted": fitted})

    def warm(self) -> None:
        """Ask each kind of question once, so that no client waits for a kernel or a table."""
        model = self.model
        item = model.items.names[0]
        stranger = {item: self.fitted.log.scale.high}
        user = next(iter(model.users), None)
        lists = partial(model.recommend, user) if user else partial(model.recommend_for, stranger)
        lists(love=1, diversity=0.5)
        lists(horizon="next", reasons=True)
        model.recommend_for(stranger)
        for person in (user or {}, stranger, {}):
            model.rank(person, [item])
            model.explain(person, item)
            if has_neighbourhoods(self.fitted):
                model.neighbourhood_weights(person)
        model.similar(item)
        self.item_index.find(item, 1)
        # A folder's ids are loaded only if somebody searches them.
        if user and not self.fitted.apart:
            self.user_index.find(user, 1)
        if has_neighbourhoods(self.fitted):
            _ = self.neighbourhoods

    @property
    def version(self) -> str:
        return self.sha256[:VERSION_DIGITS]

    @property
    def version_and_fit(self) -> str:
        """What a store keeps, so that a report can tell an update from another model."""
        return self.version + str(self.fitted.provenance[FIT])

    def item(self, item: str) -> Item:
        return {"item": item, "title": self.fitted.titles.get(item)}

    @cached_property
    def model(self) -> Recommender:
        return Recommender(self.fitted)

    @cached_property
    def batches(self) -> Batches:
        return Batches(self.fitted, self.visible)

    @cached_property
    def visible(self) -> Mask | None:
        """Which items may be listed, or `None` for all."""
        if not self.hidden:
            return None
        positions, visible = self.model.items.positions(self.hidden), self.fitted.model.every_item
        visible = visible.copy()
        visible[positions[positions != UNKNOWN]] = False
        return visible

    @cached_property
    def description(self) -> Description:
        return described(self.fitted, self.sha256, self._has_store)

    @cached_property
    def item_index(self) -> Index:
        ids, titles = self.model.items, self.fitted.item_titles
        labels = np.where(titles == "", ids.names, titles)
        return Index(ids, labels, np.argsort(-self.fitted.model.counts, kind="stable"))

    @cached_property
    def user_index(self) -> Index:
        ids = self.model.users
        return Index(ids, ids.names, np.arange(len(ids)))

    @cached_property
    def neighbourhoods(self) -> dict[Any, dict[Any, list[str]]]:
        """Items by neighbourhood and kind."""
        table = self.model.neighbourhoods(_ITEMS_A_NEIGHBOURHOOD)
        return table.groupby(["neighbourhood", "kind"])["item"].agg(list).unstack().to_dict("index")

    def _copy(self, changes: dict[str, Any], *stale: str) -> "Served":
        new = copy.copy(self)
        vars(new).update(changes)
        for name in ("model", "batches", *stale):
            vars(new).pop(name, None)
        return new


def read_served(path: Path, folders: Sequence[str]) -> Fitted:
    """A model that holds its own users needs no folder, so it can replace one that does."""
    fitted = read_model(path, algorithm_named)
    return with_histories(fitted, folders, path) if fitted.apart and folders else fitted
