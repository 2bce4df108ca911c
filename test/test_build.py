"""CREATE INDEX gives a complete index and a good graph, whatever the data and the resources."""

import numpy as np
import pytest
from helpers import clustered_vectors, distances, literal, raises_sqlstate
from soundness import VERIFY, embedded

OPERATORS = {"l2": "<->", "ip": "<#>", "cosine": "<=>", "l1": "<+>"}


def load(db, vectors):
    db.execute(f"CREATE TABLE items (id int, embedding vector({vectors.shape[1]}))")
    db.copy_vectors("items", vectors)


def create_index(
    db, definition="(embedding vector_l2_ops)", workers=0, memory="64MB", method="hnsw"
):
    """Build items_index, asking for that many workers, and return how many processes built it."""
    db.execute(f"ALTER TABLE items SET (parallel_workers = {workers})")
    db.execute("SET max_parallel_maintenance_workers = %s", workers)
    db.execute("SET maintenance_work_mem = %s", memory)
    db.execute("SET client_min_messages = debug1")
    db.execute(f"CREATE INDEX items_index ON items USING {method} {definition}")
    db.execute("RESET client_min_messages")
    (report,) = [notice for notice in db.connection.notices if "is built by" in notice]
    db.connection.notices.clear()
    assert db.value(VERIFY) == 0, "unreachable nodes"
    return int(report.split()[-2])


def search(db, query, limit, operator="<->", strategy="walk", where="true"):
    db.execute("SET enable_seqscan = off; SET annpg.strategy = %s", strategy)
    sql = f"SELECT id FROM items WHERE {where} ORDER BY embedding {operator} %s LIMIT %s"
    assert "items_index" in db.plan(sql, literal(query), limit)
    return db.column(sql, literal(query), limit)


def walk_recall(db, vectors, queries, operator="<->"):
    """Recall@10, where a row that ties with the tenth nearest counts as found."""
    hits = 0
    for query in queries:
        exact = distances(operator, vectors, query)
        tenth = np.partition(exact, 9)[9]
        hits += (exact[search(db, query, 10, operator)] <= tenth + 1e-6 * abs(tenth)).sum()
    return hits / (10 * len(queries))


def assert_holds_every_row(db, dimensions, operator="<->", where="true"):
    expected = db.column(f"SELECT id FROM items WHERE {where} ORDER BY id")
    found = search(db, np.ones(dimensions), len(expected) + 1, operator, "exhaustive", where)
    assert sorted(found) == expected


def check_build(db, points, metric="l2", options="", **resources):
    """Index all but 50 of the points, in their order, and search for those 50."""
    held_out = np.linspace(0, len(points) - 1, 50).astype(int)
    points = points.astype(np.float32)
    vectors = np.delete(points, held_out, axis=0)
    load(db, vectors)
    processes = create_index(db, f"(embedding vector_{metric}_ops) {options}", **resources)
    assert_holds_every_row(db, vectors.shape[1], OPERATORS[metric])
    assert walk_recall(db, vectors, points[held_out], OPERATORS[metric]) >= 0.95
    return processes


@pytest.mark.parametrize("workers", [0, 2])
@pytest.mark.parametrize("metric", OPERATORS)
def test_every_metric(db, method, metric, workers):
    points = embedded(np.random.default_rng(1), 6000, 40)
    assert check_build(db, points, metric, workers=workers, method=method) == 1 + workers


@pytest.mark.parametrize(
    "options",
    ["m = 8, ef_construction = 32", "m = 100, ef_construction = 1000", "quantizer = none"],
)
def test_options(db, options):
    check_build(db, embedded(np.random.default_rng(2), 3000, 40, 6), options=f"WITH ({options})")


def test_more_effort_buys_a_better_graph(db):
    points = np.random.default_rng(14).normal(size=(20300, 24)).astype(np.float32)
    load(db, points[300:])
    db.execute("SET hnsw.ef_search = 10")
    recalls = []
    for m, ef_construction in [(4, 16), (8, 16), (8, 200)]:
        options = f"m = {m}, ef_construction = {ef_construction}"
        create_index(db, f"(embedding vector_l2_ops) WITH ({options})")
        recalls.append(walk_recall(db, points[300:], points[:300]))
        db.execute("DROP INDEX items_index")
    assert min(np.diff(recalls)) > 0.02, recalls


@pytest.mark.parametrize("simd", ["portable", "avx2"])
def test_lesser_kernels(db, simd):
    db.execute("SET annpg.simd = %s", simd)
    check_build(db, embedded(np.random.default_rng(15), 4000, 40), workers=1)


def test_least_degree(db):
    load(db, clustered_vectors(3000, 8))
    create_index(db, "(embedding vector_l2_ops) WITH (m = 2, ef_construction = 4)")
    assert_holds_every_row(db, 8)


@pytest.mark.parametrize("rows", [1, 2, 17, 193, 385, 2049])
def test_few_rows(db, rows):
    vectors = clustered_vectors(rows, 40)
    load(db, vectors)
    create_index(db, workers=2)
    assert_holds_every_row(db, 40)
    assert search(db, vectors[-1], 1) == [rows - 1]


@pytest.mark.parametrize("contents", ["NULL", "'[0,0]'", "'[3e38,3e38]'"])
def test_no_row_has_a_point(db, contents):
    db.execute("CREATE TABLE items (id int, embedding vector(2))")
    db.execute(f"INSERT INTO items SELECT i, {contents} FROM generate_series(1, 1000) i")
    create_index(db, "(embedding vector_cosine_ops)", workers=1)
    db.execute("INSERT INTO items VALUES (0, '[1,2]')")
    assert_holds_every_row(db, 2, "<=>")


def test_empty_table_gives_only_the_metapage(db):
    db.execute("CREATE TABLE items (id int, embedding vector(3))")
    for _ in range(2):
        db.execute("CREATE INDEX items_index ON items USING hnsw (embedding vector_l2_ops)")
        size = "SELECT pg_relation_size('items_index') / current_setting('block_size')::int"
        assert db.value(size) == 1
        db.execute("DROP INDEX items_index")
        db.execute("INSERT INTO items VALUES (1, '[1,2,3]'); DELETE FROM items")


@pytest.mark.parametrize("quantizer", ["none", "sq8"])
@pytest.mark.parametrize("dimensions", [1, 2, 3])
def test_few_dimensions(db, dimensions, quantizer):
    points = np.random.default_rng(3).random((8000, dimensions))
    check_build(db, points, options=f"WITH (quantizer = {quantizer})")


def test_most_dimensions_in_least_memory(db):
    points = embedded(np.random.default_rng(4), 450, 16000, 5).round(1)
    check_build(db, points, memory="1MB")


@pytest.mark.parametrize("order", ["shuffled", "sorted"])
def test_separated_clusters(db, method, order):
    rng = np.random.default_rng(5)
    sizes = [4000, 2000, 1000] + [300] * 10
    labels = np.repeat(np.arange(len(sizes)), sizes)
    points = rng.normal(scale=1000, size=(len(sizes), 48))[labels] + embedded(rng, len(labels), 48)
    points = rng.permutation(points) if order == "shuffled" else points
    check_build(db, points, workers=1, method=method)


def test_mixed_scales(db):
    rng = np.random.default_rng(6)
    scales = [1e-6, 1e-3, 1, 1e3, 1e6]
    check_build(db, np.vstack([(embedded(rng, 1500, 40) + 20) * scale for scale in scales]))


def test_drifting_input(db):
    rng = np.random.default_rng(7)
    check_build(db, embedded(rng, 8000, 40) + np.arange(8000)[:, None] * rng.normal(size=40) / 10)


@pytest.mark.parametrize("shape", ["varied norms", "far from the origin"])
def test_unnormalised_inner_product(db, shape):
    rng = np.random.default_rng(8)
    points = embedded(rng, 6000, 40)
    if shape == "varied norms":
        check_build(db, points * rng.lognormal(0, 0.5, (6000, 1)), "ip")
    else:
        check_build(db, points + 100, "ip")


@pytest.mark.parametrize("workers", [0, 2])
def test_masses_of_duplicates(db, workers):
    """Copies share a node, so they neither crowd out the other rows nor take their space."""
    distinct = embedded(np.random.default_rng(9), 3000, 40).astype(np.float32)
    load(db, distinct)
    db.execute(
        "INSERT INTO items SELECT 3000 + i, embedding"
        " FROM items, generate_series(0, 49999) i WHERE id = 0"
    )
    db.execute("INSERT INTO items SELECT 60000 + id, embedding FROM items WHERE id % 10 = 5")
    create_index(db, workers=workers, memory="24MB" if workers else "1MB")

    assert_holds_every_row(db, 40)
    assert db.value("SELECT pg_relation_size('items_index')") < 60000 * 60
    assert sorted(search(db, distinct[15], 2)) == [15, 60015]
    assert sum(search(db, distinct[i], 1) == [i] for i in range(1, 3000, 10)) >= 297


def test_boilerplate_before_ordinary_rows(db, method):
    """Half of the rows are one vector in the midst of the others."""
    rng = np.random.default_rng(16)
    boilerplate = rng.uniform(-0.1, 0.1, (1, 16))
    ordinary = rng.uniform(-0.5, 0.5, (3000, 16))
    vectors = np.vstack([boilerplate.repeat(3000, axis=0), ordinary]).astype(np.float32)
    load(db, vectors)
    create_index(db, method=method)

    assert sum(search(db, vectors[i], 1) == [i] for i in range(3000, 6000, 10)) >= 297
    assert sorted(search(db, vectors[0], 3000, strategy="auto")) == list(range(3000))
    assert walk_recall(db, vectors, rng.uniform(-0.5, 0.5, (20, 16))) >= 0.95


@pytest.mark.parametrize("dimensions", [4, 500])
def test_distinct_vectors_with_one_point(db, dimensions):
    """Under cosine, no clustering can part vectors that differ only in length."""
    db.execute(f"CREATE TABLE items (id int, embedding vector({dimensions}))")
    db.execute(
        "INSERT INTO items SELECT i, array[i] || array_fill(0, array[%s])"
        " FROM generate_series(1, 5000) i",
        dimensions - 1,
    )
    create_index(db, "(embedding vector_cosine_ops)", memory="1MB")
    assert_holds_every_row(db, dimensions, "<=>")


def test_cluster_larger_than_memory(db):
    """Partitions are trained on a sample, and one that overflows is partitioned again."""
    rng = np.random.default_rng(10)
    scattered = rng.normal(scale=1e4, size=(150, 3000))
    check_build(db, np.vstack([embedded(rng, 2000, 3000, 6), scattered]).round(1), memory="1MB")


def test_key_columns_and_the_row_map(db):
    load(db, clustered_vectors(4000, 40))
    db.execute("INSERT INTO items SELECT id + 4000, embedding FROM items WHERE id < 1000")
    db.execute("INSERT INTO items SELECT i, NULL FROM generate_series(5000, 5999) i")
    db.execute("ALTER TABLE items ADD key int8, ADD other int")
    db.execute("UPDATE items SET key = nullif(id % 7, 0), other = id % 101")
    db.execute("CREATE INDEX ON items (other); ANALYZE items")
    create_index(db, "(embedding vector_l2_ops, key)", workers=2)
    db.execute("SET enable_sort = off")
    for where in ["key = 3", "key IS NULL", "other = 17"]:
        assert_holds_every_row(db, 40, where=where)


def test_inserts_follow_a_build(db):
    points = embedded(np.random.default_rng(11), 4050, 40).astype(np.float32)
    load(db, points[:3000])
    create_index(db, workers=1)
    db.copy_vectors("items", points[3000:4000], first_id=3000)
    assert_holds_every_row(db, 40)
    assert walk_recall(db, points[:4000], points[4000:]) >= 0.95


def test_no_free_worker(db):
    db.execute("SET max_parallel_workers = 0")
    assert check_build(db, embedded(np.random.default_rng(12), 3000, 40), workers=2) == 1


def test_workers_are_planned_by_the_vectors(db):
    load(db, clustered_vectors(1500, 800))
    assert db.value("SELECT pg_relation_size('items')") < 200_000
    db.execute("SET client_min_messages = debug1")
    db.execute("CREATE INDEX ON items USING hnsw (embedding vector_l2_ops)")
    assert any("built by 3 processes" in notice for notice in db.connection.notices)


def test_temporary_table_is_built_alone(db):
    db.execute("SET search_path = pg_temp, public")
    assert check_build(db, embedded(np.random.default_rng(13), 3000, 40), workers=2) == 1


@pytest.mark.parametrize(("safety", "processes"), [("SAFE", 3), ("UNSAFE", 1)])
@pytest.mark.parametrize(
    "definition",
    [
        "((same(embedding)::vector(8)) vector_l2_ops)",
        "(embedding vector_l2_ops) WHERE same(id) > 9",
    ],
)
def test_parallel_safety_of_expressions(db, definition, safety, processes):
    load(db, clustered_vectors(100, 8))
    db.execute(
        "CREATE FUNCTION same(x anyelement) RETURNS anyelement"
        f" IMMUTABLE PARALLEL {safety} LANGUAGE plpgsql AS 'BEGIN RETURN x; END'"
    )
    assert create_index(db, definition, workers=2) == processes
    rows = db.value("SELECT reltuples FROM pg_class WHERE relname = 'items_index'")
    assert rows == (90 if "WHERE" in definition else 100)


def test_error_in_any_process_ends_the_build(db):
    db.execute("CREATE TABLE items (id int, embedding vector)")
    db.copy_vectors("items", clustered_vectors(3000, 8))
    db.execute("INSERT INTO items VALUES (3000, '[1,2]')")
    with raises_sqlstate("22000", "dimensions"):
        create_index(db, "((embedding::vector(8)) vector_l2_ops)", workers=2)


def test_options_that_no_rebuild_could_use_are_refused_at_once(db):
    db.execute("CREATE TABLE items (embedding vector(3))")
    db.execute("CREATE INDEX ann ON items USING hnsw (embedding vector_l2_ops)")
    with raises_sqlstate("22023", "at least 2 . m"):
        db.execute("ALTER INDEX ann SET (m = 64)")
