"""The columns that say whether an order fell through, and what their cells mean."""

import re
from collections.abc import Iterator

from lreap.data.origin import quoted
from lreap.io.cells import LABELS
from lreap.io.columns.evidence import FEWEST_REPEATS, SAMPLE_ROWS
from lreap.io.columns.names import plain
from lreap.io.table import Table
from lreap.io.times import is_date

STATUS = "status"

_ORDER = (
    "order|sales?|purchase|transaction|invoice|booking|financial|payment|charge|post"
    "|fulfill?ment|shipment|shipping|delivery|courier|refund|bestell|zahlungs"
)
_STATUS = "status|statut|estado|stato"
_OF_ORDERS = re.compile(
    rf".*({_ORDER})({_STATUS})(name|label)?|(order|payment)state"
    rf"|({_STATUS})\w{{0,5}}(order|commande|pedido|ordine)"
)
# These are as usual in other tables.
_BARE = re.compile(rf"(current|return|(order|line)*(item|line))?({_STATUS})(name|label)?")
# A column that is set, to a date or to true, only where the order fell through.
_FLAG = re.compile(
    r"(order)?(is|was)?(cancell?ed|voided|refunded|returned)(at|on|flag)?"
    r"|(date)?cancel(l?ed|lation)?date|datecancell?ed"
)
_FELL = re.compile(
    r"\b(cancell?(ed|ation|ad[oa])?|void(ed)?|refund(ed)?|return(ed)?|failed|failure|declined"
    r"|denied|rejected|reversed|charge(d )?back|storn(o|iert)|erstattet|fehlgeschlagen|annulée?"
    r"|remboursée?|reembolsad[oa]|annullato|rimborsato|geannuleerd)\b"
)
# A part of the order stands, or all of it does since nothing was undone.
_STANDS = re.compile(
    r"\b(part(ial|ially|ly)?|not?|non|request(ed)?|pending|awaiting)\b"
    r"|(refund|return|cancel).*(fail|declin|denied|reject|cancel)"
)
_SALES = re.compile("order|invoice|price|total|quantity|qty|sku|paid|pay|shipped|deliver|refund")


def failure_in(name: str, cell: str) -> str | None:
    """The word by which a cell of this column says that its order fell through, if it does."""
    if _FLAG.fullmatch(_last_part(name)):
        return "set" if LABELS.get(cell.lower().removesuffix(".0")) or _is_set(cell) else None
    words = _words(cell)
    found = _FELL.search(words)
    # Under `Return Status`, it is the return that was rejected.
    subject = "return " * bool(re.search("return|refund", name, re.IGNORECASE))
    if not found or _STANDS.search(words) or _STANDS.search(subject + words):
        return None
    return quoted(found[0])


def status_columns(table: Table, chosen: dict[str, int]) -> dict[str, int]:
    """A role for each, since a payment and a delivery can each have one."""
    found = []
    for at, name in _free_columns(table, chosen):
        if _OF_ORDERS.fullmatch(plain(name)[:99]):
            found.append(at)
        elif _BARE.fullmatch(_last_part(name)) or _FLAG.fullmatch(_last_part(name)):
            found += [at] * _is_of_orders(table, chosen, at)
    return {f"{STATUS} {n}" if n > 1 else STATUS: at for n, at in enumerate(found, 1)}


def doubtful_statuses(table: Table, chosen: dict[str, int]) -> Iterator[str]:
    """Warnings of columns that have such words, but may be about something else."""
    for at, name in _free_columns(table, chosen):
        if plain(name).endswith(STATUS) or _FLAG.fullmatch(_last_part(name)):
            words = {failure_in(name, cell) for cell in {*table.sample(at, SAMPLE_ROWS)}}
            for word in sorted(filter(None, words))[:1]:
                ids = f"{chosen.get('user', 0) + 1},{chosen['item'] + 1}"
                yield (
                    f"{table.source}: rows whose {quoted(name)} is {word} were kept, since it may "
                    "describe a user, an item or a loan, and not an order that fell through. To "
                    f"leave them out, pass --columns {ids},status={at + 1}. If they count, pass "
                    f"--columns {ids},status=."
                )


def _free_columns(table: Table, chosen: dict[str, int]) -> Iterator[tuple[int, str]]:
    return (each for each in enumerate(table.header or []) if each[0] not in chosen.values())


def _is_of_orders(table: Table, chosen: dict[str, int], at: int) -> bool:
    """A book is returned too, a course is failed, and a subscription or a series is cancelled."""
    name = table.label(at)
    cells = table.sample(at, SAMPLE_ROWS)
    fallen = {cell for cell in {*cells} if failure_in(name, cell)}
    if not fallen:
        return True
    if any(
        _follows(table, chosen, role, [c in fallen for c in cells]) for role in ("user", "item")
    ):
        return False
    said = " ".join([name, *fallen]).lower()
    is_plain = "return" not in said and re.search("cancel|void|storn|annul", said)
    return bool(is_plain or _SALES.search(" ".join([*(table.header or []), *{*cells}]).lower()))


def _follows(table: Table, chosen: dict[str, int], role: str, fell: list[bool]) -> bool:
    """Whether some users or items have it in all of their many orders, and the others in none."""
    if role not in chosen:
        return False
    keys = table.sample(chosen[role], SAMPLE_ROWS)
    when = chosen.get("session", chosen.get("time"))
    orders = range(len(keys)) if when is None else table.sample(when, SAMPLE_ROWS)
    fallen = {(key, order) for key, order, own in zip(keys, orders, fell, strict=True) if own}
    owners = {key for key, _ in fallen}
    varies = any(key in owners for key, own in zip(keys, fell, strict=True) if not own)
    return not varies and len(fallen) - len(owners) >= FEWEST_REPEATS


def _is_set(cell: str) -> bool:
    is_unix_time = re.fullmatch(r"[1-9]\d{7,}(\.\d+)?", cell)
    return bool(is_unix_time) or cell.lower() in ("y", "t", "x") or is_date(cell)


def _words(cell: str) -> str:
    return re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", cell[:99]).lower()


def _last_part(name: str) -> str:
    """`order.status` is a status, and `customer.status` is not."""
    return plain(re.sub(r"^(orders?|properties|data)\.", "", name, flags=re.IGNORECASE))[:99]
