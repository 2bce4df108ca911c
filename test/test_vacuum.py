"""VACUUM takes dead rows out, keeps the graph good, and hands their slots to new rows."""

import numpy as np
import pytest
from helpers import Session, clustered_vectors, literal
from soundness import (
    assert_right,
    assert_sound,
    create_index,
    create_items,
    embedded,
    exact,
    index_size,
    search,
    walk_recall,
)


def load(db, method, vectors, columns="embedding vector_l2_ops"):
    create_items(db, vectors.shape[1])
    db.copy_vectors("items", vectors)
    create_index(db, method, columns)


def delete(db, ids):
    db.execute("DELETE FROM items WHERE id = ANY(%s)", np.asarray(ids).tolist())


def vacuum(db, query):
    db.execute("VACUUM (INDEX_CLEANUP on) items")
    assert assert_sound(db, query) == 0


def test_rows_deleted_one_by_one(db, method):
    """The entry point's turn comes several times."""
    vectors = clustered_vectors(40, 40)
    load(db, method, vectors)
    for id in np.random.default_rng(0).permutation(len(vectors)):
        delete(db, [id])
        vacuum(db, vectors[id])


@pytest.mark.parametrize("victims", ["cluster", "most", "all"])
def test_mass_deletion_and_refill(db, method, victims):
    rng = np.random.default_rng(1)
    points = embedded(rng, 3050, 40) + 30 * rng.normal(size=(5, 40))[np.arange(3050) % 5]
    vectors, queries = points[:3000].astype(np.float32), points[3000:]
    ids = np.arange(len(vectors))
    dead = {"cluster": ids % 5 == 0, "most": rng.random(3000) < 0.95, "all": ids >= 0}[victims]
    load(db, method, vectors)
    size = index_size(db)

    delete(db, ids[dead])
    assert_sound(db, queries[0])
    vacuum(db, queries[0])
    if not dead.all():
        assert walk_recall(db, vectors[~dead], queries) >= 0.95

    vectors[dead] += rng.normal(scale=0.1, size=vectors[dead].shape)
    db.copy_vectors("items", vectors[dead], first_id=len(vectors))
    assert_sound(db, queries[0])
    assert walk_recall(db, vectors, queries) >= 0.95
    assert index_size(db) <= 1.1 * size


def test_rows_inserted_among_tombstones_survive_them(db, method):
    points = embedded(np.random.default_rng(2), 2350, 40).astype(np.float32)
    load(db, method, points[:2000])
    db.execute("DELETE FROM items")
    db.copy_vectors("items", points[2000:2300])
    vacuum(db, points[0])
    assert walk_recall(db, points[2000:2300], points[2300:]) >= 0.95


@pytest.mark.parametrize(("metric", "operator"), [("l2", "<->"), ("ip", "<#>")])
def test_churn(db, method, metric, operator):
    """Twenty times, a tenth of the rows are replaced."""
    rng = np.random.default_rng(3)
    points = embedded(rng, 9200, 48, intrinsic=16).astype(np.float32)
    queries = points[9000:]
    ids = np.arange(3000)
    load(db, method, points[ids], f"embedding vector_{metric}_ops")

    for first in range(3000, 9000, 300):
        places = rng.choice(len(ids), 300, replace=False)
        delete(db, ids[places])
        ids[places] = range(first, first + 300)
        db.copy_vectors("items", points[first : first + 300], first)
        db.execute("VACUUM items")
    assert db.value("SELECT annpg_verify('items_index')") == 0

    recall, size = walk_recall(db, points[ids], queries, operator), index_size(db)
    db.execute("REINDEX INDEX items_index")
    assert recall >= max(0.95, walk_recall(db, points[ids], queries, operator) - 0.01)
    assert size <= 1.25 * index_size(db)


def test_slots_of_twins_and_nulls_are_reused(db, method):
    load(db, method, np.ones((1, 3)))
    sizes = []
    for _ in range(3):
        db.execute("""
            INSERT INTO items SELECT i, CASE WHEN i % 3 > 0 THEN ARRAY[i % 3, 1, 1] END
            FROM generate_series(1, 3000) i""")
        assert_sound(db, [0, 0, 0])
        db.execute("DELETE FROM items WHERE id > 0")
        vacuum(db, [0, 0, 0])
        sizes.append(index_size(db))
    assert len(set(sizes)) == 1


def test_row_count_is_reported(db, method):
    vectors = clustered_vectors(300, 3)
    load(db, method, np.concatenate([vectors, vectors]))
    db.execute("INSERT INTO items VALUES (1000, NULL); DELETE FROM items WHERE id < 100")
    vacuum(db, vectors[0])
    assert db.value("SELECT reltuples FROM pg_class WHERE relname = 'items_index'") == 501


def test_idle_vacuum_reads_only_the_metapage(db, method):
    load(db, method, clustered_vectors(300, 3))
    db.execute("DELETE FROM items WHERE id < 100")
    db.execute("VACUUM items")
    db.execute("SELECT pg_stat_force_next_flush()")
    fetched = "SELECT pg_stat_get_blocks_fetched('items_index'::regclass)"
    before = db.value(fetched)
    db.execute("VACUUM items")
    db.execute("SELECT pg_stat_force_next_flush()")
    assert db.value(fetched) == before + 1


def test_parallel(db, method):
    vectors = clustered_vectors(1000, 40)
    load(db, method, vectors)
    db.execute(f"CREATE INDEX other ON items USING {method} (embedding vector_cosine_ops)")
    db.execute("SET min_parallel_index_scan_size = 0; DELETE FROM items WHERE id % 2 = 0")
    db.execute("VACUUM (PARALLEL 1, VERBOSE) items")
    assert any("launched 1 parallel vacuum worker" in notice for notice in db.connection.notices)
    assert assert_sound(db, vectors[0]) == 0
    assert db.value("SELECT annpg_verify('other')") == 0


@pytest.mark.parametrize("strategy", ["walk", "exhaustive"])
@pytest.mark.parametrize("reader_is", ["primary", "standby"])
def test_slots_are_reused_under_a_scan(new_server, method, strategy, reader_is):
    """The scan has already queued the nodes, and the TIDs, that the new rows take over."""
    primary = new_server({"wal_consistency_checking": "generic"})
    standby = new_server(standby_of=primary) if reader_is == "standby" else None
    vectors = clustered_vectors(900, 40)
    with Session(primary) as db, Session(standby or primary) as reader:
        load(db, method, np.concatenate([vectors[:600], vectors[:100]]))
        delete(db, range(0, 700, 2))
        db.execute("VACUUM (INDEX_CLEANUP off) items")
        if standby:
            standby.catch_up()

        truth = exact(reader, vectors[0])
        assert_right(search(reader, vectors[0], 10, strategy), truth, 10, complete=False)
        reader.execute(f"""
            SET annpg.stream_cursors = on; BEGIN; DECLARE nearest CURSOR FOR
            SELECT id, embedding <-> '{literal(vectors[0])}' AS d FROM items ORDER BY d""")
        rows = reader.execute("FETCH 5 FROM nearest")

        size = index_size(db)
        vacuum(db, vectors[0])
        db.copy_vectors("items", vectors[0] + vectors[600:] / 100, first_id=1000)
        assert index_size(db) <= size + 2 * 8192
        if standby:
            standby.catch_up()

        rows += reader.execute("FETCH ALL FROM nearest")
        assert_right(rows, truth, len(rows), complete=strategy == "exhaustive")
        assert len(rows) >= (1 if strategy == "exhaustive" else 0.95) * len(truth)


def test_idle_cursor_does_not_hold_up_vacuum_of_toast(db, method):
    vectors = clustered_vectors(60, 600)
    db.execute("CREATE TABLE long (id int, embedding vector(600))")
    db.copy_vectors("long", vectors)
    db.execute(f"CREATE INDEX ON long USING {method} (embedding vector_l2_ops)")
    db.execute("DELETE FROM long WHERE id % 2 = 0")
    sql = f"SELECT id FROM long ORDER BY embedding <-> '{literal(vectors[1])}' LIMIT 5"
    with db.another() as reader:
        reader.execute("SET enable_seqscan = off")
        assert "ANN Index Scan" in reader.plan(sql)
        reader.execute(f"BEGIN; DECLARE open CURSOR FOR {sql}")
        assert reader.value("FETCH open") == 1
        db.execute("SET statement_timeout = '20s'")
        db.execute("VACUUM (INDEX_CLEANUP on) long")
