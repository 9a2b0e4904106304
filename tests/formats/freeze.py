"""Write samples of today's file formats: `python -m tests.formats.freeze FOLDER`.

Run it once for each new format version. The samples of a released version never change.
"""

import json
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

from lreap.recommender.estimators import MODELS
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


if __name__ == "__main__":
    target = Path(sys.argv[1])
    target.mkdir()
    made_up_ratings().to_csv(target / "ratings.csv", index=False)
    expected = {name: freeze(algorithm, target) for name, algorithm in MODELS.items()}
    (target / "answers.json").write_text(json.dumps(expected) + "\n")
