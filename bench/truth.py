"""Exact search, and recall against it."""

import zlib
from collections.abc import Sequence

import faiss
import numpy as np

from bench.cache import CACHE, Array, progress, save_array
from bench.datasets import Dataset, Metric
from bench.filters import Filter

# A row this close, relatively, to the k-th distance ties with it in single precision.
TIE_TOLERANCE = 1e-6
# Single precision picks this many more candidates than double precision then keeps.
EXTRA_CANDIDATES = 50
FAISS_METRICS = {Metric.ip: faiss.METRIC_INNER_PRODUCT, Metric.l1: faiss.METRIC_L1}


class Truth:
    """The distances from each query to its k nearest rows that pass a filter."""

    def __init__(self, dataset: Dataset, k: int, where: Filter | None = None) -> None:
        self.dataset, self.k, self.where = dataset, k, where
        self._masks: dict[int, Array] = {}
        self._arguments = np.zeros(len(dataset.queries), int)
        if where and where.arguments is not None:
            self._arguments = where.arguments
        sample = dataset.base[:100].tobytes() + self._arguments.tobytes()
        key = zlib.crc32(sample + (where.sql.encode() if where else b""))
        file = CACHE / "truth" / f"{dataset.name}-{k}-{key:08x}.npy"
        if not file.exists():
            progress(
                f"{dataset.name}: exact search, k = {k}, {where.name if where else 'all rows'}"
            )
            save_array(file, self._search())
        self._nearest = np.load(file)  # padded with infinity where fewer than k rows pass

    def recall(self, answers: Sequence[Sequence[int]]) -> float:
        """The share of the true neighbours in the answers to the first queries."""
        found = 0
        for query, answer in enumerate(answers):
            ids = np.array(answer, int)
            if len(set(answer)) < len(answer) or not self._mask(query)[ids].all():
                raise RuntimeError(f"query {query} returned a row twice, or against its filter")
            last = self._nearest[query, -1]
            radius = last + abs(last) * TIE_TOLERANCE
            found += int((self._distances(query, ids) <= radius).sum())
        return found / int(self._expected_rows(len(answers)).sum())

    def short_answers(self, answers: Sequence[Sequence[int]]) -> int:
        """How many answers have fewer rows than exact search returns."""
        return int((self._expected_rows(len(answers)) > [len(ids) for ids in answers]).sum())

    def _expected_rows(self, queries: int) -> Array:
        return np.asarray(np.isfinite(self._nearest[:queries]).sum(axis=1))

    def _mask(self, query: int) -> Array:
        argument = int(self._arguments[query])
        if argument not in self._masks:
            rows = len(self.dataset.base)
            mask = self.where.passes(argument) if self.where else np.ones(rows, bool)
            self._masks[argument] = mask
        return self._masks[argument]

    def points(self, vectors: Array) -> Array:
        """Under cosine, points whose L2 distances are in the same order."""
        if self.dataset.metric is Metric.cosine:
            return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True))
        return vectors

    def _distances(self, query: int, ids: Array) -> Array:
        rows = self.points(self.dataset.base[ids].astype(np.float64))
        point = self.points(self.dataset.queries[query].astype(np.float64))
        if self.dataset.metric is Metric.ip:
            return np.asarray(-rows @ point)
        order = 1 if self.dataset.metric is Metric.l1 else 2
        return np.asarray(np.linalg.norm(rows - point, order, axis=1))

    def _search(self) -> Array:
        nearest = np.full((len(self._arguments), self.k), np.inf)
        for argument in np.unique(self._arguments):
            (queries,) = np.nonzero(self._arguments == argument)
            (ids,) = np.nonzero(self._mask(queries[0]))
            if len(ids):
                for query, candidates in zip(queries, self._candidates(queries, ids), strict=True):
                    distances = np.sort(self._distances(int(query), candidates))[: self.k]
                    nearest[query, : len(distances)] = distances
        return nearest

    def _candidates(self, queries: Array, ids: Array) -> Array:
        rows = self.points(self.dataset.base[ids].astype(np.float32, copy=False))
        points = self.points(self.dataset.queries[queries].astype(np.float32))
        metric = FAISS_METRICS.get(self.dataset.metric, faiss.METRIC_L2)
        if metric == faiss.METRIC_L2:
            # Centring keeps the expanded form of the distance accurate far from the origin.
            centre = rows.mean(axis=0)
            rows -= centre
            points -= centre
        _, nearest = faiss.knn(points, rows, min(self.k + EXTRA_CANDIDATES, len(ids)), metric)
        return np.asarray(ids[nearest])
