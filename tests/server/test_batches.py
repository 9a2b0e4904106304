import asyncio

import pytest

from lreap import LreapError
from lreap.recommender.recommender import parts_of, single_list
from lreap.server import batches
from tests.films import USER, film_model


def ask_at_once(requests, cancel=()):
    async def ask():
        waiting = batches.Batches(parts_of(film_model()))
        futures = [waiting.list_for(user, controls) for user, controls in requests]
        for place in cancel:
            futures[place].cancel()
        return await asyncio.gather(*futures, return_exceptions=True)

    return asyncio.run(ask())


def test_each_list_of_a_batch_is_the_one_that_its_user_would_get_alone(monkeypatch):
    sizes, top_lists = [], batches.top_lists

    def noting_the_size(fitted, audience, controls):
        sizes.append(len(audience))
        return top_lists(fitted, audience, controls)

    monkeypatch.setattr(batches, "top_lists", noting_the_size)
    monkeypatch.setattr(batches, "block_size", lambda fitted: 8)
    kinds = [{"n": 10}, {"n": 100, "min_ratings": 200}, {"n": 5, "love": 1, "diversity": 0.5}]
    users = [*list(film_model().users)[:9], USER, USER]
    requests = [(user, controls) for user in users for controls in kinds]
    for (user, controls), found in zip(requests, ask_at_once(requests), strict=True):
        expected = single_list(film_model(), user, **controls)
        assert list(found.items) == list(expected.items)
        assert list(found.scores) == list(expected.scores)
    assert sorted(sizes) == [3, 3, 3, 8, 8, 8]


@pytest.mark.parametrize("love", [0.5, 7])
def test_a_dropped_or_refused_request_leaves_the_others_answered(love):
    requests = [(USER, {"n": 3, "love": love})] * 2 + [(USER, {"n": 3})]
    _, second, third = ask_at_once(requests, cancel=[0])
    assert isinstance(second, LreapError) == (love > 1)
    assert len(third.items) == 3
