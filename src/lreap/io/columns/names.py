"""What people call their columns."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache


def _with_ids(
    nouns: str, endings: Sequence[str] = ("id", "idx", "key", "no", "", "name")
) -> list[str]:
    return [noun + ending for ending in endings for noun in nouns.split()] + [
        "id" + noun for noun in nouns.split()
    ]


_USERS = "user customer cust reviewer rater member person reader viewer profile account client"
_ITEMS = "item movie film book product anime song track game business recipe joke beer wine show"
# A spreadsheet's header in German, French, Spanish, Italian, Portuguese or Dutch.
_ENDINGS = ("id", "nummer", "nr", "")
_FOREIGN_USERS = _with_ids("kunde kunden cliente klant klanten", _ENDINGS)
_FOREIGN_ITEMS = _with_ids(
    "artikel produkt produit producto artículo prodotto articolo produto", _ENDINGS
)
_VISITS = [*_with_ids("session visit"), "usersession", "gasessionid", "domainsessionid"]
_ORDERS = [
    noun + ending
    for ending in ("id", "no", "number", "key", "")
    for noun in ("basket", "order", "invoice", "receipt", "cart", "transaction")
    if noun + ending not in ("cart", "transaction")
] + ["bestellnummer", "bestellung", "commande", "pedido", "ordine"]
# Ids of a browser or a device, which a person has before they log in.
_VISITORS = [
    *("visitorid", "visitor", "userpseudoid", "anonymousid", "fullvisitorid", "cookieid"),
    *("domainuserid", "distinctid", "idvisitor"),
]
_QUANTITY = re.compile(
    r"(.*(item|product|order|purchase|sales?|line)s?|properties)?(quantity|qty)"
    r"(ordered|sold|purchased)?|units(sold)?|menge|quantité|cantidad|quantità|quantidade|aantal"
)
# These come after all others.
_LAST = {
    "user": [
        *_with_ids("visitor shopper buyer listener player household"),
        *_FOREIGN_USERS,
        *("customeremail", "useremail", "buyeremail", "billingemail", "email"),
        *(*_VISITORS[2:], *_with_ids("session")),
    ],
    "item": _with_ids("article video") + _FOREIGN_ITEMS + _with_ids("artist"),
}
# A user has sessions, and a track has an artist.
_STAND_IN = re.compile(r"(id)?(session|artist).*|player|article|video")
# Names that only end or start as the usual ones do, such as `parent_asin` and `review_score`.
_LOOSE = {
    "user": re.compile(rf".*({'|'.join(_USERS.split())})(uu)?id"),
    "item": re.compile(
        rf".*(asin|sku|isbn\d*|({'|'.join(_ITEMS.split())})s?(id|code))|t?const|stockcode"
    ),
    "rating": re.compile(r"(?!.*(av(g|erage)|mean|num|total)|n[rs]).*(rating|stars|score)[xy]?"),
}
_TIME = re.compile(
    r"(?!.*(release|publi|birth|join|regist|signup))(.*(time|stamp|date|datum|edat|edon)|date.*)"
)
# An object that holds the event's own fields.
_OWN_FIELDS = re.compile(r"^\w*(properties|props|params|data|context|payload)\.", re.IGNORECASE)
_OTHER_ID = re.compile(r"(?!review|rating|order|row|event|session|transaction|interaction).*id")

# For each role, the likeliest name comes first: `movieId` wins over `title`, `rating` over `score`.
_USUAL = {
    "user": [*_with_ids(_USERS), "uid", "who"],
    "item": [
        *_with_ids(_ITEMS),
        *("iid", "isbn", "asin", "sku", "imdbid", "what", "title", "movietitle", "booktitle"),
    ],
    "rating": [
        *("rating", "userrating", "myrating", "yourrating", "bookrating", "movierating"),
        *("myscore", "yourscore"),
        *("ratings", "stars", "starrating", "star", "overall", "score", "rate", "vote", "grade"),
    ],
    "time": [
        *("timestamp", "time", "datetime", "date", "unixtime", "unixreviewtime", "ratedat"),
        *("ratingtimestamp", "ratingdate", "daterated", "reviewdate", "createdat", "ts", "when"),
        *("eventtime", "eventtimestamp", "eventdate"),
    ],
    "event": [
        *("event", "eventtype", "eventname", "eventkind", "action", "actiontype", "behavior"),
        *("behaviour", "behaviortype", "interaction", "interactiontype", "feedbacktype"),
    ],
    "count": ["count", "counts", "eventcount", "clickcount", "viewcount", "playcount", "plays"],
    "session": _VISITS + _ORDERS,
    "visitor": [*_VISITORS, "clientid", "deviceid"],
    "value": [
        *("salesvalue", "itemrevenue", "linetotal", "rowtotal", "itemtotal", "lineamount"),
        *("amountpaid", "paidamount", "pricepaid"),
        *("revenue", "salesamount", "netsales", "sales", "spend", "eventvalue"),
        *("value", "amount"),
    ],
    "event_id": ["eventid", "eventuuid", "messageid", "insertid", "interactionid", "id"],
    "label": ["label", "clicked", "isclick", "isclicked", "click", "target"],
    "kind": ["type", "kind", "eventtype", "eventname", "action", "name"],
    "weight": ["weight"],
    "title": ["title", "movietitle", "booktitle", "primarytitle", "name", "label"],
}
_USUAL["title"] += [noun + "name" for noun in _ITEMS.split()]
# The id column of a table of items.
_USUAL["id"] = [*(name for name in _USUAL["item"] if name not in _USUAL["title"]), "id"]
_USUAL["id"] += ["articleid", "videoid", "stockcode", "const", "tconst", "parentasin"]
_USUAL["user"] += _LAST["user"]
_USUAL["item"] += _LAST["item"]
_RANK = {role: {name: rank for rank, name in enumerate(names)} for role, names in _USUAL.items()}


@lru_cache(maxsize=4_096)
def plain(name: str) -> str:
    """A name without its case, punctuation, unit or RecBole type: `User-ID` is `userid`."""
    return re.sub(r"\(.*|:(token|float)$|[\W_]", "", name.casefold())


def is_usual(name: str, role: str) -> bool:
    return plain(name) in _RANK[role]


def likeliest(names: Sequence[str], role: str) -> list[int]:
    """The positions of the role's usual names, the likeliest first."""
    rank = _RANK[role]
    found = [(rank[name], at) for at, name in enumerate(map(plain, names)) if name in rank]
    return [at for _, at in sorted(found)]


def likeliest_fields(names: Sequence[str], role: str) -> list[int]:
    """The positions of names such as `properties.time`, but not of `customer.created_at`."""
    return likeliest([_OWN_FIELDS.sub("", name) for name in names], role)


def usual_columns(names: Sequence[str], roles: Sequence[str]) -> dict[str, int]:
    """The position of the likeliest column for each role that has one."""
    return {role: found[0] for role in roles if (found := likeliest(names, role))}


def loosely_named(names: Sequence[str], role: str) -> list[int]:
    pattern = _LOOSE.get(role)
    return [at for at, name in enumerate(names) if pattern and pattern.fullmatch(plain(name)[:99])]


def named_as_times(names: Sequence[str]) -> list[int]:
    """The positions of names such as `review/time`, but not of an item's or a user's dates."""
    return [at for at, name in enumerate(names) if _TIME.fullmatch(plain(name)[:99])]


def other_ids(names: Sequence[str]) -> list[int]:
    """The positions of ids such as `course_id`, which are not those of the row itself."""
    worded = [at for at, name in enumerate(names) if re.search(r"(\b|_)id$|I[dD]$", name)]
    worded = [at for at in worded if plain(names[at]) not in _VISITORS]
    return [at for at in worded if _OTHER_ID.fullmatch(plain(names[at]))]


def names_an_id(name: str) -> bool:
    is_key = plain(name).endswith(("id", "sku", "code", "key"))
    return is_key or is_usual(name, "user") or is_usual(name, "item")


def is_quantity(name: str) -> bool:
    return bool(_QUANTITY.fullmatch(plain(name)[:99]))


def are_purchases(columns: Mapping[str, str]) -> bool:
    """Whether a log with these columns, by role, has no kinds, and orders, quantities or money."""
    order = plain(columns.get("session", ""))
    money = plain(columns.get("value", ""))
    # A cart may be left unpaid, and a bare `value` may be anything.
    has_orders = order in _ORDERS and not order.startswith("cart")
    has_money = money not in ("", "value", "amount", "eventvalue")
    has_signs = has_orders or has_money or is_quantity(columns.get("count", ""))
    return has_signs and not columns.keys() & {"event", "label"}


def is_visit(name: str) -> bool:
    return plain(name) in _VISITS


def stands_in_for_user(name: str) -> bool:
    return is_visit(name) or is_usual(name, "visitor")


def is_label(name: str) -> bool:
    """Whether this column is one that a true id beats: a name, a title or a stand-in."""
    name = plain(name)
    return name.endswith(("name", "title")) or bool(_STAND_IN.fullmatch(name))


def is_row_counter(name: str) -> bool:
    """Whether this is what pandas or R calls the row numbers that it saves."""
    return plain(name) in ("", "unnamed0", "index", "indexlevel0")
