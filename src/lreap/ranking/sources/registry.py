"""Every source, in the order that they are fitted and asked."""

from lreap.ranking.source import Source
from lreap.ranking.sources.als import ALSSource
from lreap.ranking.sources.baskets import BasketSource
from lreap.ranking.sources.content import ContentSource
from lreap.ranking.sources.ease import EASESource
from lreap.ranking.sources.own_items import OwnItems
from lreap.ranking.sources.transitions import TransitionSource
from lreap.ranking.sources.trend import PopularitySource, TrendSource

SOURCES: list[type[Source]] = [
    ALSSource,
    EASESource,
    PopularitySource,
    TrendSource,
    TransitionSource,
    OwnItems,
    BasketSource,
    ContentSource,
]
