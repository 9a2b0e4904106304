"""The routes that change the live store."""

import asyncio
import json
import time
from typing import Annotated

from fastapi import Query

from lreap.errors import LreapError
from lreap.io.catalogue import catalogue_of_records
from lreap.limits import MAX_EVENT_KINDS
from lreap.server import answers, schemas
from lreap.server.live.changes import Change
from lreap.server.people import check_events
from lreap.server.routing import Live, api_router

# A later time is taken for a wrong clock. It would outdate every other event.
_CLOCK_SLACK_SECONDS = 86_400

router = api_router(
    {
        409: "The server has no store.",
        503: "The store's database is down.",
    }
)


@router.post("/feedback", tags=["The live store"])
async def add_feedback(feed: Live, asked: schemas.Feedback) -> answers.StoredEvents:
    """Store events, all or none. Once answered, they are durable and count in the next list."""
    served, now = feed.overlay.served, time.time()
    data = served.fitted.ratings
    check_events(asked.events, data)
    if data.events:
        kinds = {*data.events.names, *served.histories.event_kinds}
        if (new := {event.event for event in asked.events} - kinds - {None}) and (
            len(kinds) + len(new) > MAX_EVENT_KINDS
        ):
            raise LreapError(f"There can be {MAX_EVENT_KINDS} kinds of event. Merge the rare ones.")
    latest, changes = max(now, served.fitted.matrix.newest) + _CLOCK_SLACK_SECONDS, []
    for at, event in enumerate(asked.events):
        change = Change("event", event.user, event.item, event.rating, event.event, event.time)
        if event.time is not None:
            change = change.digested()
        if event.time is None or event.time > latest:
            change = change._replace(time=now + 1e-6 * at)
        changes.append(change)
    stored = await feed.write(changes)
    return {"stored": stored, "repeated": len(changes) - stored}


@router.delete("/feedback", tags=["The live store"])
async def take_back_feedback(feed: Live, asked: Annotated[schemas.Pair, Query()]) -> answers.Stored:
    """Take back a user's rating and events of an item, also those that the model was trained on."""
    return {"stored": await feed.write([Change("remove", asked.user, asked.item)])}


@router.delete("/users", tags=["The live store"])
async def forget_a_user(feed: Live, asked: Annotated[schemas.Forget, Query()]) -> answers.Stored:
    """Erase a user's stored events. They are unknown at once, and gone from the next model."""
    return {"stored": await feed.write([Change("forget", asked.user)])}


@router.put("/items", tags=["The live store"])
async def put_items(feed: Live, asked: schemas.ItemRows) -> answers.Stored:
    """Add, change, hide or show items, all or none. A column that a row lacks keeps its value."""
    known = (await feed.current()).fitted.ratings.catalogue
    if records := [row.model_dump(exclude={"hidden"}) for row in asked.items]:
        await asyncio.to_thread(catalogue_of_records, records, known)
    changes = []
    for row in asked.items:
        cells = row.model_dump(exclude={"item"}, exclude_unset=True)
        changes.append(Change("item", item=row.item, cells=json.dumps(cells)))
    return {"stored": await feed.write(changes)}
