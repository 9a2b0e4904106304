"""What the tests of the readers share."""

from lreap import read_ratings

CLEAN = "user,item,rating\nann,007,4.5\nann,Dune,3\nbob,Émma,0\n"
ROWS = [("ann", "007", 4.5), ("ann", "Dune", 3), ("bob", "Émma", 0)]


def rows_of(source, **options):
    return list(read_ratings(source, **options).to_frame().itertuples(index=False, name=None))
