"""halfvec, bit and sparsevec indexes, and the functions, casts and input of every type."""

import functools
import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bench import ladder, wire
from bench.cache import Figures, progress
from bench.client import Budget, Client
from bench.datasets import terms
from bench.markdown import number, ratio, recall, table, times
from bench.search import WARM_STATEMENT
from bench.table import Table, copy_in, timed

QUERIES = 200
ALL_QUERIES = Budget(QUERIES, seconds=0, minimum=QUERIES)
RECALL = 0.95
FUNCTION_ROWS = 2000
FUNCTION_ROUNDS = 3
REPEATS = Budget(count=200, seconds=0.1, minimum=5)
# Timings of the same work differ by this much from run to run.
LEAST_FUNCTION_RATIO = 0.9
TEXT_INPUT_TARGET = 3


class Index(NamedTuple):
    table: str
    operator: str
    target: float


INDEXES = {
    "halfvec_cosine_ops": Index("halves", "<=>", 3),
    "bit_hamming_ops": Index("bits", "<~>", 3),
    "bit_jaccard_ops": Index("bits", "<%>", 3),
    "sparsevec_cosine_ops": Index("documents", "<=>", 1.5),
    "sparsevec_ip_ops": Index("documents", "<#>", 1.5),
}

# v is a vector, h a halfvec, b a bit string and s a sparsevec.
TEXT_INPUT = ["v_text::vector", "h_text::halfvec"]
FUNCTIONS = [
    *(f"{x} {operator} {x}2" for x in "vhs" for operator in ("<->", "<#>", "<=>", "<+>", "<")),
    *(f"{x} {operator} {x}2" for x in "vh" for operator in ("+", "-", "||")),
    *("b <~> b2", "b <%> b2", "vector_norm(v)", "l2_norm(h)", "l2_norm(s)"),
    *(f"l2_normalize({x})" for x in "vhs"),
    *(call.format(x) for call in ("binary_quantize({})", "subvector({}, 2, 64)") for x in "vh"),
    *("v::halfvec", "v::sparsevec", "v::real[]", "h::vector", "h::sparsevec", "h::real[]"),
    *("reals::vector", "reals::halfvec", "reals::sparsevec"),
    *("dense_s::vector", "dense_s::halfvec"),
    *(f"{x}::text" for x in "vhs"),
    *("vector_send(v)", "halfvec_send(h)", "sparsevec_send(s)", "s_text::sparsevec"),
    *TEXT_INPUT,
]
AGGREGATES = [f"{name}({x})" for name in ("avg", "sum") for x in "vh"]


def _load(items: Table) -> dict[str, list[tuple[bytes]]]:
    """Fill a table of each type, and return its queries."""
    base, queries = items.dataset.base, items.dataset.queries[:QUERIES]
    dimensions = base.shape[1]
    vectors, vocabulary = terms.tf_idf()
    documents = [wire.binary_sparsevec(v, vocabulary) for v in vectors[: QUERIES + len(base)]]
    with items.connect() as connection:
        copy_in(connection, {"id": np.arange(len(base)), "embedding": base})
        connection.execute(
            f"""CREATE TABLE halves AS SELECT id, embedding::halfvec({dimensions}) FROM items;
            CREATE TABLE bits (id, embedding) AS
                SELECT id, binary_quantize(embedding)::bit({dimensions}) FROM halves;
            CREATE TABLE documents (id int, embedding sparsevec({vocabulary}))"""
        )
        with connection.cursor().copy("COPY documents FROM STDIN (FORMAT binary)") as copy:
            copy.set_types(["int4", "bytea"])
            for row in enumerate(documents[QUERIES:]):
                copy.write_row(row)
        connection.execute("VACUUM (FREEZE, ANALYZE)")
    return {
        "halves": [(wire.binary_vector(query.astype(np.float16)),) for query in queries],
        "bits": [(wire.binary_bits(query > 0),) for query in queries],
        "documents": [(document,) for document in documents[:QUERIES]],
    }


def _search(
    client: Client, index: Index, queries: list[tuple[bytes]], truth: list[list[int]], beam: int
) -> Figures:
    client.configure({"hnsw.ef_search": beam})
    name = client.prepare(
        f"SELECT id FROM {index.table} ORDER BY embedding {index.operator} $1 LIMIT 10"
    )
    client.run(name, queries[::-1], WARM_STATEMENT)
    passes = [client.run(name, queries, ALL_QUERIES)]
    while len(passes) < 5 and sum(runs.latencies.sum() for runs in passes) < 0.2:
        passes.append(client.run(name, queries, ALL_QUERIES))
    found = sum(len(set(ids) & set(right)) for ids, right in zip(passes[0].ids, truth, strict=True))
    return {
        "ms": 1000 * float(np.median([runs.latencies.mean() for runs in passes])),
        "recall": found / (10 * QUERIES),
    }


def _measure_index(items: Table, opclass: str, queries: list[tuple[bytes]]) -> Figures:
    progress(f"{items.engine}: {opclass}")
    index = INDEXES[opclass]
    with items.connect() as connection, items.client() as client:
        client.configure({"max_parallel_workers_per_gather": 0})
        order = f"SELECT id FROM {index.table} ORDER BY embedding {index.operator} $1"
        exact = client.run(
            client.prepare(f"{order} FETCH FIRST 10 ROWS WITH TIES"), queries, ALL_QUERIES
        )

        connection.execute("SET maintenance_work_mem = '1GB'")
        create = f"CREATE INDEX ann ON {index.table} USING hnsw (embedding {opclass})"
        seconds = timed(connection, create)
        search = functools.partial(_search, client, index, queries, exact.ids)
        search(40)  # so that the backend has touched the pages
        figures = {
            "exact_ms": 1000 * float(np.median(exact.latencies)),
            "seconds": seconds,
            "bytes": items.index_bytes(),
            "default": search(40),
            "ladder": ladder.climb(search, 10 if items.engine == "pgvector" else 1, RECALL),
        }
        connection.execute("DROP INDEX ann")
    return figures


def _measure_functions(items: Table) -> Figures:
    """Microseconds a row, the scan included. Values are inline, so TOAST costs nothing."""
    columns = {
        "v vector": "i.embedding",
        "h halfvec": "i.embedding",
        "b varbit": "binary_quantize(i.embedding)",
        "s sparsevec": "d.embedding",
        "reals real[]": "i.embedding",
        "dense_s sparsevec": "i.embedding",
        "v_text text": "subvector(i.embedding, 1, 384)",
        "h_text text": "subvector(i.embedding, 1, 384)::halfvec",
        "s_text text": "d.embedding",
    }
    figures = {}
    for declaration, value in columns.items():
        name, type = declaration.split()
        items.execute(
            f"""CREATE TABLE samples ({name} {type} STORAGE PLAIN);
            INSERT INTO samples SELECT {value} FROM items i JOIN documents d USING (id)
            WHERE id < {FUNCTION_ROWS} ORDER BY id"""
        )
        other = f"(SELECT {name} FROM samples LIMIT 1)"
        with items.client() as client:
            client.configure({"max_parallel_workers_per_gather": 0})
            for call in (c for c in FUNCTIONS + AGGREGATES if re.search(rf"\b{name}\b", c)):
                total = call if call in AGGREGATES else f"count({call.replace(f'{name}2', other)})"
                statement = client.prepare(f"SELECT ({total} IS NULL)::int FROM samples")
                runs = client.run(statement, [()] * REPEATS.count, REPEATS)
                figures[call] = 1e6 * float(np.median(runs.latencies)) / FUNCTION_ROWS
        items.execute("DROP TABLE samples")
    return figures


def measure(table: Table) -> Figures:
    with table.empty(table.dataset) as items:
        queries = _load(items)
        rounds = [_measure_functions(items) for _ in range(FUNCTION_ROUNDS)]
        return {
            "indexes": {
                opclass: _measure_index(items, opclass, queries[index.table])
                for opclass, index in INDEXES.items()
            },
            "functions": {call: min(each[call] for each in rounds) for call in rounds[0]},
        }


def _query_row(opclass: str, ours: Figures, theirs: Figures) -> list[str]:
    """Speeds are compared at the target recall, or at pgvector's best if that is lower."""
    level = min(RECALL, max(rung["recall"] for rung in theirs["ladder"]))
    our_ms, their_ms = (ladder.cost_at(figures["ladder"], level) for figures in (ours, theirs))
    return [
        recall(level),
        number(our_ms),
        number(their_ms),
        times(ratio(their_ms, our_ms), INDEXES[opclass].target),
        times(INDEXES[opclass].target),
        f"{recall(ours['default']['recall'], RECALL)}, {number(ours['default']['ms'])}",
        f"{recall(theirs['default']['recall'])}, {number(theirs['default']['ms'])}",
    ]


def _build_row(ours: Figures, theirs: Figures) -> list[str]:
    return [
        *(number(figures["seconds"]) for figures in (ours, theirs)),
        *(number(figures["bytes"] / (1 << 20)) for figures in (ours, theirs)),
        *(number(figures["exact_ms"]) for figures in (ours, theirs)),
        times(theirs["exact_ms"] / ours["exact_ms"], LEAST_FUNCTION_RATIO),
    ]


def _function_row(call: str, ours: float, theirs: float) -> list[str]:
    least = TEXT_INPUT_TARGET if call in TEXT_INPUT else LEAST_FUNCTION_RATIO
    return [
        "`" + call.replace("|", "\\|") + "`",
        number(ours),
        number(theirs),
        times(theirs / ours, least),
    ]


def report(results: Figures) -> Iterator[str]:
    for name, engines in results.items():
        ours, theirs = engines.get("annpg"), engines.get("pgvector")
        if not (ours and theirs):
            continue
        indexes = [(key, ours["indexes"][key], theirs["indexes"][key]) for key in INDEXES]
        yield table(
            f"Other types on {name}: milliseconds a query, k = 10",
            [
                "Class",
                "Recall",
                "annpg",
                "pgvector",
                "Over pgvector",
                "Target",
                "annpg default (recall, ms)",
                "pgvector default",
            ],
            ([key, *_query_row(key, a, b)] for key, a, b in indexes),
        )
        yield table(
            f"Other types on {name}: builds and exact scans",
            [
                "Class",
                "annpg s",
                "pgvector s",
                "annpg MB",
                "pgvector MB",
                "annpg scan ms",
                "pgvector scan ms",
                "Scan over pgvector",
            ],
            ([key, *_build_row(a, b)] for key, a, b in indexes),
        )
        yield table(
            f"Functions and casts on {name}: microseconds a row",
            ["Call", "annpg", "pgvector", "Over pgvector"],
            (
                _function_row(call, ours["functions"][call], theirs["functions"][call])
                for call in FUNCTIONS + AGGREGATES
            ),
        )
