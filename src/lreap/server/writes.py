"""The routes that change the live store."""

import asyncio
import json
import time
from collections.abc import Sequence
from typing import Annotated

from fastapi import Query

from lreap.errors import LreapError
from lreap.io.catalogue import catalogue_of_records
from lreap.limits import MAX_EVENT_KINDS
from lreap.server import answers, schemas
from lreap.server.live.changes import Change, Credit, erasure, merger, retraction
from lreap.server.live.items import edition_of
from lreap.server.overlay import Overlay
from lreap.server.people import check_events, unknown_kinds
from lreap.server.routing import Live, api_router

router = api_router(
    {
        409: "The server has no store.",
        503: "The store's database is down. Nothing was stored.",
        504: "The database fell silent during the commit, which may have taken place.",
    }
)


@router.post("/feedback", tags=["The live store"])
async def add_feedback(live: Live, asked: schemas.Feedback) -> answers.StoredEvents:
    """Store events, all or none. Once answered, they are durable and count in the next list."""
    data = live.feed.overlay.served.fitted.log
    _check_events(asked.events, live.feed.overlay)
    tokens = live.variants.tokens
    credits = [
        None if one.request is None else tokens.credit(one.request, one.user, one.item)
        for one in asked.events
    ]
    now = time.time()
    # A microsecond apart, to keep their order.
    changes = [_as_change(one, now + 1e-6 * at, credits[at]) for at, one in enumerate(asked.events)]
    stored = await live.feed.write(changes)
    answer: answers.StoredEvents = {"stored": stored, "repeated": len(changes) - stored}
    if unknown := unknown_kinds(asked.events, data):
        answer["unknown_kinds"] = unknown
    if uncredited := credits.count(None) - sum(one.request is None for one in asked.events):
        answer["uncredited"] = uncredited
    return answer


@router.delete("/feedback", tags=["The live store"])
async def take_back_feedback(live: Live, asked: Annotated[schemas.Pair, Query()]) -> answers.Stored:
    """Take back one event, or a user's rating and events of an item, also those in the model."""
    if asked.id is not None:
        change = await asyncio.to_thread(retraction, live.variants.logs, asked.id)
    else:
        change = erasure(live.variants.logs, str(asked.user), asked.item)
    return {"stored": await live.feed.write([change])}


@router.delete("/users", tags=["The live store"])
async def forget_a_user(live: Live, asked: Annotated[schemas.Forget, Query()]) -> answers.Stored:
    """Erase a user's stored events. They are unknown at once, and gone from the next model."""
    return {"stored": await live.feed.write([erasure(live.variants.logs, asked.user)])}


@router.put("/users", tags=["The live store"])
async def replace_a_history(live: Live, asked: schemas.WholeHistory) -> answers.Stored:
    """Replace all of a user's events with these, or change nothing. It is safe to repeat."""
    _check_events(asked.events, live.feed.overlay)
    changes = [erasure(live.variants.logs, asked.user)]
    now = time.time()
    for at, one in enumerate(asked.events, 1):
        moment = now + 1e-6 * at
        facts = asked.user, one.item, one.rating, one.event, moment
        changes.append(Change("event", *facts, arrival=moment))
    return {"stored": await live.feed.write(changes) - 1}


@router.post("/users/merge", tags=["The live store"])
async def merge_users(live: Live, asked: schemas.Merge) -> answers.Stored:
    """Give one user all the events of another, as when a visitor logs in. It is safe to repeat."""
    return {"stored": await live.feed.write([merger(live.variants.logs, asked.source, asked.into)])}


@router.put("/items", tags=["The live store"])
async def put_items(live: Live, asked: schemas.ItemRows) -> answers.Stored:
    """Add, change, hide or show items, all or none. A column that a row lacks keeps its value."""
    fitted = (await live.feed.current())[0].fitted
    known = fitted.log.catalogue
    if records := [row.model_dump(exclude={"hidden"}) for row in asked.items]:
        await asyncio.to_thread(catalogue_of_records, records, known)
    changes = []
    dated = Change("item", arrival=time.time(), edition=edition_of(fitted))
    for row in asked.items:
        cells = row.model_dump(exclude={"item"}, exclude_unset=True)
        changes.append(dated._replace(item=row.item, cells=json.dumps(cells)))
    return {"stored": await live.feed.write(changes)}


def _check_events(events: Sequence[schemas.Event], overlay: Overlay) -> None:
    data = overlay.served.fitted.log
    check_events(events, data)
    named = {event.event for event in events if event.event} - {*data.kinds.named}
    if data.implicit and named:
        kinds = overlay.event_kinds
        if named - kinds and len(named | kinds) > MAX_EVENT_KINDS:
            raise LreapError(f"There can be {MAX_EVENT_KINDS} kinds of event. Merge the rare ones.")


def _as_change(event: schemas.UserEvent, arrival: float, credit: Credit | None) -> Change:
    """No event is later than its arrival, or a wrong clock would outdate the ones after it."""
    facts = event.user, event.item, event.rating, event.event, event.time
    details = event.id, event.session, event.count, event.value
    change = Change("event", *facts, None, None, *details, arrival, credit=credit)
    if event.id is not None or event.time is not None:
        change = change.digested()
    return change._replace(time=arrival) if event.time is None or event.time > arrival else change
