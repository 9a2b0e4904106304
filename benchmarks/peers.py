"""Other libraries, each as a function from training rows to a function that scores test rows.

Running this module fills the cache of their scores, which `benchmarks.yardstick` reads.
"""

import os
import sys
import time

import numpy as np
import pandas as pd
from scipy import sparse
from threadpoolctl import threadpool_limits

from benchmarks.protocol import CACHE, REPORT_SEEDS, label, split

GIVEN = (5, 10, 15, 20, 25)
CELLS = (
    [(name, given) for name in ("ml-100k", "netflix-3m1k") for given in GIVEN]
    + [("ml-1m", 20)]
    + [(name, None) for name in ("ml-100k", "ml-latest-small", "movietweetings-100k", "ml-1m")]
)


def surprise_model(class_name, **options):
    def fit(users, items, ratings, shape, dense):
        import surprise

        reader = surprise.Reader(rating_scale=(ratings.min(), ratings.max()))
        table = pd.DataFrame({"user": users, "item": items, "rating": ratings})
        model = getattr(surprise, class_name)(verbose=False, **options)
        model.fit(surprise.EventLog.load_from_df(table, reader).build_full_trainset())
        return lambda *pairs: [
            model.predict(*pair, clip=False).est for pair in zip(*pairs, strict=True)
        ]

    return fit


def cmfrec_implicit(users, items, ratings, shape, dense):
    from cmfrec import CMF

    model = CMF(
        k=40,
        add_implicit_features=True,
        lambda_=15.0 if dense else [15.0, 15.0, 10.0, 10.0, 10.0, 10.0],
        w_implicit=0.5 if dense else 1.0,
        nthreads=1,
        verbose=False,
    )
    model.fit(sparse.coo_matrix((ratings, (users, items)), shape=shape))
    return model.predict


def myfm_plain(users, items, ratings, shape, dense):
    from myfm import MyFMRegressor, RelationBlock

    def blocks(*sides):
        return [
            RelationBlock(side, sparse.eye(size, format="csr"))
            for side, size in zip(sides, shape, strict=True)
        ]

    model = MyFMRegressor(rank=10 if dense else 4)
    model.fit(None, ratings, X_rel=blocks(users, items), n_iter=200, group_shapes=list(shape))
    return lambda *pairs: model.predict(None, blocks(*pairs))


def myfm_probit(users, items, ratings, shape, dense):
    from myfm import MyFMOrderedProbit, RelationBlock

    def features(rated):
        lengths = np.maximum(np.diff(rated.indptr), 1)
        own_id = sparse.eye(rated.shape[0])
        return sparse.hstack([own_id, sparse.diags(lengths**-0.5) @ rated], format="csr")

    rated = sparse.csr_matrix((np.ones(len(users)), (users, items)), shape=shape)
    tables = features(rated), features(rated.T.tocsr())

    def blocks(*sides):
        return [RelationBlock(side, table) for side, table in zip(sides, tables, strict=True)]

    levels, grades = np.unique(ratings, return_inverse=True)
    model = MyFMOrderedProbit(rank=10 if dense else 4)
    groups = [*shape, *reversed(shape)]
    model.fit(None, grades, X_rel=blocks(users, items), n_iter=200, group_shapes=groups)
    return lambda *pairs: model.predict_proba(None, blocks(*pairs)) @ levels


PEERS = {
    "Surprise BaselineOnly": surprise_model("BaselineOnly"),
    "Surprise SVD": surprise_model("SVD", random_state=0),
    "cmfrec": cmfrec_implicit,
    "myFM": myfm_plain,
    "myFM probit": myfm_probit,
}


def run_peer(peer, training, test, dense):
    """A peer's scores for the test rows, and the CPU seconds of its fit on one thread."""
    both = np.concatenate([training, test])
    users, items = (np.unique(both[:, side], return_inverse=True)[1] for side in (0, 1))
    cut, shape = len(training), (users.max() + 1, items.max() + 1)
    with threadpool_limits(1):
        start = time.process_time()
        score = PEERS[peer](users[:cut], items[:cut], training[:, 2], shape, dense)
        seconds = time.process_time() - start
        return np.asarray(score(users[cut:], items[cut:]), np.float32), seconds


def cached_peer(peer, name, given, seed):
    """`run_peer` on one split, from the cache if it is there."""
    path = CACHE / "peers" / f"{peer}-{name}-{given}-{seed}.npz".replace(" ", "_")
    if not path.exists():
        print(f"{peer} on {label(name, given)}, seed {seed}", file=sys.stderr)
        scores, seconds = run_peer(peer, *split(name, given, seed), dense=given is None)
        path.parent.mkdir(parents=True, exist_ok=True)
        np.savez(path, scores=scores, seconds=seconds)
    with np.load(path) as stored:
        return stored["scores"], float(stored["seconds"])


os.environ.setdefault("TQDM_DISABLE", "1")

if __name__ == "__main__":
    for seed in [int(word) for word in sys.argv[1:]] or REPORT_SEEDS:
        for cell in CELLS:
            for peer in PEERS:
                cached_peer(peer, *cell, seed)
