"""A database's owner can create the extension, whose script then runs as a superuser."""

import re

import pytest
from helpers import Session, raises_sqlstate

from scripts.install import ROOT

MEMBERS = "SELECT classid, objid FROM pg_depend WHERE deptype = 'e'"


@pytest.fixture
def owner(db):
    """A session of an ordinary role, in an empty database that it owns."""
    name = f"{db.dbname}_owner"
    db.execute(f"CREATE ROLE {name}")
    db.execute(f"CREATE DATABASE {name} OWNER {name}")
    with Session(db.cluster, name) as session:
        session.execute(f"SET SESSION AUTHORIZATION {name}")
        yield session
    db.execute(f"DROP DATABASE {name} WITH (FORCE)")


def test_owner_can_install_use_and_remove_it(owner, method):
    owner.execute("CREATE EXTENSION annpg")
    owner.execute("CREATE TABLE items AS SELECT ARRAY[i]::vector(1) v FROM generate_series(1, 9) i")
    owner.execute(f"CREATE INDEX ann ON items USING {method} (v vector_l2_ops)")
    owner.execute("SET enable_seqscan = off; SET hnsw.ef_search = 100")
    assert owner.value("SELECT v FROM items ORDER BY v <-> '[3.2]' LIMIT 1") == "[3]"
    assert owner.value("SELECT annpg_verify('ann')") == 0
    assert owner.execute("TABLE annpg_compaction_candidates") == []
    with raises_sqlstate("42501"):
        owner.execute("ALTER FUNCTION vector_dims(vector) SECURITY DEFINER")
    owner.execute("DROP EXTENSION annpg CASCADE")


def test_script_evaluates_no_unqualified_name():
    """It could resolve to one of the installer's functions. Declarations need exact matches."""
    script = "".join(path.read_text() for path in sorted(ROOT.glob("sql/parts/*.sql")))
    script = re.sub(r"'[^'\n]*'|--.*|\\echo.*", "", script)
    block = re.compile(r"DO \$\$(.*?)\$\$;", re.DOTALL)
    for code in block.findall(script):
        code = re.sub(r"OPERATOR\(pg_catalog\..*?\)|(MESSAGE|DETAIL|HINT) =", "", code)
        assert not re.search(r"[-+*/<>=~!@#%^&|]|(?<![\w.])\w+\(|\b(IN|LIKE|EXECUTE)\b", code)

    script = block.sub("", script)
    statements = [" ".join(statement.split()) for statement in script.split(";")[:-1]]
    allowed = re.compile(
        r"CREATE (TYPE|CAST|OPERATOR|AGGREGATE|ACCESS METHOD|VIEW) |CREATE FUNCTION .* LANGUAGE C\b"
        r"|ALTER (FUNCTION|OPERATOR FAMILY) |COMMENT ON |GRANT SELECT "
    )
    assert len(statements) > 100
    assert [statement for statement in statements if not allowed.match(statement)] == []
    assert not re.search("OR REPLACE|IF NOT EXISTS|SECURITY DEFINER", script)


def test_script_ignores_lookalikes_in_its_schema(owner, db):
    """The installer has a namesake of every built-in type, and overloads of annpg's names."""
    functions = db.column(f"SELECT DISTINCT proname FROM pg_proc JOIN ({MEMBERS}) m ON objid = oid")
    for name in functions:
        owner.execute(
            f"CREATE FUNCTION public.{name}(VARIADIC anyarray) RETURNS bool LANGUAGE plpgsql"
            " AS 'BEGIN RAISE division_by_zero; END'"
        )
    for name in ("int2", "int4", "int8", "float4", "float8", "bool", "text", "regclass", "bit"):
        for schema in ("public", "pg_temp"):
            owner.execute(f'CREATE DOMAIN {schema}."{name}" AS pg_catalog."{name}"')
    for name in ("int2", "int4", "int8", "float8", "text"):
        owner.execute(f"CREATE FUNCTION decoy({name}, {name}) RETURNS bool RETURN true")
        for operator in ("<", "="):
            sides = f"LEFTARG = {name}, RIGHTARG = {name}"
            owner.execute(f"CREATE OPERATOR {operator} ({sides}, FUNCTION = decoy)")
    owner.execute("SET search_path = pg_temp, public, pg_catalog")
    owner.execute("CREATE EXTENSION annpg SCHEMA public; RESET search_path")

    # Nothing but the decoys themselves may depend on a decoy.
    used = f"""
        WITH decoys AS (
            SELECT classid, objid FROM pg_shdepend
            WHERE deptype = 'o' AND refobjid = current_user::regrole
                AND classid <> 'pg_extension'::regclass)
        SELECT pg_describe_object(classid, objid, 0) FROM pg_depend
        WHERE (refclassid, refobjid) IN (TABLE decoys) AND (classid, objid) NOT IN (TABLE decoys)
            AND ((classid, objid) IN ({MEMBERS}) OR classid <> 'pg_type'::regclass)"""
    assert owner.column(used) == []


@pytest.mark.parametrize(
    "decoy",
    [
        "CREATE DOMAIN vector AS text",
        "CREATE FUNCTION annpg_simd() RETURNS text RETURN ''",
        "CREATE VIEW annpg_compaction_candidates AS SELECT",
    ],
)
def test_script_adopts_no_existing_object(owner, decoy):
    owner.execute(decoy)
    with pytest.raises(Exception, match="already exists"):
        owner.execute("CREATE EXTENSION annpg")
