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
from lreap.server.live.changes import Change, erasure
from lreap.server.live.items import edition_of
from lreap.server.people import check_events
from lreap.server.routing import Live, api_router

router = api_router(
    {
        409: "The server has no store.",
        503: "The store's database is down. Nothing was stored.",
        504: "The database fell silent during the commit, which may have taken place.",
    }
)


@router.post("/feedback", tags=["The live store"])
async def add_feedback(feed: Live, asked: schemas.Feedback) -> answers.StoredEvents:
    """Store events, all or none. Once answered, they are durable and count in the next list."""
    served = feed.overlay.served
    data = served.fitted.ratings
    check_events(asked.events, data)
    if data.events:
        kinds = {*data.events.names, *served.histories.event_kinds}
        if (new := {event.event for event in asked.events} - kinds - {None}) and (
            len(kinds) + len(new) > MAX_EVENT_KINDS
        ):
            raise LreapError(f"There can be {MAX_EVENT_KINDS} kinds of event. Merge the rare ones.")
    now = time.time()
    # A microsecond apart, to keep their order.
    changes = [_as_change(event, now + 1e-6 * at) for at, event in enumerate(asked.events)]
    stored = await feed.write(changes)
    return {"stored": stored, "repeated": len(changes) - stored}


@router.delete("/feedback", tags=["The live store"])
async def take_back_feedback(feed: Live, asked: Annotated[schemas.Pair, Query()]) -> answers.Stored:
    """Take back one event, or a user's rating and events of an item, also those in the model."""
    if asked.id is not None:
        change = Change("retract", id=asked.id, arrival=time.time()).digested()
    else:
        change = erasure(feed.overlay.served.fitted.ratings, str(asked.user), asked.item)
    return {"stored": await feed.write([change])}


@router.delete("/users", tags=["The live store"])
async def forget_a_user(feed: Live, asked: Annotated[schemas.Forget, Query()]) -> answers.Stored:
    """Erase a user's stored events. They are unknown at once, and gone from the next model."""
    return {"stored": await feed.write([erasure(feed.overlay.served.fitted.ratings, asked.user)])}


@router.put("/items", tags=["The live store"])
async def put_items(feed: Live, asked: schemas.ItemRows) -> answers.Stored:
    """Add, change, hide or show items, all or none. A column that a row lacks keeps its value."""
    fitted = (await feed.current()).fitted
    known = fitted.ratings.catalogue
    if records := [row.model_dump(exclude={"hidden"}) for row in asked.items]:
        await asyncio.to_thread(catalogue_of_records, records, known)
    changes = []
    dated = Change("item", arrival=time.time(), edition=edition_of(fitted))
    for row in asked.items:
        cells = row.model_dump(exclude={"item"}, exclude_unset=True)
        changes.append(dated._replace(item=row.item, cells=json.dumps(cells)))
    return {"stored": await feed.write(changes)}


def _as_change(event: schemas.UserEvent, arrival: float) -> Change:
    """No event is later than its arrival, or a wrong clock would outdate the ones after it."""
    change = Change("event", **vars(event), arrival=arrival)
    if event.id is not None or event.time is not None:
        change = change.digested()
    return change._replace(time=arrival) if event.time is None or event.time > arrival else change
