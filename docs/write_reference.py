"""Write reference.md from the code's own help texts and declarations: `make reference`."""

import inspect
import re
from pathlib import Path

import click

import lreap
from lreap.cli.main import main
from lreap.recommender.estimators import MODELS

PAGE = Path(__file__).with_name("reference.md")
INTRODUCTION = (
    "Every [command](#commands), [setting](#settings) and [Python name](#python). "
    "[The tutorial](tutorial.md) explains the words. `make reference` writes this page."
)


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    cells = ([" ".join(str(cell).split()).replace("|", "\\|") for cell in line] for line in lines)
    return "\n".join("| " + " | ".join(line) + " |" for line in cells)


def options_of(command):
    context = click.Context(command)
    options = (each for each in command.params if isinstance(each, click.Option))
    records = (each.get_help_record(context) for each in options)
    return [(f"`{record[0]}`", record[1]) for record in records if record]


def commands():
    context = click.Context(main, info_name="lreap")
    found = {name: main.get_command(context, name) for name in main.list_commands(context)}
    reading = [row for row in options_of(found["inspect"]) if row in options_of(found["fit"])]
    yield "## Commands"
    summaries = ((name, each.get_short_help_str(100)) for name, each in found.items())
    yield table(("Command", "Does"), [(f"[`{a}`](#lreap-{a})", b) for a, b in summaries])
    for name, command in found.items():
        usage = " ".join(command.collect_usage_pieces(click.Context(command)))
        rows = options_of(command)
        yield f"### lreap {name}"
        yield f"`lreap {name} {usage}`"
        yield inspect.cleandoc(command.help).replace("\b\n", "")
        if all(row in rows for row in reading):
            rows = [row for row in rows if row not in reading]
            yield "It takes the [reading options](#reading-options)."
        if rows:
            yield table(("Option", "Meaning"), rows)
    yield "### Reading options"
    yield table(("Option", "Meaning"), reading)


def shown(value):
    if value is None:
        return "from the data"
    return str(value).lower() if isinstance(value, bool) else value


def settings():
    yield "## Settings"
    yield (
        "Give them as `--set KEY=VALUE`, in a `--settings` file, or as arguments of the class. "
        "[`lreap tune`](tuning.md) searches the range in the last column. "
        "[Models](models.md) and [The LREAP model](method.md) explain the terms."
    )
    for name, algorithm in MODELS.items():
        kind = type(algorithm)
        yield f"### {name}"
        summary = inspect.getdoc(kind).split("\n\n")[0]
        yield (f"`lreap.{kind.__name__}`. " if kind.__name__ in lreap.__all__ else "") + summary
        declared = algorithm.declared()
        declared = {key: declared[key] for key in declared if key not in algorithm.list_settings}
        if isinstance(algorithm, lreap.LREAP) and kind is not lreap.LREAP:
            base = lreap.LREAP().training_settings()
            changed = {key: each for key, each in declared.items() if each.default != base[key]}
            pairs = ", ".join(f"`{key}={shown(each.default)}`" for key, each in changed.items())
            lacking = ", ".join(f"`{key}`" for key in base if key not in declared)
            but = f" but for {lacking}" if lacking else ""
            yield f"The settings of `lreap`{but}, with {pairs}."
        elif declared:
            yield settings_table(declared)
    ranked = ", ".join(f"`{name}`" for name, each in MODELS.items() if each.list_settings)
    yield "### Settings of lists"
    yield (
        f"These belong to every model whose lists come from the ranker: {ranked}. They never "
        "change `predict`, and `lreap tune` searches them only when it tunes for lists."
    )
    declared = lreap.LREAP.declared()
    yield settings_table(
        {key: declared[key] for key in declared if key in lreap.LREAP.list_settings}
    )


def settings_table(declared):
    rows = [
        (f"`{key}`", shown(each.default), each.help, each.allowed, searched(each))
        for key, each in declared.items()
    ]
    return table(("Setting", "Default", "Meaning", "Allowed", "Searched"), rows)


def searched(setting):
    return (", " if setting.choices else " to ").join(map(str, setting.search))


def described(name, function):
    signature = inspect.signature(function)
    bare = [each.replace(annotation=each.empty) for each in signature.parameters.values()]
    call = str(inspect.Signature(bare))
    yield f"`{name}{re.sub(r'^[(]self,? ?', '(', call)}`"
    yield inspect.getdoc(function)


def python_api():
    yield "## Python"
    for name in sorted(set(lreap.__all__) - {"__version__"}, key=str.lower):
        value = getattr(lreap, name)
        if inspect.isfunction(value):
            yield f"### lreap.{name}"
            yield from described(name, value)
        elif not hasattr(value, "declared"):
            yield f"### lreap.{name}"
            yield inspect.getdoc(value)
            for member, function in vars(value).items():
                if inspect.isfunction(function) and not member.startswith("_"):
                    yield from described(f".{member}", function)
                elif isinstance(function, property) and value is lreap.Recommender:
                    yield f"`.{member}`: {inspect.getdoc(function)}"
    yield "### Fitting any model"
    yield from described(".fit", lreap.LREAP.fit)


def page():
    head = "# Reference", INTRODUCTION
    return "\n\n".join([*head, *commands(), *settings(), *python_api()]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
