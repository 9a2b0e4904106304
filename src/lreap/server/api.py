"""The routes that read: lists, reasons and the model."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, Any, cast

import numpy as np
import pandas as pd
from fastapi import Depends, Query, Request

from lreap.data.views import standing
from lreap.data.vocabulary import Vocabulary, as_text
from lreap.recommender import explanations, predictions
from lreap.recommender.attributes import with_given_attributes
from lreap.recommender.carts import with_carts
from lreap.recommender.controls import checked_controls
from lreap.recommender.requests import People, id_list, known_positions
from lreap.recommender.tables import gets_default, reason_columns
from lreap.server import answers, schemas
from lreap.server.live.histories import History
from lreap.server.people import history_of, is_as_trained, person_of, unknown_kinds
from lreap.server.routing import Current, api_router, unless_client_leaves
from lreap.server.search import Index
from lreap.server.served import Served
from lreap.server.variants import Visit

_CONTROLS = [name for name in schemas.ListControls.model_fields if name != "unknown"]
# Reasons can be slow, so they queue here, and leave the shared threads to the other routes.
_EXPLAINER = ThreadPoolExecutor(1, "lreap-explain")

router = api_router({404: "An unknown user or item."})


@router.post("/recommend", tags=["Lists"])
async def list_for_anyone(visit: Current, asked: schemas.ListForAnyone) -> answers.ScoredItems:
    """The best items for a user, or for anyone's history. An empty one gives the default list."""
    served = visit.served
    fitted = served.fitted
    controls = {name: getattr(asked, name) for name in _CONTROLS}
    person = None
    if asked.cart or asked.attributes or not is_as_trained(visit):
        person = person_of(visit, asked, asked.unknown)
        query = with_given_attributes(fitted, person.query, asked.attributes)
        person = with_carts(fitted, person._replace(query=query), id_list(asked.cart or ()))
    controls["has_cart"] = bool(asked.cart)
    listed = await served.batches.list_for(person.query if person else str(visit.user), **controls)
    is_default = not listed.batch.histories.row_counts[listed.row] and gets_default(listed.query)[0]
    result = _scored(visit, fitted.log.items.names[listed.items], listed.scores, is_default)
    _note_unused(result, served, asked, person)
    if asked.reasons:
        shown = fitted, listed.query, listed.controls, listed.items[None]
        reasons = await asyncio.to_thread(reason_columns, *shown)
        for entry, reason, because in zip(result["items"], *reasons, strict=True):
            entry["reason"], entry["because"] = reason, because
    if asked.explore:
        for entry, new in zip(result["items"], fitted.model.is_new[listed.items], strict=True):
            entry["explored"] = bool(new)
    return result


@router.get("/recommend", tags=["Lists"])
async def list_for_a_user(
    visit: Current, asked: Annotated[schemas.ListForUser, Query()]
) -> answers.ScoredItems:
    """The best items for a known user, for a cart, or for someone new with attributes."""
    return await list_for_anyone(visit, cast(schemas.ListForAnyone, asked))


@router.post("/rank", tags=["Lists"])
async def rank_candidates(visit: Current, asked: schemas.Candidates) -> answers.ScoredItems:
    """The given items, but for hidden ones, in the order that a list would put them in."""
    served = visit.served
    fitted = served.fitted
    person = person_of(visit, asked, asked.unknown)
    items = [item for item in id_list(asked.items) if item not in served.hidden]
    if asked.unknown == "error":
        known_positions(fitted.log.items, items, "item", "Or set unknown to fallback.")
    controls = checked_controls(fitted, love=asked.love, horizon=asked.horizon)
    table = await asyncio.to_thread(predictions.rank, fitted, person, items, controls)
    result = _scored(visit, table["item"], table["score"], not len(person.query.histories))
    _note_unused(result, served, asked, person)
    return result


@router.get("/similar", tags=["Lists"])
def similar_items(
    visit: Current, asked: Annotated[schemas.Similar, Query()]
) -> answers.ScoredItems:
    """The items most like a given one. Scores run from -1 to 1."""
    served = visit.served
    table = served.model.similar(asked.item, asked.n + len(served.hidden), where=asked.where)
    table = table[~table["item"].isin(served.hidden)].head(asked.n)
    return _scored(visit, table["item"], table["score"])


@router.post("/explain", tags=["Reasons"])
async def reasons_for_anyone(
    visit: Current, asked: schemas.ReasonsForAnyone, request: Request
) -> answers.Reasons:
    """Which of someone's ratings or events move an item's score most."""
    served = visit.served
    person = person_of(visit, asked).query
    (item,) = known_positions(served.model.items, [as_text(asked.item)], "item").tolist()
    aim = asked.love, asked.horizon
    job = _EXPLAINER.submit(explanations.explain, served.fitted, person, item, asked.n, *aim)
    table = await unless_client_leaves(request, asyncio.wrap_future(job))
    return {"reasons": _entries(served, table)}


@router.get("/explain", tags=["Reasons"])
async def reasons_for_a_user(
    visit: Current, asked: Annotated[schemas.ReasonsForUser, Query()], request: Request
) -> answers.Reasons:
    """Which of a user's ratings or events move an item's score most."""
    return await reasons_for_anyone(visit, cast(schemas.ReasonsForAnyone, asked), request)


@router.post("/neighbourhoods", tags=["Reasons"])
async def neighbourhoods(visit: Current, asked: schemas.ByAnyone) -> answers.Neighbourhoods:
    """Someone's weight in each local model, with its typical and favourite items. LREAP only."""
    served = visit.served
    person = person_of(visit, asked).query
    table = await asyncio.to_thread(explanations.neighbourhood_weights, served.fitted, person)
    places: Any = table.sort_values("weight", ascending=False, kind="stable").to_dict("records")
    for place in places:
        for kind, items in served.neighbourhoods[place["neighbourhood"]].items():
            place[kind] = [served.item(item) for item in items if item not in served.hidden]
    return {"neighbourhoods": places}


@router.get("/items", tags=["The model"])
def find_items(visit: Current, asked: Annotated[schemas.Search, Query()]) -> answers.FoundItems:
    """Items by title or id, the most rated first. Hidden ones are left out."""
    served = visit.served
    names, counts = served.model.items.names, served.fitted.model.counts
    found = served.item_index.find(asked.search, asked.n + len(served.hidden))
    found = [at for at in found if names[at] not in served.hidden][: asked.n]
    return {"items": [{**served.item(names[at]), "ratings": int(counts[at])} for at in found]}


@router.get("/users", tags=["The model"])
async def find_users(
    visit: Current, asked: Annotated[schemas.Search, Query()], request: Request
) -> answers.FoundUsers:
    """Users by any part of their id."""
    watcher = request.app.state.watcher
    changed = watcher.feed.overlay.users if watcher.feed else set()
    names = await asyncio.to_thread(_users_like, visit.served, changed, asked)
    found: list[answers.FoundUser] = []
    while names and len(found) < asked.n:
        some, names = names[: asked.n], names[asked.n :]
        served, histories = await watcher.current(some)
        for user, history in zip(some, histories, strict=True):
            query = (history or History.trained(served.fitted, user)).query(served.fitted)
            if len(query.histories):
                found.append({"user": user, "ratings": len(query.histories)})
    return {"users": found[: asked.n]}


@router.get("/ratings", tags=["The model"])
async def ratings_of_a_user(
    visit: Current, asked: Annotated[schemas.ByUser, Query()]
) -> answers.RatedItems:
    """A user's history, with the store's changes."""
    table = standing(history_of(visit).log).to_frame().drop(columns="user")
    return {
        "items": _entries(visit.served, table.sort_values("rating", ascending=False, kind="stable"))
    }


@router.get("/model", tags=["The model"])
async def describe(
    visit: Current, asked: Annotated[schemas.Schema, Depends()], request: Request
) -> answers.Description:
    """Which model is being served, and what it was trained on. In a test, it is the champion."""
    description = await asyncio.to_thread(lambda: visit.served.description)
    feed = request.app.state.watcher.feed
    if feed and (newest := description["newest_event"]) is not None:
        return {**description, "newest_event": max(newest, feed.overlay.newest)}
    return description


def _users_like(served: Served, changed: set[str], asked: schemas.Search) -> list[str]:
    """Enough that `n` are left without those whom the changes have made unknown."""
    old = served.model.users
    enough = asked.n + len(changed)
    new = Vocabulary.sorted(user for user in changed if user not in old)
    names = [*old.names[served.user_index.find(asked.search, enough)]]
    if len(new):
        names += [*new.names[Index(new, new.names, np.arange(len(new))).find(asked.search, enough)]]
    return sorted(names, key=as_text(asked.search).__ne__)


def _scored(visit: Visit, items: Any, scores: Any, is_default: bool = False) -> answers.ScoredItems:
    title = visit.served.fitted.titles.get
    names = items.tolist()
    pairs = zip(names, scores.tolist(), strict=True)
    result: answers.ScoredItems = {
        "items": [{"item": item, "score": score, "title": title(item)} for item, score in pairs],
        "request": visit.tokens.issued(visit.origin, visit.user, names, is_default),
        "variant": visit.origin.variant,
        "model": visit.served.version,
    }
    if is_default:
        result["fallback"] = True
    return result


def _note_unused(
    result: answers.ScoredItems, served: Served, asked: schemas.ByAnyone, person: People | None
) -> None:
    if person and person.skipped:
        result["skipped"] = person.skipped
    if asked.events and (kinds := unknown_kinds(asked.events, served.fitted.log)):
        result["unknown_kinds"] = kinds


def _entries(served: Served, table: pd.DataFrame) -> Any:
    """A table of items as JSON, without its NaNs and empty cells."""
    rows: Any = table.to_dict("records")
    cells = ({name: cell for name, cell in row.items() if cell == cell != ""} for row in rows)
    return [row | served.item(row["item"]) for row in cells]
