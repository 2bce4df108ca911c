"""The data sets, made on first use and cached as .npy files."""

import fcntl
import itertools
import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bench.cache import CACHE, Array, progress, save_array
from bench.datasets import images, passages, synthetic, text

QUERIES = 1000
ROWS = {
    "fashion": 60_000,
    "sift": 500_000,
    "mpnet": 100_000,
    "minilm": 250_000,
    "synthetic": 5_000_000,
}
SPARE_ROWS = {"fashion": 9000, "sift": 20_000, "mpnet": 20_000, "minilm": 5000, "synthetic": 20_000}
TEXT_MODELS = {
    "mpnet": "sentence-transformers/all-mpnet-base-v2",
    "minilm": "sentence-transformers/all-MiniLM-L6-v2",
}


@dataclass(frozen=True)
class Dataset:
    """Row i of `base` has id i. Queries and the spare rows, for inserts, are held out."""

    name: str
    cosine: bool
    base: Array
    categories: Array
    queries: Array
    query_categories: Array
    spare: Array


def _source(name: str, count: int, chunks: Path) -> tuple[Array, Array]:
    """Return at least `count` vectors and their categories."""
    if name == "fashion":
        return images.fashion()
    if name == "sift":
        return images.sift(chunks)
    if name == "synthetic":
        return synthetic.clustered(count)
    dictionaries = itertools.chain(passages.wordnet(), passages.gcide())
    return text.embed(TEXT_MODELS[name], dictionaries, count, chunks)


def _make(name: str, folder: Path) -> None:
    progress(f"{name}: making the data set")
    count = QUERIES + SPARE_ROWS[name] + ROWS[name]
    vectors, categories = _source(name, count, folder / "chunks")
    order = np.random.default_rng(0).permutation(len(vectors))[:count]
    queries, spare, base = np.split(order, [QUERIES, QUERIES + SPARE_ROWS[name]])
    save_array(folder / "categories.npy", categories[base].astype(np.int32))
    save_array(folder / "query_categories.npy", categories[queries].astype(np.int32))
    # base.npy comes last, since it marks the set as complete.
    for part, rows in (("queries", queries), ("spare", spare), ("base", base)):
        save_array(folder / f"{part}.npy", vectors[rows].astype(np.float32, copy=False))
    shutil.rmtree(folder / "chunks", ignore_errors=True)
    progress(f"{name}: ready in {folder}")


def slice_name(name: str, rows: int | None) -> str:
    return f"{name}_{rows}" if rows and rows < ROWS[name] else name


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
        cosine=name in TEXT_MODELS,
        base=np.load(folder / "base.npy", mmap_mode="r")[:rows],
        categories=np.load(folder / "categories.npy")[:rows],
        queries=np.load(folder / "queries.npy"),
        query_categories=np.load(folder / "query_categories.npy"),
        spare=np.load(folder / "spare.npy")[:rows],
    )
