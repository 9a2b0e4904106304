"""The `lreap` command: finds the subcommand, shows its notes, and ends it cleanly."""

import atexit
import gc
import logging
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from lreap._version import __version__
from lreap.errors import LreapError
from lreap.redaction import without_secrets

# Each is a module here with a `command`, which imports the library only when it runs.
COMMANDS = (
    "demo",
    "inspect",
    "fit",
    "predict",
    "recommend",
    "similar",
    "audience",
    "explain",
    "neighbourhoods",
    "update",
    "evaluate",
    "tune",
    "reproduce",
    "serve",
    "export",
    "report",
)
# The extra that brings each optional module.
_EXTRAS = {
    **dict.fromkeys(("fastapi", "fastapi_offline", "pydantic", "starlette"), "serve"),
    **dict.fromkeys(("httptools", "prometheus_client", "uvicorn"), "serve"),
    **dict.fromkeys(("dask", "distributed"), "cluster"),
    "psycopg": "postgres",
}
_WORDS = "lreap.words"
# What a shell reports for a process that SIGINT, SIGPIPE or SIGTERM ended.
_INTERRUPTED, _PIPE_CLOSED, _TERMINATED = 130, 141, 143


def _plain(message: str) -> str:
    """Messages quote users' files, whose control characters a terminal would obey."""
    from lreap.cli.output import printable

    return "\n".join(map(printable, message.split("\n")))


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        label = "Warning: " if record.levelno >= logging.WARNING else ""
        # sys.stderr is looked up each time, since a progress bar swaps it to print above itself.
        click.echo(label + _plain(self.format(record)), file=sys.stderr)


@contextmanager
def notes_on_stderr() -> Iterator[None]:
    """Show what the library logs."""
    log, handler = logging.getLogger("lreap"), _Notes()
    level = log.level
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)


@contextmanager
def _stopping_cleanly() -> Iterator[None]:
    """SIGTERM unwinds as Ctrl-C does, so that drafts and working copies are removed."""
    status = _INTERRUPTED

    def terminate(*_: object) -> None:
        nonlocal status
        status = _TERMINATED
        raise KeyboardInterrupt

    is_main = threading.current_thread() is threading.main_thread()
    before = signal.signal(signal.SIGTERM, terminate) if is_main else None
    try:
        yield
    except KeyboardInterrupt:
        click.echo("\nInterrupted.", err=True)
        sys.exit(status)
    finally:
        if before is not None:
            signal.signal(signal.SIGTERM, before)


@contextmanager
def _clean_exits() -> Iterator[None]:
    try:
        yield
        sys.stdout.flush()
    except LreapError as error:
        raise click.ClickException(_plain(str(error))) from error
    except BrokenPipeError:
        _discard_output()
        sys.exit(_PIPE_CLOSED)
    except OSError as error:
        raise click.ClickException(_plain(f"The system refused: {error}.")) from error
    except MemoryError as error:
        raise click.ClickException(
            "Out of memory. Use fewer ratings, a smaller model or a machine with more memory."
        ) from error
    except ModuleNotFoundError as error:
        extra = _EXTRAS.get((error.name or "").partition(".")[0])
        if extra is None:
            raise
        raise click.ClickException(
            f"This needs the {extra} extra. In your clone of lreap, run: "
            f"{sys.executable} -m pip install '.[{extra}]'"
        ) from error


@contextmanager
def _hiding_secrets(words: list[str]) -> Iterator[None]:
    """An error may quote any word of the command line, even a URL in the wrong place."""
    try:
        yield
    except click.ClickException as error:
        for word in words:
            value = word.partition("=")[2] if word.startswith("--") else word
            if (hidden := without_secrets(value)) != value:
                for spelling in (value, repr(value)[1:-1], str(Path(value))):
                    # In place, so that the error keeps its usage line and its exit code.
                    error.message = error.message.replace(spelling, hidden)  # type: ignore[misc]
        raise


def _discard_output() -> None:
    """Python flushes standard output as it exits, and would meet the closed pipe again."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = import_module(f"lreap.cli.{cmd_name}").command
        return command

    def main(self, *args: Any, **extra: Any) -> Any:
        # On Windows click would expand a quoted pattern, and any id with a * or ? in it.
        return super().main(*args, windows_expand_args=False, **extra)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta[_WORDS] = list(args)
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        if sys.stdout is None:  # closed by whoever started the process
            sys.stdout = Path(os.devnull).open("w", encoding="utf-8")  # noqa: SIM115
        with (
            _stopping_cleanly(),
            _hiding_secrets(ctx.meta[_WORDS]),
            _clean_exits(),
            notes_on_stderr(),
        ):
            return super().invoke(ctx)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="lreap")
def main() -> None:
    """Rankings and recommendations from ratings, clicks and purchases. Start with `lreap demo`."""
    # Every file is closed by then, and Python's last search for garbage would only delay the exit.
    atexit.register(gc.freeze)
