"""What an engineer would build by hand for baskets, carts and sessions.

Each function gives candidates: a frame of `user`, `item` and features, of which some are rules
that rank by themselves.
"""

from itertools import pairwise

import numpy as np
import pandas as pd
from scipy import sparse

PAIR = ["user", "item"]


def basket_candidates(task):
    """A user's own items, and 40 trending ones."""
    log = task.training
    ages = (log.time.max() - log.time) / np.ptp(log.time)
    log = log.assign(age=ages, back=log.groupby("user").time.rank("dense", ascending=False) - 1)
    decays = {f"baskets/{life}": 0.5 ** (log.back / life) for life in (2, 8, 32)}
    decays |= {f"time/{share}": 0.5 ** (ages * share) for share in (4, 16, 64)}
    by_pair = log.assign(**decays).groupby(PAIR)
    spans = {f"{end} {name}": (name, end) for end in ("min", "max") for name in ("age", "back")}
    pairs = by_pair[list(decays)].sum().join(by_pair.agg(count=("age", "size"), **spans))
    pairs["gap"] = (pairs["max age"] - pairs["min age"]) / (pairs["count"] - 1)
    items = pairs.groupby("item").agg(
        buyers=("count", "size"),
        sales=("count", "sum"),
        trend=("time/64", "sum"),
        usual=("gap", "median"),
    )
    users = pairs.groupby("user").agg(
        baskets=("max back", "max"),
        bought=("count", "sum"),
        distinct=("count", "size"),
        away=("min age", "min"),
    )
    trending = pd.MultiIndex.from_product([task.users, items.trend.nlargest(40).index], names=PAIR)
    own = pairs.index[pairs.index.get_level_values("user").isin(task.users)]
    table = pairs.reindex(own.union(trending)).join(items).join(users).reset_index()
    return table.assign(
        overdue=table["min age"] / table.gap,
        overdue_for_item=table["min age"] / table.usual,
        share=table["count"] / (table.baskets + 1),
        item_repeats=1 - table.buyers / table.sales,
        user_repeats=1 - table.distinct / table.bought,
        basket_size=table.bought / (table.baskets + 1),
    )


def basket_rules(table):
    """Each rule's scores at each of its settings. Ties go by sales."""
    ties = table.sales / table.sales.max() * 1e-6
    decayed = [name for name in table if name.startswith(("baskets/", "time/"))]
    return {
        "Trending": [table.trend],
        "Own most bought": [table["count"].fillna(0) + ties],
        "Own, decayed": [table[name].fillna(0) + ties for name in decayed],
    }


def cart_candidates(task, carts):
    """The items most bought with the cart, and the user's own."""
    log, shape = (
        task.training,
        (task.users.max() + 1, max(task.training.item.max(), carts.item.max()) + 1),
    )
    baskets = log.groupby(["user", "time"]).ngroup()
    weights = np.bincount(baskets)[baskets] ** -0.25
    held = sparse.csr_array((weights, (baskets, log.item)), shape=(baskets.max() + 1, shape[1]))
    shares = 1 / (np.bincount(log.item, minlength=shape[1])[carts.item] + 5)
    asked = sparse.csr_array((shares, (carts.user, carts.item)), shape=shape)
    blocks = range(0, shape[0], 200)
    together = pd.concat(_top((asked[at : at + 200] @ held.T) @ held, 200, at) for at in blocks)
    own = basket_candidates(task)[[*PAIR, "time/4", "baskets/32"]]
    table = together.rename(columns={"value": "together"}).merge(own, how="outer").fillna(0)
    return table[~table.set_index(PAIR).index.isin(carts.set_index(PAIR).index)]


def cart_rules(table):
    def scaled(name):
        return table[name] / table.groupby("user")[name].transform("max").clip(lower=1e-9)

    own = [scaled("time/4"), scaled("baskets/32")]
    sums = [each + weight * scaled("together") for each in own for weight in (0.25, 0.5, 1, 2, 4)]
    return {"Bought together": [table.together], "Own, decayed": own, "Their sum": sums}


def click_candidates(task):
    """A session's own items, and 80 by co-visits."""
    log, shown = task.training, task.shown
    size = max(log.item.max(), shown.item.max()) + 1
    counts = np.bincount(log.item, minlength=size)
    shown = shown.assign(back=shown.groupby("user").cumcount(ascending=False))
    shape = shown.user.max() + 1, size
    pulls = {
        "last": sparse.csr_array((1.0 * (shown.back == 0), (shown.user, shown.item)), shape=shape),
        "session": sparse.csr_array((0.7**shown.back, (shown.user, shown.item)), shape=shape),
    }
    tables = _covisits(log, counts)
    scores = {f"{way} {pull}": pulls[pull] @ tables[way] for way in tables for pull in pulls}
    mix = scores["after session"] + 0.5 * scores["before session"] + scores["together session"]
    own = shown.groupby(PAIR).agg(back=("back", "min"), count=("back", "size")).reset_index()
    table = _top(mix, 80)[PAIR].merge(own, how="outer")
    for name, values in {**scores, "mix": mix}.items():
        values.sort_indices()
        table[name] = values[table.user.to_numpy(), table.item.to_numpy()].astype(np.float32)
    table["rank"] = table.groupby("user").mix.rank(ascending=False)
    table["ratio"] = table.mix / table.groupby("user").mix.transform("max")
    of_items = {
        "clicks": np.ones(len(log)),
        "recent": log.time > log.time.quantile(0.9),
        "twice running": (log.item == log.item.shift()) & (log.user == log.user.shift()),
        "revisited": log.duplicated(PAIR),
    }
    for name, marks in of_items.items():
        totals = np.bincount(log.item, marks, size)
        table[name] = (totals if name in ("clicks", "recent") else totals / (counts + 5))[
            table.item
        ]
    return table.join(shown.groupby("user").item.agg(length="size", distinct="nunique"), on="user")


def click_rules(table):
    latest = (1e6 - table.back).fillna(table.ratio)
    return {"Own latest, then co-visits": [latest]}


def lambdarank(table, wanted, asked):
    """LightGBM's scores of the candidates `asked`, learnt untuned on others and what they found."""
    from lightgbm import Dataset, train

    labels = table.set_index(PAIR).index.isin(wanted.set_index(PAIR).index)
    kept = labels | (np.random.default_rng(0).random(len(table)) < 0.3)
    table = table.assign(label=labels)[kept].sort_values("user", kind="stable")
    rows = Dataset(
        table.drop(columns=[*PAIR, "label"]), table.label, group=table.groupby("user").size()
    )
    settings = {"objective": "lambdarank", "learning_rate": 0.06, "min_data_in_leaf": 100}
    trees = train(settings | {"num_threads": 1, "verbose": -1}, rows, 150)
    return trees.predict(asked.drop(columns=PAIR), num_threads=1)


def _covisits(log, counts):
    shape, after = (len(counts),) * 2, 0
    users, items = log.user.to_numpy(), log.item.to_numpy()
    for gap in range(1, 6):
        same = users[gap:] == users[:-gap]
        steps = items[:-gap][same], items[gap:][same]
        after = after + sparse.csr_array((np.full(same.sum(), 1 / gap), steps), shape=shape)
    held = sparse.csr_array(
        (np.ones(len(log)), (users, items)), shape=(users.max() + 1, len(counts))
    ).sign()
    damping = sparse.diags_array((counts + 1.0) ** -0.5)
    tables = {"after": after, "before": after.T, "together": held.T @ held}
    return {name: (damping @ table @ damping**0.5).tocsr() for name, table in tables.items()}


def _top(scores, count, first=0):
    """The best cells of each row of a sparse matrix, whose first row is of the user `first`."""
    scores = scores.tocsr()
    starts = scores.indptr
    best = [start + np.argsort(-scores.data[start:end])[:count] for start, end in pairwise(starts)]
    users = first + np.arange(len(best)).repeat([len(cells) for cells in best])
    cells = np.concatenate(best)
    return pd.DataFrame({"user": users, "item": scores.indices[cells], "value": scores.data[cells]})
