"""The route that gives items' rows of the catalogue."""

from typing import Any

import numpy as np

from lreap.arrays import UNKNOWN
from lreap.data.catalogue import NO_CATALOGUE, Column
from lreap.recommender.requests import id_list
from lreap.server import answers, schemas
from lreap.server.routing import Current, api_router

router = api_router({})


@router.post("/catalogue", tags=["The model"])
def rows_of_items(visit: Current, asked: schemas.SomeItems) -> answers.CatalogueRows:
    """Some items' titles and cells, such as their prices. Unknown items are left out."""
    served = visit.served
    data = served.fitted.log
    catalogue = data.catalogue or NO_CATALOGUE
    items = [item for item in id_list(asked.items) if item in data.items]
    rows: list[answers.CatalogueRow] = []
    for item, row in zip(items, catalogue.items.positions(items).tolist(), strict=True):
        columns = {} if row == UNKNOWN else catalogue.columns
        cells = {name: _cell(column, row) for name, column in columns.items()}
        filled = {name: cell for name, cell in cells.items() if cell is not None}
        rows.append({**served.item(item), "cells": filled})
    return {"items": rows}


def _cell(column: Column, row: int) -> Any:
    """None for a gap, and for a vector."""
    cell = column.values[row]
    if column.kind == "vector" or (column.kind in ("number", "date") and np.isnan(cell)):
        return None
    return float(cell) if column.kind in ("number", "date") else cell or None
