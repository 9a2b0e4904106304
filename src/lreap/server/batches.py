"""Lists that are asked for at the same moment, worked out together.

Most of one list's cost is the same for a block of users. No timer waits for company: a batch is
whatever has arrived by the time that it starts. A list has the same bits in any batch.
"""

import asyncio
from typing import Any, TypeAlias

from lreap.arrays import UNKNOWN
from lreap.ranking.pipeline import top_lists
from lreap.ranking.query import Query
from lreap.recommender.controls import checked_controls
from lreap.recommender.fitted import Fitted
from lreap.recommender.recommender import SingleList

# Turns of the event loop, of microseconds each, in which requests on their way in can join.
_TURNS = 4

_Key: TypeAlias = tuple[tuple[str, Any], ...]
_Batch: TypeAlias = list[tuple[str, "asyncio.Future[SingleList]"]]


class Batches:
    """For one model and one event loop. Requests with equal controls share a batch."""

    def __init__(self, fitted: Fitted) -> None:
        self._fitted = fitted
        self._waiting: dict[_Key, _Batch] = {}

    def list_for(self, user: str, controls: dict[str, Any]) -> "asyncio.Future[SingleList]":
        """The list of a known user, given hashable keywords of `checked_controls`."""
        loop, key = asyncio.get_running_loop(), tuple(controls.items())
        batch = self._waiting.get(key)
        if batch is None:
            batch = self._waiting[key] = []
            self._answer_after(_TURNS, key, batch)
        future = loop.create_future()
        batch.append((user, future))
        return future

    def _answer_after(self, turns: int, key: _Key, batch: _Batch) -> None:
        if turns:
            asyncio.get_running_loop().call_soon(self._answer_after, turns - 1, key, batch)
        else:
            self._answer(key, batch)

    def _answer(self, key: _Key, batch: _Batch) -> None:
        self._waiting.pop(key, None)
        batch = [(user, future) for user, future in batch if not future.cancelled()]
        fitted = self._fitted
        try:
            people = fitted.batch(fitted.ratings.users.positions(user for user, _ in batch))
            lists = top_lists(fitted.ranker, Query(people, checked_controls(fitted, **dict(key))))
        except Exception as error:  # each request reports it
            for _, future in batch:
                future.set_exception(error)
            return
        for (_, future), items, scores in zip(batch, lists.items, lists.scores, strict=True):
            listed = items != UNKNOWN
            names = fitted.ratings.items.names[items[listed]]
            future.set_result(SingleList(names, scores[listed], False, 0))
