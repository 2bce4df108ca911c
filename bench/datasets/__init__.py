"""The data sets, made on first use and cached as .npy files."""

import enum
import fcntl
import itertools
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bench.cache import CACHE, Array, progress, save_array
from bench.datasets import derived, images, passages, synthetic, text

QUERIES = 1000


class Metric(enum.Enum):
    """Named as in an operator class; the value is the operator."""

    l2 = "<->"
    cosine = "<=>"
    ip = "<#>"
    l1 = "<+>"


class Recipe(NamedTuple):
    rows: int
    spare_rows: int
    metric: Metric
    dtype: str = "float32"


RECIPES = {
    "fashion": Recipe(60_000, 9000, Metric.l2),
    "sift": Recipe(500_000, 20_000, Metric.l2),
    "mpnet": Recipe(100_000, 20_000, Metric.cosine),
    "minilm": Recipe(250_000, 5000, Metric.cosine),
    "e5": Recipe(100_000, 5000, Metric.cosine),
    "tokens": Recipe(47_000, 2000, Metric.ip),
    "wide": Recipe(50_000, 2000, Metric.cosine),
    "wider": Recipe(30_000, 2000, Metric.cosine, "float16"),
    "narrow": Recipe(200_000, 5000, Metric.l2),
    "taxicab": Recipe(100_000, 5000, Metric.l1),
    "gaussian": Recipe(200_000, 5000, Metric.l2),
    "synthetic": Recipe(5_000_000, 20_000, Metric.l2),
    "long": Recipe(2_000_000, 2000, Metric.l2, "float16"),
}
TEXT_MODELS = {
    "mpnet": "sentence-transformers/all-mpnet-base-v2",
    "minilm": "sentence-transformers/all-MiniLM-L6-v2",
    "e5": "intfloat/e5-small-v2",
}
WIDENED = {"wide": ("mpnet", 1536), "wider": ("mpnet", 3072), "long": ("synthetic", 768)}


@dataclass(frozen=True)
class Dataset:
    """Row i of `base` has id i. Queries and the spare rows, for inserts, are held out."""

    name: str
    metric: Metric
    base: Array
    categories: Array
    queries: Array
    query_categories: Array
    spare: Array

    @property
    def sql_type(self) -> str:
        return "halfvec" if self.base.dtype == np.float16 else "vector"


def _source(name: str, count: int, chunks: Path) -> tuple[Array, Array]:
    """Return at least `count` vectors and their categories."""
    match name:
        case "fashion":
            return images.fashion()
        case "sift":
            return images.sift(chunks)
        case "synthetic":
            return synthetic.clustered(count)
        case "gaussian":
            return np.random.default_rng(0).standard_normal((count, 48)), np.zeros(count)
        case "tokens":
            vectors = derived.token_embeddings()
            return vectors, np.zeros(len(vectors))
        case "wide" | "wider" | "long":
            origin_name, dimensions = WIDENED[name]
            origin = load(origin_name, count)
            return derived.widened(origin.base, dimensions, RECIPES[name].dtype), origin.categories
        case "narrow" | "taxicab":
            origin = load("sift", count)
            vectors = derived.narrowed(origin.base, 16) if name == "narrow" else origin.base
            return vectors, origin.categories
    dictionaries = itertools.chain(passages.wordnet(), passages.gcide())
    return text.embed(TEXT_MODELS[name], dictionaries, count, chunks)


def _make(name: str, folder: Path) -> None:
    progress(f"{name}: making the data set")
    recipe = RECIPES[name]
    count = QUERIES + recipe.spare_rows + recipe.rows
    vectors, categories = _source(name, count, folder / "chunks")
    order = np.random.default_rng(0).permutation(len(vectors))[:count]
    queries, spare, base = np.split(order, [QUERIES, QUERIES + recipe.spare_rows])

    save_array(folder / "categories.npy", categories[base].astype(np.int32))
    save_array(folder / "query_categories.npy", categories[queries].astype(np.int32))
    # base.npy comes last, since it marks the set as complete.
    for part, rows in (("queries", queries), ("spare", spare), ("base", base)):
        save_array(folder / f"{part}.npy", vectors[rows].astype(recipe.dtype, copy=False))
    shutil.rmtree(folder / "chunks", ignore_errors=True)
    progress(f"{name}: ready in {folder}")


def slice_name(name: str, rows: int | None) -> str:
    return f"{name}_{rows}" if rows and rows < RECIPES[name].rows else name


def load(name: str, rows: int | None = None) -> Dataset:
    """Return a data set, or its first rows, which are a random sample of it."""
    folder = CACHE / "data" / name
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "base.npy").exists():
            _make(name, folder)
    return Dataset(
        name=slice_name(name, rows),
        metric=RECIPES[name].metric,
        base=np.load(folder / "base.npy", mmap_mode="r")[:rows],
        categories=np.load(folder / "categories.npy")[:rows],
        queries=np.load(folder / "queries.npy"),
        query_categories=np.load(folder / "query_categories.npy"),
        spare=np.load(folder / "spare.npy")[:rows],
    )
