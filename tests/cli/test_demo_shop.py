"""`lreap demo --shop`."""

import pandas as pd
from click.testing import CliRunner

import lreap
from lreap.cli.main import main


def test_the_grocer_shows_its_planted_habits_and_keeps_its_files(tmp_path):
    result = CliRunner().invoke(main, ["demo", "--shop", "-o", str(tmp_path), "--threads", "1"])
    assert result.exit_code == 0, result.output
    blocks = [block.split(":\n  ") for block in result.stdout.split("\n\n")[1:-1]]
    again, new, ruled, cart, newcomer, buyers = (listed.split(", ") for _, listed in blocks)
    orders, products, households = (
        pd.read_csv(tmp_path / f"{name}.csv") for name in ("orders", "products", "households")
    )
    bought = set(orders.merge(products).query("user == 'h1'")["title"])
    assert bought.issuperset(again)
    assert bought.isdisjoint(new)
    assert ruled[1] == "Evergreen coffee"
    assert cart[0].endswith(("tomato sauce", "parmesan"))
    assert any("cat" in title for title in newcomer)
    assert set(households.set_index("user")["cat"][buyers]) == {"yes"}
    assert (
        list(lreap.load(tmp_path / "grocer.lreap").recommend("h1", 4, repeats="only")["title"])
        == again
    )
