"""CofiRank's two ranking losses, and the solver of its convex phases.

Either loss is a maximum of linear functions of a list's scores. The dual variable is therefore a
mixture of those functions: a gradient for each rating, and an intercept for each list. Lists are in
order of rating, best first.
"""

import numpy as np

from lreap.arrays import Doubles, Floats, Indices, Offsets
from lreap.kernels.compile import ordered_kernel
from lreap.kernels.rows import longest_row

_CUT_OFF = 10


@ordered_kernel
def cheapest_assignment(cost: Doubles) -> Offsets:
    """The row given to each column of a square matrix, by shortest augmenting paths."""
    size = len(cost)
    row_price, column_price, distance = np.zeros(size), np.zeros(size), np.empty(size)
    row_of, column_of = np.full(size, -1), np.full(size, -1)
    reached_from, waiting = np.full(size, -1), np.full(size, -1)
    for new in range(size):
        for column in range(size):
            distance[column], waiting[column] = np.inf, column
        row, left, length, end = new, size, 0.0, 0
        while row >= 0:
            nearest, shortest, base = 0, np.inf, length - row_price[row]
            for place in range(left):
                column = waiting[place]
                through = base + cost[row, column] - column_price[column]
                # Negated, so that a NaN still leaves a path to follow back.
                if not through >= distance[column]:
                    distance[column], reached_from[column] = through, row
                if distance[column] < shortest:
                    nearest, shortest = place, distance[column]
            left -= 1
            end, length = waiting[nearest], shortest
            waiting[nearest], waiting[left] = waiting[left], end
            row = row_of[end]
        row_price[new] += length
        for place in range(left + 1, size):
            column = waiting[place]
            row_price[row_of[column]] += length - distance[column]
            column_price[column] -= length - distance[column]
        while end >= 0:
            row = reached_from[end]
            row_of[end] = row
            column_of[row], end = end, column_of[row]
    return row_of


@ordered_kernel
def ndcg_bound(ratings: Floats, scores: Doubles, gradients: Doubles) -> float:
    """The convex bound on 1 - NDCG@10. Its gradient is written to `gradients`."""
    size = len(ratings)
    gains, discounts, decay = np.empty(size), np.zeros(size), np.empty(size)
    ideal = 0.0
    for place in range(size):
        gains[place] = 2.0 ** ratings[place] - 1
        decay[place] = 1 / np.sqrt(np.sqrt(place + 1.0))
        if place < _CUT_OFF:
            discounts[place] = 1 / np.log2(place + 2.0)
        ideal += gains[place] * discounts[place]
    cost = np.empty((size, size))
    for place in range(size):
        for j in range(size):
            cost[place, j] = discounts[place] / ideal * gains[j] - decay[place] * scores[j]
    place_of = cheapest_assignment(cost)
    loss = 1.0
    for j in range(size):
        gradients[j] = decay[place_of[j]] - decay[j]
        loss -= cost[place_of[j], j] + decay[j] * scores[j]
    return loss


@ordered_kernel
def ordinal_loss(ratings: Floats, scores: Doubles, gradients: Doubles) -> float:
    """The mean hinge loss of pairs, each times its rating gap. The gradient goes to `gradients`."""
    size = len(ratings)
    for j in range(size):
        gradients[j] = 0
    loss, pairs, lower = 0.0, 0, 0
    for a in range(size):
        while lower < size and ratings[lower] >= ratings[a]:
            lower += 1
        pairs += size - lower
        total = 0.0
        for b in range(lower, size):
            shortfall = 1 - scores[a] + scores[b]
            gap = (ratings[a] - ratings[b]) * (shortfall > 0)
            loss += gap * shortfall
            total += gap
            gradients[b] += gap
        gradients[a] -= total
    share = 1 / max(pairs, 1)
    for j in range(size):
        gradients[j] *= share
    return loss * share


@ordered_kernel
def ascend_dual(
    first: int,
    last: int,
    owners: Indices,
    indptr: Offsets,
    indices: Indices,
    ratings: Floats,
    use_ndcg: bool,
    move_items: bool,
    weight_variance: float,
    offset_variance: float,
    users: Floats,
    items: Floats,
    gradients: Floats,
    intercepts: Doubles,
) -> float:
    """One exact Frank-Wolfe step for each list of a span. Returns the duality gap that it met.

    The side that moves must equal what `gradients` imply, and is kept so.
    A variance is 1 / penalty.
    """
    rank, longest = users.shape[1] - 1, longest_row(first, last, indptr)
    scores, change, user_change = np.empty(longest), np.empty(longest), np.empty(rank)
    total_gap = 0.0
    for number in range(first, last):
        start, size = indptr[number], indptr[number + 1] - indptr[number]
        user, own = users[owners[number]], ratings[start : start + size]
        for j in range(size):
            item = items[indices[start + j]]
            score = item[rank]
            for a in range(rank):
                score += user[a] * item[a]
            scores[j] = score
        loss = ndcg_bound(own, scores, change) if use_ndcg else ordinal_loss(own, scores, change)
        intercept, gap = loss, loss - intercepts[number]
        for j in range(size):
            intercept -= change[j] * scores[j]
            gap -= gradients[start + j] * scores[j]
            change[j] -= gradients[start + j]
        if not gap > 0:
            continue
        total_gap += gap

        curvature = 0.0
        if move_items:
            reach = offset_variance
            for a in range(rank):
                reach += weight_variance * user[a] * user[a]
            for j in range(size):
                curvature += reach * change[j] * change[j]
        else:
            for a in range(rank):
                total = 0.0
                for j in range(size):
                    total += change[j] * items[indices[start + j], a]
                user_change[a] = total
                curvature += weight_variance * total * total
        step = gap / max(curvature, gap)

        intercepts[number] += step * (intercept - intercepts[number])
        for j in range(size):
            gradients[start + j] += step * change[j]
        if move_items:
            for j in range(size):
                item = items[indices[start + j]]
                pull = np.float32(step * change[j] * weight_variance)
                for a in range(rank):
                    item[a] -= pull * user[a]
                item[rank] -= step * change[j] * offset_variance
        else:
            for a in range(rank):
                user[a] -= step * weight_variance * user_change[a]
    return total_gap
