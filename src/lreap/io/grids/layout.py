"""From a grid's first rows: where it starts, and whether its edges are ids or ratings."""

import math
from collections import Counter
from dataclasses import dataclass

from lreap.errors import LreapError
from lreap.io.cells import NO_VALUE, is_number, number
from lreap.io.columns.names import is_row_counter, is_usual, plain
from lreap.io.options import Options
from lreap.io.text.layout import Row


@dataclass(frozen=True)
class GridLayout:
    """`skip` rows come before the ratings. Ids that are not labelled count from 1."""

    skip: int
    items: list[str]
    items_labelled: bool
    users_labelled: bool
    warnings: tuple[str, ...] = ()


def find_grid_layout(
    source: str, head: list[Row], options: Options, has_header: bool
) -> GridLayout:
    """`has_header` says that the first row is known to be one, as a frame's names are."""
    start = 0 if has_header else _start(head)
    head = head[start:]
    items, users = _labelled_edges(source, head, options, has_header)
    if items:
        # R leaves out the corner, so that its header is one cell short.
        short = max(len(row.cells) for row in head) > len(head[0].cells) and not _has_corner(
            head[0]
        )
        return GridLayout(start + 1, head[0].cells[users and not short :], items, users)
    widths = Counter(row.width for row in head)
    counted = [str(at + 1) for at in range(widths.most_common(1)[0][0] - users)]
    corner, top, side = _edges(head)
    warnings: tuple[str, ...] = ()
    if not (users or corner) and _could_be_ids(top) and _could_be_ids(side):
        warnings = (
            f"{source} holds nothing but numbers, so its first row and column were read as "
            "ratings. If they are ids, pass --labelled.",
        )
    return GridLayout(start, counted, items, users, warnings)


def _labelled_edges(
    source: str, head: list[Row], options: Options, has_header: bool
) -> tuple[bool, bool]:
    """Whether the first row names the items, and whether the first column names the users."""
    corner, top, side = _edges(head)
    corner_is_text = _are_names([corner], options)
    named_top = has_header or _are_names(top, options)
    named_side = _are_names(side or [corner], options)
    if options.labelled or (named_top and named_side):
        return True, True
    if not (named_top or named_side):
        both = corner_is_text and (_has_corner(head[0]) or _could_be_ids(top) & _could_be_ids(side))
        return both, both
    if _has_corner(head[0]):
        return True, True
    # One edge has names. The other has numbers, which are ids only if they are unlike ratings.
    edge = side if named_top else top
    inner = [x for row in head[1:] for x in map(number, row.cells[1:]) if not math.isnan(x)]
    numbers = [number(cell) for cell in edge]
    counting = len(edge) > 2 and numbers == list(range(1, len(edge) + 1))
    if _could_be_ids(edge) and (counting or max(numbers) > max([10, *inner])):
        raise LreapError(
            f"{source}: the first {'column' if named_top else 'row'} could hold ids or ratings. "
            "If it holds ids, pass --labelled; if ratings, add ids and pass it too."
        )
    return named_top, named_side


def _edges(head: list[Row]) -> tuple[str, list[str], list[str]]:
    corner, *top = head[0].cells or [""]
    return corner, top, [row.cells[0] for row in head[1:] if row.cells]


def _is_text(cell: str) -> bool:
    return cell.lower() not in NO_VALUE and not is_number(cell)


def _are_names(cells: list[str], options: Options) -> bool:
    """One word among numbers is a bad cell, and does not turn the numbers into ids."""
    words = sum(_is_text(cell) and cell != options.missing for cell in cells)
    return words > 0 and words >= sum(map(is_number, cells))


def _could_be_ids(cells: list[str]) -> bool:
    return bool(cells) and len(set(cells)) == len(cells) and "" not in cells


def _has_corner(row: Row) -> bool:
    """Whether the first cell is what people put above a column of users."""
    cell = "".join(row.cells[:1])
    return (
        is_row_counter(cell) or is_usual(cell, "user") or plain(cell) in ("id", "name", "useritem")
    )


def _start(head: list[Row]) -> int:
    """The first row that is not a title, or a gap beneath one."""
    start = next((at for at, row in enumerate(head) if row.filled > 1), 0)
    above = [cell for row in head[:start] for cell in row.cells if cell]
    labelled = any(map(_is_text, head[start].cells))
    return start if all(map(_is_text, above)) and (above or labelled) else 0
