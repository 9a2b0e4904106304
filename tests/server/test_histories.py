"""Serving a model whose users are in a folder of histories."""

import shutil

import httpx

import lreap
from tests.processes import running_server, wait_for
from tests.ranking.logs import fit, items, shop_log


def test_a_server_looks_users_up_and_folds_the_store_into_the_folder(tmp_path):
    path, folder, log = tmp_path / "m.lreap", tmp_path / "h", tmp_path / "log"
    model = fit(shop_log(), lreap.LREAP(ranker_lists=0, steps=2), histories=folder)
    model.save(path)
    flags = "--histories", folder, "--store", tmp_path / "live.db", "--update-every", "0.5s"
    with (
        running_server(log, "serve", path, *flags) as server,
        httpx.Client(base_url=server.url, trust_env=False) as client,
    ):

        def listed(user):
            return [each["item"] for each in client.get(f"/recommend?user={user}").json()["items"]]

        assert listed("u1") == items(model.recommend("u1"))
        first = listed("u1")[0]
        event = {"user": "u1", "item": first, "event": "purchase"}
        assert client.post("/feedback", json={"events": [event]}).is_success
        assert first not in listed("u1")
        wait_for(lambda: "Switched" in log.read_text())
        assert first not in listed("u1")
    assert first in lreap.load(path, folder).ratings_of("u1")["item"].tolist()
    assert "Traceback" not in log.read_text()


def test_a_promoted_copy_and_its_original_are_both_updated_and_start_again(tmp_path):
    path, new, folder = tmp_path / "m.lreap", tmp_path / "new.lreap", tmp_path / "h"
    fit(shop_log(), lreap.LREAP(ranker_lists=0, steps=2), histories=folder).save(new)
    shutil.copy(new, path)
    log = tmp_path / "log"
    flags = "--histories", folder, "--store", tmp_path / "live.db", "--update-every", "0.5s"
    with (
        running_server(log, "serve", path, *flags, "--challenger", new, "--share", "0.5") as server,
        httpx.Client(base_url=server.url, trust_env=False) as client,
    ):
        event = {"user": "newcomer", "item": "a1", "event": "purchase"}
        assert client.post("/feedback", json={"events": [event]}).is_success
        wait_for(lambda: log.read_text().count("Switched") >= 2 or "failed" in log.read_text())
    assert "failed" not in log.read_text()
    for each in (path, new):
        assert lreap.load(each, folder).ratings_of("newcomer")["item"].tolist() == ["a1"]
