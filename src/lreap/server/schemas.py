"""What clients may send. The OpenAPI description is made from these."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import Annotated, ClassVar, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    WrapValidator,
    model_validator,
)

from lreap.data.vocabulary import as_text
from lreap.limits import (
    MAX_ATTRIBUTES,
    MAX_BOOSTS,
    MAX_CAPS,
    MAX_ID_CHARACTERS,
    MAX_IDS_IN_REQUEST,
    MAX_LIST_LENGTH,
    MAX_PINS,
    MAX_RULES,
)

# The year 5138. A larger number is a time in milliseconds, or less.
_LATEST_SECONDS = 1e11
_MOST_COUNT = 10**9


def _storable(name: str) -> str:
    name = as_text(name)
    if not name or "\0" in name:
        raise ValueError("must not be empty, or hold a NUL character")
    return name


def _kind(name: str) -> str | None:
    return _storable(name).casefold() if name.strip() else None


def _seconds(time: object) -> object:
    if isinstance(time, str):
        try:
            moment = datetime.fromisoformat(time)
        except ValueError:
            raise ValueError("give Unix seconds, or text such as 2024-06-01T10:00:00Z") from None
        time = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    if isinstance(time, int | float) and not 0 <= time < _LATEST_SECONDS:
        raise ValueError("give a time since 1970, in seconds and not milliseconds")
    return time


Id = Annotated[str, Field(max_length=MAX_ID_CHARACTERS)]
Ids = Annotated[tuple[Id, ...], Field(max_length=MAX_IDS_IN_REQUEST)]
StoredId = Annotated[Id, AfterValidator(_storable)]
Time = Annotated[float, BeforeValidator(_seconds, json_schema_input_type=float | str)]
Length = Annotated[int, Field(ge=1, le=MAX_LIST_LENGTH, description="The most entries to give.")]
Share = Annotated[float, Field(ge=0, le=1)]
Rules = Annotated[
    tuple[Id, ...] | None,
    Field(
        max_length=MAX_RULES,
        description="Rules on the catalogue, which must all hold: `COLUMN=VALUE`, "
        "`COLUMN!=VALUE`, `COLUMN<=X` or `COLUMN>=X`. On tags, `=` means has. A `VALUE` of "
        "`A|B` means either.",
    ),
]


def _cell(value: object, check: Callable[[object], object]) -> object:
    try:
        return check(value)
    except ValidationError:  # which would name each of the types in a sentence of its own
        raise ValueError("give text, a number, a boolean, or a list of texts or numbers") from None


Cell = Annotated[str | bool | int | float | list[str] | list[float] | None, WrapValidator(_cell)]


class Schema(BaseModel):
    # A misspelt control would otherwise be ignored without a word.
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Event(Schema):
    item: StoredId = Field(description="The item's id.")
    rating: float | None = Field(
        None, description="On the model's scale. A model of ratings alone needs it."
    )
    event: Annotated[Id, AfterValidator(_kind)] | None = Field(
        None, description="Its kind, such as view or purchase. An impression was only shown."
    )
    time: Time | None = Field(
        None, description="Unix seconds, or ISO 8601, which is in UTC if it names no offset."
    )


class ByUser(Schema):
    user: Id = Field(description="A user whom the model was trained on, or who has sent feedback.")
    ratings: ClassVar[None] = None
    events: ClassVar[None] = None


class ByAnyone(Schema):
    user: Id | None = Field(None, description=ByUser.model_fields["user"].description)
    ratings: dict[Id, float | None] | None = Field(
        None,
        max_length=MAX_IDS_IN_REQUEST,
        description="In place of `user`: anyone's ratings by item id, the oldest first, on the "
        "model's scale. In a model of events, null is an event without stars.",
    )
    events: list[Event] | None = Field(
        None,
        max_length=MAX_IDS_IN_REQUEST,
        description="In place of `user`: anyone's history, the oldest first or with times.",
    )

    @model_validator(mode="after")
    def _one_person(self) -> Self:
        if sum(way is not None for way in (self.user, self.ratings, self.events)) != 1:
            raise ValueError("give either user or ratings or events")
        return self


Someone = ByUser | ByAnyone


class Aim(Schema):
    love: Share | None = Field(
        None, description="From 0, what a user is likely to try, to 1, what they would love."
    )
    horizon: Literal["next", "soon", "ever"] | None = Field(
        None,
        description="What to predict: the very next item, those of the coming days, or any. The "
        "default is `soon` if the model has times.",
    )


class ScoreControls(Aim):
    unknown: Literal["error", "fallback"] = Field(
        "error", description="With `fallback`, an unknown id counts as one with no ratings."
    )


class ListControls(ScoreControls):
    n: Length = 10
    allow: Ids | None = Field(None, description="List only these items.")
    block: Ids | None = Field(None, description="Never list these items.")
    where: Rules = None
    include_seen: bool = Field(False, description="Also list items that the user has rated.")
    repeats: Literal["auto", "never", "only"] = Field(
        "auto", description="Items that the user has had: where likely to be taken again, or not."
    )
    min_ratings: int = Field(0, ge=0, description="List only items with this many ratings.")
    diversity: Share = Field(0, description="Trade score for variety.")
    explore: Share = Field(0, description="The share of the list that goes to new items.")
    boost: tuple[Id, ...] | None = Field(
        None,
        max_length=MAX_BOOSTS,
        description="Each `RULE:FACTOR` multiplies the chance of the items that pass the rule.",
    )
    pin: tuple[Id, ...] | None = Field(
        None, max_length=MAX_PINS, description="Each `ID` or `ID@RANK` fixes an item's place."
    )
    cap: tuple[Id, ...] | None = Field(
        None,
        max_length=MAX_CAPS,
        description="Each `COLUMN=N` allows at most N items with the same value in that column.",
    )
    reasons: bool = Field(False, description="Give each item a `reason` and a `because`.")


_ATTRIBUTES = "Of someone new, for a model that was fitted with users' attributes: "


class ListRequest(ListControls):
    cart: Ids | None = Field(None, description="List what goes with these items. Needs no user.")


class ListForUser(ListRequest, ByUser):
    user: Id | None = Field(None, description=ByUser.model_fields["user"].description)  # type: ignore[assignment]
    attributes: tuple[Id, ...] | None = Field(
        None, max_length=MAX_ATTRIBUTES, description=_ATTRIBUTES + "each is `COLUMN=VALUE`."
    )

    @model_validator(mode="after")
    def _one_person(self) -> Self:
        if self.user is None and self.cart is None and self.attributes is None:
            raise ValueError("give a user, a cart or attributes")
        return self


class ListForAnyone(ListRequest, ByAnyone):
    attributes: dict[Id, Cell] | tuple[Id, ...] | None = Field(
        None, description=_ATTRIBUTES + "values by column, or a list of `COLUMN=VALUE`."
    )

    @model_validator(mode="after")
    def _one_person(self) -> Self:
        ways = sum(way is not None for way in (self.user, self.ratings, self.events))
        if ways > 1 or (not ways and self.cart is None and self.attributes is None):
            raise ValueError("give either user or ratings or events, or else a cart or attributes")
        return self


class Candidates(ScoreControls, ByAnyone):
    items: Ids = Field(description="The items to rank, rated or not.")


class AboutItem(Schema):
    item: Id = Field(description="An item that the model knows.")
    n: Length = 5


class Similar(AboutItem):
    n: Length = 10
    where: Rules = None


class Audience(AboutItem):
    n: int = Field(100, ge=1, le=MAX_IDS_IN_REQUEST, description="The most users to give.")
    repeats: Literal["auto", "never", "only"] = Field(
        "auto", description="Users who have had the item: where likely to take it again, or not."
    )


class SomeItems(Schema):
    items: Ids = Field(description="The items' ids.")


class ReasonsForUser(Aim, AboutItem, ByUser):
    pass


class ReasonsForAnyone(Aim, AboutItem, ByAnyone):
    pass


class Search(Schema):
    search: Id = Field("", description="Words to find, whatever their case or accents.")
    n: Length = 10


class Forget(Schema):
    user: StoredId = Field(description="The user's id.")


class WholeHistory(Forget):
    events: list[Event] = Field(
        max_length=MAX_IDS_IN_REQUEST,
        description="The oldest first, and with no times: they happen now.",
    )

    @model_validator(mode="after")
    def _untimed(self) -> Self:
        """The store would drop an event that is dated before the erasure."""
        if any(event.time is not None for event in self.events):
            raise ValueError("leave out the events' times, or send them to POST /feedback")
        return self


class Merge(Schema):
    source: StoredId = Field(alias="from", description="The id that a visitor had until now.")
    into: StoredId = Field(description="The id of the user who gets their events.")

    @model_validator(mode="after")
    def _two_users(self) -> Self:
        if self.source == self.into:
            raise ValueError("from and into are the same user")
        return self


class Pair(Schema):
    user: StoredId | None = Field(None, description="The user's id.")
    item: StoredId | None = Field(None, description="The item's id.")
    id: StoredId | None = Field(None, description="An event's id, to take back just that event.")

    @model_validator(mode="after")
    def _a_pair_or_an_event(self) -> Self:
        if self.id is None and None in (self.user, self.item):
            raise ValueError("give user and item, or an event's id")
        return self


class UserEvent(Event):
    user: StoredId = Field(description="The user's id.")
    id: StoredId | None = Field(None, description="The event's own id, which no other event has.")
    session: StoredId | None = Field(None, description="Its visit, basket or order.")
    count: int | None = Field(None, ge=1, le=_MOST_COUNT, description="How many were taken.")
    value: float | None = Field(None, description="The money paid.")
    request: Id | None = Field(None, description="That of the list which the event answers.")


class Feedback(Schema):
    events: list[UserEvent] = Field(
        max_length=MAX_IDS_IN_REQUEST,
        description="Users and items may be new. An event with no time, or a later one, happens "
        "now. One that is sent again with the same id, or else the same time, counts once.",
    )


class ItemRow(Schema):
    """Any other field is a column of the catalogue, such as `title`. Null empties its cell."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[Id, Cell]

    item: StoredId = Field(description="The item's id, which may be new.")
    hidden: bool = Field(False, description="Keep it out of every list. If absent, as it was.")

    @model_validator(mode="after")
    def _named_columns(self) -> Self:
        """`Hidden` would otherwise become a column, and leave the item in every list."""
        for name in self.model_extra or ():
            if name.strip().casefold() in ("", "item", "hidden"):
                raise ValueError(f"{name!r} cannot be a column. The fields are item and hidden")
        return self


class ItemRows(Schema):
    items: list[ItemRow] = Field(max_length=MAX_IDS_IN_REQUEST, description="One row an item.")
