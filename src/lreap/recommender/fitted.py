"""All that a fit leaves behind, which is also all that a model file holds."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from lreap.arrays import UNKNOWN, Array, Indices, Mask
from lreap.data.histories import Histories
from lreap.data.log import EventLog
from lreap.data.rules import RuleIndex
from lreap.data.vocabulary import Vocabulary
from lreap.errors import LreapError
from lreap.ranking.audience.crowd import Crowd
from lreap.ranking.model import Model
from lreap.ranking.query import Query
from lreap.recommender.user_table import UserTable
from lreap.storage import crc32
from lreap.training.algorithm import Algorithm

if TYPE_CHECKING:
    from lreap.io.histories.folder import Folder, Manifest
    from lreap.io.histories.lookup import StoredHistories

NO_FOLDER = "Its users are in a folder of histories."
GIVE_FOLDER = "Give that with --histories, or histories=."
# The key in `provenance` that a fit and all its updates have in common.
FIT = "fit"
# The key that is there if events of no kind are purchases.
PURCHASES = "purchases"


def fit_name(facts: object, arrays: Mapping[str, Array]) -> str:
    """A checksum and no random name, so that equal fits give equal files."""
    return f"{crc32([facts], arrays):08x}"


class Apart(NamedTuple):
    """The files that hold a model's users, and their `folder` if it was given.

    `source` is the file that it was loaded from. `forgotten` are the users whom updates have
    removed since. Saving removes them from the folder's other models too.
    """

    manifest: "Manifest"
    folder: "Folder | None" = None
    is_new_fit: bool = False
    source: Path | None = None
    forgotten: frozenset[str] = frozenset()


@dataclass(frozen=True, eq=False, repr=False)
class Fitted:
    """The parts of a model. Nothing here changes.

    `provenance` holds facts that JSON can carry, such as how much of a live store was folded in.
    If the users are kept `apart`, the `log` is an outline, and only `histories` has their events.
    """

    algorithm: Algorithm
    log: EventLog
    titles: Mapping[str, str]
    model: Model
    provenance: Mapping[str, Any] = field(default_factory=dict)
    # Whether it comes from a file of an older format, so that saving it is worth something.
    migrated: bool = False
    attributes: UserTable | None = None
    apart: Apart | None = None

    @cached_property
    def histories(self) -> Histories:
        return self.stored_histories if self.apart and self.apart.folder else Histories(self.log)

    @cached_property
    def stored_histories(self) -> "StoredHistories":
        from lreap.io.histories.lookup import StoredHistories  # slow to import

        self.require_users()
        return StoredHistories(self.log)

    def require_users(self) -> None:
        if self.apart and not self.apart.folder:
            raise LreapError(f"This needs the model's users. {NO_FOLDER}", remedy=GIVE_FOLDER)

    @cached_property
    def crowd(self) -> Crowd:
        """Its rows are the users of the log."""
        log = self.log
        if self.apart:
            log = self.stored_histories.of_parts(range(len(self.apart.manifest.parts)))
        return Crowd.of(log)

    @cached_property
    def item_titles(self) -> Array:
        """The title of the item at each position, or empty text."""
        return np.array([self.titles.get(item, "") for item in self.log.items], dtype=object)

    @cached_property
    def hidden(self) -> frozenset[str]:
        """The items that a live store had hidden when it was folded in. No list has them."""
        stores = self.provenance.get("stores", {}).values()
        return frozenset(item for store in stores for item in store.get("hidden", ()))

    @cached_property
    def visible(self) -> Mask:
        """Which items may be listed."""
        if not self.hidden:
            return self.model.every_item
        positions = self.log.items.positions(self.hidden)
        visible = self.model.every_item.copy()
        visible[positions[positions != UNKNOWN]] = False
        return visible

    @cached_property
    def rules(self) -> RuleIndex:
        return RuleIndex(self.log.catalogue, self.log.items)

    def query(self, users: Indices) -> Query:
        """Training users. One who is `UNKNOWN` has an empty history."""
        row = self.histories.ratings_of(users.item(0)) if len(users) == 1 else None
        if row is not None:
            return Query(row, users)
        return Query.of(self.histories.of(users), len(users), users)

    def with_attributes(self, query: Query, names: Iterable[str]) -> Query:
        """With the attributes of the users who have these ids, if lists use any."""
        lifts, users = self.model.lifts, self.attributes
        if not (lifts and users and users.features and len(users.table.items)):
            return query
        described = users.features.matrix.take_rows(users.table.items.positions(names))
        return replace(query, attributes=lifts.traits(described, users.features.owners))

    @cached_property
    def all_users(self) -> Vocabulary:
        """The training users, and then those who have attributes and no events."""
        users = self.log.users
        return users.extended(self.attributes.table.items) if self.attributes else users
