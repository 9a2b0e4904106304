"""The route that finds users for an item, from their histories as the store has them."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated
from weakref import WeakKeyDictionary

from fastapi import Query, Request

from lreap.arrays import UNKNOWN
from lreap.data.views import to_matrix
from lreap.data.vocabulary import as_text
from lreap.ranking.audience.crowd import Crowd
from lreap.ranking.audience.profiles import Profiler
from lreap.recommender.audiences import Members, audience_among
from lreap.recommender.fitted import Fitted
from lreap.recommender.requests import known_positions
from lreap.server import answers, schemas
from lreap.server.live.changes import Change
from lreap.server.live.database import StoreError
from lreap.server.live.store import Store
from lreap.server.overlay import Overlay
from lreap.server.routing import Current, api_router, unless_client_leaves

# An audience takes long beside a list, so they queue here, and leave the shared threads free.
_FINDER = ThreadPoolExecutor(1, "lreap-audience")
# For each overlay, the store's change up to which its users were last arranged, and the result.
_ARRANGED: WeakKeyDictionary[Overlay, tuple[int, list[Members]]] = WeakKeyDictionary()

router = api_router({404: "An unknown item.", 503: "The store's database is down."})


@router.get("/audience", tags=["Lists"])
async def audience(
    visit: Current, asked: Annotated[schemas.Audience, Query()], request: Request
) -> answers.Audience:
    """The users most likely to take an item soon. In a test, the champion chooses them."""
    feed = request.app.state.watcher.feed
    overlay: Overlay | None = feed and feed.overlay
    fitted = (overlay.served if overlay else visit.served).fitted
    # Its histories are the same, and what is worked out from them outlasts a change of items.
    base = overlay.base.fitted if overlay else fitted
    name = as_text(asked.item)
    (item,) = known_positions(fitted.log.items, [name], "item").tolist()
    # These change on the event loop, and so are read on it.
    number, edits = (overlay.number, overlay.histories.edits) if overlay else (0, [])

    def found() -> answers.Audience:
        crowds = [Members(fitted.log.users.names, base.crowd)]
        if overlay:
            if _ARRANGED.get(overlay, (None,))[0] != number:
                events = _events(feed.store, overlay.folded, number)
                _ARRANGED[overlay] = number, _live(crowds[0], fitted, overlay, edits, events)
            crowds = _ARRANGED[overlay][1]
        profiler = Profiler(crowds[0].crowd, fitted.model.features)
        users, scores = audience_among(fitted.model, profiler, crowds, item, asked.n, asked.repeats)
        pairs = enumerate(zip(users.tolist(), scores.tolist(), strict=True), 1)
        return {
            "users": [
                {"item": name, "rank": rank, "user": user, "score": score}
                for rank, (user, score) in pairs
            ]
        }

    return await unless_client_leaves(request, asyncio.wrap_future(_FINDER.submit(found)))


def _events(store: Store, first: int, last: int) -> list[Change]:
    """All that were taken, after one change and up to another."""
    events: list[Change] = []
    try:
        while rows := store.taken_between(first, last):
            events += [event for _, event in rows]
            first = rows[-1][0]
    except StoreError:  # whose cause names the database
        raise StoreError("The store's database is down. Ask again later.") from None
    return events


def _live(
    trained: Members, fitted: Fitted, overlay: Overlay, edits: list[Change], events: list[Change]
) -> list[Members]:
    """The model's users but for those who have changed, and those as they are."""
    log = overlay.histories.of_all(fitted, edits, events)
    if not len(log.users):
        return [trained]
    positions = fitted.log.users.positions(log.users)
    changed = Crowd(to_matrix(log), trained.crowd.now, trained.crowd.span)
    return [
        trained._replace(left_out=positions[positions != UNKNOWN]),
        Members(log.users.names, changed),
    ]
