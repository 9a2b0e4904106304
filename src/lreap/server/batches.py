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
        self._waiting: dict[
            object, tuple[list[Any], asyncio.Task[tuple[Query, Controls, Lists]]]
        ] = {}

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
        row = len(people)
        people.append(person)
        query, checked, lists = await asyncio.shield(task)
        listed = lists.items[row] != UNKNOWN
        return Listed(lists.items[row, listed], lists.scores[row, listed], query, row, checked)

    async def _answer(self, key: object, choices: dict[str, Any]) -> tuple[Query, Controls, Lists]:
        for _ in range(_TURNS):
            await asyncio.sleep(0)
        fitted, (people, _task) = self._fitted, self._waiting.pop(key)
        if all(isinstance(person, str) for person in people):
            query = training_users(fitted, people).query
        else:
            query = Query.joined([*map(self._query, people)])
        controls = checked_controls(fitted, **choices)
        if self._visible is not None:
            controls = replace(controls, allowed=controls.allowed & self._visible)
        if controls.n > _QUICK_LENGTH:
            return (
                query,
                controls,
                await asyncio.to_thread(top_lists, fitted.model, query, controls),
            )
        return query, controls, top_lists(fitted.model, query, controls)

    def _query(self, person: str | Query) -> Query:
        return training_users(self._fitted, person).query if isinstance(person, str) else person
