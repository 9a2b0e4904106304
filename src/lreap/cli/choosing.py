"""Flags that choose models and their settings."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from lreap.training.algorithm import Algorithm


def set_option(help: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """The `--set` flag, passed on as the dict `changes`."""
    return click.option(
        "--set", "changes", multiple=True, metavar="KEY=VALUE", callback=_assignments, help=help
    )


event_weights_option = click.option(
    "--event-weight",
    "event_weights",
    multiple=True,
    metavar="KIND=WEIGHT",
    callback=lambda ctx, param, pairs: _assignments(ctx, param, pairs, "view=0.2"),
    help="How much a kind of event counts, as in view=0.2. A purchase counts 1, and a weight below "
    "0 marks a dislike. May be repeated. Other kinds are weighted by how rare they are.",
)


def comma_separated(text: str, flag: str) -> list[str]:
    """The distinct entries of a list, in order."""
    entries = [*dict.fromkeys(filter(None, map(str.strip, text.split(","))))]
    if not entries:
        raise click.BadParameter("list at least one value, or leave it out.", param_hint=flag)
    return entries


def chosen_models(names: str) -> dict[str, Algorithm]:
    """The algorithms that a `--models` flag lists."""
    from lreap.recommender.estimators import MODELS, algorithm_named

    if names.strip().lower() == "all":
        return dict(MODELS)
    return {model.name: model for model in map(algorithm_named, comma_separated(names, "--models"))}


def _assignments(
    ctx: click.Context, param: click.Parameter, pairs: list[str], example: str = "anchors=16"
) -> dict[str, str]:
    for pair in pairs:
        if "=" not in pair:
            raise click.BadParameter(f"{pair!r} is not KEY=VALUE, such as {example}.")
    return {key.strip(): value for key, value in (pair.split("=", 1) for pair in pairs)}
