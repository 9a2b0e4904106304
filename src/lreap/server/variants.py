"""The champion and any challenger: who gets which, and what each list says of its origin."""

import asyncio
import hashlib
import secrets
from functools import lru_cache
from typing import NamedTuple

from lreap.data.log import EventLog
from lreap.data.vocabulary import as_text
from lreap.server.live.histories import History
from lreap.server.live.tokens import CHALLENGER, CHAMPION, Origin, Tokens
from lreap.server.served import Served
from lreap.server.watcher import ModelWatcher

_tokens_of = lru_cache(maxsize=8)(Tokens)


class Visit(NamedTuple):
    """What one request is answered from. `history` is None if the model has all of it."""

    served: Served
    user: str | None
    history: History | None
    origin: Origin
    tokens: Tokens


def variant_of(user: str, share: float) -> str:
    """By the id alone. So all servers agree, and a larger share keeps those whom it had."""
    digest = hashlib.blake2b(user.encode(), digest_size=6, person=b"variant").digest()
    return CHALLENGER if int.from_bytes(digest) < share * 2**48 else CHAMPION


class Variants:
    """Writes go through the champion's link to the store, and each variant reads by its own."""

    def __init__(
        self, champion: ModelWatcher, challenger: ModelWatcher | None = None, share: float = 0
    ) -> None:
        self.champion = champion
        self.watchers = {CHAMPION: champion} | ({CHALLENGER: challenger} if challenger else {})
        self.share = share if challenger else 0
        # With no store, no token is ever read.
        self._identity = secrets.token_hex(16)

    @property
    def is_ready(self) -> bool:
        return all(watcher.ready.is_set() for watcher in self.watchers.values())

    @property
    def tokens(self) -> Tokens:
        feed = self.champion.feed
        return _tokens_of(feed.store.identity if feed else self._identity)

    @property
    def logs(self) -> list[EventLog]:
        return [watcher.latest.fitted.log for watcher in self.watchers.values()]

    async def watch(self) -> None:
        await asyncio.gather(*(watcher.watch() for watcher in self.watchers.values()))

    async def visit(self, user: str | None) -> Visit:
        """A request that names no user gets the champion, and is no part of a test."""
        user = None if user is None else as_text(user)
        share = 0 if user is None else self.share
        variant = variant_of(user or "", share) if share else CHAMPION
        served, histories = await self.watchers[variant].current([] if user is None else [user])
        origin = Origin(variant, share, served.version_and_fit, served.written)
        return Visit(served, user, histories[0] if histories else None, origin, self.tokens)
