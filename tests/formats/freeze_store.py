"""Write samples of today's live store: `python -m tests.formats.freeze_store FOLDER`.

Run it once for each new schema. The samples of a released one never change.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from lreap.server.live.changes import Change
from lreap.server.live.store import Store
from tests.formats.test_stored_stores import CHANGES, CREDIT, DETAILS, IMPRESSION
from tests.postgres import connected, programs, running_postgres

ARRIVAL = 1.79e9


def fill(location):
    changes = [change._replace(arrival=ARRIVAL + at) for at, change in enumerate(CHANGES)]
    changes[1] = changes[1]._replace(**DETAILS, credit=CREDIT)
    changes += [IMPRESSION, Change("event", "cy", "é1", time=5.0, id="gone", arrival=5.0)]
    changes += [
        Change("retract", id="gone", arrival=ARRIVAL + 9).digested(),
        Change("merge", "dan", "visitor", arrival=ARRIVAL + 10),
    ]
    store = Store(location)
    for change in changes:
        if change.kind == "event":
            change = change.digested()
        elif change.kind == "item":
            change = change._replace(edition="0123456789abcdef")
        else:
            change = change._replace(time=change.arrival)
        store.append([[change]])
    return location


def dump_of_postgresql(url):
    """Only the statements that make the store, so that any version takes them."""
    command = [programs() / "pg_dump", "--inserts", "--no-owner", url]
    lines = subprocess.run(command, check=True, capture_output=True).stdout.decode().splitlines()
    return [line for line in lines if line and not line.startswith(("--", "SET", "SELECT", "\\"))]


if __name__ == "__main__":
    target = Path(sys.argv[1])
    target.mkdir()
    with tempfile.TemporaryDirectory() as scratch, running_postgres() as postgres:
        with connected(fill(f"{scratch}/live.db")) as connection:
            dumps = {"sqlite": [*connection.iterdump()]}
        dumps["postgresql"] = dump_of_postgresql(fill(postgres.new_database()))
    for name, lines in dumps.items():
        (target / f"{name}.sql").write_text("\n".join(lines) + "\n", "utf-8")
