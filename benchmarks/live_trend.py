"""How far live events move the lists of other users, on the demo and MovieLens-100K."""

import tempfile
from pathlib import Path

from lreap.data.synthetic import demo_ratings
from lreap.recommender.estimators import algorithm_named
from tests.server.trends import Shop, figures

if __name__ == "__main__":
    sources = {"demo": demo_ratings()[0], "ml-100k": "ml-100k"}
    for data, ratings in sources.items():
        for name in ("lreap", "trending"):
            with tempfile.TemporaryDirectory() as scratch:
                shop = Shop(algorithm_named(name).fit(ratings), Path(scratch))
                print(data, name, figures(shop), flush=True)
