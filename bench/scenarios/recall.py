"""Default recall where a quantizer has a hard time: no training data, or a large offset."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from bench.cache import Array, Figures, progress
from bench.datasets import Dataset, Metric
from bench.markdown import recall, table
from bench.search import default_recall
from bench.table import Table, copy_in

# In multiples of the vectors' mean length. Under cosine a shift shrinks every distance,
# and a longer one would leave single precision unable to rank them.
L2_SHIFT = 100
COSINE_SHIFT = 10
WRITERS = 2


def _shifted(dataset: Dataset) -> Dataset:
    direction = np.random.default_rng(3).standard_normal(dataset.base.shape[1], np.float32)
    length = np.linalg.norm(dataset.queries, axis=1).mean()
    length *= COSINE_SHIFT if dataset.metric is Metric.cosine else L2_SHIFT
    shift = direction * length / np.linalg.norm(direction)
    return replace(dataset, base=dataset.base + shift, queries=dataset.queries + shift)


def fill(items: Table) -> None:
    def write(ids: Array) -> None:
        with items.connect() as connection:
            copy_in(connection, {"id": ids, "embedding": items.dataset.base[ids]})

    progress(f"  inserting {len(items.dataset.base):,} rows")
    with ThreadPoolExecutor(WRITERS) as pool:
        list(pool.map(write, np.array_split(np.arange(len(items.dataset.base)), WRITERS)))
    items.execute("ANALYZE items")


def measure(items: Table) -> Figures:
    items.index()
    figures = {"built": default_recall(items)}
    with items.empty(items.dataset) as filled:
        filled.build_index()
        fill(filled)
        figures["inserted"] = default_recall(filled)
    with items.empty(_shifted(items.dataset)) as shifted:
        fill(shifted)
        shifted.build_index()
        figures["shifted"] = default_recall(shifted)
    return figures


def report(results: Figures) -> Iterator[str]:
    yield table(
        "annpg's recall@10 at default settings (target 0.95)",
        ["Data", "CREATE INDEX", "Created empty, then filled", "Shifted from the origin"],
        (
            [name, *(recall(value, 0.95) for value in engines["annpg"].values())]
            for name, engines in results.items()
        ),
    )
