"""Catalogues with a row for each variant, where a product's own fields stand in one row."""

from dataclasses import replace

import numpy as np

from lreap.arrays import Array, Mask
from lreap.data.origin import quoted
from lreap.io.columns.names import plain
from lreap.io.item_table import ItemTable

_PARENTS = ("parent", "parentid", "parentsku")
_PRODUCTS = ("handle", "urlhandle", "itemgroupid", "productid", "groupid", *_PARENTS)


def with_variants_filled(table: ItemTable, ids: int) -> tuple[ItemTable, list[str]]:
    """Each variant with its product's fields, and without further rows that have no id."""
    products = _products(table, ids)
    if products is None:
        return table, []
    keys = table.columns[products]
    rows = np.arange(len(keys))
    names_parents = plain(table.label(products)) in _PARENTS
    sources = _parents(table, ids, keys) if names_parents else rows
    has_parents = (sources != rows).any()
    if not has_parents:
        sources = _firsts(keys)
    is_variant = sources != rows
    shared = [at for at, cells in enumerate(table.columns) if _is_shared(cells, is_variant)]
    # A column that is blank by chance, such as a sale price, does not come with a blank title.
    lacks_title = any(plain(table.label(at)) in ("title", "name") for at in shared)
    if not (shared and (has_parents or lacks_title)):
        return table, []
    keep = ~is_variant | (table.columns[ids] != "")
    columns = [
        (cells[sources] if at in shared and at != ids else cells)[keep]
        for at, cells in enumerate(table.columns)
    ]
    names = ", ".join(quoted(table.label(at)) for at in shared if at != ids)
    note = (
        f"{table.source}: rows with one {quoted(table.label(products))} are variants, and take "
        f"{names} from their product."
    )
    if not keep.all():
        note += f" Further rows with no id, left out: {int((~keep).sum()):,}."
    return replace(table, columns=columns), [note]


def _products(table: ItemTable, ids: int) -> int | None:
    named = (at for at in range(len(table.columns)) if plain(table.label(at)) in _PRODUCTS)
    return next((at for at in named if at != ids and table.columns[at].ndim == 1), None)


def _parents(table: ItemTable, ids: int, keys: Array) -> Array:
    """For each row, the row whose id its key is, or else itself."""
    row_of = {item: row for row, item in enumerate(table.columns[ids]) if item}
    return np.array([row_of.get(key, row) for row, key in enumerate(keys)])


def _firsts(keys: Array) -> Array:
    """For each row, the first of the run of rows with its key."""
    follows = np.append(False, (keys[1:] == keys[:-1]) & (keys[1:] != ""))
    return np.maximum.accumulate(np.where(follows, 0, np.arange(len(keys))))


def _is_shared(cells: Array, is_variant: Mask) -> bool:
    if cells.ndim > 1 or not is_variant.any():
        return False
    return bool((cells[is_variant] == "").all() and (cells != "").any())
