"""Rows that arrive after the build are found as well as the rest, wherever they lie."""

import numpy as np
import pytest
from helpers import Session, clustered_vectors, literal
from pages import Files, IndexFile
from soundness import (
    assert_sound,
    create_index,
    create_items,
    embedded,
    index_size,
    search,
    walk_recall,
)

# What becomes of a point of the original data.
DRIFTS = {
    "region": lambda points: points + 1000,
    "larger": lambda points: points * 1000,
    "smaller": lambda points: points / 1000,
    "small and far": lambda points: points / 100 + 100,
    "direction": lambda points: points[:, ::-1],
}


def rows_reranked(db, queries):
    """Loose codes cost no recall, since they are made up for by reading more rows."""
    explain = "EXPLAIN (ANALYZE, FORMAT json) SELECT FROM items ORDER BY embedding <-> %s LIMIT 10"
    plans = [db.value(explain, literal(query)) for query in queries]
    return np.mean([plan[0]["Plan"]["Plans"][0]["Rows Reranked"] for plan in plans])


@pytest.mark.parametrize("drift", DRIFTS)
def test_drift(db, method, drift):
    points = embedded(np.random.default_rng(0), 4100, 48).astype(np.float32)
    old, new = points[:2050], DRIFTS[drift](points[2050:]).astype(np.float32)
    create_items(db, 48)
    db.copy_vectors("items", old[50:])
    create_index(db, method)
    db.copy_vectors("items", new[50:], first_id=2000)

    assert_sound(db, new[0])
    vectors = np.concatenate([old[50:], new[50:]])
    assert walk_recall(db, vectors, old[:50]) >= 0.95
    assert walk_recall(db, vectors, new[:50]) >= 0.95
    assert rows_reranked(db, new[:50]) <= 2 * rows_reranked(db, old[:50])


@pytest.mark.parametrize("order", ["shuffled", "cluster by cluster"])
def test_filling_an_empty_index(db, method, order):
    rng = np.random.default_rng(1)
    clusters = np.arange(4100) % 20
    points = embedded(rng, 4100, 48) + 30 * rng.normal(size=(20, 48))[clusters]
    vectors, queries = points[100:].astype(np.float32), points[:100]
    if order != "shuffled":
        vectors = vectors[np.argsort(clusters[100:], kind="stable")]
    create_items(db, 48)
    create_index(db, method)
    db.copy_vectors("items", vectors)
    assert_sound(db, queries[0])
    assert walk_recall(db, vectors, queries) >= 0.95


def test_window_that_moves_on(db, method):
    """The oldest rows go as new ones come, until none is near where the index began."""
    rng = np.random.default_rng(2)
    create_items(db, 48)
    create_index(db, method)
    points = embedded(rng, 6000, 48) + np.linspace(0, 600, 6000)[:, None]
    points = points.astype(np.float32)
    for first in range(0, 6000, 300):
        db.copy_vectors("items", points[first : first + 300], first)
        db.execute("DELETE FROM items WHERE id < %s", first - 600)
        db.execute("VACUUM items")
    assert assert_sound(db, points[-1]) == 0
    assert walk_recall(db, points[-900:], points[-900::18] + 0.1) >= 0.95


def buffers(db, sql):
    plan = db.value(f"EXPLAIN (ANALYZE, BUFFERS, FORMAT json) {sql}")[0]["Plan"]
    return plan["Shared Hit Blocks"] + plan["Shared Read Blocks"]


def test_update_of_another_column_joins_the_node(db, method):
    vectors = np.random.default_rng(3).random((5010, 16), np.float32)
    create_items(db, 16, ", price int DEFAULT 0")
    db.copy_vectors("items", vectors[10:])
    db.execute("CREATE TABLE plain AS TABLE items")
    db.execute("CREATE INDEX ON items (price); CREATE INDEX ON plain (price)")
    db.execute("CREATE INDEX ON items (id); CREATE INDEX ON plain (id)")
    create_index(db, method)

    update = "UPDATE {} SET price = price + 1 WHERE id % 5 = 0"
    assert buffers(db, update.format("items")) <= 30 * buffers(db, update.format("plain"))
    assert IndexFile(Files(db).save()["items_index"]).counters["nodes"] <= 5010
    assert_sound(db, vectors[0])
    assert walk_recall(db, vectors[10:], vectors[:10]) >= 0.95


def test_row_is_found_at_once_and_writers_do_not_queue(db, method):
    vectors = clustered_vectors(520, 40)
    create_items(db, 40)
    db.copy_vectors("items", vectors[:500])
    create_index(db, method)
    with db.another() as slow, db.another() as reader:
        slow.execute("BEGIN")
        db.execute("SET lock_timeout = '10s'")
        for id in range(500, 520):
            slow.execute("INSERT INTO items VALUES (-1, %s)", literal(vectors[id]))
            db.execute("INSERT INTO items VALUES (%s, %s)", id, literal(vectors[id]))
            assert search(reader, vectors[id], 1) == [(id, 0)]


@pytest.mark.parametrize(
    "change",
    [
        "REINDEX INDEX items_index",
        "TRUNCATE items",
        "ALTER INDEX items_index SET TABLESPACE {space}",
        "ALTER TABLE items SET UNLOGGED",
    ],
)
@pytest.mark.parametrize("ending", ["COMMIT", "ROLLBACK"])
def test_session_does_not_confuse_an_index_with_its_other_file(db, method, change, ending):
    """A session remembers where pages are, and both files grow, each in its own way."""
    vectors = clustered_vectors(1500, 40)
    db.execute("SET allow_in_place_tablespaces = on")
    db.execute(f"CREATE TABLESPACE {db.dbname} LOCATION ''")
    create_items(db, 40)
    create_index(db, method)
    db.copy_vectors("items", vectors[:300])

    db.execute("BEGIN; " + change.format(space=db.dbname))
    db.copy_vectors("items", vectors[300:900], first_id=300)
    db.execute(ending)
    db.copy_vectors("items", [*vectors[:300], *vectors[900:]], first_id=900)
    assert_sound(db, vectors[0])


def test_index_emptied_in_place(db, method):
    """That keeps the file's name."""
    vectors = clustered_vectors(400, 40)
    db.execute("CREATE TEMPORARY TABLE items (id int, embedding vector(40)) ON COMMIT DELETE ROWS")
    create_index(db, method)
    for twins in (0, 200):
        db.execute("BEGIN")
        db.copy_vectors("items", [*vectors[:twins], *vectors])
        assert_sound(db, vectors[0])
        db.execute("COMMIT")
        assert index_size(db) == 8192


def test_copies_of_a_database_grow_apart(new_server, method):
    server = new_server()
    vectors = clustered_vectors(600, 40)
    with Session(server) as db:
        create_items(db, 40)
        db.copy_vectors("items", vectors[:200])
        create_index(db, method)
    for strategy, twins in [("wal_log", 0), ("file_copy", 200)]:
        server.psql(
            f"CREATE DATABASE {strategy} TEMPLATE postgres STRATEGY {strategy}", "template1"
        )
        with Session(server, strategy) as db:
            db.copy_vectors("items", [*vectors[:twins], *vectors[200:]], first_id=200)

    server.crash()
    server.start()
    for dbname, rows in [("postgres", 200), ("wal_log", 600), ("file_copy", 800)]:
        with Session(server, dbname) as db:
            assert_sound(db, vectors[0])
            assert db.value("SELECT count(*) FROM items") == rows
