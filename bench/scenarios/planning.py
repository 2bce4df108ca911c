"""What annpg's planner hook adds to the planning of a query."""

from collections.abc import Iterator
from statistics import median

from bench import wire
from bench.cache import Figures
from bench.client import Budget, Mode
from bench.markdown import MISSED, number, table
from bench.search import Search, warm_client
from bench.table import Connection, Table

REPEATS = 500
TARGET_PERCENT = 10
OTHER_QUERY = "SELECT relname FROM pg_class WHERE relpages > 1 ORDER BY reltuples LIMIT 10"


def _planning_us(query: str, *connections: Connection) -> list[float]:
    """Median planning time on each connection. They take turns, so that drift hits all alike."""

    def once(connection: Connection) -> float:
        ((plan,),) = connection.execute(f"EXPLAIN (SUMMARY, FORMAT json) {query}")
        return 1000 * float(plan[0]["Planning Time"])

    rounds = [[once(connection) for connection in connections] for _ in range(REPEATS)]
    return [median(times) for times in zip(*rounds, strict=True)]


def measure(items: Table) -> Figures:
    search = Search(items)
    with warm_client(items) as client:
        whole = search.measure(client, {}, Budget(1000, 1), Mode.UNPREPARED)
    query = search.statement.replace("$1", f"'{wire.text_vector(items.dataset.queries[0])}'")
    with items.connect() as hooked, items.connect() as plain:
        hooked.execute("LOAD 'annpg'")
        other = _planning_us(OTHER_QUERY, hooked, plain)
        plain.execute("SET annpg.enable_custom_scan = off")
        return {
            "query_us": 1000 * whole["ms"],
            "knn": _planning_us(query, hooked, plain),
            "other": other,
        }


def _rows(results: Figures) -> Iterator[list[str]]:
    for name, engines in results.items():
        whole, knn, other = (engines["annpg"][key] for key in ("query_us", "knn", "other"))
        percent = 100 * (knn[0] - knn[1]) / whole
        added = f"{percent:.1f}%" + MISSED * (percent > TARGET_PERCENT)
        yield [name, *map(number, (whole, *knn)), added, *map(number, other)]


def report(results: Figures) -> Iterator[str]:
    yield table(
        f"Planning, in microseconds (target: {TARGET_PERCENT}% added at most)",
        [
            *("Data", "Whole unprepared query", "Planning", "Without the custom scan", "Added"),
            *("Other table, annpg loaded", "Other table, not loaded"),
        ],
        _rows(results),
    )
