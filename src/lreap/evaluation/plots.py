"""The reports' figures, as SVG. No pyplot, so a caller's own figures and backend are left alone."""

import io
import warnings
from collections.abc import Callable, Iterable, Sequence
from itertools import cycle
from os.path import commonprefix
from typing import Any, NamedTuple

import matplotlib
import pandas as pd
from matplotlib.figure import Figure

from lreap.evaluation import documents

Looks = dict[str, dict[str, str]]
Draw = Callable[[Any, pd.DataFrame, str, str, Looks], None]

_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "lreap",
    # A model's name is text, even with dollar signs in it.
    "text.parse_math": False,
    "text.usetex": False,
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans", "Arial"],
    "axes.grid": True,
    "grid.color": "#e6e9ee",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "lines.linewidth": 1.2,
    "lines.markersize": 4.5,
}
# Red first, for the first model; then matplotlib's usual colours, and darker ones.
_COLOURS = ("C3", "C0", "C2", "C1", "C4", "C5", "C6", "C9", "C8", "navy", "teal", "black", "C7")
# Markers differ too, for readers who cannot tell the colours apart.
_MARKERS = "os^vDPX"
# At this width a phone shows the text at its full size.
_PHONE_INCHES = 3.6


class Panel(NamedTuple):
    """A table with a `model` column, and the labels of the columns to draw: x first, then y."""

    table: pd.DataFrame
    labels: dict[str, str]
    title: str = ""


def figure(
    caption: str, draw: Draw, panels: Sequence[Panel], columns: int, models: Iterable[str]
) -> documents.Figure:
    """A grid of panels, and a column of them for a phone. A model's look follows from `models`."""
    looks = {
        # A label that starts with an underscore would be left out of the legend.
        model: {"color": colour, "marker": marker, "label": f" {label}"}
        for (model, label), colour, marker in zip(
            _labels(list(models)).items(), cycle(_COLOURS), cycle(_MARKERS)
        )
    }
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        # Text is drawn by the reader's browser, which has more fonts.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        wide = _svg(draw, panels, looks, columns, min(2 + 5 * columns, 10))
        return documents.Figure(caption, wide, _svg(draw, panels, looks, 1, _PHONE_INCHES))


def intervals(axes: Any, table: pd.DataFrame, x: str, y: str, looks: Looks) -> None:
    """A row for each model, with a point and an interval along `x`."""
    for at, row in enumerate(table.to_dict("records")):
        look = looks[row[y]] | {"label": ""}
        axes.errorbar(row[x], at, xerr=row[f"{x}_ci"], capsize=3, **look)
    axes.set_yticks(range(len(table)), [looks[model]["label"] for model in table[y]])
    axes.set_ylim(len(table) - 0.4, -0.6)
    axes.locator_params("x", nbins=4)


def points(axes: Any, table: pd.DataFrame, x: str, y: str, looks: Looks) -> None:
    """A point for each model, with `x` on a log scale."""
    axes.set_xscale("log")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_formatter("")
    seconds = table[x].clip(1e-3)
    axes.set_xlim(seconds.min() / 3, seconds.max() * 3)
    for model, *point in zip(table["model"], seconds, table[y], strict=True):
        axes.plot(*point, ls="", ms=7, **looks[model])


def lines(axes: Any, table: pd.DataFrame, x: str, y: str, looks: Looks, ls: str = "-") -> None:
    """A line with intervals for each model, over the values of `x`, evenly spaced."""
    places, values = pd.factorize(table[x], sort=True)
    axes.set_xticks(range(len(values)), [f"{value:g}" for value in values])
    models = table["model"].unique()
    for at, model in enumerate(models):
        own = table["model"] == model
        # Models stand a little apart, so that their bars do not hide each other.
        shifted = places[own] + ((at + 0.5) / len(models) - 0.5) * (0.25 if ls else 0.7)
        axes.errorbar(
            shifted, table[y][own], table[f"{y}_ci"][own], elinewidth=0.6, ls=ls, **looks[model]
        )


def clusters(axes: Any, table: pd.DataFrame, x: str, y: str, looks: Looks) -> None:
    """Like `lines`, for values of `x` that must not be compared with each other."""
    lines(axes, table, x, y, looks, ls="")


def _svg(draw: Draw, panels: Sequence[Panel], looks: Looks, columns: int, width: float) -> str:
    rows, narrow = len(panels) // columns, width == _PHONE_INCHES
    height = 0.9 + 0.25 * len(looks) if draw is intervals else 3.2
    page = Figure((width, rows * height + narrow * 0.1 * len(looks)), layout="constrained")
    alike = len({(panel.title, [*panel.labels][1]) for panel in panels[:columns]}) == 1
    grid = page.subplots(rows, columns, squeeze=False, sharey="row" if alike else False)
    for axes, (table, labels, title) in zip(grid.flat, panels, strict=True):
        (x, xlabel), (y, ylabel) = labels.items()
        draw(axes, table, x, y, looks)
        axes.set(title=_short(title, 24), xlabel=xlabel, ylabel=ylabel)
    if any(entries := axes.get_legend_handles_labels()):
        place: Any = "outside upper center" if narrow else "outside right upper"
        page.legend(*entries, loc=place, ncols=1 + narrow, frameon=False)
    text = io.StringIO()
    page.savefig(text, format="svg", metadata={"Date": None})
    # Indents are a good part of the file.
    return "\n".join(map(str.strip, text.getvalue().splitlines()))


def _labels(models: Sequence[str]) -> dict[str, str]:
    """Short names. Those that end alike show where they differ."""
    labels = {}
    for model in models:
        alike = [other for other in models if _short(other) == _short(model)]
        labels[model] = _short(model)
        if len(alike) > 1:
            shared = commonprefix(alike)  # noqa: RUF071 - these are names, and not paths
            start = max(len(shared) - 4, 0)
            labels[model] = f"{'…' * bool(start)}{model[start : start + 12]}…"
    if len(set(labels.values())) == len(models):
        return labels
    return {model: f"{label} ({at})" for at, (model, label) in enumerate(labels.items(), 1)}


def _short(name: str, most: int = 18) -> str:
    """The end of a path says the most."""
    return name if len(name) <= most else "…" + name[1 - most :]
