"""The benchmarks are too slow for the tests, but must at least follow the names that they use."""

from importlib import import_module
from pathlib import Path

import pytest

SCRIPTS = sorted(path.stem for path in (Path(__file__).parents[1] / "benchmarks").glob("*.py"))


@pytest.mark.parametrize("name", [name for name in SCRIPTS if name != "sasrec"])  # it needs torch
def test_a_benchmark_can_be_imported_and_says_what_it_measures(name):
    assert import_module(f"benchmarks.{name}").__doc__
