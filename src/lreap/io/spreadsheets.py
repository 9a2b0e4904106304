"""Spreadsheets, turned into the text that they would be saved as."""

import csv
import io
import re
import zipfile
from collections.abc import Iterator

from python_calamine import CalamineError, CalamineWorkbook

from lreap.data.vocabulary import as_text
from lreap.errors import LreapError
from lreap.io.columns.names import usual_columns
from lreap.io.files import File, open_bytes
from lreap.io.room import require_room
from lreap.io.table import HEAD_ROWS

KINDS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")

_XLSX_CELL = re.compile(rb'<(?:\w+:)?c\s[^<>]*?\br=["\']([A-Z]{1,3})(\d{1,9})[^<>]*(?<!/)>(?!</)')
_XLSX_ERROR = re.compile(rb'(<(?:\w+:)?c\s[^<>]*?\bt=)["\']e["\']')
_ODS_TAG = re.compile(rb"<table:(table|table-row|(?:covered-)?table-cell)(?=[\s/>])([^<>]*)>")
_ODS_REPEATS = re.compile(rb'-repeated="(\d{1,12})"')


def sheet_as_csv(file: File, roles: tuple[str, ...]) -> tuple[str, str]:
    """The name and the text, a line for each row, of the one sheet that holds such a table."""
    with open_bytes(file) as content:
        try:
            book = CalamineWorkbook.from_filelike(_prepared(file, io.BytesIO(content.read())))
            # A merged range keeps its value in its first cell alone, as in a saved CSV.
            sheets = {
                name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(
                    skip_empty_area=False
                )
                for name in book.sheet_names
            }
        except CalamineError as error:
            raise LreapError(
                f"{file} is damaged, or is not a spreadsheet ({error}). Save it again, or as CSV."
            ) from error
    filled = [name for name, rows in sheets.items() if rows]
    named = [
        name
        for name in filled
        if any(
            len(usual_columns([str(cell) for cell in row], roles)) == len(roles)
            for row in sheets[name][:HEAD_ROWS]
        )
    ]
    if not filled:
        raise LreapError(f"{file} is empty. Check the step that wrote it.")
    name, *others = named or filled
    if others:
        raise LreapError(
            f"{file} has several sheets that could be the one: {', '.join([name, *others])}. "
            "Save the right one as a file of its own."
        )
    text = io.StringIO()
    rows = ([cell if cell == "" else _text(cell) for cell in row] for row in sheets[name])
    csv.writer(text, lineterminator="\n").writerows(rows)
    return name, text.getvalue()


def _text(cell: object) -> str:
    if isinstance(cell, float) and abs(cell) >= 2**53:
        return f"{cell:.16e}"  # which shows that, as an id, it has lost digits
    return " ".join(as_text(cell).splitlines())


def _prepared(file: File, content: io.BytesIO) -> io.BytesIO:
    """Calamine reads an error such as #N/A as a gap, and holds every gap up to the last cell."""
    prepared = io.BytesIO()
    if not content.getvalue().startswith(b"PK"):
        return content
    with zipfile.ZipFile(content) as old, zipfile.ZipFile(prepared, "w") as new:
        require_room(file, 0, 3 * sum(member.file_size for member in old.infolist()))
        for name in dict.fromkeys(old.namelist()):
            part = old.read(name)
            if name == "content.xml":
                for extent in _ods_extents(part):
                    _check_extent(file, *extent)
                part = part.replace(b' office:string-value=""', b"")
            elif "worksheets/" in name and name.endswith(".xml"):
                _check_extent(file, *_xlsx_extent(part))
                part = _XLSX_ERROR.sub(rb'\1"str"', part) if b'"e"' in part else part
            new.writestr(name, part)
    prepared.seek(0)
    return prepared


def _check_extent(file: File, rows: int, columns: int, filled: int) -> None:
    if rows * columns > 2_000_000 + 50 * filled:
        raise LreapError(
            f"{file} has a sheet that reaches to row {rows:,} and column {columns:,}, with only "
            f"{filled:,} cells filled. Delete what lies far from the table, or save it as CSV."
        )
    require_room(file, rows * columns)


def _xlsx_extent(sheet: bytes) -> tuple[int, int, int]:
    """The last row and column with a filled cell, and the number of those."""
    cells = _XLSX_CELL.findall(sheet)
    letters = max({column for column, _ in cells}, key=lambda name: (len(name), name), default=b"")
    columns = sum((letter - 64) * 26**at for at, letter in enumerate(reversed(letters)))
    return max((int(row) for _, row in cells), default=0), columns, len(cells)


def _ods_extents(content: bytes) -> Iterator[tuple[int, int, int]]:
    rows = columns = filled = row = column = height = 0
    for tag, attributes in _ODS_TAG.findall(content):
        count = int(found[1]) if (found := _ODS_REPEATS.search(attributes)) else 1
        if tag == b"table":
            yield rows, columns, filled
            rows = columns = filled = row = 0
        elif tag == b"table-row":
            row, column, height = row + count, 0, count
        else:
            column += count
            if b"value-type" in attributes:
                rows, columns, filled = row, max(columns, column), filled + count * height
    yield rows, columns, filled
