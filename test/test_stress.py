"""Writers, VACUUM and readers at once, on servers that are killed. `make stress` runs it long."""

import numpy as np
from helpers import Session
from soundness import MINIATURE, assert_sound, create_index, create_items, search
from stress import DIMENSIONS, Cleaner, Freezer, Reader, Writer, run_until_killed

SETTINGS = {
    "shared_buffers": "1MB",
    "wal_buffers": "64kB",  # so that WAL is written, and a crash cuts it, in mid-insert
    "wal_consistency_checking": "generic",
    "max_wal_size": "128MB",
    "wal_keep_size": "256MB",
    "wal_retrieve_retry_interval": "20ms",
    "hot_standby_feedback": "off",
    "max_standby_streaming_delay": "20ms",
    "autovacuum": "off",
    "log_min_error_statement": "panic",
}

# Rows that each writer keeps. The queue is emptied all the time, entry point and all.
SIZES = {"catalogue": 400, "queue": 0}

QUERY = np.zeros(DIMENSIONS)


def assert_nothing_lost(cluster, dbname, writers):
    with Session(cluster, dbname) as db:
        assert_sound(db, QUERY)
        found = {id for id, _ in search(db, QUERY, 10**6)}
    for writer in writers:
        assert writer.present <= found
        assert not writer.absent & found
    return found


def test_kills(new_server, method, rounds, seed):
    rng = np.random.default_rng(seed)
    primary = new_server(SETTINGS)
    writers = {}
    for dbname, size in SIZES.items():
        primary.psql(f"CREATE DATABASE {dbname}")
        with Session(primary, dbname) as db:
            db.execute("CREATE EXTENSION annpg")
            create_items(db, DIMENSIONS, ", category int")
            db.execute("ALTER TABLE items RESET (vacuum_truncate); CREATE INDEX ON items (id)")
            create_index(db, method, "embedding vector_l2_ops, category", MINIATURE[method])
        writers[dbname] = [Writer(rng, number, size) for number in range(2)]
    standby = new_server(standby_of=primary)

    assignments = [(Freezer(rng), cluster, "postgres") for cluster in (primary, standby)]
    for dbname in SIZES:
        for client in [*writers[dbname], Cleaner(rng), Reader(rng)]:
            assignments.append((client, primary, dbname))
        assignments.append((Reader(rng), standby, dbname))

    for round in range(rounds):
        victims = [primary, standby] if round % 4 == 1 else [primary]
        run_until_killed(assignments, victims, rng)
        for cluster in victims:
            cluster.start()
        standby.catch_up()
        for dbname in SIZES:
            found = assert_nothing_lost(primary, dbname, writers[dbname])
            assert assert_nothing_lost(standby, dbname, writers[dbname]) == found
    assert any(writer.present for writer in writers["catalogue"])

    primary.crash()
    standby.promote()
    promoted = [(client, standby, dbname) for client, _, dbname in assignments]
    run_until_killed(promoted, [standby], rng)
    standby.start()
    for dbname in SIZES:
        assert_nothing_lost(standby, dbname, writers[dbname])
        with Session(standby, dbname) as db:
            db.execute("VACUUM (INDEX_CLEANUP on) items")
            assert assert_sound(db, QUERY) == 0
