"""Where one query's time goes, by the differences between queries that leave steps out."""

from collections.abc import Iterator
from statistics import mean

from bench.cache import Figures
from bench.client import Budget, Client
from bench.markdown import number, table
from bench.search import Search, statement, warm_client
from bench.table import Table

QUERIES = Budget(count=1000, seconds=2)
SEQUENTIAL = Budget(count=20, seconds=1, minimum=5)
PASSES = 5


def _least_us(client: Client, search: Search, query: str, budget: Budget = QUERIES) -> float:
    name = client.prepare(query)
    parameters = search.parameters(budget.count) if "$1" in query else [()] * budget.count
    return 1e6 * min(client.run(name, parameters, budget).latencies.mean() for _ in range(PASSES))


def measure(items: Table) -> Figures:
    """Searches for one row and for ten walk alike, since both have the least beam."""
    search = Search(items)
    with warm_client(items) as client:
        empty = _least_us(client, search, "SELECT 1")
        no_row, one_row, ten_rows = (
            _least_us(client, search, statement(items, k)) for k in (0, 1, 10)
        )
        client.configure({"annpg.strategy": "exhaustive"})
        every_code = _least_us(client, search, statement(items, 1), SEQUENTIAL)

    nodes = mean(scan["Nodes Visited"] for scan in search.scans(200))
    rows = len(items.dataset.base)
    us_a_byte = every_code / items.scalar("SELECT code_bytes FROM annpg_index_info('ann')")
    row = (ten_rows - one_row) / 9
    return {
        "round trip, bind and executor start": [no_row, empty],
        f"walk, scoring {nodes:,.0f} codes": [one_row - row - no_row, nodes * every_code / rows],
        "ten rows and their distances": [10 * row, 10 * items.dataset.base[0].nbytes * us_a_byte],
    }


def report(results: Figures) -> Iterator[str]:
    yield table(
        "The steps of a query at default settings, in microseconds",
        ["Data", "Step", "Time", "Floor"],
        (
            [name, step, *map(number, times)]
            for name, engines in results.items()
            for step, times in engines["annpg"].items()
        ),
    )
