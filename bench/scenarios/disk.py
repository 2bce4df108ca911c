"""Queries on an index that does not fit in memory, with the kernel's cache bypassed."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from bench import filters, ladder, wire
from bench.cache import Figures, progress
from bench.client import Budget, Client
from bench.markdown import dig, number, ratio, recall, table, times
from bench.scenarios.filtered import PGVECTOR_INDEX_WAYS, PGVECTOR_ITERATIVE, PGVECTOR_SORT, SORT
from bench.scenarios.recall import fill
from bench.search import Search, Settings, statement
from bench.table import Table, copy_in

TARGET_RECALL = 0.95
IO_METHODS = ("io_uring", "worker", "sync")
FILTER_PERCENTS = (10, 1)
METHODS = {"annpg": "diskann", "pgvector": "hnsw"}
GROWTH = 10

# The bytes a row of pgvector's index, by dimensions. Shared buffers are a tenth of that.
PGVECTOR_ROW_BYTES = {128: 832, 384: 2048, 768: 4096, 784: 4096}

# Far more blocks than shared buffers hold, so that a query never finds its own from last time.
QUERIES = Budget(count=1000, seconds=2, minimum=100)
ITERATIVE = Budget(count=1000, seconds=2, minimum=20)
WARM_UP = Budget(count=2000, seconds=3)
BLOCKS_READ = "SELECT sum(read_bytes)::int8 / 8192 FROM pg_stat_get_backend_io(pg_backend_pid())"


@contextmanager
def _starved(items: Table, io_method: str) -> Iterator[Client]:
    """A client of the server, restarted with few buffers, in which the hot pages have settled."""
    rows, dimensions = items.dataset.base.shape
    buffers = f"{rows * PGVECTOR_ROW_BYTES[dimensions] // 10 // 1024}kB"
    progress(f"  shared_buffers = {buffers}, io_method = {io_method}")
    settings = {"shared_buffers": buffers, "debug_io_direct": "data", "io_method": io_method}
    with items.server.restarted(settings), items.client() as client:
        vectors = [(wire.binary_vector(v),) for v in items.dataset.spare[: WARM_UP.count]]
        client.run(client.prepare(statement(items)), vectors, WARM_UP)
        yield client


def _blocks_read(client: Client) -> int:
    client.execute("SELECT 1 FROM pg_stat_force_next_flush()")
    ((blocks,),) = client.execute(BLOCKS_READ).ids
    return blocks


def _run(client: Client, search: Search, settings: Settings, budget: Budget = QUERIES) -> Figures:
    client.configure(settings)
    name, before = client.prepare(search.statement), _blocks_read(client)
    runs = client.run(name, search.parameters(budget.count), budget)
    return {
        "ms": 1000 * float(runs.latencies.mean()),
        "reads": (_blocks_read(client) - before) / len(runs.ids),
        "recall": search.truth.recall(runs.ids),
    }


def _at_target(client: Client, search: Search, settings: Settings | None = None) -> Figures:
    engine = search.table.engine

    def rung(beam: int) -> Figures:
        beam_setting = ladder.beam_setting(METHODS[engine], beam)
        budget = ITERATIVE if settings else QUERIES
        return _run(client, search, {**(settings or {}), **beam_setting}, budget)

    rungs = ladder.climb(rung, lowest=10 if engine == "pgvector" else 1, top=TARGET_RECALL)
    return {cost: ladder.cost_at(rungs, TARGET_RECALL, cost) for cost in ("ms", "reads")}


def _filtered(client: Client, items: Table, percent: float) -> Figures:
    """pgvector gets the faster of its sort and its iterative scan."""
    search = Search(items, where=filters.independent(items.dataset, percent))
    if items.engine == "annpg":
        return _at_target(client, search)
    iterative = {**PGVECTOR_ITERATIVE, **PGVECTOR_INDEX_WAYS["iterative"]}
    ways = _run(client, search, PGVECTOR_SORT, SORT), _at_target(client, search, iterative)
    return min(ways, key=lambda way: way["ms"] or math.inf)


def _cases(items: Table) -> Figures:
    cases = {}
    for io_method in IO_METHODS:
        with _starved(items, io_method) as client:
            cases[io_method] = _at_target(client, Search(items))
            for percent in FILTER_PERCENTS if io_method == IO_METHODS[0] else ():
                cases[f"{percent}% pass"] = _filtered(client, items, percent)
    return cases


def measure(items: Table) -> Figures:
    if items.engine == "pgvector":
        return {"bytes": items.index()["bytes"], "cases": _cases(items)}

    with items.copy() as copy:
        figures = {"bytes": copy.build_index(method="diskann")["bytes"], "cases": _cases(copy)}
    with items.empty(items.dataset) as filled:
        filled.build_index(method="diskann")
        fill(filled)
        filled.execute("VACUUM (FREEZE) items")
        with _starved(filled, IO_METHODS[0]) as client:
            figures["cases"]["filled by INSERT"] = _at_target(client, Search(filled))
    return figures


def measure_growth(items: Table) -> Figures:
    """A tenth of the rows, then all, with shared buffers in proportion."""
    figures = {}
    for rows in (len(items.dataset.base) // GROWTH, len(items.dataset.base)):
        base = items.dataset.base[:rows]
        dataset = replace(items.dataset, name=f"{items.dataset.name}_{rows}", base=base)
        with items.empty(dataset) as part:
            with part.connect() as connection:
                copy_in(connection, {"id": np.arange(rows), "embedding": base})
            part.execute("VACUUM (FREEZE, ANALYZE) items")
            part.build_index(method="diskann")
            search = Search(part)
            with _starved(part, IO_METHODS[0]) as client:
                default = _run(client, search, {})["recall"]
                figures[str(rows)] = {"default": default, **_at_target(client, search)}
    return figures


def _case_rows(results: Figures) -> Iterator[list[str]]:
    for name, engines in results.items():
        for case in dig(engines, "annpg", "cases") or dig(engines, "pgvector", "cases"):
            ms, reads = (
                [dig(engines, engine, "cases", case, cost) for engine in ("pgvector", "annpg")]
                for cost in ("ms", "reads")
            )
            judged = case == IO_METHODS[0]
            yield [
                *(name, case, *map(number, ms[::-1]), times(ratio(*ms), 6 if judged else None)),
                *(*map(number, reads[::-1]), times(ratio(*reads), 5 if judged else None)),
            ]


def _size_rows(results: Figures) -> Iterator[list[str]]:
    for name, engines in results.items():
        ours, theirs = (dig(engines, engine, "bytes") for engine in METHODS)
        sizes = (number(ratio(size, 1 << 20)) for size in (ours, theirs))
        yield [name, *sizes, times(ratio(theirs, ours), 3)]


def report(results: Figures) -> Iterator[str]:
    yield table(
        "diskann and pgvector out of memory, at recall 0.95",
        [
            *("Data", "Case", "annpg ms", "pgvector ms", "Faster (target 6x)"),
            *("annpg reads", "pgvector reads", "Fewer (target 5x)"),
        ],
        _case_rows(results),
    )
    yield table(
        "Their sizes",
        ["Data", "annpg MB", "pgvector MB", "Smaller (target 3x)"],
        _size_rows(results),
    )


def _growth_rows(results: Figures) -> Iterator[list[str]]:
    for name, engines in results.items():
        runs = engines["annpg"]
        fewest = next(iter(runs.values()))["reads"]
        for rows, run in runs.items():
            yield [
                *(name, number(int(rows)), number(run["ms"]), number(run["reads"])),
                *(times(ratio(run["reads"], fewest), most=2), recall(run["default"], 0.95)),
            ]


def report_growth(results: Figures) -> Iterator[str]:
    yield table(
        "diskann out of memory as the table grows, at recall 0.95",
        ["Data", "Rows", "ms", "Reads", "Growth (2x at most)", "Default recall"],
        _growth_rows(results),
    )
