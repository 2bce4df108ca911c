"""The table's ordinary columns, and the WHERE clauses that are measured over them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bench.cache import Array
from bench.datasets import Dataset

COLUMNS = "category int, price int, region int, in_stock bool, tenant int, meta jsonb"
BTREE_COLUMNS = ("category", "price", "region", "tenant")
KEY_COLUMNS = (*BTREE_COLUMNS, "in_stock")

PRICES = 1000
TENANTS = 1000
# In binary, a jsonb value is a version byte and its text.
METAS = np.array([b'\x01{"colour": %d, "size": "M"}' % colour for colour in range(10)])


@dataclass(frozen=True)
class Filter:
    """A condition in SQL, and the same as a function from $2 to a mask over the rows."""

    name: str
    sql: str
    passes: Callable[[int], Array]
    arguments: Array | None = None  # $2 for each query


def _random_tenants(random: np.random.Generator, count: int) -> Array:
    """Tenant n is 1/n as likely as the first."""
    weights = 1 / np.arange(1, TENANTS + 1)
    return random.choice(TENANTS, count, p=weights / weights.sum())


def attributes(dataset: Dataset) -> dict[str, Array]:
    """The values of COLUMNS. Only the category has anything to do with the vector."""
    random, rows = np.random.default_rng(1), len(dataset.base)
    return {
        "category": dataset.categories,
        "price": random.integers(PRICES, size=rows),
        "region": random.integers(10, size=rows),
        "in_stock": random.random(rows) < 0.8,
        "tenant": _random_tenants(random, rows),
        "meta": random.choice(METAS, rows),
    }


def independent(dataset: Dataset, percent: float) -> Filter:
    bound, price = round(PRICES * percent / 100), attributes(dataset)["price"]
    return Filter(f"{percent:g}%", f"price < {bound}", lambda _: price < bound)


def _far_categories(dataset: Dataset) -> Array:
    """For each query, the category of at least 1% of the rows whose mean is farthest away."""
    (large,) = np.nonzero(np.bincount(dataset.categories) >= len(dataset.base) / 100)
    means = [dataset.base[dataset.categories == category].mean(axis=0) for category in large]
    distances = [np.linalg.norm(dataset.queries - mean, axis=1) for mean in means]
    return large[np.argmax(distances, axis=0)]


def grid(dataset: Dataset) -> list[Filter]:
    column = attributes(dataset)
    tenants = _random_tenants(np.random.default_rng(2), len(dataset.queries))

    def equals(name: str, column_name: str, arguments: Array) -> Filter:
        return Filter(name, f"{column_name} = $2", lambda n: column[column_name] == n, arguments)

    return [
        *(independent(dataset, percent) for percent in (50, 10, 2, 1, 0.1)),
        equals("near category", "category", dataset.query_categories),
        equals("far category", "category", _far_categories(dataset)),
        Filter(
            "three columns",
            "region = 3 AND price < 250 AND in_stock",
            lambda _: (column["region"] == 3) & (column["price"] < 250) & column["in_stock"],
        ),
        Filter("jsonb", """meta @> '{"colour": 3}'""", lambda _: column["meta"] == METAS[3]),
        equals("tenants", "tenant", tenants),
    ]
