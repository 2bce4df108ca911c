"""HNSW libraries on floats in private memory: the same search with no database around it."""

import json
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import faiss
import hnswlib
import numpy as np

from bench import ladder
from bench.cache import CACHE, Array, Figures, progress
from bench.datasets import Dataset, Metric
from bench.truth import Truth

DIRECTORY = CACHE / "reference"

# pgvector's defaults.
M = 16
EF_CONSTRUCTION = 64
BUILD_THREADS = 2

# From queries and a beam to the ids of each query's ten nearest, on one thread.
Searcher = Callable[[Array, int], Array]


def _build_faiss(vectors: Array) -> Callable[[str], None]:
    faiss.omp_set_num_threads(BUILD_THREADS)
    index = faiss.IndexHNSWFlat(vectors.shape[1], M)
    index.hnsw.efConstruction = EF_CONSTRUCTION
    index.add(vectors)
    return lambda file: faiss.write_index(index, file)


def _open_faiss(file: Path, _dimensions: int) -> Searcher:
    index = faiss.read_index(str(file))
    faiss.omp_set_num_threads(1)

    def search(queries: Array, beam: int) -> Array:
        index.hnsw.efSearch = beam
        return np.asarray(index.search(queries, 10)[1])

    return search


def _build_hnswlib(vectors: Array) -> Callable[[str], None]:
    index = hnswlib.Index("l2", vectors.shape[1])
    index.init_index(len(vectors), M, EF_CONSTRUCTION)
    index.add_items(vectors, num_threads=BUILD_THREADS)
    return lambda file: index.save_index(file)


def _open_hnswlib(file: Path, dimensions: int) -> Searcher:
    index = hnswlib.Index("l2", dimensions)
    index.load_index(str(file))

    def search(queries: Array, beam: int) -> Array:
        index.set_ef(beam)
        return np.asarray(index.knn_query(queries, 10, num_threads=1)[0])

    return search


class Library(NamedTuple):
    build: Callable[[Array], Callable[[str], None]]  # returns a way to save the index
    open: Callable[[Path, int], Searcher]


LIBRARIES = {
    "hnswlib": Library(_build_hnswlib, _open_hnswlib),
    "faiss": Library(_build_faiss, _open_faiss),
}


def measure(name: str, dataset: Dataset) -> Figures:
    if dataset.metric not in (Metric.l2, Metric.cosine):
        raise RuntimeError(f"{name} is only measured under L2 and cosine")
    truth = Truth(dataset, 10)
    queries = truth.points(dataset.queries.astype(np.float32))
    file = DIRECTORY / f"{name}.{dataset.name}.index"
    record = file.with_suffix(".json")
    if not record.exists():
        progress(f"{name}, {dataset.name}: building")
        vectors, start = truth.points(dataset.base.astype(np.float32)), time.perf_counter()
        save = LIBRARIES[name].build(vectors)
        seconds = time.perf_counter() - start
        DIRECTORY.mkdir(exist_ok=True)
        save(str(file))
        record.write_text(json.dumps({"seconds": seconds, "bytes": file.stat().st_size}))
    search = LIBRARIES[name].open(file, dataset.base.shape[1])

    def rung(beam: int) -> Figures:
        seconds = []
        for _ in range(3):
            start = time.perf_counter()
            ids = search(queries, beam)
            seconds.append(time.perf_counter() - start)
        answers = [row[row >= 0].tolist() for row in ids]
        return {"ms": 1000 * float(np.median(seconds)) / len(ids), "recall": truth.recall(answers)}

    return {"build": json.loads(record.read_text()), "ladder": ladder.climb(rung, lowest=10)}
