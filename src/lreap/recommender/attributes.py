"""Learning from users' attributes, and taking those of someone new."""

import logging
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from lreap.arrays import UNKNOWN
from lreap.data.catalogue import Catalogue
from lreap.data.views import to_matrix
from lreap.data.vocabulary import Vocabulary, as_text
from lreap.errors import LreapError
from lreap.limits import MAX_ATTRIBUTES, MAX_RULE_CHARACTERS
from lreap.models.content.features import ItemFeatures
from lreap.ranking.attributes import AttributeLifts
from lreap.ranking.query import Query
from lreap.recommender.fitted import Fitted
from lreap.recommender.user_table import UserTable
from lreap.training.trainer import Run

log = logging.getLogger(__name__)

_LIFTS_STREAM = 7031


def with_users(fitted: Fitted, table: Catalogue | None, run: Run) -> Fitted:
    """The model with this table of users' attributes, and what its events say of them."""
    if table is None:
        return replace(fitted, model=replace(fitted.model, lifts=None), attributes=None)
    features = lifts = None
    if not fitted.model.ranker:
        log.warning("Users' attributes move only the ranker's lists, and this model has none.")
    elif features := ItemFeatures.learn(table, table.items):
        taken = to_matrix(fitted.log).plain().positive()
        taken = taken.take_rows(fitted.log.users.positions(table.items))
        lifts = AttributeLifts.fit(features, taken, run.random(_LIFTS_STREAM))
    if features and lifts:
        used = dict.fromkeys(features.encoders[at][0] for at in features.owners[lifts.chosen])
        log.info("The attributes that help to predict what users take: %s.", ", ".join(used))
    elif fitted.model.ranker:
        log.info("No attribute helps to predict what users take, so lists do without them.")
    users = UserTable(table, features if lifts else None)
    return replace(fitted, model=replace(fitted.model, lifts=lifts), attributes=users)


def without_users(table: Catalogue, names: Iterable[str]) -> Catalogue | None:
    """None, if nobody is left."""
    rows = table.items.positions(names)
    kept = np.delete(np.arange(len(table.items)), rows[rows != UNKNOWN])
    columns = {
        name: each._replace(values=each.values[kept]) for name, each in table.columns.items()
    }
    return Catalogue(Vocabulary(table.items.names[kept]), columns) if len(kept) else None


def with_given_attributes(fitted: Fitted, query: Query, attributes: Any) -> Query:
    """Everyone in the query gets these: `COLUMN=VALUE`, several of those, or a {column: value}."""
    cells = [] if attributes is None else _cells(attributes)
    if not cells:
        return query
    users, lifts = fitted.attributes, fitted.model.lifts
    if not users:
        raise LreapError(
            "This model has no attributes of users.",
            remedy="Give it some with `lreap update --users FILE`, or users= in Python.",
        )
    from lreap.io.users import user_of_cells  # slow to import, and a list does without it

    person = user_of_cells(dict(_as_stored(users, *cell) for cell in cells), users.table)
    if not (lifts and users.features):
        return query
    traits = lifts.traits(users.encoded(person), users.features.owners)
    return replace(query, attributes=traits.repeat(len(query), axis=0))


def _cells(attributes: Any) -> list[tuple[str, Any]]:
    if hasattr(attributes, "items"):
        cells = [(as_text(name), value) for name, value in attributes.items()]
    else:
        is_many = isinstance(attributes, Iterable) and not isinstance(attributes, str)
        cells = [*map(_cell, attributes if is_many else [attributes])]
    if len(cells) > MAX_ATTRIBUTES:
        raise LreapError(f"There are {len(cells):,} attributes, and the limit is {MAX_ATTRIBUTES}.")
    if len({name.casefold() for name, _ in cells}) < len(cells):
        raise LreapError("An attribute is given twice. Give it once, with any tags joined by '|'.")
    if any(isinstance(value, str) and len(value) > MAX_RULE_CHARACTERS for _, value in cells):
        raise LreapError(f"An attribute may have at most {MAX_RULE_CHARACTERS:,} characters.")
    return cells


def _cell(text: object) -> tuple[str, str]:
    name, equals, value = as_text(text).partition("=")
    if not (equals and name.strip()):
        raise LreapError(f"Cannot read the attribute {as_text(text)[:60]!r}. Write COLUMN=VALUE.")
    return as_text(name), as_text(value)


def _as_stored(users: UserTable, wanted: str, value: Any) -> tuple[str, Any]:
    """A column and a value, spelled as in the table."""
    columns = users.table.columns
    alike = [name for name in columns if name.casefold() == wanted.casefold()]
    if not alike:
        known = ", ".join(map(repr, columns)) or "none"
        raise LreapError(f"The users have no attribute {wanted[:60]!r}. They have: {known}.")
    name = wanted if wanted in columns else alike[0]
    if name not in users.spellings or not isinstance(value, str) or not value:
        return name, value
    spelled = users.spellings[name].get(as_text(value).casefold())
    if spelled is None:
        log.warning("No user has the %s that was given. Check that value.", name)
    return name, spelled or value
