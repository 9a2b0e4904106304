"""Named features of all of a crowd's users, as candidates for one item."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TypeAlias, cast

import numpy as np

from lreap.arrays import Array, Floats, Mask
from lreap.kernels.simd import LANES
from lreap.ranking.audience.crowd import PRIOR_USERS, Crowd
from lreap.ranking.audience.profiles import Neighbours, Profile
from lreap.ranking.features import FEATURES, Function, columns_of, feature, soft_log
from lreap.ranking.query import AUTO, ONLY

# No ranker of lists has a source of this name, so none takes these features.
AUDIENCE = "audience"
# The weight, beside a user's own visits to an item, of what is usual for such a user.
SMOOTHING = 0.3


class Prospects:
    """`takers` are the users who have had the item, and `entries` their entries of it."""

    def __init__(self, crowd: Crowd, profile: Profile) -> None:
        self.crowd = crowd
        self.profile = profile
        _, self.takers, self.entries = crowd.entries_of(np.array([profile.item], np.int32))

    def listed(self, repeats: str) -> Mask:
        """Who may be in the audience. Nobody is, if they disliked the item or have no history."""
        crowd = self.crowd
        listed = (crowd.histories.row_counts > 0) & (repeats != ONLY)
        if repeats == ONLY:
            listed[self.takers] = crowd.liked[self.entries]
        else:
            listed[self.takers] = crowd.repeatable[self.entries] & (repeats == AUTO)
        return np.asarray(listed)

    @cached_property
    def by_users(self) -> Floats:
        return self._affinity(self.profile.by_users)

    @cached_property
    def by_catalogue(self) -> Floats:
        return self._affinity(self.profile.by_catalogue)

    @cached_property
    def baseline(self) -> Floats:
        """The log of a user's decayed visits to the item, smoothed by those to items near it."""
        crowd, profile = self.crowd, self.profile
        # The catalogue stands in until the item has users of its own.
        belief = profile.n_users / (profile.n_users + PRIOR_USERS)
        near = belief * self.by_users.mean(axis=0) + (1 - belief) * self.by_catalogue.mean(axis=0)
        activity = crowd.activity / np.float32(profile.usual) + 1e-4
        rates = np.float32(SMOOTHING * profile.rate) * (np.sqrt(near) + 0.2) * np.sqrt(activity)
        rates[self.takers] += crowd.lately[self.entries]
        return np.asarray(np.log(rates), np.float32)

    def table(self, names: Sequence[str]) -> Floats:
        """Shaped (the features' widths, users), and padded to a multiple of `LANES` users."""
        size = len(self.crowd)
        table = np.zeros((len(columns_of(names)), -(-size // LANES) * LANES), np.float32)
        first = 0
        for name in names:
            function, of_takers = OF_USERS[name]
            last = first + FEATURES[name].width
            table[first:last, self.takers if of_takers else slice(size)] = function(self)
            first = last
        return table

    def _affinity(self, neighbours: Neighbours) -> Floats:
        crowd = self.crowd
        places, users, entries = crowd.entries_of(neighbours.items)
        sums = [
            np.bincount(users, weights[places] * values[entries], len(crowd))
            for weights, values in zip(neighbours.weights, (crowd.worth, crowd.lately), strict=True)
        ]
        return np.array(sums, np.float32)


UserFeature: TypeAlias = Callable[[Prospects], Array]
# Each feature, and whether it is of the takers alone, and so 0 for everyone else.
OF_USERS: dict[str, tuple[UserFeature, bool]] = {}


def user_feature(width: int, of_takers: bool = False) -> Callable[[UserFeature], UserFeature]:
    """Declare a feature of audiences, among those that a `Network` can name."""

    def declare(function: UserFeature) -> UserFeature:
        feature(AUDIENCE, width=width)(cast(Function, function))
        OF_USERS[function.__name__] = function, of_takers
        return function

    return declare


@user_feature(1)
def audience_baseline(prospects: Prospects) -> Array:
    return prospects.baseline - np.float32(np.log(prospects.profile.rate))


@user_feature(8)
def audience_activity(prospects: Prospects) -> Array:
    """How busy the user is, and how long they have been away."""
    return prospects.crowd.traits


@user_feature(3)
def audience_recent_visits(prospects: Prospects) -> Array:
    return prospects.crowd.recent_visits


@user_feature(4)
def audience_item(prospects: Prospects) -> Array:
    """The item's share of the users, how many come back, and its trend."""
    return prospects.profile.traits[:, None]


@user_feature(2)
def audience_affinity(prospects: Prospects) -> Array:
    """How much the user took, ever and lately, of items that share users with this one."""
    return soft_log(prospects.by_users, 0.2)


@user_feature(2)
def audience_catalogue(prospects: Prospects) -> Array:
    """The same, of items that share features with it."""
    return soft_log(prospects.by_catalogue, 0.2)


@user_feature(9, of_takers=True)
def audience_visits(prospects: Prospects) -> Array:
    """Whether, how well and in how many visits the user took the item, also with decay."""
    crowd, entries = prospects.crowd, prospects.entries
    habits = crowd.habits
    decayed = soft_log(np.vstack([habits.by_visits[:, entries], habits.by_time[:, entries]]))
    plain = np.ones(len(entries)), crowd.worth[entries], np.log(habits.visits[entries])
    return np.vstack([*plain, decayed])


@user_feature(3, of_takers=True)
def audience_rhythm(prospects: Prospects) -> Array:
    """The item's share of the user's visits, also since its first, and how overdue it is."""
    habits, entries = prospects.crowd.habits, prospects.entries
    visits = habits.visits[entries]
    known = np.array([habits.user_visits[prospects.takers], habits.visits_known[entries] + 1])
    moment = np.float32(prospects.crowd.span / 256)
    overdue = (habits.time_since[entries] + moment) / (habits.gaps[entries] + moment)
    return np.asarray(np.log([*(visits / known), np.where(visits > 1, overdue, 1)]))


@user_feature(4, of_takers=True)
def audience_since(prospects: Prospects) -> Array:
    """Visits and time since the user last took the item, and since they first did."""
    habits = prospects.crowd.habits
    spans = habits.visits_since, habits.visits_known, habits.time_since, habits.time_known
    since = np.array([each[prospects.entries] for each in spans])
    since[2:] *= np.float32(64 / prospects.crowd.span)
    return np.asarray(np.log1p(since))
