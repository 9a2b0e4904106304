"""Simulated visitors, for the tests and the benchmark of reports."""

import numpy as np
import pandas as pd

from lreap.server.experiments.sequences import Sample
from lreap.server.live import tallies
from lreap.server.live.statements import IS_BETWEEN
from lreap.server.live.store import Store
from tests.postgres import connected

START = 1_767_225_600  # 2026-01-01
DAY = 86_400
PLACES = 10


def daily_samples(rng, users, share, lift, days=28):
    """After each day, both variants' clicks and impressions so far.

    Activity and taste for clicking are log-normal: the busiest 1% see about 23% of the lists.
    """
    activity = rng.lognormal(0, 1.75, users) * 0.05
    is_challenger = rng.random(users) < share
    chance = np.minimum(rng.lognormal(0, 0.8, users) * 0.02, 0.5) * (1 + lift * is_challenger)
    shown = rng.poisson(activity, (days, users)) * PLACES
    clicks = rng.binomial(shown, chance)
    for so_far in zip(clicks.cumsum(0), shown.cumsum(0), strict=True):
        arms = ~is_challenger & (so_far[1] > 0), is_challenger & (so_far[1] > 0)
        yield [Sample(*(sums[arm] for sums in so_far)) for arm in arms]


def lists_of(*stretches, fits=True):
    """Each is a count of lists, their share, and the (version, written) of each variant.

    A list is served each second, and every other one in a test is the challenger's. A
    version's first letter is its fit.
    """
    rows = [
        (bool(share and at % 2), share, *files[bool(share and at % 2)])
        for count, share, *files in stretches
        for at in range(count)
    ]
    lists = pd.DataFrame(rows, columns=["is_challenger", "share", "model", "model_time"])
    return lists.assign(time=lists.index, fit=lists["model"].str[0] if fits else "")


def fill(location, lists, users, lift=0.2, share=0.5, days=28):
    """Make a store with ten impressions of each list, and clicks and purchases.

    The events are made in SQL, which is quicker, and then tallied as a write tallies them.
    """
    store = Store(location)
    numbers = "WITH RECURSIVE n(i) AS (SELECT {} UNION ALL SELECT i + 1 FROM n WHERE i < {})"
    dice = "abs(random() % 100000) / 1e5" if store.is_local else "random()"
    first = "CAST(0 AS BIGINT)"
    statement = f"""
        {numbers.format(first, lists - 1)},
        p(place) AS (VALUES {", ".join(f"({at + 1})" for at in range(PLACES))}),
        k(step, event) AS (VALUES (0, 'impression'), (1, 'click'), (2, 'purchase')),
        l AS (SELECT i, (i * 7919 % {users}) * (i * 104729 % 1009) / 1009 AS u FROM n),
        r AS (
            SELECT i, u, place, step, event, {START} + i * {days * DAY} / {lists} AS t,
                (u * 31 + i * 7 + place * 613) % 20000 AS item, u * 37 % 100 < {share * 100} AS new
            FROM l CROSS JOIN k CROSS JOIN p
            WHERE step = 0 OR {dice} * (place + 2) < (CASE step WHEN 1 THEN 0.2 ELSE 0.02 END)
                * (CASE WHEN u * 37 % 100 < {share * 100} THEN {1 + lift} ELSE 1 END)
        )
        INSERT INTO lreap_changes (
            number, kind, user_id, item_id, event, time, arrival, value, user_key, item_key,
            variant, share, model, model_time, list_id, list_time, place, fallback, unit_key
        )
        SELECT {START * 10**6} + i * 30 + step * 10 + place, 'event', 'visitor-' || u,
            'item-' || item, event, t + 0.5, t + 0.5, CASE step WHEN 2 THEN 19.5 END,
            {2**62} + u, {2**62} + item, CASE WHEN new THEN 'challenger' ELSE 'champion' END,
            {share}, CASE WHEN new THEN '9f2c41d07be3' ELSE '03ab77e15c90' END, {START - DAY},
            {2**61} + i * 1000000007, t, place, CASE WHEN u % 9 = 0 THEN 1 ELSE 0 END, {2**62} + u
        FROM r"""
    with connected(location) as connection:
        connection.execute(statement)
    with store.database.transaction() as cursor:
        for first in range(START * 10**6, START * 10**6 + 30 * lists, 30_000):
            events = tallies.credited(cursor, IS_BETWEEN, first=first, last=first + 30_000)
            tallies.add(cursor, events)
