"""What each figure means, in the words that every result carries."""

from lreap.data.log import EventLog

INTERVALS = (
    "± is half of a 95% confidence interval over users. Models are compared by paired t-tests "
    "over users. Holm's correction makes each test stricter, so that among many a lucky gap does "
    "not pass for a real one. Neither covers the chance in training itself."
)
HOW_TO_READ = (
    "Each model learnt from one part of the data and was tested on another. NDCG runs from 0 to 1, "
    "and is higher when the right items come first. A gap is significant when chance alone would "
    "give it less than one time in twenty."
)
UNKNOWN_IDS = "Test users and items that are not in the training data are kept, and scored as new."
GROUPS = {
    "history": "Users with a history",
    "no_history": "Users with no history",
    "repeats": "Repeats",
    "new_to_user": "Items new to the user",
    "new_items": "New items",
}
GROUPS_MEANING = (
    "A part of the test is scored as if it were the whole test. New items are those that nobody "
    "took or rated in training. Where a part's ratings are ranked, users with nothing to order in "
    "it are left out."
)
_TITLES = {
    "ndcg": "NDCG@{}",
    "ap": "AP",
    "pairwise": "Pairwise",
    "rmse": "RMSE",
    "list_ndcg": "List NDCG@{}",
    "unaided_ndcg": "Unaided list NDCG@{}",
    "recall": "Recall@{}",
    "disliked": "Disliked",
    "coverage": "Coverage",
    "fit_seconds": "Fit (s)",
    "lists_from": "Lists from",
}


def title(metric: str, k: int = 10) -> str:
    """A metric's name in a table. One such as `ndcg@20` has its own cut-off."""
    name, _, own = metric.partition("@")
    return _TITLES[name].format(own or k)


def user_count(count: int) -> str:
    return f"{count:,} {'user' if count == 1 else 'users'}"


def metric_definitions(
    ratings: EventLog, k: int, any_rating: bool = False, repeats: bool = False
) -> dict[str, str]:
    scale = ratings.scale
    quarter = (scale.high - scale.low) / 4
    mapped = "" if scale.low >= 0 and scale.high <= 5 else " with r mapped onto 1..5"
    wanted = f"test items rated {scale.high - quarter:g} or more"
    if any_rating or not ratings.has_stars:
        wanted = "test items"
    elif not ratings.starred.all():
        wanted += ", and the test events without stars,"
    listed = "items, repeats included," if repeats else "unseen items"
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
        "list_ndcg": f"Each user with a history gets the top {k} {listed} of the whole catalogue. "
        f"The {wanted} are to be found. A hit counts more the higher it stands, and a perfect "
        "list scores 1.",
        "recall": "The share of those items that the list holds.",
        "unaided_ndcg": "The same NDCG, for lists that are sorted by the scores of predict alone. "
        "It sets your own model beside a built-in one on equal terms.",
        "lists_from": "What made each model's lists. A built-in model of ratings gives its "
        "scores to lreap's ranker, which learns what a user is likely to take. Other models get no "
        "such help.",
        "disliked": "Of the listed items that have a test rating, the share rated "
        f"{scale.low + quarter:g} or less.",
        "coverage": "The share of the items that are in any of those lists.",
    }


def describe_repeats(counts: list[dict[str, float]]) -> str:
    if "repeat_share" not in counts[0]:
        return ""
    share = sum(each["repeat_share"] for each in counts) / len(counts)
    return f"{share:.0%} of the items to find are repeats: the user has had them before."


def describe_counts(counts: list[dict[str, float]], ranked: bool) -> str:
    """What `Split.counts` found, as a mean over the splits."""
    mean = {name: f"{sum(c[name] for c in counts) / len(counts):,.0f}" for name in counts[0]}
    unranked = (
        ", of whom {users_with_nothing_to_order} with nothing to order and "
        "{users_with_no_liked_item} with no liked item"
    )
    return (
        "Training rows: {training_ratings}. Test rows: {test_ratings}, of which "
        "{ratings_by_unknown_users} by unknown users and {ratings_of_unknown_items} of unknown "
        "items. Test users: {users}" + (unranked if ranked else "") + "."
    ).format(**mean)
