"""Every operator class but vector's, against a sort of the whole table."""

import functools
import io

import numpy as np
import pytest
from helpers import clustered_vectors, literal, raises_sqlstate

OPERATORS = {
    "l2": "<->",
    "ip": "<#>",
    "cosine": "<=>",
    "l1": "<+>",
    "hamming": "<~>",
    "jaccard": "<%%>",
}
ROWS = 2000
QUERIES = 12


def dense(count, dimensions):
    return [literal(vector) for vector in clustered_vectors(count, dimensions)]


def bits(count, length):
    return ["".join(row) for row in np.where(clustered_vectors(count, length) > 0.3, "1", "0")]


def sparse_literal(indices, values, dimensions):
    entries = (f"{index + 1}:{value:.6g}" for index, value in zip(indices, values, strict=True))
    return "{" + ",".join(entries) + f"}}/{dimensions}"


def sparse(count, dimensions, entries, signed=False):
    """Each row takes about so many terms of one topic, with weights of very different sizes."""
    rng = np.random.default_rng(0)
    topics = [rng.choice(dimensions, 3 * entries, replace=False) for _ in range(16)]
    rows = []
    for topic in rng.integers(len(topics), size=count):
        indices = rng.choice(topics[topic], rng.integers(entries // 2, 2 * entries), replace=False)
        values = rng.normal(size=len(indices)) if signed else rng.exponential(size=len(indices))
        rows.append(sparse_literal(indices, values, dimensions))
    return rows


# Column types, and how to make values for them.
COLUMNS = {
    "halfvec(64)": lambda count: dense(count, 64),
    "bit(203)": lambda count: bits(count, 203),
    "sparsevec(200)": lambda count: sparse(count, 200, 20),
    "sparsevec(30000)": lambda count: sparse(count, 30000, 120),
    "sparsevec(1000000000)": lambda count: sparse(count, 10**9, 12, signed=True),
}


def metrics_of(type):
    return ["hamming", "jaccard"] if type.startswith("bit") else ["l2", "ip", "cosine", "l1"]


@functools.cache
def values_of(type):
    return COLUMNS[type](ROWS + QUERIES)


def class_of(type, metric):
    return f"{type.split('(')[0]}_{metric}_ops"


def load(db, values, first_id=0):
    lines = (f"{id}\t{id % 10}\t{value}\n" for id, value in enumerate(values, first_id))
    with db.connection.cursor() as cursor:
        cursor.copy_expert("COPY items FROM STDIN", io.StringIO("".join(lines)))


def create_table(db, type, values=()):
    db.execute(f"CREATE TABLE items (id int, side int, v {type})")
    load(db, values)


def search(db, metric, query, where="true", limit=10):
    """The distances that the index gives, each checked, and those that a sort gives."""
    distance = f"v {OPERATORS[metric]} %s"
    sql = f"SELECT id, {distance} AS d FROM items WHERE {where} ORDER BY d LIMIT {limit}"
    db.execute("SET enable_seqscan = off")
    assert "ANN Index Scan" in db.plan(sql, query)
    found = db.execute(sql, query)
    db.execute("RESET enable_seqscan")
    exact = db.execute(
        f"SELECT id, ({distance}) + 0 AS d FROM items WHERE {where} ORDER BY d", query
    )

    # Texts, so that NaN equals itself.
    ranks = {}
    for rank, (_, d) in enumerate(exact):
        ranks.setdefault(str(d), rank)
    true_rank = {id: ranks[str(d)] for id, d in exact}
    found_ranks = [true_rank[id] for id, _ in found]
    assert found_ranks == [ranks[str(d if d is None else d + 0)] for _, d in found]
    assert found_ranks == sorted(found_ranks)
    assert len({id for id, _ in found}) == len(found) == min(limit, len(exact))
    return found_ranks, [true_rank[id] for id, _ in exact[:limit]]


def mean_recall(db, metric, queries, where="true"):
    """Rows that tie with the tenth count as right."""
    ranks = [search(db, metric, query, where)[0] for query in queries]
    return np.mean([rank < 10 for found in ranks for rank in found])


def assert_exact(db, metric, query, limit):
    db.execute("SET annpg.strategy = exhaustive")
    found, exact = search(db, metric, query, limit=limit)
    assert found == exact


@pytest.mark.parametrize(
    ("method", "type", "metric"),
    [("hnsw", type, metric) for type in COLUMNS for metric in metrics_of(type)]
    + [
        ("diskann", "halfvec(64)", "cosine"),
        ("diskann", "bit(203)", "hamming"),
        ("diskann", "bit(203)", "jaccard"),
        ("diskann", "sparsevec(1000000000)", "ip"),
    ],
)
def test_class(db, method, type, metric):
    values = values_of(type)
    queries, built, inserted = values[ROWS:], values[: ROWS - 150], values[ROWS - 150 : ROWS]
    create_table(db, type, built)
    db.execute(f"CREATE INDEX ON items USING {method} (v {class_of(type, metric)}, side)")
    db.execute("DELETE FROM items WHERE id % 7 = 0")
    db.execute("VACUUM items")
    assert db.value("SELECT annpg_verify('items_v_side_idx')") == 0
    load(db, [*inserted, *values[:20], "\\N"], len(built))

    db.execute("SELECT annpg_verify('items_v_side_idx')")

    db.execute("SET annpg.strategy = walk")
    assert mean_recall(db, metric, queries) >= 0.95
    db.execute("RESET annpg.strategy")
    assert mean_recall(db, metric, queries, "side < 3") >= 0.95
    assert mean_recall(db, metric, queries, "id / 100 = 5") >= 0.95
    for query in (queries[0], values[1]):
        assert_exact(db, metric, query, 50)
        assert_exact(db, metric, query, ROWS)


EDGE_VALUES = {
    "halfvec(3)": ["[0,0,0]", "[65504,65504,-65504]", "[6e-8,0,0]", "[1,2,3]", "[-1,-2,-3]"],
    "bit(1)": ["0", "1"],
    "bit(9)": ["000000000", "111111111", "000000001", "100000000", "100000001"],
    "bit(64000)": ["0" * 64000, "1" * 64000, "0" * 63999 + "1", "01" * 32000],
    "sparsevec(2)": ["{}/2", "{1:1}/2", "{2:3e38}/2", "{1:-1e-45,2:1}/2", "{2:1e-45}/2"],
    "sparsevec(1000000000)": [
        *(f"{{{entries}}}/1000000000" for entries in ("", "1:1", "1000000000:-1", "1:3e38")),
        *(f"{{{entries}}}/1000000000" for entries in ("1:1e-45", "1:1e-20,2:1e15", "1:1e-10")),
        sparse_literal(range(16000), [1] * 16000, 10**9),
        sparse_literal(range(0, 10**9, 65536), np.sin(range(15259)), 10**9),
    ],
}


@pytest.mark.parametrize("type", EDGE_VALUES)
def test_edge_values(db, type):
    values = EDGE_VALUES[type]
    create_table(db, type, [*values, "\\N"])
    for metric in metrics_of(type):
        db.execute(f"CREATE INDEX ON items USING hnsw (v {class_of(type, metric)})")
        load(db, values, db.value("SELECT count(*) FROM items"))
        for query in values:
            assert_exact(db, metric, query, 100)


@pytest.mark.parametrize(
    ("type", "metric", "value", "other"),
    [
        ("halfvec(2)", "l2", "[1,2]", "[1,2,3]"),
        ("bit(2)", "hamming", "01", "011"),
        ("sparsevec(5000)", "ip", "{1:1}/5000", "{1:1}/5001"),
    ],
)
def test_dimensions_are_checked(db, type, metric, value, other):
    create_table(db, '"' + type.split("(")[0] + '"', [value])
    with raises_sqlstate("22023", "does not have dimensions"):
        db.execute(f"CREATE INDEX ON items USING hnsw (v {class_of(type, metric)})")
    db.execute(f"ALTER TABLE items ALTER v TYPE {type}")
    db.execute(f"CREATE INDEX ON items USING hnsw (v {class_of(type, metric)})")
    with raises_sqlstate("22000", "different"):
        search(db, metric, other)


@pytest.mark.parametrize(
    ("type", "index", "sqlstate"),
    [
        ("varbit(8)", "(v bit_hamming_ops)", "0A000"),
        ("bit(64001)", "(v bit_hamming_ops)", "54000"),
        ("bit(64)", "(v bit_jaccard_ops) WITH (quantizer = sq8)", "22023"),
        ("sparsevec(5000)", "(v sparsevec_l2_ops) WITH (quantizer = 'none')", "22023"),
    ],
)
def test_refused_definitions(db, type, index, sqlstate):
    create_table(db, type)
    with raises_sqlstate(sqlstate):
        db.execute(f"CREATE INDEX ON items USING hnsw {index}")


def test_longest_bit_strings_in_least_memory(db):
    values = bits(60, 64000)
    create_table(db, "bit(64000)", values)
    db.execute("SET maintenance_work_mem = '1MB'; SET annpg.strategy = walk")
    db.execute("CREATE INDEX ON items USING hnsw (v bit_hamming_ops)")
    assert mean_recall(db, "hamming", values[:4]) >= 0.95


def test_strings_without_set_bits_are_at_jaccard_distance_one(db):
    create_table(db, "bit(4)", ["0000", "0011", "1100", "0001", "0000", "\\N"] * 50)
    db.execute("CREATE INDEX ON items USING hnsw (v bit_jaccard_ops); SET enable_seqscan = off")
    for d in ("(v <%> '0011')", "(v <%> '0000')"):
        for sql in (
            f"SELECT {d} FROM items WHERE {d} <= 1 ORDER BY {d} {{}}",
            f"SELECT {d} FROM items ORDER BY 1 - {d} {{}} DESC LIMIT 260",
        ):
            assert "ANN Index Scan" in db.plan(sql.format(""))
            assert db.column(sql.format("")) == db.column(sql.format("+ 0"))


def test_a_domain_gives_the_dimensions(db):
    db.execute("CREATE DOMAIN embedding AS halfvec(8)")
    values = dense(100, 8)
    create_table(db, "embedding", values)
    db.execute("CREATE INDEX ON items USING hnsw (v halfvec_l2_ops)")
    assert_exact(db, "l2", values[0], 10)


def test_classes_are_valid(db):
    validity = db.execute(
        "SELECT opcname, amvalidate(c.oid) FROM pg_opclass c JOIN pg_am a ON a.oid = opcmethod"
        " WHERE a.oid >= 16384"
    )
    assert validity
    assert [name for name, valid in validity if not valid] == []


@pytest.mark.parametrize(
    ("type", "metric", "named"),
    [
        ("vector(32)", "l2", False),
        ("vector(32)", "ip", True),
        ("halfvec(32)", "cosine", True),
        ("bit(32)", "hamming", True),
    ],
)
def test_ivfflat_is_served_by_the_graph(db, type, metric, named):
    values = (bits if metric == "hamming" else dense)(ROWS + QUERIES, 32)
    create_table(db, type, values[:ROWS])
    opclass = class_of(type, metric) if named else ""
    db.execute(f"CREATE INDEX ON items USING ivfflat (v {opclass}) WITH (lists = 1000)")
    assert "is built as an hnsw graph" in db.connection.notices[-1]

    db.execute("SET ivfflat.probes = 1; SET ivfflat.max_probes = 1")
    db.execute("SET ivfflat.iterative_scan = relaxed_order")
    assert mean_recall(db, metric, values[ROWS:]) >= 0.95
    assert mean_recall(db, metric, values[ROWS:], "side = 3") >= 0.95


def test_ivfflat_checks_what_it_ignores(db):
    create_table(db, "vector(2)")
    for options in ("lists = 0", "lists = 32769", "m = 16"):
        with raises_sqlstate("22023"):
            db.execute(f"CREATE INDEX ON items USING ivfflat (v) WITH ({options})")
    for setting in ("probes = 0", "max_probes = 32769", "iterative_scan = strict_order"):
        with raises_sqlstate("22023"):
            db.execute(f"SET ivfflat.{setting}")
    with raises_sqlstate("42602"):
        db.execute("SET ivfflat.lists = 1")
