"""What rules and carts cost, as multiples of a plain list's CPU time, on Complete Journey."""

from functools import partial

import pandas as pd

from benchmarks.attributes import complete_journey
from benchmarks.list_speed import least_seconds
from benchmarks.protocol import data_folder
from benchmarks.report import table
from lreap import LREAP

SINGLES = 60


def shop():
    log, _ = complete_journey()
    items = pd.read_parquet(data_folder() / "complete-journey" / "products.parquet")
    items = items[items.product_id.astype(str).isin(log.item)]
    return LREAP().fit(log, implicit=True, items=items, threads=1)


def one_by_one(model, users, **controls):
    for user in users:
        model.recommend(user, **controls)


def main(model):
    users, items = model.users.names, model.items.names
    rules = {
        "where": "department=GROCERY|PRODUCE|MEAT|DELI",
        "boost": "brand=Private:2",
        "pin": f"{items[0]}@3",
        "cap": "product_category=2",
    }
    cases = {f"`{name}`": {name: rule} for name, rule in rules.items()}
    cases["All four"] = rules
    cases["A tight cap: `department=1`"] = {"cap": "department=1"}
    cases["A cart of 3"] = {"cart": list(items[100:103])}
    rows = []
    for name, controls in cases.items():
        ratios = []
        for ask in (partial(one_by_one, model, users[:SINGLES]), partial(model.recommend, users)):
            ours, plain = least_seconds([partial(ask, **controls), ask], 7)
            ratios.append(f"{ours / plain:.2f}")
        rows.append((name, *ratios))
    table(("List", "One at a time", "In a batch"), rows)


if __name__ == "__main__":
    main(shop())
