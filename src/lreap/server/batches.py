"""Micro-batching: lists that are asked for at the same moment are worked out together.

Most of one list's cost is the same for a block of users. No timer waits for company: a batch is
whatever has arrived by the time that it starts. A list has the same bits in any batch.
"""

import asyncio
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from lreap.arrays import UNKNOWN, Doubles, Indices, Mask
from lreap.data.matrix import RatingMatrix, indptr_of
from lreap.models.lreap.scorer import LocalScorer
from lreap.ranking.pipeline import top_lists
from lreap.ranking.query import Lists, Query, QueryBatch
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

    @property
    def query(self) -> Query:
        return Query(self.batch.people.between(self.row, self.row + 1), self.batch.controls)


class Batches:
    """For one model and one event loop. Requests with equal controls share a batch."""

    def __init__(self, fitted: Fitted, visible: Mask | None = None) -> None:
        self._fitted, self._visible = fitted, visible
        # Where folding a training user in gives the same bits, they can share a batch with anyone.
        taste = fitted.ranker.taste
        self._mixes = taste is None or isinstance(taste.scorer, LocalScorer)
        self._waiting: dict[object, tuple[list[Any], asyncio.Task[tuple[Query, Lists]]]] = {}

    async def list_for(self, person: str | RatingMatrix, **controls: Any) -> Listed:
        """The list of a training user or a history. The controls must be hashable."""
        is_trained = isinstance(person, str)
        like = self._fitted.matrix if isinstance(person, str) else person
        form = is_trained and not self._mixes, like.times is None, like.starred is None
        key = (form, *controls.values())
        if key not in self._waiting:
            self._waiting[key] = [], asyncio.create_task(self._answer(key, controls))
        people, task = self._waiting[key]
        row = len(people)
        people.append(person)
        query, lists = await asyncio.shield(task)
        listed = lists.items[row] != UNKNOWN
        return Listed(lists.items[row, listed], lists.scores[row, listed], query, row)

    async def _answer(self, key: object, choices: dict[str, Any]) -> tuple[Query, Lists]:
        for _ in range(_TURNS):
            await asyncio.sleep(0)
        fitted, (people, _task) = self._fitted, self._waiting.pop(key)
        if all(isinstance(person, str) for person in people):
            batch = training_users(fitted, people).batch
        else:
            batch = QueryBatch(_stacked([*map(self._history, people)]))
        controls = checked_controls(fitted, **choices)
        if self._visible is not None:
            controls = replace(controls, allowed=controls.allowed & self._visible)
        query = Query(batch, controls)
        if query.controls.n > _QUICK_LENGTH:
            return query, await asyncio.to_thread(top_lists, fitted.ranker, query)
        return query, top_lists(fitted.ranker, query)

    def _history(self, person: str | RatingMatrix) -> RatingMatrix:
        if isinstance(person, str):
            return self._fitted.matrix.take_rows(self._fitted.ratings.users.positions([person]))
        return person


def _stacked(rows: list[RatingMatrix]) -> RatingMatrix:
    """Matrices of one row, with times and marks of stars in all or in none."""
    entries = {
        name: np.concatenate([getattr(row, name) for row in rows])
        for name in ("indices", "values", "times", "starred")
        if getattr(rows[0], name) is not None
    }
    return replace(rows[0], indptr=indptr_of(np.array([*map(len, rows)])), **entries)  # type: ignore[arg-type]
