"""annpg_verify names damage to any page, and nothing else crashes or hangs on it."""

import re

import numpy as np
import psycopg2
import pytest
from helpers import clustered_vectors, literal
from pages import (
    CENTRES,
    CODES,
    DIRECTORY,
    FREE,
    LABEL,
    LINKS,
    LIVE,
    META,
    OVERFLOW,
    PAGE_SIZE,
    ROWS,
    STEERING,
    TIDMAP,
    WRITING,
    Files,
    IndexFile,
)
from soundness import VERIFY, assert_sound, create_index, create_items, search

INDEX_CORRUPTED = "XX002"
QUERY_CANCELED = "57014"

# As with any index, it is the table that complains of a TID past its end.
PAST_THE_TABLE = "past the table"

FAMILIES = {ROWS, OVERFLOW, CODES, CENTRES, TIDMAP, LINKS, LINKS + 1, META, DIRECTORY}

VECTORS = clustered_vectors(310, 40)


class Victim:
    """An index with pages of every family, in and past the base extents, and free nodes."""

    def __init__(self, db, method, quantizer):
        create_items(db, 40, ", label text DEFAULT 'same'")
        db.copy_vectors("items", VECTORS[:200])
        create_index(db, method, "embedding vector_l2_ops, id, label", f"WITH ({quantizer=!s})")
        db.copy_vectors("items", [*VECTORS[200:300], *VECTORS[:200], *VECTORS[:200]], first_id=200)
        db.execute("INSERT INTO items VALUES (700, NULL), (701, NULL)")
        db.execute("DELETE FROM items WHERE id BETWEEN 290 AND 299")
        db.execute("VACUUM (INDEX_CLEANUP on) items")
        db.execute("SET statement_timeout = '2min'")
        self.db = db
        self.files = Files(db)
        self.sound = self.files.save()

    def copy(self):
        return IndexFile(self.sound["items_index"])

    def plant(self, index):
        self.files.restore(self.sound | {"items_index": index.data})

    def complaint(self):
        """The block that annpg_verify names, and what it says of it."""
        with pytest.raises(psycopg2.Error) as caught:
            self.db.execute(VERIFY)
        report = caught.value.diag
        assert report.sqlstate == INDEX_CORRUPTED, report.message_primary
        where = re.fullmatch(
            r'index "items_index" is damaged at block (\d+)', report.message_primary
        )
        return int(where[1]), report.message_detail

    def use(self):
        """Scan, insert and vacuum, and return the SQLSTATEs of the errors that this raises."""
        db = self.db
        table_file = db.value("SELECT pg_relation_filepath('items')")
        errors = set()
        for step in [
            lambda: search(db, VECTORS[0], 1000),
            lambda: search(db, VECTORS[1], 10, "acorn", where="label = 'same' AND id > 100"),
            lambda: search(db, VECTORS[2], 10, "exhaustive", where="label < 'z'"),
            lambda: db.copy_vectors("items", VECTORS[::31], first_id=1000),
            lambda: db.execute("INSERT INTO items VALUES (2000, NULL)"),
            lambda: db.copy_vectors("items", VECTORS[290:], first_id=3000),
            lambda: db.execute("DELETE FROM items WHERE id % 100 < 10"),
            lambda: db.execute("VACUUM items"),
        ]:
            try:
                step()
            except psycopg2.Error as error:
                assert not db.connection.closed and error.pgcode != QUERY_CANCELED
                errors.add(PAST_THE_TABLE if table_file in str(error) else error.pgcode)
        return errors


@pytest.fixture
def victim(db):
    return Victim(db, "hnsw", "sq8")


@pytest.fixture(params=["hnsw sq8", "diskann binary", "diskann pq"])
def any_victim(db, request):
    """One of each layout."""
    return Victim(db, *request.param.split())


def test_undamaged(victim):
    index = victim.copy()
    assert {family for family, _ in index.blocks()} >= FAMILIES
    victim.plant(index)
    assert assert_sound(victim.db, VECTORS[0]) == 0
    assert victim.use() == set()


def test_any_whole_page(any_victim):
    victim = any_victim
    blocks = victim.copy().blocks()
    noticed = set()
    for (family, number), block in blocks.items():
        index = victim.copy()
        if number % 2 == 0:
            index.array(block, 0, "u1", PAGE_SIZE)[:] = 0
        else:
            index.array(block, LABEL + 4, "u4")[0] += 1
        victim.plant(index)
        assert victim.complaint()[0] == block
        if errors := victim.use():
            assert errors == {INDEX_CORRUPTED}
            noticed.add(family)
    assert noticed >= {family for family, _ in blocks if not LINKS + 1 < family < META}


def test_short_file(victim):
    index = victim.copy()
    del index.data[-4 * PAGE_SIZE :]
    victim.plant(index)
    assert "past the end" in victim.complaint()[1]
    assert victim.use() == {INDEX_CORRUPTED}


def cases(index):
    """(page, what annpg_verify says, array, place in it, new value), with views into the index."""
    counters = index.counters
    meta, first, second = (META, 0), (ROWS, 1), (ROWS, 2)
    rows, later, lists = index.rows(*first), index.rows(*second), index.rows(ROWS, 0)
    twins = (OVERFLOW, int(index.chain(*first)["next"]))
    free = int(np.flatnonzero(later["states"] == FREE)[0])
    edges, upper = index.lists(0), index.lists(1)
    code = index.payload(CODES, 0, [("epoch", "u2"), ("weight", "u2"), ("floats", "f4", 3)])[0]
    directory = index.payload(DIRECTORY, 1, "u4")
    centre = index.payload(CENTRES, 0, "f4")
    not_upper = next(node for node in range(16) if node not in upper["targets"])

    return [
        (meta, "magic", index.meta, "magic", 1),
        (meta, "checksum", index.meta["column_widths"], 0, 1),
        (meta, "contradict", counters, "entry", counters["nodes"]),
        (meta, "contradict", counters, "overflow_pages", 2**32 - 1),
        (meta, "in no chain", counters, "overflow_pages", counters["overflow_pages"] + 1),
        (None, "not counted", counters, "overflow_pages", 1),
        (meta, "are counted", counters, "free_nodes", 1),
        (meta, "is taken", counters, "first_free", 0),
        (second, "not on the free list", counters, "first_free", 2**32 - 1),
        (second, "there are only", counters, "nodes", counters["nodes"] - 1),
        (second, "counted, but unused", counters, "nodes", counters["nodes"] + 1),
        ((CODES, 0), "does not exist", counters, "centres", 0),
        (first, "missing from the index", rows["tids"], 0, 0),
        ((ROWS, 0), "not in the table", lists["tids"], 1, [0, 0, 200]),
        ((ROWS, 0), "not in the table", lists["tids"], 1, [0, 999, 1]),
        (None, "twice", lists["tids"], 1, rows["tids"][0]),
        (first, "key columns", rows["keys"], 0, rows["keys"][0] ^ 1),
        (first, "another vector", rows["hashes"], 0, 1),
        (first, "unknown state", rows["states"], 0, 9),
        (first, "not live", rows["states"], 0, WRITING),
        (first, "further rows", rows["twins"], 0, rows["twins"][0] + 1),
        (first, "page to fill", index.chain(*first), "fill", 99),
        (second, "is taken", later["hashes"], free, counters["first_free"]),
        (second, "not live", later["tids"], free, [0, 0, 1]),
        ((ROWS, 0), "misused", lists["states"], 0, LIVE),
        (twins, "belongs to no node", index.rows(*twins)["twins"], 0, 9999),
        (twins, "key columns", index.rows(*twins)["keys"], 3, 1),
        (twins, "runs backward", index.chain(*twins), "next", twins[1]),
        (twins, "two chains", index.chain(*second), "next", twins[1]),
        ((CODES, 0), "does not exist", code, "epoch", 999),
        ((CODES, 0), "code allows", code["floats"], 0, code["floats"][0] * 1.1),
        ((CODES, 0), "code allows", code["floats"], 1, code["floats"][1] * 1.1),
        ((CODES, 0), "code allows", code["floats"], 2, code["floats"][2] / 2),
        ((CODES, 0), "code allows", code["floats"], 2, np.nan),
        ((CODES, 0), "code allows", index.payload(CODES, 0, "u1"), slice(16, 20), 0x80),
        ((CENTRES, 0), "not finite", centre, 0, np.inf),
        (None, "code allows", centre, 0, centre[0] + 1),
        (None, "TID map", index.payload(TIDMAP, 0, "u4"), 0, 0),
        ((TIDMAP, 0), "there are only", index.payload(TIDMAP, 0, "u4"), 0, 9999),
        ((LINKS, 0), "more than fit", edges["count"], 0, 9999),
        ((LINKS, 0), "there are only", edges["targets"][0], 0, 9999),
        ((LINKS, 0), "to itself", edges["targets"][0], 0, 0),
        ((LINKS, 0), "same edge twice", edges["targets"][0], 0, edges["targets"][0][1]),
        ((LINKS, 0), "takes no edges", edges["flags"], 1, 1),
        ((LINKS + 1, 0), "leaves the layer", upper["targets"][1], 0, not_upper),
        ((DIRECTORY, 1), "lacks page", directory, CENTRES, 0),
        (None, "past the end", directory, TIDMAP, 2**32 - 1),
        # An insert holds the row page while it reads the overflow page.
        (first, "is not page", directory, slice(OVERFLOW + 16, 96, 16), index.blocks()[first]),
    ]


def test_each_invariant(victim):
    blocks = victim.copy().blocks()
    for number in range(len(cases(victim.copy()))):
        index = victim.copy()
        page, words, array, place, value = cases(index)[number]
        array[place] = value
        victim.plant(index)
        block, detail = victim.complaint()
        assert re.search(words, detail), number
        assert page is None or block == blocks[page], number
        allowed = {PAST_THE_TABLE} if words == "not in the table" else {INDEX_CORRUPTED}
        assert victim.use() <= allowed, number


@pytest.mark.parametrize("quantizer", ["binary", "pq"])
def test_steering_code_of_another_node(db, quantizer):
    victim = Victim(db, "diskann", quantizer)
    index = victim.copy()
    codes = index.payload(STEERING, 0, "u1")
    size = {"binary": 24, "pq": 4 + int(index.meta["subvectors"])}[quantizer]
    codes[:size] = codes[99 * size : 100 * size]
    victim.plant(index)
    block, detail = victim.complaint()
    assert block == index.blocks()[STEERING, 0] and "steering code of node 0" in detail


def test_unreachable_node_is_counted_and_then_linked(victim):
    index = victim.copy()
    lost = (int(index.counters["entry"]) + 1) % 100
    for family, number in index.blocks():
        for record in index.lists(0, number) if family == LINKS else []:
            kept = [node for node in record["targets"][: record["count"]] if node != lost]
            record["count"], record["targets"][: len(kept)] = len(kept), kept
    victim.plant(index)
    assert victim.db.value(VERIFY) == 1

    victim.db.execute("INSERT INTO items VALUES (1000, %s)", literal(VECTORS[0] * 100))
    victim.db.execute("VACUUM items")
    assert victim.db.value(VERIFY) == 0


def test_random_bytes(any_victim, rounds, seed):
    """Most go where a page has data."""
    victim = any_victim
    rng = np.random.default_rng(seed)
    used = np.flatnonzero(victim.copy().data).tolist()
    starts = np.searchsorted(used, np.arange(0, used[-1] + PAGE_SIZE, PAGE_SIZE))
    noticed = 0
    for _ in range(rounds * 10):
        index = victim.copy()
        for _ in range(rng.choice([1, 4, 30])):
            block = rng.integers(len(starts) - 1)
            place = used[rng.integers(starts[block], starts[block + 1])] + rng.integers(4)
            if place % PAGE_SIZE >= LABEL and place < len(index.data):
                index.data[place] = rng.choice([0, 1, 0xFF, rng.integers(256)])
        victim.plant(index)
        try:
            victim.db.execute(VERIFY)
        except psycopg2.Error as error:
            assert error.pgcode == INDEX_CORRUPTED or "format version" in str(error)
            noticed += 1
            assert victim.use() <= {INDEX_CORRUPTED, PAST_THE_TABLE, error.pgcode}
        else:
            assert_sound(victim.db, VECTORS[0])
            assert victim.use() == set()
    assert noticed >= rounds * 4


@pytest.mark.parametrize(
    ("type", "operator_class", "operator"),
    [("sparsevec(1000)", "sparsevec_ip_ops", "<#>"), ("bit(1000)", "bit_jaccard_ops", "<%>")],
)
def test_random_bytes_in_codes_of_other_types(db, type, operator_class, operator, rounds, seed):
    """A sparse code has counts and positions, which must not lead outside it."""
    rng = np.random.default_rng(seed)
    dense = rng.random((80, 1000)) * (rng.random((80, 1000)) < rng.random((80, 1)) / 2)
    value = f"binary_quantize(v)::{type}" if "bit" in type else f"v::{type}"
    db.execute(
        f"CREATE TABLE source (id int, embedding vector); CREATE TABLE items (embedding {type})"
    )
    db.execute("ALTER TABLE items ALTER embedding SET STORAGE plain")
    db.copy_vectors("source", dense)
    db.execute(f"CREATE VIEW typed AS SELECT id, {value} AS embedding FROM source s (id, v)")
    db.execute("INSERT INTO items SELECT embedding FROM typed WHERE id < 75")
    create_index(db, "hnsw", f"embedding {operator_class}")
    db.execute("VACUUM items")
    assert db.value(VERIFY) == 0
    files = Files(db)
    sound = files.save()
    nearest = f"""SET enable_seqscan = off; SELECT FROM items
        ORDER BY embedding {operator} (SELECT embedding FROM typed WHERE id = 79) LIMIT"""

    for _ in range(rounds * 2):
        index = IndexFile(sound["items_index"])
        codes = index.payload(CODES, 0, "u1")
        places = rng.integers(len(codes), size=rng.choice([20, 2000]))
        codes[places] = rng.integers(256, size=len(places))
        files.restore(sound | {"items_index": index.data})
        for sql in [
            VERIFY,
            f"SET annpg.strategy = walk; {nearest} 10",
            f"SET annpg.strategy = exhaustive; {nearest} 100",
            "INSERT INTO items SELECT embedding FROM typed WHERE id >= 75",
            "DELETE FROM items WHERE ctid < '(1,0)'",
            "VACUUM items",
        ]:
            try:
                db.execute(sql)
            except psycopg2.Error as error:
                assert error.pgcode == INDEX_CORRUPTED
