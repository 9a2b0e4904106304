"""Each item's nearest items, by the people whom they share."""

import numpy as np

from lreap.arrays import Floats, Indices
from lreap.kernels.compile import ordered_kernel
from lreap.kernels.links import Rows, add_row


@ordered_kernel
def nearest_items(
    first: int,
    last: int,
    by_item: Rows,
    by_user: Rows,
    excess: Floats,
    lengths: Floats,
    scales: Floats,
    items: Indices,
    cosines: Floats,
) -> None:
    """Fill these rows of `items` and `cosines`, nearest first, with others that share a user.

    A cosine is the product of two columns, less that of two rows of `excess`, times both `scales`.
    `lengths` are those rows' norms. The matrix must be positive, and `cosines` zero. Only a cosine
    above zero takes a place.
    """
    indptr, indices, _ = by_user
    n_items, width = items.shape
    products = np.zeros(n_items, np.float32)
    met, shared = np.empty(n_items + 1, np.int32), np.empty(n_items + 1, np.float32)
    for item in range(first, last):
        users, work = by_item[1][by_item[0][item] : by_item[0][item + 1]], 0
        for at, user in enumerate(users):
            add_row(by_user, user, by_item[2][by_item[0][item] + at], products)
            work += indptr[user + 1] - indptr[user]
        products[item], count = 0, 0
        # Whichever is the shorter way to find what was added to.
        if work > n_items:
            for other in range(n_items):
                met[count], shared[count] = other, products[other]
                count += products[other] > 0
                products[other] = 0
        else:
            for user in users:
                for other in indices[indptr[user] : indptr[user + 1]]:
                    met[count], shared[count] = other, products[other]
                    count += products[other] > 0
                    products[other] = 0
        nearest, best = items[item], cosines[item]
        for at in range(count):
            other, cosine, rank = met[at], shared[at], width - 1
            most = (cosine + lengths[item] * lengths[other]) * scales[item] * scales[other]
            if most <= best[rank]:
                continue
            for axis in range(excess.shape[1]):
                cosine -= excess[item, axis] * excess[other, axis]
            cosine *= scales[item] * scales[other]
            if cosine > best[rank]:
                while rank and cosine > best[rank - 1]:
                    best[rank], nearest[rank] = best[rank - 1], nearest[rank - 1]
                    rank -= 1
                best[rank], nearest[rank] = cosine, other
