"""Each method with each quantizer, fully cached: size, build time and speed."""

from collections.abc import Iterator

from bench import ladder
from bench.cache import Figures
from bench.markdown import number, ratio, recall, table, times
from bench.search import Search, default_recall, warm_client
from bench.table import Table

METHODS = ("hnsw", "diskann")
QUANTIZERS = ("auto", "none", "sq8", "sq4", "binary", "pq")
STEERING_BYTES = "SELECT steering_bytes FROM annpg_index_info('ann')"


def _variant(items: Table, method: str, quantizer: str) -> Figures:
    build = items.build_index(method=method, options={"quantizer": quantizer})
    rows, search = len(items.dataset.base), Search(items)
    with warm_client(items) as client:
        rungs = ladder.climb(lambda beam: search.measure(client, ladder.beam_setting(method, beam)))
    return {
        "seconds": build["seconds"],
        "bytes": build["bytes"] / rows,
        "steering": items.scalar(STEERING_BYTES) / rows,
        "recall": default_recall(items),
        "ladder": rungs,
    }


def measure(items: Table) -> Figures:
    with items.copy() as copy:
        return {m: {q: _variant(copy, m, q) for q in QUANTIZERS} for m in METHODS}


def _variant_rows(methods: Figures) -> Iterator[list[str]]:
    for method, quantizers in methods.items():
        for quantizer, run in quantizers.items():
            yield [
                *(method, quantizer, number(run["bytes"]), number(run["steering"] or None)),
                *(number(run["seconds"]), recall(run["recall"], 0.95)),
                *(number(ratio(1000, ladder.cost_at(run["ladder"], r))) for r in (0.95, 0.99)),
            ]


def _cached_rows(results: Figures) -> Iterator[list[str]]:
    for name, engines in results.items():
        ladders = [engines["annpg"][method]["auto"]["ladder"] for method in ("diskann", "hnsw")]
        slower = (ratio(*(ladder.cost_at(rungs, r) for rungs in ladders)) for r in (0.95, 0.99))
        yield [name, *(times(value, most=1.5) for value in slower)]


def report(results: Figures) -> Iterator[str]:
    for name, engines in results.items():
        yield table(
            f"Methods and quantizers on {name}, cached",
            [
                *("Method", "Quantizer", "Bytes a row", "Of those, steering codes", "Build s"),
                *("Default recall", "Queries a second at 0.95", "At 0.99"),
            ],
            _variant_rows(engines["annpg"]),
        )
    yield table(
        "diskann's latency over hnsw's, cached (1.5x at most)",
        ["Data", "At recall 0.95", "At 0.99"],
        _cached_rows(results),
    )
