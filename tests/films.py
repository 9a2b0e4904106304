"""One small model of the demo's data, for the tests of the commands and the server."""

from functools import cache

import lreap
from lreap.data.synthetic import demo_ratings

USER, OTHER_USER = "amber-otter", "blue-fox"
# Titles that would do harm if they were taken for anything but text.
MARKUP = '<img src="x" onerror="document.title=1"><b>Amélie\'s</b> Return'
FORMULA = "=SUM(A1) \x1b[31m"


@cache
def film_model():
    ratings, titles = demo_ratings()
    titles |= {"1": MARKUP, "2": FORMULA}
    return lreap.LREAP(anchors=4, steps=25).fit(ratings, titles=titles, threads=1)


@cache
def plain_model():
    """With no titles, no interest model and no reasons."""
    from lreap.recommender.estimators import algorithm_named

    return algorithm_named("bias").fit(demo_ratings()[0], interest=False, threads=1)
