"""An item that was hidden when a store was folded in stays out of every list of that model."""

import pandas as pd
from click.testing import CliRunner

from lreap.cli.main import main
from tests.films import USER, film_model
from tests.server.test_live import items, put, update


def test_a_model_hides_what_its_store_hid(start, model_file, tmp_path):
    store, before = str(tmp_path / "live.db"), film_model()
    hidden = {
        before.recommend(USER)["item"][0],
        before.similar("9")["item"][0],
        before.neighbourhoods()["item"][0],
    }
    put(start(store), *({"item": item, "hidden": True} for item in hidden))
    model = update(model_file, store)
    lists = [
        model.recommend(USER, 1000, include_seen=True, explore=0.5),
        model.recommend(USER, allow=[*hidden]),
        model.recommend_for({"9": 5}, 1000),
        pd.concat(model.recommend_all()),
        model.rank(USER, [*hidden, "9"]),
        model.rank(USER, [*hidden]),
        model.similar("9", 1000),
        model.neighbourhoods(),
    ]
    assert [hidden & set(table["item"]) for table in lists] == [set()] * len(lists)
    out = tmp_path / "lists.csv"
    CliRunner().invoke(main, ["recommend", str(model_file), "--all", "-o", str(out)])
    assert hidden.isdisjoint(pd.read_csv(out, dtype=str)["item"])
    assert hidden.isdisjoint(items(start(), user=USER, n=1000) + items(start(), "/items", n=1000))

    client = start(store)
    put(client, *({"item": item, "hidden": False} for item in hidden))
    assert hidden <= set(items(client, user=USER, n=1000, include_seen=True))
    assert hidden <= set(items(client, "/similar", item="9", n=1000)) | {"9"}
    assert len(update(model_file, store).rank(USER, [*hidden])) == len(hidden)
