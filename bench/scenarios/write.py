"""Adding rows to an indexed table: by COPY, one at a time, from two writers, beside a reader."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

import numpy as np

from bench import wire
from bench.cache import Array, Figures, progress
from bench.client import Budget, Client
from bench.markdown import dig, number, ratio, table, times
from bench.search import Search, warm_client
from bench.table import Table, copy_in, scalar, timed

# annpg writes every spare row. pgvector defers no work, so a shorter run shows its rate.
SECONDS = {"annpg": 3600.0, "pgvector": 6.0}
ROWS_PER_COPY = 1000
READER = Budget(count=20_000, seconds=2)
INSERT = "INSERT INTO items (embedding, id) VALUES ($1, $2)"

# Writes rows, and returns how many and in how many seconds.
Writer = Callable[[Table], tuple[int, float]]


@contextmanager
def writable(items: Table) -> Iterator[Table]:
    """A warm copy of the table that has only its vector index."""
    items.index()
    with items.copy() as copy:
        copy.drop_btrees()
        copy.prewarm()
        yield copy


def _spare_ids(items: Table) -> Array:
    return len(items.dataset.base) + np.arange(len(items.dataset.spare))


def copy_spare_rows(items: Table, seconds: float) -> tuple[int, float]:
    ids, rows = _spare_ids(items), 0
    with items.connect() as connection:
        start = time.perf_counter()
        while rows < len(ids) and time.perf_counter() - start < seconds:
            batch = slice(rows, rows + ROWS_PER_COPY)
            copy_in(connection, {"id": ids[batch], "embedding": items.dataset.spare[batch]})
            rows += len(ids[batch])
        return rows, time.perf_counter() - start


def _start_inserts(items: Table, clients: list[Client], seconds: float) -> None:
    vectors = map(wire.binary_vector, items.dataset.spare)
    rows = list(zip(vectors, map(str, _spare_ids(items)), strict=True))
    for at, client in enumerate(clients):
        client.send(client.prepare(INSERT), rows[at :: len(clients)], Budget(len(rows), seconds))
    for client in clients:
        client.go()


def _insert(items: Table, writers: int) -> tuple[int, float]:
    with ExitStack() as stack:
        clients = [stack.enter_context(items.client(core)) for core in range(writers)]
        _start_inserts(items, clients, SECONDS[items.engine])
        latencies = [client.finish().latencies for client in clients]
    return sum(map(len, latencies)), max(float(each.sum()) for each in latencies)


def _sustained(items: Table, write: Writer) -> Figures:
    """Rate and WAL, counting a VACUUM afterwards for any work that was deferred to it."""
    with writable(items) as copy, copy.connect() as connection:
        before = scalar(connection, "SELECT pg_current_wal_insert_lsn()")
        rows, seconds = write(copy)
        vacuum = timed(connection, "VACUUM (INDEX_CLEANUP on, PROCESS_TOAST off) items")
        wal = scalar(connection, "SELECT pg_current_wal_insert_lsn() - %s::pg_lsn", before)
    progress(f"  {rows:,} rows in {seconds:.2f} s, then VACUUM in {vacuum:.2f} s")
    return {"rows": rows, "rate": rows / (seconds + vacuum), "wal": float(wal) / rows}


def _reader_p99_ms(items: Table) -> Figures:
    with writable(items) as copy, warm_client(copy) as reader, copy.client(core=0) as writer:
        search = Search(copy)
        name = reader.prepare(search.statement)
        queries = search.parameters(READER.count)
        queries *= READER.count // len(queries)
        idle = reader.run(name, queries, READER).latencies
        _start_inserts(copy, [writer], READER.seconds)
        busy = reader.run(name, queries, READER).latencies
        # Should the writer run out of rows, the queries after that do not count.
        busy = busy[busy.cumsum() <= writer.finish().latencies.sum()]
    return {"idle": 1000 * np.quantile(idle, 0.99), "busy": 1000 * np.quantile(busy, 0.99)}


def measure(items: Table) -> Figures:
    return {
        "COPY": _sustained(items, lambda copy: copy_spare_rows(copy, SECONDS[items.engine])),
        "INSERT": _sustained(items, lambda copy: _insert(copy, writers=1)),
        "two writers": _sustained(items, lambda copy: _insert(copy, writers=2)),
        "p99_ms": _reader_p99_ms(items),
    }


def _rate_rows(results: Figures) -> Iterator[list[str]]:
    for name, engines in results.items():
        for way in ("COPY", "INSERT"):
            rates, wal = (
                [dig(engines, engine, way, figure) for engine in ("annpg", "pgvector")]
                for figure in ("rate", "wal")
            )
            yield [
                *(name, way, *map(number, rates), times(ratio(*rates), 5)),
                *(*map(number, wal), times(ratio(*wal), most=1)),
            ]


def _concurrency_rows(results: Figures) -> Iterator[list[str]]:
    for name, engines in results.items():
        for engine, figures in engines.items():
            least, most = (1.6, 2) if engine == "annpg" else (None, None)
            one, two = figures["INSERT"]["rate"], figures["two writers"]["rate"]
            idle, busy = figures["p99_ms"]["idle"], figures["p99_ms"]["busy"]
            yield [
                *(name, engine, number(two), times(two / one, least)),
                *(number(idle), number(busy), times(busy / idle, most=most)),
            ]


def report(results: Figures) -> Iterator[str]:
    yield table(
        "Rows a second into an indexed table, and bytes of WAL a row",
        [
            *("Data", "Statement", "annpg", "pgvector", "Faster (target 5x)"),
            *("annpg WAL", "pgvector WAL", "WAL ratio (1x at most)"),
        ],
        _rate_rows(results),
    )
    yield table(
        "Two writers, and a reader beside a writer",
        [
            *("Data", "Engine", "Rows a second, two writers", "Over one (target 1.6x)"),
            *("Idle p99 ms", "p99 ms beside a writer", "Slower (2x at most)"),
        ],
        _concurrency_rows(results),
    )
