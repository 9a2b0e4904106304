"""Micro-batching: lists that are asked for at the same moment are worked out together.

Most of one list's cost is the same for a block of users. No timer waits for company: a batch is
whatever has arrived by the time that it starts. A list has the same bits in any batch.
"""

import asyncio
from dataclasses import replace
from typing import Any, NamedTuple

from lreap.arrays import UNKNOWN, Doubles, Indices, Mask
from lreap.models.lreap.scorer import LocalScorer
from lreap.ranking.pipeline import top_lists
from lreap.ranking.query import Controls, Lists, Query
from lreap.recommender.controls import checked_controls
from lreap.recommender.fitted import Fitted
from lreap.recommender.requests import training_users

# Turns of the event loop, of microseconds each, in which requests on their way in can join.
_TURNS = 4
# A list up to this long is made on the event loop, since a thread would only slow it down.
_QUICK_LENGTH = 100


# With the row of each person.
_Answer = tuple[Query, Controls, Lists, dict[int, int]]


class Listed(NamedTuple):
    """One person's list, which was the `row` of a `batch`."""

    items: Indices
    scores: Doubles
    batch: Query
    row: int
    controls: Controls

    @property
    def query(self) -> Query:
        return self.batch.between(self.row, self.row + 1)


class Batches:
    """For one model and one event loop. Requests with equal controls share a batch."""

    def __init__(self, fitted: Fitted, visible: Mask | None = None) -> None:
        self._fitted, self._visible = fitted, visible
        # Where folding a training user in gives the same bits, they can share a batch with anyone.
        taste = fitted.model.rating_model
        self._mixes = taste is None or isinstance(taste.scorer, LocalScorer)
        self._waiting: dict[object, tuple[list[Any], asyncio.Task[_Answer]]] = {}

    async def list_for(self, person: str | Query, **controls: Any) -> Listed:
        """The list of a training user or a history. The controls must be hashable."""
        data = self._fitted.log
        if isinstance(person, str):
            form = not self._mixes, data.times is not None, data.implicit
        else:
            form = False, person.histories.times is not None, person.histories.starred is not None
        key = (form, *controls.values())
        if key not in self._waiting:
            self._waiting[key] = [], asyncio.create_task(self._answer(key, controls))
        people, task = self._waiting[key]
        place = len(people)
        people.append(person)
        query, checked, lists, rows = await asyncio.shield(task)
        row = rows[place]
        listed = lists.items[row] != UNKNOWN
        return Listed(lists.items[row, listed], lists.scores[row, listed], query, row, checked)

    async def _answer(self, key: object, choices: dict[str, Any]) -> _Answer:
        for _ in range(_TURNS):
            await asyncio.sleep(0)
        fitted, (people, _task) = self._fitted, self._waiting.pop(key)
        # Training users come first, since looking them all up costs as much as one.
        order = sorted(range(len(people)), key=lambda at: not isinstance(people[at], str))
        rows = {place: row for row, place in enumerate(order)}
        queries = [person for person in people if not isinstance(person, str)]
        if trained := [person for person in people if isinstance(person, str)]:
            queries.insert(0, training_users(fitted, trained).query)
        query = Query.joined(queries)
        controls = checked_controls(fitted, **choices)
        if self._visible is not None:
            controls = replace(controls, allowed=controls.allowed & self._visible)
        if controls.n > _QUICK_LENGTH:
            lists = await asyncio.to_thread(top_lists, fitted.model, query, controls)
        else:
            lists = top_lists(fitted.model, query, controls)
        return query, controls, lists, rows
