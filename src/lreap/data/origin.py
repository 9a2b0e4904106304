"""The record of how a source was read, and the way that messages quote it."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Origin:
    """What was understood about a source. `columns` maps each role to the column that had it."""

    source: str
    form: str
    columns: dict[str, str] = field(default_factory=dict)
    bad_rows: int = 0
    warnings: tuple[str, ...] = ()
    # The columns that have no role.
    unused: tuple[str, ...] = ()
    # How many rows were left out or read in a special way, by what was done with them.
    notes: dict[str, int] = field(default_factory=dict)


def quoted(text: object, most: int = 60) -> str:
    """A user's text for a message: short, on one line, and with nothing that a terminal obeys."""
    text = str(text)
    return repr(text if len(text) <= most else text[:most] + "...")
