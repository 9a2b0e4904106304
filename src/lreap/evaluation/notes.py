"""What an evaluation says of itself: its data, its users, and the reasons to doubt its figures."""

from collections.abc import Iterator, Sequence

from lreap._version import __version__
from lreap.data.log import EventLog
from lreap.evaluation import aggregates, definitions
from lreap.evaluation.jobs import Result
from lreap.evaluation.plan import Plan
from lreap.evaluation.split import Split

# Below this many users a split, a mean's interval is wider than most gaps between models.
FEW_USERS = 100
WARNINGS = ("overlap", "few_users", "mostly_new", "nothing_to_order")
_HORIZONS = {
    "next": "the very next item or basket",
    "soon": "what a user takes in the coming days",
    "ever": "anything that a user has not tried",
}
_REPEATS = {
    "auto": "",
    "never": "Lists hold no item that the user has had.",
    "only": "Lists hold only items that the user has had.",
}


def describe_run(ratings: EventLog | None, plan: Plan) -> str:
    parts = [
        f"{role}: {data.origin.source if data.origin else 'a table'}, with {len(data):,} rows of "
        f"{len(data.users):,} users and {len(data.items):,} items."
        for role, data in (("Data", ratings), ("Test", plan.test))
        if data
    ]
    return " ".join([*parts, f"Seed {plan.seed}. Made by lreap {__version__}."])


def describe_lists(split: Split) -> str:
    horizon = f"Lists are made for the horizon {split.horizon}: {_HORIZONS[split.horizon]}."
    parts = [] if split.ratings.times is None else [horizon]
    return " ".join([*parts, _REPEATS[split.list_repeats]]).strip()


def caveats(
    results: Sequence[Result], splits: Sequence[Split], k: int
) -> Iterator[tuple[str, str]]:
    """How many users the figures rest on, and what should make a reader doubt them."""
    scored = {
        definitions.title(metric, k): aggregates.users_scored(results, metric)
        for metric in ("ndcg", "list_ndcg")
        if any(metric in result.arrays for result in results)
    }
    each = " a split" if len(splits) > 1 else ""
    yield "scored", f"Users scored{each}: {', '.join(f'{n:,} for {m}' for m, n in scored.items())}."
    few = [
        f"{metric} rests on only {definitions.user_count(count)}{each}, so gaps between models are "
        "largely chance."
        if count
        else f"{metric} cannot be scored: no user has both a history and a test item to find."
        for metric, count in scored.items()
        if count < FEW_USERS
    ]
    yield "few_users", " ".join(few)
    listed = any("new_items/list_ndcg" in result.arrays for result in results)
    if listed and not splits[0].ratings.catalogue:
        yield "new_items", "No list can hold a new item, since there is no catalogue."
    known = sum(len(set(split.test.rows[split.groups["history"]])) for split in splits)
    if (new := 1 - known / sum(len(split.test.users) for split in splits)) > 0.5:
        so = "no model can tell them apart and they get its default list"
        if splits[0].ratings.attributes:
            so = "only their attributes tell them apart"
        yield "mostly_new", f"{new:.0%} of the test users have no history, so {so}."
    ranked = [
        split.counts()
        for split, found in zip(splits, results, strict=True)
        if "ndcg" in found.arrays
    ]
    if any(count["users_with_nothing_to_order"] == count["users"] for count in ranked):
        yield (
            "nothing_to_order",
            (
                "No user has two different test ratings, so there are no preferences to test, and "
                "every model's NDCG is 1."
            ),
        )
