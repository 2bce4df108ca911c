"""annpg_index_info(), annpg_recall() and the statistics views."""

import numpy as np
import pytest
from helpers import Session, clustered_vectors, literal, nearest, raises_sqlstate, recall

CURRENT = "SELECT recall FROM annpg_recall(%s, %s, %s) WHERE is_current"


def load(db, vectors):
    db.execute(f"CREATE TABLE items (id int, embedding vector({vectors.shape[1]}))")
    db.copy_vectors("items", vectors)


def info(db, index="ann"):
    return db.value("SELECT to_jsonb(annpg_index_info(%s))", index)


def scans(db, index):
    db.execute("SELECT pg_stat_force_next_flush()")
    return db.value("SELECT idx_scan FROM pg_stat_user_indexes WHERE indexrelname = %s", index)


@pytest.fixture
def items(db):
    load(db, clustered_vectors(300, 8))
    db.execute("CREATE INDEX ann ON items USING hnsw (embedding vector_l2_ops)")


@pytest.fixture
def reader(db):
    """An ordinary role. Roles outlive the database, so it is named after that."""
    name = f"{db.dbname}_reader"
    db.execute(f"CREATE ROLE {name}")
    return name


@pytest.mark.parametrize("built", [True, False], ids=["built", "inserted"])
def test_info_counts_rows_and_bytes(db, method, built):
    create = f"CREATE INDEX ann ON items USING {method} (embedding vector_cosine_ops)"
    db.execute("CREATE TABLE items (id int, embedding vector(200))")
    if not built:
        db.execute(create + " WITH (quantizer = sq8)")
    db.copy_vectors("items", clustered_vectors(1000, 200))
    db.execute("INSERT INTO items SELECT -id, embedding FROM items WHERE id BETWEEN 1 AND 30")
    db.execute("INSERT INTO items VALUES (0, NULL), (0, array_fill(0, '{200}'))")
    if built:
        db.execute(create + " WITH (quantizer = sq8)")

    found = info(db)
    expected = {"access_method": method, "dimensions": 200, "quantizer": "sq8", "rows": 1032}
    expected |= {"nodes": 1000, "tombstones": 0, "free_slots": 0, "reclaimable_share": 0}
    assert {name: found[name] for name in expected} == expected
    assert found["total_bytes"] == db.value("SELECT pg_relation_size('ann')")
    assert 200 * 1000 < found["code_bytes"] < 300 * 1000
    assert found["link_bytes"] > 4 * found["degree"] * 1000
    assert min(found["row_bytes"], found["overflow_bytes"], found["tid_map_bytes"]) > 0
    assert 0 < found["other_bytes"] < 10 * 8192


def test_info_shows_steering_codes(db):
    load(db, clustered_vectors(2000, 512))
    db.execute("CREATE INDEX ann ON items USING diskann (embedding) WITH (quantizer = binary)")
    found = info(db)
    assert found["quantizer"] == "binary"
    assert 2000 * 512 / 8 < found["steering_bytes"] < 2000 * 512 / 4
    assert 0 < found["other_bytes"] < 10 * 8192
    ladder = db.execute(
        "SELECT setting, beam::text FROM annpg_recall('ann', 5, 5) WHERE is_current"
    )
    setting = "diskann.query_search_list_size"
    assert ladder == [(setting, db.value(f"SHOW {setting}"))]


def test_info_counts_pages_under_a_deep_directory(db):
    """Each directory page covers about 2,000 keys, of which a family has one in sixteen."""
    db.execute("CREATE TABLE items (id int, embedding vector(2000))")
    db.execute(
        "CREATE INDEX ann ON items USING hnsw (embedding vector_l2_ops) WITH (quantizer = none)"
    )
    db.copy_vectors("items", clustered_vectors(200, 2000))
    assert info(db)["code_bytes"] == 200 * 8192


@pytest.mark.parametrize("copies", [1, 100], ids=["distinct", "twins"])
def test_reclaimable_share_predicts_a_rebuild(db, method, copies):
    load(db, np.tile(clustered_vectors(10_000 // copies, 64), (copies, 1)))
    db.execute(f"CREATE INDEX ann ON items USING {method} (embedding vector_l2_ops)")
    db.execute("DELETE FROM items WHERE id >= 4000")
    assert info(db)["rows"] == 10_000
    db.execute("VACUUM items")

    before = info(db)
    assert before["rows"] == 4000
    assert before["free_slots"] + before["tombstones"] == (6000 if copies == 1 else 0)
    db.execute("REINDEX INDEX ann")
    after = info(db)
    saved = 1 - after["total_bytes"] / before["total_bytes"]
    assert saved - 0.1 < before["reclaimable_share"] < saved + 0.02
    assert after["reclaimable_share"] == 0


def test_recall_agrees_with_held_out_queries(db):
    """A poor graph on hard data, so that there is something to measure."""
    vectors = np.random.default_rng(1).normal(size=(7000, 24)).astype(np.float32)
    base, queries = vectors[:6000], vectors[6000:]
    load(db, base)
    db.execute("CREATE INDEX ann ON items USING hnsw (embedding vector_l2_ops) WITH (m = 4)")
    db.execute("SET annpg.strategy = walk; SET hnsw.ef_search = 10")
    search = "SELECT id FROM items ORDER BY embedding <-> %s LIMIT 10"
    truths = [nearest("<->", base, query, 10) for query in queries]

    ladder = db.execute("SELECT * FROM annpg_recall('ann', samples => 1000)")
    assert [row[:3] for row in ladder] == [
        ("hnsw.ef_search", beam, beam == 10) for beam in (2, 5, 10, 20, 40, 80)
    ]
    assert db.value("SHOW hnsw.ef_search") == "10"
    assert db.value("SHOW enable_seqscan") == "on"
    assert ladder[0][3] < 0.9 < ladder[-1][3]
    for _, beam, _, measured, margin, latency in ladder[2::2]:
        db.execute("SET hnsw.ef_search = %s", beam)
        answers = [db.column(search, literal(query)) for query in queries]
        shares = [recall(*pair) for pair in zip(answers, truths, strict=True)]
        # The hole that a sample leaves in the graph adds to the misses of a narrow search.
        held_out = np.mean(shares)
        assert held_out - max(0.02, 0.15 * (1 - held_out)) < measured < held_out + 0.02
        assert margin == pytest.approx(2 * np.std(shares) / np.sqrt(1000), rel=0.2, abs=0.001)
        assert latency > 0


def test_a_sample_is_not_its_own_neighbour(db):
    """Counting it, or following its edges, would double the recall of this graph at k = 1."""
    vectors = np.random.default_rng(2).normal(size=(2000, 32)).astype(np.float32)
    base, queries = vectors[:1000], vectors[1000:]
    db.execute("CREATE TABLE items (id int, embedding vector(32)) WITH (fillfactor = 40)")
    db.copy_vectors("items", base)
    db.execute("CREATE INDEX ann ON items USING hnsw (embedding vector_l2_ops) WITH (m = 2)")
    db.execute("SET annpg.strategy = walk; SET hnsw.ef_search = 10")
    search = "SELECT id FROM items ORDER BY embedding <-> %s LIMIT 1"
    held_out = np.mean(
        [db.column(search, literal(q)) == nearest("<->", base, q, 1) for q in queries]
    )
    measured = db.value(CURRENT, "ann", 1, 1000)
    assert measured == pytest.approx(held_out, abs=0.08)

    db.execute("UPDATE items SET id = -id")  # HOT, so the index has the old TIDs
    assert db.value(CURRENT, "ann", 1, 1000) == measured


def test_ladder_keeps_to_the_range_of_the_setting(db, items):
    for current, beams in ((1, [1, 2, 4, 8]), (1000, [250, 500, 1000])):
        db.execute("SET hnsw.ef_search = %s", current)
        assert db.column("SELECT beam FROM annpg_recall('ann', samples => 1)") == beams
    assert db.column("SELECT DISTINCT margin FROM annpg_recall('ann', samples => 1)") == [None]


@pytest.mark.parametrize(
    "definition",
    [
        "(embedding vector_ip_ops)",
        "(embedding vector_cosine_ops, id)",
        "(embedding vector_l1_ops) WHERE id % 3 = 0 AND id > 7",
        "((subvector(embedding, 1, 3)::vector(3)) vector_l2_ops)",
    ],
)
def test_an_exhaustive_search_has_full_recall(db, method, items, definition):
    """Ties, NULLs and NaNs are no misses, and the index measured is the one named."""
    db.execute("INSERT INTO items SELECT i, NULL FROM generate_series(1, 50) i")
    db.execute("INSERT INTO items SELECT i, '[0,0,0,0,0,0,0,0]' FROM generate_series(1, 50) i")
    db.execute("INSERT INTO items SELECT i, '[1,1,1,1,1,1,1,1]' FROM generate_series(1, 50) i")
    for name in ("earlier", "named", "later"):
        db.execute(f"CREATE INDEX {name} ON items USING {method} {definition}")
    db.execute("SET annpg.strategy = exhaustive; SET enable_indexscan = off")
    assert db.value(CURRENT, "named", 10, 30) == 1
    assert db.value(CURRENT, "named", 1000, 5) == 1
    assert scans(db, "named") > 0
    assert [scans(db, name) for name in ("ann", "earlier", "later")] == [0, 0, 0]


def test_every_operator_class_can_be_measured(db):
    load(db, clustered_vectors(200, 40))
    classes = db.execute("""
        SELECT amname, opcname, typname
        FROM pg_opclass JOIN pg_am a ON a.oid = opcmethod JOIN pg_type t ON t.oid = opcintype
        WHERE a.oid >= 16384 AND typname IN ('vector', 'halfvec', 'sparsevec', 'bit')""")
    assert len(classes) > 20
    db.execute("SET annpg.strategy = exhaustive")
    for method, name, type in classes:
        value = "binary_quantize(embedding)" if type == "bit" else "embedding"
        db.execute(f"CREATE INDEX ann ON items USING {method} (({value}::{type}(40)) {name})")
        assert db.value(CURRENT, "ann", 5, 5) == 1, (method, name)
        found = info(db)
        assert (found["access_method"], found["dimensions"], found["rows"]) == (method, 40, 200)
        assert found["quantizer"] not in ("", "auto")
        db.execute("DROP INDEX ann")


def test_odd_names_and_partitions(db):
    db.execute('CREATE SCHEMA "a b"; ALTER EXTENSION annpg SET SCHEMA "a b"')
    db.execute('CREATE TABLE "t;" (id int, "order" "a b".vector(2)) PARTITION BY HASH (id)')
    for i in range(2):
        db.execute(
            f'CREATE TABLE p{i} PARTITION OF "t;" FOR VALUES WITH (MODULUS 2, REMAINDER {i})'
        )
    db.execute('INSERT INTO "t;" SELECT i, ARRAY[i, i * i] FROM generate_series(1, 100) i')
    db.execute('CREATE INDEX ann ON "t;" USING hnsw ("order" "a b".vector_l2_ops)')
    assert db.column("SELECT DISTINCT recall FROM \"a b\".annpg_recall('ann', 5, 20)") == [1]
    assert min(scans(db, "p0_order_idx"), scans(db, "p1_order_idx")) > 0
    with raises_sqlstate("42809", "partitioned"):
        db.execute("SELECT \"a b\".annpg_index_info('ann')")


def test_bad_arguments(db, items):
    db.execute("CREATE INDEX tree ON items (id)")
    for function in ("annpg_index_info", "annpg_recall"):
        for relation in ("'items'", "'tree'", "0"):
            with raises_sqlstate("42809"):
                db.execute(f"SELECT {function}({relation})")
    for arguments in ("0, 1", "1001, 1", "1, 0", "1, 1001"):
        with raises_sqlstate("22023"):
            db.execute(f"SELECT annpg_recall('ann', {arguments})")
    db.execute("DELETE FROM items WHERE id > 0")
    with raises_sqlstate("55000", "too few"):
        db.execute("SELECT annpg_recall('ann')")

    with db.another() as other:
        other.execute("CREATE TEMP TABLE t (v vector(2))")
        other.execute("CREATE INDEX private ON t USING hnsw (v vector_l2_ops)")
        with raises_sqlstate("0A000"):
            db.execute("SELECT annpg_index_info(oid) FROM pg_class WHERE relname = 'private'")
        assert db.execute("TABLE annpg_compaction_candidates") == []


def test_privileges(db, items, reader):
    db.execute("DELETE FROM items WHERE id > 100")
    db.execute("VACUUM items")
    listed = "SELECT index_name::text FROM annpg_compaction_candidates"
    db.execute(f"SET ROLE {reader}")
    assert db.column(listed) == []
    for function in ("annpg_index_info", "annpg_recall"):
        with raises_sqlstate("42501"):
            db.execute(f"SELECT {function}('ann')")

    db.execute(f"RESET ROLE; GRANT pg_monitor TO {reader}; SET ROLE {reader}")
    assert (info(db)["rows"], db.column(listed)) == (101, ["ann"])
    with raises_sqlstate("42501"):
        db.execute("SELECT annpg_recall('ann')")

    db.execute(f"RESET ROLE; REVOKE pg_monitor FROM {reader}; GRANT SELECT ON items TO {reader}")
    db.execute(f"SET ROLE {reader}")
    assert (info(db)["rows"], db.column(listed)) == (101, ["ann"])
    assert db.value(CURRENT, "ann", 10, 10) == 1
    assert db.value("SELECT current_user") == reader


def test_row_security(db, items, reader):
    db.execute(f"GRANT SELECT ON items TO {reader}; ALTER TABLE items ENABLE ROW LEVEL SECURITY")
    db.execute("CREATE POLICY few ON items USING (id < current_setting('app.rows')::int)")
    db.execute(f"SET ROLE {reader}; SET app.rows = 1")
    with raises_sqlstate("42501"):
        info(db)
    with raises_sqlstate("55000", "too few"):
        db.execute("SELECT annpg_recall('ann')")
    db.execute("SET app.rows = 40")
    assert db.value(CURRENT, "ann", 10, 100) == 1


def test_index_expressions_run_as_their_owner(db, items, reader):
    db.execute("""
        CREATE FUNCTION checked(v vector) RETURNS vector IMMUTABLE LANGUAGE plpgsql
        AS $$ BEGIN ASSERT current_user <> 'postgres'; RETURN v; END $$""")
    db.execute(f"ALTER TABLE items OWNER TO {reader}")
    db.execute("ALTER TABLE items ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY")
    db.execute("CREATE INDEX f ON items USING hnsw ((checked(embedding)::vector(8)) vector_l2_ops)")
    assert db.value(CURRENT, "f", 5, 5) == 1


@pytest.mark.parametrize("custom_scan", ["on", "off"])
def test_scans_are_counted(db, items, custom_scan):
    db.execute("SET enable_seqscan = off; SET annpg.enable_custom_scan = %s", custom_scan)
    for _ in range(3):
        db.execute("SELECT id FROM items ORDER BY embedding <-> '[1,1,1,1,1,1,1,1]' LIMIT 5")
    assert scans(db, "ann") == 3
    assert db.execute("SELECT idx_tup_read, idx_tup_fetch FROM pg_stat_user_indexes") == [(15, 15)]


def test_on_a_standby(new_server):
    primary = new_server()
    with Session(primary) as db:
        load(db, clustered_vectors(300, 8))
        db.execute("CREATE INDEX ann ON items USING hnsw (embedding vector_l2_ops)")
        db.execute("CREATE UNLOGGED TABLE scratch AS TABLE items")
        db.execute("CREATE INDEX unlogged ON scratch USING hnsw (embedding vector_l2_ops)")
        expected = info(db)
    with Session(new_server(standby_of=primary)) as db:
        assert info(db) == expected
        assert db.value(CURRENT, "ann", 10, 20) > 0.95
        assert db.execute("TABLE annpg_compaction_candidates") == []
        with raises_sqlstate("0A000"):
            info(db, "unlogged")
