"""A fitted model's figures on a split. Arrays have an entry for each user, or NaN.

A figure at a further cut-off is named as in `ndcg@20`, and that of a group as in `history/ndcg`.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from lreap.arrays import Array, Mask
from lreap.evaluation.fits import OWN_LISTS, RANKER, Fit, has_ranker, list_source, top_lists
from lreap.evaluation.jobs import Result
from lreap.evaluation.list_metrics import ListHits
from lreap.evaluation.metrics import Ranking
from lreap.evaluation.split import Split

_EXAMPLE_USERS = 3
_EXAMPLE_ITEMS = 5


def ranking_figures(
    fit: Fit, split: Split, cut_offs: Sequence[int], groups: bool = False
) -> Result:
    """How well the scores order the starred test rows, and how near they come to the stars."""
    starred, scale, result = split.test.starred, split.ratings.scale, Result({}, {})
    users, values = split.ratings.rows[split.tested][starred], split.test.values[starred]
    if fit.ratings is not None and len(values):
        errors = np.clip(fit.ratings, *split.train.scale) - values
        result.facts["rmse"] = float(np.sqrt(np.mean(errors**2)))
    if split.any_rating or not len(values):
        return result
    ranking = Ranking(users, values, fit.scores)
    metrics = ranking.metrics(scale, cut_offs[0])
    metrics |= {f"ndcg@{k}": ranking.ndcg(scale, k) for k in cut_offs[1:]}
    result.arrays.update(_aligned(metrics, ranking.users, split))
    for group, rows in split.groups.items():
        if groups and (rows := rows[starred]).any():
            part = Ranking(users[rows], values[rows], fit.scores[rows])
            # A user with nothing to order scores 1, and in a small part most users are such.
            ordered = part.pair_counts()[1] > 0
            metrics = {f"{group}/ndcg": np.where(ordered, part.ndcg(scale, cut_offs[0]), np.nan)}
            result.arrays.update(_aligned(metrics, part.users, split))
    return result


def list_figures(
    fit: Fit, split: Split, cut_offs: Sequence[int], groups: bool = False, unaided: bool = False
) -> Result:
    """How well the lists of users with a history find their relevant test items."""
    source, known = list_source(fit.model), split.groups["history"]
    # A user's own `recommend` need not take ids that it has not seen.
    listed = np.ones_like(known) if groups and source != OWN_LISTS else known
    users = list(split.test.users.names[np.unique(split.test.rows[listed & split.relevant])])
    lists = top_lists(fit.model, split, users, max(cut_offs))
    overall = _hits(lists, split, known, cut_offs[0]).overall(len(split.candidates))
    if not split.ratings.has_stars:
        del overall["disliked"]
    result = Result(overall | {"lists_from": source}, _by_user(lists, split, known, cut_offs))
    for group, rows in split.groups.items():
        if groups and (rows & listed).any():
            found = _by_user(lists, split, rows & listed, cut_offs)
            result.arrays.update({f"{group}/{name}": values for name, values in found.items()})
    if groups:
        result.facts["examples"] = _examples(lists, split)
    if unaided and source not in (RANKER, OWN_LISTS):
        if has_ranker(fit.model):
            lists = top_lists(fit.model, split, users, cut_offs[0], love=1)
        result.arrays["unaided_ndcg"] = _by_user(lists, split, known, cut_offs[:1])["list_ndcg"]
    return result


def _examples(lists: pd.DataFrame, split: Split) -> list[tuple[str, str, bool]]:
    """The user, the item or its title, and whether it is a hit. All models show the same users."""
    wanted = split.test_frame[split.relevant & split.groups["history"]]
    users = np.random.default_rng(0).permutation(np.unique(wanted["user"]))[:_EXAMPLE_USERS]
    shown = lists[lists["user"].isin(users)].groupby("user").head(_EXAMPLE_ITEMS)
    wanted = wanted[wanted["user"].isin(users)]
    hits = set(zip(wanted["user"], wanted["item"], strict=True))
    catalogue = split.ratings.catalogue
    titles = catalogue.titles if catalogue else {}
    return [
        (user, titles.get(item, item), (user, item) in hits)
        for user, item in zip(shown["user"], shown["item"], strict=True)
    ]


def _hits(lists: pd.DataFrame, split: Split, rows: Mask, k: int) -> ListHits:
    test = split.test_frame[rows]
    return ListHits(lists, test, split.ratings.scale, k, split.relevant[rows])


def _by_user(
    lists: pd.DataFrame, split: Split, rows: Mask, cut_offs: Sequence[int]
) -> dict[str, Array]:
    metrics: dict[str, Array] = {}
    for k in cut_offs:
        hits, suffix = _hits(lists, split, rows, k), "" if k == cut_offs[0] else f"@{k}"
        metrics |= {name + suffix: values for name, values in hits.by_user().items()}
    return _aligned(metrics, split.ratings.users.positions(hits.users), split)


def _aligned(metrics: Mapping[str, Array], users: Array, split: Split) -> dict[str, Array]:
    """Put each user's value at their position, so that splits and models line up."""
    table = np.full((len(metrics), len(split.ratings.users)), np.nan)
    table[:, users] = list(metrics.values())
    return dict(zip(metrics, table, strict=True))
