"""CREATE INDEX: against pgvector, in parallel, in little memory, and as the table grows."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from bench.cache import Figures
from bench.markdown import MISSED, dig, number, ratio, recall, table, times
from bench.memory import PeakMemory
from bench.search import default_recall
from bench.table import Table, copy_in

SMALL_MEMORY_MB = 64
MEMORY_TARGET_MB = 1.25 * SMALL_MEMORY_MB + 2 * 30
GROWTH = 10


def measure(items: Table) -> Figures:
    figures = {"ample": items.index()}
    if items.engine == "annpg":
        figures["ample"]["recall"] = default_recall(items)
        with items.copy() as copy:
            figures["serial"] = copy.build_index(settings={"max_parallel_maintenance_workers": 0})
            with PeakMemory(copy) as peak:
                small = copy.build_index(settings={"maintenance_work_mem": f"{SMALL_MEMORY_MB}MB"})
            figures["small"] = {**small, "peak_mb": peak.mb, "recall": default_recall(copy)}
    return figures


def measure_growth(items: Table) -> Figures:
    """Build over a tenth of the rows, then over all."""
    figures = {}
    for size, rows in (("few", len(items.dataset.base) // GROWTH), ("many", None)):
        base = items.dataset.base[:rows]
        dataset = replace(items.dataset, name=f"{items.dataset.name}_{len(base)}", base=base)
        with items.empty(dataset) as part:
            with part.connect() as connection:
                copy_in(connection, {"id": np.arange(len(base)), "embedding": base})
            part.execute("VACUUM (FREEZE, ANALYZE) items")
            figures[size] = {
                "rows": len(base),
                **part.build_index(),
                "recall": default_recall(part),
            }
    return figures


def _speed_rows(results: Figures) -> Iterator[list[str]]:
    for name, engines in results.items():
        ours, theirs = (dig(engines, e, "ample", "seconds") for e in ("annpg", "pgvector"))
        serial = dig(engines, "annpg", "serial", "seconds")
        yield [
            *(name, number(ours), number(theirs), times(ratio(theirs, ours), 10)),
            *(number(serial), times(ratio(serial, ours), 1.7)),
        ]


def _memory_rows(results: Figures) -> Iterator[list[str]]:
    for name, engines in results.items():
        if ours := engines.get("annpg"):
            ample, small = ours["ample"], ours["small"]
            yield [
                *(name, number(small["seconds"])),
                times(small["seconds"] / ample["seconds"], most=2.5),
                *(recall(small["recall"], ample["recall"] - 0.01), recall(ample["recall"])),
                number(small["peak_mb"]) + MISSED * ((small["peak_mb"] or 0) > MEMORY_TARGET_MB),
            ]


def report(results: Figures) -> Iterator[str]:
    yield table(
        "CREATE INDEX with two processes and ample memory, in seconds",
        [
            *("Data", "annpg", "pgvector", "Faster (target 10x)"),
            *("annpg, one process", "Two over one (target 1.7x)"),
        ],
        _speed_rows(results),
    )
    yield table(
        f"annpg's CREATE INDEX with maintenance_work_mem = {SMALL_MEMORY_MB}MB",
        [
            *("Data", "Seconds", "Slower (2.5x at most)", "Recall", "Recall with ample memory"),
            f"Peak MB ({MEMORY_TARGET_MB:.0f} at most)",
        ],
        _memory_rows(results),
    )


def _growth_rows(results: Figures) -> Iterator[list[str]]:
    for name, engines in results.items():
        builds = list(engines["annpg"].values())
        us_a_row = [1e6 * build["seconds"] / build["rows"] for build in builds]
        for build, us in zip(builds, us_a_row, strict=True):
            yield [
                *(name, *map(number, (build["rows"], build["seconds"], us))),
                *(times(us / us_a_row[0], most=1.5), recall(build["recall"], 0.95)),
            ]


def report_growth(results: Figures) -> Iterator[str]:
    yield table(
        "annpg's CREATE INDEX as the table grows",
        ["Data", "Rows", "Seconds", "Microseconds a row", "Growth (1.5x at most)", "Recall"],
        _growth_rows(results),
    )
