"""One list of blocks, written as HTML, Markdown or LaTeX. All text in it stays text."""

import base64
import math
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import pandas as pd

from lreap.storage import PathLike, replacing

_LATEX = str.maketrans(
    {
        **{character: "\\" + character for character in "&%$#_{}"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "\n": " ",
        "±": r"$\pm$",
    }
)


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Table:
    """Cells of text. Columns after the first `text_columns` hold figures, and align right."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    caption: str = ""
    text_columns: int = 1
    # The (row, column) of each cell to stress.
    bold: Collection[tuple[int, int]] = ()
    # Whether a page shows only the caption until it is opened.
    folded: bool = False

    def frame(self) -> pd.DataFrame:
        """The cells for a terminal, with the figures padded so that they line up."""
        frame = pd.DataFrame(self.rows, columns=list(self.header))
        for name in self.header[self.text_columns :]:
            frame[name] = frame[name].str.rjust(max(map(len, [name, *frame[name]])))
        return frame


@dataclass(frozen=True)
class Figure:
    caption: str
    svg: str
    narrow_svg: str


# A plain string is a paragraph.
Block: TypeAlias = str | Heading | Table | Figure


def cell(value: float, margin: float | None = None, form: str = ".4f") -> str:
    """A figure, with its interval if it has one."""
    if math.isnan(value):
        return "-"
    spread = "" if margin is None or math.isnan(margin) else f" ± {margin:.4f}"
    return f"{value:{form}}{spread}"


def p_cell(p: float) -> str:
    return "< 0.001" if p < 0.001 else f"{p:.3f}"


def write_text(path: PathLike, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, "utf-8")


def write_html(path: PathLike, title: str, blocks: Sequence[Block]) -> None:
    """A page that needs no other file, no network and no script."""
    import jinja2

    pages = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."), autoescape=True, trim_blocks=True
    )
    pages.filters["kind"] = lambda block: type(block).__name__
    pages.filters["base64"] = lambda text: base64.b64encode(text.encode()).decode()
    write_text(path, pages.get_template("page.html").render(title=title, blocks=blocks))


def markdown(blocks: Sequence[Block]) -> str:
    """Everything but the figures."""
    parts = []
    for block in blocks:
        if isinstance(block, str):
            parts.append(_markdown_text(block))
        elif isinstance(block, Heading):
            parts.append(f"## {_markdown_text(block.text)}")
        elif isinstance(block, Table) and block.rows:
            parts += [_markdown_text(block.caption), _markdown_table(block)]
    return "\n\n".join(filter(None, parts)) + "\n"


def latex(tables: Sequence[Table]) -> str:
    """Tables for `\\input`."""
    return "\n".join(["% Needs \\usepackage{booktabs}.\n", *map(_latex_table, tables)])


def _markdown_text(text: str) -> str:
    return re.sub(r"[\\`*_\[\]|&]|<(?! )", r"\\\g<0>", " ".join(text.split()))


def _stressed(table: Table, escape: Callable[[str], str], bold: str) -> list[list[str]]:
    """The header and the rows, escaped, with stressed cells put into the pattern `bold`."""
    return [
        [
            bold % escape(text) if (y, x) in table.bold else escape(text)
            for x, text in enumerate(row)
        ]
        for y, row in enumerate([table.header, *table.rows], -1)
    ]


def _markdown_table(table: Table) -> str:
    header, *rows = _stressed(table, _markdown_text, "**%s**")
    rule = ["---" if at < table.text_columns else "--:" for at in range(len(header))]
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, rule, *rows])


def _latex_table(table: Table) -> str:
    cells = _stressed(table, lambda text: text.translate(_LATEX), r"\textbf{%s}")
    header, *rows = (" & ".join(row) + r" \\" for row in cells)
    columns = ("l" * table.text_columns).ljust(len(table.header), "r")
    lines = [
        r"\begin{table*}",
        r"\centering\scriptsize\setlength{\tabcolsep}{3pt}",
        rf"\caption{{{table.caption.translate(_LATEX)}}}",
        rf"\begin{{tabular}}{{{columns}}}",
        *(r"\toprule", header, r"\midrule", *rows, r"\bottomrule"),
        r"\end{tabular}",
        r"\end{table*}",
    ]
    return "\n".join(lines) + "\n"
