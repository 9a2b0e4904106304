"""Adding and changing a model's items, with no refit."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from lreap.data.catalogue import Catalogue
from lreap.data.log import EventLog
from lreap.models.content.features import ItemFeatures
from lreap.ranking.fitting import with_features
from lreap.recommender.fitted import Fitted
from lreap.training.trainer import Run


def with_items(
    fitted: Fitted,
    changes: Catalogue | None = None,
    ids: Iterable[str] = (),
    run: Run | None = None,
) -> Fitted:
    """The model, with rows of its catalogue added or changed, and with `ids` among its items.

    Items keep their positions. Without a `run` this is quick: only the changed rows are read, by
    the tags and words that the model knows. With one, it also learns any new columns.
    """
    old = fitted.log
    data = with_catalogue(replace(old, items=old.items.extended(ids)), changes)
    if features := fitted.model.features:
        assert data.catalogue
        fresh = np.arange(len(old.items), len(data.items), dtype=np.int32)
        fresh = np.union1d(fresh, data.items.positions(changes.items if changes else ()))
        features = features.changed(data.catalogue, data.items, fresh)
    model = fitted.model.with_items(len(data.items), features)
    if changes and (run or not features):
        learnt = ItemFeatures.learn(data.catalogue, data.items)
        if learnt and not (features and {*learnt.names} <= {*features.names}):
            model = with_features(fitted.algorithm, model, data, run)
    return replace(fitted, log=data, titles=retitled(fitted, changes), model=model)


def with_catalogue(data: EventLog, changes: Catalogue | None) -> EventLog:
    """The data, with `changes` made to its catalogue, all of whose items it then has."""
    catalogue = data.catalogue
    if changes:
        catalogue = catalogue.updated(changes) if catalogue else changes
    if not catalogue:
        return data
    return replace(data, items=data.items.extended(catalogue.items), catalogue=catalogue)


def retitled(fitted: Fitted, changes: Catalogue | None) -> dict[str, str]:
    return {**fitted.titles, **(changes.titles if changes else {})}
