"""Spreadsheets, turned into the text that they would be saved as."""

import csv
import io

from python_calamine import CalamineError, CalamineWorkbook

from lreap.data.vocabulary import as_text
from lreap.errors import LreapError
from lreap.io.columns.names import usual_columns
from lreap.io.files import File, open_bytes
from lreap.io.text.layout import HEAD_ROWS

KINDS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def sheet_as_csv(file: File, roles: tuple[str, ...]) -> tuple[str, str]:
    """The name and the text, a line for each row, of the one sheet that holds such a table."""
    with open_bytes(file) as content:
        try:
            book = CalamineWorkbook.from_filelike(content)
            sheets = {
                name: book.get_sheet_by_name(name).to_python(skip_empty_area=False)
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
    csv.writer(text, lineterminator="\n").writerows(
        [" ".join(as_text(cell).splitlines()) for cell in row] for row in sheets[name]
    )
    return name, text.getvalue()
