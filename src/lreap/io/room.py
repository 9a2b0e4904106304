"""Refusing, before it is held, a table that cannot fit in memory."""

from lreap.errors import LreapError
from lreap.memory import free_memory

# The peak of a read, as benchmarks/reading.py measures it, for a row and for a byte of its text.
_ROW_BYTES, _TEXT_BYTES = 70, 1.5
_SURELY_FREE = 50_000_000


def require_room(source: object, rows: int, text: float = 0) -> None:
    """`text` is the bytes of the cells in use. A small packed file can hold a great many."""
    needed = _ROW_BYTES * rows + _TEXT_BYTES * text
    if needed > _SURELY_FREE and needed > (free := free_memory()):
        raise LreapError(
            f"Reading {source} needs more than the {free / 1e9:,.1f} GB of memory that is free. "
            "Use a part of it, or a larger machine."
        )
