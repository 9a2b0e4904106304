"""The columns that each kind of table has."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Roles:
    """The columns that a kind of file has, in their usual order."""

    needed: tuple[str, ...]
    # How a user says which column is which.
    remedy: str
    optional: tuple[str, ...] = ()
    # Whether the first columns can be trusted to be the needed ones, however many follow.
    ignores_rest: bool = False
    # Further roles, whose names are too common to tell a header by.
    extra: tuple[str, ...] = ()

    @property
    def all(self) -> tuple[str, ...]:
        return self.needed + self.optional

    @property
    def with_extra(self) -> tuple[str, ...]:
        return self.all + self.extra


_HOW = "by name or by position from 1"
TIME_OF_DAY = "time_of_day"
RATINGS = Roles(
    ("user", "item", "rating"),
    f"--columns USER,ITEM,RATING[,TIME], {_HOW}",
    ("time",),
    extra=(TIME_OF_DAY,),
)
EVENTS = Roles(
    ("user", "item"),
    f"--columns USER,ITEM[,ROLE=COLUMN...], {_HOW}, where a ROLE is rating, time, event, count, "
    "session, value, id, label, visitor or status",
    ("rating", "time", "event", "count"),
    extra=("session", "value", "id", "label", "visitor", "status", TIME_OF_DAY),
)
PAIRS = Roles(("user", "item"), f"--columns USER,ITEM, {_HOW}", ignores_rest=True)
ITEMS = Roles(("id",), "a header that calls them id and title", ("title",), ignores_rest=True)
# The user of a table that has no column for one.
ONE_PERSON = "new"
NUMERIC_ROLES = ("rating", "time", "count", "value", "label")
IF_ONE_PERSON = "If it is one person's, give it to `recommend --ratings`, or add a user column."
IF_EVENTS = "If these are events without stars, such as clicks or purchases, pass --implicit."
