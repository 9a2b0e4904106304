"""Catalogues with a row for each variant, where a product's own fields stand in its first row."""

from dataclasses import replace

import numpy as np

from lreap.arrays import Array, Mask
from lreap.data.origin import quoted
from lreap.io.columns.names import plain
from lreap.io.item_table import ItemTable

_PRODUCTS = ("handle", "urlhandle", "itemgroupid", "parentid", "parentsku", "productid", "groupid")


def with_variants_filled(table: ItemTable, ids: int) -> tuple[ItemTable, list[str]]:
    """Each variant with its product's fields, and without further rows that have no id."""
    products = _products(table, ids)
    if products is None:
        return table, []
    keys = table.columns[products]
    follows = np.append(False, (keys[1:] == keys[:-1]) & (keys[1:] != ""))
    shared = [at for at, cells in enumerate(table.columns) if _is_shared(cells, follows)]
    # A column that is blank by chance, such as a sale price, does not come with a blank title.
    if not any(plain(table.label(at)) in ("title", "name") for at in shared):
        return table, []
    firsts = np.maximum.accumulate(np.where(follows, 0, np.arange(len(keys))))
    keep = ~follows | (table.columns[ids] != "")
    columns = [
        (cells[firsts] if at in shared and at != ids else cells)[keep]
        for at, cells in enumerate(table.columns)
    ]
    names = ", ".join(quoted(table.label(at)) for at in shared if at != ids)
    note = (
        f"{table.source}: rows with one {quoted(table.label(products))} are variants, and take "
        f"{names} from the first. Further rows with no id, left out: {int((~keep).sum()):,}."
    )
    return replace(table, columns=columns), [note]


def _products(table: ItemTable, ids: int) -> int | None:
    named = (at for at in range(len(table.columns)) if plain(table.label(at)) in _PRODUCTS)
    return next((at for at in named if at != ids and table.columns[at].ndim == 1), None)


def _is_shared(cells: Array, follows: Mask) -> bool:
    if cells.ndim > 1 or not follows.any():
        return False
    return bool((cells[follows] == "").all() and (cells != "").any())
