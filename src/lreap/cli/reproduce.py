"""`lreap reproduce`."""

import logging
from pathlib import Path
from typing import Any

import click

from lreap.cli import options
from lreap.cli.choosing import chosen_models, comma_separated
from lreap.cli.clustering import Cluster, cluster_options
from lreap.cli.output import printable, write_table
from lreap.cli.progress import progress_bar
from lreap.cli.reading import read, reading_options
from lreap.limits import MAX_ITEMS, MAX_REPEATS, MAX_SEED, MAX_TRIALS
from lreap.overwriting import REPORT, RESULTS, kind_of_file, refuse_other_file
from lreap.redaction import without_secrets

log = logging.getLogger(__name__)

_REPEATS, _TRIALS = 3, 8


def _sizes(ctx: click.Context, param: click.Parameter, text: str) -> list[int]:
    size: Any = click.IntRange(1, MAX_ITEMS)
    return sorted({size.convert(n, param, ctx) for n in comma_separated(text, "--given")})


@click.command("reproduce")
@click.option(
    "-o",
    "--output",
    "folder",
    type=options.FOLDER,
    required=True,
    metavar="FOLDER",
    help="Where to write the report, and to keep finished jobs.",
)
@click.option("--quick", is_flag=True, help="One split, and no tuning.")
@click.option(
    "--repeats",
    type=click.IntRange(1, MAX_REPEATS),
    metavar="R",
    help=f"Splits for each data set and N.  [default: {_REPEATS}]",
)
@click.option(
    "--trials",
    type=click.IntRange(0, MAX_TRIALS),
    metavar="N",
    help=f"Tuning trials for each model on each split; 0 for none.  [default: {_TRIALS}]",
)
@click.option(
    "--models",
    metavar="A,B",
    help="The models to run, or all.  [default: every model of ratings, and popularity]",
)
@click.option(
    "--data",
    "sources",
    default="ml-100k,netflix-3m1k",
    show_default=True,
    metavar="A,B",
    help="Names of data sets, or rating files.",
)
@click.option(
    "--given",
    default="5,10,15,20,25",
    show_default=True,
    callback=_sizes,
    metavar="N,N",
    help="Training ratings a user.",
)
@options.seed_option
@options.threads_option
@cluster_options
@reading_options
def command(
    folder: Path,
    quick: bool,
    repeats: int | None,
    trials: int | None,
    models: str | None,
    sources: str,
    given: list[int],
    seed: int,
    threads: int | None,
    cluster: Cluster,
    reading: dict[str, Any],
) -> None:
    """Run the paper's experiment, and judge its claims.

    Writes report.html, report.md, tables.tex, accuracy.svg and CSV files. Finished jobs are kept in
    FOLDER/jobs, so a run that was stopped, or is given more models, does only what is new.
    """
    from lreap.checks import whole_number
    from lreap.evaluation.jobs import Runner
    from lreap.evaluation.paper.experiment import Design, run_experiment
    from lreap.evaluation.paper.report import FRAMES, PaperReport
    from lreap.training.threads import thread_count

    repeats = repeats or (1 if quick else _REPEATS)
    trials = (0 if quick else _TRIALS) if trials is None else trials
    seeds = range(whole_number("The seed", seed, 0, MAX_SEED - repeats + 1), seed + repeats)
    algorithms, names = (
        chosen_models("all" if models is None else models),
        comma_separated(sources, "--data"),
    )
    if models is None:
        algorithms = {n: m for n, m in algorithms.items() if not m.implicit or n == "popularity"}
    for frame in FRAMES:
        options.refuse_overwriting(folder / f"{frame}.csv", *names)
        refuse_other_file(folder / f"{frame}.csv", RESULTS)
    refuse_other_file(folder / "report.html", REPORT)
    if kind_of_file(folder / "report.html") is None:
        # Their content does not show who wrote them, but a report beside them does.
        for name in ("report.md", "tables.tex", "accuracy.svg"):
            refuse_other_file(folder / name, REPORT)
    data = {without_secrets(name): read(name, reading) for name in names}
    design = Design(data, algorithms, given, seeds, trials)
    with cluster.executor(threads) as executor, progress_bar() as progress:
        # Small fits gain more from a process each than from threads.
        runner = Runner(executor, 1, folder / "jobs", progress, thread_count(threads))
        findings = run_experiment(design, runner)
    report = PaperReport(findings)
    for name, table in report.frames().items():
        write_table([table], folder / f"{name}.csv", raw=False)
    report.write(folder)
    verdicts = report.verdicts()
    for claim, *outcomes in verdicts.rows:
        click.echo(claim)
        for heading, outcome in zip(verdicts.header[1:], outcomes, strict=True):
            click.echo(printable(f"   {heading}. {outcome}."))
    log.info("Wrote %s.", folder / "report.html")
