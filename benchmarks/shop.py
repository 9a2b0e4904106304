"""A shop's data: new items, a catalogue of noise, clicks beside stars, the long tail, and rules.

    python benchmarks/shop.py new-items noise clicks kinds robot rules rare-items gowalla

LREAP_DATA names the folder of data sets. LightFM takes part if lightfm-next is installed.
"""

import argparse
import logging
import os
import resource
import tempfile
import time
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

import lreap

DATA = Path(os.environ.get("LREAP_DATA", "data"))
COLUMNS = ["user", "item", "rating", "time"]


@cache
def load(name):
    """Events, of which 4 stars are liked, and a catalogue of `item`, `tags` and perhaps `title`."""
    if name == "beauty":
        folder = DATA / "amazon-beauty"
        return pd.read_csv(folder / "events.csv.gz"), pd.read_csv(folder / "items.csv").fillna("")
    if name == "latest-small":
        folder = DATA / "ml-latest-small"
        items = pd.read_csv(folder / "movies.csv", header=0, names=["item", "title", "tags"])
        return pd.read_csv(folder / "ratings.csv", header=0, names=COLUMNS), items
    if name == "movietweetings":
        folder, form = DATA / "movietweetings-100k", {"sep": "::", "engine": "python"}
        items = pd.read_csv(folder / "movies.dat", names=["item", "title", "tags"], **form)
        events = pd.read_csv(folder / "ratings.dat", names=COLUMNS, **form)
        return events.assign(rating=events["rating"] / 2), items.fillna("").drop_duplicates("item")
    table = pd.read_csv(DATA / "ml-100k/u.item", sep="|", header=None, encoding="latin-1")
    tags = [
        "|".join(f"g{at}" for at in np.flatnonzero(row)) for row in table.iloc[:, 5:].to_numpy()
    ]
    items = pd.DataFrame({"item": table[0], "title": table[1], "tags": tags})
    return pd.read_csv(DATA / "ml-100k/u.data", sep="\t", names=COLUMNS), items


def fit(events, **options):
    implicit = "rating" not in events or bool(events["rating"].isna().any())
    return lreap.LREAP().fit(events, implicit=implicit, threads=ARGS.threads, **options)


def liked(test, train):
    """The pairs to find, of at most `--users` users who have a history."""
    test = test[
        test["user"].isin(train["user"]) & (test["rating"] >= 4 if "rating" in test else True)
    ]
    users = np.random.default_rng(0).permutation(test["user"].unique())[: ARGS.users]
    return test.loc[test["user"].isin(users), ["user", "item"]].drop_duplicates()


def ndcg(lists, wanted, k=10):
    hits = lists.astype({"user": int, "item": int}).merge(wanted)
    gains = (1 / np.log2(hits["rank"] + 1)).groupby(hits["user"]).sum()
    sizes = wanted.groupby("user").size().clip(upper=k)
    ideals = np.cumsum(1 / np.log2(np.arange(k) + 2))[sizes - 1]
    return float((gains.reindex(sizes.index, fill_value=0) / ideals).mean())


def list_ndcg(model, wanted, k=10, **controls):
    return ndcg(model.recommend(wanted["user"].unique(), k, **controls), wanted, k)


def eighty_twenty(events, seed):
    order = np.random.default_rng(seed).permutation(len(events))
    cut = int(0.8 * len(events))
    return events.iloc[np.sort(order[:cut])], events.iloc[np.sort(order[cut:])]


def untimed(name):
    events, items = load(name)
    return events.drop(columns="time"), items


def rivals(train, items, new, users):
    """Each rival's scores, shaped (users, new). They get the tags, and the title's decade."""
    tags = items.set_index("item")["tags"]
    if "title" in items:
        tags += "|" + items["title"].str.extract(r"\((\d{3})\d\)")[0].fillna("").to_numpy()
    flags = tags.str.get_dummies()
    weighted = flags * (np.log((1 + len(flags)) / (1 + flags.sum())) + 1)
    vectors = weighted.div(np.maximum(np.linalg.norm(weighted, axis=1), 1e-9), axis=0)
    (rows, raters), (columns, rated) = pd.factorize(train["user"]), pd.factorize(train["item"])
    stars = train["rating"] / 5 if "rating" in train else np.ones(len(train))
    matrix, chosen = sparse.csr_array((stars, (rows, columns))), raters.get_indexer(users)
    old, fresh = vectors.loc[rated].to_numpy(), vectors.loc[new].to_numpy()
    profiles = matrix[chosen] @ old
    yield "tag profile", profiles @ fresh.T
    for penalty in (1, 10):
        gram = old.T @ old + penalty * np.eye(old.shape[1])
        yield "tag ridge", profiles @ np.linalg.solve(gram, fresh.T)
    try:
        from lightfm import LightFM
    except ImportError:
        return
    old, fresh = (sparse.csr_matrix(flags.loc[ids].to_numpy(np.float32)) for ids in (rated, new))
    for width in (32, 128):
        peer = LightFM(width, loss="warp", random_state=0)
        peer.fit(sparse.coo_matrix((stars, (rows, columns))), item_features=old, epochs=20)
        biases, factors = peer.get_item_representations(fresh)
        yield "LightFM", peer.user_embeddings[chosen] @ factors.T + biases


def new_items():
    """NDCG@10 among a fifth of the items, none of whose ratings is in training."""
    for name in ARGS.data or ("ml-100k", "beauty", "latest-small", "movietweetings"):
        for seed in ARGS.seeds:
            events, items = load(name) if ARGS.times else untimed(name)
            ids = np.unique(events["item"])
            new = np.random.default_rng(seed).permutation(ids)[: len(ids) // 5]
            train, test = (events[events["item"].isin(new) == is_new] for is_new in (False, True))
            wanted, start = liked(test, train), time.process_time()
            model, users = fit(train, items=items), wanted["user"].unique()
            row = {
                "fit s": time.process_time() - start,
                "lreap": list_ndcg(model, wanted, allow=new),
            }
            for rival, scores in rivals(train, items, new, users):
                best = new[np.argsort(-scores, kind="stable")[:, :10]].ravel()
                lists = pd.DataFrame({"user": users.repeat(10), "item": best})
                found = ndcg(lists.assign(rank=lists.index % 10 + 1), wanted)
                row[rival] = max(row.get(rival, 0), found)
            yield {"data": name, "seed": seed, **row}


def noise():
    """NDCG@10 of an 80/20 split with no catalogue, with the real one, and with one of noise."""
    for name in ARGS.data or ("ml-100k", "beauty"):
        for seed in ARGS.seeds:
            (events, items), random = untimed(name), np.random.default_rng(seed)
            train, test = eighty_twenty(events, seed)
            junk = pd.DataFrame({"item": items["item"], "size": random.normal(size=len(items))})
            junk["tags"] = [f"a{a}|b{b}" for a, b in random.integers(30, size=(len(items), 2))]
            junk["vector"] = list(random.normal(size=(len(items), 16)))
            wanted, tables = liked(test, train), {"none": None, "real": items, "noise": junk}
            row = {key: list_ndcg(fit(train, items=table), wanted) for key, table in tables.items()}
            yield {"data": name, "seed": seed, **row}


def clicks():
    """MovieLens-100K, 80/20, with the stars hidden from 90% of the training rows."""
    for seed in ARGS.seeds:
        train, test = eighty_twenty((load if ARGS.times else untimed)("ml-100k")[0], seed)
        train = train.assign(
            rating=train["rating"].where(np.random.default_rng(seed + 1).random(len(train)) < 0.1)
        )
        row, wanted = {"seed": seed}, liked(test, train)
        for label, events in (("with clicks", train), ("stars alone", train.dropna())):
            model = fit(events)
            errors = model.predict(test["user"], test["item"], stars=True) - test["rating"]
            row.setdefault("NDCG@10", list_ndcg(model, wanted, unknown="fallback", horizon="ever"))
            row[f"{label}: RMSE"] = float(np.sqrt(np.mean(errors**2)))
        yield row


def kinds():
    """NDCG@10 of purchases on MovieLens-100K, where 5 stars are a purchase and 4 a cart.

    The other ratings are views, and so are as many again of items drawn at random by popularity.
    """
    for seed in ARGS.seeds:
        train, test = eighty_twenty(untimed("ml-100k")[0], seed)
        kind = train["rating"].map({5: "purchase", 4: "cart"}).fillna("view")
        log = train[["user", "item"]].assign(event=kind)
        idle = log.assign(item=np.random.default_rng(seed).permutation(log["item"]), event="view")
        log, wanted = pd.concat([log, idle]), liked(test[test["rating"] == 5], train)
        model, by_hand = fit(log), {"view": 0.2, "cart": 0.6, "purchase": 1}
        yield {
            "learnt": list_ndcg(model, wanted),
            "without taste": list_ndcg(model, wanted, love=0),
            "by hand": list_ndcg(fit(log, event_weights=by_hand), wanted),
            "no kinds": list_ndcg(fit(log[["user", "item"]]), wanted),
            **model.event_weights,
        }


def robot():
    """Beauty, 80/20, with and without one more user who clicks a million times."""
    for seed in ARGS.seeds:
        (events, items), random = untimed("beauty"), np.random.default_rng(seed)
        train, test = eighty_twenty(events, seed)
        flood = pd.DataFrame({"user": -1, "item": random.choice(items["item"], 1_000_000)})
        logs = {"without": train, "with the robot": pd.concat([train, flood])}
        yield {label: list_ndcg(fit(log), liked(test, train)) for label, log in logs.items()}


def rules():
    """The time of filtered lists over that of plain ones, for one user and for a thousand."""
    for name in ARGS.data or ("latest-small", "beauty"):
        events, items = load(name)
        model = fit(events, items=items.assign(price=np.arange(len(items)) % 100))
        tag = items["tags"].str.split("|").explode().value_counts().index[5]
        choices = {"plain": None, "wide": "price<=50", "narrow": [f"tags={tag}", "price<=9"]}
        for users, repeats in ((model.users.names[:1], 200), (model.users.names[:1000], 5)):
            best = dict.fromkeys(choices, np.inf)
            for _ in range(repeats):
                for label, where in choices.items():
                    start = time.perf_counter()
                    model.recommend(users, where=where)
                    best[label] = min(best[label], time.perf_counter() - start)
            ratios = {label: best[label] / best["plain"] for label in ("wide", "narrow")}
            yield {"data": name, "users": len(users), "plain ms": 1e3 * best["plain"], **ratios}


def rare_items():
    """The model file of 400,000 items that are each rated once."""
    random, size = np.random.default_rng(0), 400_000
    table = pd.DataFrame({"user": random.integers(1000, size=size), "item": np.arange(size)})
    table["rating"] = random.integers(1, 6, size)
    with tempfile.TemporaryDirectory() as folder:
        fit(table).save(path := Path(folder, "model"))
        yield {
            "table MB": len(table.to_csv(index=False)) / 1e6,
            "model MB": path.stat().st_size / 1e6,
        }


def gowalla():
    """NDCG@20 on the published split, for every user."""
    train, test = (pd.read_csv(DATA / f"gowalla/{part}.csv.gz") for part in ("train", "test"))
    start = time.perf_counter()
    model = fit(train)
    fitted = time.perf_counter()
    lists = pd.concat(model.recommend_all(20))
    yield {
        "fit s": fitted - start,
        "lists s": time.perf_counter() - fitted,
        "NDCG@20": ndcg(lists, test, 20),
        "peak GB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20,
    }


JOBS = {
    job.__name__.replace("_", "-"): job
    for job in (new_items, noise, clicks, kinds, robot, rules, rare_items, gowalla)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="+", choices=JOBS)
    parser.add_argument("--data", nargs="+")
    parser.add_argument("--seeds", nargs="+", type=int, default=[0])
    parser.add_argument("--users", type=int, help="score only this many users")
    parser.add_argument("--times", action="store_true", help="keep the events' times")
    parser.add_argument("--threads", type=int, default=1)
    ARGS = parser.parse_args()
    logging.disable(logging.WARNING)
    for job in ARGS.jobs:
        print(f"{job}: {JOBS[job].__doc__.splitlines()[0]}")
        for row in JOBS[job]():
            cells = (f"{k} {v:.4g}" if isinstance(v, float) else f"{k} {v}" for k, v in row.items())
            print("  " + " | ".join(cells), flush=True)
