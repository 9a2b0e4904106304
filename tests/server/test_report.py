"""`lreap report`: its counts against a plain twin, its periods and its intervals."""

import json
import math
import random
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
from click.testing import CliRunner

from lreap.cli.main import main
from lreap.server.experiments import reading
from lreap.server.experiments.periods import latest_period
from lreap.server.experiments.results import results_of
from lreap.server.experiments.sequences import Sample, boundary, is_split_off, lift_of
from lreap.server.live.changes import Change, Credit, erasure, merger, retraction
from lreap.server.live.hashes import Key
from lreap.server.live.store import Store
from tests.server.visitors import DAY, START, daily_samples, fill, lists_of


def run(store, *flags):
    return CliRunner().invoke(main, ["report", "--store", store, *map(str, flags)])


def report(store, *flags):
    result = run(store, "--json", *flags)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout, parse_constant=pytest.fail)


def credit(user, variant="champion", time=START, place=1, share=0.5, list_id=1, fallback=0):
    unit = Key("a store").of_id(str(user))
    return Credit(variant, share, variant[:5], START - DAY, list_id, time, place, fallback, unit)


def event(user, item, kind, time=START, **more):
    return Change("event", str(user), str(item), event=kind, time=time, arrival=time, **more)


def test_counts_equal_a_plain_twin(database, monkeypatch):
    monkeypatch.setattr("lreap.server.experiments.reading.ROWS_AT_ONCE", 97)
    dice, events = random.Random(0), []
    for list_id in range(120):
        user = dice.randrange(-20, 20)
        time = START + dice.randrange(3 * DAY)
        origin = ["champion", "challenger"][user % 2], time
        for place, item in zip([1, 2, 100, None], dice.sample(range(50), 4), strict=True):
            own = credit(user, *origin, place, list_id=2**63 - 1 - list_id, fallback=user % 3 == 0)
            own = own._replace(fallback=int(own.fallback))
            for kind in dice.sample(["impression"] * 3 + ["shown", "click", "order", None], 2):
                more = {"count": dice.choice([None, 1, 3]), "value": dice.choice([None, 2.5])}
                events.append(event(user, item, kind, time, credit=own, **more))
    dice.shuffle(events)
    Store(database).append([events])

    def sums(some):
        kinds = Counter()
        for one in some:
            kinds[one.event] += one.count or 1
        return {
            "impressions": kinds["impression"] + kinds["shown"],
            "clicks": kinds["click"],
            "purchases": kinds["order"],
            "value": sum(one.value or 0 for one in some if one.event == "order"),
        }

    for name, found in report(database)["variants"].items():
        own = [one for one in events if one.credit.variant == name]
        users = {one.user for one in own}
        lists = {one.credit.list_id: one.credit.fallback for one in own}
        items = {one.item for one in own if one.event in ("impression", "shown")}
        expected = sums(own) | {
            "users": len(users),
            "conversion": len({one.user for one in own if one.event == "order"}) / len(users),
            "value_per_user": sums(own)["value"] / len(users),
            "default_share": sum(lists.values()) / len(lists),
            "coverage": len(items) / len({one.item for one in events}),
            "model_age_days": (max(one.time for one in own) - START + DAY) / DAY,
        }
        assert {name: found[name] for name in expected} == expected
        assert [part["place"] for part in found["by_place"]] == [1, 2, 100, None]
        for part in found["by_place"]:
            assert sums([e for e in own if e.credit.place == part["place"]]).items() <= part.items()
        assert [part["day"] for part in found["by_day"]] == [f"2026-01-0{d}" for d in (1, 2, 3)]
        for day, part in enumerate(found["by_day"]):
            assert sums([e for e in own if (e.time - START) // DAY == day]).items() <= part.items()


def test_an_older_sqlite_gives_the_same(sqlite, monkeypatch):
    fill(sqlite, 50, 10)
    expected = report(sqlite)
    monkeypatch.setattr("sqlite3.sqlite_version_info", (3, 31, 1))
    monkeypatch.setattr(reading, "_lists_between", reading._lists_between.__wrapped__)
    assert report(sqlite) == expected


def test_counts_follow_retries_merges_erasures_and_old_age(database):
    """A report reads the tallies of lists, so they must equal the events after any change."""
    store, dice = Store(database), random.Random(0)
    sent, kept = [], {}

    def write():
        user, list_id = dice.randrange(6), dice.randrange(12)
        for place in dice.choices([1, 2, 3], k=4):
            # Several users share a list's id, as they do if it names no user.
            own = credit(user, time=START + list_id, place=place, share=0, list_id=list_id)
            kind = dice.choice(["impression", "impression", "click"])
            facts = {"id": str(len(sent)), "count": dice.choice([None, 2]), "credit": own}
            sent.append(event(user, place, kind, **facts).digested())
            kept[sent[-1].id] = sent[-1]
        store.append([sent[-4:], dice.choices([*kept.values()], k=2)])

    def edit(change, is_gone):
        store.append([[change]])
        for one in [*filter(is_gone, kept.values())]:
            del kept[one.id]

    for step in range(60):
        write()
        some = dice.choice([*kept.values()])
        if step % 10 == 1:
            edit(erasure([], some.user), lambda one, some=some: one.user == some.user)
        elif step % 10 == 3:
            edit(erasure([], some.user, some.item), lambda one, some=some: one[1:3] == some[1:3])
        elif step % 10 == 5:
            edit(retraction([], some.id), lambda one, some=some: one.id == some.id)
        elif step % 10 == 7:
            store.append([[merger([], some.user, into := some.user + "m")]])
            kept |= {e.id: e._replace(user=into) for e in kept.values() if e.user == some.user}
        elif step % 20 == 9:
            store.drop_impressions(START + 4)
            kept = {e.id: e for e in kept.values() if e.credit.list_time >= START + 4}
        if step % 6 == 5:
            found = results_of(reading.read_traffic(store.database)).variants["champion"]
            counts = Counter()
            for one in kept.values():
                counts[one.event, one.credit.place] += one.count or 1
            for part in found["by_place"]:
                assert part["impressions"] == counts.pop(("impression", part["place"]), 0)
                assert part["clicks"] == counts.pop(("click", part["place"]), 0)
            lists = {(one.credit.unit_key, one.credit.list_id) for one in kept.values()}
            assert (found["lists"], found["users"], counts) == (len(lists), len(dict(lists)), {})


def test_a_later_purchase_follows_the_last_click_within_the_window(database):
    store = Store(database)
    clicks = [event(1, item, "click", credit=credit(1, place=item)) for item in (1, 2, 3, 4)]
    clicks.append(event(1, 4, "click", START + 9, credit=credit(1, place=9, list_id=2)))
    store.append([clicks, [event(2, 1, "click", credit=credit(2, "challenger"))]])
    store.append([[merger([], "1", "ann")]])
    delays = {1: 7 * DAY, 2: 7 * DAY + 1, 3: -1, 4: 10, 5: 1}
    store.append([[event("ann", i, "purchase", START + t, value=i) for i, t in delays.items()]])
    champion, challenger = report(database)["variants"].values()
    bought = {part["place"]: part["value"] for part in champion["by_place"] if part["purchases"]}
    assert (bought, champion["conversion"], challenger["purchases"]) == ({1: 1, 9: 4}, 1, 0)
    store.append([[erasure([], "ann")]])
    assert report(database)["variants"]["champion"]["users"] == 0


@pytest.mark.parametrize(
    ("database", "lift", "winner", "advice"),
    [("sqlite", 2, "challenger", "Promote"), ("postgresql", -1, "champion", "Keep the cham")],
    indirect=["database"],
)
def test_the_verdict(database, lift, winner, advice):
    fill(database, 2_000, 600, lift)
    assert report(database)["winner"] == winner
    assert run(database).stdout.startswith(advice)
    assert "too early" in run(database, "--until", "2026-01-01T06:00").stdout


def visits(store, champions, challengers, kinds):
    """Each user is shown an item, and those of the challenger also send `kinds`."""
    events = []
    for user in range(champions + challengers):
        own = credit(user, "champion" if user < champions else "challenger", list_id=user * 2)
        sent = ["impression", *(kinds if user >= champions else [])]
        events += [event(user, 1, kind, credit=own) for kind in sent]
    Store(store).append([events])


def test_a_goal_is_any_kind_and_fewer_dislikes_are_better(sqlite):
    visits(sqlite, 100, 100, ["dislike", "add_to_cart"])
    goals = ["click", "purchase", "Add_To_Cart", "dislike"]
    winners = [report(sqlite, "--goal", goal)["winner"] for goal in goals]
    assert winners == [None, None, "challenger", "champion"]
    assert "'add_to_cart', 'dislike'" in run(sqlite, "--goal", "cart").output
    assert run(sqlite, "--goal", "impression").exit_code == 1


def test_a_split_that_is_off_is_a_warning_and_has_no_winner(sqlite):
    visits(sqlite, 300, 100, ["click"])
    found = report(sqlite)
    assert (found["split_is_off"], found["winner"]) == (True, None)
    assert "the challenger has 25.0% of the users, and its share is 50.0%" in run(sqlite).stdout
    rng = np.random.default_rng(0)
    for taken in (rng.random((100, 3_000)) < 0.1).cumsum(1):
        assert not any(is_split_off(n + 1 - taken[n], taken[n], 0.1) for n in range(0, 3_000, 99))


def test_an_empty_store_and_one_with_no_test(database, tmp_path):
    store = Store(database)
    assert run(database, "-o", tmp_path / "page.html").stdout.startswith("There is nothing")
    shown = [event(1, item, "impression", credit=credit(1, share=0)) for item in range(4)]
    store.append([shown, [event(1, 1, "click", credit=credit(1, share=0)), event(1, 1, "shown")]])
    output = run(database, "-o", tmp_path / "page.html").stdout
    assert "No test is running" in output
    assert "25.00%" in output
    assert "1 impressions in the store have no valid request token" in output
    assert [*report(database)["variants"]] == ["champion"]


def test_bad_input_is_refused_and_loses_nothing(sqlite, tmp_path):
    assert "There is no store" in run(sqlite).output
    Store(sqlite)
    (tmp_path / "mine.html").write_text("<!doctype html>mine")
    assert "holds a web page" in run(sqlite, "-o", tmp_path / "mine.html").output
    bad = ["-o", sqlite], ["--since", "May"], ["--since", "2026-02-01", "--until", "2026-01-01"]
    assert [run(sqlite, *flags).exit_code for flags in bad] == [2, 2, 2]


def test_the_command_needs_no_serve_extra(sqlite, tmp_path):
    fill(sqlite, 10, 5)
    code = "import sys; sys.modules.update(fastapi=None, starlette=None, pydantic=None); "
    code += "from lreap.cli.main import main; main()"
    flags = ["report", "--store", sqlite, "-o", tmp_path / "page.html"]
    assert subprocess.run([sys.executable, "-c", code, *flags], check=False).returncode == 0


A, B = ("a", -9), ("b", -8)
FIRST = 100, 0.5, A, B


@pytest.mark.parametrize(
    ("stretches", "first", "count"),
    [
        (
            [FIRST, (100, 0.5, ("a2", 99), ("b2", 100)), (100, 0.5, ("a3", 199), ("b3", 200))],
            0,
            300,
        ),
        ([(100, 0.5, A, A), (100, 0.5, ("a2", 99), ("a2", 100))], 0, 200),
        ([FIRST, (2_000, 0, A), FIRST], 0, 200),
        ([FIRST, (100, 0.2, A, B)], 100, 100),
        ([FIRST, (100, 0.2, A, B), FIRST], 200, 100),
        ([FIRST, (100, 0.5, A, ("c", 100))], 100, 100),
        ([FIRST, (100, 0.5, ("b", 100), B)], 100, 100),
        ([FIRST, (100, 0.5, ("b", 100), ("c", 50))], 100, 100),
        ([FIRST, (100, 0.5, ("b", 100), B), (100, 0.5, ("b", 100), ("c", 200))], 200, 100),
        ([FIRST, (100, 0.5, ("b", 100), B), (100, 0.5, ("a", 200), B)], 200, 100),
        (
            [FIRST, (100, 0.5, ("a2", 99), ("b2", 100)), (100, 0.5, ("a2", 99), ("c", 200))],
            200,
            100,
        ),
        ([FIRST, (4_000, 0, A)], 100, 4_000),
        ([FIRST, (4_000, 0, A), FIRST], 4_100, 100),
    ],
)
@pytest.mark.parametrize("fits", [True, False])
def test_updates_keep_a_test_and_any_other_change_begins_one(stretches, first, count, fits):
    chosen = latest_period(lists_of(*stretches, fits=fits), None, None).chosen
    assert (chosen.argmax(), chosen.sum()) == (first, count)


def test_an_earlier_test_can_be_asked_for():
    lists = lists_of(FIRST, (100, 0.5, ("b", 100), ("c", 100)))
    until = latest_period(lists, None, None).earlier_test + 1
    assert latest_period(lists, None, until).chosen.tolist() == [True] * 100 + [False] * 100
    assert latest_period(lists, 50, None).chosen.sum() == 150


def test_the_interval_is_as_wide_as_a_bootstrap_of_users_says():
    rng = np.random.default_rng(0)
    shown = rng.integers(1, 200, (2, 4_000))
    clicks = rng.binomial(shown, rng.uniform(0, 0.2, shown.shape))
    lift = lift_of(*map(Sample, clicks, shown))
    draws = rng.poisson(1, (400, *shown.shape))
    rates = (draws * clicks).sum(2) / (draws * shown).sum(2)
    reach = boundary(8_000) * (rates[:, 1] / rates[:, 0]).std()
    assert (lift.high - lift.low) / 2 == pytest.approx(reach, rel=0.1)
    # The paper's bound, at the variance of one and the mixture that is tuned for 5,000.
    rho = math.sqrt((-2 * math.log(0.05) + math.log(1 - 2 * math.log(0.05))) / 5_000)
    spread = 800 * rho**2 + 1
    radius = math.sqrt(2 * spread / (800 * rho) ** 2 * math.log(math.sqrt(spread) / 0.05))
    assert boundary(800) / math.sqrt(800) == pytest.approx(radius)


def test_daily_looks_at_equal_models_seldom_find_a_winner():
    rng, wrong = np.random.default_rng(0), 0
    for _ in range(100):
        lifts = [lift_of(*samples) for samples in daily_samples(rng, 2_000, 0.1, 0, days=14)]
        wrong += any(lift and not lift.low <= 0 <= lift.high for lift in lifts)
    assert wrong <= 6
