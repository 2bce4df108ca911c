"""annpg_verify accepts sound indexes of every kind, and guards its arguments."""

import pytest
from helpers import clustered_vectors, raises_sqlstate

VERIFY = "SELECT annpg_verify('items_index')"


def create_items(db, dimensions=3, rows=0):
    db.execute(f"CREATE TABLE items (id int, embedding vector({dimensions}), label text)")
    db.copy_vectors("items", clustered_vectors(rows, dimensions))


@pytest.mark.parametrize("metric", ["l2", "ip", "cosine", "l1"])
@pytest.mark.parametrize("dimensions", [3, 40, 3000])
def test_sound_index(db, method, metric, dimensions):
    def add_rows(first_id):
        scale = 10.0 ** (first_id // 100)
        vectors = clustered_vectors(60, dimensions, seed=first_id) * scale
        vectors[:3] *= [[0], [1e30 / scale], [1e-30]]
        db.copy_vectors("items", [*vectors, *vectors[:20]], first_id)
        db.execute("INSERT INTO items VALUES (%s, NULL, repeat('long', 9))", first_id + 99)

    create_items(db, dimensions)
    add_rows(0)
    columns = f"embedding vector_{metric}_ops, label, id"
    db.execute(f"CREATE INDEX items_index ON items USING {method} ({columns})")
    assert db.value(VERIFY) == 0

    add_rows(100)
    db.execute("BEGIN")
    add_rows(200)
    db.execute(VERIFY)
    db.execute("ROLLBACK; DELETE FROM items WHERE id % 3 = 0")
    db.execute(VERIFY)
    db.execute("VACUUM items")
    assert db.value(VERIFY) == 0


@pytest.mark.parametrize("persistence", ["", "TEMPORARY", "UNLOGGED"])
def test_partial_expression_index_with_hot_chains(db, method, persistence):
    db.execute(f"CREATE {persistence} TABLE items (id int, embedding vector, hits int)")
    db.execute("ALTER TABLE items SET (fillfactor = 30)")
    db.execute(
        f"CREATE INDEX items_index ON items USING {method} ((embedding::vector(3)) vector_l2_ops)"
        " WHERE id % 2 = 0"
    )
    assert db.value(VERIFY) == 0
    db.copy_vectors("items", clustered_vectors(200, 3))
    for _ in range(3):
        db.execute("UPDATE items SET hits = 1")
    assert db.value(VERIFY) == 0


def test_more_rows_than_memory(db, method):
    create_items(db)
    db.execute("INSERT INTO items SELECT i, ARRAY[i % 7, 0, 0] FROM generate_series(1, 40000) i")
    db.execute(f"CREATE INDEX items_index ON items USING {method} (embedding vector_l2_ops, id)")
    db.execute("SET maintenance_work_mem = '1MB'; SET log_temp_files = 0")
    db.execute("SET client_min_messages = log")
    assert db.value(VERIFY) == 0
    assert any("temporary file" in notice for notice in db.connection.notices)


def test_wrong_arguments(db, method):
    create_items(db)
    db.execute("CREATE INDEX plain ON items (id)")
    db.execute("CREATE TABLE parts (LIKE items) PARTITION BY HASH (id)")
    db.execute(f"CREATE INDEX whole ON parts USING {method} (embedding vector_l2_ops)")
    for name, message in [
        ("items", "is not an index"),
        ("0", "is not an index"),
        ("plain", "not an annpg index"),
        ("whole", "partitioned"),
    ]:
        with raises_sqlstate("42809", message):
            db.execute("SELECT annpg_verify(%s)", name)

    db.execute("INSERT INTO items VALUES (0, '[1,2,3]')")
    with raises_sqlstate("22012"):
        db.execute(
            f"CREATE INDEX CONCURRENTLY items_index ON items USING {method}"
            " (embedding vector_l2_ops, (1 / id))"
        )
    with raises_sqlstate("55000", "not valid"):
        db.execute(VERIFY)

    with db.another() as other:
        other.execute("CREATE TEMPORARY TABLE own (LIKE items)")
        other.execute(f"CREATE INDEX own_index ON own USING {method} (embedding vector_l2_ops)")
        with raises_sqlstate("0A000", "another session"):
            db.execute("SELECT annpg_verify(%s)", other.value("SELECT 'own_index'::regclass::oid"))


def test_rights(db, method):
    owner, reader = f"{db.dbname}_owner", f"{db.dbname}_reader"
    create_items(db, rows=10)
    db.execute(f"""
        CREATE ROLE {owner}; CREATE ROLE {reader};
        ALTER TABLE items OWNER TO {owner};
        CREATE FUNCTION report(int) RETURNS int IMMUTABLE LANGUAGE plpgsql
            AS 'BEGIN RAISE NOTICE ''run by %'', current_user; RETURN $1; END';
        CREATE INDEX items_index ON items USING {method} (embedding vector_l2_ops, report(id));
        SET ROLE {reader}""")
    for only in ("SELECT", "UPDATE"):
        db.execute(f"RESET ROLE; GRANT {only} ON items TO {reader}; SET ROLE {reader}")
        with raises_sqlstate("42501", "table items"):
            db.execute(VERIFY)
        db.execute(f"RESET ROLE; REVOKE {only} ON items FROM {reader}")

    db.execute(f"GRANT SELECT, UPDATE ON items TO {reader}; SET ROLE {reader}")
    db.connection.notices.clear()
    assert db.value(VERIFY) == 0
    assert set(db.connection.notices) == {f"NOTICE:  run by {owner}\n"}
    assert db.value("SELECT current_user") == reader


def test_waits_for_writers_and_not_for_readers(db, method):
    create_items(db, rows=10)
    db.execute(f"CREATE INDEX items_index ON items USING {method} (embedding vector_l2_ops)")
    db.execute("SET lock_timeout = '10ms'")
    with db.another() as other:
        other.execute("BEGIN; SELECT count(*) FROM items")
        assert db.value(VERIFY) == 0
        other.execute("INSERT INTO items VALUES (10, '[1,2,3]')")
        with raises_sqlstate("55P03"):
            db.execute(VERIFY)
        other.execute("COMMIT")

        db.execute("BEGIN")
        assert db.value(VERIFY) == 0
        other.execute("SET lock_timeout = '10ms'; INSERT INTO items VALUES (11, '[1,2,4]')")
