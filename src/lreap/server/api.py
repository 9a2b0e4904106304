"""The questions that a client can put to the model."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query
from fastapi.security import HTTPBearer

from lreap.errors import LreapError
from lreap.limits import MAX_RATINGS_EXPLAINED
from lreap.recommender.recommender import single_list
from lreap.recommender.requests import known_positions
from lreap.server import schemas as api
from lreap.server.routing import Current, StrictRoute
from lreap.server.served import Served

_PROBLEMS = {
    401: "The server has an API key, and the request lacks it.",
    403: "The server has no API key, and was not addressed as localhost.",
    404: "An unknown user or item.",
    413: "The body is past its limit.",
    422: "A bad request.",
}
_CONTROLS = [name for name in api.ListControls.model_fields if name != "unknown"]
# A list up to this long is made on the event loop, since a thread would only slow it down.
_QUICK_LENGTH = 100
# Reasons can be slow, so they queue here, and leave the shared threads to the other routes.
_EXPLAINER = ThreadPoolExecutor(1, "lreap-explain")

router = APIRouter(
    route_class=StrictRoute,
    dependencies=[
        Depends(HTTPBearer(auto_error=False, description="LREAP_API_KEY, if it is set."))
    ],
    responses={code: {"model": api.Problem, "description": why} for code, why in _PROBLEMS.items()},
)


@router.get("/recommend", tags=["Lists"])
async def list_for_a_user(
    served: Current, asked: Annotated[api.ListForUser, Query()]
) -> api.ScoredItems:
    """The best items for a user whom the model was trained on."""
    return await _recommend(served, asked)


@router.post("/recommend", tags=["Lists"])
async def list_for_anyone(served: Current, asked: api.ListForAnyone) -> api.ScoredItems:
    """The best items for a user, or for anyone's ratings. No ratings give the default list."""
    return await _recommend(served, asked)


@router.post("/rank", tags=["Lists"])
def rank_candidates(served: Current, asked: api.Candidates) -> api.ScoredItems:
    """The given items, in the order that a list would put them in."""
    model, person = served.model, asked.person
    if asked.unknown == "error":
        known_positions(model.items, asked.items, "item", "Or set unknown to fallback.")
    elif isinstance(person, str) and person not in model.users:
        person = {}
    table = model.rank(person, asked.items, love=asked.love)
    if not isinstance(person, dict):
        return _scored(served, table["item"], table["score"])
    known = sum(item in model.items for item in person)
    return _scored(served, table["item"], table["score"], not known, len(person) - known)


@router.get("/similar", tags=["Lists"])
def similar_items(served: Current, asked: Annotated[api.AboutItem, Query()]) -> api.ScoredItems:
    """The items most like a given one. Scores run from -1 to 1."""
    table = served.model.similar(asked.item, asked.n)
    return _scored(served, table["item"], table["score"])


@router.get("/explain", tags=["Reasons"])
async def reasons_for_a_user(
    served: Current, asked: Annotated[api.ReasonsForUser, Query()]
) -> api.Reasons:
    """Which of a user's ratings move an item up or down, the best reason first. LREAP only."""
    return await _explain(served, asked)


@router.post("/explain", tags=["Reasons"])
async def reasons_for_anyone(served: Current, asked: api.ReasonsForAnyone) -> api.Reasons:
    """Which of the given ratings move an item up or down, the best reason first. LREAP only."""
    return await _explain(served, asked)


@router.post("/neighbourhoods", tags=["Reasons"])
def neighbourhoods(served: Current, asked: api.WhereAnyoneFalls) -> api.Neighbourhoods:
    """Someone's weight in each local model, with its typical and favourite items. LREAP only."""
    table = served.model.neighbourhood_weights(asked.person)
    nearest = sorted(_rows(table, "neighbourhood", "weight"), key=lambda row: -row[1])
    return {
        "neighbourhoods": [
            {
                "neighbourhood": number,
                "weight": weight,
                "typical": served.neighbourhoods[number, "typical"],
                "favourite": served.neighbourhoods[number, "favourite"],
            }
            for number, weight in nearest
        ]
    }


@router.get("/items", tags=["The model"])
def find_items(served: Current, asked: Annotated[api.Search, Query()]) -> api.FoundItems:
    """Items by title or id, the most rated first."""
    names, counts = served.model.items.names, served.fitted.matrix.column_counts
    found = served.item_index.find(asked.search, asked.n)
    return {"items": [{**served.item(names[at]), "ratings": int(counts[at])} for at in found]}


@router.get("/users", tags=["The model"])
def find_users(served: Current, asked: Annotated[api.Search, Query()]) -> api.FoundUsers:
    """Users by any part of their id."""
    names, counts = served.model.users.names, served.fitted.matrix.row_counts
    found = served.user_index.find(asked.search, asked.n)
    return {"users": [{"user": names[at], "ratings": int(counts[at])} for at in found]}


@router.get("/ratings", tags=["The model"])
def ratings_of_a_user(served: Current, asked: Annotated[api.ByUser, Query()]) -> api.RatedItems:
    """A user's training ratings, the highest first."""
    rows = _rows(served.model.ratings_of(asked.user), "item", "rating")
    return {"items": [{**served.item(item), "rating": rating} for item, rating in rows]}


@router.get("/model", tags=["The model"])
def describe(served: Current, asked: Annotated[api.Question, Depends()]) -> api.Description:
    """Which model is being served, and what it was trained on."""
    return served.description


async def _recommend(served: Served, asked: api.ListForUser | api.ListForAnyone) -> api.ScoredItems:
    controls = {name: getattr(asked, name) for name in _CONTROLS}
    person, unknown = asked.person, asked.unknown
    alone = partial(single_list, served.model, person, unknown=unknown, **controls)
    if asked.n > _QUICK_LENGTH:
        return _scored(served, *await asyncio.to_thread(alone))
    unfiltered = asked.allow is None and asked.block is None
    if unfiltered and isinstance(person, str) and person in served.model.users:
        return _scored(served, *await served.batches.list_for(person, controls))
    return _scored(served, *alone())


def _scored(
    served: Served, items: Any, scores: Any, fallback: bool = False, skipped: int = 0
) -> api.ScoredItems:
    title = served.fitted.titles.get
    pairs = zip(items.tolist(), scores.tolist(), strict=True)
    result: api.ScoredItems = {
        "items": [{"item": item, "score": score, "title": title(item)} for item, score in pairs]
    }
    if fallback:
        result["fallback"] = True
    if skipped:
        result["skipped"] = skipped
    return result


async def _explain(served: Served, asked: api.ReasonsForUser | api.ReasonsForAnyone) -> api.Reasons:
    model, person = served.model, asked.person
    if isinstance(person, dict):
        count = len(person)
    else:
        (position,) = known_positions(model.users, [str(person)], "user")
        count = served.fitted.matrix.row_counts[position]
    # The history is folded in again without each rating, so the time grows with its square.
    if count > MAX_RATINGS_EXPLAINED:
        raise LreapError(
            f"The server gives reasons for at most {MAX_RATINGS_EXPLAINED:,} ratings, and this "
            f"user has {count:,}. Send fewer, or use `lreap explain`."
        )
    table = await asyncio.get_running_loop().run_in_executor(
        _EXPLAINER, model.explain, person, asked.item, asked.n
    )
    return {
        "reasons": [
            {**served.item(item), "rating": rating, "effect": effect}
            for item, rating, effect in _rows(table, "item", "rating", "effect")
        ]
    }


def _rows(table: Any, *columns: str) -> list[tuple[Any, ...]]:
    return list(zip(*(table[name].tolist() for name in columns), strict=True))
