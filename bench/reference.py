"""Faiss's HNSW on floats in private memory: the same search with no database around it."""

import json
import time

import faiss
import numpy as np

from bench import ladder
from bench.cache import CACHE, Figures, progress
from bench.datasets import Dataset
from bench.truth import Truth

DIRECTORY = CACHE / "faiss"
# pgvector's defaults.
M = 16
EF_CONSTRUCTION = 64


def _index(dataset: Dataset) -> tuple[faiss.IndexHNSW, Figures]:
    file = DIRECTORY / f"{dataset.name}.index"
    record = file.with_suffix(".json")
    if not record.exists():
        progress(f"faiss, {dataset.name}: building")
        faiss.omp_set_num_threads(2)
        # The cosine sets have unit vectors, so L2 ranks them alike.
        index = faiss.IndexHNSWFlat(dataset.base.shape[1], M)
        index.hnsw.efConstruction = EF_CONSTRUCTION
        start = time.perf_counter()
        index.add(np.array(dataset.base))
        seconds = time.perf_counter() - start
        DIRECTORY.mkdir(exist_ok=True)
        faiss.write_index(index, str(file))
        record.write_text(json.dumps({"seconds": seconds, "bytes": file.stat().st_size}))
    return faiss.read_index(str(file)), json.loads(record.read_text())


def measure(dataset: Dataset) -> Figures:
    index, build = _index(dataset)
    truth = Truth(dataset, 10)
    faiss.omp_set_num_threads(1)

    def rung(beam: int) -> Figures:
        index.hnsw.efSearch = beam
        start = time.perf_counter()
        _, ids = index.search(dataset.queries, 10)
        ms = 1000 * (time.perf_counter() - start) / len(ids)
        return {"ms": ms, "recall": truth.recall([row[row >= 0].tolist() for row in ids])}

    return {"build": build, "ladder": ladder.climb(rung, lowest=10)}
