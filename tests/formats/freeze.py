"""Write samples of today's file formats: `python -m tests.formats.freeze FOLDER`.

Run it once for each new format version. The samples of a released version never change.
"""

import hashlib
import json
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

from lreap import load, read_ratings
from lreap.ranking.query import HORIZONS
from lreap.recommender.estimators import LREAP, MODELS
from lreap.recommender.recommender import parts_of
from lreap.recommender.settings_file import write_settings

# Enough to use every array, and to keep the files small.
SMALL = {"anchors": 2, "hidden": 1, "context": 2, "rank": 2, "samples": 3, "steps": 6}
SMALL |= {"als_rank": 4, "ranker_hidden": 4}
SHOP_USERS = 100


def made_up_ratings():
    random = np.random.default_rng(0)
    users, items = np.nonzero(random.random((12, 9)) < 0.6)
    liked = users % 2 == items % 2
    return pd.DataFrame(
        {
            "user": [f"{user:03}" for user in users],
            "item": [f"é{item}" for item in items],
            "rating": (4 * liked + random.integers(1, 7, len(users))) / 2,
        }
    )


def predictions(model):
    """What a model says of known ids and unknown ones."""
    users, items = [*model.users, "nobody"], [*model.items, "nothing"]
    pairs = np.repeat(users, len(items)), np.tile(items, len(users))
    return {"scores": model.predict(*pairs), "stars": model.predict(*pairs, stars=True)}


def answers(model):
    """With the lists of known users, and of someone new."""
    history = dict(zip(model.items, [5, 1], strict=False))
    return predictions(model) | {
        "lists": model.recommend(list(model.users), 3)["score"].to_numpy(),
        "newcomer": model.recommend_for(history, 3)["score"].to_numpy(),
    }


def freeze(algorithm, folder):
    def stop_after_one_step(stage, done, total):
        raise KeyboardInterrupt

    ratings, stem = folder / "ratings.csv", folder / algorithm.name
    small = {name: value for name, value in SMALL.items() if name in algorithm.declared()}
    model = algorithm.with_settings(small).fit(ratings, titles={"é0": "Amélie"})
    model.save(stem.with_suffix(".lreap"))
    write_settings(stem.with_suffix(".toml"), model.algorithm)
    with suppress(KeyboardInterrupt):
        checkpoint = stem.with_suffix(".checkpoint")
        model.algorithm.fit(ratings, checkpoint=checkpoint, progress=stop_after_one_step)
    return {name: values.round(5).tolist() for name, values in answers(model).items()}


def shop_answers(model):
    """What the parts that only a shop's model has make of some lists."""
    users, history = model.users.names[:5], {"1": None, "2": 5, "3": 1}
    lists = {each: model.recommend(users, 3, horizon=each) for each in HORIZONS}
    lists |= {
        "newcomer": model.recommend_for(history, 3),
        "default": model.recommend_for({}, 3),
        "rules": model.recommend(users, 3, where=["tags=t1", "price<=30", "added>=2024-01-05"]),
        "explored": model.recommend(users, 3, explore=0.5),
        "similar": model.similar("39", 3),
    }
    found = {name: each["score"].to_numpy() for name, each in lists.items()}
    return found | shop_predictions(model)


def shop_predictions(model):
    return {"stars": model.predict(model.users.names[:5], "39", stars=True)}


def digest(model):
    """Of every field of every event that the model holds."""
    fitted = parts_of(model)
    log = fitted.stored_histories.whole() if fitted.apart else fitted.log
    text = log.to_events().to_csv(index=False, lineterminator="\n")
    return hashlib.sha256(text.encode()).hexdigest()


def shop_events():
    """Visits in which people rate, view, buy again, send back, dislike and pass over items."""
    random, size = np.random.default_rng(0), 2000
    visits = np.sort(random.integers(size // 4, size=size))
    users = random.integers(SHOP_USERS, size=size // 4)[visits]
    items = (users % 2 + 2 * random.geometric(0.15, size) + (random.random(size) < 0.2)) % 36
    kinds = {"view": 30, "purchase": 30, "rating": 30, "return": 2, "dislike": 3, "impression": 5}
    events = pd.DataFrame({"user": users, "item": items, "session": visits})
    events["time"] = 1.7e9 + 2e4 * visits + np.arange(size)
    events["event"] = random.choice(list(kinds), size, p=np.array([*kinds.values()]) / 100)
    stars = 2.0 * (users % 2 == items % 2) + random.integers(1, 4, size)
    events["rating"] = np.where(events["event"] == "rating", stars, np.nan)
    bought = events["event"] == "purchase"
    events["count"] = np.where(bought, random.integers(1, 4, size), 1)
    events["value"] = np.where(bought, events["count"] * (items + 0.5), np.nan)
    events["id"] = [f"e{number}" for number in range(size)]
    return events


def freeze_shop(folder, apart=False):
    """A model of a log with every column, and of a catalogue with every kind of column."""
    random, items = np.random.default_rng(0), np.arange(40)
    catalogue = {
        "item": items,
        "title": [f"The {'red' if item % 2 else 'blue'} thing number {item}" for item in items],
        "tags": [f"t{item % 2}|u{item % 3}" for item in items],
        "brand": [f"b{item % 4}" for item in items],
        "price": items + 0.5,
        "added": pd.date_range("2024-01-01", periods=len(items)),
        "vector": list(random.normal(size=(len(items), 3))),
    }
    algorithm = LREAP(**{name: SMALL[name] for name in SMALL.keys() & LREAP.declared()})
    roles = ["rating", "time", "event", "count", "session", "value", "id"]
    columns = ["user", "item", *(f"{role}={role}" for role in roles)]
    log = read_ratings(shop_events(), implicit=True, columns=columns)
    users = pd.DataFrame({"user": [*log.users, "quiet"]})
    users["region"] = [f"r{at % 2}" for at in range(len(users))]
    folder.mkdir()
    histories = folder / "histories" if apart else None
    algorithm.fit(
        log, implicit=True, items=pd.DataFrame(catalogue), users=users, histories=histories
    ).save(folder / "shop.lreap")
    model = load(folder / "shop.lreap", histories)
    found = {name: values.round(5).tolist() for name, values in shop_answers(model).items()}
    found["events"] = digest(model)
    (folder / "answers.json").write_text(json.dumps(found) + "\n")


if __name__ == "__main__":
    target = Path(sys.argv[1])
    target.mkdir()
    made_up_ratings().to_csv(target / "ratings.csv", index=False)
    expected = {name: freeze(algorithm, target) for name, algorithm in MODELS.items()}
    (target / "answers.json").write_text(json.dumps(expected) + "\n")
    freeze_shop(target / "shop")
    freeze_shop(target / "shop-apart", apart=True)
