"""Prices and other amounts as people write them: `$1,299.00`, `9,99 €`, `(3.50)`."""

import math
import re
from collections.abc import Collection, Iterable
from unicodedata import normalize

from lreap.io.cells import is_number, number

# Not all of ISO 4217, in which `2 CUP` and `TOP 10` are prices.
_CODES = (
    "USD EUR GBP JPY CNY INR CAD AUD NZD CHF SEK NOK DKK PLN CZK HUF RON BRL MXN ZAR KRW SGD HKD "
    "AED ARS BGN CLP COP EGP IDR ILS MYR NGN PHP PKR RUB SAR THB TRY TWD UAH VND"
)
# The range is Unicode's block of currency signs, with € and ₹.
_CURRENCY = rf"(?:[A-Z]{{0,2}}\$|[£¥฿\u20a0-\u20cf]|Rs\.?|kr\.?|zł|Kč|{_CODES.replace(' ', '|')})"
_AMOUNT = re.compile(
    rf"(?P<before>[−-]?){_CURRENCY}? ?(?P<digits>[+−-]?[\d.,][\d.,'’ ]*?|\S+?)"
    rf" ?(?:{_CURRENCY}|%)?(?P<after>-?)"
)
# Beside these, a comma before three digits marks thousands.
_POINT_CURRENCIES = re.compile(r"[$£¥₹₩]|Rs|USD|GBP|JPY|INR")
_LAKHS = re.compile(r"-?\d\d?(,\d\d)+,\d{3}(\.\d+)?")
_GROUPED = {mark: re.compile(rf"[+−-]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+([.,]\d*)?") for mark in ",."}
_SHOWS_MARK = {
    mark: re.compile(
        rf".*\{mark}(\d\d?|\d{{4,}})|-?0\{mark}\d+"
        rf"|.*\{other}\d{{3}}\{mark}\d+|.*(\{other}\d{{3}}){{2}}"
    )
    for mark, other in (".,", ",.")
}
_LONGEST = 40


def is_amount(cell: str) -> bool:
    bare = _bare(cell)
    return is_number(bare) or any(grouped.fullmatch(bare) for grouped in _GROUPED.values())


def needs_mark(cell: str, mark: str) -> bool:
    """Whether this mark could be a decimal one or part the thousands, as in `1,299`."""
    return mark in cell and bool(_GROUPED[mark].fullmatch(_bare(cell)))


def decimal_mark(cells: Iterable[str]) -> str:
    """The decimal marks that these amounts show: ".", ",", both or none."""
    return _marks({cell: _bare(cell) for cell in {*cells}})


def read_amounts(cells: Collection[str], likely_mark: str = "") -> dict[str, float]:
    """Each cell's number, or NaN. `likely_mark` decides `1,299` where no other cell does."""
    bare = {cell: _bare(cell) for cell in cells}
    mark = _marks(bare) or likely_mark
    return {cell: _read(text, mark) for cell, text in bare.items()}


def _bare(cell: str) -> str:
    """Without the currency, and without spaces or apostrophes between thousands."""
    if len(cell) >= _LONGEST:
        return cell
    text = normalize("NFKC", cell).strip().replace(",-", ",00")  # as in the German 5,- €
    if text.startswith("(") and text.endswith(")"):  # how accountants write a loss
        text = "-" + text[1:-1]
    found = _AMOUNT.fullmatch(text)
    if not found:
        return cell
    bare = found["before"] + found["after"] + found["digits"]
    if _LAKHS.fullmatch(bare):
        return bare.replace(",", "")
    return re.sub(r"(?<=\d)['’ ](?=\d{3}(?!\d))", "", bare)


def _marks(bare: dict[str, str]) -> str:
    texts = [text for text in bare.values() if len(text) < _LONGEST]
    shown = "".join(mark for mark, sure in _SHOWS_MARK.items() if any(map(sure.fullmatch, texts)))
    return shown or ("." if any(map(_POINT_CURRENCIES.search, bare)) else "")


def _read(text: str, mark: str) -> float:
    if "," in text and "." in text:  # the later one is then the decimal mark
        mark = max(".,", key=text.rfind)
    thousands = {".": ",", ",": "."}.get(mark)
    if thousands and _GROUPED[thousands].fullmatch(text):
        text = text.replace(thousands, "")
    value = number(text.replace(",", ".") if mark == "," else text)
    return value if math.isfinite(value) else math.nan
