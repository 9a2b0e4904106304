"""The form of rank density that lreap does not ship, to be measured beside the one that it does.

It is Sun, Lebanon and Kidwell's estimator with a linear kernel on the expected Kendall distance.
"""

import numpy as np
from scipy.stats import rankdata

LEVELS = np.arange(1, 6)


def _leads(ratings):
    """1 - 2q: how strongly each rated item is preferred to an unrated one."""
    return 1 - 2 * rankdata(-ratings) / (len(ratings) + 1)


def _excess(ratings, leads):
    """What a preference between two rated items accumulate to the difference of their leads."""
    return np.sign(ratings[:, None] - ratings) - (leads[:, None] - leads)


def kendall_scores(grid):
    """Every user's score for every unrated item of a users-by-items grid, in which 0 is unrated.

    The bandwidth is the greatest distance that two orders can have.
    """
    n = grid.shape[1]
    preferences, leads = np.zeros((n, n)), np.zeros(n)
    for row in grid:
        rated = np.flatnonzero(row)
        own = _leads(row[rated])
        leads[rated] += own
        preferences[np.ix_(rated, rated)] += _excess(row[rated], own)
    preferences = (preferences + leads[:, None] - leads) / len(grid)
    totals = preferences.sum(axis=1)

    def odds(row, level):
        rated = np.flatnonzero(row)
        joined = np.append(row[rated], level)
        own = _leads(joined)
        excess = _excess(joined, own)
        shared = own[:-1] @ totals[rated] + own[-1] * totals
        shared += np.sum(preferences[np.ix_(rated, rated)] * excess[:-1, :-1]) / 2
        shared += preferences[:, rated] @ excess[-1, :-1]
        return (1 + np.sum(row == level)) * (0.5 + shared / (n * (n - 1)))

    return np.array(
        [LEVELS @ (each := [odds(row, at) for at in LEVELS]) / sum(each) for row in grid]
    )
