import logging
import subprocess
import sys

import click
import pytest
from click.testing import CliRunner

from lreap import LreapError
from lreap.cli import progress, similar
from lreap.cli.main import COMMANDS, main


def run_in_place_of_a_command(monkeypatch, action):
    monkeypatch.setattr(similar, "command", click.command("similar")(lambda: action()))
    return CliRunner().invoke(main, ["similar"], catch_exceptions=False)


def raising(error):
    def action():
        raise error

    return action


@pytest.mark.parametrize(
    ("error", "status", "message"),
    [
        (LreapError("Bad \x1b[2J cell.\nMend it."), 1, "Error: Bad \\x1b[2J cell.\nMend it.\n"),
        (KeyboardInterrupt(), 130, "Interrupted."),
        (MemoryError(), 1, "Out of memory."),
        (PermissionError(13, "Permission denied", "ratings.csv"), 1, "ratings.csv"),
        (ModuleNotFoundError(name="uvicorn"), 1, "pip install '.[serve]'"),
        (ModuleNotFoundError(name="distributed.client"), 1, "pip install '.[cluster]'"),
    ],
)
def test_a_fault_is_one_message(monkeypatch, error, status, message):
    result = run_in_place_of_a_command(monkeypatch, raising(error))
    assert (result.exit_code, result.stdout) == (status, "")
    assert message in result.stderr


@pytest.mark.parametrize("bug", [ZeroDivisionError(), ModuleNotFoundError(name="numpy")])
def test_a_bug_is_not_hidden(monkeypatch, bug):
    with pytest.raises(type(bug)):
        run_in_place_of_a_command(monkeypatch, raising(bug))


def test_notes_go_to_standard_error_once(monkeypatch):
    def action():
        logging.getLogger("lreap.data").info("Read it.")
        logging.getLogger("lreap.data").warning("Odd column.")

    for _ in range(2):
        result = run_in_place_of_a_command(monkeypatch, action)
        assert (result.stdout, result.stderr) == ("", "Read it.\nWarning: Odd column.\n")


def test_standard_output_may_be_closed(monkeypatch):
    monkeypatch.setattr(similar, "command", click.command("similar")(lambda: None))
    monkeypatch.setattr(sys, "stdout", None)
    main(["similar"], standalone_mode=False)
    sys.stdout.close()


def report_two_stages():
    with progress.progress_bar() as show:
        show("first", 1, 2)
        show("[second]", 3, 7)


def test_a_terminal_gets_a_bar(monkeypatch):
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TERM", "xterm")
    result = run_in_place_of_a_command(monkeypatch, report_two_stages)
    assert "[second]" in result.stderr
    assert "3/7" in result.stderr
    assert not result.stdout


def test_a_log_gets_a_line_only_now_and_then(monkeypatch):
    monkeypatch.setenv("TTY_COMPATIBLE", "0")
    assert not run_in_place_of_a_command(monkeypatch, report_two_stages).stderr
    monkeypatch.setattr(progress, "_SECONDS_BETWEEN_LINES", 0)
    assert "(3/7)" in run_in_place_of_a_command(monkeypatch, report_two_stages).stderr


def test_help_lists_every_command_and_imports_nothing_heavy():
    script = (
        "import sys; from lreap.cli.main import main; main(['--help'], standalone_mode=False); "
        "sys.exit(' '.join({'numpy', 'numba', 'rich', 'fastapi'} & set(sys.modules)) or 0)"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert all(f"\n  {name} " in result.stdout for name in COMMANDS)
