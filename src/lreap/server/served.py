"""One edition of the model file, with what the server works out from it once."""

import hashlib
import shutil
import tempfile
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from lreap.errors import ModelFileError
from lreap.recommender.estimators import load
from lreap.recommender.explanations import can_explain
from lreap.recommender.recommender import Recommender, parts_of
from lreap.server.batches import Batches
from lreap.server.schemas import Description, Item
from lreap.server.search import Index

_ITEMS_A_NEIGHBOURHOOD = 3


class Served:
    """A model, which one request uses from start to end whatever happens to its file."""

    def __init__(self, model: Recommender, sha256: str) -> None:
        self.model = model
        self.fitted = fitted = parts_of(model)
        ranker, (low, high) = fitted.ranker, fitted.ratings.scale
        self.batches = Batches(fitted)
        self.description = Description(
            model=model.algorithm.name,
            settings=model.algorithm.settings(),
            sha256=sha256,
            users=len(model.users),
            items=len(model.items),
            ratings=len(fitted.ratings),
            scale={"low": low, "high": high} if fitted.ratings.has_stars else None,
            love=ranker.default_love if ranker.interest and ranker.taste else None,
            reasons=can_explain(fitted),
        )

    @classmethod
    def read(cls, path: Path) -> "Served":
        """Load a model file, or raise `ModelFileError`."""
        if not path.is_file():
            raise ModelFileError(f"There is no model file at {path}. Check the path.")
        # Loading maps the file into memory, so a `cp` over it meanwhile would kill the process.
        with tempfile.TemporaryDirectory() as scratch:
            copy = Path(shutil.copyfile(path, Path(scratch, "model")))
            with copy.open("rb") as file:
                sha256 = hashlib.file_digest(file, "sha256").hexdigest()
            try:
                return cls(load(copy), sha256)
            except ModelFileError as error:
                raise ModelFileError(str(error).replace(str(copy), str(path))) from error

    def warm(self) -> None:
        """Ask each kind of question once, so that no client waits for a kernel or a table."""
        model = self.model
        user, item = model.users.names[0], model.items.names[0]
        model.recommend(user, love=1, diversity=0.5)
        for person in (user, {item: self.fitted.ratings.scale.high}, {}):
            (model.recommend if person is user else model.recommend_for)(person)
            model.rank(person, [item])
            if self.description["reasons"]:
                model.explain(person, item)
                model.neighbourhood_weights(person)
        model.similar(item)
        self.item_index.find(item, 1)
        if self.description["reasons"]:
            _ = self.neighbourhoods

    def item(self, item: str) -> Item:
        return {"item": item, "title": self.fitted.titles.get(item)}

    @cached_property
    def item_index(self) -> Index:
        ids, titles = self.model.items, self.fitted.item_titles
        labels = np.where(titles == "", ids.names, titles)
        return Index(ids, labels, np.argsort(-self.fitted.matrix.column_counts, kind="stable"))

    @cached_property
    def user_index(self) -> Index:
        ids = self.model.users
        return Index(ids, ids.names, np.arange(len(ids)))

    @cached_property
    def neighbourhoods(self) -> dict[Any, dict[Any, list[Item]]]:
        """Items by neighbourhood and kind."""
        table = self.model.neighbourhoods(_ITEMS_A_NEIGHBOURHOOD)
        items = table["item"].map(self.item).groupby([table["neighbourhood"], table["kind"]])
        return items.agg(list).unstack().to_dict("index")
