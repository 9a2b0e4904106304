"""Made-up ratings with planted tastes: a small readable set, and large ones for benchmarks."""

from itertools import pairwise, product

import numpy as np

from lreap.arrays import Array, Doubles, Indices, Offsets
from lreap.data.dataset import Dataset, from_columns
from lreap.data.matrix import indptr_of
from lreap.data.scale import Scale
from lreap.data.vocabulary import Vocabulary
from lreap.errors import LreapError

_STARS = Scale(1.0, 5.0)

# A title joins one opening to one ending of its genre.
_GENRES = {
    "sci-fi": (
        "Signal from|The Last Ship to|Beyond|Orbiting|Exiles of|Nine Days on|The Androids of",
        "Titan|Vega|the Outer Ring|Station Zero|Europa|the Red Moon|Proxima|the Glass Planet",
    ),
    "romance": (
        "Letters from|A Summer in|Meet Me in|Two Tickets to|Last Waltz in|Moonlight over|Always",
        "Lisbon|Verona|Provence|Kyoto|Havana|Vienna|Capri|Montmartre",
    ),
    "crime": (
        "Murder at|The Witness at|Alibi at|The Heist at|A Body at|Stakeout at|The Informer at",
        "Pier Nine|the Grand Hotel|Midnight|Fog Harbour|the Opera|Low Tide|Cinder Lane|the Mint",
    ),
    "comedy": (
        "My Uncle's|The Accidental|One More|The World's Worst|Operation|Not Another|The Runaway",
        "Wedding|Llama|Road Trip|Bake Sale|Butler|Brass Band|Sleepover|Pancake",
    ),
    "horror": (
        "Whispers in|The Thing in|Do Not Enter|Night Falls on|It Waits in|Curse of|Alone in",
        "the Cellar|the Marsh|Room 13|the Old Mill|the Attic|Black Hollow|the Crypt|the Pines",
    ),
    "western": (
        "Riders of|Showdown at|The Sheriff of|Stagecoach to|Dust over|The Road to|Outlaws of",
        "Dry Creek|Red Mesa|Coyote Pass|Fort Sorrow|Silver Gulch|Tin Cup|Vulture Rock|Salt Flats",
    ),
}
_COLOURS = "amber blue coral dusky ebony fawn green hazel indigo jade khaki lilac mauve navy olive"
_ANIMALS = (
    "badger bison crane crow deer dove eel elk finch fox gecko goat hare heron ibis koala lark "
    "lemur lynx mole moth newt otter owl panda quail raven seal shrew stoat swan tapir tern toad "
    "trout vole wasp wolf wren yak"
)
_YEAR_2020, _DAY = 1_577_836_800, 86_400


def demo_ratings(seed: int = 0) -> tuple[Dataset, dict[str, str]]:
    """About 24,000 timed ratings by 600 users of 336 films, and the films' titles.

    Each user loves one genre and dislikes another. They try the one that they dislike quite often
    too, so what they watch does not by itself tell what they like.
    """
    random = np.random.default_rng(seed)
    films = [
        (f"{opening} {ending} ({name})", genre)
        for genre, (name, (openings, endings)) in enumerate(_GENRES.items())
        for opening, ending in product(openings.split("|"), endings.split("|"))
    ]
    # The same id has the same title at every seed.
    titles, genres = zip(*sorted(films), strict=True)
    handles = np.array([f"{a}-{b}" for a, b in product(_COLOURS.split(), _ANIMALS.split())])
    n_users, n_items = len(handles), len(titles)

    loved = np.arange(n_users) % len(_GENRES)
    disliked = (loved + random.integers(1, len(_GENRES), n_users)) % len(_GENRES)
    loves, dislikes = loved[:, None] == np.array(genres), disliked[:, None] == np.array(genres)
    quality = random.normal(0, 0.35, n_items)
    quirks = random.normal(0, 0.5, (n_users, 2)) @ random.normal(0, 0.5, (2, n_items))
    generosity = random.normal(3.1, 0.3, (n_users, 1))
    liking = generosity + quality + quirks + 1.3 * loves - 1.3 * dislikes

    fame = random.normal(0, 0.7, n_items) + quality
    appeal = fame + 2.0 * loves + 0.6 * dislikes + random.gumbel(size=liking.shape)
    counts = np.clip(random.lognormal(3.6, 0.45, (n_users, 1)), 15, 120)
    rows, columns = np.nonzero((-appeal).argsort().argsort() < counts)

    values = _noisy_stars(liking[rows, columns], 0.5, random)
    days = random.uniform(0, 365, n_users)[rows] + random.uniform(0, 730, len(rows))
    times = np.round(_YEAR_2020 + _DAY * days)
    ratings = from_columns(handles[rows], columns + 1, values, times, _STARS)
    return ratings, {str(number): title for number, title in enumerate(titles, 1)}


def long_tailed(
    n_ratings: int, users: int | None = None, items: int | None = None, seed: int = 0
) -> Dataset:
    """Exactly `n_ratings` distinct ratings, with long-tailed counts and low-rank tastes.

    Every user and item has a rating. Their numbers default to MovieLens's proportions.
    """
    users = users or max(n_ratings // 160, int(np.sqrt(n_ratings)) * 3)
    items = items or int(3_700 * (n_ratings / 1e6) ** (0.65 if n_ratings > 1e6 else 0.5))
    if not max(users, items) <= n_ratings <= users * items:
        raise LreapError(
            f"{users:,} users and {items:,} items need from {max(users, items):,} to "
            f"{users * items:,} ratings, not {n_ratings:,}."
        )
    random = np.random.default_rng(seed)
    camps = random.normal(size=(12, 6))
    camp = random.integers(len(camps), size=users)
    tastes = (0.8 * camps[camp] + random.normal(0, 0.6, (users, 6))).astype(np.float32)
    traits = random.normal(0, 0.2, (items, 6)).astype(np.float32)
    fame = random.normal(size=items)
    quality = 0.2 * fame + random.normal(0, 0.35, items)
    generosity = random.normal(3.2, 0.4, users)
    # Each camp has its own order of popularity, which leans to what it likes.
    charts = np.argsort(-(fame + camps @ traits.T)).astype(np.int32)

    counts = _user_counts(n_ratings, users, items, random)
    indptr = indptr_of(counts)
    rows = np.repeat(np.arange(users, dtype=np.int32), counts)
    cuts = np.unique(indptr[np.searchsorted(indptr, np.arange(0, n_ratings, 250_000))])
    blocks = [slice(*ends) for ends in pairwise([*cuts[cuts < n_ratings], n_ratings])]

    columns, values = np.empty(n_ratings, np.int32), np.empty(n_ratings)
    for block in blocks:
        block_counts = counts[rows[block.start] : rows[block.stop - 1] + 1]
        columns[block] = charts[camp[rows[block]], _chart_places(block_counts, items, random)]
    _rate_every_item(columns, items, random)
    for block in blocks:
        user = rows[block]
        item = columns[block] = np.sort(user.astype(np.int64) * items + columns[block]) % items
        fit = np.einsum("ij,ij->i", tastes.take(user, 0), traits.take(item, 0))
        values[block] = _noisy_stars(generosity[user] + quality[item] + fit, 0.75, random)
    return Dataset(_numbered(users), _numbered(items), rows, columns, values, None, _STARS)


def _numbered(count: int) -> Vocabulary:
    return Vocabulary(map(str, range(1, count + 1)))


def _noisy_stars(liking: Array, noise: float, random: np.random.Generator) -> Doubles:
    stars: Doubles = np.clip(np.rint(random.normal(liking, noise)), *_STARS)
    return stars


def _user_counts(total: int, users: int, items: int, random: np.random.Generator) -> Offsets:
    """Log-normal counts from 1 to `items` that add up to `total`."""
    activity, counts = random.lognormal(0, 1, users), np.ones(users, np.int64)
    while missing := total - counts.sum():
        share = activity * (counts < items)
        counts = np.minimum(counts + random.multinomial(missing, share / share.sum()), items)
    return counts


def _chart_places(counts: Offsets, items: int, random: np.random.Generator) -> Offsets:
    """For each user in turn, `count` distinct places in a chart, most of them near its top."""
    user = np.repeat(np.arange(len(counts)), counts)
    count = counts[user]
    nth = np.arange(len(user)) - indptr_of(counts)[user]
    # One draw from each of `count` equal slices of a power law, so they come out in order.
    quantile = (nth + random.random(len(user))) / count
    head = min(items / 20, 200)
    places = (head * np.expm1(quantile * np.log1p(items / head))).astype(np.int64)
    # A repeat moves down to the next free place. The offset keeps the users' running maxima apart.
    offset = 2 * items * user
    skipped = np.maximum.accumulate(places - nth + offset) - offset
    distinct: Offsets = np.minimum(skipped, items - count) + nth
    return distinct


def _rate_every_item(columns: Indices, items: int, random: np.random.Generator) -> None:
    """Hand each unrated item one rating from an item that can spare it."""
    rated = np.zeros(items, bool)
    rated[columns] = True
    unrated = np.flatnonzero(~rated)
    # Among `items` entries, there are at least as many repeats as there are unrated items.
    sample = random.choice(len(columns), items, replace=False)
    repeats = np.delete(sample, np.unique(columns[sample], return_index=True)[1])
    columns[repeats[: len(unrated)]] = unrated
