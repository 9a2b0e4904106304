"""The demo's made-up ratings, with planted tastes."""

from itertools import product

import numpy as np

from lreap.arrays import Array, Doubles
from lreap.data.log import EventLog, from_columns
from lreap.data.scale import Scale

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


def demo_ratings(seed: int = 0) -> tuple[EventLog, dict[str, str]]:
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


def _noisy_stars(liking: Array, noise: float, random: np.random.Generator) -> Doubles:
    stars: Doubles = np.clip(np.rint(random.normal(liking, noise)), *_STARS)
    return stars
