"""The metrics as plain means over users, for tests and benchmarks."""

from lreap.data.scale import Scale
from lreap.evaluation.list_metrics import ListHits
from lreap.evaluation.metrics import Ranking, mean_where_defined


def rated_item_metrics(users, ratings, scores, scale, k=10):
    """`ndcg` at `k`, `ap` and `pairwise` accuracy."""
    by_user = Ranking(users, ratings, scores).metrics(Scale(*scale), k)
    return {name: mean_where_defined(values) for name, values in by_user.items()}


def list_metrics(lists, test, scale, catalogue, k=10):
    """`list_ndcg`, `recall`, `disliked` and `coverage`. Ids must have one type in both frames."""
    hits = ListHits(lists, test, Scale(*scale), k)
    means = {name: mean_where_defined(values) for name, values in hits.by_user().items()}
    return means | hits.overall(catalogue)
