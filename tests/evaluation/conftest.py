import numpy as np
import pytest

from lreap.data.log import from_columns


@pytest.fixture(scope="session")
def ratings():
    """80 users with 14 to 40 timed ratings each, of items that differ in quality."""
    random = np.random.default_rng(0)
    counts = random.integers(14, 41, size=80)
    users = np.repeat(np.arange(80), counts)
    items = np.concatenate([random.choice(60, count, replace=False) for count in counts])
    values = np.clip(np.rint(random.normal(np.linspace(2, 4.5, 60)[items], 0.8)), 1, 5)
    return from_columns(users, items, values, random.integers(1e9, 1.1e9, size=len(users)))


@pytest.fixture
def ratings_file(ratings, tmp_path):
    path = tmp_path / "ratings.csv"
    ratings.to_frame().to_csv(path, index=False)
    return path
