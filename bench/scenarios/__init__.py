"""The scenarios, and what each runs on unless told otherwise."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from bench import reference
from bench.cache import Figures
from bench.scenarios import (
    build,
    disk,
    filtered,
    planning,
    quantizers,
    query,
    recall,
    steps,
    survey,
    types,
    vacuum,
    write,
)
from bench.table import Table

REAL = ("fashion", "sift", "mpnet", "minilm")
LARGE = ("sift", "mpnet", "minilm")
BOTH = ("annpg", "pgvector")
OURS = ("annpg",)


@dataclass(frozen=True)
class Scenario:
    measure: Callable[[Table], Figures]
    report: Callable[[Figures], Iterator[str]]  # from figures by data set and engine, to Markdown
    engines: tuple[str, ...]
    data: tuple[str, ...]
    # The table sizes for data sets that are not used whole, or not only so. None is whole.
    rows: dict[str, tuple[int | None, ...]] = field(default_factory=dict)


SCENARIOS = {
    "query": Scenario(query.measure, query.report, (*BOTH, *reference.LIBRARIES), REAL),
    "planning": Scenario(planning.measure, planning.report, OURS, ("sift", "mpnet")),
    "steps": Scenario(steps.measure, steps.report, OURS, ("sift", "mpnet")),
    "filter": Scenario(filtered.measure, filtered.report, BOTH, LARGE),
    "build": Scenario(build.measure, build.report, BOTH, LARGE),
    "write": Scenario(write.measure, write.report, BOTH, ("sift", "mpnet")),
    "vacuum": Scenario(vacuum.measure, vacuum.report, BOTH, ("fashion",)),
    "recall": Scenario(recall.measure, recall.report, OURS, REAL),
    "types": Scenario(types.measure, types.report, BOTH, ("mpnet",)),
    "survey": Scenario(
        survey.measure,
        survey.report,
        BOTH,
        ("e5", "tokens", "wide", "wider", "narrow", "taxicab", "gaussian", "synthetic"),
        {"e5": (1000, 20_000, None), "synthetic": (2_000_000,)},
    ),
    "churn": Scenario(vacuum.measure_churn, vacuum.report_churn, OURS, ("fashion",)),
    "quantizers": Scenario(quantizers.measure, quantizers.report, OURS, ("sift", "mpnet")),
    "disk": Scenario(disk.measure, disk.report, BOTH, ("mpnet",)),
    "disk-large": Scenario(disk.measure_growth, disk.report_growth, OURS, ("synthetic",)),
    "filter-large": Scenario(
        filtered.measure_large,
        filtered.report_strategies,
        OURS,
        ("synthetic", "long"),
        {"synthetic": (2_000_000,)},
    ),
    "build-large": Scenario(build.measure_growth, build.report_growth, OURS, ("synthetic",)),
}
