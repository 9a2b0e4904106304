"""The results as one page, which needs no other file, no network and no script."""

import base64
import io
from typing import Any, NamedTuple

import jinja2
import matplotlib
import numpy as np
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from lreap.server.experiments import wording
from lreap.server.experiments.crediting import CLICK
from lreap.server.experiments.results import Results

# Markers differ too, for readers who cannot tell the colours apart.
_LOOKS: dict[str, Any] = {
    "champion": {"color": "C0", "marker": "s"},
    "challenger": {"color": "C3", "marker": "o"},
}
_STYLE: dict[Any, Any] = {"svg.fonttype": "none", "svg.hashsalt": "lreap", "font.size": 9}
# At this size a phone shows the text in full, and a desk has room for three plots in a row.
_INCHES = 3.6, 2.5


class Plot(NamedTuple):
    caption: str
    base64: str


def page_of(results: Results) -> str:
    rates = {"click_rate": "Click rate"}
    if results.goal != CLICK:
        rates["goal_rate"] = f"Rate of {wording.goal_in_words(results.goal)}"
    of_users = {"conversion": "Conversion", "value_per_user": "Value per user"}
    sections = {"day": rates | of_users, "place": rates | {"impressions": "Impressions"}}
    plots = {
        by: [
            Plot(f"{title}, by {by}", _svg(results, by, name))
            for name, title in titles.items()
            if any(part[name] for own in results.variants.values() for part in own[f"by_{by}"])
        ]
        for by, titles in sections.items()
    }
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."), autoescape=True, trim_blocks=True
    )
    return pages.get_template("page.html").render(results=results, wording=wording, plots=plots)


def _svg(results: Results, by: str, name: str) -> str:
    """No text of a user's is in it. No pyplot either, so it works on a server's thread."""
    with matplotlib.rc_context(_STYLE):
        figure = Figure(_INCHES)
        # Fixed margins, since a layout engine would draw it all twice.
        axes = figure.add_axes((0.2, 0.17, 0.76, 0.7))
        spots: list[Any] = []
        for variant, figures in results.variants.items():
            parts = [part for part in figures[f"by_{by}"] if part[by]]
            x = np.array([part[by] for part in parts], "datetime64[D]" if by == "day" else int)
            y = np.array([part[name] for part in parts], float)
            axes.plot(x, y, label=variant.capitalize(), lw=1.2, ms=3.5, **_LOOKS[variant])
            spots += [*x]
        if by == "day":
            margin = np.timedelta64(1 if np.ptp(spots).astype(int) > 2 else 2, "D")
            axes.set_xlim(min(spots) - margin, max(spots) + margin)
            days: Any = AutoDateLocator
            dates: Any = ConciseDateFormatter
            axes.xaxis.set_major_locator(days(minticks=3, maxticks=7))
            axes.xaxis.set_major_formatter(dates(axes.xaxis.get_major_locator()))
        else:
            axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        is_share = name not in ("impressions", "value_per_user")
        axes.yaxis.set_major_formatter(PercentFormatter(1) if is_share else "{x:,.8g}")
        axes.set_ylim(0, axes.get_ylim()[1] * 1.05)
        axes.grid(color="#e6e9ee")
        axes.spines[["top", "right"]].set_visible(False)
        figure.legend(loc="upper center", ncols=2, frameon=False)
        svg = io.BytesIO()
        figure.savefig(svg, format="svg", metadata={"Date": None})
    return base64.b64encode(svg.getvalue()).decode()
