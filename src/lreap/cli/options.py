"""Arguments and checks that several commands share."""

import os
import tempfile
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import click

from lreap.errors import LreapError
from lreap.limits import MAX_SEED, MAX_THREADS
from lreap.overwriting import MODEL, REPORT, RESULTS, refuse_other_file
from lreap.redaction import refuse_address

Function = TypeVar("Function", bound=Callable[..., Any])


class _LocalPath(click.Path):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        refuse_address(value)
        return super().convert(value, param, ctx)


FILE = _LocalPath(dir_okay=False, path_type=Path)
FOLDER = _LocalPath(file_okay=False, path_type=Path)
_KINDS = {".csv": RESULTS, ".tsv": RESULTS, ".parquet": RESULTS, ".html": REPORT, ".lreap": MODEL}
IDS = "ID..."

model_argument = click.argument("model_file", metavar="MODEL", type=FILE)
model_output_option = click.option(
    "-o", "--output", type=FILE, required=True, metavar="FILE", help="The model file to write."
)
seed_option = click.option(
    "--seed",
    type=click.IntRange(0, MAX_SEED),
    default=0,
    show_default=True,
    metavar="S",
    help="The same seed gives the same result, at any number of threads.",
)
where_option = click.option(
    "--where",
    multiple=True,
    metavar="RULE",
    help="List only items that pass a rule on the catalogue: COLUMN=VALUE, COLUMN!=VALUE, "
    "COLUMN<=X or COLUMN>=X. A VALUE of A|B means either. May be repeated.",
)
SHARE = click.FloatRange(0, 1)
love_option = click.option(
    "--love",
    type=SHARE,
    metavar="SHARE",
    help="From 0, what a user is likely to take, to 1, what they would rate highest. By default, "
    "it is chosen from the data.",
)
horizon_option = click.option(
    "--horizon",
    type=click.Choice(["next", "soon", "ever"]),
    help="What the list predicts: the very next item, those of the coming days, or anything not "
    "yet tried. By default soon, if the model has times.",
)
threads_option = click.option(
    "--threads",
    type=click.IntRange(1, MAX_THREADS),
    metavar="T",
    help="Threads to use. By default, one for each core allowed.",
)
port_option = click.option(
    "--port",
    type=click.IntRange(0, 65_535),
    default=8000,
    show_default=True,
    metavar="P",
    help="The port to listen on. 0 picks a free one.",
)


def count_option(default: int, help: str) -> Callable[[Function], Function]:
    """The `-n` flag."""
    return click.option(
        "-n", type=click.IntRange(min=1), default=default, show_default=True, metavar="N", help=help
    )


def ids_option(*names: str, help: str) -> Callable[[Function], Function]:
    """A flag that takes any number of ids, in a `CommandWithIds`."""
    return click.option(*names, multiple=True, metavar=IDS, help=help)


class CommandWithIds(click.Command):
    """Reads `MODEL --user a b` as `MODEL --user a --user b`, which click alone cannot."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        params = {flag: param for param in self.params for flag in param.opts}
        spread: list[str] = []
        words, flag, has_model = iter(args), None, False
        for word in words:
            if word.startswith("-"):
                name = word.partition("=")[0]
                param = params.get(name)
                # While MODEL is still to come, it could not be told from an id.
                flag = name if has_model and param and param.metavar == IDS else None
                has_value = word in params and not getattr(param, "is_flag", False)
                spread += [word, *islice(words, has_value)]
            else:
                has_model = True
                spread += [flag, word] if flag else [word]
        return super().parse_args(ctx, spread)


def refuse_overwriting(output: str | Path | None, *inputs: str | Path | None) -> None:
    """Stop a slip of the hand from replacing an input with the result."""
    if not output:
        return
    from lreap.io.files import files_named

    for path in (path for source in filter(None, inputs) for path in files_named(source)):
        # By identity too, since a link or another letter case can name the same file.
        exist = os.path.exists(path) and os.path.exists(output)  # noqa: PTH110 - never raises
        if path.resolve() == Path(output).resolve() or (exist and path.samefile(output)):
            raise LreapError(f"{path} is both read and written. Name another file to write.")


def refuse_within(histories: str, *paths: str | Path | None) -> None:
    for path in filter(None, paths):
        if Path(histories).resolve() in (Path(path).resolve(), *Path(path).resolve().parents):
            raise LreapError(
                f"The folder {histories} is for histories alone. Put {path} elsewhere."
            )


def refuse_missing_items(*sources: str | None) -> None:
    """Tables of items are read after the ratings, which can take minutes."""
    from lreap.io.files import TITLE_FILES, find_files, is_database

    for source in sources:
        if source and not is_database(source):
            find_files(source, TITLE_FILES)


def refuse_unwritable(path: Path, kind: str | None = None) -> None:
    """Find out now, and not after hours of training, that a file cannot be written.

    `kind` is what it will hold. By default, that is what its name's ending says.
    """
    kind = kind or _KINDS.get(path.suffix.lower())
    try:
        if path.exists() and not path.is_file():
            raise LreapError(f"Cannot write {path}: it is not an ordinary file. Name another.")
        tempfile.TemporaryFile(dir=path.resolve().parent).close()
        if kind:
            refuse_other_file(path, kind)
    except OSError as error:
        raise LreapError(
            f"Cannot write {path}: {error.strerror}. Check that its folder exists and is writable."
        ) from error
