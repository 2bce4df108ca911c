"""Filtered queries: annpg untuned, against the best that tuning gets from pgvector."""

from collections.abc import Iterator, Sequence
from statistics import geometric_mean

from bench import filters
from bench.cache import Figures, progress
from bench.client import Budget, Client
from bench.filters import Filter
from bench.markdown import MISSED, dig, number, ratio, recall, table, times
from bench.search import Search, Settings, warm_client
from bench.table import Table

TARGET_RECALL = 0.95
SPEED_TARGETS = {"btrees": 5, "keys": 10}
STRATEGIES = ("walk", "acorn", "exhaustive")
LARGE_PERCENTS = (20, 10, 5, 2)

CHOSEN = Budget(count=500, seconds=1.5, minimum=100)
FORCED = Budget(count=500, seconds=0.4, minimum=20)
ITERATIVE = Budget(count=500, seconds=1, minimum=30)
# A sort costs the same for every vector, but not for every $2.
SORT = Budget(count=500, seconds=0.4, minimum=3)
SORT_WITH_ARGUMENT = Budget(count=500, seconds=1, minimum=30)

BEAMS = (2, 5, 10, 20, 40, 80, 160, 320, 640, 1000)
PGVECTOR_SORT = {"enable_indexscan": "off", "enable_seqscan": "on", "work_mem": "64MB"}
PGVECTOR_ITERATIVE = {
    "hnsw.iterative_scan": "relaxed_order",
    "hnsw.max_scan_tuples": 2**31 - 1,
    "work_mem": "1GB",
}
PGVECTOR_INDEX_WAYS: dict[str, Settings] = {
    "iterative": {"enable_sort": "off", "plan_cache_mode": "force_generic_plan"},
    # Where $2 decides how many rows pass, planning each query can beat either fixed way.
    "planner's choice": {"plan_cache_mode": "force_custom_plan"},
}


def _tune_pgvector(client: Client, search: Search, where: Filter) -> Figures:
    """The fastest of the ways that reach the target recall."""
    varies = where.arguments is not None
    sort = search.measure(client, PGVECTOR_SORT, SORT_WITH_ARGUMENT if varies else SORT)
    best = {"way": "sort", **sort}
    for way in PGVECTOR_INDEX_WAYS if varies else ["iterative"]:
        for beam in BEAMS:
            settings = {**PGVECTOR_ITERATIVE, **PGVECTOR_INDEX_WAYS[way], "hnsw.ef_search": beam}
            run = search.measure(client, settings, ITERATIVE)
            # A beam below the limit may be slower than a wider one.
            if run["ms"] > best["ms"] and beam >= search.truth.k:
                break
            if run["ms"] < best["ms"] and run["recall"] >= TARGET_RECALL:
                best = {"way": f"{way}, ef_search {beam}", **run}
    return best


def _tune_annpg(client: Client, search: Search) -> float | None:
    runs = (search.measure(client, {"hnsw.ef_search": beam}, CHOSEN) for beam in BEAMS)
    return next((run["ms"] for run in runs if run["recall"] >= TARGET_RECALL), None)


def _try_strategies(client: Client, search: Search) -> Figures:
    return {
        "way": search.strategy(),
        **search.measure(client, {}, CHOSEN),
        "tuned_ms": _tune_annpg(client, search),
        "forced": {s: search.measure(client, {"annpg.strategy": s}, FORCED) for s in STRATEGIES},
    }


def _cells(items: Table, grid: Sequence[Filter]) -> Figures:
    cells = {}
    with warm_client(items) as client:
        for where in grid:
            search = Search(items, where=where)
            if items.engine == "pgvector":
                cell = _tune_pgvector(client, search, where)
            else:
                cell = _try_strategies(client, search)
            progress(f"  {where.name}: {cell['ms']:.3f} ms at {cell['recall']:.3f}, {cell['way']}")
            cells[where.name] = cell
    return cells


def _measure(items: Table, grid: Sequence[Filter]) -> Figures:
    figures = {}
    if items.engine == "annpg":
        with items.copy() as keyed:
            keyed.build_index(filters.KEY_COLUMNS)
            figures["keys"] = _cells(keyed, grid)
    return {"btrees": _cells(items, grid), **figures}


def measure(items: Table) -> Figures:
    return _measure(items, filters.grid(items.dataset))


def measure_large(items: Table) -> Figures:
    return _measure(items, [filters.independent(items.dataset, p) for p in LARGE_PERCENTS])


def _speedup(engines: Figures, indexes: str, cell: str, cost: str = "ms") -> float | None:
    theirs = dig(engines, "pgvector", "btrees", cell, "ms")
    return ratio(theirs, dig(engines, "annpg", indexes, cell, cost))


def _cell_names(engines: Figures) -> list[str]:
    return list(next(iter(engines.values()))["btrees"])


def _speed_rows(results: Figures) -> Iterator[list[str]]:
    for name, engines in results.items():
        for cell in _cell_names(engines):
            theirs = dig(engines, "pgvector", "btrees", cell)
            row = [name, cell, number(dig(theirs, "ms")), dig(theirs, "way") or "-"]
            for indexes in SPEED_TARGETS:
                row.append(number(dig(engines, "annpg", indexes, cell, "ms")))
                row.append(times(_speedup(engines, indexes, cell), 1))
            yield row


def _speedups(results: Figures, indexes: str, cost: str) -> list[float]:
    return [
        speedup
        for engines in results.values()
        for cell in _cell_names(engines)
        if (speedup := _speedup(engines, indexes, cell, cost))
    ]


def _mean_rows(results: Figures) -> Iterator[list[str]]:
    for indexes, target in SPEED_TARGETS.items():
        if speedups := _speedups(results, indexes, "ms"):
            tuned = _speedups(results, indexes, "tuned_ms")
            yield [
                *(indexes, str(len(speedups)), times(geometric_mean(speedups), target)),
                *(times(target), times(min(speedups), 1)),
                times(geometric_mean(tuned) if len(tuned) == len(speedups) else None),
            ]


def _strategy_rows(results: Figures) -> Iterator[list[str]]:
    for name, engines in results.items():
        for indexes, cells in engines.get("annpg", {}).items():
            for cell, chosen in cells.items():
                forced = chosen["forced"].values()
                good = [run["ms"] for run in forced if run["recall"] >= TARGET_RECALL]
                yield [
                    *(name, indexes, cell, chosen["way"], number(chosen["ms"])),
                    recall(chosen["recall"], TARGET_RECALL),
                    str(chosen["short"]) + MISSED * (chosen["short"] > 0),
                    *(f"{number(run['ms'])} ({recall(run['recall'])})" for run in forced),
                    times(ratio(chosen["ms"], min(good, default=None)), most=1.5),
                ]


def report_strategies(results: Figures) -> Iterator[str]:
    yield table(
        "annpg's choice of strategy against each forced one, in ms (recall); target 1.5x at most",
        [
            *("Data", "Indexes", "Filter", "Chosen", "ms", "Recall", "Short answers"),
            *(*STRATEGIES, "Over the best"),
        ],
        _strategy_rows(results),
    )


def report(results: Figures) -> Iterator[str]:
    yield table(
        "Filtered queries: annpg at default settings, pgvector at its fastest with recall 0.95",
        [
            *("Data", "Filter", "pgvector ms", "pgvector's way"),
            *("annpg ms, same btrees", "Faster", "annpg ms, key columns", "Faster"),
        ],
        _speed_rows(results),
    )
    yield table(
        "Filtered queries: speed over pgvector's across the grid",
        [
            "Indexes",
            "Cells",
            "Geometric mean",
            "Target",
            "Lowest (target 1x)",
            "Mean, tuned as pgvector is",
        ],
        _mean_rows(results),
    )
    yield from report_strategies(results)
