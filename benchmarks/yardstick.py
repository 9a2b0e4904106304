"""LREAP with its defaults beside the best other libraries, on the same splits with one scorer.

The peers' scores are cached, since they take half an hour. Writes the plot in docs/images.
"""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from benchmarks.accuracy import metrics, run_ours, warm_up
from benchmarks.peers import CELLS, PEERS, cached_peer
from benchmarks.protocol import REPORT_SEEDS, label, split
from benchmarks.report import check, lead, pair, table
from lreap.recommender.estimators import MODELS

OURS = ("lreap", "lreap-fast")
PLOT = Path(__file__).parents[1] / "docs" / "images" / "yardstick.png"
PLOTTED = [("ml-100k", 20), ("ml-100k", None), ("netflix-3m1k", 20)]
# NDCG@10 on MovieLens-1M at each N: the best published figures, and the targets.
PUBLISHED = {20: (0.750, 0.772), 50: (0.771, 0.790), 100: (0.790, 0.801)}
# The best of the prototype that this library started from, and the seeds that it was run on.
PROTOTYPE = {
    ("ml-100k", 10): ((0.7155, 0.7442), 3),
    ("ml-100k", 25): ((0.7276, 0.7619), 3),
    ("ml-100k", None): ((0.8496, 0.8215), 1),
    ("ml-1m", None): ((0.8498, 0.8483), 1),
}


def measure(model, cell):
    """A row of (NDCG@10, average precision, CPU seconds) for each seed."""
    rows = []
    for seed in REPORT_SEEDS:
        training, test = split(*cell, seed)
        if model in PEERS:
            scores, seconds = cached_peer(model, *cell, seed)
        else:
            scores, seconds = run_ours(MODELS[model], training, test)
        rows.append([*metrics(training, test, scores), seconds])
    return np.array(rows)


def plot(means):
    figure = Figure(figsize=(11, 3.4), layout="constrained")
    for axes, cell in zip(figure.subplots(1, len(PLOTTED)), PLOTTED, strict=True):
        for (model, (ndcg, _, seconds)), marker in zip(means[cell].items(), "**ovsD^", strict=True):
            axes.scatter(seconds, ndcg, 150 if model in OURS else 45, marker=marker, label=model)
        axes.set(title=label(*cell), xscale="log", xlabel="CPU seconds to fit", ylabel="NDCG@10")
        axes.grid(alpha=0.3)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right center", frameon=False)
    PLOT.parent.mkdir(exist_ok=True)
    figure.savefig(PLOT, dpi=110)


def main():
    warm_up(MODELS["lreap"])
    runs = {cell: {model: measure(model, cell) for model in (*OURS, *PEERS)} for cell in CELLS}
    means = {cell: {model: runs[cell][model].mean(0) for model in runs[cell]} for cell in CELLS}
    leads = {
        cell: found["lreap"][:2] - np.max([found[peer][:2] for peer in PEERS], axis=0)
        for cell, found in means.items()
    }
    rows = [
        (label(*cell), lead(leads[cell]), *(pair(each[:2]) for each in means[cell].values()))
        for cell in CELLS
    ]
    table(("Data", "Lead", *OURS, *PEERS), rows)
    plot(means)

    papers = [leads[cell] for cell in CELLS if cell[0] in ("ml-100k", "netflix-3m1k")]
    for n, metric in enumerate(("NDCG@10", "AP")):
        check(f"{metric}, worst lead", min(each[n] for each in leads.values()), least=-0.002)
        check(f"{metric}, mean lead", np.mean([*leads.values()], axis=0)[n], least=0.009)
        check(f"{metric}, mean lead on the paper's data", np.mean(papers, axis=0)[n], least=0.005)
        for cell, (figures, seeds) in PROTOTYPE.items():
            found = runs[cell]["lreap"][:seeds, n].mean()
            check(
                f"{metric}, {label(*cell)}, the prototype's seeds", found, least=figures[n] - 0.003
            )
    for given, (published, target) in PUBLISHED.items():
        cell = "ml-1m", given
        found = runs[cell]["lreap"] if cell in runs else measure("lreap", cell)
        check(f"NDCG@10, {label(*cell)} (published: {published})", found[:, 0].mean(), least=target)


if __name__ == "__main__":
    main()
