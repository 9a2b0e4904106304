"""Files that name items to allow or to block."""

import logging
from pathlib import Path

from lreap.data.vocabulary import Vocabulary
from lreap.errors import LreapError
from lreap.formulas import unguarded
from lreap.io.files import text_blocks

log = logging.getLogger(__name__)


def read_item_ids(path: Path, encoding: str | None, known: Vocabulary) -> list[str]:
    """One id a line, whatever it holds. If no line is a `known` id, a table's column of them."""
    distinct = {line for block in text_blocks(path, encoding) for line in {*block.split("\n")}}
    lines = filter(None, map(str.strip, distinct))
    ids = [line if line in known else unguarded(_unquoted(line)) for line in lines]
    if not ids or any(item in known for item in ids):
        return ids
    ids = _column(path, encoding, known)
    if not any(item in known for item in ids):
        raise LreapError(f"{path} holds no item's id. Put one id, alone, on each line.")
    return ids


def _unquoted(line: str) -> str:
    """A spreadsheet quotes an id that holds a comma, even in a lone column."""
    return line[1:-1].replace('""', '"') if line[0] == line[-1] == '"' else line


def _column(path: Path, encoding: str | None, known: Vocabulary) -> list[str]:
    # Slow to import, and a plain list does without them.
    from lreap.io.item_table import id_column, read_item_table
    from lreap.io.options import Options

    table = read_item_table(path, Options(encoding=encoding, item_ids=known))
    at, doubts = id_column(table, known)
    for warning in (*table.warnings, *doubts):
        log.warning("%s", warning)
    log.info("Read the ids in %s from %s.", path, table.label(at))
    return [item for item in table.columns[at] if item]
