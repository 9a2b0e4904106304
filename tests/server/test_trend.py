"""What live events do to the lists of everybody else."""

from functools import cache

import pytest

from lreap.data.synthetic import demo_ratings
from lreap.recommender.estimators import algorithm_named
from tests.films import film_model
from tests.processes import wait_for
from tests.server.test_live import items, post
from tests.server.trends import Shop, figures

pytestmark = pytest.mark.usefixtures("look_often")


@cache
def trending_model():
    return algorithm_named("trending").fit(demo_ratings()[0], threads=1)


@pytest.mark.parametrize("model", [film_model, trending_model])
def test_one_user_is_no_trend_and_thirty_are(model, tmp_path):
    found = figures(Shop(model(), tmp_path))
    assert max(found.repeater, found.flooder) <= found.ordinary
    assert found.place_after_one == found.place_before > 5 * found.place_after_thirty
    assert found.left_after_forgetting == 0


def test_a_served_trend_follows_events_and_erasures(start, model_file, sqlite):
    def default_list(client):
        return client.post("/recommend", json={"ratings": {}, "n": 100}).json()["items"]

    trending_model().save(model_file)
    client = start(sqlite)
    before = default_list(client)
    obscure = items(client, user="nobody", unknown="fallback", n=1000)[-1]
    for fan in range(30):
        post(client, {"user": f"fan-{fan}", "item": obscure, "rating": 5})
    # A new worker takes them all at once.
    after = default_list(start(sqlite))
    assert obscure in [entry["item"] for entry in after]
    wait_for(lambda: default_list(client) == after)
    for fan in range(30):
        client.delete(f"/users?user=fan-{fan}").raise_for_status()
    wait_for(lambda: default_list(client) == before)
