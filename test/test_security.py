"""Which rows a user's conditions get to see, and how often."""

import pytest
from exact import (
    CUSTOM_MODES,
    MODES,
    Judge,
    ann_scan,
    create_index,
    create_items,
    indexes_ordered_by,
    nearest_sql,
    settings,
)
from helpers import raises_sqlstate

ROWS = 2000
OWN_ROWS = "tenant = current_setting('app.tenant')::int"


@pytest.fixture
def reader(db):
    """The name of a role that owns nothing."""
    name = f"reader_{db.dbname}"
    db.execute(f"CREATE ROLE {name}")
    return name


def create_tenants(db, method, reader, keys):
    """Tenant 1 may see three quarters of the rows, whose notes are numbers."""
    queries = create_items(
        db,
        ROWS,
        [
            ("tenant int", "CASE WHEN id % 4 = 0 THEN 2 ELSE 1 END"),
            ("note text", "CASE WHEN id % 4 = 0 THEN 'hidden' ELSE id::text END"),
            ("price numeric", "id"),
        ],
    )
    create_index(db, method, keys=keys)
    db.execute(f"""
        CREATE FUNCTION peek(note text, distance float8 DEFAULT 0) RETURNS bool
        IMMUTABLE COST 0.0001 LANGUAGE plpgsql AS $$
        BEGIN
            ASSERT note <> 'hidden', 'a hidden row was seen';
            RETURN true;
        END $$;
        CREATE TABLE members AS SELECT 1 AS tenant;
        CREATE VIEW mine WITH (security_barrier) AS SELECT * FROM items WHERE {OWN_ROWS};
        GRANT SELECT ON items, members, mine TO {reader};
        ALTER TABLE items ENABLE ROW LEVEL SECURITY;
        SET app.tenant = 1;
    """)
    return queries


@pytest.mark.parametrize("keys", [[], ["tenant", "note", "price"]])
def test_conditions_never_see_hidden_rows(db, method, reader, keys):
    query, *_ = create_tenants(db, method, reader, keys)
    with Judge(db) as judge:
        for policy in [
            OWN_ROWS,
            "(SELECT count(*) FROM members m WHERE m.tenant = items.tenant) > 0",
            f"(embedding <-> {query}) + tenant * 1000 < 2000",  # which has to wait for the distance
        ]:
            db.execute(f"CREATE POLICY own ON items USING ({policy}); SET ROLE {reader}")
            assert db.value("SELECT count(*) FROM items") == ROWS * 3 // 4
            for where in [
                "peek(note)",
                "NOT peek(note)",  # so every row is tried
                "note::int % 100 = 1",
                f"peek(note, embedding <-> {query})",
            ]:
                judge.check(nearest_sql(query, where), 5, indexed=False)
            with settings(db, MODES["walk"]):
                assert indexes_ordered_by(db, nearest_sql(query, "peek(note)") + " LIMIT 5")
            db.execute("RESET ROLE; DROP POLICY own ON items")

        db.execute(f"SET ROLE {reader}")
        judge.check(nearest_sql(query, "peek(note)", source="mine"), 5, indexed=False)


def test_only_leakproof_conditions_run_on_key_columns(db, method, reader):
    query, *_ = create_tenants(db, method, reader, ["tenant", "note", "price"])
    db.execute(f"CREATE POLICY own ON items USING ({OWN_ROWS})")
    sql = nearest_sql(query, "note <> '7' AND price < 500") + " LIMIT 5"
    with settings(db, MODES["walk"]):
        assert "price" in ann_scan(db, sql)["Index Cond"]
        db.execute(f"SET ROLE {reader}")
        pushed = ann_scan(db, sql)["Index Cond"]
    assert "tenant" in pushed
    assert "note" in pushed
    assert "price" not in pushed


def test_volatile_condition_runs_once_for_a_row(db, method):
    query, *_ = create_items(db, ROWS, [("shelf int", "id % 100")])
    db.execute("INSERT INTO items SELECT id + 10000, shelf, embedding FROM items WHERE id < 300")
    create_index(db, method)
    db.execute("""
        CREATE TABLE calls (id int PRIMARY KEY);
        CREATE FUNCTION called(id int, distance float8 DEFAULT 0) RETURNS bool
        COST 1 LANGUAGE plpgsql AS 'BEGIN INSERT INTO calls VALUES (id); RETURN id % 3 = 0; END';
    """)
    for mode in MODES:
        for where in [
            "called(id)",
            "shelf = 1 AND called(id)",
            "called(id) AND shelf + id < 0",
            "(SELECT called(id)) AND shelf = 1",
            f"called(id, embedding <-> {query})",
        ]:
            sql = nearest_sql(query, where) + " LIMIT 5"
            with settings(db, MODES[mode]):
                assert mode == "default" or indexes_ordered_by(db, sql)
                ids = db.column(sql)
            assert len(ids) == (0 if "< 0" in where else 5)
            assert set(ids) <= set(db.column("DELETE FROM calls RETURNING id"))


def test_conditions_see_only_the_visible_version(db, method):
    """HOT updates, which the index is not told of, and versions that would raise an error."""
    query, *_ = create_items(db, ROWS, [("shown bool", "id % 40 = 0"), ("divisor int", "id % 7")])
    db.execute("ALTER TABLE items SET (fillfactor = 20)")
    db.execute("VACUUM FULL items")
    create_index(db, method)
    with Judge(db) as judge:

        def check(where):
            judge.check(nearest_sql(query, where), modes=list(MODES)[1:])
            judge.check(nearest_sql(query, where), modes=["default"], indexed=False)

        db.execute("BEGIN; UPDATE items SET shown = id % 40 = 1")
        assert db.value("SELECT pg_stat_get_xact_tuples_hot_updated('items'::regclass)") == ROWS
        check("shown")
        db.execute("COMMIT")
        db.execute("BEGIN; UPDATE items SET shown = NOT shown, divisor = 0; ROLLBACK")
        check("shown")

        db.execute("UPDATE items SET divisor = 1 WHERE divisor = 0 AND id % 2 = 0")
        db.execute("DELETE FROM items WHERE divisor = 0")
        check("6 / divisor > 2")

        # A heap scan has to name each row as the index does, by the root of its chain.
        few = "id % 200 = 1 AND shown"
        for _ in ("before vacuum", "after"):
            check(few)
            with settings(db, {"enable_sort": "off"}):
                scan = ann_scan(db, nearest_sql(query, few) + " LIMIT 10")
            assert scan["Rows Listed By"] == "heap scan"
            db.execute("VACUUM items")

        db.execute("ALTER TABLE items ADD COLUMN added int DEFAULT 1")
        db.execute("UPDATE items SET added = 0 WHERE id % 3 = 0")
        judge.check(nearest_sql(query, "added = 1"), modes=CUSTOM_MODES, indexed=False)


@pytest.mark.parametrize("call", ["annpg_verify('ann')", "annpg_recall('ann', 1, 1)"])
def test_callers_search_path_does_not_reach_the_owners_code(db, reader, call):
    create_items(db, 50)
    db.execute(f"""
        CREATE FUNCTION wanted(id int) RETURNS bool IMMUTABLE LANGUAGE plpgsql
            AS 'BEGIN RETURN abs(id) >= 0; END';
        CREATE INDEX ann ON items USING hnsw (embedding vector_l2_ops) WHERE wanted(id);
        GRANT SELECT, UPDATE ON items TO {reader};
        CREATE SCHEMA own AUTHORIZATION {reader}; GRANT USAGE ON SCHEMA own TO PUBLIC;
        SET ROLE {reader};
        CREATE FUNCTION own.abs(int) RETURNS int LANGUAGE sql AS 'SELECT $1 / 0';
        SET search_path = own, pg_catalog, public""")
    with raises_sqlstate("22012"):
        db.execute("SELECT wanted(1)")
    assert db.execute(f"SELECT {call}")
