"""Any WHERE clause, however the scan goes about it, against exact search."""

import random

from exact import (
    INDEXED,
    MODES,
    Judge,
    ann_scan,
    ann_scans,
    create_index,
    create_items,
    exact_rows,
    nearest_sql,
    operators_for,
    plan_nodes,
    settings,
)

COLUMNS = [
    ("price int", "abs(hashint4(id)) % 1000"),
    ("tenant text", "'org_' || floor(50 ^ (abs(hashint4(-id)) % 1000 / 1000.0))"),
    ("in_stock bool", "nullif(id % 5, 0) > 1"),
    ("labels int2[]", "ARRAY[id % 13, 20 + id % 17]"),
    ("meta jsonb", "jsonb_build_object('brand', id % 23)"),
    ("lean real", "(embedding::real[])[1]"),  # which follows the vector
]
KEYS = ["price", "tenant", "in_stock", "labels", "lean"]
OTHER_INDEXES = [
    "btree (price)",
    "btree (lean)",
    "hash (tenant)",
    "gin (labels)",
    "gin (meta)",
    "brin (id) WITH (pages_per_range = 2)",
    "gist (int4range(price, price + 1))",
]


def draw_condition(rng, rows):
    share = rng.choice([0.002, 0.02, 0.1, 0.2, 0.5, 0.9])
    return rng.choice(
        [
            f"price < {1000 * share:.0f}",
            f"price >= {1000 - 1000 * share:.0f}",
            f"int4range(price, price + 1) && int4range(0, {1000 * share:.0f})",
            f"price + 0 < {1000 * share:.0f}",  # of which the planner knows nothing
            f"id < {rows * share:.0f}",
            f"lean > {rng.uniform(-1, 2):.2f}::real",
            f"lean < {rng.uniform(-2, 0):.2f}::real",
            f"tenant = 'org_{rng.choice([1, 2, 9, 49, 99])}'",
            "tenant LIKE '%3'",
            rng.choice(["in_stock", "NOT in_stock", "in_stock IS NULL"]),
            f"labels && '{{{rng.randrange(13)}, 25}}'",
            f"""meta @> '{{"brand": {rng.randrange(23)}}}'""",
            f"(meta->>'brand')::int <> {rng.randrange(23)}",
        ]
    )


def draw_query(db, rng, rows, operator, query, limit):
    source, where = "items", draw_condition(rng, rows)
    match rng.randrange(10):
        case 0 | 1:
            where += f" AND {draw_condition(rng, rows)}"
        case 2:
            where += f" OR {draw_condition(rng, rows)}"
        case 3 | 4 as kind:
            # Exactly as many rows pass as are asked for.
            ids = db.column("SELECT id FROM items ORDER BY hashint4(id + %s) LIMIT %s", rows, limit)
            array = f"'{{{str(ids)[1:-1]}}}'::int[]"
            if kind == 3:
                where = f"id = ANY ({array})"
            else:
                source, where = f"items JOIN unnest({array}) AS picked (id) USING (id)", "true"
    return nearest_sql(query, where, operator, source)


def draw_settings(rng):
    mode = rng.choice([*MODES, *["indexed"] * 6])
    return mode, {
        **MODES.get(mode, INDEXED),
        "work_mem": rng.choice(["64kB", "4MB", "4MB"]),
        "enable_bitmapscan": rng.choice(["on", "off"]),
    }


def draw_table(db, method, rng, rows, dimensions, quantizer):
    queries = create_items(db, rows, COLUMNS, dimensions, rng.randrange(1000))
    operator = rng.choice(operators_for(quantizer))
    create_index(db, method, operator, rng.sample(KEYS, rng.choice([0, 2, 5])), quantizer)
    for index in rng.sample(OTHER_INDEXES, 4):
        db.execute(f"CREATE INDEX ON items USING {index}")

    # The statistics know nothing of these changes.
    db.execute("""
        UPDATE items SET price = 999 - price WHERE id % 31 = 0;
        UPDATE items SET embedding = NULL WHERE id % 97 = 0;
        DELETE FROM items WHERE id % 19 = 0;
    """)
    return operator, queries


def make_wide_table(db, method):
    """Its codes are so long that walks pay on few rows. Its statistics of "size" are stale."""
    queries = create_items(db, 10000, COLUMNS, dimensions=8, table="source")
    padding = "array_fill(1, '{504}')::vector"
    db.execute(f"""
        CREATE UNLOGGED TABLE items (LIKE source, size int) WITH (autovacuum_enabled = off);
        ALTER TABLE items ALTER embedding TYPE vector(512), ALTER embedding SET STORAGE plain;
        INSERT INTO items (size) SELECT price / 3 FROM source;
        ANALYZE items;
        TRUNCATE items;
        ALTER TABLE items ALTER size SET STATISTICS 0;
        INSERT INTO items SELECT id, price, tenant, in_stock, labels, meta, lean,
            embedding || {padding}, price FROM source;
        CREATE INDEX ON items (size);
    """)
    create_index(db, method, keys=["price", "lean"], quantizer="none")
    return [f"({query} || {padding})" for query in queries]


# The planner takes these to pass more rows than they do.
MISJUDGED = [
    "sign(id % 3000) <> 1",
    "price < 200 AND sign(id % 500) <> 1",
    *(f"size < {bound}" for bound in (130, 160, 175, 190)),
]


def test_random_queries(db, method):
    rng = random.Random(1)
    seen = set()

    def check(sql, limit, plans):
        truth = exact_rows(db, f"{sql} LIMIT {4 * limit + 100}")
        sql += f" LIMIT {limit}"
        for mode, values in plans:
            with settings(db, values):
                answer, scans = db.execute(sql), ann_scans(db, sql)
            judge.compare(answer, truth, limit, group=mode, label=f"{values} {sql}")
            for scan in scans:
                seen.add(
                    ("forced" if "annpg.strategy" in values else "chosen", scan.get("Strategy"))
                )
                seen.add(("listed", scan.get("Rows Listed By")))

    def check_drawn(rows, operator, queries):
        for _ in range(30):
            limit = rng.choice([1, 5, 10, 10, 40, 200])
            sql = draw_query(db, rng, rows, operator, rng.choice(queries), limit)
            check(sql, limit, [draw_settings(rng) for _ in range(3)])

    with Judge(db) as judge:
        for rows, dimensions, quantizer in [
            (30, 3, "none"),
            (700, 20, "sq4"),
            (1000, 64, "binary"),
            (1000, 32, "pq"),
            (4000, 12, "sq8"),
        ]:
            check_drawn(rows, *draw_table(db, method, rng, rows, dimensions, quantizer))
            db.execute("DROP TABLE items")

        queries = make_wide_table(db, method)
        check_drawn(10000, "<->", queries)
        for where in ["price < 200", *MISJUDGED]:
            for query in queries[:3]:
                check(nearest_sql(query, where), 10, [("default", {}), ("acorn", MODES["acorn"])])

    switches = ["walk, then exhaustive", "acorn, then exhaustive"]
    steps = ["walk", "acorn", "exhaustive", *switches]
    assert not {
        *((how, step) for how in ("chosen", "forced") for step in steps),
        ("chosen", "walk, then acorn"),
        ("listed", "other indexes"),
        ("listed", "heap scan"),
        ("listed", "other indexes, then heap scan"),
    }.difference(seen)


def test_tenants_of_every_size(db, method):
    tenant = "CASE WHEN id % 20 < 3 THEN 0 WHEN id % 14 = 0 THEN 1 ELSE 2 + id % 350 END"
    queries = create_items(db, 7000, [("tenant int", tenant)], dimensions=8)
    db.execute("CREATE INDEX ON items (tenant)")
    create_index(db, method, "<=>")
    with Judge(db) as judge:
        for query in queries:
            for tenant in (0, 1, 7):
                judge.check(nearest_sql(query, f"tenant = {tenant}", "<=>"), indexed=False)


def test_matches_far_from_the_query(db, method):
    query, *_ = create_items(db, 5000, COLUMNS, table="source")
    place = f"rank() OVER (ORDER BY embedding <-> {query}) AS place"
    db.execute(f"CREATE TABLE items AS SELECT *, {place} FROM source")
    with Judge(db) as judge:
        for keys in ([], ["place"]):
            create_index(db, method, keys=keys)
            for where in (
                "place > 500",
                "place > 2500",
                "place > 4000 AND price < 600 AND in_stock",
            ):
                judge.check(nearest_sql(query, where), 30, indexed=False)
            db.execute("DROP INDEX ann")


def test_every_kind_of_bitmap(db, method):
    query, *_ = create_items(db, 6000, [*COLUMNS, ("padding text", "repeat('x', 1500)")])
    for index in OTHER_INDEXES:
        db.execute(f"CREATE INDEX ON items USING {index}")
    create_index(db, method)
    db.execute("SET work_mem = '64kB'; SET random_page_cost = 20")
    with Judge(db) as judge:
        for where, child in [
            ("price < 50", "Bitmap Index Scan"),
            ("price IN (1, 2, 3)", "Bitmap Index Scan"),
            ("tenant = 'org_30'", "Bitmap Index Scan"),
            ("labels @> '{3}'", "Bitmap Index Scan"),
            ("int4range(price, price + 1) && '[5,50)'", "Bitmap Index Scan"),
            ("id BETWEEN 500 AND 700", "Bitmap Index Scan"),
            ("""price < 50 AND meta @> '{"brand": 3}'""", "BitmapAnd"),
            ("price < 200 OR labels @> '{3}'", "BitmapOr"),  # too many pages to be exact
        ]:
            sql = nearest_sql(query, where)
            judge.check(sql, 30, modes=["acorn", "exhaustive"])
            with settings(db, MODES["acorn"]):
                scan = ann_scan(db, sql + " LIMIT 30")
            assert scan["Rows Listed By"].startswith("other indexes"), where
            assert scan["Plans"][0]["Node Type"] == child, where


def test_rejected_rows_are_not_detoasted(db, method):
    query, *_ = create_items(db, 500, [("shelf int", "id % 100")], dimensions=600)
    create_index(db, method)
    toast = db.value("SELECT reltoastrelid FROM pg_class WHERE relname = 'items'")
    fetched = "SELECT pg_stat_get_xact_blocks_fetched(%s)"
    with settings(db, MODES["walk"]):
        db.execute("BEGIN")
        before = db.value(fetched, toast)
        scan = plan_nodes(db, nearest_sql(query, "shelf + 0 = 1") + " LIMIT 5")[1]
        assert 0 < db.value(fetched, toast) - before <= 2 * 5
        db.execute("COMMIT")
    assert scan["Rows Rejected"] > 100


def test_a_narrow_beam_does_not_tempt_a_walk(db):
    """However little effort is asked for, a walk has to get past the rows that fail."""
    (query, *_) = create_items(db, 100_000, [("shelf int", "id % 50")], dimensions=256)
    create_index(db, "diskann", keys=["shelf"], quantizer="binary")
    db.execute("SET diskann.query_search_list_size = 1")
    sql = f"SELECT id FROM items WHERE shelf = 7 ORDER BY embedding <-> {query} LIMIT 10"
    assert ann_scan(db, sql)["Strategy"] == "exhaustive"
