"""The reports' figures, as SVG. No pyplot, so a caller's own figures and backend are left alone."""

import io
import warnings
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import matplotlib
import pandas as pd
from matplotlib.figure import Figure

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


class Panel(NamedTuple):
    """A table with a `model` column, and the labels of the columns to draw: x first, then y."""

    table: pd.DataFrame
    labels: dict[str, str]
    title: str = ""


def svg(
    draw: Callable[..., Any], panels: Sequence[Panel], columns: int, height: float = 3.6
) -> str:
    """A grid of panels. `draw` fills one, and returns the legend's entries."""
    text, rows = io.StringIO(), len(panels) // columns
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        # Text is drawn by the reader's browser, which has more fonts.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure((10, rows * height), layout="constrained")
        grid = figure.subplots(rows, columns, squeeze=False)
        for axes, (table, labels, title) in zip(grid.flat, panels, strict=True):
            (x, xlabel), (y, ylabel) = labels.items()
            legend = draw(axes, table, x, y)
            axes.set(title=title, xlabel=xlabel, ylabel=ylabel)
        figure.legend(legend.values(), legend, loc="outside right upper", frameon=False)
        figure.savefig(text, format="svg", metadata={"Date": None})
    # Indents are a good part of the file.
    return "\n".join(map(str.strip, text.getvalue().splitlines()))


def intervals(axes: Any, table: pd.DataFrame, x: str, y: str) -> dict[str, Any]:
    """A row for each of `y`, with a point and an interval along `x`."""
    axes.errorbar(table[x], table[y], xerr=table[f"{x}_ci"], fmt="o", capsize=3)
    axes.set_ylim(len(table) - 0.4, -0.6)
    return {}


def points(axes: Any, table: pd.DataFrame, x: str, y: str) -> dict[str, Any]:
    """A point for each model, with `x` on a log scale."""
    axes.set_xscale("log")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_formatter("")
    seconds = table[x].clip(1e-3)
    axes.set_xlim(seconds.min() / 3, seconds.max() * 3)
    return {
        model: axes.plot(seconds.iloc[at], table[y].iloc[at], ls="", ms=7, **_look(at))[0]
        for at, model in enumerate(table["model"])
    }


def lines(axes: Any, table: pd.DataFrame, x: str, y: str) -> dict[str, Any]:
    """A line with intervals for each model, over the values of `x`, evenly spaced."""
    places, values = pd.factorize(table[x], sort=True)
    axes.set_xticks(range(len(values)), [f"{value:g}" for value in values])
    legend, models = {}, table["model"].unique()
    for at, model in enumerate(models):
        own = table["model"] == model
        # Models stand a little apart, so that their bars do not hide each other.
        shifted = places[own] + (at / len(models) - 0.5) / 4
        legend[model] = axes.errorbar(
            shifted, table[y][own], table[f"{y}_ci"][own], elinewidth=0.6, **_look(at)
        )
    return legend


def _look(at: int) -> dict[str, str]:
    return {"color": _COLOURS[at % len(_COLOURS)], "marker": _MARKERS[at % len(_MARKERS)]}
