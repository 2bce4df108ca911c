"""CREATE INDEX under writes, cancels, limits and crashes."""

import os
import re
import sys
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from threading import Event

import numpy as np
import pytest
from helpers import Session, clustered_vectors, literal, raises_sqlstate
from soundness import VERIFY, embedded
from test_build import assert_holds_every_row, create_index, load, walk_recall

from scripts.cluster import wait_until

POINTS = embedded(np.random.default_rng(0), 5030, 40).astype(np.float32)
VECTORS, QUERIES = POINTS[:5000], POINTS[5000:]


def temporary_files(db):
    return list((db.cluster.datadir / "base" / "pgsql_tmp").glob("**/*"))


@pytest.mark.parametrize("workers", [0, 2])
def test_progress_and_cancel(db, workers):
    load(db, clustered_vectors(20000, 64))
    pid = db.value("SELECT pg_backend_pid()")
    slow = "(embedding vector_l1_ops) WITH (m = 100, ef_construction = 1000)"
    progress = (
        "SELECT pid FROM pg_stat_progress_create_index WHERE pid = %s"
        " AND phase = 'building index: choosing edges' AND tuples_total = 20000"
    )
    with db.another() as watcher, ThreadPoolExecutor() as pool:
        build = pool.submit(create_index, db, slow, workers)
        wait_until(lambda: watcher.execute(progress, pid) or build.done(), "the lowest layer")
        assert temporary_files(db)
        watcher.execute("SELECT pg_cancel_backend(%s)", pid)
        with raises_sqlstate("57014"):
            build.result()
    assert temporary_files(db) == []


@pytest.mark.parametrize("workers", [0, 2])
def test_no_file_outlasts_a_build(db, workers):
    load(db, VECTORS)
    db.execute("SET temp_file_limit = '100kB'")
    with raises_sqlstate("53400"):
        create_index(db, workers=workers)
    assert temporary_files(db) == []

    db.execute("RESET temp_file_limit")
    db.connection.notices.clear()
    create_index(db, workers=workers)
    assert temporary_files(db) == []


def private_kilobytes(pid):
    return int(re.search(r"RssAnon:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1])


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.skipif(os.environ.get("ANNPG_FLAVOUR") == "sanitize", reason="freed memory is held")
def test_memory_is_bounded(db):
    """The vectors take ten times the setting, and their codes more than twice."""
    load(db, clustered_vectors(1000, 256))
    db.execute("""
        INSERT INTO items SELECT 1000 * i + id, embedding + array_fill(i / 10.0, array[256])::vector
        FROM items, generate_series(1, 79) i""")
    with db.another() as builder, ThreadPoolExecutor() as pool:
        pid = builder.value("SELECT pg_backend_pid()")
        builder.execute(
            "SET max_parallel_maintenance_workers = 0; SET maintenance_work_mem = '8MB'"
        )
        before = peak = private_kilobytes(pid)
        build = pool.submit(
            builder.execute, "CREATE INDEX ON items USING hnsw (embedding vector_l2_ops)"
        )
        while not wait([build], 0.005).done:
            peak = max(peak, private_kilobytes(pid))
        build.result()
    assert 4 * 1024 < peak - before < 16 * 1024


def write_until(stop, started, session):
    """Insert, move, copy and delete rows.  Returns how many rounds there were."""
    rng = np.random.default_rng(1)
    rounds = 0
    while not stop.is_set():
        fresh, moved = (literal(vector) for vector in embedded(rng, 2, 40))
        session.execute("INSERT INTO items VALUES (%s, %s)", 10000 + rounds, fresh)
        session.execute("UPDATE items SET embedding = %s WHERE id = %s", moved, rounds % 5000)
        session.execute("UPDATE items SET id = -id - 1 WHERE id = %s", (rounds + 1000) % 5000)
        session.execute("DELETE FROM items WHERE id = %s", 2000 + rounds % 100)
        rounds += 1
        started.set()
    return rounds


@pytest.mark.parametrize("workers", [0, 2])
def test_concurrently_under_writes(db, workers):
    load(db, VECTORS)
    db.execute(f"ALTER TABLE items SET (parallel_workers = {workers})")
    db.execute("CREATE INDEX ON items (id)")
    for command in [
        "CREATE INDEX CONCURRENTLY items_index ON items USING hnsw (embedding vector_l2_ops)",
        "REINDEX INDEX CONCURRENTLY items_index",
    ]:
        stop, started = Event(), Event()
        with db.another() as writer, ThreadPoolExecutor() as pool:
            writes = pool.submit(write_until, stop, started, writer)
            try:
                wait_until(lambda s=started, w=writes: s.is_set() or w.done(), "the first write")
                db.execute(command)
            finally:
                stop.set()
            assert writes.result() > 1
        db.value(VERIFY)
        assert_holds_every_row(db, 40)


def load_every_kind_of_row(db):
    load(db, VECTORS)
    db.execute("INSERT INTO items SELECT i, NULL FROM generate_series(5000, 5999) i")
    db.execute(
        "INSERT INTO items SELECT 6000 + i, (SELECT array_fill(1e6, array[40]))"
        " FROM generate_series(0, 999) i"
    )


def assert_intact(server):
    with Session(server) as db:
        assert_holds_every_row(db, 40)
        assert walk_recall(db, VECTORS, QUERIES) >= 0.95


@pytest.mark.parametrize("workers", [0, 2])
@pytest.mark.parametrize("wal_level", ["minimal", "replica"])
def test_crash_after_a_build(new_server, wal_level, workers):
    server = new_server({"wal_level": wal_level, "max_wal_senders": 0, "wal_skip_threshold": 0})
    with Session(server) as db:
        load_every_kind_of_row(db)
        start = db.value("SELECT pg_current_wal_insert_lsn()")
        assert create_index(db, workers=workers) == 1 + workers
        logged = db.value("SELECT pg_current_wal_insert_lsn() - %s", start)
        share = logged / db.value("SELECT pg_relation_size('items_index')")
        assert share < 0.2 if wal_level == "minimal" else 1 < share < 1.3
    server.crash()
    server.start()
    assert_intact(server)


def test_standby_replays_a_build(new_server):
    primary = new_server({"shared_buffers": "1MB"})
    standby = new_server(standby_of=primary)
    with Session(primary) as db:
        load_every_kind_of_row(db)
        create_index(db, workers=2)
    standby.catch_up()
    assert_intact(standby)


def test_unlogged_index_is_empty_and_usable_after_a_crash(new_server):
    server = new_server()
    with Session(server) as db:
        load(db, VECTORS)
        db.execute("ALTER TABLE items SET UNLOGGED")
        create_index(db, workers=1)
    server.restart()
    assert_intact(server)

    server.crash()
    server.start()
    with Session(server) as db:
        assert db.value("SELECT count(*) FROM items") == 0
        db.copy_vectors("items", VECTORS[:100])
        assert_holds_every_row(db, 40)
