"""What each figure means, in the words that every result carries."""

from lreap.data.scale import Scale

INTERVALS = (
    "± is half of a 95% confidence interval over users. Models are compared by paired t-tests "
    "over users, with Holm's correction. Neither covers the chance in training itself."
)
UNKNOWN_IDS = "Test users and items with no training rating are kept, and scored as having none."


def title(metric: str, k: int = 10) -> str:
    """A metric's name in a table."""
    return {
        "ndcg": f"NDCG@{k}",
        "ap": "AP",
        "pairwise": "Pairwise",
        "rmse": "RMSE",
        "list_ndcg": f"List NDCG@{k}",
        "recall": f"Recall@{k}",
        "disliked": "Disliked",
        "coverage": "Coverage",
        "fit_seconds": "Fit (s)",
    }[metric]


def metric_definitions(scale: Scale, k: int) -> dict[str, str]:
    quarter = (scale.high - scale.low) / 4
    mapped = "" if scale.low >= 0 and scale.high <= 5 else " with r mapped onto 1..5"
    return {
        "ndcg": f"Ranks each user's test items. Gain 2^r - 1{mapped}, discount 1/log2(position + "
        f"1), first {k} places, mean over users. Tied scores get the mean over their orders. A "
        "user with nothing to order scores 1.",
        "ap": "Average precision over all of a user's test items, where a liked item is rated "
        f"{scale.high - quarter:g} or more. Users with no liked item are left out.",
        "pairwise": "The share of a user's differently rated test pairs that are in the right "
        "order, a tie counting half. Users with nothing to order are left out.",
        "rmse": "Over all test ratings, with predictions clipped to the scale. Only for models "
        "that predict ratings.",
        "list_ndcg": f"Binary NDCG of the top {k} unseen items of the whole catalogue, against the "
        "liked test items of each user who has those and training ratings. An event without stars "
        "counts as liked.",
        "recall": "The share of those liked items that the list holds.",
        "disliked": "Of the listed items that have a test rating, the share rated "
        f"{scale.low + quarter:g} or less.",
        "coverage": "The share of the training items that are in any of those lists.",
    }


def describe_counts(counts: list[dict[str, int]]) -> str:
    """What `Split.counts` found, as a mean over the splits."""
    mean = {name: f"{sum(c[name] for c in counts) / len(counts):,.0f}" for name in counts[0]}
    return (
        "Training ratings: {training_ratings}. Test ratings: {test_ratings}, of which "
        "{ratings_by_unknown_users} by unknown users and {ratings_of_unknown_items} of unknown "
        "items. Test users: {users}, of whom {users_with_nothing_to_order} with nothing to order "
        "and {users_with_no_liked_item} with no liked item."
    ).format(**mean)
