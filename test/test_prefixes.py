"""An insert or a VACUUM may stop after any of its WAL records, and nothing is lost or leaked."""

import numpy as np
import pytest
from helpers import clustered_vectors, literal
from pages import FREE, OVERFLOW, RETIRED, ROWS, WRITING, Files, IndexFile
from soundness import MINIATURE, assert_sound, create_index, create_items


def prepare(db, method, vectors, options=None):
    create_items(db, vectors.shape[1])
    db.execute("ALTER TABLE items ALTER embedding SET STORAGE plain")
    db.copy_vectors("items", vectors)
    create_index(db, method, "embedding vector_l2_ops, id", options or MINIATURE[method])
    return Files(db)


def insert_and_abort(db, files, vectors, **history):
    with files.history(**history) as states:
        db.execute("BEGIN")
        db.copy_vectors("items", vectors, first_id=10000)
        db.execute("ROLLBACK")
    return states


def node_states(index):
    pages = [number for family, number in index.blocks() if family == ROWS]
    return {state for page in pages for state in index.rows(ROWS, page)["states"]}


def vacuum(db, files, query):
    """Whatever was left undone, it leaves no node half made, half removed or without rows."""
    db.execute("VACUUM (INDEX_CLEANUP on) items")
    assert assert_sound(db, query) == 0
    index = IndexFile(files.save()["items_index"])
    assert not node_states(index) & {WRITING, RETIRED}
    distinct = db.value("SELECT count(DISTINCT embedding) FROM items")
    assert index.counters["nodes"] - index.counters["free_nodes"] == distinct


def check_every_state(db, files, states, vectors):
    """Each is sound, and either an insert or a VACUUM can come next."""
    ids = db.column("SELECT id FROM items ORDER BY id")
    for state in states:
        files.restore(state)
        assert db.column("SELECT id FROM items ORDER BY id") == ids
        assert_sound(db, vectors[0])
        vacuum(db, files, vectors[0])

        files.restore(state)
        db.copy_vectors("items", vectors, first_id=20000)
        assert_sound(db, vectors[0])
        vacuum(db, files, vectors[0])


def first_and_last(states):
    return IndexFile(states[0]["items_index"]), IndexFile(states[-1]["items_index"])


def test_first_rows(db, method):
    """They make the directory, the first centre and the entry point."""
    vectors = clustered_vectors(2, 40)
    files = prepare(db, method, vectors[:0])
    states = insert_and_abort(db, files, vectors)
    first, last = first_and_last(states)
    assert (first.counters["centres"], last.counters["centres"]) == (0, 1)
    check_every_state(db, files, states, vectors)


def test_new_centre_with_codes_that_span_pages(db, method):
    vectors = clustered_vectors(41, 1500)
    files = prepare(db, method, vectors[:40] / 1000)
    states = insert_and_abort(db, files, vectors[40:] + 1000)
    first, last = first_and_last(states)
    assert last.counters["centres"] > first.counters["centres"]
    check_every_state(db, files, states, vectors[40:] + 1000)


@pytest.mark.parametrize("rows", [0, 2047])
def test_new_codebook(db, rows):
    """The first row brings one, and row 2048 another, for which every node is coded again."""
    vectors = clustered_vectors(rows + 1, 16)
    files = prepare(db, "diskann", vectors[:rows], "WITH (quantizer = pq, num_neighbors = 10)")
    states = insert_and_abort(db, files, vectors[rows:], keep=lambda n: n < 30 or n % 1000 == 0)
    first, last = first_and_last(states)
    assert last.counters["codebooks"] == first.counters["codebooks"] + 1
    check_every_state(db, files, states, vectors[rows:])


@pytest.mark.parametrize("slots", ["new", "reused"])
def test_ordinary_inserts(db, method, slots):
    vectors = clustered_vectors(102, 40)
    files = prepare(db, method, vectors[:100])
    if slots == "reused":
        db.execute("DELETE FROM items WHERE id % 4 = 0")
        db.execute("VACUUM items")
    states = insert_and_abort(db, files, vectors[100:])
    first, last = first_and_last(states)
    assert last.counters["nodes"] - first.counters["nodes"] == (2 if slots == "new" else 0)
    check_every_state(db, files, states, vectors[100:])


def test_twins_and_nulls(db, method):
    vectors = clustered_vectors(1, 40)
    files = prepare(db, method, vectors)
    with files.history() as states:
        db.execute("BEGIN")
        for vector in [literal(vectors[0]), None] * 2:
            db.execute("INSERT INTO items VALUES (1, %s)", vector)
        db.execute("ROLLBACK")
    assert (OVERFLOW, 2) in first_and_last(states)[1].blocks()
    check_every_state(db, files, states, vectors)


@pytest.mark.parametrize("victims", ["id < 4 OR id >= 20", "true"])
def test_vacuum(db, method, victims):
    vectors = clustered_vectors(20, 40)
    files = prepare(db, method, np.concatenate([vectors, vectors[:8]]))
    db.execute(f"DELETE FROM items WHERE {victims}")
    with files.history() as states:
        db.execute("VACUUM items")
    assert any(RETIRED in node_states(IndexFile(state["items_index"])) for state in states)
    assert FREE in node_states(first_and_last(states)[1])
    # The first is the twin of a node that is on its way out.
    check_every_state(db, files, states, [vectors[0], vectors[1] + 0.5])
