"""Every quantizer under every method: answers, training, churn, refusals and sizes."""

import numpy as np
import pytest
from helpers import Session, distances, literal, raises_sqlstate, recall
from pages import Files, IndexFile

CLASSES = {"<->": "vector_l2_ops", "<#>": "vector_ip_ops", "<=>": "vector_cosine_ops"}
QUANTIZERS = ["none", "sq8", "sq4", "binary", "pq"]
QUERIES = 30


def embeddings(count, dimensions=96, seed=0):
    """Like a model's: few true dimensions, some noise, and a mean far from the origin."""
    rng = np.random.default_rng(seed)
    spread = rng.normal(size=(count, 12)) @ rng.normal(size=(12, dimensions))
    noise = rng.normal(scale=0.5, size=(count, dimensions))
    return (spread + noise + 3 * rng.normal(size=dimensions)).astype(np.float32)


def create_table(db, vectors):
    db.execute(f"CREATE TABLE items (id int, embedding vector({vectors.shape[1]}))")
    db.execute("ALTER TABLE items SET (autovacuum_enabled = off)")
    db.copy_vectors("items", vectors)
    db.execute("SET enable_seqscan = off; SET annpg.strategy = walk")


def create_index(db, method, options, operator="<->"):
    db.execute(
        f"CREATE INDEX ann ON items USING {method} (embedding {CLASSES[operator]}) WITH ({options})"
    )


def search(db, operator, query, limit):
    sql = f"SELECT id, embedding {operator} %s AS d FROM items ORDER BY d LIMIT %s"
    assert "ANN Index Scan" in db.plan(sql, literal(query), limit)
    return db.execute(sql, literal(query), limit)


def mean_recall(db, operator, vectors, queries, k=10):
    """Also checks each answer's size, order and distances. Row i has vectors[i]."""
    recalls = []
    for query in queries:
        exact = distances(operator, vectors, query)
        ids, found = zip(*search(db, operator, query, k), strict=True)
        assert len(set(ids)) == k
        assert list(found) == sorted(found)
        assert found == pytest.approx(exact[list(ids)], rel=1e-4, abs=1e-5)
        recalls.append(recall(ids, np.argsort(exact)[:k].tolist()))
    return np.mean(recalls)


@pytest.mark.parametrize("quantizer", QUANTIZERS)
def test_built_index_keeps_the_promises(db, method, quantizer):
    queries, vectors = np.split(embeddings(3000), [QUERIES])
    create_table(db, vectors)
    for operator in CLASSES:
        create_index(db, method, f"quantizer = {quantizer}", operator)
        assert db.value("SELECT annpg_verify('ann')") == 0
        for k in (1, 10, 100):
            assert mean_recall(db, operator, vectors, queries, k) >= 0.95, (operator, k)
        everything = search(db, operator, queries[0], None)
        assert sorted(id for id, _ in everything) == list(range(len(vectors)))
        assert [d for _, d in everything] == sorted(d for _, d in everything)
        db.execute("DROP INDEX ann")


@pytest.mark.parametrize("quantizer", QUANTIZERS)
def test_index_created_empty_survives_growth_drift_and_churn(db, method, quantizer):
    queries, vectors = np.split(embeddings(2500), [QUERIES])
    create_table(db, vectors[:0])
    create_index(db, method, f"quantizer = {quantizer}")

    # pq starts with a seeded codebook, and trains one between these two sizes.
    db.copy_vectors("items", vectors[:1500])
    assert mean_recall(db, "<->", vectors[:1500], queries) >= 0.95
    db.copy_vectors("items", vectors[1500:], first_id=1500)
    assert mean_recall(db, "<->", vectors, queries) >= 0.95

    other_queries, others = np.split(embeddings(QUERIES + 1200, seed=1) * 3, [QUERIES])
    for first in range(0, len(others), 400):
        vectors[first : first + 400] = others[first : first + 400]
        db.execute("DELETE FROM items WHERE id >= %s AND id < %s", first, first + 400)
        db.execute("VACUUM items")
        db.copy_vectors("items", vectors[first : first + 400], first_id=first)
    db.execute("VACUUM (INDEX_CLEANUP on) items")
    assert db.value("SELECT annpg_verify('ann')") == 0
    assert mean_recall(db, "<->", vectors, queries) >= 0.95
    assert mean_recall(db, "<->", vectors, other_queries) >= 0.95


@pytest.mark.parametrize("quantizer", ["binary", "pq"])
@pytest.mark.parametrize("dimensions", [33, 4000, 9000])
def test_steered_index_survives_a_crash(new_server, quantizer, dimensions):
    """At the greater sizes a fine code no longer shares a page with its edges, or fits on one."""
    queries, vectors = np.split(embeddings(130, dimensions), [10])
    server = new_server()
    with Session(server) as db:
        create_table(db, vectors[:90])
        create_index(db, "diskann", f"quantizer = {quantizer}")
        db.copy_vectors("items", vectors[90:], first_id=90)
    server.crash()
    server.start()
    with Session(server) as db:
        db.execute("SET enable_seqscan = off; SET annpg.strategy = walk")
        assert db.value("SELECT annpg_verify('ann')") == 0
        assert mean_recall(db, "<->", vectors, queries) >= 0.95


@pytest.mark.parametrize("quantizer", ["sq8", "binary"])
def test_answers_do_not_depend_on_what_is_cached(new_server, method, quantizer):
    queries, vectors = np.split(embeddings(2000, 600), [QUERIES])
    server = new_server()
    with Session(server) as db:
        create_table(db, vectors)
        create_index(db, method, f"quantizer = {quantizer}")
        cached = [search(db, "<->", query, 10) for query in queries]
    starved = {"shared_buffers": "512kB", "effective_io_concurrency": 16}
    # Only direct I/O is read through streams.
    if int(server.psql("SHOW server_version_num")) >= 180000:
        starved["debug_io_direct"] = "data"
    server.restart(starved)
    with Session(server) as db:
        db.execute("SET enable_seqscan = off; SET annpg.strategy = walk")
        assert [search(db, "<->", query, 10) for query in queries] == cached


def test_vacuum_trains_pq_if_the_insert_that_should_have_was_stopped(db):
    queries, vectors = np.split(embeddings(QUERIES + 2048), [QUERIES])
    create_table(db, vectors[:100])
    create_index(db, "hnsw", "quantizer = pq")
    db.copy_vectors("items", vectors[100:-1], first_id=100)
    db.execute("ALTER INDEX ann RENAME TO items_index")
    files = Files(db)

    def counters(state):
        index = IndexFile(state["items_index"])
        return index.counters["nodes"], index.counters["codebooks"]

    with files.history(lambda number: number < 10) as states:
        db.execute("BEGIN; INSERT INTO items VALUES (-1, %s); ROLLBACK", literal(vectors[-1]))
    files.restore(next(state for state in states if counters(state) == (2048, 1)))

    db.execute("VACUUM (INDEX_CLEANUP on) items")
    assert counters(files.save()) == (2048, 2)
    assert db.value("SELECT annpg_verify('items_index')") == 0
    assert mean_recall(db, "<->", vectors[:-1], queries) >= 0.95


def test_pq_subvectors_sets_the_size_of_a_code(db):
    queries, vectors = np.split(embeddings(3000), [QUERIES])
    create_table(db, vectors)
    for subvectors in (7, 48):
        create_index(db, "diskann", f"quantizer = pq, pq_subvectors = {subvectors}")
        size = db.value("SELECT steering_bytes FROM annpg_index_info('ann')")
        assert 0 <= size - len(vectors) * (subvectors + 4) < 2 * 8192
        assert mean_recall(db, "<->", vectors, queries) >= 0.95
        db.execute("DROP INDEX ann")


@pytest.mark.parametrize(
    ("column", "options", "cause"),
    [
        ("embedding vector_l1_ops", "quantizer = binary", "L1"),
        ("embedding vector_l1_ops", "quantizer = pq", "L1"),
        ("(embedding::vector(8)) vector_l2_ops", "quantizer = binary", "dimensions"),
        ("embedding vector_l2_ops", "quantizer = pq, pq_subvectors = 65", "at least one dimension"),
        ("embedding vector_l2_ops", "pq_subvectors = 8", "needs quantizer = pq"),
        ("embedding vector_l2_ops", "quantizer = sq2", "Valid values"),
    ],
)
def test_impossible_combinations_are_refused(db, method, column, options, cause):
    db.execute("CREATE TABLE items (embedding vector(64))")
    with raises_sqlstate("22023", cause):
        db.execute(f"CREATE INDEX ON items USING {method} ({column}) WITH ({options})")
