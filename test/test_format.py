"""Indexes that an earlier build stored still open, whole.

formats/N.zip holds tables and indexes in format version N. It is never rewritten. For a new
version, add one with: PYTHONPATH=. python3 test/test_format.py
"""

import zipfile
from pathlib import Path

import pytest
from helpers import Session
from pages import PAGE_SIZE, RELATIONS, Files

from scripts.install import configured_installation

FORMATS = Path(__file__).with_name("formats")
ROWS = 150
KEYS = "label, price, tags"
FLOATS = "ARRAY(SELECT sin(i * (id % 120 + 1) / 9.0) FROM generate_series(1, 40) i)"

# A type, its operator, and what follows USING.
INDEXES = {
    "sq8": ("vector(40)", "<->", f"hnsw (embedding vector_l2_ops, {KEYS})"),
    "l1": ("vector(40)", "<+>", "hnsw (embedding vector_l1_ops)"),
    "none": ("halfvec(40)", "<=>", "hnsw (embedding halfvec_cosine_ops) WITH (quantizer = none)"),
    "sq4": ("vector(40)", "<#>", "hnsw (embedding vector_ip_ops) WITH (quantizer = sq4)"),
    "binary": ("vector(40)", "<=>", "diskann (embedding) WITH (quantizer = binary)"),
    "pq": ("vector(40)", "<=>", "diskann (embedding) WITH (quantizer = pq)"),
    "bit": ("bit(1200)", "<~>", "hnsw (embedding bit_hamming_ops)"),
    "sparse": ("sparsevec(100000)", "<#>", "hnsw (embedding sparsevec_ip_ops)"),
}
VALUES = {
    "bit": f"repeat(binary_quantize({FLOATS}::vector)::text, 30)",
    "sparse": "format('{%s:1,%s:%s}/100000', id % 7 + 1, id % 120 + 50000, id % 120 + 1)",
}


def insert(db, name, first, last):
    """Some rows are twins, and some have no vector."""
    db.execute(f"""
        INSERT INTO items
        SELECT id, 'label ' || id % 5, id / 4.0, ARRAY[id % 3],
            CASE WHEN id % 50 > 0 THEN ({VALUES.get(name, FLOATS)})::{INDEXES[name][0]} END
        FROM generate_series({first}, {last}) id""")


def create(db, name, rows):
    db.execute(f"""
        CREATE TABLE items (id int, label text, price numeric, tags int2[],
            embedding {INDEXES[name][0]}) WITH (autovacuum_enabled = off)""")
    insert(db, name, 1, rows)
    db.execute(f"CREATE INDEX items_index ON items USING {INDEXES[name][2]}")


def check(db, name, rows):
    assert db.value("SELECT annpg_verify('items_index')") == 0
    distance = f"embedding {INDEXES[name][1]} (SELECT embedding FROM items WHERE id = 7)"
    for where, count in (("true", rows), ("label = 'label 2' AND price > 3 AND tags && '{1}'", 3)):
        sql = f"SELECT {distance} AS d FROM items WHERE {where} ORDER BY d LIMIT {count}"
        db.execute("SET enable_indexscan = off; SET enable_sort = on")
        exact = db.column(sql)
        assert len(exact) == count
        db.execute("SET enable_indexscan = on; SET enable_sort = off")
        for strategy in ("walk", "exhaustive"):
            db.execute(f"SET annpg.strategy = {strategy}")
            assert "ANN Index Scan" in db.plan(sql)
            assert db.column(sql) == exact


@pytest.mark.parametrize("name", INDEXES)
@pytest.mark.parametrize("version", [1])
def test_stored_index_opens(db, version, name):
    create(db, name, 0)
    with zipfile.ZipFile(FORMATS / f"{version}.zip") as stored:
        Files(db).restore({relation: stored.read(f"{name}/{relation}") for relation in RELATIONS})
    kept = ROWS - ROWS // 10
    check(db, name, kept)

    insert(db, name, ROWS + 1, ROWS + 30)
    db.execute("DELETE FROM items WHERE id = 1")
    db.execute("VACUUM (INDEX_CLEANUP on) items")
    check(db, name, kept + 29)


def without_lsns(file):
    """They would lie in the future of a new server's WAL."""
    return b"".join(
        bytes(8) + file[at + 8 : at + PAGE_SIZE] for at in range(0, len(file), PAGE_SIZE)
    )


def store(server, name):
    """Part built, part inserted and part vacuumed, so that every kind of page is there."""
    server.psql(f'CREATE DATABASE "{name}"')
    with Session(server, name) as db:
        db.execute("CREATE EXTENSION annpg")
        create(db, name, 60)
        insert(db, name, 61, ROWS)
        db.execute("DELETE FROM items WHERE id % 10 = 3")
        db.execute("VACUUM (FREEZE, INDEX_CLEANUP on) items")
        return db.value("SELECT format_version FROM annpg_index_info('items_index')"), Files(
            db
        ).save()


def main():
    with configured_installation() as installation, installation.cluster() as server:
        stored = {name: store(server, name) for name in INDEXES}
    (version,) = {version for version, _ in stored.values()}
    with zipfile.ZipFile(FORMATS / f"{version}.zip", "x", zipfile.ZIP_LZMA) as archive:
        for name, (_, files) in stored.items():
            for relation, file in files.items():
                archive.writestr(f"{name}/{relation}", without_lsns(file))


if __name__ == "__main__":
    main()
