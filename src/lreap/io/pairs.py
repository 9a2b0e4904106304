"""Pairs of a user and an item, to be scored."""

import logging
from typing import Any

import numpy as np

from lreap.arrays import Array
from lreap.io.arff import scan_arff
from lreap.io.columns.roles import PAIRS
from lreap.io.diagnostics import id_diagnostics
from lreap.io.files import find_files, kind_of
from lreap.io.formats import scan_table
from lreap.io.options import Options
from lreap.storage import PathLike

log = logging.getLogger(__name__)


def read_pairs(path: PathLike, **reading: Any) -> tuple[Array, Array]:
    """The users and the items of a table, as text, in its order and with its repeats.

    Further columns are ignored, so a ratings file will do. Two words in the first row may be two
    ids, so they are a header only if they are usual names, or are given as `columns`.
    """
    options = Options.checked(**reading)
    if options.reads_sql(path):
        parts = [scan_table(path, PAIRS, options)]
    else:
        parts = [
            scan_arff(file, options)
            if kind_of(file) == ".arff"
            else scan_table(file, PAIRS, options)
            for file in find_files(path)
        ]
    for part in parts:
        warnings = list(part.origin.warnings)
        for role in PAIRS.needed:
            warnings += id_diagnostics(part.origin.source, role, part.texts[role].used())
        for warning in warnings:
            log.warning("%s", warning)
    users, items = (np.concatenate([p.texts[role].texts() for p in parts]) for role in PAIRS.needed)
    return users, items
