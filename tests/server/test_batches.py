import asyncio

import pytest

from lreap import LreapError
from lreap.recommender.recommender import parts_of
from lreap.recommender.requests import strangers
from lreap.server import batches
from tests.films import USER, film_model


def ask_at_once(requests, cancel=()):
    fitted = parts_of(film_model())

    async def one(waiting, person, controls):
        if isinstance(person, dict):
            person = strangers(fitted, person).query
        listed = await waiting.list_for(person, **controls)
        return list(film_model().items.names[listed.items]), list(listed.scores)

    async def ask():
        waiting = batches.Batches(fitted)
        tasks = [asyncio.create_task(one(waiting, *request)) for request in requests]
        await asyncio.sleep(0)
        for place in cancel:
            tasks[place].cancel()
        return await asyncio.gather(*tasks, return_exceptions=True)

    return asyncio.run(ask())


def test_each_list_of_a_batch_is_the_one_that_its_user_would_get_alone(monkeypatch):
    sizes, top_lists, model = [], batches.top_lists, film_model()

    def noting_the_size(model, query, controls):
        sizes.append(len(query))
        return top_lists(model, query, controls)

    monkeypatch.setattr(batches, "top_lists", noting_the_size)
    kinds = [{"n": 10}, {"n": 101, "block": ("9",)}, {"n": 5, "love": 1, "diversity": 0.5}]
    people = [*list(model.users)[:9], USER, USER, {"9": 5}, {}, {"60": 1, "9": 4}]
    requests = [(person, controls) for person in people for controls in kinds]
    for (person, controls), found in zip(requests, ask_at_once(requests), strict=True):
        recommend = model.recommend_for if isinstance(person, dict) else model.recommend
        expected = recommend(person, **controls)
        assert found == (list(expected["item"]), list(expected["score"]))
    assert sizes == [len(people)] * len(kinds)


@pytest.mark.parametrize("love", [0.5, 7])
def test_a_dropped_or_refused_request_leaves_the_others_answered(love):
    requests = [(USER, {"n": 3, "love": love})] * 2 + [(USER, {"n": 3})]
    _, second, third = ask_at_once(requests, cancel=[0])
    assert isinstance(second, LreapError) == (love > 1)
    assert len(third[0]) == 3
