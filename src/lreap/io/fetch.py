"""A table's cells for each role, with DuckDB turning text into numbers."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow.compute as pc
from duckdb import DuckDBPyConnection

from lreap.io.amounts import decimal_mark, read_amounts
from lreap.io.cells import LABELS, NO_VALUE, literal, number, number_sql
from lreap.io.columns.names import is_quantity
from lreap.io.columns.roles import TIME_OF_DAY
from lreap.io.table import Table

# A count is whole, so these are thousands, unless it is 1.000 or 1,000.
_THOUSANDS = r"-?[1-9]\d{0,2}([., \x{a0}\x{202f}]\d{3})+"
_FRACTION = re.compile(r"-?(0?[.,]\d+|\d+[.,](\d\d?|000|\d{4,}))")


def fetch(
    database: DuckDBPyConnection,
    table: Table,
    query: str,
    columns: Mapping[str, int],
    missing: str | None,
) -> dict[str, Any]:
    """Arrow columns: text for ids, numbers for ratings, and for times a `clock` or a `date`.

    A number that is missing is NaN, and one that cannot be read is infinite.
    """
    count = _count()
    if "count" in columns and is_quantity(table.label(columns["count"])):
        count = _quantity(table.sample(columns["count"], 10_000))
    mark = decimal_mark(table.sample(columns["value"], 10_000)) if "value" in columns else ""
    special = {
        "rating": f"{_rating(missing)} AS rating",
        "count": f'{count} AS "count"',
        "value": _money(mark),
        "label": f'{_label()} AS "label"',
        TIME_OF_DAY: f"if({_is_gap(TIME_OF_DAY)}, '', trim({TIME_OF_DAY})) AS {TIME_OF_DAY}",
        "time": f"""coalesce({number_sql("time")}, 'nan') AS clock,
            CASE WHEN isnan(clock) THEN nullif(trim(time), '') END AS date""",
    }
    cells = [special.get(role, f'''coalesce("{role}", '') AS "{role}"''') for role in columns]
    found = database.sql(
        f"SELECT {', '.join(cells)}, ignored, ragged FROM ({query})"
    ).to_arrow_table()
    fetched = dict(zip(found.column_names, found.columns, strict=True))
    if "value" in columns:
        fetched["value"] = _with_prices(fetched.pop("money"), fetched.pop("price"), mark)
    return fetched


def _is_gap(cell: str) -> str:
    words = ", ".join(map(literal, sorted(NO_VALUE - {"#n/a"})))
    return f"{cell} IS NULL OR lower(trim({cell})) IN ({words})"


def _number_or_gap(cell: str) -> str:
    is_gap = _is_gap(cell)
    return f"coalesce({number_sql(cell)}, CASE WHEN {is_gap} THEN 'nan' ELSE 'inf' END::DOUBLE)"


def _rating(missing: str | None) -> str:
    rating = _number_or_gap("rating")
    if missing is None:
        return rating
    same = f"trim(rating) = {literal(missing)} OR {rating} = '{number(missing)}'::DOUBLE"
    return f"CASE WHEN {same} THEN 'nan' ELSE {rating} END"


def _count() -> str:
    return f"""CASE WHEN regexp_full_match("count", '{_THOUSANDS}')
        THEN if(regexp_full_match("count", '-?\\d+[.,]000'), 'inf',
            regexp_replace("count", '[^\\d-]', '', 'g'))::DOUBLE
        ELSE coalesce(nullif({_number_or_gap('"count"')}, 'nan'), 1) END"""


def _quantity(sample: Sequence[str]) -> str:
    """Goods are also sold by weight, so 0.4 is one purchase. Beside it, 1.200 is not 1200."""
    quantity = _count()
    if any(map(_FRACTION.fullmatch, sample)):
        quantity = f"""coalesce(nullif({_number_or_gap('"count"')}, 'nan'), 1)"""
    return f"CASE WHEN {quantity} < 0 THEN floor({quantity}) ELSE ceil({quantity}) END"


def _money(mark: str) -> str:
    """The plain numbers as `money`, and the text of the other cells as `price`."""
    # Beside decimal commas, 3.000 is not three.
    is_grouped = """ OR "value" LIKE '%.___'""" * (mark == ",")
    return f"""{_number_or_gap('"value"')} AS money,
        CASE WHEN isinf(money){is_grouped} THEN "value" END AS price"""


def _with_prices(money: Any, prices: Any, mark: str) -> Any:
    """Prices repeat, so each distinct one is read once."""
    if prices.null_count == len(prices):
        return money
    distinct = prices.drop_null().unique()
    amounts = np.array([*read_amounts(distinct.to_pylist(), mark).values()])
    amounts[np.isnan(amounts)] = np.inf
    return pc.coalesce(pc.take(amounts, pc.index_in(prices, distinct)), money)


def _label() -> str:
    cases = " ".join(f"WHEN {literal(word)} THEN {flag}" for word, flag in LABELS.items())
    word = """regexp_replace(lower(trim("label")), '\\.0$', '')"""
    return f"CASE {word} {cases} ELSE 'inf'::DOUBLE END"
