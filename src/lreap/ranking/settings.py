"""The settings of the sources and the ranker, which every model of stars shares."""

from dataclasses import dataclass, fields

from lreap.training.settings import setting


@dataclass(frozen=True, kw_only=True)
class ListSettings:
    """They change lists, and never `predict`. One left at `None` follows the data at each fit."""

    candidates: int = setting(
        int,
        40,
        "How many items each source offers for a list, or twice its length if that is more.",
        bounds=(1, 2000),
        search=(20, 200),
    )
    als_rank: int = setting(
        int, None, "Factors of the ALS source.", bounds=(1, 1024), search=(16, 256)
    )
    als_penalty: float = setting(
        float,
        None,
        "The ALS source's penalty, as a multiple of the level of noise.",
        bounds=(0.01, 100),
        search=(0.2, 3.0),
    )
    ease_items: int = setting(
        int,
        None,
        "How many of the most popular items the EASE source solves for exactly.",
        bounds=(0, 20_000),
    )
    ease_neighbours: int = setting(
        int,
        None,
        "How many neighbours each other item is regressed on.",
        bounds=(1, 2000),
        search=(25, 400),
    )
    ranker_lists: int = setting(
        int, None, "How many lists the ranker learns from, at most.", bounds=(0, 10_000_000)
    )
    ranker_hidden: int = setting(
        int, 32, "Units in the ranker's first layer.", bounds=(4, 512), search=(8, 128)
    )
    ranker_penalty: float = setting(
        float, 1.0, "L2 penalty on the ranker's weights.", bounds=(0, 1e6), search=(0.1, 10.0)
    )

    @classmethod
    def of(cls, algorithm: object) -> "ListSettings":
        names = [each.name for each in fields(cls)]
        return cls(**{name: getattr(algorithm, name) for name in names if hasattr(algorithm, name)})
