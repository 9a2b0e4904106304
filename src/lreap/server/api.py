"""The routes that read: lists, reasons and the model."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import Annotated, Any, cast

import numpy as np
import pandas as pd
from fastapi import Depends, Query, Request

from lreap.data.vocabulary import Vocabulary, as_text
from lreap.recommender import explanations, predictions
from lreap.recommender.controls import checked_controls
from lreap.recommender.requests import People, id_list, known_positions
from lreap.recommender.tables import reason_columns
from lreap.server import answers, schemas
from lreap.server.people import history_of, is_as_trained, person_of
from lreap.server.routing import Current, api_router, unless_client_leaves
from lreap.server.search import Index
from lreap.server.served import Served

_CONTROLS = [name for name in schemas.ListControls.model_fields if name != "unknown"]
# Reasons can be slow, so they queue here, and leave the shared threads to the other routes.
_EXPLAINER = ThreadPoolExecutor(1, "lreap-explain")

router = api_router({404: "An unknown user or item."})


@router.post("/recommend", tags=["Lists"])
async def list_for_anyone(served: Current, asked: schemas.ListForAnyone) -> answers.ScoredItems:
    """The best items for a user, or for anyone's history. An empty one gives the default list."""
    fitted, controls = served.fitted, {name: getattr(asked, name) for name in _CONTROLS}
    if asked.user is not None and is_as_trained(served, asked.user):
        person, listed = None, await served.batches.list_for(asked.user, **controls)
    else:
        person = person_of(served, asked, asked.unknown)
        listed = await served.batches.list_for(person.batch.histories, **controls)
    result = _scored(served, fitted.ratings.items.names[listed.items], listed.scores, person)
    if asked.reasons:
        reasons = await asyncio.to_thread(reason_columns, fitted, listed.query, listed.items[None])
        for entry, reason, because in zip(result["items"], *reasons, strict=True):
            entry["reason"], entry["because"] = reason, because
    if asked.explore:
        for entry, new in zip(result["items"], fitted.ranker.is_new[listed.items], strict=True):
            entry["explored"] = bool(new)
    return result


@router.get("/recommend", tags=["Lists"])
async def list_for_a_user(
    served: Current, asked: Annotated[schemas.ListForUser, Query()]
) -> answers.ScoredItems:
    """The best items for a known user."""
    return await list_for_anyone(served, cast(schemas.ListForAnyone, asked))


@router.post("/rank", tags=["Lists"])
async def rank_candidates(served: Current, asked: schemas.Candidates) -> answers.ScoredItems:
    """The given items, but for hidden ones, in the order that a list would put them in."""
    fitted, person = served.fitted, person_of(served, asked, asked.unknown)
    items = [item for item in id_list(asked.items) if item not in served.hidden]
    if asked.unknown == "error":
        known_positions(fitted.ratings.items, items, "item", "Or set unknown to fallback.")
    controls = checked_controls(fitted, love=asked.love, horizon=asked.horizon)
    table = await asyncio.to_thread(predictions.rank, fitted, person, items, controls)
    return _scored(served, table["item"], table["score"], person)


@router.get("/similar", tags=["Lists"])
def similar_items(
    served: Current, asked: Annotated[schemas.Similar, Query()]
) -> answers.ScoredItems:
    """The items most like a given one. Scores run from -1 to 1."""
    table = served.model.similar(asked.item, asked.n + len(served.hidden), where=asked.where)
    table = table[~table["item"].isin(served.hidden)].head(asked.n)
    return _scored(served, table["item"], table["score"])


@router.post("/explain", tags=["Reasons"])
async def reasons_for_anyone(
    served: Current, asked: schemas.ReasonsForAnyone, request: Request
) -> answers.Reasons:
    """Which of someone's ratings move an item's taste score most. LREAP only."""
    person = person_of(served, asked).batch
    (item,) = known_positions(served.model.items, [as_text(asked.item)], "item").tolist()
    job = _EXPLAINER.submit(explanations.explain, served.fitted, person, item, asked.n)
    table = await unless_client_leaves(request, asyncio.wrap_future(job))
    return {"reasons": _entries(served, table)}


@router.get("/explain", tags=["Reasons"])
async def reasons_for_a_user(
    served: Current, asked: Annotated[schemas.ReasonsForUser, Query()], request: Request
) -> answers.Reasons:
    """Which of a user's ratings move an item's taste score most. LREAP only."""
    return await reasons_for_anyone(served, cast(schemas.ReasonsForAnyone, asked), request)


@router.post("/neighbourhoods", tags=["Reasons"])
async def neighbourhoods(served: Current, asked: schemas.ByAnyone) -> answers.Neighbourhoods:
    """Someone's weight in each local model, with its typical and favourite items. LREAP only."""
    person = person_of(served, asked).batch
    table = await asyncio.to_thread(explanations.neighbourhood_weights, served.fitted, person)
    places: Any = table.sort_values("weight", ascending=False, kind="stable").to_dict("records")
    for place in places:
        for kind, items in served.neighbourhoods[place["neighbourhood"]].items():
            place[kind] = [served.item(item) for item in items if item not in served.hidden]
    return {"neighbourhoods": places}


@router.get("/items", tags=["The model"])
def find_items(served: Current, asked: Annotated[schemas.Search, Query()]) -> answers.FoundItems:
    """Items by title or id, the most rated first. Hidden ones are left out."""
    names, counts = served.model.items.names, served.fitted.matrix.column_counts
    found = served.item_index.find(asked.search, asked.n + len(served.hidden))
    found = [at for at in found if names[at] not in served.hidden][: asked.n]
    return {"items": [{**served.item(names[at]), "ratings": int(counts[at])} for at in found]}


@router.get("/users", tags=["The model"])
async def find_users(
    served: Current, asked: Annotated[schemas.Search, Query()]
) -> answers.FoundUsers:
    """Users by any part of their id."""
    names = _users_like(served, asked)
    counts = ((user, len(served.histories.of(served.fitted, user).data)) for user in names)
    found = (answers.FoundUser(user=user, ratings=count) for user, count in counts if count)
    return {"users": [*islice(found, asked.n)]}


@router.get("/ratings", tags=["The model"])
async def ratings_of_a_user(
    served: Current, asked: Annotated[schemas.ByUser, Query()]
) -> answers.RatedItems:
    """A user's history, with the store's changes."""
    table = history_of(served, asked.user).data.to_frame().drop(columns="user")
    return {"items": _entries(served, table.sort_values("rating", ascending=False, kind="stable"))}


@router.get("/model", tags=["The model"])
def describe(served: Current, asked: Annotated[schemas.Schema, Depends()]) -> answers.Description:
    """Which model is being served, and what it was trained on."""
    if (newest := served.description["newest_event"]) is not None:
        newest = max(newest, served.histories.newest)
    return {**served.description, "newest_event": newest}


def _users_like(served: Served, asked: schemas.Search) -> list[str]:
    """Enough that `n` are left without those whom the changes have made unknown."""
    old, changed = served.model.users, served.histories.changed
    enough = asked.n + len(changed)
    new = Vocabulary(user for user in changed if user not in old)
    names = [*old.names[served.user_index.find(asked.search, enough)]]
    if len(new):
        names += [*new.names[Index(new, new.names, np.arange(len(new))).find(asked.search, enough)]]
    return sorted(names, key=as_text(asked.search).__ne__)


def _scored(
    served: Served, items: Any, scores: Any, person: People | None = None
) -> answers.ScoredItems:
    title = served.fitted.titles.get
    pairs = zip(items.tolist(), scores.tolist(), strict=True)
    result: answers.ScoredItems = {
        "items": [{"item": item, "score": score, "title": title(item)} for item, score in pairs]
    }
    if person and not len(person.batch.histories):
        result["fallback"] = True
    if person and person.skipped:
        result["skipped"] = person.skipped
    return result


def _entries(served: Served, table: pd.DataFrame) -> Any:
    """A table of items as JSON, without its NaNs and empty cells."""
    rows: Any = table.to_dict("records")
    cells = ({name: cell for name, cell in row.items() if cell == cell != ""} for row in rows)
    return [row | served.item(row["item"]) for row in cells]
