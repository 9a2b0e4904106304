"""`personal-popularity` and `covisit`, against plain counting."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest

import lreap

COLUMNS = ["user", "item", "time", "session"]


def shopping(seed):
    random = np.random.default_rng(seed)
    rows = [
        (f"u{user}", f"i{item}", 10**9 + 1000 * visit + random.integers(2), f"s{user}-{visit}")
        for user in range(12)
        for visit in range(random.integers(1, 6))
        for item in random.integers(15, size=random.integers(3, 7))
    ]
    return pd.DataFrame(rows, columns=COLUMNS)


@pytest.mark.parametrize("visit", ["session", "time"])
@pytest.mark.parametrize("seed", range(3))
def test_own_items_come_by_visits_and_then_by_users(seed, visit):
    table = shopping(seed)[COLUMNS[: COLUMNS.index(visit) + 1]]
    model = lreap.PersonalPopularity().fit(table, implicit=True)
    users = table.groupby("item").user.nunique()
    for user, own in table.groupby("user"):
        visits = own.groupby("item")[visit].nunique()
        keys = [(visits.get(item, 0), users[item]) for item in model.recommend(user, 15).item]
        assert keys == sorted(((visits.get(item, 0), n) for item, n in users.items()), reverse=True)


@pytest.mark.parametrize("visit", ["session", "time", "user"])
@pytest.mark.parametrize("seed", range(3))
def test_covisit_is_a_plain_count_of_shared_sessions(seed, visit):
    table = shopping(seed)
    table = table[COLUMNS[: max(COLUMNS.index(visit) + 1, 2)]]
    users = table.groupby("item").user.nunique()
    links = Counter()
    for _, own in table.groupby("user"):
        visits = own.groupby("item")[visit].nunique()
        for items in own.groupby(visit).item.unique():
            for source in items:
                for target in set(items) - {source}:
                    links[source, target] += (
                        len(items) ** -0.5 / visits[source] / (users[source] + 5)
                    )
    model = lreap.Covisit().fit(table, implicit=True)
    own = table[table.user == "u0"]
    lasts = (own if "time" in own else own.assign(time=0)).groupby("item").time.max()
    votes = 1 / lasts.rank(method="dense", ascending=False)
    expected = [sum(vote * links[own, item] for own, vote in votes.items()) for item in model.items]
    np.testing.assert_allclose(model.predict_matrix(["u0"])[0], expected, atol=1e-6)


def test_an_item_votes_for_its_nearest_neighbours_alone():
    def votes(neighbours):
        model = lreap.Covisit(neighbours=neighbours).fit(shopping(0), implicit=True)
        return model.recommend_for({"i1": None}, 14).score.to_numpy()

    np.testing.assert_allclose(votes(3), [*votes(200)[:3], *[0] * 11], atol=1e-6)


@pytest.mark.parametrize("algorithm", [lreap.PersonalPopularity(), lreap.Covisit()], ids=repr)
def test_many_events_of_one_user_weigh_as_one_in_the_lists_of_others(algorithm):
    def scores(visits):
        rows = [("fan", item, 10**9 + n, f"f{n}") for n in range(visits) for item in ("i1", "odd")]
        table = pd.concat([shopping(0), pd.DataFrame(rows, columns=COLUMNS)])
        return algorithm.fit(table, implicit=True).predict_matrix([f"u{n}" for n in range(12)])

    np.testing.assert_allclose(scores(1), scores(300), atol=1e-6)
