"""Every way of using an index, on data of many shapes, as a ratio to pgvector."""

import time
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import cycle, islice

import numpy as np

from bench import ladder
from bench.cache import Figures, progress
from bench.client import Budget, Client
from bench.markdown import dig, number, ratio, recall, table, times
from bench.scenarios.query import INTERFACES, LIMITS
from bench.scenarios.write import copy_spare_rows, writable
from bench.search import Search, Settings, warm_client
from bench.table import Table

TARGET_RECALL = 0.95
BRIEF = Budget(count=300, seconds=0.5, minimum=30)
RUNG = Budget(count=500, seconds=1, minimum=200)
CLIENTS = (2, 8, 32)
CROWD_QUERIES = 12_800
CROWD_SECONDS = 1.0
COPY_SECONDS = 1.0
DEFAULT_BUFFERS = "128MB"


def _at_target(client: Client, search: Search, settings: Settings, method: str) -> float | None:
    rungs = ladder.climb(
        lambda beam: search.measure(
            client, {**settings, **ladder.beam_setting(method, beam)}, RUNG
        ),
        lowest=10 if search.table.engine == "pgvector" else 1,
        top=TARGET_RECALL,
    )
    return ladder.cost_at(rungs, TARGET_RECALL)


def _with_limit(client: Client, items: Table, k: int) -> Figures:
    """pgvector returns no more rows than its beam is wide."""
    settings = {"hnsw.ef_search": max(k, 40)} if items.engine == "pgvector" else {}
    return Search(items, k).measure(client, settings, BRIEF)


def _crowd(search: Search, size: int) -> Figures:
    """The first round lets the new backends touch their pages."""
    budget = Budget(CROWD_QUERIES // size, CROWD_SECONDS)
    queries = list(islice(cycle(search.parameters(CROWD_QUERIES)), CROWD_QUERIES))
    with ExitStack() as stack:
        clients = [stack.enter_context(search.table.client(core)) for core in range(size)]
        names = [client.prepare(search.statement) for client in clients]
        for _ in range(2):
            for at, (client, name) in enumerate(zip(clients, names, strict=True)):
                client.send(name, queries[at * budget.count : (at + 1) * budget.count], budget)
            start = time.perf_counter()
            for client in clients:
                client.go()
            for client in clients:
                client.wait()
            seconds = time.perf_counter() - start
            latencies = np.concatenate([client.finish().latencies for client in clients])
    return {
        "ms": 1000 * seconds / len(latencies),
        "p99_ms": 1000 * float(np.quantile(latencies, 0.99)),
    }


def _queries(items: Table) -> tuple[Figures, Figures]:
    search, ms, recalls = Search(items), {}, {}
    with warm_client(items) as client:
        ms["recall 0.95"] = _at_target(client, search, {}, "hnsw")
        avx2 = {"annpg.simd": "avx2"} if items.engine == "annpg" else {}
        ms["recall 0.95, AVX2"] = _at_target(client, search, avx2, "hnsw")
        for k in LIMITS:
            run = _with_limit(client, items, k)
            ms[f"k = {k}"], recalls[f"k = {k}"] = run["ms"], run["recall"]
        for name, (mode, text) in list(INTERFACES.items())[1:]:
            ms[name] = search.measure(client, {}, BRIEF, mode, text)["ms"]
    for size in CLIENTS:
        crowd = _crowd(search, size)
        ms[f"{size} clients"], ms[f"{size} clients, p99"] = crowd["ms"], crowd["p99_ms"]
    few_buffers = items.server.restarted({"shared_buffers": DEFAULT_BUFFERS})
    with few_buffers, warm_client(items, prewarm=False) as client:
        ms[f"{DEFAULT_BUFFERS} of buffers"] = search.measure(client, {}, RUNG)["ms"]
    return ms, recalls


def measure(items: Table) -> Figures:
    """Costs, which pgvector's hnsw sets for every variant of annpg, and recalls."""
    build = items.index()
    costs, recalls = _queries(items)
    costs |= {"build": build["seconds"], "size": build["bytes"]}
    costs |= {"recall 0.95, diskann": costs["recall 0.95"], "build, AVX2": costs["build"]}
    with writable(items) as copy:
        rows, seconds = copy_spare_rows(copy, COPY_SECONDS)
        costs["COPY"] = seconds / rows
    if items.engine == "annpg":
        with items.copy() as copy:
            costs["build, AVX2"] = copy.build_index(settings={"annpg.simd": "avx2"})["seconds"]
            copy.build_index(method="diskann")
            with warm_client(copy) as client:
                costs["recall 0.95, diskann"] = _at_target(client, Search(copy), {}, "diskann")
                recalls["diskann, k = 10"] = Search(copy).measure(client, {}, RUNG)["recall"]
    progress(f"  {costs}, {recalls}")
    return {"costs": costs, "recalls": recalls}


def _names(results: Figures, part: str) -> list[str]:
    return list(dig(next(iter(results.values())), "annpg", part) or ())


def _ratio_row(results: Figures, name: str) -> Iterator[str]:
    for engines in results.values():
        ours, theirs = (dig(engines, engine, "costs", name) for engine in ("annpg", "pgvector"))
        yield times(ratio(theirs, ours), 1)


def _recall_row(results: Figures, name: str) -> Iterator[str]:
    for engines in results.values():
        ours, theirs = (dig(engines, engine, "recalls", name) for engine in ("annpg", "pgvector"))
        yield recall(ours, TARGET_RECALL) + (f" ({recall(theirs)})" if theirs else "")


def report(results: Figures) -> Iterator[str]:
    yield table(
        "Survey: pgvector's time or size over annpg's (target 1x)",
        ["Measure", *results],
        ([name, *_ratio_row(results, name)] for name in _names(results, "costs")),
    )
    yield table(
        "Survey: annpg's recall at default settings (target 0.95), and pgvector's",
        ["Query", *results],
        ([name, *_recall_row(results, name)] for name in _names(results, "recalls")),
    )
    yield table(
        "Survey: milliseconds a query at default settings, k = 10",
        ["Engine", *results],
        (
            [engine, *(number(dig(each, engine, "costs", "k = 10")) for each in results.values())]
            for engine in ("annpg", "pgvector")
        ),
    )
