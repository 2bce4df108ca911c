"""Scans without a filter: every row that is due comes back, in its place."""

import numpy as np
import pytest
from exact import (
    INDEXED,
    MODES,
    QUANTIZERS,
    Judge,
    ann_scan,
    buffers,
    create_index,
    create_items,
    exact_rows,
    indexes_ordered_by,
    nearest_sql,
    operators_for,
    plan_nodes,
    settings,
)
from helpers import literal


def test_limits_above_the_beam(db, method):
    queries = create_items(db, 4000)
    create_index(db, method)
    with Judge(db) as judge:
        for query, limit in zip(queries, (100, 300, 2000, 4001, None), strict=True):
            judge.check(nearest_sql(query), limit, indexed=limit == 100)


def test_nearest_rows_are_dead(db, method):
    queries = create_items(db, 4000)
    create_index(db, method)
    for query in queries:
        doomed = [id for id, _ in exact_rows(db, nearest_sql(query) + " LIMIT 150")]
        db.execute("DELETE FROM items WHERE id = ANY (%s)", doomed)
    with Judge(db) as judge:
        for query in queries:
            judge.check(nearest_sql(query))
        db.execute("DELETE FROM items WHERE id >= 7")
        judge.check(nearest_sql(queries[0]))
        db.execute("DELETE FROM items")
        judge.check(nearest_sql(queries[0]))


@pytest.mark.parametrize("quantizer", QUANTIZERS)
def test_vectors_that_have_no_code(db, method, quantizer):
    """NULL, zero, and so large or small that single precision overflows or vanishes."""
    query, *_ = create_items(db, 40, dimensions=32)
    odd = ["NULL"] + [
        f"'{literal(values * 8)}'"
        for values in ([0, 0, 0, 0], [3e38, -3e38, 3e38, 1], [1e20, 0, 1, 1e20], [1e-30, 0, 0, 0])
    ]
    rows = [f"({100 + n}, {odd[n % 5]})" for n in range(20)]
    with Judge(db) as judge:
        for operator in operators_for(quantizer):
            db.execute(f"INSERT INTO items VALUES {', '.join(rows[:10])}")
            create_index(db, method, operator, quantizer=quantizer)
            db.execute(f"INSERT INTO items VALUES {', '.join(rows[10:])}")
            for vector in [query, "(SELECT NULL::vector)", *odd[1:]]:
                for limit in (3, 60):
                    sql = nearest_sql(vector, operator=operator)
                    judge.check(sql, limit, modes=["exhaustive", "walk", "plain"])
            db.execute("DROP INDEX ann; DELETE FROM items WHERE id >= 100")


@pytest.mark.parametrize("dimensions", [1, 3072, 4096])
def test_fewest_and_many_dimensions(db, method, dimensions):
    queries = create_items(db, 100, dimensions=dimensions, table="source")
    db.execute("CREATE TABLE items AS SELECT * FROM source WHERE id < 80")
    create_index(db, method)
    db.execute("INSERT INTO items SELECT * FROM source WHERE id >= 80")
    with Judge(db) as judge:
        for query in queries[:2]:
            judge.check(nearest_sql(query), modes=["exhaustive", "walk", "plain"])


def test_many_rows_with_one_vector(db, method):
    queries = create_items(db, 1000)
    db.execute(f"INSERT INTO items SELECT -n, {queries[0]} FROM generate_series(1, 3000) n")
    create_index(db, method)
    with Judge(db) as judge:
        for limit in (10, 3010):
            judge.check(nearest_sql(queries[0]), limit, indexed=False)
        judge.check(nearest_sql(queries[0], "id % 1000 = 0"), 10, indexed=False)
    with settings(db, MODES["walk"]):
        assert ann_scan(db, nearest_sql(queries[0]) + " LIMIT 10")["Rows Reranked"] < 20


def test_scan_beyond_work_mem(db, method):
    """Codes cannot tell these rows apart, so thousands would wait for their turn."""
    rng = np.random.default_rng(0)
    vectors = (
        rng.normal(scale=1e-4, size=(6000, 16)) + 100 * rng.normal(size=(2, 16))[[0, 1] * 3000]
    )
    db.execute("CREATE TABLE items (id int, embedding vector(16))")
    db.copy_vectors("items", vectors)
    db.execute("INSERT INTO items SELECT -id - 1, nullif(embedding, embedding) FROM items LIMIT 5")
    db.execute("INSERT INTO items SELECT id + 10000, embedding FROM items LIMIT 500")
    create_index(db, method)
    db.execute("SET work_mem = '64kB'")
    sql = nearest_sql(f"'{literal(vectors[0] + 1)}'")
    with Judge(db) as judge:
        for limit in (10, 4000, None):
            judge.check(sql, limit, modes=["exhaustive", "walk", "plain"])
    with settings(db, INDEXED):
        assert plan_nodes(db, sql, "ANALYZE, BUFFERS")[0]["Temp Written Blocks"] > 0


def test_planner_counts_the_cost_of_toast(db, method):
    """The heap of a table of long vectors is so small that a sort would seem cheap."""
    meta = "jsonb_build_object('lang', CASE WHEN id % 10 = 0 THEN 'de' ELSE 'en' END)"
    query, *_ = create_items(db, 800, [("meta jsonb", meta)], dimensions=768)
    create_index(db, method, "<=>", quantizer="auto")
    with Judge(db) as judge:
        for where in ("true", "meta->>'lang' = 'en'"):
            sql = nearest_sql(query, where, "<=>")
            judge.check(sql, modes=["default"], indexed=where == "true")
            with settings(db, INDEXED):
                forced = buffers(db, sql + " LIMIT 10")
            assert buffers(db, sql + " LIMIT 10") <= 2 * forced
    correlated = "SELECT id FROM items i ORDER BY i.embedding <=> o.embedding LIMIT 1"
    assert indexes_ordered_by(db, f"SELECT ({correlated}) FROM items o") == ["ann"]


def test_partial_and_expression_indexes(db, method):
    """One column holds the vectors of two models, and rows move from one to the other."""
    long, *_ = create_items(db, 3000, table="source")
    db.execute(f"""
        CREATE TABLE items AS SELECT id, 1 + id % 2 AS model,
            subvector(embedding, 1, 8 + 4 * (id % 2)) AS embedding FROM source;
        CREATE INDEX one ON items USING {method} ((embedding::vector(8)) vector_l2_ops)
            WHERE model = 1;
        CREATE INDEX two ON items USING {method} ((embedding::vector(12)) vector_cosine_ops, id)
            WHERE model = 2;
        CREATE INDEX prefix ON items
            USING {method} ((subvector(embedding, 1, 4)::vector(4)) vector_l2_ops);
        UPDATE items SET model = 3 - model, embedding = subvector(s.embedding, 1, 16 - 4 * model)
            FROM source s WHERE s.id = items.id AND s.id % 20 < 2;
        ANALYZE items;
    """)
    first_eight = f"embedding::vector(8) <-> subvector({long}::vector, 1, 8)"
    first_four = f"subvector(embedding, 1, 4)::vector(4) <-> subvector({long}::vector, 1, 4)"
    with Judge(db) as judge:
        for distance, where, index in [
            (first_eight, "model = 1 AND id % 3 <> 0", ["one"]),
            (first_eight, "model = 1 AND id % 500 = 2", ["one"]),
            (f"embedding::vector(12) <=> {long}", "model = 2 AND id > 1000", ["two"]),
            (first_four, "id % 3 <> 0", ["prefix"]),
            (first_eight, "vector_dims(embedding) = 8", []),
        ]:
            sql = f"SELECT id, {distance} AS d FROM items WHERE {where} ORDER BY d"
            judge.check(sql, 5, indexed=False)
            with settings(db, INDEXED):
                assert indexes_ordered_by(db, sql + " LIMIT 5") == index
