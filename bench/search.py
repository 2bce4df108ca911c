"""Nearest-neighbour queries against a table: their speed, recall and plan."""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
from psycopg import sql

from bench import wire
from bench.cache import Figures
from bench.client import Budget, Client, Mode, Parameters, Runs
from bench.filters import Filter
from bench.table import Table
from bench.truth import Truth

Settings = Mapping[str, object]

ALL_QUERIES = Budget(count=1000, seconds=5, minimum=500)
# A pass over the queries that is shorter than this is repeated, and the median pass counts.
MIN_SECONDS = 0.4
MAX_PASSES = 5
# Enough runs for the server to settle on a generic plan, unless they are slow.
WARM_STATEMENT = Budget(count=20, seconds=0.05)
# A new backend faults in each page of shared buffers when it first touches it.
WARM_BACKEND = Budget(count=2000, seconds=1)


def statement(table: Table, k: int = 10, where: Filter | None = None) -> str:
    condition = f" WHERE {where.sql}" if where else ""
    operator = table.dataset.metric.value
    return f"SELECT id FROM items{condition} ORDER BY embedding {operator} $1 LIMIT {k}"


@contextmanager
def warm_client(table: Table, prewarm: bool = True) -> Iterator[Client]:
    """A connection that has already searched the index, for vectors other than the queries."""
    table.index()
    if prewarm:
        table.prewarm()
    with table.client() as client:
        vectors = [(wire.binary_vector(v),) for v in table.dataset.spare[: WARM_BACKEND.count]]
        client.run(client.prepare(statement(table)), vectors, WARM_BACKEND)
        yield client


class Search:
    """One query, to be run with each of the data set's query vectors."""

    def __init__(self, table: Table, k: int = 10, where: Filter | None = None) -> None:
        self.table = table
        self.statement = statement(table, k, where)
        self.truth = Truth(table.dataset, k, where)
        self._arguments = where.arguments if where else None

    def parameters(self, count: int, text: bool = False) -> list[Parameters]:
        encode = wire.text_vector if text else wire.binary_vector
        vectors = [encode(vector) for vector in self.table.dataset.queries[:count]]
        if self._arguments is None:
            return [(vector,) for vector in vectors]
        return list(zip(vectors, map(str, self._arguments), strict=False))

    def measure(
        self,
        client: Client,
        settings: Settings | None = None,
        budget: Budget = ALL_QUERIES,
        mode: Mode = Mode.PREPARED,
        text: bool = False,
    ) -> Figures:
        client.configure(settings or {})
        name = client.prepare(self.statement) if mode is Mode.PREPARED else self.statement
        parameters = self.parameters(budget.count, text)
        client.run(name, parameters[::-1], WARM_STATEMENT, mode)
        passes: list[Runs] = []
        while len(passes) < MAX_PASSES and sum(p.latencies.sum() for p in passes) < MIN_SECONDS:
            passes.append(client.run(name, parameters, budget, mode))
            if len(passes[-1].ids) < len(parameters):
                break  # out of time
        median = sorted(passes, key=lambda runs: runs.latencies.mean())[len(passes) // 2]
        return {
            "queries": len(median.ids),
            "ms": 1000 * float(median.latencies.mean()),
            "p99_ms": 1000 * float(np.quantile(median.latencies, 0.99)),
            "recall": self.truth.recall(median.ids),
            "short": self.truth.short_answers(median.ids),
        }

    def scans(self, count: int) -> Iterator[dict[str, Any]]:
        """What EXPLAIN ANALYZE says of the scan in prepared queries, at default settings."""
        with self.table.connect() as connection:
            connection.execute(f"PREPARE explained AS {self.statement}")
            for parameters in self.parameters(count, text=True):
                values = sql.SQL(", ").join(map(sql.Literal, parameters))
                explain = sql.SQL("EXPLAIN (ANALYZE, FORMAT json) EXECUTE explained ({})")
                ((plan,),) = connection.execute(explain.format(values))
                node = plan[0]["Plan"]
                while "Scan" not in node["Node Type"]:
                    node = node["Plans"][0]
                yield node

    def strategy(self) -> str:
        """The commonest strategy of an ANN Index Scan, or else the kind of scan."""
        seen = Counter(scan.get("Strategy", scan["Node Type"]) for scan in self.scans(15))
        return str(seen.most_common(1)[0][0])


def default_recall(table: Table) -> float:
    """Recall@10 over all the queries, untimed."""
    search = Search(table)
    with table.client() as client:
        name = client.prepare(search.statement)
        runs = client.run(name, search.parameters(ALL_QUERIES.count), ALL_QUERIES)
    return search.truth.recall(runs.ids)
