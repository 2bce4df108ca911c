"""The types against pgvector's, installed in another database of the same server.

Everything must agree except the differences listed first.
"""

import io
import math
import struct
from collections import namedtuple

import numpy as np
import psycopg2
import pytest
from helpers import Session

TYPES = ["vector", "halfvec", "sparsevec"]

# Explicit casts that only annpg has, each with a function named SOURCE_to_TARGET.
EXTRA_CASTS = {(source, target) for source in ("json", "jsonb") for target in TYPES[:2]}

# The selectivity estimators of <>. pgvector uses those of =.
ESTIMATORS = {"annpg": ("neqsel", "neqjoinsel"), "pgvector": ("eqsel", "eqjoinsel")}

# Dense literals that are syntax errors in pgvector, and what they give in annpg.
PASTED_FORMS = {
    "{1,2}": "[1,2]",
    "[1 2]": "[1,2]",
    "{1 2}": "[1,2]",
    "{}": "22000",
    "[1 nan]": "22000",
    "[1 4e38]": "22003",
}

# pgvector 0.8.1 lets this through, though it cannot read the value back from text or binary.
OVERFULL_SPARSEVEC = "array_fill(1, '{16001}')::sparsevec"

# With two faults, annpg reports the first it reads. pgvector counts the commas before it starts.
TWO_FAULTS = "('[1' || repeat(',1', 16000) || ']')::sparsevec"


def binary_difference(type, data):
    """The SQLSTATE that annpg gives a bad binary value where pgvector may give 22000."""
    if type != "sparsevec":
        # pgvector takes a dimension of 32768 or more as negative.
        return "54000" if data[:1] >= b"\x80" else None
    # annpg checks the length first, pgvector the indices.
    return "08P01" if len(data) < 12 + 8 * int.from_bytes(data[4:8], signed=True) else None


Argument = namedtuple("Argument", "text norm", defaults=[0.0])
Failure = namedtuple("Failure", "sqlstate")


@pytest.fixture
def oracle(server):
    if server.psql("SELECT count(*) FROM pg_available_extensions WHERE name = 'vector'") == "0":
        pytest.skip("this server has no pgvector to compare with")
    server.psql("CREATE DATABASE oracle")
    with Session(server, "oracle") as session:
        session.execute("CREATE EXTENSION vector")
        is_pgvector = session.value(
            "SELECT probin = '$libdir/vector' FROM pg_proc WHERE proname = 'vector_in'"
        )
        if is_pgvector:
            yield session
    server.psql("DROP DATABASE oracle WITH (FORCE)")
    if not is_pgvector:
        pytest.skip("this server's extension named vector is not pgvector")


def outcome(session, sql, *parameters):
    try:
        return session.execute(sql, *parameters)[0]
    except psycopg2.DatabaseError as error:
        assert error.pgcode, error
        return Failure(error.pgcode)


def observe(expression, type):
    """A query for the text form of a value and, for our types, the binary one."""
    binary = f", {type}_send(v)::text" if type in TYPES else ""
    return f"SELECT v::text{binary} FROM (SELECT {expression} OFFSET 0) AS t (v)"


# Index support functions take "internal", as do the receive functions; annpg_* are additions.
FUNCTIONS = """
    SELECT proname::text, oidvectortypes(proargtypes), prorettype::regtype::text, prokind,
           provolatile, proparallel, proisstrict, proleakproof, prosecdef, proretset, procost,
           prolang
    FROM pg_proc
    WHERE pronamespace = 'public'::regnamespace AND proname !~ '^annpg_'
      AND (proname ~ '_recv$' OR 'internal'::regtype <> ALL (proargtypes))
      AND (prorettype::regtype::text || proargtypes::regtype[]::text || proname) ~ 'vec|bit'
    ORDER BY 1, 2"""

CASTS = """
    SELECT castsource::regtype::text, casttarget::regtype::text, castfunc::regprocedure::text,
           castcontext, castmethod
    FROM pg_cast WHERE oid >= 16384"""

OPERATORS = """
    SELECT oid::regoperator::text, oprcode::regprocedure::text, oprcom::regoperator::text,
           oprnegate::regoperator::text, oprcanmerge, oprcanhash, oprrest::text, oprjoin::text
    FROM pg_operator
    WHERE oprnamespace = 'public'::regnamespace AND oprleft::regtype::text ~ 'vec|bit'"""

IDENTICAL_CATALOGS = {
    "types": """
        SELECT typname, typlen, typbyval, typtype, typcategory, typispreferred, typdelim, typalign,
               typstorage, typinput::text, typoutput::text, typreceive::text, typsend::text,
               typmodin::text, typmodout::text, typanalyze::text, typarray::regtype::text
        FROM pg_type WHERE typnamespace = 'public'::regnamespace AND typname ~ 'vec'""",
    "aggregates": """
        SELECT aggfnoid::regprocedure::text, aggkind, aggtransfn::text, aggfinalfn::text,
               aggcombinefn::text, aggtranstype::regtype::text, agginitval, aggfinalmodify
        FROM pg_aggregate WHERE aggfnoid::oid >= 16384""",
    "btree classes": """
        SELECT opcname, opfname, opcintype::regtype::text, opcdefault, amopstrategy,
               amopopr::regoperator::text, amprocnum, amproc::text
        FROM pg_opclass c JOIN pg_opfamily f ON f.oid = opcfamily JOIN pg_am a ON a.oid = opcmethod
             JOIN pg_amop ON amopfamily = f.oid JOIN pg_amproc ON amprocfamily = f.oid
        WHERE amname = 'btree' AND c.oid >= 16384""",
}


@pytest.mark.parametrize("catalog", IDENTICAL_CATALOGS)
def test_catalog(db, oracle, catalog):
    expected = sorted(oracle.execute(IDENTICAL_CATALOGS[catalog]))
    assert expected
    assert sorted(db.execute(IDENTICAL_CATALOGS[catalog])) == expected


def test_function_catalog(db, oracle):
    ours, theirs = set(db.execute(FUNCTIONS)), set(oracle.execute(FUNCTIONS))
    assert theirs - ours == set()
    assert {row[0] for row in ours - theirs} == {f"{a}_to_{b}" for a, b in EXTRA_CASTS}


def test_cast_catalog(db, oracle):
    ours, theirs = set(db.execute(CASTS)), set(oracle.execute(CASTS))
    assert theirs - ours == set()
    assert {row[:2] for row in ours - theirs} == EXTRA_CASTS


def test_operator_catalog(db, oracle):
    ours, theirs = set(db.execute(OPERATORS)), set(oracle.execute(OPERATORS))
    assert {row[:-2] for row in ours} == {row[:-2] for row in theirs}
    assert {row[0] for row in ours ^ theirs} == {f"<>({type},{type})" for type in TYPES}
    assert {row[-2:] for row in ours - theirs} == {ESTIMATORS["annpg"]}
    assert {row[-2:] for row in theirs - ours} == {ESTIMATORS["pgvector"]}


class Arguments:
    """Seeded arguments for one call, mostly of the same dimension and kind."""

    def __init__(self, rng, extremes):
        self.rng = rng
        self.dims = rng.choice([1, 2, 3, 7, 8, 9, 29, 30, 31, 61, 62, 100, 300])
        self.kind = rng.choice(["integer", "normal", "extreme"][: 3 if extremes else 2])

    def numbers(self, type):
        rng = self.rng
        dims = self.dims + (rng.random() < 0.05)
        if self.kind == "integer":
            x = rng.integers(-2, 3, dims).astype(float)
        elif self.kind == "normal":
            x = rng.normal(size=dims)
        else:
            low, high = (-8, 4.8) if type == "halfvec" else (-44, 38.5)
            x = rng.choice([-1, 1], dims) * 10 ** rng.uniform(
                *sorted(rng.uniform(low, high, 2)), dims
            )
            x[rng.integers(dims)] = rng.choice([10.0**low, 10.0**high, 1])
        return x * (rng.random(dims) < rng.choice([0, 0.3, 1, 1, 1, 1]))

    def of_type(self, type):
        if type == "boolean":
            return Argument("true")
        if type == "integer":
            choices = [-1, -1, -1, 0, 1, 2, self.dims, self.dims, -(2**31), 2**31 - 1]
            return Argument(str(self.rng.choice(choices)))
        x = self.numbers(type)
        elements = ",".join(map(repr, x.tolist()))
        if type == "bit":
            text = "".join("01"[int(value > 0)] for value in x)
        elif type == "integer[]":
            text = "{" + ",".join(str(int(value)) for value in x.clip(-2e9, 2e9)) + "}"
        elif type.endswith("[]"):
            text = "{" + elements + "}"
        elif type == "sparsevec":
            entries = (f"{i + 1}:{float(x[i])!r}" for i in self.rng.permutation(len(x)) if x[i])
            text = "{" + ",".join(entries) + f"}}/{len(x)}"
        else:
            text = "[" + elements + "]"
        return Argument(text, float(np.linalg.norm(x)))

    def state(self):
        """A state of avg(): a count, and sums unless that is zero."""
        count = self.rng.integers(4)
        sums = self.numbers("vector").tolist() if count else []
        return Argument("{" + ",".join(map(str, [count, *sums])) + "}")


def within_rounding(function, ours, theirs, arguments):
    """Whether two results differ only as sums in a different order do."""
    if math.isnan(ours) or math.isnan(theirs):
        return math.isnan(ours) and math.isnan(theirs)
    if function.endswith("_norm"):
        return math.isclose(ours, theirs, rel_tol=1e-14)
    if "spherical" in function:
        ours, theirs = math.cos(math.pi * ours), math.cos(math.pi * theirs)
    if "spherical" in function or "inner_product" in function:
        return abs(ours - theirs) <= 2e-6 * arguments[0].norm * arguments[1].norm + 1e-15
    return math.isclose(ours, theirs, rel_tol=2e-6, abs_tol=2e-6 if "cosine" in function else 0)


def test_every_function_on_random_values(db, oracle):
    """Casts and operators are these functions, as the catalog tests show."""
    rng = np.random.default_rng(1)
    for name, signature, result, kind, *_ in oracle.execute(FUNCTIONS):
        if kind == "a" or "cstring" in signature + result or "internal" in signature:
            continue
        types = signature.split(", ")
        is_sum = result == "double precision" and "bit" not in types
        takes_state = name.endswith(("_accum", "_combine", "_avg"))
        casts = ", ".join("%s::" + type.replace("bit", "varbit") for type in types)
        sql = observe(f"{name}({casts})", result)
        successes = 0
        for _ in range(60):
            # Whether a float32 sum overflows on the way depends on its order.
            source = Arguments(rng, extremes=not is_sum or name.endswith("_norm"))
            arguments = [
                source.state() if takes_state and type.endswith("[]") else source.of_type(type)
                for type in types
            ]
            texts = [argument.text for argument in arguments]
            ours, theirs = outcome(db, sql, *texts), outcome(oracle, sql, *texts)
            failed = isinstance(ours, Failure) or isinstance(theirs, Failure)
            successes += not failed
            if is_sum and not failed and source.kind != "integer":
                assert within_rounding(name, float(ours[0]), float(theirs[0]), arguments), sql
            else:
                assert ours == theirs, (sql, texts)
        assert successes >= 5, sql


@pytest.mark.parametrize("type", TYPES[:2])
def test_aggregates_on_random_values(db, oracle, type):
    rng = np.random.default_rng(2)
    for function in ["avg", "sum"] * 60:
        source = Arguments(rng, extremes=True)
        rows = [source.of_type(type).text for _ in range(rng.integers(6))] + [None]
        sql = observe(f"(SELECT {function}(x) FROM unnest(%s::text[]::{type}[]) AS x)", type)
        assert outcome(db, sql, rows) == outcome(oracle, sql, rows), (sql, rows)


EDGE_CASES = [
    "'[3e38]'::vector <-> '[-3e38]'",
    "'[3e38]'::vector <#> '[3e38]'",
    "'[3e38]'::vector <=> '[3e38]'",
    "'[1e-30]'::vector <=> '[1e-30]'",
    "'[3e38]'::vector <+> '[-3e38]'",
    "'{1:3e38}/2'::sparsevec <-> '{1:-3e38}/2'",
    "'{1:3e38}/2'::sparsevec <#> '{2:3e38}/2'",
    "l2_normalize('{1:3e38,2:1e-37}/2'::sparsevec)",
    "'{1,NULL}'::real[]::TYPE",
    "'{{1},{NULL}}'::real[]::TYPE",
    "'{}'::real[]::TYPE",
    "'[5:6]={1,2}'::int[]::TYPE",
    "'{NaN}'::real[]::TYPE",
    "'{-Infinity}'::numeric[]::TYPE",
    "'{1e300}'::float8[]::TYPE",
    "'{1e-300}'::float8[]::TYPE",
    "'{1e300}'::numeric[]::TYPE",
    "'{1e-300}'::numeric[]::TYPE",
    "'{1}'::bigint[]::TYPE",
    "array_fill(1, '{16000}')::TYPE",
    "array_fill(0, '{16001}')::TYPE",
    "array_fill(1, '{8000}')::TYPE || array_fill(2, '{8000}')::TYPE",
    "array_fill(1, '{8000}')::TYPE || array_fill(2, '{8001}')::TYPE",
    "('[1' || repeat(',1', 15999) || ']')::TYPE",
    "('[1' || repeat(',1', 16000) || ']')::TYPE",
    "('{1:0' || repeat(',1:0', 15999) || '}/1')::TYPE",
    "('{1:0' || repeat(',1:0', 16000) || '}/1')::TYPE",
    "'{1:1}/16001'::sparsevec::TYPE",
    "NULL::TYPE(0)",
    "NULL::TYPE(16001)",
    "NULL::TYPE(1000000001)",
    "NULL::TYPE(1, 2)",
    "NULL::TYPE('a')",
    "TYPE_avg('{}')",
    "TYPE_avg('{2}')",
    "TYPE_avg('{{2,1}}')",
    "TYPE_avg('{2,NULL}')",
    "TYPE_avg('{1,1e300}')",
    "TYPE_avg(array_fill(1, '{16002}'))",
    "TYPE_accum('{1,Infinity}', '[1]')",
    "TYPE_combine('{1,1e308}', '{1,1e308}')",
    "'{1}'::real[]::TYPE <-> '[1]'::vector",
    "'{1}'::real[]::TYPE <-> ARRAY[1]",
    "'{1}'::real[]::TYPE <-> '[1]'::text",
    "l2_norm('{1}'::real[]::TYPE)",
    "l2_distance('[1]', '[1]')",
    "vector_dims('[1]')",
    "B'' <~> B''",
    "jaccard_distance(B'', B'')",
]


@pytest.mark.parametrize("type", TYPES)
def test_edge_cases(db, oracle, type):
    for case in EDGE_CASES:
        expression = case.replace("TYPE", type)
        ours, theirs = (outcome(side, f"SELECT ({expression})::text") for side in (db, oracle))
        if expression == TWO_FAULTS:
            assert (ours, theirs) == (Failure("22P02"), Failure("54000"))
        else:
            assert ours == theirs, expression


def test_overfull_sparsevec_is_refused_at_once(db, oracle):
    assert outcome(db, f"SELECT {OVERFULL_SPARSEVEC}") == Failure("54000")
    assert outcome(oracle, f"SELECT {OVERFULL_SPARSEVEC}::text::sparsevec") == Failure("54000")


@pytest.mark.parametrize("type", TYPES[:2])
def test_pasted_forms_are_the_only_new_syntax(db, oracle, type):
    for text, expected in PASTED_FORMS.items():
        assert outcome(oracle, f"SELECT %s::{type}", text) == Failure("22P02")
        assert outcome(db, f"SELECT %s::{type}", text) == (expected,)


NUMBERS = [
    *["0", "-0", "1", "+1", "-2.5", ".5", "5.", "1E2", "1.0E-5", "0x10", "0x1p-3", "007", "0.1"],
    *["2049", "2051", "65519", "65520", "1e-8", "1e-45", "1e-46", "3.4028235e38", "4e38"],
    *["nan", "-inf", "Infinity", "1_0", "1e", "0x", "-", ".", "", "a"],
]
INTEGERS = [*"123456789", "+2", "03", "0", "-1", "1000000000", "1000000001", "9" * 20, "1.0", ""]


def random_literal(rng, type):
    """A literal near pgvector's grammar: some have odd tokens, and some lose or gain one."""
    numbers = NUMBERS[: rng.choice([13, len(NUMBERS)])]
    tokens = []
    for _ in range(rng.integers(4)):
        index = [rng.choice(INTEGERS), ":"] if type == "sparsevec" else []
        tokens += [*index, rng.choice(numbers), ","]
    if type == "sparsevec":
        tokens = ["{", *tokens[:-1], "}", "/", rng.choice(["9", rng.choice(INTEGERS)])]
    else:
        tokens = ["[", *tokens[:-1], "]"]
    if rng.random() < 0.1:
        del tokens[rng.integers(len(tokens)) :]
    elif rng.random() < 0.1:
        tokens.insert(rng.integers(len(tokens) + 1), rng.choice(list(",]:/x")))
    return "".join(rng.choice(["", "", " ", "\t\n\r\v\f"]) + token for token in [*tokens, ""])


@pytest.mark.parametrize("type", TYPES)
def test_text_input(db, oracle, type):
    rng = np.random.default_rng(3)
    sql = observe(f"{type}_in(%s, 0, %s)", type)
    for _ in range(2000):
        case = random_literal(rng, type), int(rng.choice([-1, -1, -1, 2]))
        assert outcome(db, sql, *case) == outcome(oracle, sql, *case), case


def random_binary(rng, type):
    """A binary value: valid, or with one field or its length damaged."""
    count = int(rng.integers(1, 5))
    values = rng.normal(size=count).tolist()
    if rng.random() < 0.3:
        values[-1] = rng.choice([0.0, -0.0, 1e-40, math.inf, -math.inf, math.nan])
    if type == "sparsevec":
        integers = [8, count, 0, *sorted(rng.choice(8, count, replace=False))]
        layout, wrong = f">{3 + count}i{count}f", [-1, 0, 1, 7, 8, 9, 16001, 1000000001]
    else:
        integers = [count, 0]
        layout = f">2H{count}{'f' if type == 'vector' else 'e'}"
        wrong = [0, 1, 5, 16000, 16001, 32767, 65535]
    damage = rng.choice(["none", "field", "length"]) if np.all(np.isfinite(values)) else "none"
    if damage == "field":
        integers[rng.integers(len(integers))] = rng.choice(wrong)
    data = struct.pack(layout, *integers, *values)
    return (data + b"\0")[: rng.integers(len(data) + 2)] if damage == "length" else data


def receive(session, type, column, data):
    """Load one binary value through COPY, and see what was stored."""
    header = b"PGCOPY\n\xff\r\n\0" + struct.pack(">iihi", 0, 0, 1, len(data))
    session.execute("DELETE FROM received")
    try:
        with session.connection.cursor() as cursor:
            stream = io.BytesIO(header + data + b"\xff\xff")
            cursor.copy_expert(f"COPY received ({column}) FROM STDIN (FORMAT binary)", stream)
    except psycopg2.DatabaseError as error:
        return Failure(error.pgcode)
    return outcome(session, observe(f"(SELECT {column} FROM received)", type))


@pytest.mark.parametrize("type", TYPES)
def test_binary_input(db, oracle, type):
    rng = np.random.default_rng(4)
    for session in db, oracle:
        session.execute(f"CREATE TEMP TABLE received (free {type}, fixed {type}(2))")
    for _ in range(600):
        column, data = rng.choice(["free", "free", "fixed"]), random_binary(rng, type)
        ours, theirs = (receive(side, type, column, data) for side in (db, oracle))
        listed = (Failure(binary_difference(type, data)), Failure("22000"))
        assert ours == theirs or (ours, theirs) == listed, (column, data)
