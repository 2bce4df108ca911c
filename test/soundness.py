"""What must hold of the index items_index on items (id, embedding), whatever has happened to it."""

import numpy as np
from helpers import distances, literal

VERIFY = "SELECT annpg_verify('items_index')"

# What a large index has, in a small one: lists that fill up, and under diskann, steering codes.
MINIATURE = {
    "hnsw": "WITH (m = 5, ef_construction = 16)",
    "diskann": "WITH (num_neighbors = 10, search_list_size = 16, quantizer = binary)",
}


def embedded(rng, count, dimensions, intrinsic=10):
    """Gaussian points in a subspace of few dimensions, which is how real vectors lie."""
    return rng.normal(size=(count, intrinsic)) @ rng.normal(size=(intrinsic, dimensions))


def create_items(db, dimensions, columns=""):
    db.execute(f"""
        CREATE TABLE items (id int, embedding vector({dimensions}) {columns})
        WITH (autovacuum_enabled = off, vacuum_truncate = off)""")


def create_index(db, method, columns="embedding vector_l2_ops", options=""):
    db.execute(f"CREATE INDEX items_index ON items USING {method} ({columns}) {options}")


def search(db, query, limit, strategy="walk", operator="<->", where="true"):
    """The ids that the index finds, with their distances."""
    distance = f"embedding {operator} '{literal(query)}'"
    return db.execute(f"""
        SET enable_seqscan = off; SET enable_sort = off; SET annpg.strategy = {strategy};
        SELECT id, {distance} FROM items WHERE {where} ORDER BY {distance} LIMIT {limit}""")


def exact(db, query, operator="<->", where="true"):
    """Every id with its distance, nearest first, without the index."""
    distance = f"embedding {operator} '{literal(query)}'"
    return db.execute(f"""
        RESET enable_seqscan; RESET enable_sort;
        SELECT id, {distance} FROM items WHERE {where} ORDER BY ({distance}) + 0""")


def assert_right(rows, truth, limit, complete):
    """The rows are some of the exact answer's, in its order; if "complete", its first ones."""
    found = [np.inf if distance is None else distance for _, distance in rows]
    assert len(set(rows)) == len(rows) == min(limit, len(truth))
    assert set(rows) <= set(truth)
    assert found == sorted(found)
    if complete:
        assert [distance for _, distance in rows] == [distance for _, distance in truth[:limit]]


def assert_sound(db, query):
    """The index verifies and finds every row. Returns its number of unreachable nodes."""
    lost = db.value(VERIFY)
    truth = exact(db, query)
    assert_right(search(db, query, 10), truth, 10, complete=False)
    for strategy in ("exhaustive", "walk"):
        everything = len(truth) + 1
        assert_right(search(db, query, everything, strategy), truth, everything, complete=True)
    return lost


def walk_recall(db, vectors, queries, operator="<->"):
    """Recall@10, given the vectors of all rows."""
    hits = 0
    for query in queries:
        tenth = np.partition(distances(operator, vectors, query), 9)[9]
        rows = search(db, query, 10, operator=operator)
        hits += sum(distance <= tenth + 1e-5 * abs(tenth) for _, distance in rows)
    return hits / (10 * len(queries))


def index_size(db):
    return db.value("SELECT pg_relation_size('items_index')")
