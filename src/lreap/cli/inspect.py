"""`lreap inspect`."""

from __future__ import annotations

import json
from typing import Any

import click

from lreap.cli.output import printable
from lreap.cli.reading import reading_options


@click.command("inspect")
@click.argument("source", metavar="RATINGS")
@click.option("--json", "as_json", is_flag=True, help="Print the facts as one JSON object.")
@reading_options
def command(source: str, as_json: bool, reading: dict[str, Any]) -> None:
    """Show how a ratings file is read, and what it holds.

    RATINGS is a file, a folder, a quoted pattern such as 'parts/*.csv', or a data set's name.
    """
    from lreap.io.reading import read_ratings
    from lreap.io.summary import summarise

    facts = summarise(read_ratings(source, **reading))
    if as_json:
        click.echo(json.dumps(facts, indent=2))
        return
    for label, text in _described(facts):
        click.echo(f"{label:<12}{printable(text)}")


def _described(facts: dict[str, Any]) -> list[tuple[str, str]]:
    implicit = "events" in facts

    def spread(each: str, other: str) -> str:
        return "{:,}, each with {min:,} to {max:,} {} (median {median:,g})".format(
            facts[f"{each}s"], other if implicit else "ratings", **facts[f"ratings_per_{each}"]
        )

    stars = facts.get("starred", facts["ratings"])
    ratings = "{:,}, from {min:g} to {max:g} (mean {mean:.2f})"
    lines = [
        ("source", facts["source"]),
        ("form", facts["form"]),
        ("columns", ", ".join(f"{role}: {name}" for role, name in facts["columns"].items())),
        ("ratings", ratings.format(stars, **facts) if stars else "none"),
        ("users", spread("user", "items")),
        ("items", spread("item", "users")),
        ("density", f"{100 * facts['density']:.3g}%"),
        ("repeats" if implicit else "duplicates", f"{facts['duplicates']:,}"),
        ("bad rows", f"{facts['bad_rows']:,}"),
    ]
    if implicit:
        lines.insert(3, ("events", "{events:,}, on {ratings:,} pairs".format(**facts)))
    if kinds := facts.get("kinds"):
        lines.insert(4, ("kinds", ", ".join(f"{kind} ({n:,} pairs)" for kind, n in kinds.items())))
    if facts["first_time"]:
        lines.append(("times", "{first_time} to {last_time}".format(**facts)))
    if counts := facts["counts"]:
        most = max(counts.values())
        for value, count in counts.items():
            bar = "#" * round(30 * count / most)
            lines.append((f"{value:>10}", f"{count:>{len(f'{most:,}')},} {bar}".rstrip()))
    return lines
