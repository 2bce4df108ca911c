"""pg_upgrade from $PG_CONFIG's version to 18, which keeps index files. Run by make test-upgrade."""

import os

from helpers import Session, clustered_vectors, literal

from scripts.cluster import SUPERUSER
from scripts.install import private_installation
from scripts.servers import conda_postgres

VECTORS = clustered_vectors(3020, 100)
QUERIES = [literal(vector) for vector in VECTORS[3000:]]
SEARCH = "SELECT id FROM {} WHERE id %% 3 > 0 AND tag = 'odd' ORDER BY embedding <=> %s LIMIT 10"


def answers(db, table):
    db.execute("SET enable_seqscan = off; SET annpg.strategy = walk")
    assert "ANN Index Scan" in db.plan(SEARCH.format(table), QUERIES[0])
    found = [db.column(SEARCH.format(table), query) for query in QUERIES]
    return found, db.execute("SELECT * FROM annpg_index_info(%s)", f"{table}_ann")


def fill(db, method):
    """A table named after the method, whose index was built, added to and vacuumed."""
    db.execute(f"""
        CREATE TABLE {method} (id int, embedding vector(100),
            tag text GENERATED ALWAYS AS (CASE id % 2 WHEN 1 THEN 'odd' END) STORED)""")
    db.copy_vectors(method, VECTORS[:2500])
    db.execute(
        f"CREATE INDEX {method}_ann ON {method} USING {method} (embedding vector_cosine_ops, tag)"
    )
    db.copy_vectors(method, VECTORS[2500:3000], first_id=2500)
    db.execute(f"DELETE FROM {method} WHERE id % 10 = 1")
    db.execute(f"VACUUM {method}")


def test_indexes_survive_without_a_rebuild(new_server, method):
    compactor = {"shared_preload_libraries": "annpg_compactor"}
    old = new_server(compactor)
    with Session(old) as db:
        assert int(db.value("SHOW server_version_num")) < 180000
        fill(db, method)
        before = answers(db, method)
    old.stop()
    old._run("pg_checksums", "--enable", "--no-sync")  # as 18's initdb does

    pg_config = conda_postgres(18, pgvector=True)
    with (
        private_installation(pg_config, os.environ.get("ANNPG_FLAVOUR", "default")) as installation,
        installation.cluster(compactor) as new,
    ):
        new.stop()
        preload = "-c shared_preload_libraries=annpg_compactor"
        options = [
            "-d",
            old.datadir,
            "-b",
            old.bindir,
            "-U",
            SUPERUSER,
            "-o",
            preload,
            "-O",
            preload,
        ]
        new._run("pg_upgrade", *options, "--no-sync")
        new.start()
        with Session(new) as db:
            assert answers(db, method) == before
            db.copy_vectors(method, VECTORS[3000:], first_id=3000)
            db.execute(f"DELETE FROM {method} WHERE id < 500")
            db.execute(f"VACUUM {method}")
            assert db.value("SELECT annpg_verify(%s)", f"{method}_ann") == 0
            itself = f"SELECT id FROM {method} ORDER BY embedding <=> %s LIMIT 1"
            assert [db.value(itself, query) for query in QUERIES] == list(range(3000, 3020))
        new.check_log()
