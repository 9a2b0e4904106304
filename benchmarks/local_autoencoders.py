"""The paper's idea on clicks: does a local autoencoder for each neighbourhood add to the ranker?

python -m benchmarks.local_autoencoders

After LOCA (Choi et al. 2021): EASE is solved again for the users around each of a few anchors, on
the items that they take most. It is also an example of a source that is added from outside.
"""

import logging
import time
from dataclasses import dataclass

import numpy as np
import pandas as pd

from benchmarks import repeat_logs, repeats
from benchmarks.protocol import data_folder
from benchmarks.report import table
from lreap import LREAP
from lreap.models.implicit.ease import default_penalty, fit_ease
from lreap.ranking.features import feature, soft_log
from lreap.ranking.source import Source, TableScores
from lreap.ranking.sources.registry import SOURCES
from lreap.training.partitioned import PartitionedMatrix

ANCHORS, ITEMS, SHARPNESS = 8, 1_500, 6


def closeness(vectors, anchors):
    """Each user's weight in each neighbourhood. The nearest has 1."""
    cosines = vectors @ anchors.T / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9)
    return np.exp(SHARPNESS * (cosines - cosines.max(axis=1, keepdims=True)))


@dataclass(frozen=True, eq=False)
class LocalAutoencoders(Source):
    name = "local"
    share = 0.5
    anchors: np.ndarray
    models: list

    @classmethod
    def fit(cls, training):
        matrix = training.matrix.plain().whole
        vectors = training.sources["als"].factors.users(matrix)
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9
        anchors = training.run.random(0).choice(vectors[matrix.row_counts > 0], ANCHORS)
        for _ in range(10):
            anchors = (closeness(vectors, anchors) == 1).T @ vectors
            anchors /= np.linalg.norm(anchors, axis=1, keepdims=True) + 1e-9
        models = []
        for weights in closeness(vectors, anchors).T:
            weights = weights[matrix.rows()]
            local = matrix.with_values(matrix.values * np.sqrt(weights)).select(weights > 0.1)
            size = min(ITEMS, matrix.n_columns)
            models.append(
                fit_ease(
                    PartitionedMatrix.of(local), size, default_penalty(local), training.run.threads
                )
            )
        return cls(anchors, models)

    def scores(self, people, others):
        weights = closeness(others["als"].vectors, self.anchors)
        parts = zip(weights.T, self.models, strict=True)
        return TableScores(
            people, sum(own[:, None] * one.scores(people.known) for own, one in parts)
        )

    def arrays(self):
        raise NotImplementedError("This trial is never saved.")

    load = arrays


@feature("local", width=2)
def local_score(people, candidates):
    relative = candidates.relative("local")
    return np.array([relative, soft_log(relative)])


def random_fifth(log):
    hidden = np.random.default_rng(10).random(len(log)) < 0.2
    return repeat_logs.Task(log[~hidden], log[hidden & log.user.isin(log.user[~hidden])])


def tasks():
    """Development splits, with no stars."""
    films = pd.read_csv(
        data_folder() / "ml-100k/u.data", sep="\t", usecols=[0, 1], names=["user", "item"]
    )
    yield "MovieLens-100K", "ever", random_fifth(films)
    beauty = pd.read_csv(data_folder() / "amazon-beauty/events.csv.gz")
    yield "Amazon Beauty", "ever", random_fifth(beauty[["user", "item"]])
    yield "Online Retail", "next", repeats.task_of("online-retail", earlier=True)


def measured(task, horizon):
    start = time.process_time()
    model = LREAP().fit(task.training, implicit=True, threads=1)
    seconds = time.process_time() - start
    lists = model.recommend(task.users, horizon=horizon).astype({"user": int, "item": int})
    return f"{repeats.ndcg(lists, task.wanted)[0]:.4f} in {seconds:.0f} s"


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    rows = []
    for name, horizon, task in tasks():
        without = measured(task, horizon)
        SOURCES.append(LocalAutoencoders)
        rows.append((name, without, measured(task, horizon)))
        SOURCES.pop()
    table(("NDCG@10", "Default", "With local autoencoders"), rows)
