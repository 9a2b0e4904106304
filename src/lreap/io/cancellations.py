"""Rows of orders that fell through. A shop's export has them among its purchases."""

from collections.abc import Mapping

import numpy as np

from lreap.arrays import Array, Doubles, Mask
from lreap.data.kinds import Meaning, is_purchase, is_refund, meaning_of
from lreap.data.origin import quoted
from lreap.io.columns.statuses import failure_in
from lreap.io.entries import TextColumn

UNDONE_ALREADY = "returns left out, since their purchase is"


def cancelled(
    statuses: Mapping[str, TextColumn], texts: Mapping[str, TextColumn], counts: Doubles | None
) -> dict[str, Mask]:
    """The rows to leave out, by the reason. `statuses` are by their columns' names."""
    if not statuses:
        return {}
    sales, returns = _sales_and_returns(len(texts["item"].codes), texts.get("event"), counts)
    left_out = {}
    for name, column in statuses.items():
        words = np.array([failure_in(name, cell) or "" for cell in column.names], object)
        if not any(words):
            continue
        codes = _filled_in(column, texts["session"]) if "session" in texts else column.codes
        for word in sorted({*words} - {""}):
            left_out[f"rows left out because {quoted(name)} is {word}"] = (
                sales & (words == word)[codes]
            )
    if left_out and returns.any():
        # It would take back another purchase of the item, which stands.
        pairs = texts["item"].codes.astype(np.int64)
        if "user" in texts:
            pairs += texts["user"].codes.astype(np.int64) << 32
        gone = pairs[np.logical_or.reduce([*left_out.values()])]
        left_out[UNDONE_ALREADY] = returns & np.isin(pairs, gone)
    return left_out


def _sales_and_returns(
    rows: int, kinds: TextColumn | None, counts: Doubles | None
) -> tuple[Mask, Mask]:
    """A view stands, whatever became of the order. With no kind for purchases, any may be one."""
    is_negative = np.zeros(rows, np.bool_) if counts is None else counts < 0
    if kinds is None:
        return ~is_negative, is_negative
    names = [name.casefold() for name in kinds.names]
    meanings = np.array([meaning_of(name) for name in names])
    sales = meanings == Meaning.TAKEN
    if any(map(is_purchase, names)):
        sales = np.array([not name or is_purchase(name) for name in names])
    refunds = np.array([is_refund(name) for name in names], np.bool_)
    returns = refunds[kinds.codes] | (sales[kinds.codes] & is_negative)
    return sales[kinds.codes] & ~is_negative, returns


def _filled_in(status: TextColumn, orders: TextColumn) -> Array:
    """Each row's code. An order's own status often stands on just one of its lines."""
    is_filled = (status.names != "")[status.codes]
    in_order = (orders.names != "")[orders.codes]
    heads = np.flatnonzero(is_filled & in_order)
    distinct, firsts = np.unique(np.where(in_order, orders.codes, -1), return_index=True)
    is_once = len(np.unique(orders.codes[heads])) == len(heads)
    # Otherwise it marks single lines, and a blank one is in order.
    if not (is_once and (np.isin(heads, firsts).all() or len(heads) == (distinct >= 0).sum())):
        return status.codes
    of_order = np.full(len(orders.names), -1)
    of_order[orders.codes[heads]] = status.codes[heads]
    inherited = of_order[orders.codes]
    return np.where(inherited >= 0, inherited, status.codes)
