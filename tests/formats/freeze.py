"""Write samples of today's file formats: `python -m tests.formats.freeze FOLDER`.

Run it once for each new format version. The samples of a released version never change.
"""

import json
import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from lreap.ranking.query import HORIZONS
from lreap.recommender.estimators import LREAP, MODELS
from lreap.recommender.recommender import Recommender, parts_of
from lreap.recommender.settings_file import write_settings

# Enough to use every array, and to keep the files small.
SMALL = {"anchors": 2, "hidden": 1, "context": 2, "rank": 2, "samples": 3, "steps": 6}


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


def answers(model):
    """What a model says of known ids, unknown ones and someone new."""
    users, items = [*model.users, "nobody"], [*model.items, "nothing"]
    pairs = np.repeat(users, len(items)), np.tile(items, len(users))
    return {
        "scores": model.predict(*pairs),
        "stars": model.predict(*pairs, stars=True),
        "lists": model.recommend(users[:-1], 3)["score"].to_numpy(),
        "newcomer": model.recommend_for({items[0]: 5, items[1]: 1}, 3)["score"].to_numpy(),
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
    found["stars"] = model.predict(users, "39", stars=True)
    return found | {"weights": np.array([*model.event_weights.values()])}


def freeze_shop(folder):
    """A model with times, kinds of event, and a catalogue with every kind of column."""
    random, items = np.random.default_rng(0), np.arange(40)
    users, taken = np.nonzero(random.random((100, 36)) < 0.45)
    stars = 2.0 * (users % 2 == taken % 2) + random.integers(1, 4, len(users))
    events = pd.DataFrame({"user": users, "item": taken, "rating": stars})
    events["time"] = 1.7e9 + 1e4 * taken + random.integers(10**5, size=len(users))
    events["event"] = random.choice(["view", "purchase", "rating"], len(users), p=[0.2, 0.1, 0.7])
    events["rating"] = events["rating"].where(events["event"] == "rating")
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
    fitted = parts_of(algorithm.fit(events, implicit=True, items=pd.DataFrame(catalogue)))
    # Only a large catalogue is pruned by itself.
    model = Recommender(replace(fitted, ranker=replace(fitted.ranker, scanned=20)))
    folder.mkdir()
    model.save(folder / "shop.lreap")
    found = {name: values.round(5).tolist() for name, values in shop_answers(model).items()}
    (folder / "answers.json").write_text(json.dumps(found) + "\n")


if __name__ == "__main__":
    target = Path(sys.argv[1])
    target.mkdir()
    made_up_ratings().to_csv(target / "ratings.csv", index=False)
    expected = {name: freeze(algorithm, target) for name, algorithm in MODELS.items()}
    (target / "answers.json").write_text(json.dumps(expected) + "\n")
    freeze_shop(target / "shop")
