"""The compaction view, and the worker that acts on it."""

import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from helpers import Session, clustered_vectors, literal, raises_sqlstate

from scripts.cluster import wait_until

COMPACTOR = {"shared_preload_libraries": "annpg_compactor", "annpg_compactor.naptime": 1}
LISTED = "SELECT index_name::text FROM annpg_compaction_candidates"
INVALID = "SELECT indexrelid::regclass::text FROM pg_index WHERE NOT indisvalid ORDER BY 1"
WAITING = """
    SELECT pid FROM pg_stat_activity
    WHERE backend_type = 'annpg compactor' AND wait_event = 'virtualxid'"""


def make_table(db, name, rows, method="hnsw", column="embedding"):
    db.execute(f"CREATE TABLE {name} (id int, embedding vector(64))")
    db.copy_vectors(name, clustered_vectors(rows, 64))
    db.execute(f"CREATE INDEX {name}_ann ON {name} USING {method} ({column} vector_l2_ops)")


def delete(db, table, condition):
    db.execute(f"DELETE FROM {table} WHERE {condition}")
    db.execute(f"VACUUM {table}")


def rebuilt(server, index):
    return server.log().count(f"compactor rebuilt public.{index}\n")


@pytest.fixture
def compacted(new_server):
    with Session(new_server(COMPACTOR)) as session:
        yield session


def test_view_follows_the_threshold(db, method):
    make_table(db, "little", 2000, method)
    make_table(db, "much", 2000, method)
    db.execute("CREATE INDEX ON much (id)")
    delete(db, "little", "id % 10 = 0")
    delete(db, "much", "id % 2 = 0")

    ((index, table, total, reclaimable, share),) = db.execute("TABLE annpg_compaction_candidates")
    assert (index, table) == ("much_ann", "much")
    assert total == db.value("SELECT pg_relation_size('much_ann')")
    assert 0.4 < share < 0.5 and reclaimable == pytest.approx(share * total, abs=1)
    for threshold, expected in ((0.05, ["much_ann", "little_ann"]), (0.6, [])):
        db.execute("SET annpg.compaction_threshold = %s", threshold)
        assert db.column(LISTED) == expected

    db.execute("SET annpg.compaction_threshold = 0")
    with db.another() as other:
        other.execute("BEGIN; LOCK much")
        assert db.column(LISTED) == ["little_ann"]


def test_worker_shrinks_an_index_that_is_in_use(compacted, method):
    db = compacted
    make_table(db, "items", 10_000, method)
    size = "SELECT pg_relation_size('items_ann')"
    before = db.value(size)
    spare = [literal(vector) for vector in clustered_vectors(100, 64, seed=1)]
    done = threading.Event()

    def use(statement):
        with db.another() as session:
            for turn in itertools.count():
                statement(session, spare[turn % len(spare)])
                if done.wait(0.005):
                    return turn

    def read(session, vector):
        search = "SELECT id FROM items ORDER BY embedding <-> %s LIMIT 10"
        assert len(session.column(search, vector)) == 10

    def write(session, vector):
        session.execute("INSERT INTO items VALUES (-1, %s)", vector)

    db.execute("DELETE FROM items WHERE id % 2 = 0")
    with ThreadPoolExecutor() as pool:
        users = [pool.submit(use, statement) for statement in (read, write)]
        try:
            # A reader's snapshot can keep VACUUM from removing the rows.
            wait_until(
                lambda: db.execute("VACUUM items") or rebuilt(db.cluster, "items_ann"), "a rebuild"
            )
        finally:
            done.set()
        assert min(user.result() for user in users) > 0

    assert db.value(size) <= 0.6 * before
    assert db.value("SELECT annpg_verify('items_ann')") == 0
    assert db.column(LISTED) == db.column(INVALID) == []
    assert "ERROR" not in db.cluster.log()


@pytest.mark.parametrize("interruption", ["cancel", "terminate", "crash"])
def test_worker_cleans_up_an_interrupted_rebuild(compacted, interruption):
    db, server = compacted, compacted.cluster
    db.execute("ALTER DATABASE postgres SET annpg.compaction_threshold = 1")
    make_table(db, "items", 1000)
    delete(db, "items", "id % 2 = 0")
    with db.another() as writer:
        writer.execute("BEGIN; INSERT INTO items VALUES (0, NULL)")
        db.execute("ALTER DATABASE postgres RESET annpg.compaction_threshold")
        wait_until(lambda: db.column(WAITING), "the rebuild to wait for the writer")
        assert db.column(INVALID) == ["items_ann_ccnew"]
        if interruption == "crash":
            server.crash()
            server.start()
        else:
            db.execute(f"SELECT pg_{interruption}_backend(%s)", db.value(WAITING))
            wait_until(lambda: "due to" in server.log(), "the rebuild to stop")

    wait_until(lambda: rebuilt(server, "items_ann"), "the second attempt")
    assert "dropped public.items_ann_ccnew" in server.log()
    assert server.psql(INVALID) == ""


def test_worker_goes_past_a_failure_and_leaves_the_rest_alone(compacted):
    db, server = compacted, compacted.cluster
    function = "CREATE OR REPLACE FUNCTION f(v vector) RETURNS vector IMMUTABLE LANGUAGE plpgsql AS"
    db.execute(f"{function} 'BEGIN RETURN v; END'")
    db.execute("ALTER DATABASE postgres SET annpg.compaction_threshold = 1")
    make_table(db, "broken", 2000, column="(f(embedding)::vector(64))")
    for table in ("busy", "items"):
        make_table(db, table, 1000)
    db.execute("CREATE INDEX valid_ccnew ON items USING hnsw (embedding vector_ip_ops) WHERE false")
    for table in ("broken", "busy", "items"):
        delete(db, table, "id % 2 = 0")

    db.execute(f"{function} 'BEGIN RAISE division_by_zero; END'")
    for definition in (
        "btree_ccnew ON items (vector_dims(f(embedding)))",
        "failed ON items USING hnsw ((f(embedding)::vector(64)) vector_l2_ops)",
    ):
        with raises_sqlstate("22012"):
            db.execute(f"CREATE INDEX CONCURRENTLY {definition}")

    with db.another() as other:
        other.execute("BEGIN; LOCK busy IN SHARE UPDATE EXCLUSIVE MODE")
        db.execute("ALTER DATABASE postgres SET default_transaction_read_only = on")
        db.execute("ALTER DATABASE postgres RESET annpg.compaction_threshold")
        wait_until(lambda: "dropped public.broken_ann_ccnew" in server.log(), "the round to end")
        assert [rebuilt(server, f"{name}_ann") for name in ("broken", "busy", "items")] == [0, 0, 1]
    wait_until(lambda: rebuilt(server, "busy_ann"), "the next round")
    assert {"btree_ccnew", "failed"} <= set(db.column(INVALID))
    assert db.value("SELECT to_regclass('valid_ccnew')")


def test_worker_goes_past_a_damaged_index(compacted):
    db, server = compacted, compacted.cluster
    db.execute("ALTER DATABASE postgres SET annpg.compaction_threshold = 1")
    for table in ("damaged", "items"):
        make_table(db, table, 1000)
        delete(db, table, "id % 2 = 0")
    file = server.datadir / db.value("SELECT pg_relation_filepath('damaged_ann')")
    server.stop()
    file.write_bytes(bytes(file.stat().st_size))
    server.start()
    server.psql("ALTER DATABASE postgres RESET annpg.compaction_threshold")

    wait_until(lambda: rebuilt(server, "items_ann"), "the sound index to be rebuilt")
    wait_until(lambda: '"damaged_ann" is damaged' in server.log(), "the damage to be reported")


def test_preloading_defines_nothing_of_annpg(compacted):
    compacted.execute("CREATE DATABASE other")
    with Session(compacted.cluster, "other") as other:
        ours = r"SELECT name FROM pg_settings WHERE name ~ '^(hnsw|ivfflat|diskann|annpg)'"
        assert other.column(ours) == ["annpg_compactor.naptime"]


def test_library_must_be_preloaded(db):
    with raises_sqlstate("55000", "shared_preload_libraries"):
        db.execute("LOAD 'annpg_compactor'")
