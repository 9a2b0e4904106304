"""Signals, full disks and closed pipes, which only a real process can meet."""

import signal
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
from click.testing import CliRunner

import lreap
from lreap.cli.main import main
from lreap.storage import locked
from tests.films import film_model
from tests.long_tailed import long_tailed
from tests.processes import wait_for

resource = pytest.importorskip("resource", reason="needs POSIX signals and limits")

FIT = ["fit", "ratings.csv", "-o", "films.lreap", "--threads", "1", "--set", "tolerance=0"]


@pytest.fixture(autouse=True)
def old_model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    long_tailed(2_000).to_frame().to_csv("ratings.csv", index=False)
    film_model().save("films.lreap")
    return Path("films.lreap").read_bytes()


@contextmanager
def started(*arguments, first="pass"):
    script = f"import resource, signal; {first}; from lreap.cli.main import main; main()"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", script, *arguments], **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def left_behind():
    return {path.name for path in Path().iterdir() if path.suffix != ".lock"}


def test_ctrl_c_stops_a_fit_and_leaves_the_old_model(old_model):
    # A test run in the background would pass on an ignored SIGINT.
    first = "signal.signal(signal.SIGINT, signal.default_int_handler)"
    with started(*FIT, "--set", "steps=1000000", "--checkpoint", "state", first=first) as process:
        wait_for(lambda: Path("state").exists() or process.poll() is not None)
        process.send_signal(signal.SIGINT)
        notes = process.communicate(timeout=60)[1]
    assert process.returncode == 130
    assert notes.endswith("Interrupted.\n")
    assert "Traceback" not in notes
    assert Path("films.lreap").read_bytes() == old_model


def test_a_killed_fit_goes_on_to_the_same_bytes(old_model):
    arguments = [*FIT, "--set", "steps=30", "--checkpoint", "state"]
    # A kill from outside could come after so short a fit has ended.
    kill_at_step_20 = (
        "import lreap.cli.progress as progress; progress._occasional_lines = lambda: "
        "lambda *at: at == ('lreap', 20, 30) and signal.raise_signal(signal.SIGKILL)"
    )
    with started(*arguments, first=kill_at_step_20) as process:
        assert process.wait() == -signal.SIGKILL
    assert Path("films.lreap").read_bytes() == old_model

    assert "from the checkpoint" in CliRunner().invoke(main, arguments).stderr
    lreap.LREAP(steps=30, tolerance=0).fit("ratings.csv", threads=1).save("unbroken.lreap")
    assert Path("films.lreap").read_bytes() == Path("unbroken.lreap").read_bytes()


def test_a_failed_save_keeps_the_checkpoint(monkeypatch):
    def refuse(model, path):
        raise lreap.LreapError("No space left on device")

    arguments = [*FIT, "--set", "steps=3", "--checkpoint", "state"]
    with monkeypatch.context() as patch:
        patch.setattr(lreap.Recommender, "save", refuse)
        assert CliRunner().invoke(main, arguments).exit_code == 1
    assert "from the checkpoint" in CliRunner().invoke(main, arguments).stderr
    assert not Path("state").exists()


def fit_with_little_room(on_overflow):
    lreap.LREAP(steps=2).fit("ratings.csv", threads=1)  # caches kernels while there is room
    first = (
        "resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000)); "
        "resource.setrlimit(resource.RLIMIT_CORE, (0, 0)); "
        f"signal.signal(signal.SIGXFSZ, signal.{on_overflow})"
    )
    with started(*FIT, "--set", "steps=2", first=first) as process:
        notes = process.communicate()[1]
    return process.returncode, notes


def test_a_full_disk_leaves_the_old_model_and_no_draft(old_model):
    status, notes = fit_with_little_room("SIG_IGN")
    assert status == 1
    assert "Error: Cannot write films.lreap" in notes
    assert Path("films.lreap").read_bytes() == old_model
    assert left_behind() == {"films.lreap", "ratings.csv"}


def test_a_kill_in_the_middle_of_a_save_leaves_the_old_model(old_model):
    status, notes = fit_with_little_room("SIG_DFL")
    assert status == -signal.SIGXFSZ, notes
    drafts = left_behind() - {"films.lreap", "ratings.csv"}
    assert drafts, "the kill should have come while the draft was open"
    assert Path("films.lreap").read_bytes() == old_model


def test_head_ends_a_long_output_quietly():
    with started("recommend", "films.lreap", "--all", "-n", "300", "--raw") as process:
        assert process.stdout.readline() == "user,rank,item,score,title\n"
        process.stdout.close()
        notes = [line for line in process.stderr if not line.startswith("Compiling")]
        assert (process.wait(), notes) == (141, [])


@pytest.mark.parametrize("call", ["duckdb.connect", "os.fsync"], ids=["reading", "saving"])
def test_sigterm_leaves_no_copy_and_no_draft(old_model, call):
    Path("scratch").mkdir()
    first = (
        "import duckdb, os, tempfile; tempfile.tempdir = 'scratch'; "
        f"{call} = lambda *_, **__: signal.raise_signal(signal.SIGTERM)"
    )
    with started(*FIT, "--set", "steps=1", first=first) as process:
        assert "Traceback" not in process.communicate()[1]
    assert process.returncode == 143
    assert not list(Path("scratch").iterdir())
    assert left_behind() == {"films.lreap", "ratings.csv", "scratch"}
    assert Path("films.lreap").read_bytes() == old_model


def test_two_updates_at_once_both_apply():
    users = film_model().users.names[:2]
    forget = ["update", "films.lreap", "-o", "films.lreap", "--threads", "1", "--forget"]
    with ExitStack() as running:
        with locked("films.lreap"):
            both = [running.enter_context(started(*forget, user)) for user in users]
            assert all("Waiting" in process.stderr.readline() for process in both)
        assert [process.wait() for process in both] == [0, 0]
    assert set(film_model().users) - set(lreap.load("films.lreap").users) == set(users)


@pytest.mark.parametrize(("length", "status"), [(250, 0), (300, 1)])
def test_a_long_name_works_or_fails_before_the_fit(length, status):
    result = CliRunner().invoke(main, ["fit", "ratings.csv", "--model", "bias", "-o", "x" * length])
    assert result.exit_code == status
    assert ("Read 2,000" in result.stderr) == (status == 0)


def test_a_changed_checkpoint_is_refused():
    def stop(stage, done, total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        lreap.PMF().fit("ratings.csv", checkpoint="state", progress=stop)
    content = bytearray(Path("state").read_bytes())
    content[-100] ^= 1
    Path("state").write_bytes(content)
    with pytest.raises(lreap.ModelFileError, match="checksum"):
        lreap.PMF().fit("ratings.csv", checkpoint="state")
