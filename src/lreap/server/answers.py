"""What clients get back. Each docstring is a field's description in the OpenAPI document."""

from typing import Annotated, Any, Literal, NotRequired

from pydantic import ConfigDict, Field, with_config
from typing_extensions import TypedDict

from lreap.data.catalogue import Kind


@with_config(ConfigDict(use_attribute_docstrings=True))
class _Answer(TypedDict):
    pass


class Item(_Answer):
    # A subclass would not inherit docstrings.
    item: Annotated[str, Field(description="The item's id.")]
    title: Annotated[str | None, Field(description="Null if the model has no title for it.")]


class ScoredItem(Item):
    score: float
    """Higher is better. Scores of different requests do not compare."""
    reason: NotRequired[str]
    """With `reasons`: why it is listed, as a short sentence."""
    because: NotRequired[str | None]
    """With `reasons`: the id of the user's item behind it, if there is one."""
    explored: NotRequired[bool]
    """With `explore`: whether it is a new item."""


class ScoredItems(_Answer):
    items: list[ScoredItem]
    """The best first."""
    request: str
    """Send it back with each event that answers this list."""
    variant: str
    """`champion` or `challenger`."""
    model: str
    """The model's version: the start of its file's SHA-256."""
    fallback: NotRequired[bool]
    """Marks the default list."""
    skipped: NotRequired[int]
    """The number of ratings of unknown items, if any."""
    unknown_kinds: NotRequired[list[str]]
    """The kinds among `events` that count for nothing, since the model has not learnt them."""


class RatedItem(Item):
    rating: NotRequired[float]
    """Absent if the user gave it no stars."""
    time: NotRequired[float]
    """In Unix seconds, if the model has times."""
    count: NotRequired[int]
    """In a model of events: how many there were."""
    event: NotRequired[str]
    """In a model of events: their kinds, joined by `|`."""


class RatedItems(_Answer):
    items: list[RatedItem]
    """The highest rating first."""


class Reason(Item):
    rating: NotRequired[float]
    """The user's rating of this item. Absent for events without stars."""
    effect: float
    """How far the score would fall without this item. It may be below 0."""


class Reasons(_Answer):
    reasons: list[Reason]
    """The highest effect first."""


class FoundItem(Item):
    ratings: int
    """How many users had rated or taken it when the model was fitted or updated."""


class FoundItems(_Answer):
    items: list[FoundItem]
    """The best match first."""


class FoundUser(_Answer):
    user: str
    """The user's id."""
    ratings: int
    """How many items they have rated or taken."""


class FoundUsers(_Answer):
    users: list[FoundUser]
    """The best match first."""


class Prospect(_Answer):
    item: str
    """The item that was asked about."""
    rank: int
    """From 1."""
    user: str
    """The user's id."""
    score: float
    """Higher is likelier. Scores of different items do not compare."""


class Audience(_Answer):
    users: list[Prospect]
    """The likeliest first."""


class CatalogueRow(Item):
    cells: dict[str, str | float | list[str]]
    """By column, without gaps and vectors. A date is in Unix seconds."""


class CatalogueRows(_Answer):
    items: list[CatalogueRow]
    """In the order asked."""


class Neighbourhood(_Answer):
    neighbourhood: int
    """The local model's number, from 1."""
    weight: float
    """Its share in this person's scores. The weights sum to 1."""
    typical: list[Item]
    """The items most at home in it."""
    favourite: list[Item]
    """The items that it scores highest."""


class Neighbourhoods(_Answer):
    neighbourhoods: list[Neighbourhood]
    """The nearest first."""


class RatingScale(_Answer):
    low: float
    """The lowest rating."""
    high: float
    """The highest rating."""


class Column(_Answer):
    name: str
    """As `where` takes it."""
    kind: Kind
    """How its cells were read."""
    values: list[str]
    """Of tags and categories: the commonest, at most 50."""
    low: float | None
    """Of numbers, and of dates in Unix seconds: the lowest."""
    high: float | None
    """Of numbers, and of dates in Unix seconds: the highest."""


class Description(_Answer):
    model: str
    """The model's name."""
    settings: dict[str, Any]
    """Its settings, with those that were chosen from the data."""
    sha256: str
    """Of the model file that is being served."""
    users: int
    """The number of users in that file."""
    items: int
    """The number of items, rated or not."""
    ratings: int
    """The number of pairs of a user and an item in that file."""
    scale: RatingScale | None
    """Null if the model learnt from no stars."""
    implicit: bool
    """Whether it takes events without stars."""
    event_kinds: list[str]
    """The kinds of event that it learnt from."""
    newest_event: float | None
    """In Unix seconds, in the file or the store. Null if the model has no times."""
    horizons: list[str]
    """The values of `horizon` that give different lists."""
    horizon: str
    """The default."""
    love: float | None
    """The default. Null if it cannot be moved."""
    reasons: bool
    """Whether /neighbourhoods works."""
    repeats: bool
    """Whether people come back to items, so that lists hold those again."""
    carts: bool
    """Whether it has learnt from baskets what goes with a `cart`."""
    store: bool
    """Whether the server has a live store, and so takes writes."""
    columns: list[Column]
    """The catalogue's columns."""


class Stored(_Answer):
    stored: Annotated[int, Field(description="The number of changes that were stored.")]


class StoredEvents(Stored):
    repeated: int
    """The number of events not stored: those sent before, and those older than their erasure."""
    unknown_kinds: NotRequired[list[str]]
    """The kinds that were stored, but count for nothing until the model has learnt them."""
    uncredited: NotRequired[int]
    """The number of events whose `request` is not of a list that gave that user that item."""


class Health(_Answer):
    status: Literal["live", "ready", "warming"]
    """The process's state."""
    store: NotRequired[Literal["up", "down"]]
    """If there is a store. While it is down, lists go on and writes get 503."""


class Problem(_Answer):
    detail: str
    """The cause and the remedy."""
