"""What changes do to a model's items. Servers and updates share this."""

import json
import logging
from collections.abc import Sequence
from typing import Any

from lreap.errors import LreapError
from lreap.io.catalogue import catalogue_of_records
from lreap.io.columns.asked import position_of
from lreap.recommender.editions import editions_of
from lreap.recommender.fitted import Fitted
from lreap.recommender.items import with_items
from lreap.server.live.changes import Change
from lreap.training.trainer import Run

log = logging.getLogger(__name__)


def edition_of(fitted: Fitted) -> str | None:
    """The name of the last catalogue that the model has read."""
    editions = editions_of(fitted.provenance)
    return editions[-1]["name"] if editions else None


def without_outdated_cells(
    changes: Sequence[Change], fitted: Fitted, written: float
) -> list[Change]:
    """The changes, less the cells that the model has from a later catalogue.

    A catalogue is later than a change that was put over an earlier edition. Where the change knows
    none of the model's editions, the time that the model's file was `written` decides.
    """
    editions = editions_of(fitted.provenance)
    if not (editions and fitted.log.catalogue):
        return [*changes]
    names = [edition["name"] for edition in editions]
    everything = fitted.log.catalogue.items
    rows = [everything if each["items"] is None else {*each["items"]} for each in editions]

    def current(change: Change) -> Change:
        if (change.arrival or 0) > written:
            return change
        first = names.index(change.edition) + 1 if change.edition in names else 0
        later = [at for at in range(first, len(names)) if str(change.item) in rows[at]]
        columns = [name for at in later for name in editions[at]["columns"]]
        if not columns:
            return change
        cells = json.loads(str(change.cells))
        kept = {n: cells[n] for n in cells if n == "hidden" or position_of(n, columns) is None}
        return change._replace(cells=json.dumps(kept))

    return [current(change) if change.kind == "item" else change for change in changes]


def with_item_changes(
    fitted: Fitted, hidden: frozenset[str], changes: Sequence[Change], run: Run | None = None
) -> tuple[Fitted, frozenset[str]]:
    """The model and its hidden items, after the changes of the kind `item`."""
    rows: dict[Any, dict[str, Any]] = {}
    for change in changes:
        if change.kind == "item":
            rows.setdefault(change.item, {}).update(json.loads(str(change.cells)))
    if marks := {item: row.pop("hidden") for item, row in rows.items() if "hidden" in row}:
        hidden = hidden.difference(marks).union(item for item, hide in marks.items() if hide)
    known = fitted.log.items
    records = [row | {"item": item} for item, row in rows.items() if row or item not in known]
    return _with_records(fitted, records, run) if records else fitted, hidden


def _with_records(fitted: Fitted, records: list[dict[str, Any]], run: Run | None) -> Fitted:
    """Rows were checked against the model of their day. One that does not fit this is left out."""
    try:
        return with_items(fitted, catalogue_of_records(records, fitted.log.catalogue), run=run)
    except LreapError as error:
        if not (half := len(records) // 2):
            log.warning("Skipped a stored item that does not fit this model. %s", error)
            return fitted
    return _with_records(_with_records(fitted, records[:half], run), records[half:], run)
