"""A made-up grocer, whose households buy in baskets and come back for the same things."""

from itertools import product

import numpy as np
import pandas as pd

from lreap.arrays import Array, Doubles

# Each department's categories, with a usual price.
_SHELVES = {
    "dairy": {"milk": 1.3, "butter": 2.4, "parmesan": 3.9, "cheddar": 3.2, "eggs": 2.6},
    "bakery": {"bread": 1.8, "tortillas": 1.9, "burger buns": 1.6},
    "produce": {"bananas": 1.2, "apples": 2.1, "avocados": 2.5, "lemons": 1.1, "onions": 0.9},
    "meat and fish": {"bacon": 3.5, "burgers": 4.6, "chicken": 5.8, "salmon": 7.4},
    "pantry": {
        **{"pasta": 1.4, "tomato sauce": 2.0, "rice": 1.9, "curry paste": 2.3},
        **{"coconut milk": 1.7, "salsa": 2.2, "ketchup": 2.1, "cereal": 3.1, "jam": 2.3},
    },
    "drinks": {"coffee": 5.5, "tea": 2.9, "cola": 1.9, "beer": 6.5},
    "snacks": {"crisps": 1.5, "biscuits": 1.3, "chocolate": 2.0},
    "baby": {"nappies": 8.9, "baby wipes": 1.9},
    "pets": {"cat food": 4.4, "cat litter": 5.2},
}
# What lands in a basket together.
_ERRANDS = (
    "pasta|tomato sauce|parmesan",
    "milk|cereal|bananas",
    "bread|butter|jam",
    "eggs|bacon|coffee",
    "tortillas|salsa|avocados",
    "burger buns|burgers|ketchup|cheddar",
    "rice|curry paste|coconut milk|chicken|onions",
    "salmon|lemons",
    "tea|biscuits|apples",
    "crisps|cola|beer|chocolate",
    "nappies|baby wipes",
    "cat food|cat litter",
)
# Each region's favourite errand, by a category of it.
_REGIONS = {"north": "tea", "south": "salsa", "east": "rice", "west": "salmon"}
# What each brand costs, as a multiple of the usual price.
_BRANDS = {"Basics": 0.7, "Hilltop": 1.0, "Meadow": 1.4}
_NEW_BRAND = "Evergreen"
_NEW_PRODUCTS = ("coffee", "pasta", "chocolate", "cat food")
_HOUSEHOLDS, _NEW_HOUSEHOLDS = 300, 8
_ORDERS_A_HOUSEHOLD = 8
_YEAR_2023, _DAYS, _DAY = 1_672_531_200, 180, 86_400


def demo_grocer(seed: int = 0) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """The lines of half a year's orders, the products, and the households.

    A household runs its own few errands, mostly with one brand of each thing. Its region, a baby
    and a cat decide some of them. The last products and households have no orders yet.
    """
    random = np.random.default_rng(seed)
    products = _products(random)
    households = _households(random)
    return _orders(products, households[:_HOUSEHOLDS], random), products, households


def _products(random: np.random.Generator) -> pd.DataFrame:
    departments = {name: shelf for shelf, names in _SHELVES.items() for name in names}
    pairs = [*product(departments, _BRANDS), *product(_NEW_PRODUCTS, [_NEW_BRAND])]
    usual = [_SHELVES[departments[name]][name] * _BRANDS.get(brand, 1.2) for name, brand in pairs]
    return pd.DataFrame(
        {
            "item": [f"{brand} {name}".lower().replace(" ", "-") for name, brand in pairs],
            "title": [f"{brand} {name}" for name, brand in pairs],
            "department": [departments[name] for name, _ in pairs],
            "category": [name for name, _ in pairs],
            "brand": [brand for _, brand in pairs],
            "price": np.round(np.round(usual, 1) - 0.01, 2),
            "in_stock": np.where(random.random(len(pairs)) < 0.95, "yes", "no"),
        }
    )


def _households(random: np.random.Generator) -> pd.DataFrame:
    size = _HOUSEHOLDS + _NEW_HOUSEHOLDS
    return pd.DataFrame(
        {
            "user": [f"h{number}" for number in range(1, size + 1)],
            "region": random.choice([*_REGIONS], size),
            "budget": random.choice(["low", "middle", "high"], size),
            "baby": random.choice(["yes", "no"], size, p=[0.2, 0.8]),
            "cat": random.choice(["yes", "no"], size, p=[0.25, 0.75]),
        }
    )


def _orders(
    products: pd.DataFrame, households: pd.DataFrame, random: np.random.Generator
) -> pd.DataFrame:
    categories = products["category"].unique()
    errands = np.array([_errand_of(name) for name in categories])
    appetites = _appetites(households, random)
    counts = 2 + random.poisson(random.gamma(3, (_ORDERS_A_HOUSEHOLD - 2) / 3, len(households)))
    owners = random.permutation(np.arange(len(households)).repeat(counts))
    times = np.sort(random.integers(0, _DAYS * _DAY, len(owners))) + _YEAR_2023
    runs = random.random((len(owners), len(_ERRANDS))) < appetites[owners]
    chances = np.where(runs[:, errands], 0.8, 0.01)
    orders, kinds = np.nonzero(random.random(chances.shape) < chances)

    budgets = households["budget"].map({"low": 0, "middle": 1, "high": 2}).to_numpy()
    favourites = _mostly(budgets[:, None].repeat(len(categories), axis=1), 0.6, random)
    items = len(_BRANDS) * kinds + _mostly(favourites[owners[orders], kinds], 0.8, random)
    quantities = random.geometric(0.8, len(items))
    return pd.DataFrame(
        {
            "user": households["user"].to_numpy()[owners[orders]],
            "item": products["item"].to_numpy()[items],
            "time": pd.to_datetime(times[orders], unit="s"),
            "order_id": orders + 1001,
            "quantity": quantities,
            "revenue": np.round(quantities * products["price"].to_numpy()[items], 2),
        }
    )


def _appetites(households: pd.DataFrame, random: np.random.Generator) -> Doubles:
    """Each household's chance of running each errand in an order."""
    appetites = random.beta(0.4, 2.2, (len(households), len(_ERRANDS)))
    for region, category in _REGIONS.items():
        appetites[(households["region"] == region).to_numpy(), _errand_of(category)] += 0.4
    for column, category in ("baby", "nappies"), ("cat", "cat food"):
        appetites[:, _errand_of(category)] = 0.6 * (households[column] == "yes")
    return appetites


def _errand_of(category: str) -> int:
    return next(at for at, errand in enumerate(_ERRANDS) if category in errand.split("|"))


def _mostly(brands: Array, share: float, random: np.random.Generator) -> Array:
    """This share of the brands, and any brand in place of the others."""
    others = random.integers(len(_BRANDS), size=brands.shape)
    return np.where(random.random(brands.shape) < share, brands, others)
