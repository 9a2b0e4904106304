"""`lreap inspect`."""

from __future__ import annotations

import json
from typing import Any

import click

from lreap.cli.output import printable
from lreap.cli.reading import item_flags, items_option, reading_options, sql_flags
from lreap.cli.users import user_flags, users_option

_MEANINGS = {
    "taken": "the user took the item",
    "negative": "the user dislikes the item",
    "taken back": "an earlier event is taken back",
    "shown": "the item was only shown",
}


@click.command("inspect")
@click.argument("source", metavar="RATINGS", required=False)
@click.option("--json", "as_json", is_flag=True, help="Print the facts as one JSON object.")
@items_option("Also show how this catalogue is read, and how many of its ids match.")
@users_option("Also show how these attributes of users are read, and how many ids match.")
@reading_options
def command(
    source: str | None,
    as_json: bool,
    items_file: str | None,
    users_file: str | None,
    reading: dict[str, Any],
) -> None:
    """Show how a file is read, and what it holds.

    RATINGS is a file, a folder, a quoted pattern such as 'parts/*.csv', a data set's name, or a
    database's URL. For clicks, plays or purchases, add --implicit.
    """
    if source is None and items_file is None and users_file is None:
        raise click.UsageError("Missing argument 'RATINGS'. Name ratings, or --items, or both.")

    from lreap.io.catalogue import catalogue_and_origin
    from lreap.io.options import Options
    from lreap.io.reading import read_ratings
    from lreap.io.summary import summarise, summarise_catalogue
    from lreap.io.users import users_and_origin

    ratings = None
    if source is not None:
        ratings = read_ratings(source, **reading | sql_flags(source, reading))
    facts = summarise(ratings) if ratings else {}
    lines = _described(facts) if ratings else []
    if items_file is not None:
        rated = ratings.items if ratings else None
        read = catalogue_and_origin(
            items_file, rated, None, Options.checked(**item_flags(items_file, reading))
        )
        facts["catalogue"] = summarise_catalogue(*read, rated)
        lines += _described_catalogue(facts["catalogue"])
    if users_file is not None:
        active = ratings.users if ratings else None
        flags = Options.checked(**user_flags(users_file, reading))
        users = summarise_catalogue(*users_and_origin(users_file, active, None, flags), active)
        lines += _described_catalogue(users, "attributes", "users with events")
        users["users"] = users.pop("items")
        facts["attributes"] = users
    if as_json:
        click.echo(json.dumps(facts, indent=2))
        return
    for label, text in lines:
        click.echo(f"{label:<12}{printable(text)}")


def _described_catalogue(
    facts: dict[str, Any], label: str = "catalogue", known: str = "items with events"
) -> list[tuple[str, str]]:
    lines = [(label, facts["source"]), ("form", facts["form"])]
    count = f"{facts['items']:,}"
    if facts["matched"] is not None:
        count += ", of which {matched:,} match {} and {new:,} are new".format(known, **facts)
        count += "; {unlisted:,} {} have no row".format(known, **facts)
    lines.append(("ids", count))
    for name, column in facts["columns"].items():
        details = [f"{n:,} {what}" for what, n in column.items() if what != "kind"]
        lines.append(("column", f"{name}: {', '.join([column['kind'], *details])}"))
    return lines


def _described_events(facts: dict[str, Any]) -> list[tuple[str, str]]:
    rows = "" if facts["rows"] == facts["events"] else ", from {rows:,} rows and their counts"
    lines = [("events", ("{events:,}, on {ratings:,} pairs" + rows).format(**facts))]
    if kinds := facts["kinds"]:
        lines.append(("kinds", ", ".join(f"{kind} ({n:,} pairs)" for kind, n in kinds.items())))
    for meaning, words in _MEANINGS.items():
        if names := [name for name, own in facts["meanings"].items() if own == meaning]:
            lines.append(("meaning", f"{', '.join(names)}: {words}"))
    if facts["sessions"] is not None:
        lines.append(("sessions", f"{facts['sessions']:,}"))
    if facts["value"] is not None:
        lines.append(("value", f"{facts['value']:,.2f} in all"))
    return lines


def _described(facts: dict[str, Any]) -> list[tuple[str, str]]:
    implicit = "events" in facts

    def spread(each: str, other: str) -> str:
        return "{:,}, each with {min:,} to {max:,} {} (median {median:,g})".format(
            facts[f"{each}s"], other if implicit else "ratings", **facts[f"ratings_per_{each}"]
        )

    stars = facts.get("starred", facts["ratings"])
    ratings = "{:,}, from {min:g} to {max:g} (mean {mean:.2f})"
    repeats = "{duplicates:,} rows repeat a pair; {repeat_share:.0%} of all take an item again"
    lines = [
        ("source", facts["source"]),
        ("form", facts["form"]),
        ("columns", ", ".join(f"{role}: {name}" for role, name in facts["columns"].items())),
        ("ratings", ratings.format(stars, **facts) if stars else "none"),
        ("users", spread("user", "items")),
        ("items", spread("item", "users")),
        ("density", f"{100 * facts['density']:.3g}%"),
        ("repeats", repeats.format(**facts))
        if implicit
        else ("duplicates", f"{facts['duplicates']:,}"),
        ("bad rows", f"{facts['bad_rows']:,}"),
    ]
    if implicit:
        lines[3:3] = _described_events(facts)
    if unused := facts["unused_columns"]:
        lines.insert(3, ("not used", ", ".join(unused)))
    lines += [("note", f"{note}: {count:,}") for note, count in facts["notes"].items()]
    if facts["first_time"]:
        lines.append(("times", "{first_time} to {last_time}".format(**facts)))
    if counts := facts["counts"]:
        most = max(counts.values())
        for value, count in counts.items():
            bar = "#" * round(30 * count / most)
            lines.append((f"{value:>10}", f"{count:>{len(f'{most:,}')},} {bar}".rstrip()))
    return lines
