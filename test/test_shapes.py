"""The shapes of query that applications send."""

import psycopg2.errors
import pytest
from exact import (
    CUSTOM_MODES,
    INDEXED,
    MODES,
    Judge,
    ann_scan,
    ann_scans,
    buffers,
    create_index,
    create_items,
    exact_rows,
    indexes_ordered_by,
    nearest_sql,
    settings,
)

ROWS = 2000
WALK = MODES["walk"]


@pytest.fixture
def queries(db, method):
    """A table with an index for cosine distance, and vectors to search it for."""
    queries = create_items(db, ROWS, [("shelf int", "id % 20")])
    create_index(db, method, "<=>", ["shelf"])
    return queries


def cosine_sql(query, where="true", source="items"):
    return nearest_sql(query, where, "<=>", source)


def add_rows_without_distance(db):
    db.execute(
        "INSERT INTO items SELECT -n, n, CASE WHEN n > 3 THEN array_fill(0, '{12}')::vector END"
        " FROM generate_series(1, 6) n"
    )


def test_thresholds(db, queries):
    add_rows_without_distance(db)
    with Judge(db) as judge:
        for query in queries[:2]:
            distance = f"(embedding <=> {query})"
            radius = exact_rows(db, cosine_sql(query))[40][1]
            for where in [
                f"{distance} < {radius}",
                f"{radius} >= {distance}",
                f"1 - {distance} > {1 - radius}",  # which NaN is
                f"{distance} BETWEEN {radius} AND 0.5",
                f"{distance} > 1",
                f"{distance} < -1",
                f"{distance} < NULL",
                f"{distance} < 'NaN'",
                f"{distance} < (SELECT {radius}::float8) AND shelf < 10",
                f"{distance} < 0.05 * shelf",
                f"({distance} < {radius} OR shelf = 4)",
                f"embedding <=> {queries[4]} < 0.9",
            ]:
                judge.check(cosine_sql(query, where), 25, indexed=False)


def test_threshold_keeps_the_row_on_it(db, queries):
    with Judge(db) as judge:
        for _, radius in exact_rows(db, cosine_sql(queries[0]))[:10]:
            where = f"embedding <=> {queries[0]} <= '{radius!r}'"
            assert judge.check(cosine_sql(queries[0], where), 20, indexed=False)[-1][1] == radius


@pytest.mark.parametrize("plan_cache_mode", ["force_generic_plan", "force_custom_plan"])
def test_threshold_ends_the_search(db, queries, plan_cache_mode):
    query = queries[0]
    db.execute(
        "PREPARE within (vector, vector, float8) AS SELECT id, embedding <=> $1 AS d FROM items"
        " WHERE embedding <=> $2 < $3 ORDER BY d LIMIT 100"
    )
    with settings(db, {**WALK, "plan_cache_mode": plan_cache_mode}), Judge(db) as judge:
        unmet = f"EXECUTE within ({query}, {query}, 0.0001)"
        assert ann_scan(db, unmet)["Rows Reranked"] == 0
        assert buffers(db, unmet) <= 3 * buffers(db, cosine_sql(query) + " LIMIT 10")
        assert db.execute("EXECUTE within (NULL, NULL, 1)") == []

        # One plan serves the same vector bound twice, and two different ones.
        for other, radius in [(query, 0.15), (queries[1], 1.0)]:
            truth = exact_rows(db, cosine_sql(query, f"embedding <=> {other} < {radius}"))
            assert truth
            judge.compare(db.execute(f"EXECUTE within ({query}, {other}, {radius})"), truth, 100)


def test_threshold_on_a_null_vector_reads_no_row(db, queries):
    sql = cosine_sql("(SELECT NULL::vector)", "embedding <=> (SELECT NULL::vector) < 1")
    shared = (
        "SELECT s.* FROM (SELECT NULL::vector AS q OFFSET 0) o,"
        f" LATERAL ({cosine_sql('q', 'embedding <=> q < 1')} LIMIT 5) s"
    )
    with settings(db, INDEXED):
        assert db.execute(sql + " LIMIT 5") == []
        assert ann_scan(db, shared)["Rows Rejected"] == 0


def test_similarity_orders(db, method, queries):
    add_rows_without_distance(db)
    db.execute(f"CREATE INDEX ON items USING {method} (embedding vector_ip_ops)")
    q = queries[0]
    with Judge(db) as judge:
        for expression, direction in [
            (f"1 - (embedding <=> {q})", "DESC"),
            (f"1 - (embedding <=> {q})", "DESC NULLS LAST"),
            (f"embedding <=> {q}", "NULLS FIRST"),
            (f"-(embedding <=> {q})", "DESC"),
            (f"(2 - (embedding <=> {q})) / 2", "DESC"),
            (f"100 * (1 - ({q} <=> embedding))", "DESC"),
            (f"cosine_distance(embedding, {q})", "ASC"),
            (f"(embedding <#> {q}) * -1", "DESC"),
            (f"1 + (embedding <#> {q})", "ASC"),
            (f"inner_product(embedding, {q})", "DESC"),
        ]:
            sql = f"SELECT id, {expression} AS score FROM items ORDER BY score {direction}"
            judge.check(sql, 20, modes=CUSTOM_MODES)
            judge.check(sql, None, modes=["walk"])
        scores = f"SELECT id, 1 - (embedding <=> {q}) AS score FROM items"
        judge.check(
            f"SELECT * FROM ({scores}) s WHERE score > 0.5 ORDER BY score DESC", modes=CUSTOM_MODES
        )


def test_other_orders_get_no_index(db, queries):
    q = queries[0]
    with settings(db, INDEXED):
        for order in [
            f"embedding <=> {q} DESC",
            f"1 - (embedding <=> {q})",
            f"(embedding <=> {q}) + 0",
            f"(embedding <=> {q}) * 0",
            f"(embedding <=> {q}) + shelf",
            f"(embedding <=> {q}) + random()",
            f"1 / (embedding <=> {q})",
            f"embedding <-> {q}",
            "embedding <=> embedding",
            f"shelf, embedding <=> {q}",
        ]:
            assert not indexes_ordered_by(db, f"SELECT id FROM items ORDER BY {order} LIMIT 5")


def test_function_forms(db, method):
    (query, *_) = create_items(db, ROWS)
    with Judge(db) as judge:
        for operator, function in [("<->", "l2_distance"), ("<+>", "l1_distance")]:
            create_index(db, method, operator)
            sql = f"SELECT id, {function}({query}, embedding) FROM items ORDER BY "
            judge.check(sql + "2", modes=CUSTOM_MODES)
            judge.check(sql + f"embedding {operator} {query}")
            db.execute("DROP INDEX ann")


def test_ties(db, queries):
    db.execute(
        "INSERT INTO items SELECT id + 10000 * n, n, embedding FROM items, unnest('{1,2}'::int[]) n"
    )
    db.execute("ANALYZE items")
    with Judge(db) as judge:
        for query in queries:
            sql = f"SELECT id, embedding <=> {query} AS d, id FROM items ORDER BY d, id"
            judge.check(sql, 10, modes=CUSTOM_MODES)
            judge.check(sql + " DESC", 11, 3, modes=CUSTOM_MODES)
            with settings(db, WALK):
                rows = db.execute(cosine_sql(query) + " FETCH FIRST 10 ROWS WITH TIES")
            judge.compare(rows, exact_rows(db, cosine_sql(query)), 12)


def test_pages(db, queries):
    query = queries[0]
    sql = f"SELECT id, embedding <=> {query} AS d, id FROM items WHERE {{}} ORDER BY d, id"
    with Judge(db) as judge:
        for offset in (10, 100, ROWS - 5, ROWS + 5):
            judge.check(cosine_sql(query), 10, offset, modes=CUSTOM_MODES, indexed=False)
        after = "true"
        for _ in range(4):
            id, distance, _ = judge.check(sql.format(after), 30, modes=CUSTOM_MODES)[29]
            after = f"(embedding <=> {query}, id) > ('{distance!r}', {id})"


def test_limit_in_a_generic_plan(db, queries):
    db.execute("SET plan_cache_mode = force_generic_plan")
    db.execute(f"PREPARE page (vector, int, int) AS {cosine_sql('$1')} LIMIT $2 OFFSET $3")
    truth = exact_rows(db, cosine_sql(queries[0]))
    with Judge(db) as judge:
        for mode in CUSTOM_MODES:
            for limit, offset in [(1, 0), (300, 0), (0, 0), (10, 50), (None, 0), (ROWS + 1, 0)]:
                sql = f"EXECUTE page ({queries[0]}, {'NULL' if limit is None else limit}, {offset})"
                with settings(db, MODES[mode]):
                    assert ann_scans(db, sql)
                    judge.compare(db.execute(sql), truth, limit, offset, mode, label=sql)
    with settings(db, WALK):
        assert ann_scan(db, f"EXECUTE page ({queries[0]}, 5, NULL)")["Strategy"] == "walk"
        assert ann_scan(db, f"EXECUTE page ({queries[0]}, NULL, 0)")["Strategy"] == "exhaustive"


def test_joins(db, queries):
    db.execute(
        "CREATE TABLE shelves AS SELECT n AS shelf, n % 3 = 0 AS open FROM generate_series(0, 19) n"
    )
    db.execute("CREATE TABLE picks AS SELECT n * 199 AS id FROM generate_series(1, 10) n")
    db.execute("CREATE INDEX ON picks (id); ANALYZE shelves, picks")
    with Judge(db) as judge:
        for query in queries[:3]:
            for source, where in [
                ("items JOIN shelves USING (shelf)", "open"),
                ("items JOIN shelves USING (shelf)", "shelves.shelf = 7"),
                ("items LEFT JOIN picks USING (id)", "true"),
                ("items JOIN picks USING (id)", "true"),  # exactly ten rows
                ("items", "id IN (SELECT id FROM picks)"),
                ("items", "id NOT IN (SELECT id FROM picks)"),
                ("items i", "EXISTS (SELECT FROM shelves s WHERE s.shelf = i.shelf AND open)"),
                ("items i", "NOT EXISTS (SELECT FROM shelves s WHERE s.shelf = i.shelf AND open)"),
                ("items i", "(SELECT open FROM shelves s WHERE s.shelf = i.shelf)"),
            ]:
                judge.check(cosine_sql(query, where, source), modes=CUSTOM_MODES[1:])
                judge.check(cosine_sql(query, where, source), modes=["default"], indexed=False)


def test_no_walk_where_a_missed_row_would_change_another(db, queries):
    distance = f"embedding <=> {queries[0]}"
    db.execute("CREATE TABLE wanted AS SELECT id FROM items; ANALYZE wanted")
    for sql in [
        f"SELECT min({distance}) FROM items",
        f"SELECT max(1 - ({distance})) FROM items WHERE shelf = 3",
        f"SELECT id, {distance} AS d FROM wanted LEFT JOIN items USING (id) ORDER BY d LIMIT 5",
        f"SELECT id, {distance} AS d FROM wanted FULL JOIN items USING (id) ORDER BY d LIMIT 5",
        f"SELECT {distance} AS d, count(*) FROM items GROUP BY d ORDER BY d LIMIT 5",
        f"SELECT count(*) OVER (ORDER BY {distance}) FROM items LIMIT 5",
        f"SELECT count(*) FROM ({cosine_sql(queries[0])}) s LIMIT 5",
        f"SELECT id, count(*) OVER () FROM ({cosine_sql(queries[0])}) s LIMIT 5",
    ]:
        # From 16 on, a column that a join may make NULL is not the table's own to the planner.
        offered = " JOIN " not in sql or db.connection.server_version < 160000
        with settings(db, WALK):
            strategies = {scan["Strategy"] for scan in ann_scans(db, sql)}
            assert strategies == ({"exhaustive"} if offered else set()), sql
            assert db.execute(sql) == exact_rows(db, sql)


def test_limit_outside_the_order(db, queries):
    distance = f"embedding <=> {queries[0]}"
    db.execute(f"CREATE VIEW nearest AS {cosine_sql(queries[0])}")
    ranked = f"SELECT id, {distance}, rank() OVER (ORDER BY {distance}) FROM items ORDER BY 2"
    truth = exact_rows(db, cosine_sql(queries[0]))
    with settings(db, WALK), Judge(db) as judge:
        for sql in ("SELECT * FROM nearest LIMIT 20", ranked + " LIMIT 20"):
            assert ann_scan(db, sql)["Strategy"] == "walk"
            judge.compare([row[:2] for row in db.execute(sql)], truth, 20)
        assert [row[2] for row in db.execute(ranked + " LIMIT 20")] == list(range(1, 21))


@pytest.mark.parametrize("indexed_by", ["key column", "btree", "nothing"])
def test_lateral_rescans(db, method, indexed_by):
    queries = create_items(db, ROWS, [("shelf int", "id % 5")])
    create_index(db, method, keys=["shelf"] if indexed_by == "key column" else [])
    if indexed_by == "btree":
        db.execute("CREATE INDEX ON items (shelf)")
    vectors = [queries[0], queries[0], "NULL", *queries[1:]]
    shelves = [0, 1, 1, "NULL", 2, 9, 3, 4]
    asks = [(vectors[n % 7], shelves[n % 8], n % 6) for n in range(30)]
    db.execute("CREATE TABLE asks (n serial, q vector, wanted int, k int)")
    values = ", ".join("({}, {}, {})".format(*ask) for ask in asks)
    db.execute(f"INSERT INTO asks (q, wanted, k) VALUES {values}; ANALYZE asks")

    search = nearest_sql("q", "shelf = wanted")
    lateral = f"SELECT n, s.* FROM asks, LATERAL ({search} LIMIT k) s"
    scalar = f"SELECT n, (SELECT count(*) FROM ({search} LIMIT k) s) FROM asks"
    truths = [exact_rows(db, nearest_sql(f"{q}::vector", f"shelf = {s}")) for q, s, _ in asks]
    with Judge(db) as judge:
        for mode in MODES:
            with settings(db, MODES[mode]):
                assert indexed_by == "btree" or indexes_ordered_by(db, lateral) == ["ann"]
                rows, counts = db.execute(lateral), dict(db.execute(scalar))
            for n, (truth, (*_, k)) in enumerate(zip(truths, asks, strict=True), 1):
                judge.compare([row[1:] for row in rows if row[0] == n], truth, k, group=mode)
                assert counts[n] == min(k, len(truth))


def test_partitions(db, method):
    queries = create_items(db, ROWS, [("shelf int", "id % 9")], table="source")
    db.execute("""
        CREATE TABLE items (id int, shelf int, embedding vector(12)) PARTITION BY RANGE (shelf);
        CREATE TABLE low PARTITION OF items FOR VALUES FROM (0) TO (3);
        CREATE TABLE vacant PARTITION OF items FOR VALUES FROM (100) TO (200);
        CREATE TABLE middle (gone int, embedding vector(12), shelf int, id int);
        ALTER TABLE middle DROP gone;
        ALTER TABLE items ATTACH PARTITION middle FOR VALUES FROM (3) TO (6);
        CREATE TABLE high PARTITION OF items FOR VALUES FROM (6) TO (9) PARTITION BY HASH (id);
        CREATE TABLE high0 PARTITION OF high FOR VALUES WITH (MODULUS 2, REMAINDER 0);
        CREATE TABLE high1 PARTITION OF high FOR VALUES WITH (MODULUS 2, REMAINDER 1);
        INSERT INTO items SELECT * FROM source;
        INSERT INTO items VALUES (-1, 4, NULL);
    """)
    create_index(db, method, keys=["shelf"])
    with Judge(db) as judge:
        for query in queries[:3]:
            for where in ["true", "shelf IN (1, 4)", "shelf = (SELECT 7)", "id % 50 = 1"]:
                judge.check(nearest_sql(query, where), 15)
            similarity = f"SELECT id, -(embedding <-> {query}) AS s, id FROM items"
            judge.check(similarity + " ORDER BY s DESC, id", modes=CUSTOM_MODES)
    with settings(db, WALK):
        scans = ann_scans(db, nearest_sql(queries[0], "shelf < 9") + " LIMIT 5")
    assert [scan["Strategy"] for scan in scans] == ["walk"] * 4


def test_cursors(db, queries):
    sql = cosine_sql(queries[0])
    truth = exact_rows(db, sql)
    for mode in ("default", "walk", "plain"):
        with settings(db, MODES[mode]):
            db.execute(f"BEGIN; DECLARE rows SCROLL CURSOR FOR {sql}")
            first = db.execute("FETCH 50 FROM rows")
            assert db.execute("FETCH BACKWARD 2 FROM rows") == [truth[48], truth[47]]
            db.execute("MOVE 2 IN rows")

            # The cursor's snapshot sees none of this.
            db.execute("DELETE FROM items WHERE shelf = 1")
            db.execute("INSERT INTO items SELECT -id, 0, embedding + embedding FROM items LIMIT 50")
            assert first + db.execute("FETCH ALL FROM rows") == truth
            db.execute("ROLLBACK")


def test_streaming_cursor(db, queries):
    declare = f"DECLARE rows NO SCROLL CURSOR FOR {cosine_sql(queries[0])}"
    with settings(db, WALK), Judge(db) as judge:
        assert ann_scan(db, declare)["Strategy"] == "exhaustive"
        db.execute("SET annpg.stream_cursors = on")
        assert ann_scan(db, declare)["Strategy"].startswith("walk")
        db.execute(f"BEGIN; {declare}")
        rows = [row for _ in range(10) for row in db.execute("FETCH 30 FROM rows")]
        db.execute("COMMIT")
        judge.compare(rows, exact_rows(db, cosine_sql(queries[0])), 300)


def test_skip_locked(db, queries):
    sql = cosine_sql(queries[0], "shelf < 15")
    truth = exact_rows(db, sql)
    with db.another() as other, Judge(db) as judge:
        for mode in MODES:
            other.execute("BEGIN")
            locked = set(other.column(sql + " LIMIT 60 FOR UPDATE"))
            with settings(db, MODES[mode]):
                assert indexes_ordered_by(db, sql + " LIMIT 20 FOR UPDATE SKIP LOCKED")
                rows = db.execute(sql + " LIMIT 20 FOR UPDATE SKIP LOCKED")
            other.execute("ROLLBACK")
            judge.compare(rows, [row for row in truth if row[0] not in locked], 20, group=mode)


def test_locking_rechecks_rows_that_changed(db, queries):
    """The cursor's snapshot is older than the updates, as that of a query that waited is."""
    query = queries[0]
    sql = cosine_sql(query, f"shelf < 15 AND id >= 0 AND embedding <=> {query} < 0.9")
    for mode in ("walk", "exhaustive", "plain"):
        with db.another() as other, settings(db, MODES[mode]):
            by_key, by_heap, by_radius, moved, *rest = db.execute(sql + " LIMIT 8")
            db.execute(f"BEGIN; DECLARE rows CURSOR FOR {sql} LIMIT 5 FOR UPDATE")
            for change, (id, _) in [
                ("shelf = 99", by_key),
                ("id = -id - 1", by_heap),
                (f"embedding = {query}::vector - {query} - {query}", by_radius),
                (f"embedding = {query}", moved),
            ]:
                other.execute(f"UPDATE items SET {change} WHERE id = %s", id)
            rows = db.execute("FETCH ALL FROM rows")
            db.execute("COMMIT")
        assert rows == [(moved[0], pytest.approx(0, abs=1e-6)), *rest]


@pytest.mark.parametrize("mode", ["walk", "exhaustive", "plain"])
def test_serializable_sees_write_skew(db, queries, mode):
    """Each inserts a row that the other's search would have found."""
    with db.another() as other:
        for session, query in [(db, queries[0]), (other, queries[1])]:
            session.execute("BEGIN ISOLATION LEVEL SERIALIZABLE")
            with settings(session, MODES[mode]):
                session.execute(cosine_sql(query) + " LIMIT 1")
        assert db.value(
            "SELECT count(*) = 0 FROM pg_locks WHERE mode = 'SIReadLock'"
            " AND locktype = 'relation' AND relation = 'items'::regclass"
        )
        db.execute(f"INSERT INTO items VALUES (-1, 0, {queries[1]})")
        other.execute(f"INSERT INTO items VALUES (-2, 0, {queries[0]})")
        db.execute("COMMIT")
        with pytest.raises(psycopg2.errors.SerializationFailure):
            other.execute("COMMIT")
