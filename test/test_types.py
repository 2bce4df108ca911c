"""The vector types against independent references, and through COPY, TOAST and parallel plans."""

import ctypes
import io
import struct
from decimal import Decimal, localcontext

import numpy as np
import pytest
from helpers import distances, literal, raises_sqlstate

TYPES = ["vector", "halfvec", "sparsevec"]
OPERATORS = ["<->", "<#>", "<=>", "<+>"]

strtof = ctypes.CDLL(None).strtof
strtof.argtypes = [ctypes.c_char_p, ctypes.c_void_p]
strtof.restype = ctypes.c_float


def batches(items):
    return (items[start : start + 16000] for start in range(0, len(items), 16000))


def parsed(db, type, text):
    """The elements of a dense literal, as the big-endian bytes that the server holds."""
    return bytes(db.value(f"SELECT {type}_send(%s)", text))[4:]


def assert_reads_as_strtof(db, numbers):
    for batch in batches(numbers):
        expected = np.array([strtof(number.encode(), None) for number in batch], ">f4").view(">u4")
        actual = np.frombuffer(parsed(db, "vector", f"[{','.join(batch)}]"), ">u4")
        assert [batch[i] for i in np.flatnonzero(actual != expected)] == []


def random_floats(rng, count):
    """Positive floats of every exponent, subnormals included, below the largest."""
    return rng.integers(0x7F7FFFFF, size=count, dtype=np.uint32).view(np.float32)


def test_printed_floats_read_as_strtof(db):
    rng = np.random.default_rng(0)
    values = [*random_floats(rng, 10000).tolist(), *rng.normal(scale=0.05, size=10000).tolist()]
    formats = [".6g", ".9g", ".17g", ".18e", "+.8f", ".12E", ".25g"]
    assert_reads_as_strtof(db, [format(value, spec) for spec in formats for value in values])


def test_random_digits_read_as_strtof(db):
    rng = np.random.default_rng(1)
    numbers = []
    for _ in range(30000):
        digits = "0" * rng.integers(3) + "".join(
            map(str, rng.integers(10, size=rng.integers(1, 23)))
        )
        point = rng.integers(len(digits) + 1)
        numbers.append(f"{digits[:point]}.{digits[point:]}e{rng.integers(-70, 39 - point):03}")
    # Drop the few that overflow, which are errors.
    assert_reads_as_strtof(db, [number for number in numbers if float(number) < 3.4e38])


def test_halfway_cases_read_as_strtof(db):
    """Midpoints of two floats, and the decimals on either side that a double cannot tell apart."""
    rng = np.random.default_rng(2)
    short_midpoints = rng.uniform(2**14, 2**40, 2000).astype(np.float32)
    numbers = []
    for below in np.concatenate([random_floats(rng, 5000), short_midpoints]):
        midpoint = Decimal((float(below) + float(np.nextafter(below, np.float32("inf")))) / 2)
        numbers.append(str(midpoint))
        for digits in 9, 15, 16, 17, 18, 19, 20:
            with localcontext(prec=digits):
                numbers += map(str, [midpoint.next_minus(), +midpoint, midpoint.next_plus()])
    assert_reads_as_strtof(db, numbers)


def test_text_round_trip_keeps_every_bit(db):
    values = random_floats(np.random.default_rng(3), 16000) * np.float32(-1)
    printed = db.value("SELECT %s::vector", literal(values))
    assert parsed(db, "vector", printed) == values.astype(">f4").tobytes()


def test_every_half_and_every_tie_between_halves(db):
    halves = np.arange(0x7C00, dtype=np.uint16).view(np.float16).astype(np.float32)
    ties = (halves[:-1] + halves[1:]) / 2
    beside_ties = [np.nextafter(ties, np.float32(limit)) for limit in (0, 1e5)]
    for batch in batches(np.concatenate([halves, -ties, *beside_ties])):
        expected = batch.astype(">f2")
        assert parsed(db, "halfvec", literal(batch)) == expected.tobytes()
        printed = db.value("SELECT %s::halfvec", literal(batch))
        assert parsed(db, "vector", printed) == expected.astype(">f4").tobytes()


@pytest.mark.parametrize("type", TYPES)
def test_stored_values(db, type):
    """The sizes cross from one-byte headers to plain ones, and on to TOAST or compression."""
    rng = np.random.default_rng(4)
    db.execute(f"CREATE TABLE pairs (a {type}, b {type})")
    db.execute("ALTER TABLE pairs ALTER b SET STORAGE EXTENDED")
    for dims in [1, 13, 14, 15, 29, 30, 31, 60, 61, 62, 400, 16000]:
        a, b = rng.integers(1, 9, (2, dims)) / 4
        db.execute("DELETE FROM pairs")
        db.execute("INSERT INTO pairs VALUES (%s::real[], %s::real[])", a.tolist(), b.tolist())
        assert db.value("SELECT b::vector::real[] FROM pairs") == b.tolist()
        assert db.value("SELECT a < b FROM pairs") == (a.tolist() < b.tolist())
        if type != "sparsevec":
            assert db.execute("SELECT vector_dims(a), vector_dims(b) FROM pairs") == [(dims, dims)]
        for operator in OPERATORS:
            expected = pytest.approx(distances(operator, [a], b)[0], rel=1e-6, abs=1e-9)
            assert db.value(f"SELECT a {operator} b FROM pairs") == expected


@pytest.mark.parametrize("operator", OPERATORS)
def test_sparse_distances_depend_on_neither_dimension_nor_order(db, operator):
    """Small dimensions are looked up in a table, and large ones merged."""
    rng = np.random.default_rng(5)
    for _ in range(50):
        a, b = rng.normal(size=(2, 200)) * (rng.random((2, 200)) < rng.uniform(0.1, 1, (2, 1)))
        results = set()
        for dims in 200, 2**18, 2**18 + 1, 10**9:
            texts = [
                "{" + ",".join(f"{dims - i}:{x}" for i, x in enumerate(v)) + f"}}/{dims}"
                for v in (a, b)
            ]
            for pair in texts, texts[::-1]:
                results.add(db.value(f"SELECT %s::sparsevec {operator} %s", *pair))
        assert list(results) == [pytest.approx(distances(operator, [a], b)[0], abs=1e-3)]


def copy_in(db, table, options, data):
    with db.connection.cursor() as cursor:
        cursor.copy_expert(f"COPY {table} FROM STDIN ({options})", io.BytesIO(data))


def copy_binary(db, value):
    header = b"PGCOPY\n\xff\r\n\0" + struct.pack(">iihi", 0, 0, 1, len(value))
    copy_in(db, "items", "FORMAT binary", header + value + b"\xff\xff")


BINARY_VALUES = {
    "vector": {
        "0002 0000 3f800000 c0000000": "[1,-2]",
        "0002": "08P01",
        "0002 0000 3f800000": "08P01",
        "0002 0000 3f800000 c0000000 00": "22P03",
        "0002 0001 3f800000 c0000000": "22000",
        "0002 0000 3f800000 7fc00000": "22000",
        "0001 0000 3f800000": "22000",
        "0000 0000": "22000",
        "3e81 0000": "54000",
    },
    "halfvec": {
        "0002 0000 3c00 c000": "[1,-2]",
        "0002 0000 3c00 c0": "08P01",
        "0002 0000 3c00 fc00": "22000",
        "0002 0000 7e00 3c00": "22000",
    },
    "sparsevec": {
        "00000002 00000001 00000000 00000001 3fc00000": "{2:1.5}/2",
        "00000002 00000000 00000000": "{}/2",
        "00000002 00000001 00000000 00000001": "08P01",
        "00000002 00000001 00000000 00000002 3fc00000": "22000",
        "00000002 00000001 00000000 00000001 80000000": "22000",
        "00000002 00000002 00000000 00000001 00000000 3fc00000 3fc00000": "22000",
        "00000002 00000002 00000000 00000001 00000001 3fc00000 3fc00000": "22000",
        "00000002 00000000 00000001": "22000",
        "00000002 ffffffff 00000000": "22000",
        "00000002 00000003 00000000": "54000",
    },
}


@pytest.mark.parametrize("type", TYPES)
def test_binary_input(db, type):
    db.execute(f"CREATE TABLE items (v {type}(2))")
    for value, expected in BINARY_VALUES[type].items():
        if expected[0] in "[{":
            copy_binary(db, bytes.fromhex(value))
            assert db.value("DELETE FROM items RETURNING v") == expected
        else:
            with raises_sqlstate(expected):
                copy_binary(db, bytes.fromhex(value))


def test_csv_of_numpy_output(db):
    """What pandas writes for a column of arrays: each one's str(), over several lines."""
    vectors = np.random.default_rng(6).integers(-999, 999, (3, 40)) / [[1], [8], [2**-20]]
    db.execute("CREATE TABLE items (id int, v vector(40))")
    csv = "".join(f'{id},"{vector}"\n' for id, vector in enumerate(vectors.astype(np.float32)))
    copy_in(db, "items", "FORMAT csv", csv.replace("\n", "\r\n").encode())
    stored = db.column("SELECT v::real[] FROM items ORDER BY id")
    assert np.array_equal(np.float32(stored), vectors)

    with raises_sqlstate("22P02", match="left out by an ellipsis at character 11"):
        copy_in(db, "items", "FORMAT csv", f"3,{np.ones(1536)}\n".encode())


def test_error_quotes_whole_characters(db):
    with raises_sqlstate("22P02", match='character 4: "\u2212{6}"'):
        db.execute("SELECT %s::vector", "[1," + "\u2212" * 10 + "]")
    with raises_sqlstate("22P02", match="ellipsis at character 4"):
        db.execute("SELECT %s::vector", "[1,\u2026]")


def test_input_errors_are_soft(db):
    if db.connection.server_version < 160000:
        pytest.skip("soft errors came with PostgreSQL 16")
    for text, type, sqlstate in [
        ("[1,2]", "vector(2)", None),
        ("[1,2]", "vector(3)", "22000"),
        ("[1,", "vector", "22P02"),
        ("[65520]", "halfvec", "22003"),
        ("{3:1}/2", "sparsevec", "22000"),
    ]:
        query = "SELECT sql_error_code FROM pg_input_error_info(%s, %s)"
        assert db.value(query, text, type) == sqlstate


def test_parallel_aggregates(db):
    db.execute("""
        CREATE TABLE items AS SELECT ARRAY[i % 2, -1]::vector AS v FROM generate_series(1, 2000) i;
        SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0;
        SET min_parallel_table_scan_size = 0""")
    query = "SELECT avg(v), sum(v), avg(v::halfvec), sum(v::halfvec) FROM items"
    assert "Partial Aggregate" in db.plan(query)
    assert db.execute(query) == [("[0.5,-1]", "[1000,-2000]") * 2]
