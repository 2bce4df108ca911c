"""More than one server: replicas, postgres_fdw shards and logical replication."""

from contextlib import ExitStack

import numpy as np
import pytest
from helpers import Session, clustered_vectors, distances, literal, nearest, recall

from examples.scale_out.__main__ import set_up
from scripts.cluster import wait_until

# Enough that a shard finds a walk cheaper than scoring every code.
VECTORS = clustered_vectors(40_020, 32)
BASE, QUERIES = VECTORS[:40_000], VECTORS[40_000:]
SEARCH = "SELECT id FROM items ORDER BY embedding <-> %s LIMIT 10"


def mean_recall(db, vectors):
    answers = [db.column(SEARCH, literal(query)) for query in QUERIES]
    truths = [nearest("<->", vectors, query, 10) for query in QUERIES]
    return np.mean([recall(*pair) for pair in zip(answers, truths, strict=True)])


@pytest.fixture(scope="module")
def sharded(installation):
    """The example's coordinator, and its shards, which log the plans that they run."""
    explain = {"session_preload_libraries": "auto_explain", "auto_explain.log_min_duration": 0}
    explain |= {"auto_explain.log_analyze": "on", "auto_explain.log_timing": "off"}
    with ExitStack() as stack:
        coordinator = stack.enter_context(installation.cluster())
        shards = [stack.enter_context(installation.cluster(explain)) for _ in range(2)]
        set_up(coordinator, shards)
        db = stack.enter_context(Session(coordinator))
        db.execute("CREATE TABLE source (id int, embedding vector(32))")
        db.copy_vectors("source", BASE)
        index = shards[0].psql("SELECT pg_get_indexdef('items_ann'::regclass)")
        for shard in shards:
            shard.psql("DROP INDEX items_ann")  # a build is quicker than inserts
        db.execute("INSERT INTO items SELECT id, id % 10, embedding FROM source; ANALYZE items")
        for shard in shards:
            shard.psql(f"{index}; ANALYZE items")
        yield db, shards
        for server in (coordinator, *shards):
            server.check_log()


@pytest.mark.parametrize(("k", "categories"), [(1, 10), (10, 10), (10, 7), (10, 1), (200, 10)])
def test_shards_search_their_indexes(sharded, k, categories):
    db, shards = sharded
    marks = [len(shard.log()) for shard in shards]
    passing = np.flatnonzero(np.arange(len(BASE)) % 10 < categories)
    search = "SELECT id, embedding <-> %s FROM items WHERE category < %s ORDER BY 2 LIMIT %s"
    shares = []
    for query in QUERIES:
        ids, found = zip(*db.execute(search, literal(query), categories, k), strict=True)
        assert len(set(ids)) == k and set(ids) <= set(passing) and list(found) == sorted(found)
        assert found == pytest.approx(distances("<->", BASE[list(ids)], query), rel=1e-5)
        shares.append(recall(ids, passing[nearest("<->", BASE[passing], query, k)]))
    assert np.mean(shares) >= 0.98

    for shard, mark in zip(shards, marks, strict=True):
        plans = shard.log()[mark:]
        assert plans.count("ANN Index Scan") == len(QUERIES)
        assert plans.count(f"WHERE ((category < {categories})) ORDER BY") == len(QUERIES)


def test_shards_walk_for_a_prepared_query(sharded):
    db, shards = sharded
    mark = len(shards[0].log())
    db.execute("SET plan_cache_mode = force_generic_plan")
    db.execute("PREPARE search(vector) AS " + SEARCH % "$1")
    found = db.column("EXECUTE search(%s)", literal(QUERIES[0]))
    assert recall(found, nearest("<->", BASE, QUERIES[0], 10)) >= 0.9
    plan = shards[0].log()[mark:]
    assert "ANN Index Scan" in plan and "walk" in plan and "exhaustive" not in plan


def test_replica_answers_as_the_primary_does(new_server, method):
    primary = new_server()
    replica = new_server(standby_of=primary)
    with Session(primary) as db, Session(replica) as reader:
        db.execute("CREATE TABLE items (id int, embedding vector(32))")
        db.copy_vectors("items", BASE[:3500])
        db.execute(f"CREATE INDEX ON items USING {method} (embedding vector_l2_ops)")
        db.copy_vectors("items", BASE[3500:4000], first_id=3500)
        db.execute("ANALYZE items")
        replica.catch_up()
        assert "ANN Index Scan" in reader.plan(SEARCH, literal(QUERIES[0]))
        for query in map(literal, QUERIES):
            assert reader.column(SEARCH, query) == db.column(SEARCH, query)
        assert mean_recall(reader, BASE[:4000]) >= 0.95


@pytest.mark.parametrize(("binary", "identity"), [("false", "DEFAULT"), ("true", "FULL")])
def test_subscriber_keeps_an_index_of_its_own(new_server, binary, identity):
    publisher = new_server({"wal_level": "logical"})
    with Session(publisher) as source, Session(new_server()) as db:
        key = "PRIMARY KEY" if identity == "DEFAULT" else ""
        for session in (source, db):
            session.execute(f"CREATE TABLE items (id int {key}, embedding vector(32))")
            session.execute(f"ALTER TABLE items REPLICA IDENTITY {identity}")
        db.execute("CREATE INDEX ann ON items USING hnsw (embedding vector_l2_ops, id)")
        source.copy_vectors("items", BASE[:1000])
        source.execute("CREATE PUBLICATION vectors FOR TABLE items")
        subscribe = "CREATE SUBSCRIPTION vectors CONNECTION %s PUBLICATION vectors"
        db.execute(f"{subscribe} WITH (binary = {binary})", publisher.dsn())
        wait_until(lambda: db.value("SELECT count(*) FROM items") == 1000, "the first copy")

        expected = BASE[:1400].copy()
        expected[: len(QUERIES)] = QUERIES
        source.copy_vectors("items", BASE[1000:1500], first_id=1000)
        for id, vector in enumerate(QUERIES):
            source.execute("UPDATE items SET embedding = %s WHERE id = %s", literal(vector), id)
        source.execute("DELETE FROM items WHERE id >= 1400")
        table = "SELECT id, embedding FROM items ORDER BY id"
        wait_until(lambda: db.execute(table) == source.execute(table), "the changes")

        db.execute("SET enable_seqscan = off; SET annpg.strategy = walk")
        assert mean_recall(db, expected) >= 0.95
        assert db.value("SELECT annpg_verify('ann')") == 0
