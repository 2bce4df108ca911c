"""make install-compat, and moving from pgvector as docs/migrating.md tells it."""

import itertools
import re
import subprocess
from pathlib import Path

import pytest
from helpers import Session, raises_sqlstate

from scripts.install import ROOT, configured_installation

database_numbers = itertools.count()

# All types, and all kinds of index.
TABLES = """
    CREATE TABLE items (id int PRIMARY KEY, v vector(8), h halfvec(8), s sparsevec(8), b bit(8),
                        many vector(2)[], "Any Size" vector);
    INSERT INTO items
        SELECT id, v, v, v, binary_quantize(v), ARRAY[subvector(v, 1, 2)],
               subvector(v, 1, id % 8 + 1)
        FROM (SELECT id, ARRAY(SELECT sin(id * i * i) FROM generate_series(1, 8) i)::vector
              FROM generate_series(1, 300) id) t (id, v);
    INSERT INTO items (id) VALUES (0);
    CREATE INDEX ON items USING hnsw (v vector_cosine_ops) WITH (m = 8, ef_construction = 32);
    CREATE INDEX ON items USING hnsw (h halfvec_ip_ops);
    CREATE INDEX ON items USING hnsw ((v::halfvec(8)) halfvec_l1_ops) WHERE id > 100;
    CREATE INDEX ON items USING hnsw (s sparsevec_l2_ops);
    CREATE INDEX ON items USING hnsw (b bit_jaccard_ops);
    CREATE INDEX ON items USING ivfflat ((binary_quantize(v)::bit(8)) bit_hamming_ops)
        WITH (lists = 1);
    CREATE INDEX ON items USING ivfflat (v) WITH (lists = 1);
    CREATE INDEX ON items USING ivfflat (h halfvec_cosine_ops) WITH (lists = 1);
    CREATE INDEX ON items (v);
    CREATE TABLE parts (id int, v vector(8)) PARTITION BY HASH (id);
    CREATE TABLE part_0 PARTITION OF parts FOR VALUES WITH (MODULUS 2, REMAINDER 0);
    CREATE TABLE part_1 PARTITION OF parts FOR VALUES WITH (MODULUS 2, REMAINDER 1);
    INSERT INTO parts SELECT id, v FROM items;
    CREATE INDEX ON parts USING hnsw (v vector_l2_ops);"""

DEPENDENTS = """
    ALTER TABLE items ALTER s SET DEFAULT '{}/8';
    CREATE VIEW near AS
        SELECT id, vector_dims(v) FROM items ORDER BY v <=> '[1,2,3,4,5,6,7,8]' LIMIT 5;
    CREATE VIEW centre AS SELECT avg(v), sum(h) FROM items;
    CREATE FUNCTION search(q vector) RETURNS SETOF int
        SET hnsw.ef_search = 100 SET ivfflat.probes = 2
        BEGIN ATOMIC SELECT id FROM items ORDER BY v <-> q LIMIT 5; END;"""

QUERY = "'[1,0,-1,0.5,0,0,0.25,1]'"
SEARCHES = [
    f"SELECT id FROM items ORDER BY v <=> {QUERY} LIMIT 5",
    f"SELECT id FROM items ORDER BY v <-> {QUERY} LIMIT 5",
    f"SELECT id FROM items ORDER BY h <#> {QUERY} LIMIT 5",
    f"SELECT id FROM items ORDER BY h <=> {QUERY} LIMIT 5",
    f"SELECT id FROM items WHERE id > 100 ORDER BY v::halfvec(8) <+> {QUERY} LIMIT 5",
    f"SELECT id FROM items ORDER BY s <-> {QUERY}::vector LIMIT 5",
    "SELECT b <%> '10010011' AS d FROM items ORDER BY d LIMIT 5",
    "SELECT binary_quantize(v)::bit(8) <~> '10010011' AS d FROM items ORDER BY d LIMIT 5",
    f"SELECT id FROM parts ORDER BY v <-> {QUERY} LIMIT 5",
]
CONTENTS = [
    "SELECT items::text FROM items ORDER BY id",
    "SELECT indexdef FROM pg_indexes WHERE schemaname = 'public' ORDER BY 1",
    "SELECT attname, format_type(atttypid, atttypmod) FROM pg_attribute"
    " WHERE attrelid IN ('items'::regclass, 'part_0'::regclass) ORDER BY 1, 2",
]
USES_OF_DEPENDENTS = ["TABLE near", "TABLE centre", f"SELECT search({QUERY})"]


@pytest.fixture(scope="module")
def compat_installation():
    with configured_installation(compat=True) as installation:
        yield installation


@pytest.fixture(scope="module")
def compat_server(compat_installation):
    with compat_installation.cluster() as cluster:
        yield cluster
        cluster.check_log()


def new_database(server):
    name = f"compat_{next(database_numbers)}"
    server.psql(f"CREATE DATABASE {name}")
    return Session(server, name)


@pytest.fixture
def empty(compat_server):
    with new_database(compat_server) as session:
        yield session


@pytest.fixture
def pgvector(server):
    """An empty database, on a server that has both pgvector and plain annpg."""
    available = "SELECT count(*) FROM pg_available_extensions WHERE name = 'vector'"
    if server.psql(available + " AND comment !~ 'annpg'") == "0":
        pytest.skip("this server has no pgvector")
    with new_database(server) as session:
        yield session


def documented(heading):
    """The code blocks of a section of the guide."""
    guide = (ROOT / "docs/migrating.md").read_text()
    section = guide.split(f"\n## {heading}\n")[1].split("\n## ")[0]
    return re.findall(r"```\w+\n(.*?)```", section, re.DOTALL)


def copy_by_dump(old, new):
    (script,) = documented("By dump")
    env = new.cluster.client_env
    env["PATH"] = f"{new.cluster.bindir}:{env['PATH']}"
    env |= {"OLD": old.cluster.dsn(old.dbname), "NEW": new.cluster.dsn(new.dbname)}
    subprocess.run(["bash", "-eo", "pipefail", "-c", script], env=env, check=True)


def answers(session, queries, schema="public"):
    with session.another() as fresh:
        fresh.execute(f"SET search_path = public, {schema}; SET enable_seqscan = off")
        return [fresh.execute(query) for query in queries]


def assert_searches_use_indexes(session, schema="public"):
    for plan in answers(session, [f"EXPLAIN {search}" for search in SEARCHES], schema):
        assert "ANN Index Scan" in str(plan)


def extensions(session):
    return session.column("SELECT extname FROM pg_extension WHERE oid >= 16384 ORDER BY 1")


def members(session, extension):
    return session.column(
        "SELECT pg_describe_object(classid, objid, 0) FROM pg_depend, pg_extension e"
        " WHERE deptype = 'e' AND refobjid = e.oid AND extname = %s ORDER BY 1",
        extension,
    )


def test_vector_alone_owns_what_annpg_would(empty):
    empty.execute("CREATE EXTENSION annpg")
    expected = members(empty, "annpg")
    empty.execute("DROP EXTENSION annpg; CREATE EXTENSION IF NOT EXISTS vector")
    assert members(empty, "vector") == expected
    assert extensions(empty) == ["vector"]

    with raises_sqlstate("42710", "Nothing more is needed"):
        empty.execute("CREATE EXTENSION annpg")
    empty.execute("ALTER EXTENSION vector UPDATE")
    version = empty.value("SELECT extversion FROM pg_extension WHERE extname = 'vector'")
    assert [int(part) for part in version.split(".")] >= [0, 8, 0]

    empty.execute("DROP EXTENSION vector")
    assert empty.value("SELECT to_regtype('vector')") is None


def test_vector_after_annpg_is_a_marker(empty):
    empty.execute('CREATE SCHEMA "a b"; CREATE EXTENSION annpg SCHEMA "a b"')
    empty.execute('CREATE EXTENSION vector; CREATE TABLE items (v "a b".vector)')
    empty.execute("DROP EXTENSION vector; DROP TABLE items; CREATE EXTENSION vector")
    with raises_sqlstate("2BP01", "extension vector depends on"):
        empty.execute("DROP EXTENSION annpg")
    empty.execute("DROP EXTENSION annpg CASCADE")
    assert extensions(empty) == []


def test_a_database_owner_may_create_them(empty):
    empty.execute(f"CREATE ROLE owner; ALTER DATABASE {empty.dbname} OWNER TO owner")
    empty.execute("SET ROLE owner; CREATE EXTENSION IF NOT EXISTS vectorscale CASCADE")
    assert extensions(empty) == ["vector", "vectorscale"]


@pytest.mark.parametrize("schema", ["public", "extensions"])
@pytest.mark.parametrize("names", ["annpg", "vector", "annpg vector vectorscale"])
def test_own_dump_restores(empty, names, schema):
    empty.execute(f"CREATE SCHEMA IF NOT EXISTS {schema}; SET search_path = public, {schema}")
    for name in names.split():
        empty.execute(f"CREATE EXTENSION {name} SCHEMA {schema}")
    empty.execute(TABLES + DEPENDENTS + "CREATE INDEX ON items USING diskann (v, id)")
    queries = CONTENTS + SEARCHES + USES_OF_DEPENDENTS

    with new_database(empty.cluster) as copy:
        copy_by_dump(empty, copy)
        assert extensions(copy) == names.split()
        assert answers(copy, queries, schema) == answers(empty, queries, schema)
        assert_searches_use_indexes(copy, schema)


@pytest.mark.parametrize("schema", ["public", "extensions"])
def test_dump_of_pgvector_restores(pgvector, empty, schema):
    pgvector.execute(f"CREATE SCHEMA IF NOT EXISTS {schema}; SET search_path = public, {schema}")
    pgvector.execute(f"CREATE EXTENSION vector SCHEMA {schema}; {TABLES}{DEPENDENTS}")
    queries = CONTENTS + SEARCHES + USES_OF_DEPENDENTS

    copy_by_dump(pgvector, empty)
    assert answers(empty, queries, schema) == answers(pgvector, queries, schema)
    assert_searches_use_indexes(empty, schema)


def test_database_settings_apply_before_the_library_loads(empty):
    empty.execute("CREATE EXTENSION vector")
    settings = {
        "hnsw.ef_search": "77",
        "hnsw.iterative_scan": "strict_order",
        "ivfflat.probes": "9",
    }
    for name, value in settings.items():
        empty.execute(f'ALTER DATABASE {empty.dbname} SET "{name}" TO %s', value)
    with empty.another() as fresh:
        fresh.execute("SELECT '[1]'::vector")
        assert (
            settings.items() <= dict(fresh.execute("SELECT name, setting FROM pg_settings")).items()
        )
        assert fresh.connection.notices == []


def test_moving_in_place(pgvector):
    pgvector.execute("CREATE EXTENSION vector;" + TABLES)
    expected = answers(pgvector, CONTENTS + SEARCHES)

    pgvector.cluster.psql("".join(documented("In place")), pgvector.dbname)
    assert extensions(pgvector) == ["annpg"]
    assert answers(pgvector, CONTENTS + SEARCHES) == expected
    assert_searches_use_indexes(pgvector)


def test_annpg_beside_pgvector_says_what_to_do(pgvector):
    pgvector.execute("CREATE EXTENSION vector; CREATE SCHEMA other")
    with raises_sqlstate("42710", "Restore a dump into a new database"):
        pgvector.execute("CREATE EXTENSION annpg SCHEMA other")
    pgvector.execute("DROP EXTENSION vector")
    with raises_sqlstate("55000", "Reconnect"):
        pgvector.execute("CREATE EXTENSION annpg")


@pytest.mark.parametrize("name", ["vector", "vectorscale"])
def test_installing_leaves_other_extensions_alone(installation, tmp_path, name):
    def make(goal):
        installation.build.make(goal, f"DESTDIR={tmp_path}")
        return {path.name for path in tmp_path.rglob("vector*")}

    assert make("install") == set()
    assert (
        {"vector.control", "vectorscale.control"}
        <= make("install-compat")
        == make("install-compat")
    )
    assert make("uninstall-compat") == set()

    control = Path(next(tmp_path.rglob("annpg.control")).parent, f"{name}.control")
    control.write_text("comment = 'not ours'\n")
    for goal in ("install-compat", "uninstall-compat"):
        with pytest.raises(subprocess.CalledProcessError):
            make(goal)
    assert make("install") == {control.name}
    assert control.read_text() == "comment = 'not ours'\n"
