"""The questions that a client can put to the model."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, Any, cast

import pandas as pd
from fastapi import APIRouter, Depends, Query
from fastapi.security import HTTPBearer

from lreap.arrays import UNKNOWN
from lreap.errors import LreapError
from lreap.limits import MAX_RATINGS_EXPLAINED
from lreap.recommender.controls import checked_controls
from lreap.recommender.predictions import rank
from lreap.recommender.requests import People, id_list, known_positions, strangers, training_users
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
# Reasons can be slow, so they queue here, and leave the shared threads to the other routes.
_EXPLAINER = ThreadPoolExecutor(1, "lreap-explain")

router = APIRouter(
    route_class=StrictRoute,
    dependencies=[
        Depends(HTTPBearer(auto_error=False, description="LREAP_API_KEY, if it is set."))
    ],
    responses={code: {"model": api.Problem, "description": why} for code, why in _PROBLEMS.items()},
)


@router.post("/recommend", tags=["Lists"])
async def list_for_anyone(served: Current, asked: api.ListForAnyone) -> api.ScoredItems:
    """The best items for a user, or for anyone's ratings. No ratings give the default list."""
    person, fallback, skipped = asked.person, False, 0
    if not (isinstance(person, str) and person in served.model.users):
        _, batch, skipped = _someone(served, person, asked.unknown)
        person, fallback = batch.histories, not len(batch.histories)
    controls = {name: getattr(asked, name) for name in _CONTROLS}
    lists, row = await served.batches.list_for(person, **controls)
    listed = lists.items[row] != UNKNOWN
    items = served.model.items.names[lists.items[row, listed]]
    return _scored(served, items, lists.scores[row, listed], fallback, skipped)


@router.get("/recommend", tags=["Lists"])
async def list_for_a_user(
    served: Current, asked: Annotated[api.ListForUser, Query()]
) -> api.ScoredItems:
    """The best items for a user whom the model was trained on."""
    return await list_for_anyone(served, cast(api.ListForAnyone, asked))


@router.post("/rank", tags=["Lists"])
def rank_candidates(served: Current, asked: api.Candidates) -> api.ScoredItems:
    """The given items, in the order that a list would put them in."""
    fitted, person = served.fitted, _someone(served, asked.person, asked.unknown)
    if asked.unknown == "error":
        known_positions(fitted.ratings.items, [*asked.items], "item", "Or set unknown to fallback.")
    table = rank(fitted, person, id_list(asked.items), checked_controls(fitted, love=asked.love))
    fallback = not len(person.batch.histories)
    return _scored(served, table["item"], table["score"], fallback, person.skipped)


@router.get("/similar", tags=["Lists"])
def similar_items(served: Current, asked: Annotated[api.AboutItem, Query()]) -> api.ScoredItems:
    """The items most like a given one. Scores run from -1 to 1."""
    table = served.model.similar(asked.item, asked.n)
    return _scored(served, table["item"], table["score"])


@router.post("/explain", tags=["Reasons"])
async def reasons_for_anyone(served: Current, asked: api.ReasonsForAnyone) -> api.Reasons:
    """Which of the given ratings move an item up or down, the best reason first. LREAP only."""
    # The history is folded in again without each rating, so the time grows with its square.
    if (count := len(_someone(served, asked.person).batch.histories)) > MAX_RATINGS_EXPLAINED:
        raise LreapError(
            f"The server gives reasons for at most {MAX_RATINGS_EXPLAINED:,} ratings, and this "
            f"user has {count:,}. Send fewer, or use `lreap explain`."
        )
    table = await asyncio.get_running_loop().run_in_executor(
        _EXPLAINER, served.model.explain, asked.person, asked.item, asked.n
    )
    return {"reasons": _entries(served, table)}


@router.get("/explain", tags=["Reasons"])
async def reasons_for_a_user(
    served: Current, asked: Annotated[api.ReasonsForUser, Query()]
) -> api.Reasons:
    """Which of a user's ratings move an item up or down, the best reason first. LREAP only."""
    return await reasons_for_anyone(served, cast(api.ReasonsForAnyone, asked))


@router.post("/neighbourhoods", tags=["Reasons"])
def neighbourhoods(served: Current, asked: api.WhereAnyoneFalls) -> api.Neighbourhoods:
    """Someone's weight in each local model, with its typical and favourite items. LREAP only."""
    table = served.model.neighbourhood_weights(asked.person)
    nearest = table.sort_values("weight", ascending=False, kind="stable").to_dict("records")
    places: Any = [place | served.neighbourhoods[place["neighbourhood"]] for place in nearest]
    return {"neighbourhoods": places}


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
    return {"items": _entries(served, served.model.ratings_of(asked.user))}


@router.get("/model", tags=["The model"])
def describe(served: Current, asked: Annotated[api.Question, Depends()]) -> api.Description:
    """Which model is being served, and what it was trained on."""
    return served.description


def _someone(served: Served, person: Any, unknown: str = "error") -> People:
    if isinstance(person, str):
        return training_users(served.fitted, person, unknown)
    return strangers(served.fitted, person)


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


def _entries(served: Served, table: pd.DataFrame) -> Any:
    """A table of items as JSON, in which a NaN is left out."""
    rows: Any = table.to_dict("records")
    return [{k: v for k, v in row.items() if v == v} | served.item(row["item"]) for row in rows]
