"""Tokens that credit events to lists, and a challenger for a share of the users."""

import shutil

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

import lreap
from lreap.cli.main import main
from lreap.server.access import Access
from lreap.server.live.exporting import exported
from lreap.server.live.store import Store
from lreap.server.live.tokens import MOST_PLACES, Origin, Tokens
from lreap.server.variants import variant_of
from tests.postgres import connected
from tests.processes import wait_for
from tests.server.conftest import client_of
from tests.server.test_live import post
from tests.server.test_report import report
from tests.server.test_store_facts import fitted

pytestmark = pytest.mark.usefixtures("look_often")
ORIGIN = Origin("challenger", 0.1, "0123456789ab01234567", 1.7e9)
USERS = [f"visitor-{at}" for at in range(30)]


@pytest.fixture
def model_file(tmp_path):
    fitted().save(tmp_path / "shop.lreap")
    return tmp_path / "shop.lreap"


def list_of(client, user):
    asked = {"user": user, "unknown": "fallback"}
    return client.get("/recommend", params=asked).raise_for_status().json()


def rows(database, columns):
    with connected(database) as connection:
        return connection.execute(f"SELECT {columns} FROM lreap_changes ORDER BY number").fetchall()


@given(st.integers(0, 60), st.characters(codec="utf-8"), st.text(st.characters(codec="utf-8")))
def test_a_changed_token_credits_nothing(place, letter, text):
    tokens = Tokens("a store")
    token = tokens.issued(ORIGIN, "ann", ["x", "y"], False)
    assert tokens.credit(token, "ann", "y")[:4] == ORIGIN
    changed = token[:place] + letter + token[place + 1 :]
    # Base64 has two spellings of its last two letters.
    if {letter, token[place]} not in ({letter}, {"-", "+"}, {"_", "/"}):
        assert tokens.credit(changed, "ann", "y") is None
    assert tokens.credit(text, "ann", "y") is None


def test_a_long_list_credits_its_later_items_with_no_place():
    tokens, items = Tokens("a store"), [*map(str, range(1_000))]
    token = tokens.issued(ORIGIN, None, items, False)
    places = [tokens.credit(token, "anyone", items[at]).place for at in (MOST_PLACES - 1, -1)]
    assert (places, len(token) < 1_000) == ([MOST_PLACES, None], True)


def test_events_are_credited_to_their_list_and_place(start, database, tmp_path):
    client, other = start(database), start(database)
    known, new = list_of(client, "u0"), list_of(client, "new")
    similar = client.get("/similar?item=i0").json()
    foreign = list_of(start(str(tmp_path / "other.db")), "u0")
    assert rows(database, "kind") == []

    def answer(reply, user, place=2, **more):
        item = reply["items"][place - 1]["item"]
        return {"user": user, "item": item, "request": reply["request"], "event": "click"} | more

    shown = answer(known, "u0", event="impression")
    reply = post(other, shown, answer(known, "u0", 3), answer(new, "new"), answer(similar, "u1"))
    assert reply == {"stored": 4, "repeated": 0, "unknown_kinds": ["click"]}
    wrong = [answer(known, "u1"), answer(foreign, "u0"), answer(known, "u0", item="i0")]
    assert post(other, *wrong, shown | {"request": "forged"})["uncredited"] == 4
    version = client.get("/model").json()["sha256"][:12]
    credited = [("champion", version, *facts) for facts in [(2, 0), (3, 0), (2, 1), (2, 0)]]
    stored = rows(database, "variant, substr(model, 1, 12), place, fallback")
    assert stored == credited + [(None,) * 4] * 4
    assert known["model"] == report(database)["variants"]["champion"]["model"] == version
    assert {*next(exported(Store(database)))["model"].dropna()} == {version}
    lists = rows(database, "list_id")
    assert lists[0] == lists[1] != lists[2]
    assert Store(database).drop_impressions(4e9) == 2
    assert rows(database, "variant") == [(None,)] * 6


def test_a_share_of_the_users_gets_the_challenger_and_a_larger_one_keeps_them():
    tenth, half = (
        {user for user in range(10_000) if variant_of(str(user), share) == "challenger"}
        for share in (0.1, 0.5)
    )
    assert tenth < half
    assert (len(tenth), len(half)) == pytest.approx((1_000, 5_000), abs=100)
    # Another release must not move users in the middle of a test.
    assert sorted(tenth)[:5] == [2, 3, 21, 24, 46]


def test_users_keep_their_variant_while_either_file_is_replaced(model_file, sqlite, tmp_path):
    def served(client):
        return {(u, (reply := list_of(client, u))["variant"], reply["model"]) for u in USERS}

    def versions(client):
        return {variant: model for _, variant, model in served(client)}

    challenger = tmp_path / "new.lreap"
    fitted(("u9", "only-here", 5, 1e9)).save(challenger)
    shutil.copy(model_file, tmp_path / "old.lreap")
    started = [client_of(model_file, Access(), sqlite, challenger, 0.5) for _ in range(2)]
    with started[0] as client, started[1] as other:
        before, first = served(client), versions(client)
        assert served(other) == before
        assert len({*first.values()}) == 2
        for user, variant, _ in before:
            reply = list_of(client, user)
            listed = [entry["item"] for entry in reply["items"]]
            assert ("only-here" in listed) == (variant == "challenger")
            post(other, {"user": user, "item": "i1", "rating": 3, "request": reply["request"]})
            assert "i1" not in [entry["item"] for entry in list_of(client, user)["items"]]
        assert {*rows(sqlite, "user_id, variant, substr(model, 1, 12)")} == before
        assert {*rows(sqlite, "share")} == {(0.5,)}

        shutil.copy(challenger, model_file)
        wait_for(lambda: versions(client)["champion"] == first["challenger"])
        shutil.copy(tmp_path / "old.lreap", challenger)
        wait_for(lambda: versions(client)["challenger"] == first["champion"])
        assert {one[:2] for one in served(client)} == {one[:2] for one in before}


@pytest.mark.parametrize(
    "flags",
    ["--share 0.1", "--challenger b", "--challenger b --share 10", "--challenger b --share nan"],
)
def test_a_test_needs_a_challenger_and_a_share(model_file, flags):
    result = CliRunner().invoke(main, ["serve", str(model_file), *flags.split()])
    assert (result.exit_code, "--share" in result.stderr) == (2, True)


def test_only_the_main_key_opens_the_dashboard_and_a_password_opens_nothing_else(start, database):
    client = start(database, key="main", list_key="lists")

    def status(path="/dashboard", **options):
        return client.get(path, **options).status_code

    assert status(headers={"Authorization": "Bearer main"}) == status(auth=("", "main")) == 200
    assert status(headers={"Authorization": "Bearer lists"}) == status(auth=("", "lists")) == 403
    assert status() == status(auth=("main", "")) == status("/model", auth=("", "main")) == 401
    assert status(headers={"Authorization": "Basic a"}) == 401
    assert status("/dashboard?goal=nothing", auth=("", "main")) == 422
    assert start().get("/dashboard").status_code == 409


def run_on(store, paths, kinds):
    """Each user is shown a list. Those of a variant in `kinds` also send that kind."""
    with client_of(paths[0], Access(), store, paths[1], 0.5) as client:
        for user in range(100):
            reply = list_of(client, f"visitor-{user}")
            facts = {"user": f"visitor-{user}", "item": reply["items"][0]["item"]}
            sent = ["impression", *kinds.get(reply["variant"], [])]
            post(client, *(facts | {"event": kind, "request": reply["request"]} for kind in sent))
    found = report(store)
    return found["winner"], sum(own["impressions"] for own in found["variants"].values())


@pytest.mark.parametrize("replaced", [[0, 1], [0]])
def test_new_fits_begin_a_test_and_their_updates_do_not(model_file, sqlite, tmp_path, replaced):
    paths = model_file, tmp_path / "new.lreap"
    fitted(("x", "i1", 5, 1)).save(paths[1])
    assert run_on(sqlite, paths, {"challenger": ["click"]}) == ("challenger", 100)
    for at in replaced:
        fitted((f"y{at}", f"i{at + 2}", 5, 1)).save(paths[at])
    assert run_on(sqlite, paths, {}) == (None, 100)
    for done, path in enumerate(reversed(paths), 2):
        lreap.load(path).update([("z", "i1", 5, 2)]).save(path)
        assert run_on(sqlite, paths, {}) == (None, 100 * done)


def test_a_second_test_after_a_promotion_has_none_of_the_first(model_file, database, tmp_path):
    new = tmp_path / "new.lreap"

    def run_test(extra_row, kinds):
        fitted(extra_row).save(new)
        with client_of(model_file, Access(), database, new, 0.5) as client:
            for user in USERS:
                reply = list_of(client, user)
                facts = {"user": user, "item": reply["items"][0]["item"]}
                sent = [facts | {"event": kind, "request": reply["request"]} for kind in kinds]
                sent = [one | {"id": f"{extra_row}{user}{at}"} for at, one in enumerate(sent)]
                post(client, *sent)
                post(client, *sent)
        variants = report(database)["variants"].values()
        return [sum(own[name] for own in variants) for name in ("users", "impressions", "clicks")]

    assert run_test(("x", "i1", 5, 1), ["impression", "click"]) == [30, 30, 30]
    shutil.copy(new, model_file)
    assert run_test(("y", "i2", 5, 1), ["impression"]) == [30, 30, 0]
