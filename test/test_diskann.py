"""What applications written for pgvectorscale send."""

import numpy as np
import pytest
from helpers import clustered_vectors, literal, nearest, raises_sqlstate, recall

INFO = "SELECT quantizer, degree FROM annpg_index_info('ann')"


def test_default_class_is_cosine_and_labels_filter(db):
    queries, vectors = np.split(clustered_vectors(3020, 256), [20])
    db.execute("CREATE TABLE items (id int, embedding vector(256), labels smallint[])")
    db.copy_vectors("items", vectors)
    db.execute(
        "UPDATE items SET labels = ARRAY[id % 7, NULL, 10 + id % 3] WHERE id % 5 > 0;"
        "CREATE INDEX ann ON items USING diskann (embedding, labels); ANALYZE items"
    )
    sql = "SELECT id FROM items WHERE labels && %s ORDER BY embedding <=> %s LIMIT 10"
    assert "Index Cond: (labels &&" in db.plan(sql, "{1,3}", literal(queries[0]))
    assert db.execute(sql, "{}", literal(queries[0])) == []

    ids = np.array([id for id in range(len(vectors)) if id % 5 and id % 7 in (1, 3)])
    recalls = []
    for query in queries:
        found = db.column(sql, "{1,3}", literal(query))
        assert len(found) == 10 and set(found) <= set(ids)
        recalls.append(recall(found, ids[nearest("<=>", vectors[ids], query, 10)].tolist()))
    assert np.mean(recalls) >= 0.95


@pytest.mark.parametrize(
    ("options", "quantizer", "degree"),
    [
        ("num_neighbors = -1", "binary", 50),
        ("num_neighbors = 20, search_list_size = 10, max_alpha = 1.5", "binary", 20),
        ("num_neighbors = 1000", "binary", 200),
        ("storage_layout = 'PLAIN'", "none", 50),
        ("storage_layout = memory_optimized, quantizer = sq4", "sq4", 50),
        ("storage_layout = bq_compression", "binary", 50),
        ("num_dimensions = 128, num_bits_per_dimension = 2", "binary", 50),
    ],
)
def test_options(db, options, quantizer, degree):
    db.execute("CREATE TABLE items (id int, embedding vector(256))")
    db.copy_vectors("items", clustered_vectors(300, 256))
    db.execute(f"CREATE INDEX ann ON items USING diskann (embedding) WITH ({options})")
    assert db.execute(INFO) == [(quantizer, degree)]
    assert db.value("SELECT annpg_verify('ann')") == 0


@pytest.mark.parametrize(
    "options",
    [
        "num_neighbors = 9",
        "search_list_size = 9",
        "max_alpha = 0.9",
        "storage_layout = io_optimized",
        "storage_layout = plain, quantizer = pq",
        "m = 16",
    ],
)
def test_bad_options(db, options):
    db.execute("CREATE TABLE items (embedding vector(256))")
    with raises_sqlstate("22023"):
        db.execute(f"CREATE INDEX ON items USING diskann (embedding) WITH ({options})")


def test_only_its_own_setting_widens_a_search(db):
    query, *vectors = np.random.default_rng(0).normal(size=(4000, 32))
    db.execute("CREATE TABLE items (id int, embedding vector(32))")
    db.copy_vectors("items", vectors)
    db.execute("CREATE INDEX ON items USING diskann (embedding); SET annpg.strategy = walk")

    def visited(settings):
        explain = (
            "EXPLAIN (ANALYZE, FORMAT json) SELECT FROM items ORDER BY embedding <=> %s LIMIT 5"
        )
        db.execute(f"BEGIN; SET LOCAL {settings}")
        (plan,) = db.value(explain, literal(query))
        db.execute("COMMIT")
        return plan["Plan"]["Plans"][0]["Nodes Visited"]

    usual = visited("diskann.query_rescore = 0")
    assert visited("hnsw.ef_search = 1") == usual
    assert visited("diskann.query_search_list_size = 1") < usual
    assert visited("diskann.query_search_list_size = 1000") > usual
