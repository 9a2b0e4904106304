"""A table's cells for each role, with DuckDB turning text into numbers."""

from collections.abc import Mapping
from typing import Any

from duckdb import DuckDBPyConnection

from lreap.io.cells import CURRENCY, LABELS, NO_VALUE, literal, number, number_sql

# A count is whole, so these are thousands, unless it is 1.000 or 1,000.
_THOUSANDS = r"[1-9]\d{0,2}([., \x{a0}\x{202f}]\d{3})+"


def fetch(
    database: DuckDBPyConnection,
    query: str,
    columns: Mapping[str, int],
    missing: str | None,
    of_quantities: bool,
) -> dict[str, Any]:
    """Arrow columns: text for ids, numbers for ratings, and for times a `clock` or a `date`.

    A number that is missing is NaN, and one that cannot be read is infinite.
    """
    special = {
        "rating": f"{_rating(missing)} AS rating",
        "count": f'{_quantity() if of_quantities else _count()} AS "count"',
        "value": f'{_money()} AS "value"',
        "label": f'{_label()} AS "label"',
        "time": f"""coalesce({number_sql("time")}, 'nan') AS clock,
            CASE WHEN isnan(clock) THEN nullif(trim(time), '') END AS date""",
    }
    cells = [special.get(role, f'''coalesce("{role}", '') AS "{role}"''') for role in columns]
    table = database.sql(
        f"SELECT {', '.join(cells)}, ignored, ragged FROM ({query})"
    ).to_arrow_table()
    return dict(zip(table.column_names, table.columns, strict=True))


def _number_or_gap(cell: str) -> str:
    words = ", ".join(map(literal, sorted(NO_VALUE - {"#n/a"})))
    is_gap = f"{cell} IS NULL OR lower(trim({cell})) IN ({words})"
    return f"coalesce({number_sql(cell)}, CASE WHEN {is_gap} THEN 'nan' ELSE 'inf' END::DOUBLE)"


def _rating(missing: str | None) -> str:
    rating = _number_or_gap("rating")
    if missing is None:
        return rating
    same = f"trim(rating) = {literal(missing)} OR {rating} = '{number(missing)}'::DOUBLE"
    return f"CASE WHEN {same} THEN 'nan' ELSE {rating} END"


def _count() -> str:
    return f"""CASE WHEN regexp_full_match("count", '{_THOUSANDS}')
        THEN if(regexp_full_match("count", '\\d+[.,]000'), 'inf',
            regexp_replace("count", '\\D', '', 'g'))::DOUBLE
        ELSE coalesce(nullif({_number_or_gap('"count"')}, 'nan'), 1) END"""


def _quantity() -> str:
    """Goods are also sold by weight, so 0.4 is one purchase."""
    quantity = f"""coalesce(nullif({_number_or_gap('"count"')}, 'nan'), 1)"""
    return f"CASE WHEN {quantity} < 0 THEN floor({quantity}) ELSE ceil({quantity}) END"


def _money() -> str:
    bare = f"""regexp_replace("value", '{CURRENCY}', '', 'g')"""
    # With both marks in a number, the first parts the thousands.
    plain = f"""CASE WHEN regexp_matches({bare}, ',\\d{{3}}\\.') THEN replace({bare}, ',', '')
        WHEN regexp_matches({bare}, '\\.\\d{{3}},') THEN replace({bare}, '.', '')
        ELSE {bare} END"""
    return f"""coalesce({number_sql('"value"')}, {_number_or_gap(f"({plain})")})"""


def _label() -> str:
    cases = " ".join(f"WHEN {literal(word)} THEN {flag}" for word, flag in LABELS.items())
    word = """regexp_replace(lower(trim("label")), '\\.0$', '')"""
    return f"CASE {word} {cases} ELSE 'inf'::DOUBLE END"
