"""Every operator class but vector's in hnsw, against a sort of the whole table."""

import io

import numpy as np
import pytest
from helpers import clustered_vectors, literal, raises_sqlstate

OPERATORS = {"l2": "<->", "ip": "<#>", "cosine": "<=>", "l1": "<+>"}
ROWS = 2000
QUERIES = 12


def dense(count, dimensions):
    return [literal(vector) for vector in clustered_vectors(count, dimensions)]


# A column type, values for it, and its classes' metrics.
COLUMNS = {
    "halfvec(64)": (lambda count: dense(count, 64), ["l2", "ip", "cosine", "l1"]),
}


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
    ("type", "metric"), [(type, metric) for type in COLUMNS for metric in COLUMNS[type][1]]
)
def test_class(db, type, metric):
    values = COLUMNS[type][0](ROWS + QUERIES)
    queries, built, inserted = values[ROWS:], values[: ROWS - 300], values[ROWS - 300 : ROWS]
    create_table(db, type, built)
    db.execute(f"CREATE INDEX ON items USING hnsw (v {class_of(type, metric)}, side)")
    db.execute("DELETE FROM items WHERE id % 7 = 0")
    db.execute("VACUUM items")
    load(db, [*inserted, *values[:20], "\\N"], len(built))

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
}


@pytest.mark.parametrize("type", EDGE_VALUES)
def test_edge_values(db, type):
    values = EDGE_VALUES[type]
    create_table(db, type, [*values, "\\N"])
    for metric in next(COLUMNS[name][1] for name in COLUMNS if name[:3] == type[:3]):
        db.execute(f"CREATE INDEX ON items USING hnsw (v {class_of(type, metric)})")
        load(db, values, db.value("SELECT count(*) FROM items"))
        for query in values:
            assert_exact(db, metric, query, 100)


@pytest.mark.parametrize(
    ("type", "metric", "value", "other"), [("halfvec(2)", "l2", "[1,2]", "[1,2,3]")]
)
def test_dimensions_are_checked(db, type, metric, value, other):
    create_table(db, type.split("(")[0], [value])
    with raises_sqlstate("22023", "does not have dimensions"):
        db.execute(f"CREATE INDEX ON items USING hnsw (v {class_of(type, metric)})")
    db.execute(f"ALTER TABLE items ALTER v TYPE {type}")
    db.execute(f"CREATE INDEX ON items USING hnsw (v {class_of(type, metric)})")
    with raises_sqlstate("22000", "different"):
        search(db, metric, other)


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
    [("vector(32)", "l2", False), ("vector(32)", "ip", True), ("halfvec(32)", "cosine", True)],
)
def test_ivfflat_is_served_by_the_graph(db, type, metric, named):
    values = dense(ROWS + QUERIES, 32)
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
