"""What clients may ask, and what they get back. The OpenAPI description is made from these."""

from typing import Annotated, Any, Literal, NotRequired, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator
from typing_extensions import TypedDict

from lreap.limits import MAX_ID_CHARACTERS, MAX_IDS_IN_REQUEST, MAX_LIST_LENGTH

Id = Annotated[str, Field(max_length=MAX_ID_CHARACTERS)]
Ids = Annotated[tuple[Id, ...], Field(max_length=MAX_IDS_IN_REQUEST)]
History = Annotated[dict[str, float | None], Field(max_length=MAX_IDS_IN_REQUEST)]
Length = Annotated[int, Field(ge=1, le=MAX_LIST_LENGTH, description="The most entries to give.")]
Share = Annotated[float, Field(ge=0, le=1)]
Love = Annotated[
    Share | None,
    Field(description="From 0, what a user is likely to try, to 1, what they would love."),
]
Unknown = Annotated[
    Literal["error", "fallback"],
    Field(description="With `fallback`, an unknown id counts as one with no ratings."),
]


class Question(BaseModel):
    # A misspelt control would otherwise be ignored without a word.
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class ByUser(Question):
    user: Id = Field(description="A user whom the model was trained on.")

    @property
    def person(self) -> str:
        return self.user


class ByAnyone(Question):
    user: Id | None = Field(None, description="A user whom the model was trained on.")
    ratings: History | None = Field(
        None, description="In place of `user`: anyone's ratings, by item id, on the model's scale."
    )

    @model_validator(mode="after")
    def _one_person(self) -> Self:
        if (self.user is None) == (self.ratings is None):
            raise ValueError("give either user or ratings")
        return self

    @property
    def person(self) -> Any:
        return self.user if self.ratings is None else self.ratings


class ListControls(Question):
    n: Length = 10
    love: Love = None
    allow: Ids | None = Field(None, description="List only these items.")
    block: Ids | None = Field(None, description="Never list these items.")
    include_seen: bool = Field(False, description="Also list items that the user has rated.")
    min_ratings: int = Field(0, ge=0, description="List only items with this many ratings.")
    diversity: Share = Field(0, description="Trade score for variety.")
    unknown: Unknown = "error"


class ListForUser(ListControls, ByUser):
    pass


class ListForAnyone(ListControls, ByAnyone):
    model_config = ConfigDict(json_schema_extra={"examples": [{"ratings": {"1": 5}, "n": 10}]})


class Candidates(ByAnyone):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"ratings": {"1": 5}, "items": ["2", "3"]}]}
    )
    items: Ids = Field(description="The items to rank, rated or not.")
    love: Love = None
    unknown: Unknown = "error"


class AboutItem(Question):
    item: Id
    n: Length = 10


class ReasonsForUser(AboutItem, ByUser):
    n: Length = 5


class ReasonsForAnyone(AboutItem, ByAnyone):
    model_config = ConfigDict(json_schema_extra={"examples": [{"ratings": {"1": 5}, "item": "2"}]})
    n: Length = 5


class WhereAnyoneFalls(ByAnyone):
    model_config = ConfigDict(json_schema_extra={"examples": [{"ratings": {"1": 5}}]})


class Search(Question):
    search: str = Field(
        "",
        max_length=MAX_ID_CHARACTERS,
        description="Words to find, whatever their case or accents.",
    )
    n: Length = 10


class Item(TypedDict):
    item: str
    title: Annotated[str | None, Field(description="Null if the model has no title for it.")]


class ScoredItem(Item):
    score: float


class ScoredItems(TypedDict):
    items: Annotated[list[ScoredItem], Field(description="The best first.")]
    fallback: NotRequired[Annotated[bool, Field(description="Marks the default list.")]]
    skipped: NotRequired[Annotated[int, Field(description="Ratings of unknown items, if any.")]]


class RatedItem(Item):
    rating: NotRequired[float]


class RatedItems(TypedDict):
    items: list[RatedItem]


class Reason(RatedItem):
    effect: Annotated[float, Field(description="How far the score would fall without it.")]


class Reasons(TypedDict):
    reasons: list[Reason]


class FoundItem(Item):
    ratings: int


class FoundItems(TypedDict):
    items: list[FoundItem]


class FoundUser(TypedDict):
    user: str
    ratings: int


class FoundUsers(TypedDict):
    users: list[FoundUser]


class Neighbourhood(TypedDict):
    neighbourhood: int
    weight: float
    typical: list[Item]
    favourite: list[Item]


class Neighbourhoods(TypedDict):
    neighbourhoods: Annotated[list[Neighbourhood], Field(description="The nearest first.")]


class RatingScale(TypedDict):
    low: float
    high: float


class Description(TypedDict):
    model: str
    settings: dict[str, Any]
    sha256: Annotated[str, Field(description="Of the model file that is being served.")]
    users: int
    items: int
    ratings: int
    scale: RatingScale | None
    love: Annotated[float | None, Field(description="The default. Null if it cannot be moved.")]
    reasons: Annotated[bool, Field(description="Whether /explain and /neighbourhoods work.")]


class Health(TypedDict):
    status: Literal["live", "ready", "warming"]


class Problem(TypedDict):
    detail: Annotated[str, Field(description="The cause and the remedy.")]
