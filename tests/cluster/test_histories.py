"""Logs that the workers read, and that stay in a folder."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import lreap
from lreap.recommender.recommender import parts_of
from tests.cluster.probes import kill_a_worker
from tests.cluster.test_commands import output, run
from tests.ranking.logs import LOGS, fit, pairs

QUICK = lreap.LREAP(anchors=2, hidden=2, steps=3, validation=False, ranker_lists=0)


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def in_files(log):
    """A pattern for three files, each of which has events of all users."""
    for number in range(3):
        log[number::3].to_parquet(f"log-{number}.parquet", index=False)
    return "log-*.parquet"


def test_the_workers_fit_what_one_process_does(client):
    source = in_files(LOGS["grocer"]())
    options = {"model": QUICK, "implicit": True}
    here = fit(source, histories="here", **options)
    there = fit(source, histories="there", client=client, **options)
    assert parts_of(there).apart.manifest == parts_of(here).apart.manifest
    ours, theirs = (parts_of(model).model.ranker.sources for model in (here, there))
    for exact in (
        lambda sources: sources["als"].factors.spectrum,
        lambda sources: sources["ease"].head.units,
        lambda sources: sources["own"].traits,
        lambda sources: sources["trend"].trend.decayed[0],
    ):
        np.testing.assert_allclose(exact(theirs), exact(ours), 0.01, 1e-4)
    expected = pairs(pd.concat(here.recommend_all()))
    there.save_lists("lists", client=client)
    assert len(pairs(pd.read_parquet("lists")) & expected) > 0.95 * len(expected)


def test_a_worker_that_is_killed_changes_nothing(client):
    source = in_files(LOGS["films"]())
    stages = {"Sorting events by user", "lreap"}

    def kill(stage, done, total):
        if stage in stages:
            stages.remove(stage)
            client.wait_for_workers(2, timeout=180)
            kill_a_worker(client)

    for name, progress in (("whole", None), ("broken", kill)):
        model = QUICK.fit(source, histories=name, client=client, progress=progress, interest=False)
        model.save(f"{name}.lreap")
    assert not stages
    assert Path("broken.lreap").read_bytes() == Path("whole.lreap").read_bytes()


def test_fit_update_and_lists_by_command(address):
    log = LOGS["shop"]()
    where = "--histories", Path("h").absolute().as_uri(), "--cluster", address
    source = Path(in_files(log)).absolute().parent.as_uri() + "/log-*.parquet"
    output("fit --implicit -o m.lreap --set ranker_lists=0 --set steps=2", source, *where)
    before = {*Path("h").iterdir()}
    Path("more.csv").write_text("user,item,time,event\nnewcomer,novelty,1800000000,wish\n")
    output("update m.lreap more.csv --forget u13 -o m.lreap", *where)
    assert 1 <= len({*Path("h").iterdir()} - before) <= 2
    output("recommend m.lreap --all -o lists.parquet", *where)
    assert {*pd.read_parquet("lists.parquet")["user"]} == {*log["user"], "newcomer"} - {"u13"}
    assert "novelty" in lreap.load("m.lreap").items


def test_a_bad_row_is_reported_as_it_is_locally(address):
    rows = "".join(f"u{n},i{n % 7},{n % 5 + 1}\n" for n in range(50))
    Path("a.csv").write_text(f"user,item,rating\n{rows}")
    Path("b.csv").write_text(f"user,item,rating\n{rows}u1,i9,five\n")
    here = run("fit *.csv -o m.lreap")
    there = run("fit *.csv -o m.lreap --histories h --cluster", address)
    assert here.exit_code == there.exit_code != 0
    assert "52" in here.stderr
    assert here.stderr.split("b.csv")[-1] == there.stderr.split("b.csv")[-1]
